// Puts into words why the integration cannot go on.
#pragma once

#include <string>

#include "ode/methods/method.hpp"

namespace saltus::ode {

/// After even the smallest step from `state` has failed as `attempt` tells.
std::string explain_failed_step(Functions& functions, const State& state, double step,
                                const Attempt& attempt);

/// If `foreseen`, the steps are not yet used up.
std::string explain_too_many_steps(Functions& functions, const State& state, double step,
                                   bool foreseen);

}  // namespace saltus::ode
