// Backward differences of orders 1 to 5, by SUNDIALS' CVODES.
//
// CVODES chooses each step and cannot take one back, so an attempt reads the last step's
// polynomial. Tangents are further unknowns of the same system. A step is recorded as the Radau
// step that has the polynomial's states as its stages, and `radau5` reverses it.
#pragma once

#include <memory>
#include <optional>

#include "ode/methods/method.hpp"

namespace saltus::ode {

class Multistep : public Method {
 public:
  struct Reach {
    double time = 0;
    /// Where a first try ended, if it failed badly. Otherwise -infinity.
    double wary_until = -infinity;
  };

  /// Takes a step, within which attempts can then be made. Gives nothing if it finds none.
  virtual std::optional<Reach> advance(const State& from, double limit, double longest) = 0;
};

std::unique_ptr<Multistep> make_bdf(Functions& functions, Lanes lanes);

}  // namespace saltus::ode
