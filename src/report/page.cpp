#include "report/page.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <utility>

#include "report/coupling_figures.hpp"
#include "report/figures.hpp"
#include "report/format.hpp"
#include "report/guarantee/guarantee.hpp"
#include "report/markup.hpp"
#include "report/plasma_figures.hpp"
#include "report/solid_figures.hpp"
#include "report/steering.hpp"
#include "report/tables.hpp"
#include "report_assets.hpp"

namespace saltus::report {
namespace {

constexpr std::size_t most_parameters = 200;
constexpr std::size_t most_rows = 60;
constexpr std::size_t most_plasma_outputs = 24;
constexpr std::size_t largest_matrix = 14;

std::string key_figures(const Findings& findings) {
  const Result& result = findings.result;
  Facts facts;
  if (findings.objective) facts.emplace_back("Objective", number(*findings.objective, 8));
  if (!result.cells.empty()) facts.emplace_back("Measurements", grouped(result.cells.size()));
  if (result.fit) {
    facts.emplace_back("Free parameters", grouped(findings.parameters.size()));
    const std::vector<double>& history = result.fit->history;
    if (!history.empty() && findings.optimisation()) {
      facts.emplace_back("Objective at the start", number(history.front(), 8));
    }
    if (!history.empty()) facts.emplace_back("Iterations", grouped(history.size() - 1));
  } else if (!findings.runs.empty() && !findings.signature.timeless) {
    if (!findings.several_experiments()) {
      facts.emplace_back("Time reached", number(findings.runs.front().end_time, 8) +
                                             (findings.plasma() || result.solid ? " s" : ""));
    }
    facts.emplace_back("Steps", grouped(findings.steps.count));
  }
  if (findings.event_count > 0) facts.emplace_back("Events", grouped(findings.event_count));
  if (findings.plasma()) std::ranges::move(plasma_key_figures(findings), std::back_inserter(facts));
  facts.emplace_back("Solve time", duration(result.seconds.solve));
  return definitions("key-figures", facts);
}

std::string verdict(const Findings& findings) {
  const Result& result = findings.result;
  std::string html;
  if (!result.failure.empty()) html += "<p>" + escape_html(result.failure) + "</p>\n";
  const auto gives_reason = [&](const std::string& text) {
    return text.ends_with(result.fit->reason);
  };
  if (result.fit && !gives_reason(result.failure) &&
      std::ranges::none_of(result.warnings, gives_reason)) {
    html += "<p>" + escape_html(result.fit->reason) + "</p>\n";
  }
  return verdict_section(findings.verdict(), html + list(result.warnings));
}

std::string parameters(const Findings& findings) {
  const auto any = [&](auto test) { return std::ranges::any_of(findings.parameters, test); };
  std::string text;
  if (any([](const ParameterFinding& row) { return row.std_error.has_value(); })) {
    text +=
        "Standard errors assume the right model, independent noise, and outputs that are "
        "nearly linear in the parameters over that range. ";
  }
  if (any([](const ParameterFinding& row) { return row.profile.has_value(); })) {
    text += "Intervals come from the profile likelihood, which needs no linearity. ";
  }
  if (any([](const ParameterFinding& row) { return row.unidentifiable; })) {
    text += "Where a parameter is not determined, other values fit as well as the one shown. ";
  }
  if (findings.fitted() && findings.result.fit->starts.size() == 1 &&
      !findings.result.certificate) {
    text += "One start finds a local minimum; --starts 16 looks for a better one. ";
  }
  if (findings.has_gradient()) {
    text += fmt::format("The gradient is that of the objective, from the {} sweep.",
                        name_of(findings.result.evaluation.derivative));
  }
  return noted(parameter_table(findings, Detail::full, most_parameters).html() +
                   family_table(findings, most_parameters).html(),
               text);
}

std::string constraints(const Findings& findings) {
  std::string text = "A path constraint is shown where it comes closest to failing, or fails most.";
  if (std::ranges::any_of(findings.result.constraints,
                          [](const fit::Standing& row) { return row.multiplier.has_value(); })) {
    text += " A multiplier is the optimum's change per unit that is added to the right side.";
  }
  return noted(constraint_table(findings, most_rows).html(), text) + constraint_figures(findings);
}

std::string residuals(const Findings& findings) {
  const Table table = residual_table(findings, most_rows);
  std::string text = "Model minus measured, in each output's own unit.";
  if (std::ranges::any_of(table.rows, [](const auto& row) { return !row.back().empty(); })) {
    text +=
        " Independent noise has a serial correlation near 0. Near 1, neighbouring residuals err "
        "together: the model misses something, and a fit's standard errors are too small.";
  }
  return noted(table.html(), text);
}

std::string correlation(const Findings& findings) {
  const std::vector<double>& matrix = findings.result.fit->correlation;
  const std::size_t count = findings.parameters.size();
  if (matrix.size() != count * count) return {};
  std::vector<std::size_t> known;
  for (std::size_t i = 0; i < count; ++i) {
    if (std::isfinite(matrix[i * count + i])) known.push_back(i);
  }
  if (known.size() < 2) return {};
  const std::string text =
      "Near +1 or −1, the data fix a combination of the two parameters much "
      "better than either alone.";
  if (known.size() > largest_matrix) {
    return noted(strongest_correlations(findings, most_listed).html(), text);
  }

  // Long names would push the columns off the page, so those then go by number.
  constexpr std::size_t longest_heading = 12;
  const bool numbered = std::ranges::any_of(
      known, [&](std::size_t i) { return findings.parameters[i].label.size() > longest_heading; });
  std::string head;
  std::string body;
  std::size_t row = 0;
  for (const std::size_t i : known) {
    const std::string label = escape_html(findings.parameters[i].label);
    const std::string tag = fmt::format("({})", ++row);
    head += fmt::format("<th class='name'>{}</th>", numbered ? tag : label);
    body += fmt::format("<tr><th class='name'>{}{}</th>", numbered ? tag + " " : "", label);
    for (const std::size_t j : known) {
      const double value = matrix[i * count + j];
      if (i == j || !std::isfinite(value)) {
        body += i == j ? "<td class='diagonal'>1</td>" : "<td></td>";
        continue;
      }
      // Near 1, the later digits are the ones that matter.
      const int decimals = std::abs(value) > 0.99 ? 4 : 2;
      body +=
          fmt::format("<td style='background:rgb(var(--{})/{:.2f})'>{:.{}f}</td>",
                      value < 0 ? "negative" : "positive", 0.6 * value * value, value, decimals);
    }
    body += "</tr>\n";
  }
  return fmt::format(
      "<div class='scroll'><table class='matrix'><thead><tr><td></td>{}</tr></thead>"
      "<tbody>\n{}</tbody></table></div>\n{}",
      head, body, note(text));
}

std::string convergence(const Findings& findings) {
  const fit::Summary& fit = *findings.result.fit;
  if (fit.starts.size() < 2) return convergence_figures(fit);
  return noted(convergence_figures(fit) + start_table(findings, most_listed).html(),
               "Starts are listed best first. Several that end at the same lowest objective are "
               "evidence, but not proof, that no better minimum exists.");
}

std::string check(const Findings& findings) {
  const Check& found = *findings.result.check;
  const std::size_t rows =
      findings.plasma() ? most_plasma_outputs + found.derivatives.size() : most_parameters;
  return section("derivative-check", "The gradient, three ways",
                 noted(derivative_check_table(found, most_parameters).html(),
                       "Tangent and adjoint sweeps differentiate the steps that were taken. The "
                       "finite difference uses plain runs alone, and has an error of its own.")) +
         section("step-check", "Error from the time step",
                 noted(step_check_table(found, rows).html(),
                       "The change under finer steps estimates the error of each value."));
}

void add_fit_facts(Facts& facts, const Result& result) {
  const fit::Summary& fit = *result.fit;
  if (fit.method != fit::Method::automatic) {
    using enum fit::Method;
    facts.emplace_back("Optimiser", fit.method == lbfgsb     ? "L-BFGS-B"
                                    : fit.method == ipopt    ? "Ipopt"
                                    : fit.method == shooting ? "multiple shooting"
                                                             : "bounded least squares");
  }
  std::string evaluations = grouped(fit.evaluations);
  if (fit.failed_evaluations > 0) {
    evaluations += ", of which " + grouped(fit.failed_evaluations) + " could not be simulated";
  }
  facts.emplace_back("Evaluations", evaluations);
  if (fit.noise_scale) facts.emplace_back("Noise level", number(*fit.noise_scale, 4) + " × sigma");
}

std::string describe_experiment(const Findings& findings, std::size_t e) {
  std::vector<std::string> parts;
  if (e < findings.runs.size() && !findings.signature.timeless) {
    const std::vector<double>& time = findings.runs[e].trace.time;
    if (!time.empty()) {
      parts.push_back("time " + number(time.front(), 10) + " to " + number(time.back(), 10));
    }
  }
  const auto& fixed = findings.result.problem.experiments[e].parameters;
  std::size_t listed = 0;
  for (const auto& [name, value] : fixed) {
    if (listed++ < most_listed) parts.push_back(name + " = " + number(value, 10));
  }
  if (listed > most_listed) parts.push_back(counted(listed - most_listed, "more parameter"));
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string run_facts(const Findings& findings) {
  const Result& result = findings.result;
  Facts facts = command_facts(result.command, result.case_name, result.overrides, result.settings);
  const std::size_t experiments = findings.experiment_names.size();
  for (std::size_t e = 0; e < std::min(experiments, most_listed); ++e) {
    facts.emplace_back(experiments > 1 ? "Experiment " + findings.experiment_names[e] : "Set-up",
                       describe_experiment(findings, e));
  }
  if (experiments > most_listed) {
    facts.emplace_back("Left out", counted(experiments - most_listed, "more experiment"));
  }
  if (result.stitch) facts.emplace_back("Continues", result.stitch->filename().string());
  facts.emplace_back("Method", findings.method);
  if (!findings.runs.empty()) {
    std::string steps = grouped(findings.steps.count) + ", " +
                        (findings.steps.stalled > 0 ? grouped(findings.steps.stalled) : "none") +
                        " stalled";
    if (findings.steps.max_residual != 0) {
      steps += ", largest residual " + number(findings.steps.max_residual, 2);
    }
    facts.emplace_back("Steps", steps);
  }
  if (const march::Loss& loss = result.problem.loss; loss.kind != march::Loss::Kind::squares) {
    facts.emplace_back("Loss", fmt::format("{}, scale {}", name_of(loss.kind), number(loss.scale)));
  }
  if (result.fit) add_fit_facts(facts, result);
  add_program_facts(facts, result.seconds);
  return definitions("facts", facts) +
         note(
             "Beside this page, result.json has the numbers at full precision, and trace.csv and "
             "trace.nc have the outputs over time.");
}

std::string sections(const Findings& findings) {
  const Result& result = findings.result;
  std::string html = verdict(findings) + key_figures(findings);
  if (result.check) html += check(findings);
  if (result.certificate && findings.objective)
    html += section("global", "The global bound",
                    certificate_figure(*result.certificate, *findings.objective));
  html += section("controls", "Controls",
                  noted(control_figures(findings), "controls.csv holds the curves for [inputs]."));
  html += section("constraints", "Constraints", constraints(findings));
  html += section("parameters", "Parameters", parameters(findings));
  html += section("body", "The body", body_figure(findings));
  html +=
      section("frequencies", "Natural frequencies", frequency_table(findings, most_rows).html());
  const std::string markers = marker_table(findings, most_rows).html();
  if (findings.comparisons.empty()) {
    html += section("markers", "Markers", markers);
  } else {
    html += section("data", "Model against data",
                    markers + measured_profiles(findings) + comparison_figures(findings));
  }
  html += section("residuals", "Residuals", residuals(findings));
  if (result.fit) html += section("correlation", "Correlation", correlation(findings));
  html += section("coupling", "Coupling", coupling_figures(findings));
  if (findings.plasma()) {
    html += section("discharge", "The discharge", discharge_figures(findings));
    html += section("guard", "Guard", guard_figures(findings));
  } else {
    html += section("outputs", findings.comparisons.empty() ? "Outputs" : "Other outputs",
                    output_figures(findings));
  }
  const std::size_t rows = findings.plasma() ? most_plasma_outputs : most_rows;
  html += section("events", "Events", event_table(findings, rows).html());
  if (result.fit) html += section("convergence", "Convergence", convergence(findings));
  html += section("final", "Final values", final_table(findings, Detail::full, rows).html());
  return html + section("facts", "About this run", run_facts(findings));
}

}  // namespace

std::string to_html(const Findings& findings) {
  const Result& result = findings.result;
  const std::string_view script = findings.plasma() ? player_js : result.solid ? solid_js : "";
  return whole_page(
      {result.command, result.case_name, findings.signature.name, findings.signature.description},
      sections(findings), script);
}

}  // namespace saltus::report
