#include "report/axis.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "report/format.hpp"

namespace saltus::report {
namespace {

// Within these, differences and powers of ten neither overflow nor vanish.
constexpr double largest = 1e300;
constexpr double smallest = 1e-290;

int decade(double value) { return static_cast<int>(std::floor(std::log10(value) + 1e-9)); }

std::string power_of_ten(int exponent) {
  constexpr std::array digits{"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
  std::string text = "10";
  for (const char c : std::to_string(exponent)) text += c == '-' ? "⁻" : digits.at(c - '0');
  return text;
}

/// The nearest of 1, 2 and 5 times a power of ten.
double round_step(double rough) {
  const double power = std::pow(10.0, decade(rough));
  const double mantissa = rough / power;
  return power * (mantissa < 1.5 ? 1 : mantissa < 3.4 ? 2 : mantissa < 7 ? 5 : 10);
}

/// Opens up a range that is empty, or constant but for round-off.
Range widened(Range range) {
  if (range.empty()) return {0, 1};
  range = {std::clamp(range.low, -largest, largest), std::clamp(range.high, -largest, largest)};
  const double size = std::max(std::abs(range.low), std::abs(range.high));
  if (size < smallest) return {-1, 1};
  if (range.high - range.low > 1e-13 * size) return range;
  return {range.low - size / 10, range.high + size / 10};
}

/// How far the signal moves between two rows. Jumps take no time, so no time axis helps with them.
double movement(std::span<const double> time, std::span<const double> signal, std::size_t row) {
  const double change = std::abs(signal[row] - signal[row - 1]);
  return time[row] > time[row - 1] && std::isfinite(change) ? change : 0;
}

}  // namespace

void Range::include(double value) {
  if (!std::isfinite(value)) return;
  low = std::min(low, value);
  high = std::max(high, value);
}

void Range::include(std::span<const double> values) {
  for (const double value : values) include(value);
}

double Axis::fraction(double value) const {
  const double shown = std::clamp(value - origin, low, high);
  if (!logarithmic) return (shown - low) / (high - low);
  return (std::log(shown) - std::log(low)) / (std::log(high) - std::log(low));
}

Axis linear_axis(Range range, int intervals, double margin) {
  range = widened(range);
  const double width = range.high - range.low;
  Axis axis{.low = range.low - margin * width, .high = range.high + margin * width};
  const double step = round_step((axis.high - axis.low) / intervals);

  // Labels of more than six digits would collide, so their common part is taken out.
  double offset = 0;
  if (std::max(std::abs(axis.low), std::abs(axis.high)) > 1e5 * step) {
    const double unit = std::pow(10.0, decade(width) + 1);
    offset = std::round((axis.low + axis.high) / 2 / unit) * unit;
  }
  const double size = std::max(std::abs(axis.low - offset), std::abs(axis.high - offset));
  const int exponent = size >= 2e5 || size < 2e-3 || decade(step) < -4 ? decade(size) : 0;
  const int decimals = std::max(0, exponent - decade(step));
  if (exponent != 0) axis.note = "×" + power_of_ten(exponent);
  if (offset != 0) {
    axis.note += fmt::format("{}{} {}", exponent != 0 ? " " : "", offset > 0 ? "+" : "−",
                             number(std::abs(offset), 15));
  }

  const auto first = std::llround(std::ceil((axis.low - offset) / step - 1e-6));
  const auto last = std::llround(std::floor((axis.high - offset) / step + 1e-6));
  for (auto k = first; k <= last; ++k) {
    const double value = static_cast<double>(k) * step;
    axis.ticks.push_back(
        {value + offset, fmt::format("{}{:.{}f}", k < 0 ? "−" : "",
                                     std::abs(value) / std::pow(10.0, exponent), decimals)});
  }
  return axis;
}

Axis logarithmic_axis(Range range, int intervals) {
  const int first = decade(std::clamp(range.low, smallest, largest / 10));
  Axis axis{.low = std::pow(10.0, first), .logarithmic = true};
  axis.high = std::clamp(range.high, 10 * axis.low, largest);
  const int last = decade(axis.high);
  const int stride = std::max(1, (last - first + intervals - 1) / intervals);
  for (int exponent = first; exponent <= last; ++exponent) {
    if (exponent % stride != 0) continue;
    axis.ticks.push_back({std::pow(10.0, exponent), power_of_ten(exponent)});
  }
  return axis;
}

Axis time_axis(Range span, std::span<const double> time, std::span<const double> signal,
               std::span<const double> measured) {
  constexpr double early = 0.01;       // Of the duration: a few pixels on a linear axis.
  constexpr double early_share = 0.2;  // Of all movement.
  const double duration = span.high - span.low;
  double total = 0;
  double in_early_part = 0;
  Range extent;
  extent.include(signal);
  for (std::size_t row = 1; row < time.size(); ++row) {
    total += movement(time, signal, row);
    if (time[row] - span.low <= early * duration) in_early_part = total;
  }
  const bool round_off = total <= 1e-12 * std::max(std::abs(extent.low), std::abs(extent.high));
  if (round_off || !(in_early_part > early_share * total)) return linear_axis(span, 5);

  // Begin where the signal has moved by a hundredth, or at the first measurement.
  std::size_t row = 0;
  double moved = 0;
  while (moved <= 0.01 * total) moved += movement(time, signal, ++row);
  double first = std::min(time[row] - span.low, duration / 1000);
  if (const auto next = std::ranges::upper_bound(measured, span.low); next != measured.end()) {
    first = std::min(first, *next - span.low);
  }
  Axis axis = logarithmic_axis({first, duration}, 7);
  axis.origin = span.low;
  return axis;
}

Axis value_axis(std::span<const double> time, std::span<const double> signal,
                std::span<const double> measured) {
  Range range;
  range.include(signal);
  range.include(measured);
  if (!signal.empty() && !range.empty() && range.low > 0) {
    const auto middle = std::ranges::lower_bound(time, time.front() / 2 + time.back() / 2);
    const double level = signal[std::min<std::size_t>(middle - time.begin(), signal.size() - 1)];
    if (signal.back() > 1e3 * level && range.high > 1e3 * range.low) {
      return logarithmic_axis({range.low, range.high * 2}, 5);
    }
  }
  return linear_axis(range, 5, 0.06);
}

}  // namespace saltus::report
