// Turns a crossing seen on the interpolant into a step that ends on the guard's surface.
//
// The interpolant is less exact than a step, so the crossing is confirmed and refined on real
// steps: by Newton's method, and by bisection where the guard is not smooth. The state is left a
// rounding error past the surface, where the other branch's expressions are defined.
#pragma once

#include <optional>

#include "ode/events/scanner.hpp"
#include "ode/integrator.hpp"

namespace saltus::ode {

struct Arrival {
  double time = 0;
  double step = 0;  ///< The length of the method's last attempt; 0 if no step was possible.
  std::optional<Firing> firing;
  double drift = 0;  ///< The state still has to move for this long at Locator::rates().
  double nudge = 0;  ///< The time between that place and the surface itself.
};

class Locator {
 public:
  Locator(Functions& functions, Guards& guards, Integrator& integrator, double start);

  /// `whole` is the scanned step. It may be stretched up to `target`, and what comes within
  /// rounding of `limit` happens there. Returns nothing if a shorter step must be found first.
  std::optional<Arrival> locate(const State& from, const Crossing& crossing, double whole,
                                double target, double limit);
  /// Where no step is possible: a guard that is as good as reached, if there is one.
  std::optional<Arrival> imminent(const State& from);
  const Array& rates() const { return rates_; }

 private:
  struct Sample {
    double time = 0;
    double distance = 0;  // Negative once it has crossed.
    double slope = 0;
    double step = 0;  // Finer than the time.
  };

  double allowed(double time) const;
  double curvature_at(double offset, std::size_t guard);
  std::optional<Sample> sample(double time, std::size_t guard);
  std::optional<Sample> sample(double time, double step, std::size_t guard);
  std::optional<Arrival> stop_short(const Crossing& crossing);
  std::optional<Arrival> keep_fixed_step(double unconfirmed);
  std::optional<Arrival> land(Sample near, std::size_t guard);
  Arrival drift_to_surface(const Sample& near, std::size_t guard);
  std::optional<Arrival> close_bracket(const Sample& low, const Sample& high, std::size_t guard);

  Functions& functions_;
  Guards& guards_;
  Integrator& integrator_;
  double start_;
  const State* from_ = nullptr;
  double target_ = 0;
  double limit_ = 0;
  double whole_ = 0;
  double curvature_ = 0;
  Array rates_;
  Array x_;
};

}  // namespace saltus::ode
