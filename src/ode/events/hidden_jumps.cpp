#include "ode/events/hidden_jumps.hpp"

#include <array>
#include <cmath>

namespace saltus::ode {

HiddenJumps::HiddenJumps(Functions& functions, const march::Setup& setup)
    : functions_(functions),
      span_(setup.stop - setup.start),
      x_(functions.states),
      rates_(4 * functions.states) {}

// A jump keeps its size as a bracket closes on it; a kink or a root's steep start does not.
template <class Path>
std::optional<std::size_t> HiddenJumps::compare(const Path& path, double middle, double narrow,
                                                double wide) {
  const std::size_t n = functions_.states;
  const std::array offsets = {-wide, -narrow, narrow, wide};
  for (std::size_t k = 0; k < offsets.size(); ++k) {
    functions_.value(Map::rates, path(middle + offsets[k]), rates_.data() + k * n);
  }
  for (std::size_t i = 0; i < n; ++i) {
    const double close = std::abs(rates_[2 * n + i] - rates_[n + i]);
    const bool felt = close * 1e-3 * span_ > functions_.tolerance.at(i, x_[i]);
    if (felt && close > 0.5 * std::abs(rates_[3 * n + i] - rates_[i])) return i;
  }
  return std::nullopt;
}

bool HiddenJumps::switches(const State& from, double step, const Method& method) {
  before_.resize(functions_.equations[Map::switches].size());
  after_.resize(before_.size());
  if (before_.empty()) return false;
  functions_.value(Map::switches, point_of(from), before_.data());
  functions_.value(Map::switches, {from.time() + step, method.end().values(), from.q.values()},
                   after_.data());
  return before_ != after_;
}

std::optional<std::size_t> HiddenJumps::within(const State& from, double step, Method& method) {
  if (!switches(from, step, method)) return std::nullopt;
  const auto path = [&](double fraction) -> Point {
    method.interpolate(fraction, from.q.values(), x_.data());
    return {from.time() + fraction * step, x_.data(), from.q.values()};
  };
  double low = 0, high = 1;
  for (int halving = 0; halving < 40; ++halving) {
    const double middle = 0.5 * (low + high);
    functions_.value(Map::switches, path(middle), after_.data());
    (before_ == after_ ? low : high) = middle;
  }
  const double wide = 1e-3 + 1e3 * time_rounding(from.time(), 0) / step;
  return compare(path, 0.5 * (low + high), high - low, wide);
}

std::optional<std::size_t> HiddenJumps::after(const Point& from, const Array& rates, double drift,
                                              double reach) {
  const auto path = [&](double time) -> Point {
    for (std::size_t i = 0; i < x_.size(); ++i) x_[i] = from.x[i] + time * rates[i];
    return {from.time + time, x_.data(), from.q};
  };
  const double narrow = 4 * reach + time_rounding(from.time, 0);
  return compare(path, drift, narrow, 1e3 * narrow);
}

}  // namespace saltus::ode
