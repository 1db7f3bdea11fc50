#include "report/coupling_figures.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "report/figures.hpp"
#include "report/format.hpp"
#include "report/markup.hpp"

namespace saltus::report {
namespace {

constexpr std::size_t most_runs = 4;

std::string by_step(const std::vector<double>& time, std::vector<double> values, bool is_count,
                    const std::string& name, const std::string& detail) {
  std::ranges::replace(values, 0.0, std::nan(""));
  Range span, range;
  span.include(time);
  range.include(values);
  if (range.empty()) return {};
  Plot plot{
      .title = name, .x = linear_axis(span, 4), .x_label = "time", .width = 360, .height = 150};
  if (is_count || range.high < 30 * range.low) {
    plot.main.y = linear_axis({0, is_count ? std::max(range.high, 4.0) : range.high}, 4, 0.06);
  } else {
    plot.main.y = logarithmic_axis({range.low / 1.5, range.high * 1.5}, 4);
  }
  plot.main.series = {{Series::Style::points, time, values}};
  return figure(plot, name, detail);
}

}  // namespace

bool is_of_coupling(const march::Variable& output) {
  return output.name == "coupling.iterations" || output.name == "coupling.relaxation" ||
         output.name == "coupling.residual";
}

std::string coupling_figures(const Findings& findings) {
  const std::vector<march::Variable>& outputs = findings.signature.outputs;
  const auto first =
      static_cast<std::size_t>(std::ranges::find_if(outputs, is_of_coupling) - outputs.begin());
  if (first + 3 > outputs.size() || findings.signature.timeless) return {};
  std::string html;
  for (std::size_t e = 0; e < std::min(findings.runs.size(), most_runs); ++e) {
    const std::vector<double>& time = findings.runs[e].trace.time;
    const std::vector<double> rounds = findings.column(e, first);
    if (time.size() < 2 || std::ranges::max(std::span(rounds).subspan(1)) < 2) continue;
    const std::string detail =
        findings.several_experiments() ? "in " + findings.experiment_names[e] : "";
    html += by_step(time, rounds, true, "Iterations", detail) +
            by_step(time, findings.column(e, first + 1), false, "Relaxation factor", detail) +
            by_step(time, findings.column(e, first + 2), false, "Residual", detail);
  }
  if (html.empty()) return {};
  return noted("<div class='figures triple'>\n" + html + "</div>\n",
               "In each macro step, the parts run until the exchanged values agree. The factor is "
               "the last change of the guess over the residual: far below 1, plain exchange would "
               "diverge. The residual is relative, after the last round.");
}

}  // namespace saltus::report
