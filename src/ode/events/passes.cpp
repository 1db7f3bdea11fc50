#include "ode/events/passes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "ode/loops.hpp"

namespace saltus::ode {

Passes::Passes(Functions& functions, Guards& guards, const Inputs& inputs, Past& past)
    : functions_(functions),
      guards_(guards),
      inputs_(inputs),
      past_(past),
      seen_(guards.size()),
      next_(functions.states + functions.slots),
      checks_(functions.equations[Map::checks].size()) {}

void Passes::open(const State& state, Jump& jump) const {
  jump.time = state.time();
  jump.before.clear();
  jump.passes.clear();
  jump.violated.clear();
  jump.starts = jump.projects = false;
  jump.ending.reset();
  jump.cause.reset();
  state.append_values(jump.before);
}

std::string Passes::name_of(std::size_t place) const {
  const System& system = functions_.system;
  const Equations& equations = functions_.equations;
  if (place < functions_.states) return "'" + system.states[place].name + "'";
  const std::size_t slot = place - functions_.states;
  if (slot < equations.first_held) {
    const auto& slots = equations.parameter_slots;
    const auto after = std::upper_bound(slots.begin(), slots.end(), slot);
    return "parameter '" + system.signature.parameters[after - slots.begin() - 1].name + "'";
  }
  const std::size_t held = slot - equations.first_held;
  const bool named = held < system.held.size() && !system.held[held].name.empty();
  return named ? "'" + system.held[held].name + "'" : "a condition";
}

// A relation keeps its truth while its gap stays put, since that may lie on the surface.
bool Passes::refresh(State& state, std::size_t i, double gap, bool always) {
  const double band = guards_[i].band;
  if (!always && std::abs(gap - seen_[i]) <= band) return false;
  if (sliding_ && functions_.system.relations[i].entangled) return false;
  seen_[i] = gap;
  const double truth = (functions_.system.relations[i].strict ? gap > band : gap >= -band) ? 1 : 0;
  return std::exchange(state.q[functions_.equations.first_relation + i], truth) != truth;
}

void Passes::refresh_relations(State& state, bool all) {
  const std::size_t count = guards_.size();
  // One relation can switch the sides of another.
  for (std::size_t round = 0; round <= count; ++round) {
    past_.follow(state);
    const double* const gaps = guards_.gaps(point_of(state));
    bool changed = false;
    for (std::size_t i = 0; i < count; ++i) {
      changed = refresh(state, i, gaps[i], all) || changed;
    }
    if (!changed) return;
  }
}

// Whether a relation in a loop lies on its surface, by the rounding of the present mode. Friction
// that breaks away while another element still holds its shaft does, and must stay so.
bool Passes::is_tied(const State& state, std::size_t i) {
  if (!functions_.system.relations[i].in_loop) return false;
  const auto [gap, rate] = guards_.gap_and_rate(point_of(state), i);
  return std::abs(gap) <=
         16 * guards_.rounding(i) + std::abs(rate) * time_rounding(state.time(), 0);
}

// Switches in a loop can go round in a circle if all that are wrong flip at once. Taking turns
// finds a state that lies between two others, as sticking does. Always taking the first ends for
// any network of passive parts (Murty's rule).
bool Passes::refresh_one_relation(State& state, bool in_turn) {
  past_.follow(state);
  const double* const gaps = guards_.gaps(point_of(state));
  for (std::size_t k = 0; k < guards_.size(); ++k) {
    const std::size_t i = in_turn ? (turn_ + k) % guards_.size() : k;
    if (gaps[i] != seen_[i] && is_tied(state, i)) seen_[i] = gaps[i];
    if (guards_.is_watcher(i) || !refresh(state, i, gaps[i], false)) continue;
    turn_ = i + 1;
    return true;
  }
  return false;
}

void Passes::check(const State& state, Jump& jump) {
  if (checks_.empty()) return;
  const System& system = functions_.system;
  functions_.value(Map::checks, point_of(state), checks_.data());
  for (std::size_t i = 0; i < system.assertions.size(); ++i) {
    if (system.assertions[i].in_pass && checks_[i] == 0) jump.violated.push_back(i);
  }
  for (std::size_t i = 0; i < system.endings.size() && !jump.ending; ++i) {
    if (checks_[system.assertions.size() + i] != 0) jump.ending = i;
  }
}

bool Passes::pass(Map map, State& state, Jump& jump) {
  state.append_values(jump.passes);
  functions_.value(map, point_of(state), next_.data());
  bool changed = false;
  for (std::size_t place = next_.size(); place-- > 0;) {
    const std::size_t n = functions_.states;
    double& value = place < n ? state.x[place] : state.q[place - n];
    if (value == next_[place]) continue;
    // An infinite parameter is a fair way to say "never".
    const bool may_be_infinite = place >= n && std::isinf(next_[place]);
    if (!std::isfinite(next_[place]) && !may_be_infinite) {
      const double* const before =
          &*(jump.passes.end() - static_cast<std::ptrdiff_t>(next_.size()));
      const auto cause = explain_loops(functions_, {state.time(), before, before + n});
      if (cause && map != Map::start) throw NumericalError(*cause);
      throw NumericalError(fmt::format(
          "at time {:.10g}, {} is set to {}; check that expression for a division by zero, or a "
          "root or logarithm of a negative number",
          state.time(), name_of(place), std::isnan(next_[place]) ? "NaN" : "infinity"));
    }
    value = next_[place];
    last_changed_ = place;
    changed = true;
  }
  return changed;
}

void Passes::iterate(State& state, Jump& jump) {
  constexpr std::size_t joint_passes = 16;
  const bool has_loops = !functions_.system.loops.empty();
  const std::size_t most_passes =
      200 + functions_.system.held.size() + (has_loops ? 8 * guards_.size() : 0);
  turn_ = 0;
  for (std::size_t count = 0; count < most_passes; ++count) {
    const bool singly = has_loops && count >= joint_passes;
    if (!singly) refresh_relations(state, false);
    const bool flipped = singly && refresh_one_relation(state, count < most_passes / 2);
    check(state, jump);
    if (!pass(Map::update, state, jump) && !flipped) return;
  }
  throw NumericalError(fmt::format(
      "at time {:.10g}, the event does not settle: {} still changes after {} passes; look for "
      "when-clauses or discrete equations that keep setting each other off",
      state.time(), name_of(last_changed_), most_passes));
}

void Passes::start(State& state, Jump& jump) {
  inputs_.apply(state.time(), state.q.values());
  open(state, jump);
  jump.starts = true;
  sliding_ = false;
  if (const auto cause = explain_loops(functions_, point_of(state), Map::start_residuals)) {
    throw NumericalError(*cause);
  }
  pass(Map::start, state, jump);
  refresh_relations(state, true);
  guards_.survey(point_of(state));
  refresh_relations(state, true);
  const bool has_events = !functions_.system.held.empty() || !checks_.empty();
  if (has_events) iterate(state, jump);
  state.q[functions_.equations.initial_slot] = 0;
  if (has_events) iterate(state, jump);
}

void Passes::flip(State& state, std::span<const std::size_t> flips, bool new_inputs, Jump& jump) {
  open(state, jump);
  std::copy_n(guards_.gaps(point_of(state)), seen_.size(), seen_.data());
  sliding_ = !functions_.system.projection.empty() && guards_.any_slides(state.q.values());
  past_.open(state);
  if (new_inputs) inputs_.apply(state.time(), state.q.values());
  for (const std::size_t i : flips) {
    double& truth = state.q[functions_.equations.first_relation + i];
    truth = 1 - truth;
  }
  iterate(state, jump);
}

// Whether a relation that has just switched lies on its surface, and heads back across it.
bool Passes::turns_back(const State& state, std::size_t i) {
  const auto [gap, rate] = guards_.gap_and_rate(point_of(state), i);
  const double side = guards_.side(state.q.values(), i), before = std::abs(guards_[i].rate);
  // The loop's gain scales the gap as it does the rate.
  const double room = (guards_[i].tolerance + guards_[i].band) * std::abs(rate);
  return side * rate < -1e-9 * before && side * gap * before <= room;
}

// The branch of the loop's solution ends here, as that of a Schmitt trigger does, so another one is
// sought: where one more relation has switched too.
void Passes::leap(State& state, std::span<const std::size_t> flips, std::size_t ended,
                  bool new_inputs, Jump& jump) {
  const std::vector<double> before = jump.before;
  const Point origin{state.time(), before.data(), before.data() + functions_.states};
  std::vector<std::size_t> more(flips.begin(), flips.end());
  more.emplace_back();
  for (std::size_t i = 0; i < guards_.size(); ++i) {
    if (!functions_.system.relations[i].in_loop || std::ranges::count(flips, i) > 0) continue;
    more.back() = i;
    state.set_values(origin);
    try {
      flip(state, more, new_inputs, jump);
    } catch (const NumericalError&) {
      continue;
    }
    const double* const gaps = guards_.gaps(point_of(state));
    const auto is_clear = [&](std::size_t k) {
      return guards_.side(state.q.values(), k) * gaps[k] > guards_[k].tolerance + guards_[k].band;
    };
    if (is_clear(i) && is_clear(ended)) return;
  }
  state.set_values(origin);
  flip(state, flips, new_inputs, jump);
}

void Passes::fire(State& state, std::span<const std::size_t> flips, bool new_inputs, Jump& jump) {
  flip(state, flips, new_inputs, jump);
  const auto ended = std::ranges::find_if(flips, [&](std::size_t i) {
    return functions_.system.relations[i].in_loop && turns_back(state, i);
  });
  if (ended != flips.end()) leap(state, flips, *ended, new_inputs, jump);
}

void Passes::feed(State& state, Jump& jump) {
  open(state, jump);
  inputs_.apply(state.time(), state.q.values());
}

}  // namespace saltus::ode
