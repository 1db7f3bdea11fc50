#include "ode/events/consequence.hpp"

#include <algorithm>
#include <cmath>

namespace saltus::ode {

Consequence::Consequence(Functions& functions, const march::Setup& setup, Guards& guards,
                         Passes& passes)
    : functions_(functions),
      guards_(guards),
      passes_(passes),
      span_(setup.stop - setup.start),
      before_(functions.states),
      after_(functions.states) {
  copy_.reshape(functions.states, functions.slots, {});
}

bool Consequence::of_flipping(const Point& at, std::span<const std::size_t> guards) {
  copy_.set_values(at);
  // Where sliding ends, the rates go on as they were.
  if (std::ranges::any_of(guards, [&](std::size_t i) { return guards_.slides(at.q, i); })) {
    return guards.size() > 1;
  }
  try {
    passes_.fire(copy_, guards, false, jump_);
  } catch (const NumericalError&) {
    return true;
  }
  if (jump_.ending || !jump_.violated.empty()) return true;
  for (std::size_t i = 0; i < functions_.system.held.size(); ++i) {
    const std::size_t slot = functions_.equations.first_held + i;
    if (functions_.equations.visible_slots[slot] && copy_.q[slot] != at.q[slot]) return true;
  }
  if (!std::equal(at.x, at.x + functions_.states, copy_.x.values())) return true;
  return rates_differ(at, 0) || rates_differ(at, 1) || rates_differ(at, -1);
}

bool Consequence::to_results(const Point& at, std::span<const std::size_t> guards) {
  if (of_flipping(at, guards)) return true;
  Array before(functions_.system.outputs.size()), after(before.size());
  functions_.value(Map::outputs, at, before.data());
  functions_.value(Map::outputs, {at.time, at.x, copy_.q.values()}, after.data());
  return !std::ranges::equal(before, after, [&](double a, double b) {
    return !(std::abs(a - b) > functions_.options.atol + functions_.options.rtol * std::abs(a));
  });
}

void Consequence::flip_alone(const Point& at, std::span<const std::size_t> guards) {
  copy_.set_values(at);
  for (const std::size_t i : guards) {
    double& truth = copy_.q[functions_.equations.first_relation + i];
    truth = truth == 0 ? 1 : 0;
  }
}

bool Consequence::to_rates_alone(const Point& at, std::size_t guard) {
  flip_alone(at, {&guard, 1});
  return rates_differ(at, 0);
}

double Consequence::rate_if_flipped(const Point& at, std::size_t guard) {
  flip_alone(at, {&guard, 1});
  return guards_.gap_and_rate(point_of(copy_), guard).second;
}

bool Consequence::rates_stay_finite(const Point& at, std::span<const std::size_t> guards) {
  flip_alone(at, guards);
  functions_.value(Map::rates, point_of(copy_), after_.data());
  return all_finite(after_.data(), after_.size());
}

// Rates that meet on the surface can part steeply beside it, so they are also compared to either
// side, as far off as hysteresis would allow.
bool Consequence::rates_differ(const Point& at, double side) {
  const Tolerance& tolerance = functions_.tolerance;
  for (std::size_t i = 0; i < functions_.states; ++i) {
    copy_.x[i] = at.x[i] + side * most_hysteresis * irregular(i) * tolerance.at(i, at.x[i]);
  }
  functions_.value(Map::rates, {at.time, copy_.x.values(), at.q}, before_.data());
  functions_.value(Map::rates, point_of(copy_), after_.data());
  for (std::size_t i = 0; i < functions_.states; ++i) {
    const double felt = std::min(1e-2, 1e4 * tolerance.relative) * tolerance.size(i, at.x[i]);
    if (std::abs(after_[i] - before_[i]) * span_ > felt) return true;
  }
  return false;
}

}  // namespace saltus::ode
