#include <fmt/format.h>

#include <algorithm>

#include "report/figures.hpp"
#include "report/format.hpp"
#include "report/markup.hpp"
#include "report/plasma_figures.hpp"

namespace saltus::report {
namespace {

// Neighbours in a long run are one dot anyway.
std::string map_of(const History& history, const History::Quantity& mask, const std::string& title,
                   const std::string& detail) {
  const std::vector<double>& places = history.axes.at(mask.axis);
  const auto count = static_cast<std::size_t>(std::ranges::count(mask.values, 0.0));
  if (count == 0) return {};
  Points points;
  for (std::size_t k = 0, seen = 0; k < mask.values.size(); ++k) {
    if (mask.values[k] != 0 || seen++ % (1 + count / most_points) != 0) continue;
    points.x.push_back(history.time[k / places.size()]);
    points.y.push_back(places[k % places.size()]);
  }
  const Plot plot{
      .title = title,
      .x = linear_axis({history.time.front(), history.time.back()}, 5, 0.02),
      .x_label = "time, s",
      .main = {linear_axis({0, 1}, 5, 0.02), "ρ", {{Series::Style::points, points.x, points.y}}}};
  return figure(
      plot, title,
      fmt::format("{} of {} points{}", grouped(count), grouped(mask.values.size()), detail));
}

std::string spread_of(const History& history, const std::string& detail) {
  const History::Quantity* spread = history.profile("flux_std");
  if (spread == nullptr || std::ranges::max(spread->values) == 0) return {};
  const std::size_t width = history.width(*spread);
  std::vector<double> largest(history.time.size());
  for (std::size_t row = 0; row < largest.size(); ++row)
    largest[row] = 100 * std::ranges::max(std::span(spread->values).subspan(row * width, width));
  Range range{0, 0};
  range.include(largest);
  const Plot plot{
      .title = "Largest flux_std",
      .x = linear_axis({history.time.front(), history.time.back()}, 5, 0.02),
      .x_label = "time, s",
      .main = {linear_axis(range, 5, 0.05), "%", {{Series::Style::line, history.time, largest}}}};
  return figure(plot, "Uncertainty of the fluxes", "the largest over the radius" + detail);
}

}  // namespace

std::string guard_figures(const Findings& findings) {
  std::string html;
  for (std::size_t e = 0; findings.plasma() && e < std::min(findings.runs.size(), most_players);
       ++e) {
    if (findings.runs[e].trace.time.empty()) continue;
    const History history = findings.history(e);
    const std::string detail =
        findings.several_experiments() ? ", in " + findings.experiment_names[e] : "";
    for (const auto& [name, title] :
         {std::pair{"ok_transport", "Where the transport's guard fired"},
          {"ok_sources", "Where a source's guard fired"}}) {
      if (const History::Quantity* mask = history.profile(name))
        html += map_of(history, *mask, title, detail);
    }
    html += spread_of(history, detail);
  }
  return figure_row(html);
}

}  // namespace saltus::report
