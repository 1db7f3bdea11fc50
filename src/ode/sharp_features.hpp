// Finds a change of the rates that is much narrower than the step that holds it.
//
// The state may cross such a place, say the middle of tanh(x / 1e-9), well within its tolerance.
// But if no stage falls on the steep part, the derivative of the step misses the whole effect of
// moving it.
#pragma once

#include <optional>

#include "ode/methods/method.hpp"

namespace saltus::ode {

class SharpFeatures {
 public:
  struct Feature {
    std::size_t state = 0;
    bool is_jump = false;  ///< It is large, and comes with the states and not the time alone.
  };

  SharpFeatures(Functions& functions, const march::Setup& setup);

  /// Looks at the method's last attempt.
  std::optional<Feature> find(const State& from, double step, Method& method);

 private:
  Functions& functions_;
  double span_;
  Array x_;
  Array rates_;  // [sample][state]
};

}  // namespace saltus::ode
