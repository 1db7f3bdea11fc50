// The summary for the terminal.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "report/findings.hpp"
#include "report/format.hpp"
#include "report/guarantee/guarantee.hpp"
#include "report/solid_figures.hpp"
#include "report/steering.hpp"
#include "report/tables.hpp"
#include "report/write.hpp"

namespace saltus::report {
namespace {

constexpr std::size_t most_parameters = 40;
constexpr std::size_t most_outputs = 12;

Table misfit_table(const Findings& findings) {
  Table table{
      {{"Output", Column::Kind::name}, {"RMS residual"}, {"Unit", Column::Kind::text}, {"Points"}}};
  for (const Misfit& misfit : findings.misfits()) {
    table.add(most_outputs,
              {misfit.name, number(misfit.rms, 4), misfit.unit, std::to_string(misfit.points)});
  }
  return table;
}

std::string effort(const Findings& findings) {
  const Result& result = findings.result;
  std::vector<std::string> parts;
  if (const auto& fit = result.fit) {
    if (!fit->history.empty()) parts.push_back(counted(fit->history.size() - 1, "iteration"));
    if (fit->starts.size() > 1) parts.push_back("best of " + counted(fit->starts.size(), "start"));
    parts.push_back(counted(fit->evaluations, "evaluation"));
  } else if (!findings.runs.empty()) {
    if (findings.several_experiments()) {
      parts.push_back(counted(findings.runs.size(), "experiment"));
    } else if (!findings.signature.timeless) {
      parts.push_back("reached time " + number(findings.runs.front().end_time, 10));
    }
    const std::string method = printable(findings.method);
    if (!findings.signature.timeless) {
      parts.push_back(counted(findings.steps.count, "step") +
                      (method.empty() ? "" : " (" + method + ")"));
    } else if (!method.empty()) {
      parts.push_back(method);
    }
    if (findings.event_count > 0) parts.push_back(counted(findings.event_count, "event"));
    if (findings.has_gradient() && !result.check) {
      parts.push_back(fmt::format("{} mode", name_of(result.evaluation.derivative)));
    }
  }
  const Seconds& seconds = result.seconds;
  parts.push_back(fmt::format("{:.3f} s", seconds.load + seconds.compile + seconds.solve));
  return fmt::format("  {}\n", fmt::join(parts, ", "));
}

}  // namespace

std::string to_text(const Result& result) {
  const Findings findings(result);
  const std::string& title =
      findings.signature.name.empty() ? result.case_name : findings.signature.name;
  std::string out = fmt::format("{}: {}.\n", printable(title), findings.verdict().headline);
  out += effort(findings);
  const auto paragraph = [&out](const std::string& text) {
    if (!text.empty()) out += '\n' + text;
  };

  if (findings.objective) paragraph("  Objective  " + number(*findings.objective, 10) + '\n');
  if (result.check) {
    paragraph(derivative_check_table(*result.check, most_parameters).text());
    // A plasma's rows are in order of importance, so the first few say enough.
    const std::size_t rows =
        findings.plasma() ? most_outputs + result.check->derivatives.size() : most_parameters;
    paragraph(step_check_table(*result.check, std::min(rows, most_parameters)).text());
    return out;
  }
  if (findings.fitted() || findings.has_gradient()) {
    paragraph(parameter_table(findings, Detail::brief, most_parameters).text());
    paragraph(family_table(findings, most_parameters).text());
  }
  if (result.certificate && findings.objective)
    paragraph("  " + certificate_text(*result.certificate, *findings.objective) + "\n");
  paragraph(constraint_table(findings, most_parameters).text());
  paragraph(misfit_table(findings).text());
  // An optimum is judged by the state that it leads to.
  if (result.fit ? findings.optimisation() : !findings.has_gradient()) {
    paragraph(final_table(findings, Detail::brief, most_outputs).text());
    paragraph(marker_table(findings, most_outputs).text());
  }
  return out;
}

}  // namespace saltus::report
