#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "report/format.hpp"
#include "report/markup.hpp"
#include "report/plasma_figures.hpp"

namespace saltus::report {
namespace {

using Quantity = History::Quantity;
using Rows = std::vector<std::size_t>;

struct Unit {
  const char* name = "";
  double size = 1;  ///< In the output's own unit.
};

/// An output to draw, if the run has it and it is not zero throughout.
struct Wanted {
  std::string name;
  std::string css_class;
};

bool all_zero(const Quantity& quantity) {
  return std::ranges::all_of(quantity.values, [](double value) { return value == 0; });
}

/// The rows in which a flag is set or, for an ok mask, is clear anywhere.
Rows flagged(const History& history, const std::string& name) {
  const Quantity* flag = history.scalar(name);
  if (flag == nullptr) flag = history.profile(name);
  if (flag == nullptr) return {};
  const bool mask = name.starts_with("ok_");
  const std::size_t width = history.width(*flag);
  Rows rows;
  for (std::size_t i = 0; i < flag->values.size(); ++i) {
    if (!(mask ? flag->values[i] == 0 : flag->values[i] >= least_crash_share)) continue;
    if (rows.empty() || rows.back() != i / width) rows.push_back(i / width);
  }
  return rows;
}

/// The figures of one run.
class Discharge {
 public:
  Discharge(History history, bool stopped, std::size_t frames)
      : history_(std::move(history)), stopped_(stopped) {
    Rows notable;
    const auto mark = [&](const std::string& name, const char* label, const char* css_class) {
      Lane lane{label, css_class};
      std::vector<double> times;
      for (const std::size_t row : flagged(history_, name)) {
        const std::size_t before = row > 0 ? row - 1 : 0;
        lane.spans.push_back({history_.time[before], history_.time[row]});
        times.push_back(history_.time[row]);
        if (name == "sawtooth_crash") notable.push_back(before);
        notable.push_back(row);
      }
      lanes_.push_back(std::move(lane));
      return times;
    };
    stalls_ = mark("solver_error_state", "stalled", "stalled");
    crashes_ = mark("sawtooth_crash", "sawtooth crash", "crashed");
    mark("ok_equilibrium", "equilibrium not ok", "doubted");
    mark("ok_transport", "transport not ok", "doubted");
    mark("ok_sources", "sources not ok", "doubted");
    mark("ok_sawtooth", "sawtooth not ok", "doubted");
    rows_ = choose_frames(history_.time, notable, frames);
    for (const std::size_t row : rows_) times_.push_back(history_.time[row]);
  }

  std::string html() const {
    std::string body = "<h3>Profiles</h3>" + figure_row(profiles());
    std::string note =
        "Flux surfaces are drawn from their inner and outer radii, elongation and triangularities, "
        "so they show no X-point or finer shape. ";
    if (rows_.size() < history_.time.size()) {
      note += fmt::format("The slider stops at {} of {}. ", rows_.size(),
                          counted(history_.time.size(), "time"));
    }
    body += "<p class='note'>" + note + "trace.nc holds every profile at every time.</p>\n";
    body += "<h3>Over time</h3>" + figure_row(scalars());
    std::string keys;
    if (!stalls_.empty()) keys += "<span class='key stall'>stalled step</span>";
    if (!crashes_.empty()) keys += "<span class='key event'>sawtooth crash</span>";
    if (stopped_) keys += "<span class='key stop'>the run stopped here</span>";
    return player_html(times_, lanes_, body) +
           (keys.empty() ? "" : "<p class='legend'>" + keys + "</p>\n");
  }

 private:
  std::string profiles() const {
    Chart transport = radial("Heat diffusivity", {"m²/s"},
                             {{"chi_turb_e", "c0"},
                              {"chi_turb_i", "c1"},
                              {"chi_neo_e", "c0 dashed"},
                              {"chi_neo_i", "c1 dashed"}});
    use_logarithm_if_wide(transport);
    add_doubts(transport, "ok_transport");
    Chart heating = radial("Heat sources", {"MW/m³", 1e6}, heat_sources());
    add_doubts(heating, "ok_sources");
    Chart safety = radial("Safety factor", {}, {{"q", "c0"}});
    add_doubts(safety, "ok_equilibrium");
    return radial("Temperature", {"keV"}, {{"T_e", "c0"}, {"T_i", "c1"}}).html() +
           radial("Density", {"10²⁰ m⁻³", 1e20}, {{"n_e", "c0"}, {"n_i", "c1"}}).html() +
           safety.html() + radial("Magnetic shear", {}, {{"magnetic_shear", "c0"}}).html() +
           radial("Current density", {"MA/m²", 1e6},
                  {{"j_total", "total"},
                   {"j_ohmic", "c0"},
                   {"j_bootstrap", "c1"},
                   {"j_external", "c2"}})
               .html() +
           transport.html() + heating.html() + flux_surfaces(history_, rows_).html();
  }

  std::string scalars() const {
    std::string html = over_time("Power balance", {"MW", 1e6},
                                 {{"P_aux_total", "c0"},
                                  {"P_alpha_total", "c1"},
                                  {"P_ohmic_e", "c2"},
                                  {"P_radiation_e", "c3"},
                                  {"P_bremsstrahlung_e", "c4"},
                                  {"P_cyclotron_e", "c5"},
                                  {"P_SOL_total", "total"},
                                  {"dW_thermal_dt", "total dashed"}},
                                 true);
    html += over_time("Fusion gain", {}, {{"Q_fusion", "c0"}});
    html += over_time("Current", {"MA", 1e6},
                      {{"Ip", "total"}, {"I_bootstrap", "c1"}, {"I_external", "c2"}});
    html += over_time("Safety factor", {}, {{"q_min", "c0"}, {"q95", "c1"}});
    html += over_time("Thermal energy", {"MJ", 1e6},
                      {{"W_thermal_total", "total"}, {"W_thermal_e", "c0"}, {"W_thermal_i", "c1"}});
    html += over_time("Mean density", {"10²⁰ m⁻³", 1e20},
                      {{"n_e_line_avg", "c0"}, {"n_e_volume_avg", "c1"}});
    html += over_time("Performance", {},
                      {{"beta_N", "c0"}, {"H98", "c1"}, {"fgw_n_e_line_avg", "c2"}, {"li3", "c3"}});
    return html + over_time("Solver iterations", {}, {{"inner_solver_iterations", "c0"}});
  }

  /// A source's parts for electrons and ions share a colour.
  std::vector<Wanted> heat_sources() const {
    constexpr std::size_t colours = 8;
    constexpr std::size_t most_sources = 12;
    std::vector<Wanted> wanted;
    std::map<std::string, std::size_t> sources;
    for (const Quantity& quantity : history_.quantities) {
      const std::string& name = quantity.name;
      if (quantity.axis.empty() || !name.starts_with("p_") || all_zero(quantity)) continue;
      if (wanted.size() == most_sources) break;
      const std::size_t colour =
          sources.emplace(name.substr(0, name.size() - 2), sources.size()).first->second;
      wanted.push_back(
          {name, fmt::format("c{}{}", colour % colours, name.ends_with("_i") ? " dashed" : "")});
    }
    wanted.push_back({"ei_exchange", "total thin"});
    return wanted;
  }

  static Chart& finish(Chart& chart, Unit unit) {
    for (Curve& curve : chart.curves) {
      for (Points& points : curve.frames) {
        for (double& value : points.y) value /= unit.size;
      }
    }
    Range range = chart.range();
    range.include(0);
    chart.plot.main = {linear_axis(range, 5, 0.05), unit.name};
    return chart;
  }

  Chart radial(const std::string& title, Unit unit, const std::vector<Wanted>& wanted) const {
    Chart chart = radial_chart(title);
    for (const auto& [name, css_class] : wanted) {
      const Quantity* profile = history_.profile(name);
      if (profile == nullptr || all_zero(*profile)) continue;
      Curve& curve = chart.curves.emplace_back(Curve{name, css_class});
      for (const std::size_t row : rows_) {
        curve.frames.push_back(profile_points(history_, *profile, row));
      }
    }
    return std::move(finish(chart, unit));
  }

  /// Stiff transport spans decades, and one spike would flatten the rest.
  static void use_logarithm_if_wide(Chart& chart) {
    std::vector<double> values;
    for (const Curve& curve : chart.curves) {
      for (const Points& points : curve.frames) {
        std::ranges::copy_if(points.y, std::back_inserter(values),
                             [](double value) { return value > 0 && std::isfinite(value); });
      }
    }
    if (values.empty() || chart.range().low < 0) return;
    std::ranges::sort(values);
    const double high = values.back();
    if (high < 15 * values[values.size() / 2]) return;
    const double low = std::max(values.front(), 1e-5 * high);
    chart.plot.main.y = logarithmic_axis({low, 1.5 * high}, 6);
    for (Curve& curve : chart.curves) {
      Range own;
      for (Points& points : curve.frames) {
        own.include(points.y);
        std::ranges::replace_if(points.y, [low](double value) { return value < low; }, NAN);
      }
      if (own.high < low) curve.label += " (below the axis)";
    }
  }

  /// Dots along the foot of the chart, at the radii where a module is not ok.
  void add_doubts(Chart& chart, const std::string& name) const {
    const Quantity* mask = history_.profile(name);
    if (mask == nullptr || chart.curves.empty() || flagged(history_, name).empty()) return;
    Curve dots{"not ok", "doubted", {}, Series::Style::points};
    for (const std::size_t row : rows_) {
      Points points = profile_points(history_, *mask, row);
      for (double& value : points.y) value = value == 0 ? chart.plot.main.y.low : NAN;
      dots.frames.push_back(std::move(points));
    }
    chart.curves.push_back(std::move(dots));
  }

  std::string over_time(const std::string& title, Unit unit, const std::vector<Wanted>& wanted,
                        bool wide = false) const {
    const std::vector<double>& time = history_.time;
    Chart chart = radial_chart(title);
    for (const auto& [name, css_class] : wanted) {
      const Quantity* scalar = history_.scalar(name);
      if (scalar == nullptr || all_zero(*scalar)) continue;
      chart.curves.push_back({name, css_class, {{time, scalar->values}}});
    }
    Plot& plot = chart.plot;
    if (wide) {
      plot.width *= 2;
      chart.css_class = "wide";
    }
    const double margin = stopped_ ? 0.04 * (time.back() - time.front()) : 0;
    plot.x = linear_axis({time.front(), time.back() + margin}, wide ? 8 : 4);
    plot.x_label = "time, s";
    plot.events = crashes_;
    plot.stalls = stalls_;
    plot.cursor = times_;
    if (stopped_) plot.end = time.back();
    return finish(chart, unit).html();
  }

  History history_;
  bool stopped_;
  std::vector<Lane> lanes_;
  std::vector<double> stalls_;
  std::vector<double> crashes_;
  Rows rows_;  // Those that the slider stops at.
  std::vector<double> times_;
};

}  // namespace

std::vector<std::pair<std::string, std::string>> plasma_key_figures(const Findings& findings) {
  std::vector<std::pair<std::string, std::string>> figures;
  if (findings.runs.size() != 1 || !findings.result.cells.empty()) return figures;
  const std::vector<double>& final = findings.runs.front().final;
  const auto add = [&](std::string_view name, const char* label, Unit unit) {
    for (const std::size_t i : findings.outputs) {
      if (final.empty() || findings.signature.outputs[i].name != name) continue;
      figures.emplace_back(label, number(final[i] / unit.size, 3) + unit.name);
    }
  };
  add("Ip", "Final Ip", {" MA", 1e6});
  add("Q_fusion", "Final Q", {});
  add("W_thermal_total", "Final energy", {" MJ", 1e6});
  add("q_min", "Final q_min", {});
  return figures;
}

std::string discharge_figures(const Findings& findings) {
  const std::size_t count = std::min(findings.runs.size(), most_players);
  std::string html;
  for (std::size_t e = 0; e < count; ++e) {
    const march::Run& run = findings.runs[e];
    if (run.trace.time.empty()) continue;
    if (findings.several_experiments()) {
      html += "<h3>" + escape_html(findings.experiment_names[e]) + "</h3>\n";
    }
    // Finer grids get fewer frames, for a page of the same size.
    const bool fine = std::ranges::any_of(findings.signature.axes, [](const march::Axis& axis) {
      return axis.places.size() > most_radii / 2;
    });
    html += Discharge(findings.history(e), run.final.empty(), most_frames / count / (fine ? 2 : 1))
                .html();
  }
  if (findings.runs.size() == count) return html;
  return html +
         "<p class='note'>Left out: " + counted(findings.runs.size() - count, "more experiment") +
         ". See trace.nc.</p>\n";
}

}  // namespace saltus::report
