// Whether a relation's truth makes any difference at a point.
//
// Models often hold relations that hover at their surface and decide nothing there, such as the
// `inflow > outflow` of an overflow condition in a tank at steady state. Those deserve no warning,
// and may be given hysteresis.
#pragma once

#include "ode/events/passes.hpp"

namespace saltus::ode {

constexpr double most_hysteresis = 16;  ///< In tolerances.

class Consequence {
 public:
  Consequence(Functions& functions, const march::Setup& setup, Guards& guards, Passes& passes);

  /// Flips the relation on a copy. True if that changes the states, their rates or a discrete
  /// value.
  bool of_flipping(const Point& at, std::size_t guard) { return of_flipping(at, {&guard, 1}); }
  bool of_flipping(const Point& at, std::span<const std::size_t> guards);
  /// The same, or else an output changes.
  bool to_results(const Point& at, std::span<const std::size_t> guards);
  /// Whether the rates change when the relation alone is flipped, with no pass.
  bool to_rates_alone(const Point& at, std::size_t guard);

  /// Whether the rates stay finite when the relations alone are flipped.
  bool rates_stay_finite(const Point& at, std::span<const std::size_t> guards);

  /// The guard's rate when its relation alone is flipped.
  double rate_if_flipped(const Point& at, std::size_t guard);

 private:
  void flip_alone(const Point& at, std::span<const std::size_t> guards);
  bool rates_differ(const Point& at, double side);
  Functions& functions_;
  Guards& guards_;
  Passes& passes_;
  double span_;
  State copy_;
  Jump jump_;
  Array before_;
  Array after_;
};

}  // namespace saltus::ode
