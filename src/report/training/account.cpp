// A training for people: its page, and its summary for the terminal.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "report/figures.hpp"
#include "report/format.hpp"
#include "report/markup.hpp"
#include "report/table.hpp"
#include "report/training/training.hpp"

namespace saltus::report {
namespace {

using enum Column::Kind;

constexpr std::size_t most_figures = 12, most_rows = 100;

Verdict verdict_of(const Training& training) {
  using enum Verdict::Tone;
  if (training.status == march::Status::interrupted)
    return {caution, "The training was interrupted, and the same command resumes it"};
  if (training.warnings.empty()) return {good, "The training finished"};
  return {caution, "The training finished, with warnings"};
}

std::string percent(double share) {
  return std::isnan(share) ? "" : report::number(100 * share, share < 0.1 ? 2 : 3) + "%";
}

Table error_table(const Training& training, std::size_t limit) {
  Table table{{{"Output", name},
               {training.held_out > 0 ? "Held-out RMS error" : "RMS error"},
               {"Unit", text},
               {"Of its spread"}}};
  for (const Training::Output& output : training.outputs)
    table.add(limit,
              {output.name, report::number(output.error, 3), output.unit, percent(output.share)});
  return table;
}

Table input_table(const Training& training, std::size_t limit) {
  Table table{{{"Input", name}, {"Trained from"}, {"To"}, {"Unit", text}}};
  for (const auto& [input, unit, min, max] : training.inputs)
    table.add(limit, {input, report::number(min, 4),
                      min == max ? "constant" : report::number(max, 4), unit});
  return table;
}

Table parameter_table(const Training& training, std::size_t limit) {
  Table table{{{"Parameter", name}, {"Value"}}};
  for (const auto& [parameter, value] : training.parameters)
    table.add(limit, {parameter, report::number(value, 6)});
  return table;
}

Plot small_plot(const std::string& title, Range across, const std::string& x_label, const Axis& up,
                const std::string& y_label) {
  return {.title = title,
          .x = linear_axis(across, 4, 0.03),
          .x_label = x_label,
          .main = {up, y_label},
          .width = 360,
          .height = 200};
}

std::string row_of(const std::string& figures) {
  return figures.empty() ? "" : "<div class='figures triple'>\n" + figures + "</div>\n";
}

// The worst come first.
std::string parity(const Training& training) {
  std::vector<const Training::Output*> outputs;
  for (const Training::Output& output : training.outputs) {
    if (!std::isnan(output.share)) outputs.push_back(&output);
  }
  if (outputs.size() > most_figures)
    std::ranges::stable_sort(outputs, std::greater(), &Training::Output::share);
  std::string figures;
  for (const Training::Output* output :
       std::span(outputs).first(std::min(outputs.size(), most_figures))) {
    std::vector<std::pair<double, double>> pairs;
    pairs.reserve(output->truth.size());
    for (std::size_t p = 0; p < output->truth.size(); ++p)
      pairs.emplace_back(output->truth[p], output->predicted[p]);
    std::ranges::sort(pairs);
    Points points;
    for (const auto& [x, y] : pairs) {
      points.x.push_back(x);
      points.y.push_back(y);
    }
    Range range;
    range.include(points.x);
    range.include(points.y);
    const std::array diagonal{range.low, range.high};
    Plot plot = small_plot(output->name + ", predicted against true", range, "true",
                           linear_axis(range, 4, 0.03), output->unit);
    plot.main.series = {{Series::Style::line, diagonal, diagonal},
                        {Series::Style::points, points.x, points.y}};
    figures += figure(plot, output->name, "predicted");
  }
  return noted(row_of(figures),
               outputs.size() > most_figures
                   ? "These are the worst of " + counted(outputs.size(), "output") + "."
                   : "");
}

std::string losses(const Training& training) {
  std::string figures;
  for (std::size_t k = 0; k < std::min(training.curves.size(), most_figures / 2); ++k) {
    const Training::Curve& curve = training.curves[k];
    Range range;
    range.include(curve.training);
    range.include(curve.held_out);
    if (curve.steps.size() < 2 || !(range.low > 0)) continue;
    Plot plot = small_plot(
        "Loss", {0, curve.steps.back()}, "epoch, then iteration",
        range.high > 10 * range.low ? logarithmic_axis(range, 5) : linear_axis(range, 4, 0.05), "");
    plot.main.series = {{Series::Style::line, curve.steps, curve.training},
                        {Series::Style::points, curve.steps, curve.held_out, "dense"}};
    if (curve.iterations > 0) plot.events = {static_cast<double>(curve.epochs)};
    figures +=
        figure(plot, training.curves.size() > 1 ? fmt::format("Member {}", k + 1) : "Loss", "");
  }
  if (figures.empty()) return {};
  return "<p class='legend'><span class='key model'>training</span><span class='key data'>held "
         "out</span>"
         "<span class='key event'>from Adam to L-BFGS</span></p>\n" +
         noted(row_of(figures), "The weights with the lowest held-out loss are kept.");
}

std::string guard(const Training& training) {
  if (!training.false_alarms) return {};
  std::string figures;
  if (!training.deviations.empty()) {
    Points points;
    for (int k = 1; k <= 30; ++k) {
      points.x.push_back(std::erf(k / 10.0 / std::numbers::sqrt2));
      points.y.push_back(training.share_within(k / 10.0));
    }
    const std::array diagonal{0.0, 1.0};
    Plot plot = small_plot("Calibration", {0, 1}, "share that normal errors would have",
                           linear_axis({0, 1}, 4, 0.03), "");
    plot.main.series = {{Series::Style::line, diagonal, diagonal},
                        {Series::Style::points, points.x, points.y}};
    figures = figure(plot, "Calibration", "errors within the band");
  }
  Table rounds{{{"Round"}, {"Points of new runs that the guard rejects"}}};
  for (const double share : training.rejected)
    rounds.add(most_rows, {std::to_string(rounds.rows.size() + 1), percent(share)});
  return noted(row_of(figures) + rounds.html(),
               "The guard fires at " + percent(*training.false_alarms) +
                   " of the held-out points. The standard deviations are scaled so that nine "
                   "held-out errors in ten lie within 1.645 of them.");
}

std::string terms(const Training& training) {
  std::string figures;
  for (const Training::Term& term :
       std::span(training.terms).first(std::min(training.terms.size(), most_figures))) {
    Range across, up;
    across.include(term.x);
    up.include(term.y);
    Plot plot = small_plot(term.name + " against " + term.against, across, term.against,
                           linear_axis(up, 4, 0.05), term.unit);
    plot.main.series = {{Series::Style::points, term.x, term.y}};
    figures += figure(plot, term.name, "along the run");
  }
  return row_of(figures);
}

}  // namespace

std::string to_html(const Training& training) {
  const auto some = [](std::size_t count) { return count > 0 ? grouped(count) : ""; };
  std::string html = verdict_section(verdict_of(training), list(training.warnings));
  html += definitions("key-figures", {{"Samples", some(training.samples)},
                                      {"Held out", some(training.held_out)},
                                      {"Left out", some(training.left_out)},
                                      {"Network", training.shape},
                                      {"Time", duration(training.seconds.solve)}});
  html += section("terms", "What was learnt", terms(training));
  html += section("parameters", "Parameters", parameter_table(training, most_rows).html());
  html += section("parity", "Errors", parity(training) + error_table(training, most_rows).html());
  html += section("losses", "Loss", losses(training));
  html += section("guard", "Guard and calibration", guard(training));
  html += section("inputs", "Inputs", input_table(training, most_rows).html());
  Facts facts =
      command_facts("train", training.heading.case_name, training.overrides, training.settings);
  for (const std::filesystem::path file : training.files)
    facts.emplace_back("Written", file.filename().string());
  add_program_facts(facts, training.seconds);
  return whole_page(training.heading,
                    html + section("facts", "About this training", definitions("facts", facts)));
}

std::string to_text(const Training& training) {
  std::string out =
      fmt::format("{}: {}.\n  {}{}, {}{}, {:.3f} s\n",
                  printable(training.heading.title.empty() ? training.heading.case_name
                                                           : training.heading.title),
                  verdict_of(training).headline, counted(training.samples, "sample"),
                  training.held_out > 0 ? ", " + grouped(training.held_out) + " held out" : "",
                  training.shape.empty() ? "no network yet" : training.shape,
                  training.has_resumed ? ", resumed" : "", training.seconds.solve);
  constexpr std::size_t few = 12;
  for (const Table& table : {error_table(training, few), parameter_table(training, few)}) {
    if (!table.rows.empty()) out += '\n' + table.text();
  }
  if (training.false_alarms) {
    out += "\n  The guard fires at " + percent(*training.false_alarms) + " of the held-out points";
    out += training.rejected.empty()
               ? ".\n"
               : ", and at " + percent(training.rejected.back()) + " of those of new runs.\n";
  }
  for (const std::string& file : training.files) out += "\nSurrogate: " + printable(file);
  return out;
}

}  // namespace saltus::report
