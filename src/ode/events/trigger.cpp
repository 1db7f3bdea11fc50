#include "ode/events/trigger.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "ode/events/probe.hpp"

namespace saltus::ode {
namespace {

bool close(double a, double b, double floor) {
  return a == b || std::abs(a - b) <= 1e-7 * (std::abs(a) + std::abs(b)) + floor;
}

bool all_close(const double* a, const double* b, std::size_t count) {
  double largest = 0;
  for (std::size_t i = 0; i < count; ++i) {
    if (std::isfinite(a[i])) largest = std::max(largest, std::abs(a[i]));
  }
  return std::equal(a, a + count, b,
                    [&](double x, double y) { return close(x, y, 1e-13 * largest); });
}

// Relations are left out: one that rests on its surface is decided afterwards, by where it heads.
bool same_values(const State& a, const State& b, const Equations& equations) {
  const auto same = [](double x, double y) { return close(x, y, 0); };
  return std::equal(a.x.values(), a.x.values() + a.x.size(), b.x.values(), same) &&
         std::equal(a.q.values(), a.q.values() + equations.first_relation, b.q.values(), same);
}

bool same_tangents(const State& a, const State& b) {
  return all_close(a.x.block(0), b.x.block(0), a.x.size()) &&
         all_close(a.q.block(0), b.q.block(0), a.q.size()) &&
         all_close(a.clock.block(0), b.clock.block(0), 1);
}

}  // namespace

Trigger::Trigger(Functions& functions, const march::Setup& setup, Guards& guards, Sliding& sliding,
                 Past& past, Saltation& saltation, Listener listener)
    : functions_(functions),
      setup_(setup),
      guards_(guards),
      sliding_(sliding),
      past_(past),
      saltation_(saltation),
      listener_(std::move(listener)),
      values_(std::max(2 * guards.size(), functions.states)),
      changes_(2 * guards.size()) {}

// At the start the true tangents are known, so the probe is one of them.
void Trigger::begin(const Jump& start, bool differentiating) {
  differentiating_ = differentiating;
  doubted_.assign(guards_.size(), false);
  doubts_.clear();
  next_instant(nullptr);
  if (!differentiating || guards_.size() == 0) return;
  probe_.reshape(functions_.states, functions_.slots, probe_lanes);
  for (std::size_t j = 0; j < setup_.free.size(); ++j) {
    const std::size_t slot = functions_.equations.parameter_slots[setup_.free[j]];
    probe_.q.block(0)[slot] = irregular(j) * setup_.scale[j];
  }
  saltation_.forward(start, probe_);
  seeded_ = true;
}

void Trigger::next_instant(const Array* approach) {
  seeded_ = false;
  approach_ = approach;
  edge_.before.clear();
}

void Trigger::form_groups(const State& state, std::span<const std::size_t> causes,
                          bool new_inputs) {
  group_count_ = 0;
  // A loop magnifies rounding, so switches that move together seem to part by this much.
  const bool delays = past_.size() > 0;
  const double noise =
      functions_.system.loops.empty() && !delays ? 0 : 1e-10 * (setup_.stop - setup_.start);
  const auto group_at = [&](double shift) -> Group& {
    for (std::size_t g = 0; g < group_count_; ++g) {
      if (close(groups_[g].shift, shift, noise) &&
          std::isinf(shift) == std::isinf(groups_[g].shift)) {
        return groups_[g];
      }
    }
    if (groups_.size() == group_count_) groups_.emplace_back();
    Group& group = groups_[group_count_++];
    group.shift = shift;
    group.causes.clear();
    group.new_inputs = false;
    return group;
  };
  if (new_inputs) group_at(0).new_inputs = true;
  const bool probing = differentiating_ && !causes.empty();
  if (probing) {
    // Only the true tangents know which jumps of the past move together.
    if (!std::exchange(seeded_, true) || delays) seed_probe(functions_, state, delays, probe_);
    functions_.tangent(Map::guards, point_of(state), direction_of(probe_, 0), values_.data(),
                       changes_.data());
  }
  for (const std::size_t i : causes) {
    // A guard that is flat here says nothing of how it moves, which then counts as grazing.
    const bool flat = guards_[i].rate == 0 && functions_.equations.moving_relations[i] &&
                      state.time() > setup_.start;
    // Where sliding ends, nothing jumps. Only a fixed step feels where it is cut.
    const bool smooth = guards_.slides(state.q.values(), i) && !functions_.options.step;
    const double shift = !probing || smooth ? 0
                         : flat             ? infinity
                         : changes_[i] != 0 ? -changes_[i] / guards_[i].rate
                                            : 0;
    group_at(shift).causes.push_back(i);
  }
}

const Array& Trigger::movements(const State& state) {
  functions_.tangent(Map::guards, point_of(state), direction_of(probe_, 0), values_.data(),
                     changes_.data());
  return changes_;
}

// Whether the guard's rate changes much within the time by which the crossing is uncertain.
bool Trigger::grazes(const State& state, std::size_t guard) {
  const double rate = guards_[guard].rate;
  const double uncertain = guards_[guard].tolerance / std::abs(rate);
  const double limit = std::max(1e-3, std::sqrt(functions_.tolerance.relative));
  if (!(uncertain < 10 * limit * (setup_.stop - setup_.start))) return true;
  if (std::abs(guards_[guard].curvature) * uncertain < 0.5 * limit * std::abs(rate)) return false;
  for (std::size_t i = 0; i < functions_.states; ++i) {
    values_[i] = state.x[i] - uncertain * jump_.rates_before[i];
  }
  const Point earlier{state.time() - uncertain, values_.data(), state.q.values()};
  return std::abs(guards_.gap_and_rate(earlier, guard).second - rate) > limit * std::abs(rate);
}

// Whether moving jump_ by `shift` would change the state after it.
bool Trigger::matters(const State& state, double shift) {
  if (jump_.ending || past_.jumps(jump_, state)) return true;
  spare_.reshape(functions_.states, functions_.slots, probe_lanes);
  spare_.clock.block(0)[0] = shift;
  saltation_.carry(jump_, spare_);
  const Tolerance& tolerance = functions_.tolerance;
  for (std::size_t i = 0; i < functions_.states; ++i) {
    if (!(std::abs(spare_.x.block(0)[i]) <= 1e-3 * tolerance.at(i, state.x[i]))) return true;
  }
  for (std::size_t i = 0; i < functions_.slots; ++i) {
    if (std::abs(spare_.q.block(0)[i]) > 1e-3 * tolerance.relative * std::abs(state.q[i]))
      return true;
  }
  return false;
}

// Takes the state's values through a group's jump, and fills jump_. An earlier group may have
// moved this one's guards; false if nothing is then left to fire.
bool Trigger::make_jump(State& state, const Group& group, bool surveyed) {
  flips_ = group.causes;
  if (!surveyed) {
    guards_.survey(point_of(state));
    std::erase_if(flips_, [&](std::size_t i) {
      const Guard& guard = guards_[i];
      const double side = guards_.side(state.q.values(), i);
      return side * guard.gap > guard.band + guard.slack || side * guard.rate > 0;
    });
    if (flips_.empty() && !group.new_inputs) return false;
  }
  const bool moves = group.shift != 0 && !flips_.empty();
  if (moves) {
    jump_.rates_before.assign(guards_.rates().begin(), guards_.rates().end());
    jump_.guard_rate = guards_[flips_[0]].rate;
  }
  grazing_ = moves && grazes(state, flips_[0]);
  sliding_.fire(state, flips_, group.new_inputs, jump_);
  if (!moves) return true;

  jump_.cause = flips_[0];
  jump_.rates_after.resize(functions_.states);
  functions_.value(Map::rates, point_of(state), jump_.rates_after.data());
  if (grazing_) {
    // Where nothing jumps, a huge shift in time would only add and subtract rounding errors.
    const double ample = 1e-3 * (setup_.stop - setup_.start);
    const bool jumps = matters(state, ample);
    const double uncertain = guards_[flips_[0]].tolerance / std::abs(jump_.guard_rate);
    grazing_ = jumps && matters(state, std::min(ample, 1e-2 * uncertain));
    if (!jumps || !std::isnormal(jump_.guard_rate)) jump_.cause.reset();
  }
  return true;
}

bool Trigger::orders_agree(const State& state, std::span<const std::size_t> causes,
                           bool new_inputs) {
  std::array<State, 3> trials{probe_, probe_, probe_};
  for (State& trial : trials) trial.set_values(point_of(state));
  sliding_.fire(trials[2], causes, new_inputs, jump_);
  const bool ends = jump_.ending.has_value();
  for (std::size_t order = 0; order < 2; ++order) {
    for (std::size_t k = 0; k < group_count_; ++k) {
      const Group& group = groups_[order == 0 ? k : group_count_ - 1 - k];
      try {
        if (!make_jump(trials[order], group, false)) continue;
      } catch (const NumericalError&) {
        return false;  // An order that the model itself never takes.
      }
      saltation_.forward(jump_, trials[order]);
      if (jump_.ending && k + 1 < group_count_) return false;
    }
  }
  return !ends && same_values(trials[0], trials[2], functions_.equations) &&
         same_values(trials[1], trials[2], functions_.equations) &&
         same_tangents(trials[0], trials[1]);
}

void Trigger::close_instant(march::Journal& journal) {
  constexpr std::array texts = {
      "at time {0:.10g}, {1} is crossed at a grazing angle, where the gradient is unbounded or "
      "inexact; move the parameters away, or tighten rtol and atol",
      "{1} switches exactly at the start, and the parameters move it, so the gradient holds only "
      "on "
      "the side where it switches after the start",
      "at time {0:.10g}, {1} coincides with another event, the parameters would part them, and "
      "their order matters, so there is no gradient here; the one given moves them together"};
  for (const auto& [kind, guard, time] : doubts_) {
    if (doubted_[guard] || (guards_[guard].decided && kind != Doubt::Kind::coincident)) continue;
    doubted_[guard] = true;
    journal.doubts.push_back(fmt::format(fmt::runtime(texts[static_cast<std::size_t>(kind)]), time,
                                         guards_.describe(guard)));
  }
  doubts_.clear();
}

void Trigger::commit(State& state, const Group& group) {
  if (grazing_) {
    doubts_.push_back({Doubt::Kind::grazing, flips_[0], state.time()});
  } else if (jump_.cause && state.time() == setup_.start &&
             matters(state, 1e-3 * (setup_.stop - setup_.start))) {
    doubts_.push_back({Doubt::Kind::at_start, flips_[0], state.time()});
  }
  if (group.shift != 0) {
    if (edge_.before.empty()) edge_.before = jump_.before;
    edge_.after.clear();
    state.append_values(edge_.after);
  }
  if (const Array* const approach = std::exchange(approach_, nullptr); approach && jump_.cause) {
    const double* const before = jump_.before.data();
    functions_.along(Map::guards, {jump_.time, before, before + functions_.states},
                     approach->data(), values_.data(), changes_.data());
    jump_.guard_rate = changes_[*jump_.cause];
    jump_.rates_before.assign(approach->begin(), approach->end());
  }
  saltation_.forward(jump_, state);
  if (seeded_) saltation_.forward(jump_, probe_);
  listener_(jump_, flips_);
}

void Trigger::fire(State& state, std::span<const std::size_t> causes, bool new_inputs) {
  form_groups(state, causes, new_inputs);
  const bool tried = group_count_ > 1;
  if (tried && !orders_agree(state, causes, new_inputs)) {
    const auto moving = std::find_if(groups_.begin(), groups_.end(),
                                     [](const Group& group) { return group.shift != 0; });
    Group all = *moving;
    const std::size_t lead = all.causes[0];
    doubts_.push_back({Doubt::Kind::coincident, lead, state.time()});
    all.causes.assign(causes.begin(), causes.end());
    std::iter_swap(all.causes.begin(), std::find(all.causes.begin(), all.causes.end(), lead));
    all.new_inputs = new_inputs;
    guards_.survey(point_of(state));
    make_jump(state, all, true);
    commit(state, all);
    return;
  }
  for (std::size_t g = 0; g < group_count_; ++g) {
    if (make_jump(state, groups_[g], !tried)) commit(state, groups_[g]);
  }
}

}  // namespace saltus::ode
