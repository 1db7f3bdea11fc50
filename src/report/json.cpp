// result.json. The library writes a number that is not finite as null.
#include <cmath>
#include <utility>

#include "report/findings.hpp"
#include "report/json_object.hpp"
#include "report/steering.hpp"
#include "report/write.hpp"

namespace saltus::report {
namespace {

Json or_null(std::optional<double> value) { return value ? Json(*value) : Json(); }

Json steps_json(const march::StepCounts& steps) {
  return {{"count", steps.count}, {"stalled", steps.stalled}, {"max_residual", steps.max_residual}};
}

Object rms_json(const Findings& findings, std::optional<std::size_t> experiment) {
  Object rms;
  for (const Misfit& misfit : findings.misfits(experiment)) {
    rms.add(misfit.name, misfit.rms);
  }
  return rms;
}

void add_run(Object& json, const Findings& findings, const march::Run& run) {
  json.add("end_time", run.end_time);
  if (!run.final.empty()) {
    Object final;
    for (const std::size_t i : findings.outputs) {
      final.add(findings.signature.outputs[i].name, run.final[i]);
    }
    json.add("final", final.take());
  }
  Json events = Json::array();
  for (const march::Event& event : run.events) {
    events.push_back({{"time", event.time}, {"cause", event.cause}});
  }
  json.add("events", std::move(events));
}

Json experiments_json(const Findings& findings) {
  Json list = Json::array();
  for (std::size_t e = 0; e < findings.experiment_names.size(); ++e) {
    Object experiment;
    experiment.add("name", findings.experiment_names[e]);
    if (e < findings.runs.size()) {
      const march::Run& run = findings.runs[e];
      experiment.add_unless_empty("rms", rms_json(findings, e));
      add_run(experiment, findings, run);
      if (!run.method.empty()) experiment.add("method", run.method);
      experiment.add("steps", steps_json(run.steps));
    }
    list.push_back(experiment.take());
  }
  return list;
}

Object correlation_json(const Findings& findings) {
  const std::vector<double>& matrix = findings.result.fit->correlation;
  const std::size_t count = findings.parameters.size();
  Object rows;
  if (matrix.size() != count * count) return rows;
  for (std::size_t i = 0; i < count; ++i) {
    Object row;
    for (std::size_t j = 0; j < count; ++j) {
      const double value = matrix[i * count + j];
      if (std::isfinite(value)) row.add(findings.parameters[j].label, value);
    }
    rows.add_unless_empty(findings.parameters[i].label, std::move(row));
  }
  return rows;
}

void add_uncertainty(Object& json, const Findings& findings) {
  const fit::Summary& fit = *findings.result.fit;
  Object errors;
  Object intervals;
  Json at_bound = Json::array();
  for (const ParameterFinding& parameter : findings.parameters) {
    if (parameter.std_error) errors.add(parameter.label, *parameter.std_error);
    if (const auto& profile = parameter.profile) {
      intervals.add(parameter.label,
                    Json::array({or_null(profile->lower), or_null(profile->upper)}));
    }
    if (parameter.at_bound) at_bound.push_back(parameter.label);
  }
  json.add_unless_empty("std_error", std::move(errors));
  // An empty list is a claim, which a fit that was cut short cannot make.
  if (fit.outcome != fit::Outcome::interrupted || !fit.unidentifiable.empty()) {
    json.add("unidentifiable", fit.unidentifiable);
  }
  json.add("at_bound", std::move(at_bound));
  if (Json profile = intervals.take(); !profile.empty()) {
    json.add("profile", std::move(profile));
    json.add("confidence", findings.result.confidence);
  }
  json.add_unless_empty("correlation", correlation_json(findings));
}

Json start_json(const Findings& findings, const fit::Start& start) {
  Object json;
  json.add("outcome", name_of(start.outcome));
  if (start.objective) {
    json.add("objective", *start.objective);
    Object values;
    for (std::size_t i = 0; i < start.values.size(); ++i) {
      values.add(findings.parameters[i].label, start.values[i]);
    }
    json.add_unless_empty("parameters", std::move(values));
  }
  return json.take();
}

Json fit_json(const Findings& findings) {
  const fit::Summary& fit = *findings.result.fit;
  Object json;
  json.add("outcome", name_of(fit.outcome));
  json.add("reason", fit.reason);
  json.add("method", name_of(fit.method));
  json.add("loss", name_of(findings.result.problem.loss.kind));
  json.add("iterations", fit.history.empty() ? 0 : fit.history.size() - 1);
  json.add("evaluations", fit.evaluations);
  json.add("failed_evaluations", fit.failed_evaluations);
  if (fit.noise_scale) json.add("noise_scale", *fit.noise_scale);
  json.add("history", fit.history);
  Json starts = Json::array();
  for (const fit::Start& start : fit.starts) starts.push_back(start_json(findings, start));
  json.add("starts", std::move(starts));
  return json.take();
}

Object controls_json(const Result& result) {
  Object controls;
  for (const ControlCurve& curve : result.controls) {
    controls.add(curve.name, {{"hold", curve.hold == march::Hold::linear ? "linear" : "step"},
                              {"time", curve.time},
                              {"value", curve.value}});
  }
  return controls;
}

Json constraints_json(const Findings& findings) {
  Json list = Json::array();
  for (const fit::Standing& row : findings.result.constraints) {
    Object json;
    json.add("constraint", row.text);
    json.add("kind", row.path ? "path" : "final");
    if (findings.several_experiments()) {
      json.add("experiment", findings.experiment_names[row.experiment]);
    }
    json.add("state", state_of(row));
    json.add("time", row.time);
    json.add("left", row.left);
    json.add("right", row.right);
    json.add("violation", row.violation);
    if (row.multiplier) json.add("multiplier", *row.multiplier);
    list.push_back(json.take());
  }
  return list;
}

Json check_json(const Check& check) {
  Object derivatives;
  for (const DerivativeCheck& row : check.derivatives) {
    Json entry = {{"tangent", row.tangent}, {"adjoint", row.adjoint}};
    if (row.difference) {
      entry["difference"] = *row.difference;
      entry["difference_error"] = row.difference_error;
    }
    entry["agrees"] = row.agrees;
    if (row.one_sided) entry["one_sided"] = true;
    derivatives.add(row.name, std::move(entry));
  }
  Object step_errors;
  for (const StepCheck& row : check.step_errors) {
    step_errors.add(row.name, {{"value", row.value},
                               {"refined", row.refined},
                               {"error", std::abs(row.value - row.refined)}});
  }
  Object json;
  json.add("passed", check.passed);
  json.add_unless_empty("derivatives", std::move(derivatives));
  if (!check.refinement.empty()) json.add("refinement", check.refinement);
  json.add_unless_empty("step_errors", std::move(step_errors));
  return json.take();
}

}  // namespace

std::string to_json(const Result& result) {
  const Findings findings(result);
  Object json;
  json.add("format", format_version);
  json.add("status", findings.status());
  if (findings.interrupted()) json.add("interrupted", true);
  if (!result.failure.empty()) json.add("failure", result.failure);
  json.add("version", SALTUS_REPORT_VERSION);
  json.add("command", result.command);
  json.add("case", result.case_name);
  json.add("model", findings.signature.name);
  if (findings.objective) json.add("objective", *findings.objective);

  Object gradient;
  Object parameters;
  for (const ParameterFinding& parameter : findings.parameters) {
    if (parameter.gradient) gradient.add(parameter.label, *parameter.gradient);
    // A fit that found nothing must not pass off its start as an estimate.
    if (!result.fit || findings.fitted()) parameters.add(parameter.label, parameter.value);
  }
  json.add_unless_empty("gradient", std::move(gradient));
  if (findings.has_gradient()) json.add("mode", name_of(result.evaluation.derivative));
  json.add_unless_empty("parameters", std::move(parameters));
  json.add_unless_empty("controls", controls_json(result));
  if (!result.constraints.empty()) json.add("constraints", constraints_json(findings));
  if (findings.fitted()) add_uncertainty(json, findings);
  json.add_unless_empty("rms", rms_json(findings, {}));
  if (result.fit) json.add("fit", fit_json(findings));
  if (const auto& proved = result.certificate) {
    json.add("lower_bound", proved->floor);
    json.add("global", {{"certified", proved->is_closed},
                        {"boxes", proved->boxes},
                        {"seconds", proved->seconds},
                        {"gaps", proved->gaps}});
  }
  if (result.check) json.add("check", check_json(*result.check));

  if (!findings.runs.empty()) {
    add_run(json, findings, findings.runs.front());
    if (findings.several_experiments()) json.add("experiments", experiments_json(findings));
    if (!findings.method.empty()) json.add("method", findings.method);
    json.add("steps", steps_json(findings.steps));
  }
  if (const auto& jacobian = result.jacobian) {
    Json shape = {{"nonzeros", jacobian->nonzeros}};
    if (jacobian->colours > 0) shape["colours"] = jacobian->colours;
    json.add("jacobian", std::move(shape));
  }
  return finish_json(json, result.settings, result.overrides, result.seconds, result.warnings);
}

}  // namespace saltus::report
