// Decides, at one instant, whether a relation is due to switch.
#pragma once

#include "ode/events/consequence.hpp"

namespace saltus::ode {

class Causes {
 public:
  Causes(Functions& functions, const march::Setup& setup, Guards& guards, Consequence& consequence);

  /// Call after each survey. What one evaluation tells of all relations is kept until then.
  void begin_round() {
    ahead_ = 0;
    all_stay_finite_.reset();
  }
  /// The guards must have been surveyed at `at`. `fired` says that it has switched at this instant.
  bool is_due(const Point& at, std::size_t guard, bool fired);
  /// Whether it is on its surface, and the inputs that are about to change may turn it back.
  bool awaits_inputs(std::size_t guard) const;

 private:
  bool holds_at_equality(std::size_t guard) const;
  bool is_leaving(const Point& at, std::size_t guard, bool fired);
  bool stops_on_surface(const Point& at, std::size_t guard);
  bool stays_finite(const Point& at, std::size_t guard);

  Functions& functions_;
  Guards& guards_;
  Consequence& consequence_;
  double span_;
  Array x_;
  double ahead_ = 0;
  Array gaps_ahead_;
  std::optional<bool> all_stay_finite_;
};

}  // namespace saltus::ode
