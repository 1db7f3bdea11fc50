// Plots as inline SVG, whose size does not grow with the number of points. report.css styles them.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "report/axis.hpp"

namespace saltus::report {

struct Points {
  std::vector<double> x;
  std::vector<double> y;
};

/// `x` never decreases, unless the series is too short to be thinned. Values that are not finite
/// are left out, and break a line.
struct Series {
  enum class Style { line, measured, points };
  Style style = Style::line;
  std::span<const double> x;
  std::span<const double> y;
  std::string css_class;
  std::span<const Points> frames;  ///< What a slider puts in the place of `x` and `y`.
};

/// A filled area between two curves, behind the series.
struct Band {
  std::vector<double> x, low, high;
  std::string css_class;
};

struct Panel {
  Axis y;
  std::string label;
  std::vector<Series> series;
  std::vector<Band> bands;
};

struct Plot {
  std::string title;  ///< For screen readers.
  Axis x;
  std::string x_label;
  Panel main;
  std::optional<Panel> residuals;  ///< A strip below, with a line at zero.
  std::vector<double> events;
  std::optional<double> end;  ///< Where a run that did not finish stopped.
  std::vector<double> stalls;
  std::vector<double> cursor;  ///< Per frame of a slider, where a line marks it.
  double width = 500;
  double height = 190;  ///< Of the main panel.

  /// The main panel's width.
  double inner_width() const;
};

/// A series with more points than this is thinned, keeping its local extremes.
constexpr std::size_t most_points = 1000;

/// An empty strip for residuals in this range, which holds 0.
Panel residual_panel(Range range);

std::string to_svg(const Plot& plot);

}  // namespace saltus::report
