// A sweep for people: its page, and its summary for the terminal.
#include <fmt/format.h>

#include <algorithm>

#include "report/ensemble/ensemble.hpp"
#include "report/figures.hpp"
#include "report/format.hpp"
#include "report/markup.hpp"
#include "report/table.hpp"

namespace saltus::report {
namespace {

using Quantity = Ensemble::Quantity;
using Role = Quantity::Role;
using enum Column::Kind;

constexpr std::size_t most_figures = 24;
constexpr std::size_t most_rows = 100;

Verdict verdict_of(const Ensemble& ensemble) {
  using enum Verdict::Tone;
  if (ensemble.status == march::Status::interrupted) return {caution, "The sweep was interrupted"};
  if (ensemble.status == march::Status::failed) return {bad, "Every member failed"};
  if (const std::size_t failed = ensemble.count(Fate::failed); failed > 0) {
    return {caution, "The sweep finished, but " + counted(failed, "member") + " failed"};
  }
  if (ensemble.warnings.empty()) return {good, "The sweep finished"};
  return {caution, "The sweep finished, with warnings"};
}

std::string shown(double value) { return std::isnan(value) ? "" : report::number(value, 5); }

Table spread_table(const Ensemble& ensemble, Role role, const std::string& title,
                   std::size_t limit) {
  Table table{{{title, name},
               {"Mean"},
               {"Std. dev."},
               {"Min"},
               {"5%"},
               {"Median"},
               {"95%"},
               {"Max"},
               {"Unit", text}}};
  for (const Quantity* quantity : ensemble.with(role)) {
    const Spread& spread = quantity->spreads.back();
    table.add(limit, {quantity->variable.name, shown(spread.mean), shown(spread.deviation),
                      shown(spread.min), shown(spread.quantiles[0]), shown(spread.quantiles[2]),
                      shown(spread.quantiles[4]), shown(spread.max), quantity->variable.unit});
  }
  return table;
}

Table index_table(const Ensemble& ensemble, std::size_t limit) {
  Table table{{{"Output", name}, {"Parameter", name}, {"First order"}, {"Total"}}};
  for (const Quantity& quantity : ensemble.quantities) {
    for (std::size_t j = 0; j < quantity.indices.size(); ++j) {
      const SobolIndex& index = quantity.indices[j];
      table.add(limit, {j == 0 ? quantity.variable.name : "", ensemble.quantities[j].variable.name,
                        fmt::format("{:.3f} ± {:.3f}", index.first, index.first_error),
                        fmt::format("{:.3f} ± {:.3f}", index.total, index.total_error)});
    }
  }
  return table;
}

std::string gallery(const std::string& figures, std::size_t wanted,
                    std::string_view css_class = "") {
  if (figures.empty()) return {};
  return fmt::format("<div class='figures {}'>\n{}</div>\n", css_class, figures) +
         note(wanted > most_figures ? "Left out: " + counted(wanted - most_figures, "more figure") +
                                          ". Choose among them with sweep.outputs."
                                    : "");
}

std::string band_figure(const Ensemble& ensemble, const Quantity& output) {
  std::array<std::vector<double>, quantile_levels.size()> curves;
  Range span, range;
  span.include(ensemble.times);
  for (std::size_t k = 0; k < curves.size(); ++k) {
    for (const Spread& spread : output.spreads) curves[k].push_back(spread.quantiles[k]);
    range.include(curves[k]);
  }
  const Plot plot{
      .title = output.variable.name + " over time",
      .x = linear_axis(span, 6),
      .x_label = "time",
      .main = {linear_axis(range, 5, 0.05),
               output.variable.unit,
               {{Series::Style::line, ensemble.times, curves[2]}},
               {{ensemble.times, curves[0], curves[4]}, {ensemble.times, curves[1], curves[3]}}}};
  return figure(plot, output.variable.name, output.variable.description);
}

std::string bands(const Ensemble& ensemble) {
  std::string figures;
  std::size_t wanted = 0;
  for (const Quantity* output : ensemble.with(Role::output)) {
    if (output->length > 1 && ++wanted <= most_figures) figures += band_figure(ensemble, *output);
  }
  if (wanted == 0) return {};
  return "<p class='legend'><span class='key model'>median</span><span class='key "
         "narrow-band'>middle half</span>"
         "<span class='key wide-band'>5% to 95%</span></p>\n" +
         gallery(figures, wanted);
}

std::string scatter(const Ensemble& ensemble) {
  std::string figures;
  std::size_t wanted = 0;
  for (const Quantity* output : ensemble.with(Role::output)) {
    if (!(output->spreads.back().deviation > 0)) continue;
    for (const Quantity* parameter : ensemble.with(Role::parameter)) {
      if (++wanted > most_figures) continue;
      Range across, up;
      across.include(parameter->sample);
      up.include(output->sample);
      const bool has_decades =
          across.low > 0 && parameter->spreads[0].quantiles[2] < 0.2 * across.high;
      const Plot plot{.title = output->variable.name + " against " + parameter->variable.name,
                      .x = has_decades ? logarithmic_axis(across, 4) : linear_axis(across, 4, 0.04),
                      .x_label = parameter->variable.name,
                      .main = {linear_axis(up, 4, 0.06),
                               output->variable.unit,
                               {{Series::Style::points, parameter->sample, output->sample}}},
                      .width = 360,
                      .height = 150};
      figures += figure(plot, output->variable.name, "");
    }
  }
  return gallery(figures, wanted, "triple");
}

std::string remarks(const Ensemble& ensemble) {
  Table table{{{"Member"}, {"Remark", text}}};
  for (std::size_t k = 0; k < std::min(ensemble.remarks.size(), most_listed); ++k) {
    table.add(most_listed, {std::to_string(ensemble.remarks[k].member), ensemble.remarks[k].text});
  }
  return noted(table.html(), "trace.nc has " + counted(ensemble.remark_count, "remark") +
                                 ", and the parameters of every member.");
}

std::string workers(const Ensemble& ensemble) {
  const std::string threads = counted(ensemble.threads, "thread");
  return ensemble.ranks > 1 ? counted(ensemble.ranks, "rank") + " of " + threads : threads;
}

}  // namespace

std::string to_html(const Ensemble& ensemble) {
  const auto some = [](std::size_t count) { return count > 0 ? grouped(count) : ""; };
  std::string html =
      verdict_section(verdict_of(ensemble), note(ensemble.failure) + list(ensemble.warnings));
  html += definitions("key-figures", {{"Members", grouped(ensemble.members)},
                                      {"Design", ensemble.design},
                                      {"Failed", some(ensemble.count(Fate::failed))},
                                      {"Stalled", some(ensemble.count(Fate::stalled))},
                                      {"Not run yet", some(ensemble.count(Fate::pending))},
                                      {"Solve time", duration(ensemble.seconds.solve)}});
  html += section("bands", "Over time", bands(ensemble));
  const std::size_t usable = ensemble.count(Fate::ok) + ensemble.count(Fate::stalled);
  html += section("final", "Final values",
                  spread_table(ensemble, Role::output, "Output", most_rows).html() +
                      note(ensemble.ranked < usable
                               ? "Quantiles and bands come from " +
                                     counted(ensemble.ranked, "member") + ", drawn at random."
                               : ""));
  html += section(
      "sobol", "Sobol indices",
      noted(
          index_table(ensemble, most_rows).html(),
          "Shares of each final value's variance, with standard errors. The first order is what a "
          "parameter causes alone, and the total includes what it causes with others."));
  html += section("scatter", "Final values against the parameters", scatter(ensemble));
  html += section("gradient", "Gradient of the objective",
                  spread_table(ensemble, Role::gradient, "By", most_rows).html());
  html += section("swept", "Parameters",
                  spread_table(ensemble, Role::parameter, "Parameter", most_rows).html());
  html += section("remarks", "Failures and warnings of members", remarks(ensemble));
  Facts facts = command_facts(ensemble.heading.command, ensemble.heading.case_name,
                              ensemble.overrides, ensemble.settings);
  facts.insert(facts.end(), {{"Method", ensemble.method},
                             {"Workers", workers(ensemble)},
                             {"Members resumed", some(ensemble.resumed)}});
  add_program_facts(facts, ensemble.seconds);
  html += section(
      "facts", "About this sweep",
      definitions("facts", facts) + note("Beside this page, trace.nc has every member, trace.csv "
                                         "the bands, and result.json the statistics."));
  return whole_page(ensemble.heading, html);
}

std::string to_text(const Ensemble& ensemble) {
  const Heading& heading = ensemble.heading;
  const Seconds& seconds = ensemble.seconds;
  std::string out = fmt::format(
      "{}: {}.\n  {} ({}){}, {}, {:.3f} s\n",
      printable(heading.title.empty() ? heading.case_name : heading.title),
      verdict_of(ensemble).headline, counted(ensemble.members, "member"), ensemble.design,
      ensemble.resumed > 0 ? ", " + grouped(ensemble.resumed) + " resumed" : "", workers(ensemble),
      seconds.load + seconds.compile + seconds.solve);
  constexpr std::size_t few = 12;
  for (const Table& table : {spread_table(ensemble, Role::output, "Output", few),
                             spread_table(ensemble, Role::gradient, "Gradient by", few),
                             index_table(ensemble, 2 * few)}) {
    if (!table.rows.empty()) out += '\n' + table.text();
  }
  return out;
}

}  // namespace saltus::report
