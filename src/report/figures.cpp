#include "report/figures.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <utility>

#include "report/coupling_figures.hpp"
#include "report/format.hpp"
#include "report/markup.hpp"
#include "report/plot.hpp"
#include "report/solid_trace.hpp"

namespace saltus::report {
namespace {

constexpr std::size_t most_figures = 24;

/// Turns one coordinate of a solid's marker into its displacement.
struct Displacement {
  double rest = 0;
  double least_span = 0;  ///< Of the axis, in millimetres, lest round-off look like motion.

  void apply(std::vector<double>& signal, Comparison& data) const {
    for (std::vector<double>* places : {&signal, &data.measured}) {
      for (double& place : *places) place = millimetres_per_metre * (place - rest);
    }
    for (double& residual : data.residual) residual *= millimetres_per_metre;
  }
};

/// Figures over time, with one legend and one set of notes for all that they turn out to hold.
class Gallery {
 public:
  explicit Gallery(const Findings& findings) : findings_(findings) {}

  /// Each marker under a heading of its own: the directions that were measured, or the others.
  /// Returns the outputs that belong to markers.
  std::set<std::size_t> add_markers(bool measured) {
    std::set<std::size_t> outputs;
    for (const MarkerOutputs& marker : marker_outputs(findings_)) {
      outputs.insert(marker.outputs.begin(), marker.outputs.end());
      for (const auto& change : marker.changes) {
        if (change) outputs.insert(*change);
      }
      if (findings_.signature.timeless) continue;
      const std::string others = std::exchange(figures_, {});
      for (std::size_t e = 0; e < findings_.experiment_names.size(); ++e) {
        add_marker(marker, e, measured);
      }
      if (!figures_.empty()) {
        markers_ += fmt::format("<h3>{}</h3><div class='figures triple'>\n{}</div>\n",
                                escape_html(marker.marker->name), figures_);
      }
      figures_ = others;
    }
    return outputs;
  }

  void add(std::size_t experiment, std::size_t output, Comparison data = {},
           std::optional<Displacement> displacement = {}) {
    if (++wanted_ > most_figures) return;
    const march::Run no_run;
    const bool ran = experiment < findings_.runs.size();
    const march::Run& run = ran ? findings_.runs[experiment] : no_run;
    const std::vector<double>& time = run.trace.time;
    auto signal = ran ? findings_.column(experiment, output) : std::vector<double>();
    const march::Variable& variable = findings_.signature.outputs[output];
    if (displacement) displacement->apply(signal, data);

    Range span;
    span.include(time);
    span.include(data.time);
    const bool stopped = !time.empty() && run.final.empty();
    // Keeps the place of a failure clear of the frame.
    if (stopped) span.include(time.back() + 0.04 * (time.back() - time.front()));
    Plot plot{.title = variable.name + " over time",
              .x = time_axis(span, time, signal, data.time),
              .x_label = "time",
              .main = {value_axis(time, signal, data.measured), variable.unit}};
    if (displacement) {
      Range range{-displacement->least_span / 2, displacement->least_span / 2};
      range.include(signal);
      range.include(data.measured);
      plot.main = {linear_axis(range, 4, 0.06), "displacement, mm"};
      plot.x = linear_axis(span, 4);
      plot.x_label = "time, s";
      plot.width = 360;
      plot.height = 150;
    }
    if (plot.x.origin != 0) plot.x_label = "time since " + number(plot.x.origin, 15);
    plot.main.series = {{Series::Style::measured, data.time, data.measured},
                        {Series::Style::line, time, signal}};
    for (const march::Event& event : run.events) plot.events.push_back(event.time);
    if (stopped) plot.end = time.back();
    if (!data.residual.empty()) {
      Range misfit{0, 0};
      misfit.include(data.residual);
      plot.residuals = residual_panel(misfit);
      plot.residuals->series = {{Series::Style::points, data.time, data.residual}};
    }

    std::vector<std::string> details;
    if (findings_.several_experiments()) {
      details.push_back("in " + findings_.experiment_names[experiment]);
    }
    if (!variable.description.empty() && !displacement) details.push_back(variable.description);
    figures_ += figure(plot, variable.name, fmt::format("{}", fmt::join(details, " · ")));

    if (!data.time.empty()) keys_.insert("<span class='key data'>measured</span>");
    if (!plot.events.empty()) keys_.insert("<span class='key event'>event</span>");
    if (plot.end) keys_.insert("<span class='key stop'>the run stopped here</span>");
    if (plot.x.logarithmic) {
      notes_.insert("Where time is logarithmic, the left edge also stands for all earlier times.");
    }
    if (std::max(time.size(), data.time.size()) > most_points) {
      notes_.insert("Long records are thinned; local extremes are kept.");
    }
    if (!std::ranges::all_of(signal, [](double value) { return std::isfinite(value); })) {
      notes_.insert("Values that are not finite are left out.");
    }
  }

  std::string html() const {
    if (figures_.empty() && markers_.empty()) return {};
    std::string notes = fmt::format("{}", fmt::join(notes_, " "));
    if (wanted_ > most_figures) {
      notes += fmt::format(" Left out: {}. trace.csv and trace.nc hold every output.",
                           counted(wanted_ - most_figures, "more plot"));
    }
    std::string html;
    if (!keys_.empty()) {
      html = fmt::format("<p class='legend'><span class='key model'>model</span>{}</p>\n",
                         fmt::join(keys_, ""));
    }
    html += figure_row(figures_);
    html += markers_;
    return notes.empty() ? html : html + "<p class='note'>" + notes + "</p>\n";
  }

 private:
  void add_marker(const MarkerOutputs& marker, std::size_t experiment, bool measured) {
    const SolidView::Point& rest = marker.marker->place;
    const bool ran =
        experiment < findings_.runs.size() && !findings_.runs[experiment].trace.time.empty();
    Range reach{0, 0};
    for (std::size_t k = 0; k < 3 && ran && wanted_ < most_figures; ++k) {
      for (const double place : findings_.column(experiment, marker.outputs[k])) {
        reach.include(millimetres_per_metre * std::abs(place - rest[k]));
      }
    }
    for (std::size_t k = 0; k < 3; ++k) {
      const Comparison* data = findings_.comparison(experiment, marker.outputs[k]);
      const auto change = marker.changes[k];
      const Comparison* relative = change ? findings_.comparison(experiment, *change) : nullptr;
      const double least_span = 0.01 * reach.high;
      if (measured) {
        if (data) add(experiment, data->output, *data, Displacement{rest[k], least_span});
        if (relative) add(experiment, relative->output, *relative, Displacement{0, least_span});
      } else if (ran && !data && !relative) {
        add(experiment, marker.outputs[k], {}, Displacement{rest[k], least_span});
      }
    }
  }

  const Findings& findings_;
  std::string markers_;
  std::size_t wanted_ = 0;
  std::string figures_;
  std::set<std::string> keys_;
  std::set<std::string> notes_;
};

bool varies(const Findings& findings, std::size_t output) {
  const std::size_t width = findings.signature.outputs.size();
  for (const march::Run& run : findings.runs) {
    const std::vector<double>& values = run.trace.values;
    for (std::size_t k = output + width; k < values.size(); k += width) {
      if (values[k] != values[output]) return true;
    }
  }
  return false;
}

/// Objectives against a count that begins at `first`.
std::string objective_figure(const std::vector<double>& objectives, double first, bool joined,
                             const std::string& x_label, const std::string& name) {
  std::vector<double> counts(objectives.size());
  std::iota(counts.begin(), counts.end(), first);
  Plot plot{.title = name, .x = linear_axis({first, counts.back()}, 5, 0.03), .x_label = x_label};
  std::erase_if(plot.x.ticks,
                [](const Tick& tick) { return std::abs(std::remainder(tick.value, 1.0)) > 1e-6; });
  if (plot.x.note.empty()) {
    for (Tick& tick : plot.x.ticks) tick.label = number(tick.value);
  }

  Range range;
  range.include(objectives);
  if (!range.empty() && range.low > 0 && range.high > 30 * range.low) {
    plot.main.y = logarithmic_axis({range.low, range.high * 1.5}, 5);
  } else {
    // Starts that reach one minimum differ in their last digits, which must not look like a trend.
    range.include(range.low + 0.01 * std::abs(range.low));
    plot.main.y = linear_axis(range, 5, 0.06);
  }
  if (joined) plot.main.series.push_back({Series::Style::line, counts, objectives});
  plot.main.series.push_back({Series::Style::points, counts, objectives});
  return figure(plot, name, "");
}

}  // namespace

std::string figure(const Plot& plot, const std::string& name, const std::string& detail) {
  return fmt::format("<figure><figcaption><b>{}</b> {}</figcaption>{}</figure>\n",
                     escape_html(name), escape_html(detail), to_svg(plot));
}

std::string comparison_figures(const Findings& findings) {
  Gallery gallery(findings);
  const std::set<std::size_t> markers = gallery.add_markers(true);
  for (const Comparison& comparison : findings.comparisons) {
    if (comparison.radius.empty() && !markers.contains(comparison.output))
      gallery.add(comparison.experiment, comparison.output, comparison);
  }
  return gallery.html();
}

std::string output_figures(const Findings& findings) {
  if (findings.signature.timeless) return {};
  std::vector<std::size_t> outputs = findings.outputs;
  std::erase_if(outputs,
                [&](std::size_t i) { return is_of_coupling(findings.signature.outputs[i]); });
  std::ranges::stable_partition(outputs, [&](std::size_t i) { return varies(findings, i); });

  Gallery gallery(findings);
  const std::set<std::size_t> markers = gallery.add_markers(false);
  for (const std::size_t output : outputs) {
    // A solid's frequencies and roughness are constants, which the tables show.
    if (markers.contains(output) || (findings.result.solid && !varies(findings, output))) continue;
    const std::string& name = findings.signature.outputs[output].name;
    if (std::ranges::count(findings.result.controls, name, &ControlCurve::name) > 0) continue;
    for (std::size_t e = 0; e < findings.runs.size(); ++e) {
      if (findings.runs[e].trace.time.empty() || findings.comparison(e, output)) continue;
      gallery.add(e, output);
    }
  }
  return gallery.html();
}

std::string convergence_figures(const fit::Summary& fit) {
  std::string figures;
  if (fit.history.size() > 1) {
    figures += objective_figure(fit.history, 0, true, "iteration", "Objective by iteration");
  }
  std::vector<double> ends;
  for (const fit::Start& start : fit.starts) {
    if (start.objective && std::isfinite(*start.objective)) ends.push_back(*start.objective);
  }
  std::ranges::sort(ends);
  if (ends.size() > 1) {
    figures += objective_figure(ends, 1, false, "rank", "Final objective of each start");
  }
  return figure_row(figures);
}

}  // namespace saltus::report
