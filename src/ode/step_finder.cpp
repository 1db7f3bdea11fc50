#include "ode/step_finder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace saltus::ode {

StepFinder::StepFinder(Functions& functions, const march::Setup& setup, Guards& guards,
                       Events& events, Integrator& integrator)
    : functions_(functions),
      start_(setup.start),
      guards_(guards),
      events_(events),
      integrator_(integrator),
      scanner_(functions, guards, events.consequence(), setup.start),
      locator_(functions, guards, integrator, setup.start),
      hidden_jumps_(functions, setup),
      sharp_features_(functions, setup),
      fronts_(functions),
      ties_(functions, guards, events.consequence(), setup.stop) {}

void StepFinder::reset(bool differentiating) {
  differentiating_ = differentiating;
  met_sharp_feature_ = doubted_jump_ = false;
  scanner_.reset();
  ties_.reset();
}

bool StepFinder::too_coarse(const State& from, double step, march::Journal& journal) {
  Method& method = integrator_.method();
  if (hidden_jumps_.switches(from, step, method)) return false;
  const auto feature = sharp_features_.find(from, step, method);
  if (!feature) return false;
  met_sharp_feature_ = true;
  if (integrator_.refuse(from, step)) return true;
  if (feature->is_jump) doubt_jump(feature->state, from.time(), journal);
  return false;
}

void StepFinder::doubt_jump(std::size_t i, double time, march::Journal& journal) {
  if (std::exchange(doubted_jump_, true)) return;
  const System::State& state = functions_.system.states[i];
  journal.doubts.push_back(fmt::format(
      "at time {:.10g}, the derivative of '{}' ({}) jumps without an event, so the gradient misses "
      "how the parameters move that switch; write it with if, sign() or mod(), outside noEvent()",
      time, state.name, to_string(state.where)));
}

Arrival StepFinder::integrate(const State& from, double target, double limit,
                              march::Journal& journal) {
  while (true) {  // Each turn counts against max_steps.
    const double end = integrator_.find_step(from, target, journal);
    const double step = end - from.time();
    if (!functions_.equations[Map::fronts].empty()) {
      const auto part = fronts_.first_leap(from, step, integrator_.method().end().values());
      if (part && step > 1e3 * time_rounding(end, start_)) {
        target = from.time() + *part;
        continue;
      }
    }
    if (differentiating_ && integrator_.wary_at(from.time()) && too_coarse(from, step, journal))
      continue;
    if (!scanner_.needed()) return {end, step};
    const auto crossing =
        scanner_.scan(from, step, integrator_.method(), integrator_.is_brief(step), journal);
    if (!crossing) return {end, step};
    // Next to a divisor's zero, rounding can ruin a derivative and spare the value.
    met_sharp_feature_ |=
        crossing->guard &&
        functions_.system.relations[*crossing->guard].role == System::Relation::Role::pole &&
        functions_.equations.moving_relations[*crossing->guard];
    const auto arrival = locator_.locate(from, *crossing, step, target, limit);
    if (!arrival) continue;
    const bool false_alarm = crossing->guard && !crossing->is_pole && !arrival->firing;
    if (false_alarm && !guards_[*crossing->guard].pinned()) {
      // The interpolant may dip below a surface on which the state rests, step after step.
      Guard& guard = guards_[*crossing->guard];
      if (guard.slack > 0)
        guard.slack = std::max(guard.slack, std::min(8 * guard.slack, 0.01 * guard.tolerance));
      events_.calm(*crossing->guard, from);
    }
    return *arrival;
  }
}

Arrival StepFinder::find(const State& from, double limit, march::Journal& journal) {
  // An event within rounding of a measurement happens at the measurement.
  const double due = events_.next_time();
  const bool early = due < limit - time_rounding(limit, start_);
  const double target = early ? std::max(due, next_time_after(from.time())) : limit;
  try {
    const Arrival arrival = integrate(from, target, limit, journal);
    if (differentiating_ && functions_.equations.rates_have_kinks && !doubted_jump_) {
      Method& method = integrator_.method();
      auto state = hidden_jumps_.within(from, arrival.step, method);
      const bool at_kink = arrival.drift != 0 && guards_.is_watcher(arrival.firing->guard) &&
                           functions_.equations.moving_relations[arrival.firing->guard];
      if (!state && at_kink) {
        state = hidden_jumps_.after(
            {from.time() + arrival.step, method.end().values(), from.q.values()}, locator_.rates(),
            arrival.drift, arrival.nudge);
      }
      if (state) doubt_jump(*state, arrival.time, journal);
    }
    return arrival;
  } catch (const NumericalError&) {
    // A branch may be undefined past its guard, or run away before it, so that no step gets there.
    const auto arrival = locator_.imminent(from);
    if (!arrival || guards_[arrival->firing->guard].pinned()) throw;
    return *arrival;
  }
}

void StepFinder::arrive(const Arrival& arrival, State& state, march::Journal& journal) {
  state.clock[0] = arrival.time;
  if (differentiating_) ties_.look(state, scanner_.resting(), journal);
  if (arrival.drift == 0) return;
  for (std::size_t i = 0; i < functions_.states; ++i)
    state.x[i] += arrival.drift * locator_.rates()[i];
}

}  // namespace saltus::ode
