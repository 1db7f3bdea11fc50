#include "fit/starts.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

namespace saltus::fit {
namespace {

double log_uniform(double low, double high, double share) {
  return std::exp(std::lerp(std::log(low), std::log(high), share));
}

/// Within a decade of `size`.
double around(double size, double share) { return size * log_uniform(0.1, 10, share); }

/// Maps a share from 0 to 1 to a value of the parameter.
double spread(double start, double min, double max, double share) {
  if (max <= 0 && min < 0) return -spread(-start, -max, -min, share);
  if (std::isfinite(min) && std::isfinite(max)) {
    // A range from 0 spans decades if the start lies far below its top.
    const double low = min == 0 && max >= 100 * start ? start / 100 : min;
    if (low > 0 && max >= 100 * low) return log_uniform(low, max, share);
    return std::lerp(min, max, share);
  }
  if (min >= 0) return min + around(start > min ? start - min : min > 0 ? min : 1, share);

  // The sign is open. The start's own sign is the likelier one.
  double value = 2 * share - 1;
  if (start != 0)
    value = share < 0.2 ? -around(start, share / 0.2) : around(start, (share - 0.2) / 0.8);
  if (value < min) return 2 * min - value;
  if (value > max) return 2 * max - value;
  return value;
}

}  // namespace

std::vector<Vector> draw_starts(const std::vector<march::FreeParameter>& free, std::size_t count,
                                std::uint64_t seed) {
  // The standard fixes this engine's output, but not that of its distributions or of shuffle.
  std::mt19937_64 engine(seed);
  std::vector<Vector> starts(count, Vector(free.size()));
  std::vector<std::size_t> slices(count - 1);
  for (std::size_t j = 0; j < free.size(); ++j) {
    const march::FreeParameter& parameter = free[j];
    starts[0][j] = parameter.value;
    std::iota(slices.begin(), slices.end(), 0);
    for (std::size_t k = slices.size(); k > 1; --k) std::swap(slices[k - 1], slices[engine() % k]);
    for (std::size_t k = 0; k < slices.size(); ++k) {
      const double within = static_cast<double>(engine() >> 11) * 0x1p-53;
      const double share =
          (static_cast<double>(slices[k]) + within) / static_cast<double>(slices.size());
      starts[k + 1][j] = std::clamp(spread(parameter.value, parameter.min, parameter.max, share),
                                    parameter.min, parameter.max);
    }
  }
  return starts;
}

}  // namespace saltus::fit
