#include <algorithm>
#include <cmath>
#include <set>

#include "report/format.hpp"
#include "report/markup.hpp"
#include "report/plasma_figures.hpp"

namespace saltus::report {
namespace {

constexpr std::size_t most_profiles = 6;
constexpr std::size_t most_measured_points = 40'000;  // On the whole page.

/// At each of `times`, the profile's own nearest measurements, and the model at their time.
std::string comparison_chart(const History& history, const Comparison& data,
                             const std::vector<double>& times) {
  Chart chart = radial_chart(data.name);
  Curve model{"model", "c0"};
  Curve measured{"measured", "c1", {}, Series::Style::measured};
  std::vector<Points> residuals;
  Range misfit{0, 0};
  const History::Quantity* profile = history.profile(data.name);
  for (const double wanted : times) {
    const double time = data.time[nearest_index(data.time, wanted)];
    const auto rows = std::ranges::equal_range(data.time, time);
    const auto part = [&](const std::vector<double>& all) {
      if (all.empty()) return all;
      const auto first = all.begin() + (rows.begin() - data.time.begin());
      return std::vector<double>(first, first + std::ssize(rows));
    };
    chart.captions.push_back("at " + number(time) + " s");
    measured.frames.push_back({part(data.radius), part(data.measured)});
    residuals.push_back({part(data.radius), part(data.residual)});
    misfit.include(residuals.back().y);
    // A step ends at every measurement, so the trace has its time unless the run failed before.
    const bool reached = profile != nullptr && !history.time.empty() && time <= history.time.back();
    model.frames.push_back(
        reached ? profile_points(history, *profile, nearest_index(history.time, time)) : Points{});
  }
  chart.curves = {measured, model};
  chart.plot.main = {linear_axis(chart.range(), 5, 0.06), data.unit};
  if (!data.residual.empty()) {
    chart.plot.residuals = residual_panel(misfit);
    chart.plot.residuals->series = {
        {.style = Series::Style::points, .css_class = "c1", .frames = residuals}};
  }
  return chart.html();
}

}  // namespace

std::string measured_profiles(const Findings& findings) {
  std::map<std::size_t, std::vector<const Comparison*>> shown;
  std::size_t left_out = 0;
  for (const Comparison& data : findings.comparisons) {
    if (data.radius.empty()) continue;
    const bool room = shown.contains(data.experiment)
                          ? shown[data.experiment].size() < most_profiles
                          : shown.size() < most_players;
    if (room) {
      shown[data.experiment].push_back(&data);
    } else {
      ++left_out;
    }
  }

  std::string html;
  bool thinned = false;
  for (const auto& [experiment, profiles] : shown) {
    std::set<double> distinct;
    std::size_t per_frame = 0;
    for (const Comparison* data : profiles) {
      const std::set<double> own(data->time.begin(), data->time.end());
      per_frame += std::min(most_points, data->time.size() / own.size()) + most_radii / 2;
      distinct.insert(own.begin(), own.end());
    }
    const std::vector<double> all(distinct.begin(), distinct.end());
    const std::size_t limit = std::min(most_frames, most_measured_points / per_frame);
    std::vector<double> times;
    for (const std::size_t i :
         choose_frames(all, {}, std::max<std::size_t>(4, limit / shown.size()))) {
      times.push_back(all[i]);
    }
    thinned |= times.size() < all.size();

    const History history = findings.history(experiment);
    std::string charts;
    for (const Comparison* data : profiles) {
      charts += comparison_chart(history, *data, times);
    }
    if (findings.several_experiments()) {
      html += "<h3>" + escape_html(findings.experiment_names[experiment]) + "</h3>\n";
    }
    html += player_html(times, {}, figure_row(charts));
  }
  std::string note = thinned ? "The slider stops at some of the measured times. " : "";
  if (left_out > 0) note += "Left out: " + counted(left_out, "more measured profile") + ".";
  return note.empty() ? html : html + "<p class='note'>" + note + "</p>\n";
}

}  // namespace saltus::report
