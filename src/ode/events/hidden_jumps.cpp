#include "ode/events/hidden_jumps.hpp"

#include <fmt/core.h>

#include <cmath>

namespace saltus::ode {

HiddenJumps::HiddenJumps(Functions& functions)
    : functions_(functions),
      before_(functions.equations[Map::switches].size()),
      after_(before_.size()),
      x_(functions.states) {}

bool HiddenJumps::switches(const State& from, double step, const Method& method) {
  if (before_.empty()) return false;
  functions_.value(Map::switches, point_of(from), before_.data());
  functions_.value(Map::switches, {from.time() + step, method.end().values(), from.q.values()},
                   after_.data());
  return before_ != after_;
}

void HiddenJumps::inspect(const State& from, double step, Method& method, march::Journal& journal) {
  if (!switches(from, step, method)) return;
  const double* const q = from.q.values();
  const auto at = [&](double fraction) -> Point {
    method.interpolate(fraction, q, x_.data());
    return {from.time() + fraction * step, x_.data(), q};
  };
  double low = 0, high = 1;
  for (int halving = 0; halving < 40; ++halving) {
    const double middle = 0.5 * (low + high);
    functions_.value(Map::switches, at(middle), after_.data());
    (before_ == after_ ? low : high) = middle;
  }
  // A jump keeps its size as the bracket closes; a kink or a root's steep start does not.
  const auto change = [&](double a, double b) {
    Array first(functions_.states), second(functions_.states);
    functions_.value(Map::rates, at(a), first.data());
    functions_.value(Map::rates, at(b), second.data());
    for (std::size_t i = 0; i < first.size(); ++i) first[i] = std::abs(first[i] - second[i]);
    return first;
  };
  const Array narrow = change(low, high);
  const double reach = 1e-3 + 1e3 * time_rounding(from.time(), 0) / step;
  const Array wide = change(low - reach, high + reach);
  for (std::size_t i = 0; i < narrow.size(); ++i) {
    const double felt = 1e-6 * functions_.tolerance.at(i, x_[i]);
    if (!(narrow[i] > 0.5 * wide[i] && narrow[i] * step > felt)) continue;
    const System::State& state = functions_.system.states[i];
    journal.doubts.push_back(
        fmt::format("at time {:.10g}, the derivative of '{}' ({}) jumps without an event, so the "
                    "gradient misses "
                    "how the parameters move that switch; remove the noEvent() around it",
                    from.time() + high * step, state.name, to_string(state.where)));
    watching_ = false;
    return;
  }
}

}  // namespace saltus::ode
