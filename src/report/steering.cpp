#include "report/steering.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "report/figures.hpp"
#include "report/format.hpp"
#include "report/markup.hpp"
#include "report/plot.hpp"

namespace saltus::report {
namespace {

constexpr std::size_t most_plots = 24;

Plot plot_over(std::span<const double> time, Range values, const std::string& title,
               const march::Run* run) {
  Range span;
  span.include(time);
  Plot plot{.title = title + " over time",
            .x = linear_axis(span, 5),
            .x_label = "time",
            .main = {linear_axis(values, 5, 0.06)}};
  for (std::size_t k = 0; run != nullptr && k < run->events.size(); ++k) {
    plot.events.push_back(run->events[k].time);
  }
  return plot;
}

std::string gallery(const std::string& figures, std::string_view line, std::string_view limit,
                    bool events) {
  if (figures.empty()) return {};
  return fmt::format(
      "<p class='legend'><span class='key model'>{}</span><span class='key limit'>{}</span>{}</p>\n"
      "{}",
      line, limit, events ? "<span class='key event'>event</span>" : "", figure_row(figures));
}

}  // namespace

std::string_view state_of(const fit::Standing& standing) {
  return !standing.met ? "violated" : standing.active ? "active" : "inactive";
}

Table constraint_table(const Findings& findings, std::size_t limit) {
  using enum Column::Kind;
  Table table{{{"Constraint", name},
               {"Experiment", text},
               {"Where", text},
               {"Left"},
               {"Right"},
               {"State", text},
               {"Fails by", alert},
               {"Multiplier"}}};
  std::vector<fit::Standing> rows = findings.result.constraints;
  if (rows.size() > limit) std::ranges::stable_sort(rows, {}, &fit::Standing::met);
  for (const fit::Standing& row : rows) {
    table.add(
        limit,
        {row.text, findings.several_experiments() ? findings.experiment_names[row.experiment] : "",
         row.path ? "path, at " + report::number(row.time, 5) : "final",
         report::number(row.left, 7), report::number(row.right, 7), std::string(state_of(row)),
         row.met ? "" : report::number(row.violation, 3),
         row.multiplier ? report::number(*row.multiplier, 5) : ""});
  }
  return table;
}

std::string constraint_figures(const Findings& findings) {
  std::string figures;
  std::size_t count = 0;
  for (const fit::Standing& row : findings.result.constraints) {
    if (!row.path || row.experiment >= findings.runs.size() || ++count > most_plots) continue;
    const march::Run& run = findings.runs[row.experiment];
    const std::vector<double> left = findings.column(row.experiment, row.left_output);
    const std::vector<double> right = findings.column(row.experiment, row.right_output);
    Range range;
    range.include(left);
    range.include(right);
    Plot plot = plot_over(run.trace.time, range, row.text, &run);
    plot.main.series = {{Series::Style::line, run.trace.time, right, "limit"},
                        {Series::Style::line, run.trace.time, left}};
    figures += figure(
        plot, row.text,
        findings.several_experiments() ? "in " + findings.experiment_names[row.experiment] : "");
  }
  return gallery(figures, "left side", "right side", findings.event_count > 0);
}

std::string control_figures(const Findings& findings) {
  std::string figures;
  std::size_t count = 0;
  for (const ControlCurve& curve : findings.result.controls) {
    if (++count > most_plots) break;
    const march::Input corners = corners_of(curve);
    Range range;
    range.include(corners.value);
    // A bound that is far away would flatten the curve.
    const double reach = std::max({range.high - range.low, range.high, -range.low});
    const std::array ends{curve.time.front(), curve.time.back()};
    std::vector<std::array<double, 2>> limits;
    if (curve.min >= range.low - 2 * reach) limits.push_back({curve.min, curve.min});
    if (curve.max <= range.high + 2 * reach) limits.push_back({curve.max, curve.max});
    for (const auto& limit : limits) range.include(limit[0]);

    Plot plot =
        plot_over(ends, range, curve.name, findings.runs.empty() ? nullptr : findings.runs.data());
    for (const auto& limit : limits) {
      plot.main.series.push_back({Series::Style::line, ends, limit, "limit"});
    }
    plot.main.series.push_back({Series::Style::line, corners.time, corners.value});
    const auto output =
        std::ranges::find(findings.signature.outputs, curve.name, &march::Variable::name);
    plot.main.label = output->unit;
    figures += figure(plot, curve.name, output->description);
  }
  return gallery(figures, "control", "bound", findings.event_count > 0);
}

march::Input corners_of(const ControlCurve& curve) {
  march::Input corners{curve.name, curve.time, curve.value, march::Hold::linear};
  if (curve.hold == march::Hold::linear) return corners;
  corners.time.clear();
  corners.value.clear();
  for (std::size_t k = 0; k < curve.value.size(); ++k) {
    corners.time.insert(corners.time.end(), {curve.time[k], curve.time[k + 1]});
    corners.value.insert(corners.value.end(), 2, curve.value[k]);
  }
  return corners;
}

}  // namespace saltus::report
