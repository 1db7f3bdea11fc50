#include "report/findings.hpp"

#include <algorithm>
#include <cmath>
#include <locale>
#include <map>
#include <numeric>
#include <set>
#include <sstream>
#include <tuple>
#include <utility>

#include "report/format.hpp"

namespace saltus::report {
namespace {

const march::Signature& signature_of(const march::Problem& problem) {
  static const march::Signature none;
  return problem.model ? problem.model->signature() : none;
}

template <class Named>
std::map<std::string_view, std::size_t> index_by_name(const std::vector<Named>& items) {
  std::map<std::string_view, std::size_t> index;
  for (std::size_t i = 0; i < items.size(); ++i) index.emplace(items[i].name, i);
  return index;
}

std::optional<double> objective_of(const Result& result) {
  const auto has_terms = [](const march::Experiment& experiment) {
    return !experiment.measurements.empty() || !experiment.final_terms.empty();
  };
  if (std::ranges::none_of(result.problem.experiments, has_terms)) return {};
  if (result.evaluation.usable() && !result.evaluation.runs.empty()) {
    return result.evaluation.objective;
  }
  // An interrupted fit may have had no time to repeat its best point.
  return result.fit ? result.fit->objective : std::nullopt;
}

std::vector<ParameterFinding> parameters_of(const Result& result) {
  const march::Problem& problem = result.problem;
  const march::Evaluation& evaluation = result.evaluation;
  const auto& declared = signature_of(problem).parameters;
  const auto index = index_by_name(declared);
  std::set<std::string_view> unidentifiable;
  if (result.fit) {
    for (const auto& group : result.fit->unidentifiable) {
      unidentifiable.insert(group.begin(), group.end());
    }
  }

  std::vector<ParameterFinding> rows(problem.free.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const march::FreeParameter& free = problem.free[i];
    ParameterFinding& row = rows[i];
    row.label = problem.label(i);
    row.start = free.value;
    row.value = i < result.values.size() ? result.values[i] : free.value;
    row.min = free.min;
    row.max = free.max;
    row.unidentifiable = unidentifiable.contains(row.label);
    if (const auto found = index.find(free.name); found != index.end()) {
      const march::Parameter& parameter = declared[found->second];
      row.unit = parameter.unit;
      row.description = parameter.description;
      row.min = std::max(row.min, parameter.min);
      row.max = std::min(row.max, parameter.max);
    }
    if (evaluation.usable() && evaluation.derivative != march::Derivative::none &&
        evaluation.gradient.size() == rows.size()) {
      row.gradient = evaluation.gradient[i];
    }
    if (result.fit && result.fit->objective && i < result.fit->estimates.size()) {
      const fit::Estimate& estimate = result.fit->estimates[i];
      row.value = estimate.value;
      row.std_error = estimate.std_error;
      row.profile = estimate.profile;
      row.at_bound = estimate.at_bound;
    }
  }
  return rows;
}

void sort_by_time(Comparison& comparison) {
  const std::vector<double>& radius = comparison.radius;
  if (radius.empty() && std::ranges::is_sorted(comparison.time)) return;
  std::vector<std::size_t> order(comparison.time.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::ranges::stable_sort(order, {}, [&](std::size_t i) {
    return std::pair(comparison.time[i], radius.empty() ? 0 : radius[i]);
  });
  for (auto* values :
       {&comparison.time, &comparison.radius, &comparison.measured, &comparison.residual}) {
    const std::vector<double> unsorted = *values;
    for (std::size_t i = 0; i < unsorted.size(); ++i) (*values)[i] = unsorted[order[i]];
  }
}

/// An output such as "T_e(0.35)": one point of a profile.
struct Probe {
  std::size_t first_output = 0;  ///< Of the same profile.
  std::string profile;
  double radius = 0;
};

std::map<std::size_t, Probe> probes_of(const std::vector<march::Variable>& outputs) {
  std::map<std::size_t, Probe> probes;
  std::map<std::string, std::size_t> first;
  std::istringstream text;
  text.imbue(std::locale::classic());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const std::string& name = outputs[i].name;
    const std::size_t open = name.find('(');
    if (open == std::string::npos) continue;
    Probe probe{.profile = name.substr(0, open)};
    text.clear();
    text.str(name.substr(open + 1));
    if (std::string rest; !(text >> probe.radius >> rest) || rest != ")" || !text.eof()) continue;
    probe.first_output = first.emplace(probe.profile, i).first->second;
    probes.emplace(i, std::move(probe));
  }
  return probes;
}

std::vector<Comparison> comparisons_of(const Result& result) {
  const auto& outputs = signature_of(result.problem).outputs;
  const auto index = index_by_name(outputs);
  const auto& arrays = signature_of(result.problem).arrays;
  const auto& residuals = result.evaluation.residuals;
  const bool simulated = result.evaluation.usable() && residuals.size() == result.cells.size();
  const auto probes =
      result.configuration.empty() ? std::map<std::size_t, Probe>() : probes_of(outputs);

  std::map<std::pair<std::size_t, std::size_t>, Comparison> grouped;
  for (std::size_t i = 0; i < result.cells.size(); ++i) {
    const march::Cell& cell = result.cells[i];
    const march::Measurement& measurement =
        result.problem.experiments[cell.experiment].measurements[cell.measurement];
    const auto found = index.find(measurement.output);
    if (found == index.end()) continue;
    const auto probe = probes.find(found->second);
    const bool radial = probe != probes.end();
    if (!radial && outputs[found->second].hidden) continue;
    const std::size_t output = radial ? probe->second.first_output : found->second;
    Comparison& comparison = grouped[{cell.experiment, output}];
    comparison.experiment = cell.experiment;
    comparison.output = output;
    comparison.name = radial ? probe->second.profile : measurement.output;
    if (radial) comparison.radius.push_back(probe->second.radius);
    comparison.time.push_back(measurement.time[cell.row]);
    comparison.measured.push_back(measurement.value[cell.row]);
    if (simulated) comparison.residual.push_back(residuals[i] * measurement.sigma);
  }

  std::vector<Comparison> comparisons;
  comparisons.reserve(grouped.size());
  for (auto& [key, comparison] : grouped) {
    sort_by_time(comparison);
    const auto array = std::ranges::find(arrays, comparison.name, &march::ArrayOutput::name);
    const bool radial = !comparison.radius.empty() && array != arrays.end();
    comparison.unit = radial ? array->unit : outputs[comparison.output].unit;
    comparisons.push_back(std::move(comparison));
  }
  return comparisons;
}

}  // namespace

std::string ParameterFinding::flags() const {
  if (at_bound) return unidentifiable ? "at a bound, not determined" : "at a bound";
  return unidentifiable ? "not determined" : "";
}

Findings::Findings(const Result& source)
    : result(source),
      signature(signature_of(source.problem)),
      runs(source.evaluation.runs),
      objective(objective_of(source)),
      parameters(parameters_of(source)),
      comparisons(comparisons_of(source)) {
  for (std::size_t i = 0; i < signature.outputs.size(); ++i) {
    if (!signature.outputs[i].hidden) outputs.push_back(i);
  }
  if (!objective) {
    for (ParameterFinding& parameter : parameters) parameter.gradient.reset();
  }
  UniqueNames names;
  for (const march::Experiment& experiment : result.problem.experiments) {
    const std::string ordinal = "experiment" + std::to_string(experiment_names.size() + 1);
    experiment_names.push_back(names.claim(experiment.name.empty() ? ordinal : experiment.name));
  }
  std::set<std::string_view> methods;
  for (const march::Run& run : runs) {
    steps.count += run.steps.count;
    steps.stalled += run.steps.stalled;
    // Written so that a NaN, which std::max would drop, stays.
    if (std::isnan(run.steps.max_residual) || run.steps.max_residual > steps.max_residual) {
      steps.max_residual = run.steps.max_residual;
    }
    event_count += run.events.size();
    if (!run.method.empty() && methods.insert(run.method).second) {
      method += (method.empty() ? "" : "; ") + run.method;
    }
  }
}

bool Findings::optimisation() const {
  const auto unmeasured = [](const march::Experiment& each) { return each.measurements.empty(); };
  return result.command == "fit" && std::ranges::all_of(result.problem.experiments, unmeasured);
}

bool Findings::interrupted() const {
  return result.status == march::Status::interrupted ||
         (result.fit && result.fit->outcome == fit::Outcome::interrupted);
}

std::string_view Findings::status() const {
  if (result.status == march::Status::failed) return "failed";
  return result.status == march::Status::ok && !interrupted() ? "ok" : "stalled";
}

Verdict Findings::verdict() const {
  using enum Verdict::Tone;
  const std::string subject = optimisation()              ? "The optimisation"
                              : result.command == "fit"   ? "The fit"
                              : result.command == "check" ? "The check"
                                                          : "The run";
  if (result.fit && result.fit->outcome == fit::Outcome::infeasible) {
    return {bad, subject + " did not meet its constraints"};
  }
  if (result.status == march::Status::failed) return {bad, subject + " failed"};
  if (interrupted()) {
    return {caution,
            subject + " was interrupted" + (fitted() ? "; these are the best values so far" : "")};
  }
  if (result.check && !result.check->passed) return {bad, "The check did not pass"};
  if (result.fit && result.fit->outcome != fit::Outcome::converged) {
    return {caution, subject + " stopped before it converged"};
  }

  if (result.certificate && !result.certificate->is_closed)
    return {caution, subject + " converged, but is not proved global"};

  const std::string done = result.certificate ? subject + " is proved global"
                           : result.fit       ? subject + " converged"
                           : result.check     ? "The check passed"
                           : has_gradient()   ? "The gradient was computed"
                                              : "The run finished";
  if (result.check && result.check->too_coarse) {
    return {caution, result.check->derivatives.empty()
                         ? "The check found the time steps too coarse"
                         : done + ", but the time steps are too coarse"};
  }
  if (steps.stalled > 0) {
    return {caution, done + ", but " + counted(steps.stalled, "step") + " stalled"};
  }
  if (result.fit && !result.fit->unidentifiable.empty()) {
    return {caution, done + ", but the data do not determine every parameter"};
  }
  if (!std::ranges::all_of(result.constraints, &fit::Standing::met)) {
    return {caution, done + ", but not every constraint is met"};
  }
  if (!result.warnings.empty()) {
    return {caution, done + ", with " + counted(result.warnings.size(), "warning")};
  }
  if (result.status == march::Status::stalled) return {caution, subject + " stalled"};
  return {good, done};
}

const Comparison* Findings::comparison(std::size_t experiment, std::size_t output) const {
  const auto key = [](const Comparison& each) { return std::pair(each.experiment, each.output); };
  const std::pair wanted(experiment, output);
  const auto found = std::ranges::lower_bound(comparisons, wanted, {}, key);
  return found != comparisons.end() && key(*found) == wanted ? &*found : nullptr;
}

std::vector<Misfit> Findings::misfits(std::optional<std::size_t> experiment) const {
  std::map<std::tuple<std::size_t, std::string, std::string>, std::vector<double>> pooled;
  for (const Comparison& comparison : comparisons) {
    if (comparison.residual.empty() || (experiment && comparison.experiment != experiment))
      continue;
    auto& residuals = pooled[{comparison.output, comparison.name, comparison.unit}];
    residuals.insert(residuals.end(), comparison.residual.begin(), comparison.residual.end());
  }
  std::vector<Misfit> found;
  found.reserve(pooled.size());
  for (const auto& [key, residuals] : pooled) {
    const auto& [output, name, unit] = key;
    found.push_back({name, unit, root_mean_square(residuals), residuals.size()});
  }
  return found;
}

std::vector<double> Findings::column(std::size_t run, std::size_t output) const {
  const march::Trace& trace = runs[run].trace;
  std::vector<double> values(trace.time.size());
  for (std::size_t row = 0; row < values.size(); ++row) {
    values[row] = trace.values[row * signature.outputs.size() + output];
  }
  return values;
}

History Findings::history(std::size_t run) const {
  const march::Trace none;
  const march::Trace& trace = run < runs.size() ? runs[run].trace : none;
  const std::size_t rows = trace.time.size();
  History found;
  found.time = trace.time;
  for (const march::Axis& axis : signature.axes) found.axes[axis.name] = axis.places;
  for (const std::size_t i : outputs) {
    found.quantities.push_back({signature.outputs[i].name, signature.outputs[i].unit, "",
                                rows > 0 ? column(run, i) : std::vector<double>()});
  }
  std::size_t offset = 0;
  for (const march::ArrayOutput& array : signature.arrays) {
    const march::Axis& axis = signature.axes[array.axis];
    History::Quantity quantity{array.name, array.unit, axis.name};
    quantity.values.reserve(rows * axis.places.size());
    for (std::size_t row = 0; row < rows; ++row) {
      const double* first = trace.arrays.data() + row * (trace.arrays.size() / rows) + offset;
      quantity.values.insert(quantity.values.end(), first, first + axis.places.size());
    }
    offset += axis.places.size();
    found.quantities.push_back(std::move(quantity));
  }
  return found;
}

double root_mean_square(const std::vector<double>& values) {
  double largest = 0;
  for (const double value : values) {
    if (!std::isfinite(value)) return std::abs(value);
    largest = std::max(largest, std::abs(value));
  }
  if (largest == 0) return 0;
  double sum = 0;
  for (const double value : values) sum += (value / largest) * (value / largest);
  return largest * std::sqrt(sum / static_cast<double>(values.size()));
}

double relative_difference(double a, double b) {
  return a == b ? 0 : std::abs(a - b) / std::max(std::abs(a), std::abs(b));
}

std::string_view name_of(fit::Outcome outcome) {
  switch (outcome) {
    case fit::Outcome::converged:
      return "converged";
    case fit::Outcome::stalled:
      return "stalled";
    case fit::Outcome::interrupted:
      return "interrupted";
    case fit::Outcome::infeasible:
      return "infeasible";
    case fit::Outcome::failed:
      break;
  }
  return "failed";
}

std::string_view name_of(fit::Method method) {
  switch (method) {
    case fit::Method::least_squares:
      return "least_squares";
    case fit::Method::lbfgsb:
      return "lbfgsb";
    case fit::Method::ipopt:
      return "ipopt";
    case fit::Method::shooting:
      return "multiple_shooting";
    case fit::Method::automatic:
      break;
  }
  return "automatic";
}

std::string_view name_of(march::Derivative derivative) {
  switch (derivative) {
    case march::Derivative::tangent:
      return "tangent";
    case march::Derivative::adjoint:
      return "adjoint";
    case march::Derivative::cheapest:
      return "cheapest";
    case march::Derivative::none:
      break;
  }
  return "none";
}

std::string_view name_of(march::Loss::Kind loss) {
  switch (loss) {
    case march::Loss::Kind::huber:
      return "huber";
    case march::Loss::Kind::soft_l1:
      return "soft_l1";
    case march::Loss::Kind::cauchy:
      return "cauchy";
    case march::Loss::Kind::squares:
      break;
  }
  return "squares";
}

}  // namespace saltus::report
