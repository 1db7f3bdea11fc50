#include "ode/events/events.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "ode/loops.hpp"

namespace saltus::ode {
namespace {

constexpr int most_firings_per_instant = 8;
constexpr int longest_streak = 200;
constexpr std::size_t most_events = 5'000'000;

}  // namespace

Events::Events(Functions& functions, const march::Setup& setup, Guards& guards, Past& past,
               Sliding::Switcher switcher)
    : functions_(functions),
      setup_(setup),
      guards_(guards),
      past_(past),
      inputs_(setup, functions.equations),
      passes_(functions, guards, inputs_, past),
      sliding_(functions, setup, guards, passes_, std::move(switcher)),
      consequence_(functions, setup, guards, passes_),
      judge_(functions, setup, guards, consequence_),
      saltation_(functions, past),
      trigger_(functions, setup, guards, sliding_, past, saltation_,
               [this](const Jump& jump, std::span<const std::size_t> flips) { take(jump, flips); }),
      quiet_(!functions.system.terminal && functions.equations[Map::reselection].empty()),
      values_(std::max(guards.size(), functions.equations[Map::checks].size())) {}

bool Events::review(const State& state, march::Journal& journal) {
  const bool slides = sliding_.slides(state.q.values());
  if (slides) sliding_.watch(state, journal);
  drifted_ = slides && sliding_.has_drifted(state);
  return drifted_ || (functions_.system.terminal && state.time() >= setup_.stop) ||
         wants_other_states(functions_, point_of(state));
}

void Events::open(State& state, march::Journal& journal, march::Record* record) {
  state_ = &state;
  journal_ = &journal;
  record_ = record;
  jumps_ = 0;
}

void Events::start(State& state, bool differentiating, march::Journal& journal,
                   march::Record* record) {
  open(state, journal, record);
  ended_ = drifted_ = false;
  differentiating_ = differentiating;
  next_deadline_ = infinity;
  history_.assign(guards_.size(), {});
  warned_.assign(functions_.system.assertions.size(), false);
  guards_.reset();
  sliding_.reset(differentiating);
  passes_.start(state, jump_);
  saltation_.forward(jump_, state);
  trigger_.begin(jump_, differentiating);
  take(jump_, {});
  check_assertions(state, journal);
  run_rounds(state, std::nullopt, false);
  slide_from_rest(state);
  if (differentiating) doubt_near_starts(state);
  close(state);
}

void Events::settle(State& state, std::optional<Firing> crossed, const Array* approach,
                    march::Journal& journal, march::Record* record) {
  open(state, journal, record);
  trigger_.next_instant(approach);
  const double now = state.time() + time_rounding(state.time(), setup_.start);
  const bool new_inputs = next_input_ <= now;
  if (!crossed && next_deadline_ > now && !functions_.equations.inputs_reach_events) {
    passes_.feed(state, jump_);
    take(jump_, {});
  } else {
    run_rounds(state, crossed, new_inputs);
  }
  if (!ended_ && wants_other_states(functions_, point_of(state))) reselect(state);
  if (std::exchange(drifted_, false) && !crossed && !ended_) steady(state);
  close(state);
}

void Events::slide_from_rest(State& state) {
  if (ended_ || !sliding_.suspect_resting(state)) return;
  sliding_.fire(state, {}, false, jump_);
  saltation_.forward(jump_, state);
  take(jump_, {});
  run_rounds(state, std::nullopt, false);
}

void Events::steady(State& state) {
  passes_.feed(state, jump_);
  sliding_.project(state, jump_, true);
  saltation_.forward(jump_, state);
  log(jump_);
}

// After an ending, the tangents are those at the moved time, and must stay so.
void Events::conclude(State& state) {
  passes_.fire(state, {&*functions_.system.terminal, 1}, false, jump_);
  jump_.ending = ended_ ? std::optional<std::size_t>(0) : std::nullopt;
  for (const std::size_t assertion : jump_.violated) violate(assertion, jump_.time, *journal_);
  saltation_.forward(jump_, state);
  log(jump_);
}

// The motion is the same whenever this happens, so its time has no derivative, and it is no news.
void Events::reselect(State& state) {
  passes_.fire(state, {}, false, jump_);
  saltation_.forward(jump_, state);
  log(jump_);
}

void Events::close(State& state) {
  if (functions_.system.terminal && (ended_ || state.time() >= setup_.stop)) conclude(state);
  next_input_ = inputs_.next_change(state.time());
  inputs_.follow(nullptr);
  if (record_ != nullptr) record_->push(static_cast<double>(jumps_));
  // What switches at the stop time never comes into force.
  if (state.time() < setup_.stop) check_assertions(state, *journal_);
}

void Events::find_causes(const State& state, std::optional<std::size_t> crossed, bool new_inputs) {
  causes_.clear();
  judge_.begin_round();
  if (crossed && !(new_inputs && judge_.awaits_inputs(*crossed))) causes_.push_back(*crossed);
  for (std::size_t i = 0; i < guards_.size(); ++i) {
    History& history = history_[i];
    if (i == crossed || guards_[i].decided || guards_[i].redundant ||
        (new_inputs && judge_.awaits_inputs(i)) ||
        !judge_.is_due(point_of(state), i, history.at_this_instant > 0)) {
      continue;
    }
    if (history.at_this_instant < most_firings_per_instant) {
      causes_.push_back(i);
    } else {
      history.stuck = true;
    }
  }
}

// An event can make a relation decide something that was left to hysteresis because it did not.
void Events::review_hysteresis(const State& state) {
  constexpr std::size_t few = 8;
  std::vector<std::size_t> idle;
  for (std::size_t i = 0; i < guards_.size(); ++i) {
    if (guards_[i].hysteresis > 0 && !guards_[i].pinned() && !guards_.is_watcher(i) &&
        !functions_.equations.asserted_relations[i]) {
      idle.push_back(i);
    }
  }
  if (idle.size() > few && !consequence_.of_flipping(point_of(state), idle)) return;
  for (const std::size_t i : idle) {
    if (!consequence_.of_flipping(point_of(state), i)) continue;
    Guard& guard = guards_[i];
    guard.hysteresis = 0;
    if (guards_.side(state.q.values(), i) * guards_.gaps(point_of(state))[i] <
        -guard.slack - guard.band) {
      warn_uncertain(i, state.time());
    }
  }
}

void Events::warn_uncertain(std::size_t i, double time) {
  if (std::exchange(history_[i].warned, true)) return;
  journal_->warnings.push_back(fmt::format(
      "at time {:.6g}, {} switches while its sides barely move, so when it does, and whether at "
      "all, rests on the integration's error; give it a threshold that is clearly passed",
      time, guards_.describe(i)));
}

// A guard that came from afar and all but stopped may have crossed only by the integration's error.
void Events::warn_if_uncertain(std::size_t i, const State& state) {
  const Guard& guard = guards_[i];
  History& history = history_[i];
  const double elapsed = state.time() - std::max(history.last_time, setup_.start);
  const double share = std::max(1e-2, 30 * functions_.tolerance.relative);
  if (history.warned || guard.peak <= 100 * guard.tolerance ||
      std::abs(guard.gap) > guard.tolerance ||
      guard.tolerance <= share * elapsed * std::abs(guard.rate) ||
      !consequence_.of_flipping(point_of(state), i)) {
    return;
  }
  warn_uncertain(i, state.time());
}

void Events::calm(std::size_t i, const State& state) {
  Guard& guard = guards_[i];
  if (functions_.equations.asserted_relations[i]) return;
  const bool idle = guards_.is_watcher(i) || !consequence_.of_flipping(point_of(state), i);
  guard.hysteresis =
      idle ? std::clamp(2 * guard.hysteresis, guard.tolerance, most_hysteresis * guard.tolerance)
           : 0;
}

void Events::note_firing(std::size_t i, const State& state) {
  const double time = state.time();
  Guard& guard = guards_[i];
  History& history = history_[i];
  // Whatever is left of the gap counts as being on the surface.
  const double left = guards_.side(state.q.values(), i) * guard.gap;
  guard.slack = std::max({guard.slack, left, std::min(-left, guard.tolerance)});
  // Twice is a bounce; a third time, both sides push it back.
  if (++history.at_this_instant % 3 == 0 && !guards_.is_watcher(i)) sliding_.suspect(i);
  if (history.at_this_instant > 1) return;

  const double interval = time - history.last_time;
  const bool timed = functions_.equations.is_timed(i);
  const bool watcher = guards_.is_watcher(i);
  if (!timed && !watcher) warn_if_uncertain(i, state);
  const bool flickers = !timed && std::isfinite(interval) &&
                        guard.peak <= guard.tolerance + 4 * guard.band + 4 * guard.hysteresis;
  const bool hurried = timed ? interval <= 8 * time_rounding(time, setup_.start)
                             : flickers && interval < 1e-5 * (setup_.stop - setup_.start);
  guard.hysteresis = flickers ? guard.hysteresis : 0;
  if (flickers) calm(i, state);
  guard.peak = 0;
  guard.skim = Guard::Skim::none;
  history.streak = hurried && !watcher ? history.streak + 1 : 0;
  history.last_time = time;
  const bool stuck = std::exchange(history.stuck, false);
  const bool was_pinned = guard.pinned();
  guard.pinned_at = infinity;
  if (history.streak < longest_streak) return;
  if (stuck) {
    throw NumericalError(fmt::format(
        "at time {:.10g}, {} chatters: each side pushes the state back to the other, but it "
        "cannot slide, as when a when-equation or a discrete state would switch without end; add "
        "hysteresis, or write the switch with if alone",
        time, guards_.describe(i)));
  }
  if (timed || was_pinned) throw guards_.zeno(i, time);
  // Many models rest once a bounce no longer clears the surface. The scanner tells if this one
  // does.
  guard.pinned_at = time;
  guard.hysteresis = most_hysteresis * guard.tolerance;
}

// Such a relation does not switch, but would under the least change of a parameter to one side.
void Events::doubt_near_starts(const State& state) {
  const Array* movements = nullptr;
  for (std::size_t i = 0; i < guards_.size(); ++i) {
    const Guard& guard = guards_[i];
    if (guards_.is_watcher(i) || history_[i].at_this_instant > 0 ||
        std::abs(guard.gap) > guard.band || guard.redundant) {
      continue;
    }
    if (movements == nullptr) movements = &trigger_.movements(state);
    if ((*movements)[i] == 0) continue;
    // Off its surface a state heads away or has an event anyway, but a signal stays as it is.
    const bool matters =
        consequence_.to_rates_alone(point_of(state), i) ||
        (functions_.equations.is_timed(i) && consequence_.to_results(point_of(state), {&i, 1}));
    if (!matters) continue;
    journal_->doubts.push_back(fmt::format(
        "{} starts exactly on the point of switching, and the parameters move it, so the gradient "
        "holds only on the side where it does not switch; move them off that point",
        guards_.describe(i)));
  }
}

void Events::doubt_leap(std::size_t i, double time) {
  if (!differentiating_ || !functions_.equations.moving_relations[i] || guards_.is_watcher(i) ||
      std::exchange(history_[i].doubted, true)) {
    return;
  }
  journal_->doubts.push_back(fmt::format(
      "at time {:.10g}, a side of {} jumps past the other, so the gradient may miss how the "
      "parameters move that switch; write the relation with sides that are continuous",
      time, guards_.describe(i)));
}

void Events::run_rounds(State& state, std::optional<Firing> crossed, bool new_inputs) {
  for (History& history : history_) history.at_this_instant = 0;
  std::optional<std::size_t> forced;
  if (crossed) forced = crossed->guard;
  const bool leapt = crossed && crossed->leapt;
  if (crossed) guards_[crossed->guard].curvature = crossed->curvature;
  if (leapt) doubt_leap(crossed->guard, state.time());

  while (!ended_) {
    guards_.survey(point_of(state));
    find_causes(state, forced, new_inputs);
    if (leapt && !forced) std::erase(causes_, crossed->guard);
    forced.reset();
    if (causes_.empty() && !new_inputs) break;
    for (const std::size_t i : causes_) note_firing(i, state);
    std::erase_if(causes_, [&](std::size_t i) {
      double& truth = state.q[functions_.equations.first_relation + i];
      if (guards_.is_watcher(i)) truth = 1 - truth;
      return guards_.is_watcher(i);
    });
    if (causes_.empty() && !new_inputs) continue;
    trigger_.fire(state, causes_, new_inputs);
    review_hysteresis(state);
    new_inputs = false;
  }
  if (!ended_) require_settled(state);
  trigger_.close_instant(*journal_);
  close_guards(state);
  if (leapt) guards_[crossed->guard] = {};  // At a pole a survey says nothing of use.
  find_next_deadline(state);
}

// A relation that has used up its firings may rest on its surface, but not far on the wrong side.
void Events::require_settled(const State& state) const {
  for (std::size_t i = 0; i < guards_.size(); ++i) {
    const Guard& guard = guards_[i];
    if (history_[i].at_this_instant < most_firings_per_instant || guard.decided ||
        guard.redundant || guards_.is_watcher(i) ||
        !(guards_.side(state.q.values(), i) * guard.gap <
          -most_hysteresis * guard.tolerance - guard.band - guard.hysteresis)) {
      continue;
    }
    throw NumericalError(fmt::format(
        "at time {:.10g}, {} chatters: taken as true it comes out false, and the reverse, so the "
        "equations have no solution on either side; give the switch a slope, as tanh(v / width) "
        "does, or put a state such as a mass between its effect and its cause",
        state.time(), guards_.describe(i)));
  }
}

void Events::close_guards(const State& state) {
  for (std::size_t i = 0; i < guards_.size(); ++i) {
    Guard& guard = guards_[i];
    const double distance = guards_.side(state.q.values(), i) * guard.gap;
    const bool resting = distance <= guard.band + guard.slack + guard.resolution();
    guard.curvature = infinity;
    if (!resting) guard.peak = std::max(guard.peak, distance);
    guard.slack = resting ? std::max(0.0, -distance - guard.hysteresis) + guard.resolution() : 0;
    // Sliding leaves a surface tangentially, so at first the gap is all integration error.
    const bool left = std::exchange(guard.decided, false) && !guards_.slides(state.q.values(), i);
    if (left || guard.redundant) guard.slack += guard.tolerance;
  }
}

void Events::find_next_deadline(const State& state) {
  const std::vector<std::size_t>& timed = functions_.equations.timed_guards;
  if (timed.empty()) return;
  functions_.value(Map::deadlines, point_of(state), values_.data());
  next_deadline_ = infinity;
  for (std::size_t k = 0; k < timed.size(); ++k) {
    // Rounding may leave a guard short of its surface at its deadline; it is then due again at
    // once.
    if (guards_.side(state.q.values(), timed[k]) * guards_[timed[k]].rate < 0) {
      next_deadline_ = std::min(next_deadline_, values_[k]);
    }
  }
}

void Events::log(const Jump& jump) {
  if (record_ != nullptr) saltation_.push(jump, *record_);
  past_.note(jump, *state_, *journal_, record_);
  ++jumps_;
}

void Events::take(const Jump& jump, std::span<const std::size_t> flips) {
  for (const std::size_t assertion : jump.violated) violate(assertion, jump.time, *journal_);
  ended_ = jump.ending.has_value();
  if (ended_ || (!jump.starts && !jump.passes.empty())) announce(jump, flips);
  announce_sliding(jump.time);
  log(jump);
}

void Events::announce_sliding(double time) {
  constexpr std::size_t longest_cause = 200;
  std::vector<march::Event>& events = journal_->events;
  for (const auto& [relation, news] : sliding_.adopt(*state_, *journal_)) {
    const std::string& text = functions_.system.relations[relation].text;
    if (events.empty() || time - events.back().time > time_rounding(time, setup_.start)) {
      events.push_back({time, text});
    }
    std::string& cause = events.back().cause;
    if (cause.size() > longest_cause) return;
    cause += cause == text ? ": " + news : fmt::format("; {}: {}", text, news);
    if (cause.size() > longest_cause) cause += "; ...";
  }
}

// An instant is listed once, and only if it changed something that the user can see.
void Events::announce(const Jump& jump, std::span<const std::size_t> flips) {
  const System& system = functions_.system;
  const Equations& equations = functions_.equations;
  const double* const old_q = jump.before.data() + functions_.states;
  const auto changed = [&](std::size_t slot) { return old_q[slot] != state_->q[slot]; };
  const auto is_quiet = [&](std::size_t i) { return system.relations[i].quiet; };
  const auto loud = std::ranges::find_if_not(flips, is_quiet);
  const bool quiet = !flips.empty() && loud == flips.end();
  bool visible = ended_ || (!quiet && !std::equal(jump.before.data(), old_q, state_->x.values()));
  for (std::size_t i = 0; i < system.held.size() && !visible; ++i) {
    const std::size_t slot = equations.first_held + i;
    visible =
        changed(slot) && (quiet ? !system.held[i].name.empty() : equations.visible_slots[slot]);
  }
  std::optional<std::size_t> cause;
  if (loud != flips.end()) cause = *loud;
  for (std::size_t i = 0; i < guards_.size() && !jump.starts; ++i) {
    if (!changed(equations.first_relation + i) || guards_.is_watcher(i) || is_quiet(i)) continue;
    visible = visible || equations.visible_slots[equations.first_relation + i];
    if (!cause) cause = i;
  }
  if (!visible) return;

  std::vector<march::Event>& events = journal_->events;
  if (events.empty() || jump.time - events.back().time > time_rounding(jump.time, setup_.start)) {
    events.push_back({jump.time, cause         ? system.relations[*cause].text
                                 : jump.starts ? "start"
                                               : "input"});
  }
  if (ended_) events.back().cause += ": " + system.endings[*jump.ending].message;
  if (events.size() > most_events) {
    throw NumericalError(
        fmt::format("at time {:.10g}, the run has had {} events, the last from '{}'; shorten it, "
                    "or replace the switching by its average",
                    jump.time, most_events, events.back().cause));
  }
}

void Events::violate(std::size_t i, double time, march::Journal& journal) {
  if (warned_[i]) return;
  const System::Assertion& assertion = functions_.system.assertions[i];
  const std::string text = fmt::format("at time {:.10g}, the assertion at {} fails: {}", time,
                                       to_string(assertion.where), assertion.message);
  if (!assertion.warning) throw NumericalError(text);
  warned_[i] = true;
  journal.warnings.push_back(text);
}

void Events::check_assertions(const State& state, march::Journal& journal) {
  const std::vector<System::Assertion>& assertions = functions_.system.assertions;
  if (assertions.empty()) return;
  functions_.value(Map::checks, point_of(state), values_.data());
  for (std::size_t i = 0; i < assertions.size(); ++i) {
    if (assertions[i].in_pass || values_[i] != 0 || warned_[i]) continue;
    if (const auto cause = explain_loops(functions_, point_of(state))) throw NumericalError(*cause);
    violate(i, state.time(), journal);
  }
}

void Events::reverse(march::Record& record, State& state, Costate& costate) {
  for (auto left = static_cast<std::size_t>(record.pop()); left > 0; --left) {
    past_.reverse_note(record, state, costate);
    saltation_.reverse(record, state, costate);
  }
}

void Events::save(march::Record& snapshot) const {
  guards_.save(snapshot);
  sliding_.save(snapshot);
  for (const History& history : history_) {
    snapshot.push(history.last_time);
    snapshot.push(history.streak);
  }
  snapshot.push(std::array{next_input_, next_deadline_});
}

void Events::restore(march::Record& snapshot) {
  next_deadline_ = snapshot.pop();
  next_input_ = snapshot.pop();
  for (std::size_t i = history_.size(); i-- > 0;) {
    const auto saved = snapshot.pop_view(2);
    history_[i] = {.last_time = saved[0], .streak = static_cast<int>(saved[1])};
  }
  sliding_.restore(snapshot);
  guards_.restore(snapshot);
  ended_ = false;
}

}  // namespace saltus::ode
