#include "ode/events/probe.hpp"

#include <cmath>

namespace saltus::ode {
namespace {

void mix_lanes(const Carried& from, Lanes lanes, Carried& to) {
  for (std::size_t lane = 0; lane < lanes.count(); ++lane) {
    const double* const source = from.block(lane / lanes.width) + lane % lanes.width;
    const double share = lane_share(lane, lanes);
    for (std::size_t i = 0; i < to.size(); ++i) to.block(0)[i] += share * source[i * lanes.width];
  }
}

}  // namespace

void seed_probe(const Functions& functions, const State& state, bool mixed, State& probe) {
  const Equations& equations = functions.equations;
  const std::size_t n = functions.states;
  probe.reshape(n, functions.slots, probe_lanes);
  if (mixed) {
    mix_lanes(state.x, state.lanes, probe.x);
    mix_lanes(state.q, state.lanes, probe.q);
    return;
  }
  for (std::size_t i = 0; i < n; ++i) {
    const double size = functions.tolerance.size(i, state.x[i]);
    probe.x.block(0)[i] = equations.varying_states[i] ? irregular(i) * size : 0;
  }
  for (std::size_t i = 0; i < functions.slots; ++i) {
    const double size = std::isnormal(state.q[i]) ? state.q[i] : 1;
    probe.q.block(0)[i] = equations.varying_slots[i] ? irregular(n + i) * size : 0;
  }
}

}  // namespace saltus::ode
