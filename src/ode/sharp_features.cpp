#include "ode/sharp_features.hpp"

#include <algorithm>
#include <cmath>

namespace saltus::ode {
namespace {

constexpr std::size_t cells = 16;

}  // namespace

SharpFeatures::SharpFeatures(Functions& functions, const march::Setup& setup)
    : functions_(functions),
      span_(setup.stop - setup.start),
      x_(functions.states),
      rates_((cells + 2) * functions.states) {}

std::optional<SharpFeatures::Feature> SharpFeatures::find(const State& from, double step,
                                                          Method& method) {
  const std::size_t n = functions_.states;
  const double* const q = from.q.values();
  const auto sample = [&](std::size_t row, double time, const double* x) {
    functions_.value(Map::rates, {time, x, q}, rates_.data() + row * n);
  };
  const auto change = [&](std::size_t a, std::size_t b, std::size_t i) {
    return std::abs(rates_[a * n + i] - rates_[b * n + i]);
  };
  sample(0, from.time(), from.x.values());
  sample(cells, from.time() + step, method.end().values());
  for (std::size_t k = 1; k < cells; ++k) {
    const double fraction = static_cast<double>(k) / cells;
    method.interpolate(fraction, q, x_.data());
    sample(k, from.time() + fraction * step, x_.data());
  }
  // A stiff model magnifies the rounding of its states into ragged rates.
  constexpr std::size_t spare = cells + 1;
  for (std::size_t i = 0; i < n; ++i) x_[i] = from.x[i] * (1 + 4 * epsilon * irregular(i));
  sample(spare, from.time(), x_.data());

  for (std::size_t i = 0; i < n; ++i) {
    double total = 0, narrow = 0;
    for (std::size_t k = 0; k < cells; ++k) {
      total += change(k, k + 1, i);
      if (k + 2 <= cells) narrow = std::max(narrow, change(k, k + 2, i));
    }
    const double allowed = functions_.tolerance.at(i, from.x[i]);
    const double ragged = 100 * change(0, spare, i) + 1e3 * epsilon * std::abs(rates_[i]);
    if (!functions_.equations.varying_states[i] || !(narrow > 0.8 * total) ||
        narrow * 1e-3 * span_ <= allowed || (narrow <= ragged && step > 1e-10 * span_)) {
      continue;
    }
    sample(spare, from.time(), method.end().values());
    const bool large = narrow * span_ > 1e-3 * allowed / functions_.tolerance.relative;
    return Feature{i, large && change(0, spare, i) > 0.5 * narrow};
  }
  return std::nullopt;
}

}  // namespace saltus::ode
