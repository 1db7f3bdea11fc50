#include "ode/events/consequence.hpp"

#include <algorithm>
#include <cmath>

namespace saltus::ode {

Consequence::Consequence(Functions& functions, const march::Setup& setup, Passes& passes)
    : functions_(functions),
      passes_(passes),
      span_(setup.stop - setup.start),
      before_(functions.states),
      after_(functions.states) {
  copy_.reshape(functions.states, functions.slots, {});
}

bool Consequence::of_flipping(const Point& at, std::size_t guard, bool held) {
  copy_.clock[0] = at.time;
  std::copy_n(at.x, functions_.states, copy_.x.values());
  std::copy_n(at.q, functions_.slots, copy_.q.values());
  try {
    passes_.fire(copy_, {&guard, 1}, false, jump_);
  } catch (const NumericalError&) {
    return true;
  }
  if (jump_.ending || !jump_.violated.empty()) return true;
  for (std::size_t i = 0; held && i < functions_.system.held.size(); ++i) {
    const std::size_t slot = functions_.equations.first_held + i;
    if (!functions_.system.held[i].name.empty() && copy_.q[slot] != at.q[slot]) return true;
  }
  functions_.value(Map::rates, at, before_.data());
  functions_.value(Map::rates, point_of(copy_), after_.data());
  const Tolerance& tolerance = functions_.tolerance;
  for (std::size_t i = 0; i < functions_.states; ++i) {
    // A rate that is continuous across the surface still differs by as much as the point is off it.
    const double size = tolerance.at(i, at.x[i]) / tolerance.relative;
    const double felt = std::min(1e-2, 1e4 * tolerance.relative) * size;
    if (copy_.x[i] != at.x[i] || !(std::abs(after_[i] - before_[i]) * span_ <= felt)) return true;
  }
  return false;
}

}  // namespace saltus::ode
