#include "report/tables.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include "report/axis.hpp"
#include "report/format.hpp"
#include "report/solid_trace.hpp"

namespace saltus::report {
namespace {

constexpr auto name = Column::Kind::name;
constexpr auto text = Column::Kind::text;
constexpr auto alert = Column::Kind::alert;

std::string only_if(bool wanted, const std::string& cell) { return wanted ? cell : std::string(); }

std::string experiment_cell(const Findings& findings, std::size_t experiment) {
  return findings.several_experiments() ? findings.experiment_names[experiment] : std::string();
}

std::string bounds_cell(const ParameterFinding& parameter) {
  const bool low = std::isfinite(parameter.min);
  const bool high = std::isfinite(parameter.max);
  if (low && high) return number(parameter.min) + " to " + number(parameter.max);
  if (low) return "≥ " + number(parameter.min);
  return high ? "≤ " + number(parameter.max) : "";
}

std::string interval_cell(const ParameterFinding& parameter) {
  if (!parameter.profile) return {};
  const auto& [lower, upper] = *parameter.profile;
  if (lower && upper) {
    // The nearer end sets the digits: a profile can be very lopsided.
    const double near = std::min(parameter.value - *lower, *upper - parameter.value);
    const Precision precision(parameter.value, (near > 0 ? near : *upper - *lower) / 2);
    return precision(*lower) + " to " + precision(*upper);
  }
  if (lower) return "above " + number(*lower);
  return upper ? "below " + number(*upper) : "no limit";
}

/// The correlation of each residual with the next, about zero. Independent noise gives about 0.
std::string serial_correlation_cell(const std::vector<double>& residuals, double rms) {
  constexpr std::size_t fewest = 8;
  if (residuals.size() < fewest || !(rms > 0) || !std::isfinite(rms)) return {};
  double sum = 0;
  for (std::size_t i = 1; i < residuals.size(); ++i) {
    sum += (residuals[i] / rms) * (residuals[i - 1] / rms);
  }
  const double correlation = sum / static_cast<double>(residuals.size());
  return fmt::format("{:.2f}", std::abs(correlation) < 0.005 ? 0 : correlation);
}

/// A plasma has over a hundred outputs, so those that a physicist asks for first go first.
std::vector<std::size_t> by_importance(const Findings& findings) {
  constexpr auto leading = std::to_array<std::string_view>({"Ip",
                                                            "Q_fusion",
                                                            "P_fusion",
                                                            "P_aux_total",
                                                            "W_thermal_total",
                                                            "tau_E",
                                                            "H98",
                                                            "beta_N",
                                                            "q_min",
                                                            "q95",
                                                            "T_e_volume_avg",
                                                            "n_e_line_avg",
                                                            "T_i_volume_avg",
                                                            "fgw_n_e_line_avg",
                                                            "P_alpha_total",
                                                            "P_ohmic_e",
                                                            "P_SOL_total",
                                                            "P_LH",
                                                            "E_fusion",
                                                            "f_bootstrap",
                                                            "f_non_inductive",
                                                            "v_loop_lcfs",
                                                            "li3",
                                                            "beta_pol"});
  std::vector<std::size_t> order = findings.outputs;
  if (!findings.plasma()) return order;
  std::ranges::stable_sort(order, {}, [&](std::size_t i) {
    return std::ranges::find(leading, findings.signature.outputs[i].name) - leading.begin();
  });
  return order;
}

/// "E.factor" for "E.factor[17]". Empty for a name that does not end in an index.
std::string_view family_of(std::string_view label) {
  const std::size_t open = label.rfind('[');
  return open != std::string_view::npos && label.ends_with(']') ? label.substr(0, open) : "";
}

using Families = std::map<std::string_view, std::vector<const ParameterFinding*>>;

Families large_families(const Findings& findings) {
  constexpr std::size_t most_listed = 40;
  constexpr std::size_t fewest_members = 10;
  Families families;
  if (findings.parameters.size() <= most_listed) return families;
  for (const ParameterFinding& parameter : findings.parameters) {
    families[family_of(parameter.label)].push_back(&parameter);
  }
  std::erase_if(families, [](const Families::value_type& family) {
    return family.first.empty() || family.second.size() < fewest_members;
  });
  return families;
}

std::string range_cell(Range range, int digits) {
  if (range.empty()) return {};
  return number(range.low, digits) + " to " + number(range.high, digits);
}

}  // namespace

Table family_table(const Findings& findings, std::size_t limit) {
  Table table{{{"Parameters", name},
               {"Count"},
               {findings.result.fit && !findings.fitted() ? "Starts" : "Values"},
               {"Mean"},
               {"Unit", text},
               {"Std. errors"},
               {"Gradients"},
               {"Note", alert}}};
  for (const auto& [family, members] : large_families(findings)) {
    Range values, errors, gradients;
    double sum = 0;
    std::size_t at_bound = 0;
    std::size_t undetermined = 0;
    bool finite = true;
    for (const ParameterFinding* member : members) {
      sum += member->value;
      values.include(member->value);
      if (member->std_error) errors.include(*member->std_error);
      if (member->gradient && !findings.fitted()) gradients.include(*member->gradient);
      finite &= std::isfinite(member->gradient.value_or(0));
      at_bound += member->at_bound ? 1 : 0;
      undetermined += member->unidentifiable ? 1 : 0;
    }
    std::vector<std::string> notes;
    if (at_bound > 0) notes.push_back(fmt::format("{} at a bound", at_bound));
    if (undetermined > 0) notes.push_back(fmt::format("{} not determined", undetermined));
    if (!finite) notes.emplace_back("not every gradient is finite");
    table.add(limit, {std::string(family) + "[…]", std::to_string(members.size()),
                      range_cell(values, 4), number(sum / static_cast<double>(members.size()), 4),
                      members.front()->unit, range_cell(errors, 2), range_cell(gradients, 4),
                      fmt::format("{}", fmt::join(notes, ", "))});
  }
  return table;
}

Table parameter_table(const Findings& findings, Detail detail, std::size_t limit) {
  const bool full = detail == Detail::full;
  const bool fitted = findings.fitted();
  Table table{{{"Parameter", name},
               {findings.result.fit && !fitted ? "Start" : "Value"},
               {"Std. error"},
               {"Unit", text},
               {number(100 * findings.result.confidence) + "% interval"},
               {"Note", alert},
               {"Start"},
               {"Bounds"},
               {"Gradient"},
               {"Description", text}}};
  const Families families = large_families(findings);
  for (const ParameterFinding& parameter : findings.parameters) {
    if (families.contains(family_of(parameter.label))) continue;
    std::string value = number(parameter.value, fitted ? 6 : 10);
    std::string error;
    if (parameter.std_error) {
      const Precision precision(parameter.value, *parameter.std_error);
      // Rounded to the digits of a far larger error, any value would read as 0.
      const bool drowned = std::abs(parameter.value) < *parameter.std_error / 10;
      value = drowned ? number(parameter.value, 2) : precision(parameter.value);
      const bool tiny = *parameter.std_error <= 1e-11 * std::abs(parameter.value);
      error = "± " + (tiny ? number(*parameter.std_error, 2) : precision(*parameter.std_error));
    }
    const bool show_gradient = parameter.gradient && (full || !fitted);
    table.add(limit, {parameter.label, value, error, parameter.unit, interval_cell(parameter),
                      parameter.flags(), only_if(fitted, number(parameter.start)),
                      only_if(full, bounds_cell(parameter)),
                      show_gradient ? number(*parameter.gradient, fitted ? 2 : 10) : "",
                      only_if(full, parameter.description)});
  }
  return table;
}

Table residual_table(const Findings& findings, std::size_t limit) {
  Table table{{{"Output", name},
               {"Experiment", text},
               {"Points"},
               {"RMS"},
               {"Mean"},
               {"Largest"},
               {"Unit", text},
               {"Largest at"},
               {"Serial correlation"}}};
  for (const Comparison& comparison : findings.comparisons) {
    const std::vector<double>& residuals = comparison.residual;
    if (residuals.empty()) continue;
    const double rms = root_mean_square(residuals);
    const double mean = std::accumulate(residuals.begin(), residuals.end(), 0.0) /
                        static_cast<double>(residuals.size());
    const auto worst =
        std::ranges::max_element(residuals, {}, [](double r) { return std::abs(r); });
    const auto at = static_cast<std::size_t>(worst - residuals.begin());
    std::string place = number(comparison.time[at], 10);
    if (!comparison.radius.empty()) place += " s, ρ = " + number(comparison.radius[at]);
    table.add(limit,
              {comparison.name, experiment_cell(findings, comparison.experiment),
               std::to_string(residuals.size()), number(rms, 4), number(mean, 4), number(*worst, 4),
               comparison.unit, place, serial_correlation_cell(residuals, rms)});
  }
  return table;
}

Table final_table(const Findings& findings, Detail detail, std::size_t limit) {
  Table table{{{"Output", name},
               {"Experiment", text},
               {"Final value"},
               {"Unit", text},
               {"Description", text}}};
  for (const std::size_t i : by_importance(findings)) {
    // The page has a table for them.
    if (detail == Detail::full && is_frequency(findings, i)) continue;
    const march::Variable& output = findings.signature.outputs[i];
    for (std::size_t e = 0; e < findings.runs.size(); ++e) {
      if (findings.runs[e].final.empty()) continue;
      table.add(limit, {output.name, experiment_cell(findings, e),
                        number(findings.runs[e].final[i], detail == Detail::full ? 10 : 8),
                        output.unit, only_if(detail == Detail::full, output.description)});
    }
  }
  return table;
}

Table event_table(const Findings& findings, std::size_t limit) {
  Table table{{{"Experiment", text}, {"Event"}, {"Time"}, {"Since the last"}, {"Cause", name}}};
  // The last events show chatter, or what led to a failure, so they are kept too.
  const std::size_t tail = limit / 4;
  std::size_t seen = 0;
  for (std::size_t e = 0; e < findings.runs.size(); ++e) {
    const std::vector<march::Event>& events = findings.runs[e].events;
    for (std::size_t i = 0; i < events.size(); ++i, ++seen) {
      if (seen >= limit - tail && seen + tail < findings.event_count) {
        if (table.left_out++ == 0) table.rows.push_back({"", "⋮", "", "", ""});
        continue;
      }
      table.rows.push_back(
          {experiment_cell(findings, e), std::to_string(i + 1), number(events[i].time, 12),
           i > 0 ? number(events[i].time - events[i - 1].time) : "", events[i].cause});
    }
  }
  return table;
}

Table start_table(const Findings& findings, std::size_t limit) {
  constexpr std::size_t most_parameters = 8;
  const std::vector<fit::Start>& starts = findings.result.fit->starts;
  const std::size_t shown =
      findings.parameters.size() <= most_parameters ? findings.parameters.size() : 0;
  Table table{{{"Start"}, {"Outcome", text}, {"Objective"}}};
  for (std::size_t i = 0; i < shown; ++i) table.columns.push_back({findings.parameters[i].label});

  std::vector<std::size_t> order(starts.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::ranges::stable_sort(order, {},
                           [&](std::size_t s) { return starts[s].objective.value_or(HUGE_VAL); });
  for (const std::size_t s : order) {
    const fit::Start& start = starts[s];
    std::vector<std::string> row{std::to_string(s + 1), std::string(name_of(start.outcome)),
                                 start.objective ? number(*start.objective, 8) : ""};
    for (std::size_t i = 0; i < shown; ++i) {
      row.push_back(start.objective && i < start.values.size() ? number(start.values[i], 4) : "");
    }
    table.add(limit, std::move(row));
  }
  return table;
}

Table strongest_correlations(const Findings& findings, std::size_t limit) {
  const std::vector<double>& matrix = findings.result.fit->correlation;
  const std::size_t count = findings.parameters.size();
  std::vector<std::size_t> pairs;
  for (std::size_t k = 0; k < matrix.size(); ++k) {
    if (k / count < k % count && std::isfinite(matrix[k])) pairs.push_back(k);
  }
  std::ranges::stable_sort(pairs, {}, [&](std::size_t k) { return -std::abs(matrix[k]); });
  Table table{{{"Parameter", name}, {"With", name}, {"Correlation"}}};
  for (const std::size_t k : pairs) {
    table.add(limit, {findings.parameters[k / count].label, findings.parameters[k % count].label,
                      fmt::format("{:.4f}", matrix[k])});
  }
  return table;
}

Table derivative_check_table(const Check& check, std::size_t limit) {
  Table table{{{"Parameter", name},
               {"Tangent"},
               {"Adjoint"},
               {"Finite difference"},
               {"Its error"},
               {"Verdict", alert}}};
  std::vector<DerivativeCheck> rows = check.derivatives;
  if (rows.size() > limit) std::ranges::stable_sort(rows, {}, &DerivativeCheck::agrees);
  for (const DerivativeCheck& row : rows) {
    table.add(limit, {row.name, number(row.tangent, 10), number(row.adjoint, 10),
                      row.difference ? number(*row.difference, 10) : "not available",
                      only_if(row.difference.has_value(), number(row.difference_error, 2)),
                      row.one_sided ? "one side" : only_if(!row.agrees, "disagree")});
  }
  return table;
}

Table step_check_table(const Check& check, std::size_t limit) {
  Table table{{{"Quantity", name},
               {"Value"},
               {check.refinement.empty() ? "Refined" : "With " + check.refinement},
               {"Change"},
               {"Relative"}}};
  for (const StepCheck& row : check.step_errors) {
    const bool gives_way = row.value == row.refined && check.step_errors.size() > limit;
    table.add(gives_way ? 0 : limit, {row.name, number(row.value, 10), number(row.refined, 10),
                                      number(std::abs(row.value - row.refined), 2),
                                      number(relative_difference(row.value, row.refined), 2)});
  }
  return table;
}

}  // namespace saltus::report
