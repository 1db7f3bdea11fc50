// Notices a switch or a kink among the parameters alone that lies exactly at their values. It never
// moves during a run, so no event tells of it, yet the gradient holds on one side only.
#pragma once

#include "ode/functions.hpp"

namespace saltus::ode {

/// Fills Map::thresholds and `threshold_parameters`.
void find_thresholds(const System& system, const Variant& variant, Equations& equations);

void doubt_thresholds(Functions& functions, const State& state, Array& work,
                      march::Journal& journal);

}  // namespace saltus::ode
