// One tangent that stands for all that the free parameters can do to a state.
#pragma once

#include "ode/functions.hpp"

namespace saltus::ode {

constexpr Lanes probe_lanes{1, 1};

/// A lane's share in a mix of all.
inline double lane_share(std::size_t lane, Lanes lanes) {
  return lanes.count() == 1 ? 1 : irregular(lane);
}

/// Gives the probe a mix of the state's own tangents if `mixed`. Otherwise it gets an arbitrary
/// change of all that the free parameters reach.
void seed_probe(const Functions& functions, const State& state, bool mixed, State& probe);

}  // namespace saltus::ode
