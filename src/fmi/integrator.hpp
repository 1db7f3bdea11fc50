// CVODES with a dense Jacobian, for equations that are a black box.
#pragma once

#include <functional>

#include "fmi/instance.hpp"

namespace saltus::fmi {

class Integrator {
 public:
  /// A NumericalError from `rates` asks for a shorter step.
  struct Equations {
    std::function<void(double time, Numbers states, Sums rates)> rates;
    std::function<void(double time, Numbers states, Sums values)> indicators;
    std::size_t indicator_count = 0;
    /// Both have one row for each direction.
    std::function<void(double time, Numbers states, Numbers tangents, Sums rates)> tangents;
  };

  Integrator(Equations equations, Numbers nominals, double rtol);
  Integrator(const Integrator&) = delete;
  Integrator& operator=(const Integrator&) = delete;
  ~Integrator();

  /// `tangents` has a row for each of `sizes`, the changes by which their errors are judged.
  /// Each restart adds an error, so the tolerance shrinks with the `share` of the run until the
  /// next.
  void restart(double time, double share, Numbers states, Numbers tangents = {},
               Numbers sizes = {});
  /// One step, to `limit` at most. True if it ends where an indicator has changed its sign.
  /// Throws NumericalError.
  bool step(double limit, double& time, Sums states);
  void get_tangents(Sums tangents);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace saltus::fmi
