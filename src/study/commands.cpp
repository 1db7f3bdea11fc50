#include "study/commands.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "fit/task.hpp"
#include "march/tangent_cost.hpp"
#include "ode/rewrites/nodes.hpp"
#include "ode/sparsity.hpp"
#include "study/bookmark.hpp"
#include "study/check.hpp"
#include "study/sample.hpp"
#include "study/smoothing.hpp"
#include "study/steering.hpp"
#include "study/stopwatch.hpp"

namespace saltus::study {
namespace {

using march::Derivative;
using march::Status;

void append(std::vector<std::string>& to, const std::vector<std::string>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

// Evaluates at `result.values`, with the trace that the result files show.
void evaluate(const Case& study, Derivative derivative, const Control& control,
              report::Result& result) {
  march::Problem problem = result.problem;
  // The trace is spaced for the whole span, which a free stop may be far short of.
  if (const std::optional<fit::Moment> stop = constraints_of(study).stop) {
    march::Experiment& run = problem.experiments[0];
    run.stop = std::min(*run.stop, std::lerp(*run.start, stop->at(result.values), 1.25));
  }
  march::Evaluator evaluator(std::move(problem), control);
  // The evaluator ends here, so its traces need no copy.
  result.evaluation = std::move(const_cast<march::Evaluation&>(
      evaluator.evaluate(result.values, {derivative, true, study.trace_interval})));
  result.cells = evaluator.cells();
  result.status = result.evaluation.status;
  result.failure = result.evaluation.failure;
}

// What every command does around its own work: the times, the warnings, and errors' places.
template <class Work>
report::Result perform(const char* command, const Case& study, const Control& control,
                       const Work& work) {
  report::Result result;
  result.command = command;
  result.case_name = study.file.filename().string();
  result.settings = study.settings;
  result.overrides = study.overrides;
  if (const march::Loss& loss = study.problem.loss; loss.kind != march::Loss::Kind::squares) {
    result.settings.push_back({"fit.loss_scale", loss.scale});
  }
  result.problem = study.problem;
  result.values = study.problem.start_values();
  result.confidence = study.fit.confidence;
  result.warnings = study.warnings;
  result.configuration = study.configuration;
  result.stitch = study.stitch;

  const march::Model& model = *study.problem.model;
  const double compiled_before = model.compile_seconds();
  const Stopwatch stopwatch;
  try {
    work(result);
    // A fit's best point is judged even after a cancellation.
    add_steering(study, result.fit ? Control{} : control, result);
  } catch (const InputError& error) {
    if (!error.where().file.empty()) throw;
    throw InputError({study.file.string()}, error.message());
  }
  result.seconds.load = study.load_seconds;
  if (const auto* equations = dynamic_cast<const ode::HasJacobian*>(&model)) {
    if (const auto used = equations->used_jacobian())
      result.jacobian = {used->nonzeros, used->colours};
  }
  result.seconds.compile += model.compile_seconds();
  result.seconds.solve =
      std::max(0.0, stopwatch.seconds() - (result.seconds.compile - compiled_before));

  if (study.view) {
    result.solid = study.view(result);
    result.solid->interval = study.trace_interval;
  }
  append(result.warnings, result.evaluation.warnings);
  if (result.evaluation.derivative != Derivative::none) {
    append(result.warnings, result.evaluation.doubts);
  }
  std::unordered_set<std::string> seen;
  std::erase_if(result.warnings,
                [&](const std::string& text) { return !seen.insert(text).second; });
  return result;
}

void suggest_segments(const Case& study, report::Result& result) {
  const march::Experiment& first = study.problem.experiments[0];
  if (study.segments > 1 || study.steering || !first.final_terms.empty()) return;
  try {
    ode::with_nodes(*study.problem.model);
  } catch (const InputError&) {
    return;
  }
  result.warnings.emplace_back(
      "The run does not follow the measurements. If the model oscillates or is unstable, multiple "
      "shooting may find them: try --set fit.segments=20.");
}

void minimise(const Case& study, const Control& control, report::Result& result) {
  fit::Options options = study.fit;
  options.control = control;
  result.settings.push_back({"fit.starts", std::uint64_t{options.starts}});
  if (options.starts > 1) result.settings.push_back({"fit.seed", options.seed});
  result.settings.push_back({"fit.absolute_sigma", options.absolute_sigma});
  fit::Task task{
      .constraints = constraints_of(study), .segments = study.segments, .ranks = study.ranks};
  if (study.bookmark != nullptr) {
    task.trail = study.bookmark->next_stage();
    if (study.bookmark->has_resumed()) result.settings.push_back({"fit.resumed", true});
  }
  if (study.segments > 1) {
    result.settings.push_back({"fit.segments", std::uint64_t{study.segments}});
    task.segmented = ode::with_nodes(*study.problem.model);
  }
  fit::Solution solution = fit::solve(study.problem, options, task);
  const fit::Summary& summary = result.fit.emplace(std::move(solution.summary));
  result.constraints = std::move(solution.standings);
  if (solution.joined) result.problem = *solution.joined;
  append(result.warnings, summary.warnings);
  if (study.ranks != nullptr) append(result.warnings, study.ranks->complaints());
  if (solution.lost) suggest_segments(study, result);
  const bool has_point = summary.objective.has_value();
  if (has_point) result.values = summary.values();

  // The best point's trace is wanted even after a cancellation.
  const Control last = has_point ? Control{nullptr, control.progress} : control;
  if (has_point && summary.outcome != fit::Outcome::interrupted && !solution.joined) {
    const bool jacobian = summary.method != fit::Method::lbfgsb;
    evaluate(study, jacobian ? Derivative::tangent : Derivative::cheapest, last, result);
    if (result.status == Status::failed) {
      result.warnings.push_back("the gradient at the best point is not known: " + result.failure);
    }
  }
  if (result.evaluation.runs.empty() || result.status == Status::failed) {
    evaluate(study, Derivative::none, last, result);
  }
  if (solution.joined) {
    for (march::Run& run : result.evaluation.runs) {
      std::erase_if(run.events, [](const march::Event& event) { return event.cause == "input"; });
    }
    if (summary.outcome == fit::Outcome::converged) result.warnings.push_back(summary.reason);
  }

  switch (summary.outcome) {
    case fit::Outcome::converged:
      break;
    case fit::Outcome::stalled:
      if (result.status == Status::ok) result.status = Status::stalled;
      result.warnings.push_back("the fit did not converge: " + summary.reason);
      break;
    case fit::Outcome::interrupted:
      result.status = Status::interrupted;
      break;
    case fit::Outcome::failed:
    case fit::Outcome::infeasible:
      result.status = Status::failed;
      result.failure = summary.reason;
      break;
  }
}

// Each final constraint takes the place of the objective in turn.
void check_constraints(const Case& study, const Control& control, report::Result& result) {
  for (const fit::Constraint& constraint : constraints_of(study).list) {
    if (constraint.path || !result.check || !result.check->passed) continue;
    Case alone = study;
    for (march::Experiment& experiment : alone.problem.experiments) {
      experiment.measurements.clear();
      experiment.final_terms = {constraint.gap};
    }
    report::Result part;
    part.problem = alone.problem;
    part.values = result.values;
    evaluate(alone, Derivative::tangent, control, part);
    if (part.evaluation.usable()) complete_check(alone, control, part);
    for (report::DerivativeCheck row : part.check.value_or(report::Check{}).derivatives) {
      row.name = constraint.text + " by " + row.name;
      result.check->derivatives.push_back(std::move(row));
    }
    if (part.status == Status::ok || part.status == Status::stalled) continue;
    result.check->passed = false;
    result.status = part.status;
    if (!part.failure.empty()) result.failure = "for '" + constraint.text + "', " + part.failure;
  }
}

// The result of a fit that was cancelled in an earlier stage, whose best point is the start.
report::Result keep_start(const Case& study, const Control& control) {
  return perform("fit", study, {nullptr, control.progress}, [&](report::Result& result) {
    evaluate(study, Derivative::none, {nullptr, control.progress}, result);
    fit::Summary& summary = result.fit.emplace();
    summary.outcome = fit::Outcome::interrupted;
    summary.reason = "It was interrupted on a smoothed model.";
    if (result.evaluation.usable()) summary.objective = result.evaluation.objective;
    for (std::size_t j = 0; j < result.values.size(); ++j)
      summary.estimates.push_back({.name = study.problem.label(j), .value = result.values[j]});
    result.status = Status::interrupted;
  });
}

}  // namespace

void require_objective(const Case& study) {
  if (study.has_objective()) return;
  throw InputError("there is no objective; add measurements under [data], or an [objective]");
}

void require_free(const Case& study) {
  if (!study.problem.free.empty()) return;
  const auto& parameters = study.problem.model->signature().parameters;
  const auto example = std::ranges::find_if(parameters, &march::Parameter::continuous);
  if (example == parameters.end()) {
    throw InputError("no parameter is free, and the model has none to free; declare one in it");
  }
  throw InputError(fmt::format(
      "no parameter is free; free one with a table under [parameters], as in {} = {{ value = {} }}",
      example->name.find('.') == std::string::npos ? example->name : '"' + example->name + '"',
      example->value.value_or(1)));
}

report::Result run(const Case& study, const Control& control) {
  return perform("run", study, control, [&](report::Result& result) {
    evaluate(study, Derivative::none, control, result);
  });
}

report::Result grad(const Case& study, Derivative mode, const Control& control) {
  return perform("grad", study, control, [&](report::Result& result) {
    require_free(study);
    require_objective(study);
    evaluate(study, mode, control, result);
  });
}

report::Result fit(const Case& study, const Control& control) {
  if (!study.widths.empty()) {
    const Stopwatch stopwatch;
    const Case last = fit_smoothed(study, control);
    const double seconds = stopwatch.seconds();
    report::Result result = control.cancelled() ? keep_start(last, control) : fit(last, control);
    result.seconds.solve += seconds;
    return result;
  }
  return perform("fit", study, control, [&](report::Result& result) {
    require_free(study);
    if (!study.steering || study.steering->constraints.empty()) require_objective(study);
    minimise(study, control, result);
  });
}

report::Result check(const Case& study, const Control& control) {
  // Each parameter's finite difference takes some twenty runs.
  constexpr std::size_t most_checked = 20;
  constexpr std::size_t sampled = 8;
  const std::size_t count = study.problem.free.size();
  if (count > most_checked * march::cheap_tangents(*study.problem.model) && study.has_objective()) {
    Case sample = study;
    sample.problem = with_sample_free(study.problem, sampled, study.fit.seed);
    sample.settings.push_back({"fit.seed", study.fit.seed});
    sample.warnings.push_back(fmt::format(
        "only {} of the {} free parameters are checked, drawn at random; another fit.seed draws "
        "others",
        sampled, count));
    return check(sample, control);
  }
  return perform("check", study, control, [&](report::Result& result) {
    const bool free = !study.problem.free.empty();
    if (free && !study.has_objective()) {
      result.warnings.emplace_back(
          "there is no objective, so no derivative is checked; add [data] or an [objective]");
    }
    const bool derivatives = free && study.has_objective();
    evaluate(study, derivatives ? Derivative::tangent : Derivative::none, control, result);
    if (result.evaluation.usable()) complete_check(study, control, result);
    if (free) check_constraints(study, control, result);
  });
}

}  // namespace saltus::study
