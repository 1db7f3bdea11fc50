// A guarantee for people: its page, and its summary for the terminal.
#include <fmt/format.h>

#include "report/figures.hpp"
#include "report/format.hpp"
#include "report/guarantee/guarantee.hpp"
#include "report/markup.hpp"
#include "report/table.hpp"

namespace saltus::report {
namespace {

constexpr auto name = Column::Kind::name, text = Column::Kind::text;
using Span = Guarantee::Span;
constexpr std::size_t most_figures = 12, most_rows = 100, most_drawn = 20'000;

// What is shown must be a bound too.
std::string outward(double bound, double side) {
  return number(bound + side * 1e-7 * std::abs(bound), 8);
}

Table output_table(const Guarantee& found, std::size_t limit) {
  Table table{{{"Output", name},
               {"At least"},
               {"At most"},
               {"Unit", text},
               {"Sampled from"},
               {"To"},
               {"Width ratio"}}};
  for (const Guarantee::Output& output :
       found.times.empty() ? std::span<const Guarantee::Output>() : found.outputs) {
    const Span &all = output.enclosed.back(), &some = output.sampled.back();
    const bool has_some = some.low <= some.high;
    table.add(
        limit,
        {output.name, outward(all.low, -1), outward(all.high, 1), output.unit,
         has_some ? number(some.low, 8) : "", has_some ? number(some.high, 8) : "",
         some.low < some.high ? number((all.high - all.low) / (some.high - some.low), 4) : ""});
  }
  return table;
}

Table parameter_table(const Guarantee& found, std::size_t limit) {
  Table table{{{"Parameter", name},
               {"From"},
               {"To"},
               {"Counterexample"},
               {found.heading.command == "prove" ? "Open from" : "Set from"},
               {"To"}}};
  const Guarantee::Box hull = found.hull();
  for (std::size_t i = 0; i < found.names.size(); ++i) {
    const auto edge = [](double value, double of_box, int way) {
      return value == of_box ? number(value, 8) : outward(value, way);
    };
    table.add(limit,
              {found.names[i], number(found.box[i].low, 8), number(found.box[i].high, 8),
               found.counterexample.empty() ? "" : fmt::format("{}", found.counterexample[i]),
               hull.empty() ? "" : edge(hull[i].low, found.box[i].low, -1),
               hull.empty() ? "" : edge(hull[i].high, found.box[i].high, 1)});
  }
  return table;
}

std::string tubes(const Guarantee& found) {
  std::string figures;
  for (const Guarantee::Output& output :
       std::span(found.outputs)
           .first(found.times.size() < 2 ? 0 : std::min(found.outputs.size(), most_figures))) {
    Range up;
    std::vector<Band> bands{{found.times}, {found.times, {}, {}, "sampled"}};
    for (std::size_t k = 0; k < found.times.size(); ++k) {
      for (Band& band : bands) {
        const Span& span = (band.css_class.empty() ? output.enclosed : output.sampled)[k];
        up.include(band.low.emplace_back(span.low));
        up.include(band.high.emplace_back(span.high));
      }
    }
    if (up.empty()) continue;
    Plot plot{.title = output.name,
              .x = linear_axis({found.times[0], found.times.back()}, 6),
              .x_label = "time",
              .main = {linear_axis(up, 4, 0.05), output.unit, {}, bands}};
    plot.main.series = {{Series::Style::line, found.times, bands[0].low},
                        {Series::Style::line, found.times, bands[0].high}};
    figures += figure(plot, output.name, "");
  }
  if (figures.empty()) return {};
  return "<p class='legend'><span class='key model'>enclosure</span><span class='key "
         "narrow-band'>sampled runs</span></p>\n" +
         figure_row(figures);
}

std::string pavings(const Guarantee& found) {
  const Guarantee::Box hull = found.hull();
  std::string figures;
  for (std::size_t i = 0; i < std::min<std::size_t>(hull.size(), 4); ++i) {
    for (std::size_t j = hull.size() == 1 ? 0 : i + 1; j < std::min<std::size_t>(hull.size(), 4);
         ++j) {
      const auto upright = [&](const Guarantee::Box& box) { return i == j ? Span{0, 1} : box[j]; };
      Plot plot{.title = "Boxes",
                .x = linear_axis({hull[i].low, hull[i].high}, 5, 0.05),
                .x_label = found.names[i],
                .main = {linear_axis({upright(hull).low, upright(hull).high}, 4, 0.05),
                         i == j ? "" : found.names[j]},
                .height = 300};
      for (const auto* boxes : {&found.open, &found.inside}) {
        for (std::size_t k = 0; k < boxes->size();
             k += 1 + boxes->size() * hull.size() / most_drawn) {
          const Span x = (*boxes)[k][i], y = upright((*boxes)[k]);
          plot.main.bands.push_back({{x.low, x.high},
                                     {y.low, y.low},
                                     {y.high, y.high},
                                     boxes == &found.open ? "open" : "inside"});
        }
      }
      figures +=
          figure(plot, i == j ? found.names[i] : found.names[j] + " against " + found.names[i], "");
    }
  }
  return noted(figure_row(figures),
               "Blue boxes are proved to be inside, and orange ones are undecided. Of many, only "
               "some are drawn; boxes.csv has all.");
}

}  // namespace

std::string to_html(const Guarantee& found) {
  using enum Verdict::Tone;
  const Verdict verdict{found.status == march::Status::failed                         ? bad
                        : found.status == march::Status::ok && found.warnings.empty() ? good
                                                                                      : caution,
                        found.headline};
  std::string html = verdict_section(verdict, note(found.failure) + list(found.warnings));
  html +=
      definitions("key-figures", {{"Boxes", grouped(found.boxes)},
                                  {"Sampled runs", found.samples > 0 ? grouped(found.samples) : ""},
                                  {"Time", duration(found.seconds.solve)}});
  html += section("tubes", "Over time", tubes(found));
  html += section("bounds", found.is_whole ? "At the stop" : "At the last time reached",
                  output_table(found, most_rows).html());
  html += section("boxes", "Boxes", pavings(found));
  html += section("parameters", "Parameters", parameter_table(found, most_rows).html());
  Facts facts = command_facts(found.heading.command, found.heading.case_name, found.overrides,
                              found.settings);
  facts.emplace_back("Holds for", "The equations themselves, whatever the time steps");
  add_program_facts(facts, found.seconds);
  return whole_page(found.heading,
                    html + section("facts", "About this result", definitions("facts", facts)));
}

std::string to_text(const Guarantee& found) {
  const Table table = found.outputs.empty() ? parameter_table(found, most_figures)
                                            : output_table(found, most_figures);
  return fmt::format("{}: {}.\n  {} {}, {:.3f} s\n\n{}", printable(found.heading.title),
                     found.headline, grouped(found.boxes), found.boxes == 1 ? "box" : "boxes",
                     found.seconds.solve, table.text());
}

std::string certificate_text(const Certificate& certificate, double objective) {
  return fmt::format(
      "No point within the bounds has an objective below {}. That leaves a gap of {} after {} {}.",
      outward(certificate.floor, -1), number(objective - certificate.floor, 2),
      grouped(certificate.boxes), certificate.boxes == 1 ? "box" : "boxes");
}

std::string certificate_figure(const Certificate& certificate, double objective) {
  Range up;
  up.include(certificate.gaps);
  std::string html = note(certificate_text(certificate, objective));
  if (certificate.gaps.size() < 2 || !(up.low > 0 && up.high > 10 * up.low)) return html;
  Plot plot{.title = "Gap",
            .x = linear_axis({0, certificate.seconds.back()}, 5),
            .x_label = "seconds",
            .main = {logarithmic_axis(up, 5)}};
  plot.main.series = {{Series::Style::line, certificate.seconds, certificate.gaps}};
  return html + figure_row(figure(plot, "Gap", "the best objective less the proved floor"));
}

}  // namespace saltus::report
