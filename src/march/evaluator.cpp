#include "saltus/march/evaluator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "march/runner.hpp"
#include "march/tangent_cost.hpp"
#include "saltus/base/error.hpp"

namespace saltus::march {
namespace {

// A tangent sweep that costs as much as this many adjoint ones is unlikely to fit in memory.
constexpr std::size_t most_adjoints_worth = 2000;

void validate(const Problem& problem) {
  if (!problem.model) throw InputError("the problem has no model; set Problem::model");
  if (problem.experiments.empty()) {
    throw InputError("the problem has no experiment; add one to Problem::experiments");
  }
  if (!(problem.loss.scale > 0 && std::isfinite(problem.loss.scale))) {
    throw InputError("the loss's scale must be positive and finite");
  }
  for (const FreeParameter& free : problem.free) {
    if (free.experiment.value_or(0) >= problem.experiments.size()) {
      throw InputError(fmt::format("'{}' is free in an experiment that does not exist", free.name));
    }
    if (!std::isfinite(free.value)) {
      throw InputError(fmt::format("'{}' is {}; give it a finite value", free.name, free.value));
    }
  }
}

void add_once(std::vector<std::string>& list, std::string text) {
  if (std::find(list.begin(), list.end(), text) == list.end()) list.push_back(std::move(text));
}

}  // namespace

struct Evaluator::Workspace {
  Workspace(Problem given_problem, Control given_control)
      : problem(std::move(given_problem)),
        control(std::move(given_control)),
        checkpoints(problem.adjoint_memory) {
    validate(problem);
    no_adjoint = lack_of_adjoint(*problem.model);
    for (std::size_t e = 0; e < problem.experiments.size(); ++e) {
      try {
        Plan plan = make_plan(problem, e, cells);
        most_free = std::max(most_free, plan.columns.size());
        runners.push_back(std::make_unique<Runner>(problem, std::move(plan), control, checkpoints));
      } catch (const InputError& error) {
        throw InputError(error.where(), prefix(e) + error.message());
      }
    }
  }

  std::string prefix(std::size_t e) const {
    if (problem.experiments.size() == 1) return {};
    const std::string& name = problem.experiments[e].name;
    return name.empty() ? fmt::format("experiment {}: ", e + 1) : "experiment '" + name + "': ";
  }

  bool affords_tangents() const {
    return most_free <= most_adjoints_worth * cheap_tangents(*problem.model);
  }

  void reset(Derivative derivative) {
    const bool replaces_adjoint = derivative == Derivative::adjoint && !no_adjoint.empty();
    if (derivative != Derivative::none && !no_adjoint.empty()) derivative = Derivative::tangent;
    if (derivative == Derivative::cheapest) {
      const bool few = most_free <= cheap_tangents(*problem.model);
      derivative = few ? Derivative::tangent : Derivative::adjoint;
    }
    if (derivative == Derivative::tangent && !affords_tangents()) {
      throw InputError(fmt::format(
          "{} free parameters are too many for a tangent sweep, which least squares needs too; "
          "leave the mode and the method automatic",
          most_free));
    }
    const std::size_t free = problem.free.size();
    result.status = Status::ok;
    result.failure.clear();
    result.derivative = derivative;
    result.objective = 0;
    result.residuals.assign(cells.size(), 0);
    result.gradient.assign(derivative == Derivative::none ? 0 : free, 0);
    result.jacobian.assign(derivative == Derivative::tangent ? cells.size() * free : 0, 0);
    result.runs.resize(runners.size());
    result.warnings.clear();
    result.doubts.clear();
    if (replaces_adjoint) {
      result.warnings.push_back(no_adjoint + ", so a tangent sweep stands in for the adjoint");
    }
  }

  void run(std::size_t e, std::span<const double> values, const Request& request) {
    try {
      runners[e]->run(values, request, result.runs[e], result);
    } catch (const NumericalError& error) {
      fail(prefix(e) + error.what());
    } catch (const Cancelled&) {
      result.status = Status::interrupted;
    }
    const Journal& journal = runners[e]->journal();
    for (const std::string& text : journal.warnings) add_once(result.warnings, prefix(e) + text);
    if (result.derivative != Derivative::none) {
      for (const std::string& text : journal.doubts) add_once(result.doubts, prefix(e) + text);
    }
    const StepCounts& steps = result.runs[e].steps;
    if (steps.stalled == 0) return;
    if (result.status == Status::ok) result.status = Status::stalled;
    result.warnings.push_back(
        fmt::format("{}{} of {} steps did not converge", prefix(e), steps.stalled, steps.count));
    if (steps.max_residual > 0) {
      result.warnings.back() +=
          fmt::format(", with residuals up to {:.3g}; take smaller steps", steps.max_residual);
    }
    if (result.derivative != Derivative::none) {
      add_once(result.doubts, "the gradient passes through steps that did not converge");
    }
  }

  void run_all(Derivative derivative, std::span<const double> values, const Request& request) {
    reset(derivative);
    std::size_t begun = 0;
    while (begun < runners.size() && result.usable()) run(begun++, values, request);
    result.runs.resize(begun);
  }

  void fail(std::string text) {
    result.status = Status::failed;
    result.failure = std::move(text);
  }

  void require_finite() {
    if (!std::isfinite(result.objective)) {
      fail("the objective overflows; check the sigmas and the parameters' values");
      return;
    }
    for (std::size_t j = 0; j < result.gradient.size(); ++j) {
      if (std::isfinite(result.gradient[j])) continue;
      fail(
          fmt::format("the derivative by '{}' is not finite; the run is chaotic, or meets a "
                      "singular point such "
                      "as the root of zero, so shorten it or move the parameter",
                      problem.label(j)));
      return;
    }
  }

  Problem problem;
  Control control;
  Checkpoints checkpoints;
  std::vector<Cell> cells;
  std::vector<std::unique_ptr<Runner>> runners;
  std::size_t most_free = 0;
  std::string no_adjoint;
  Evaluation result;
};

Evaluator::Evaluator(Problem problem, Control control)
    : workspace_(std::make_unique<Workspace>(std::move(problem), std::move(control))) {}
Evaluator::Evaluator(Evaluator&&) noexcept = default;
Evaluator& Evaluator::operator=(Evaluator&&) noexcept = default;
Evaluator::~Evaluator() = default;

const Problem& Evaluator::problem() const { return workspace_->problem; }
const std::vector<Cell>& Evaluator::cells() const { return workspace_->cells; }

const Evaluation& Evaluator::evaluate(std::span<const double> values, const Request& request) {
  Workspace& work = *workspace_;
  if (values.size() != work.problem.free.size()) {
    throw InputError(fmt::format("{} values were given for {} free parameters; give one for each",
                                 values.size(), work.problem.free.size()));
  }
  work.run_all(request.derivative, values, request);
  // The root of a state that rests at 0 makes its adjoint infinite, though no tangent reaches it.
  const std::vector<double>& gradient = work.result.gradient;
  if (work.result.usable() && work.result.derivative == Derivative::adjoint &&
      work.affords_tangents() &&
      !std::all_of(gradient.begin(), gradient.end(), [](double x) { return std::isfinite(x); })) {
    work.run_all(Derivative::tangent, values, request);
  }
  if (work.result.usable()) work.require_finite();
  return work.result;
}

}  // namespace saltus::march
