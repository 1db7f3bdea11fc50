#include "ode/events/causes.hpp"

#include <cmath>

namespace saltus::ode {

Causes::Causes(Functions& functions, const march::Setup& setup, Guards& guards,
               Consequence& consequence)
    : functions_(functions),
      guards_(guards),
      consequence_(consequence),
      span_(setup.stop - setup.start),
      x_(functions.states) {}

bool Causes::holds_at_equality(std::size_t i) const {
  return !functions_.system.relations[i].strict;
}

bool Causes::awaits_inputs(std::size_t i) const {
  return functions_.equations.guards_on_inputs[i] &&
         std::abs(guards_[i].gap) <= guards_[i].band + guards_[i].slack;
}

// As max(a, 0) does, which never makes `< 0` true.
bool Causes::stops_on_surface(const Point& at, std::size_t i) {
  const Guard& guard = guards_[i];
  const double ahead =
      4 * (guard.band + std::abs(guard.gap) + guard.resolution()) / std::abs(guard.rate);
  if (!(ahead_ > 0 && ahead_ >= 0.5 * ahead && ahead_ <= 100 * ahead)) {
    ahead_ = ahead;
    functions_.value(Map::rates, at, x_.data());
    for (std::size_t k = 0; k < x_.size(); ++k) x_[k] = at.x[k] + ahead * x_[k];
    const double* const gaps = guards_.gaps({at.time + ahead, x_.data(), at.q});
    gaps_ahead_.assign(gaps, gaps + guards_.size());
  }
  return gaps_ahead_[i] == 0;
}

bool Causes::stays_finite(const Point& at, std::size_t i) {
  if (!all_stay_finite_) {
    std::vector<std::size_t> leaving;
    for (std::size_t k = 0; k < guards_.size(); ++k) {
      if (guards_[k].gap == 0 && guards_.side(at.q, k) * guards_[k].rate < 0) leaving.push_back(k);
    }
    all_stay_finite_ = consequence_.rates_stay_finite(at, leaving);
  }
  return *all_stay_finite_ || consequence_.rates_stay_finite(at, {&i, 1});
}

bool Causes::is_leaving(const Point& at, std::size_t i, bool fired) {
  const Equations& equations = functions_.equations;
  const Guard& guard = guards_[i];
  const double side = guards_.side(at.q, i);
  if (!(side * guard.gap <= guard.band + guard.slack && side * guard.rate < 0)) return false;
  if (guard.pinned() || (guard.hysteresis > 0 && !fired)) return false;
  if (!equations.is_timed(i)) {
    // One that barely moves may never leave its surface; the scanner will tell.
    if (!fired && std::abs(guard.rate) * 1e-6 * span_ < guard.noise) return false;
    if (holds_at_equality(i) == (side > 0) && stops_on_surface(at, i)) return false;
  }
  // `if v > 0 then m / v` cannot switch at v = 0 itself; it does so a rounding error later.
  return guard.gap != 0 || !equations.visible_slots[equations.first_relation + i] ||
         stays_finite(at, i);
}

bool Causes::is_due(const Point& at, std::size_t i, bool fired) {
  const Guard& guard = guards_[i];
  const double side = guards_.side(at.q, i);
  if (side * guard.gap < -(guard.band + guard.slack + guard.hysteresis)) return true;
  // Sides that are equal and stay so are judged as written, unless the truth is what holds them
  // there.
  if (guard.gap == 0 && guard.rate == 0 && !guards_.is_watcher(i)) {
    return holds_at_equality(i) != (side > 0) && !guard.pinned() &&
           consequence_.rate_if_flipped(at, i) == 0;
  }
  return is_leaving(at, i, fired);
}

}  // namespace saltus::ode
