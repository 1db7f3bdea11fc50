#include "ode/events/ties.hpp"

#include <fmt/format.h>

#include <cmath>

#include "ode/events/probe.hpp"

namespace saltus::ode {

Ties::Ties(Functions& functions, Guards& guards, Consequence& consequence, double stop)
    : functions_(functions), guards_(guards), consequence_(consequence), stop_(stop) {}

void Ties::look(const State& state, std::span<const std::size_t> resting, march::Journal& journal) {
  if (resting.empty() || doubted_ || wants_tangents_) return;
  ++steps_;
  if ((steps_ & (steps_ - 1)) != 0 && state.time() < stop_) return;
  const Point at = point_of(state);
  seed_probe(functions_, state, state.lanes.blocks > 0, probe_);
  Array gaps(2 * guards_.size()), changes(gaps.size());
  functions_.tangent(Map::guards, at, direction_of(probe_, 0), gaps.data(), changes.data());
  for (const double direction : {1, -1}) {
    std::vector<std::size_t> flips;
    for (const std::size_t i : resting) {
      const double across = -direction * guards_.side(at.q, i) * changes[i];
      if (gaps[i] == 0 && across > 100 * guards_[i].tolerance) flips.push_back(i);
    }
    if (flips.empty() || !consequence_.to_results(at, flips)) continue;
    wants_tangents_ = state.lanes.blocks == 0 && !functions_.options.step;
    if (wants_tangents_) return;
    while (flips.size() > 1) {
      const auto middle = flips.begin() + std::ssize(flips) / 2;
      const bool in_first = consequence_.to_results(at, {flips.begin(), middle});
      flips.erase(in_first ? middle : flips.begin(), in_first ? flips.end() : middle);
    }
    doubted_ = true;
    journal.doubts.push_back(fmt::format(
        "up to time {:.10g}, the sides of {} stay exactly equal, and the parameters would part "
        "them, so the objective may jump here; the gradient holds only on the side where it does "
        "not switch",
        state.time(), guards_.describe(flips[0])));
    return;
  }
}

}  // namespace saltus::ode
