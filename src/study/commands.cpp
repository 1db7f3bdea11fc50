#include "study/commands.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "march/tangent_cost.hpp"
#include "study/check.hpp"
#include "study/sample.hpp"
#include "study/stopwatch.hpp"

namespace saltus::study {
namespace {

using march::Derivative;
using march::Status;

void append(std::vector<std::string>& to, const std::vector<std::string>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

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

// Evaluates at `result.values`, with the trace that the result files show.
void evaluate(const Case& study, Derivative derivative, const Control& control,
              report::Result& result) {
  march::Evaluator evaluator(study.problem, control);
  result.evaluation = evaluator.evaluate(result.values, {derivative, true, study.trace_interval});
  result.cells = evaluator.cells();
  result.status = result.evaluation.status;
  result.failure = result.evaluation.failure;
}

// What every command does around its own work: the times, the warnings, and errors' places.
template <class Work>
report::Result perform(const char* command, const Case& study, const Work& work) {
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
  } catch (const InputError& error) {
    if (!error.where().file.empty()) throw;
    throw InputError({study.file.string()}, error.message());
  }
  result.seconds.load = study.load_seconds;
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

void minimise(const Case& study, const Control& control, report::Result& result) {
  fit::Options options = study.fit;
  options.control = control;
  result.settings.push_back({"fit.starts", std::uint64_t{options.starts}});
  if (options.starts > 1) result.settings.push_back({"fit.seed", options.seed});
  result.settings.push_back({"fit.absolute_sigma", options.absolute_sigma});
  const fit::Summary& summary = result.fit.emplace(fit::fit(study.problem, options));
  append(result.warnings, summary.warnings);
  const bool has_point = summary.objective.has_value();
  if (has_point) result.values = summary.values();

  // The best point's trace is wanted even after a cancellation.
  const Control last = has_point ? Control{nullptr, control.progress} : control;
  if (has_point && summary.outcome != fit::Outcome::interrupted) {
    const bool jacobian = summary.method == fit::Method::least_squares;
    evaluate(study, jacobian ? Derivative::tangent : Derivative::cheapest, last, result);
    if (result.status == Status::failed) {
      result.warnings.push_back("the gradient at the best point is not known: " + result.failure);
    }
  }
  if (result.evaluation.runs.empty() || result.status == Status::failed) {
    evaluate(study, Derivative::none, last, result);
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

}  // namespace

report::Result run(const Case& study, const Control& control) {
  return perform("run", study, [&](report::Result& result) {
    evaluate(study, Derivative::none, control, result);
  });
}

report::Result grad(const Case& study, Derivative mode, const Control& control) {
  return perform("grad", study, [&](report::Result& result) {
    require_free(study);
    require_objective(study);
    evaluate(study, mode, control, result);
  });
}

report::Result fit(const Case& study, const Control& control) {
  return perform("fit", study, [&](report::Result& result) {
    require_free(study);
    require_objective(study);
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
  return perform("check", study, [&](report::Result& result) {
    const bool free = !study.problem.free.empty();
    if (free && !study.has_objective()) {
      result.warnings.emplace_back(
          "there is no objective, so no derivative is checked; add [data] or an [objective]");
    }
    const bool derivatives = free && study.has_objective();
    evaluate(study, derivatives ? Derivative::tangent : Derivative::none, control, result);
    if (result.evaluation.usable()) complete_check(study, control, result);
  });
}

}  // namespace saltus::study
