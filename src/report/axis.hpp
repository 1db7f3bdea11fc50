// Places numbers along one side of a plot.
#pragma once

#include <limits>
#include <span>
#include <string>
#include <vector>

namespace saltus::report {

/// The extent of the finite numbers seen.
struct Range {
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();

  void include(double value);
  void include(std::span<const double> values);
  bool empty() const { return low > high; }
};

struct Tick {
  double value = 0;
  std::string label;
};

struct Axis {
  double low = 0;
  double high = 1;
  bool logarithmic = false;
  double origin = 0;  ///< A logarithmic axis shows value - origin; `low`, `high` and ticks do too.
  std::vector<Tick> ticks;
  std::string note;  ///< How labels become values, such as "×10⁻⁹ + 1.5"; usually empty.

  /// From 0 at `low` to 1 at `high`. Values beyond an end are put at that end.
  double fraction(double value) const;
};

/// Round ticks, about `intervals` apart, over any range: empty, constant, narrow or huge.
/// `margin` is the share of the range that is added at each end.
Axis linear_axis(Range range, int intervals, double margin = 0);

/// Whole decades over a range of positive numbers, with at most `intervals` + 1 labels.
Axis logarithmic_axis(Range range, int intervals);

/// Logarithmic in the time since the start if much of the signal's change comes early on; else
/// linear. `span` is all that must be shown, `measured` the sorted times of measurements.
Axis time_axis(Range span, std::span<const double> time, std::span<const double> signal,
               std::span<const double> measured);

/// Logarithmic for a positive signal that ends decades above its level at half time; else linear.
Axis value_axis(std::span<const double> time, std::span<const double> signal,
                std::span<const double> measured);

}  // namespace saltus::report
