#include "saltus/fit/fit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "fit/constraints/constrained.hpp"
#include "fit/crew.hpp"
#include "fit/search.hpp"
#include "fit/sharing.hpp"
#include "fit/shooting/shooting.hpp"
#include "fit/starts.hpp"
#include "fit/task.hpp"
#include "fit/uncertainty.hpp"
#include "saltus/base/error.hpp"

namespace saltus::fit {
namespace {

constexpr std::size_t most_starts = 1'000'000;

void check_parameters(const march::Problem& problem) {
  if (problem.free.empty()) {
    throw InputError("there is nothing to fit; make at least one parameter free");
  }
  for (std::size_t j = 0; j < problem.free.size(); ++j) {
    const march::FreeParameter& parameter = problem.free[j];
    if (!std::isfinite(parameter.value) ||
        !(parameter.min <= parameter.value && parameter.value <= parameter.max)) {
      throw InputError(
          fmt::format("parameter '{}' starts at {}; give a finite value between its min {} and "
                      "its max {}",
                      problem.label(j), parameter.value, parameter.min, parameter.max));
    }
  }
}

Method choose_method(const Objective& objective, Method wanted, const Task& task) {
  const bool extra = !objective.only_cells();
  if (task.constraints.any()) return Method::ipopt;
  if (task.segmented) return Method::shooting;
  if (wanted == Method::ipopt || wanted == Method::shooting) {
    throw InputError(
        "this method follows from a case's constraints or segments; leave it automatic");
  }
  if (!extra && objective.cells().empty()) {
    throw InputError("there is nothing to minimise; give measurements or an objective");
  }
  if (extra && wanted == Method::least_squares) {
    throw InputError(
        "least squares cannot minimise an objective with final or integral terms; leave the "
        "method automatic, or choose L-BFGS-B");
  }
  if (wanted != Method::automatic) return wanted;
  return extra || objective.is_large() ? Method::lbfgsb : Method::least_squares;
}

SearchResult search_from(Objective& objective, const Vector& start, SearchOptions options,
                         const Task& task, const Control& control) {
  if (options.method == Method::ipopt) {
    return minimise_constrained(objective.problem(), task.constraints, start, options, control);
  }
  if (options.method != Method::shooting) return minimise(objective, start, options);
  options.method = Method::least_squares;
  return minimise_in_segments(objective, *task.segmented, task.segments, start, options, control);
}

std::vector<SearchResult> run_starts(Crew& crew, Method method, const Options& options,
                                     const Task& task) {
  const march::Problem& problem = crew.objective().problem();
  std::vector<Vector> starts = draw_starts(problem.free, options.starts, options.seed);
  for (std::size_t k = 1; k < starts.size(); ++k) order_times(problem, task.constraints, starts[k]);
  return share_starts(crew, task, starts.size(), [&](std::size_t k, Objective& objective) {
    const std::string prefix =
        starts.size() > 1 ? fmt::format("start {} of {}, ", k + 1, starts.size()) : "";
    const auto report = [&](std::size_t iteration, const Point& point) {
      crew.report(
          fmt::format("{}iteration {}, objective {:.6g}", prefix, iteration, point.objective));
      task.trail.record(k, point.values);
    };
    Vector start = starts[k];
    if (const auto found = task.trail.reached.find(k);
        found != task.trail.reached.end() && found->second.size() == start.size()) {
      for (std::size_t j = 0; j < start.size(); ++j)
        start[j] = std::clamp(found->second[j], problem.free[j].min, problem.free[j].max);
    }
    SearchResult result =
        search_from(objective, start, {method, bounds_of(problem), options.max_iterations, report},
                    task, options.control);
    result.start = starts[k];
    // Only the winner's arrays are needed, and they can be found again.
    if (result.best && starts.size() > 1 && !result.joined) {
      result.best->jacobian = Vector();
      result.best->residuals = Vector();
      result.best->sizes = Vector();
    }
    return result;
  });
}

bool same_minimum(const SearchResult& a, const SearchResult& lowest) {
  const double gap = std::abs(a.best->objective - lowest.best->objective);
  const double blur = a.outcome == Outcome::converged ? a.resolution : 0;
  return gap <= 1e-9 * std::abs(lowest.best->objective) + 2 * (blur + lowest.resolution);
}

/// An objective is low for nothing if constraints fail, or if segments do not join.
std::pair<int, double> rank_of(const SearchResult& result) {
  double violation = 0;
  for (const Standing& standing : result.standings) {
    if (!standing.met) violation += standing.violation;
  }
  if (result.outcome == Outcome::infeasible) return {2, violation};
  const bool unsure = result.outcome != Outcome::converged && (result.joined || violation > 0);
  return {unsure ? 1 : 0, result.best->objective};
}

/// The first start that converged to the lowest objective, else simply the lowest.
const SearchResult* choose_best(const std::vector<SearchResult>& results) {
  const SearchResult* lowest = nullptr;
  for (const SearchResult& result : results) {
    if (result.best && (!lowest || rank_of(result) < rank_of(*lowest))) {
      lowest = &result;
    }
  }
  for (const SearchResult& result : results) {
    if (result.outcome == Outcome::converged && same_minimum(result, *lowest)) return &result;
  }
  return lowest;
}

void warn_of_starts(const std::vector<SearchResult>& results, const SearchResult& best,
                    Summary& summary) {
  std::size_t same = 0;
  std::size_t failed = 0;
  for (const SearchResult& result : results) {
    if (!result.best) {
      ++failed;
    } else if (same_minimum(result, best)) {
      ++same;
    }
  }
  if (!results.front().best) {
    summary.warnings.push_back(
        fmt::format("The given start cannot be simulated: {}.", results.front().reason));
  }
  if (2 * failed > results.size()) {
    summary.warnings.push_back(
        fmt::format("{} of {} starts cannot be simulated; narrow the bounds to where the model "
                    "holds.",
                    failed, results.size()));
  }
  if (same == 1 && results.size() - failed > 1) {
    summary.warnings.push_back(
        fmt::format("The starts ended in different places, and only one of {} found the best "
                    "minimum. A better one may exist; try more starts.",
                    results.size()));
  }
}

/// A bound on which the model fails is approached, but never reached.
bool at_bound(const march::FreeParameter& parameter, const Box& box, const SearchResult& best,
              std::size_t j) {
  const double value = best.best->values[j];
  if (box.on_bound(j, value)) return true;
  if (!best.avoided[j]) return false;
  const double room = box.room(j, value, -best.best->gradient[j]);
  return room <= 1e-6 * std::max(std::abs(parameter.value), std::abs(value));
}

void describe(const Objective& objective, const SearchResult& best, Summary& summary) {
  const march::Problem& problem = objective.problem();
  summary.outcome = best.outcome;
  summary.reason = best.reason;
  summary.objective = best.best->objective;
  summary.history = best.history;
  summary.warnings = best.best->warnings;
  const Box box = bounds_of(problem);
  std::vector<std::string> held;
  for (std::size_t j = 0; j < problem.free.size(); ++j) {
    Estimate& estimate = summary.estimates[j];
    estimate.value = best.best->values[j];
    estimate.at_bound = at_bound(problem.free[j], box, best, j);
    if (estimate.at_bound && !box.fixed(j)) held.push_back(estimate.name);
  }
  if (!held.empty() && best.outcome == Outcome::converged && objective.only_cells() &&
      !objective.cells().empty()) {
    summary.warnings.push_back(
        fmt::format("The fit ends on a bound of {}. Standard errors hold such a parameter fixed; "
                    "widen the bound if it is not a real limit.",
                    list_names(held)));
  }
}

bool on_plateau(const march::Problem& problem, const Point& best, const Summary& summary) {
  const auto varied = std::ranges::count_if(
      problem.free,
      [](const march::FreeParameter& parameter) { return parameter.min < parameter.max; });
  // As many groups as parameters means that each stands alone.
  return varied > 0 && std::ssize(summary.unidentifiable) == varied && best.objective > best.noise;
}

void assess(Crew& crew, const SearchResult& best, const Options& options, Summary& summary) {
  Objective& objective = crew.objective();
  if (best.outcome == Outcome::infeasible) return;
  if (!objective.only_cells() || objective.cells().empty()) {
    // Nobody expects errors of a pure optimisation.
    if (objective.cells().empty() && !options.profile) return;
    summary.warnings.push_back(fmt::format(
        "There are no standard errors{}: {}.", options.profile ? " or intervals" : "",
        objective.cells().empty()
            ? "the objective has no measurements"
            : "with smoothness, final or integral terms, the objective is not a likelihood"));
    return;
  }
  const std::optional<Noise> noise = add_uncertainty(objective, best, options, summary);
  if (best.outcome == Outcome::converged && on_plateau(objective.problem(), *best.best, summary)) {
    summary.outcome = Outcome::stalled;
    summary.reason =
        "No free parameter has any effect on the measured outputs here, so there is no slope to "
        "follow; choose other start values, or try several starts.";
  }
  if (!noise) return;
  if (best.outcome != Outcome::converged) {
    summary.warnings.push_back(
        fmt::format("The fit did not reach a minimum, so the standard errors are only a guide{}.",
                    options.profile ? " and there are no profile intervals" : ""));
    return;
  }
  if (best.on_kink) {
    summary.warnings.emplace_back(
        "The minimum lies on a kink or fold of the model's response, where standard errors are "
        "only a guide. Profile intervals say more.");
  }
  std::vector<std::string> binding;
  for (const Standing& standing : best.standings) {
    if (standing.active) binding.push_back("'" + standing.text + "'");
  }
  if (!binding.empty()) {
    summary.warnings.push_back(fmt::format(
        "The standard errors take {} as exact, with both sides equal.", list_names(binding)));
  }
  if (!options.profile) return;
  if (best.joined || summary.method == Method::ipopt) {
    summary.warnings.push_back(fmt::format(
        "There are no profile intervals {}.",
        best.joined ? "where one unbroken run cannot follow the segments" : "under constraints"));
    return;
  }
  add_profiles(crew, best, *noise, options, summary);
}

}  // namespace

void Options::validate() const {
  if (starts < 1 || starts > most_starts) {
    throw InputError(fmt::format("starts is {}; give a number from 1 to {}", starts, most_starts));
  }
  if (max_iterations < 1) throw InputError("max_iterations is 0; allow at least 1");
  if (!(confidence > 0 && confidence < 1)) {
    throw InputError(fmt::format(
        "confidence is {}; give a probability between 0 and 1, such as 0.95", confidence));
  }
}

std::vector<double> Summary::values() const {
  std::vector<double> all;
  all.reserve(estimates.size());
  for (const Estimate& estimate : estimates) all.push_back(estimate.value);
  return all;
}

Summary fit(const march::Problem& problem, const Options& options) {
  return solve(problem, options, {}).summary;
}

Solution solve(const march::Problem& problem, const Options& options, const Task& task) {
  options.validate();
  Crew crew(problem, options);
  check_parameters(problem);
  Solution solution;
  Summary& summary = solution.summary;
  summary.method = choose_method(crew.objective(), options.method, task);
  for (std::size_t j = 0; j < problem.free.size(); ++j) {
    summary.estimates.push_back({.name = problem.label(j), .value = problem.free[j].value});
  }

  const std::vector<SearchResult> results = run_starts(crew, summary.method, options, task);
  bool interrupted = false;
  for (const SearchResult& result : results) {
    interrupted = interrupted || result.outcome == Outcome::interrupted;
    summary.evaluations += result.own_evaluations;
    summary.failed_evaluations += result.own_failures;
    Start& start = summary.starts.emplace_back(Start{result.outcome, std::nullopt, result.start});
    if (!result.best) continue;
    start.objective = result.best->objective;
    start.values = result.best->values;
  }
  // Starts are taken in order, so those that a cancellation never reached come last.
  while (summary.starts.size() > 1 && summary.starts.back().outcome == Outcome::interrupted &&
         !summary.starts.back().objective) {
    summary.starts.pop_back();
  }
  const SearchResult* best = choose_best(results);
  if (best) {
    describe(crew.objective(), *best, summary);
    solution.standings = best->standings;
    solution.joined = best->joined;
  }
  solution.lost = !interrupted && (!best || looks_lost(crew.objective(), best->best->residuals));

  if (interrupted) {
    summary.outcome = Outcome::interrupted;
    summary.reason = best ? "Interrupted; this is the best point so far."
                          : "Interrupted before any point was simulated.";
  } else if (!best) {
    summary.reason = fmt::format(
        "{} cannot be simulated: {}. Choose start values at which the model runs, or {}.",
        results.size() == 1 ? "The start" : "Every start fails. The given one",
        results.front().reason, results.size() == 1 ? "try several starts" : "narrow the bounds");
  } else {
    warn_of_starts(results, *best, summary);
    try {
      assess(crew, *best, options, summary);
    } catch (const Interrupted&) {
      summary.outcome = Outcome::interrupted;
      summary.reason = "Interrupted after the search, while finding the uncertainty.";
    }
  }
  crew.count_evaluations(summary);
  return solution;
}

}  // namespace saltus::fit
