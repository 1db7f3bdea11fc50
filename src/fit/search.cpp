#include "fit/search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace saltus::fit {
namespace {

march::Derivative derivative_for(Method method) {
  return method == Method::least_squares ? march::Derivative::tangent : march::Derivative::cheapest;
}

/// Shifts the chosen parameters a little, each by a different share so as to break symmetries.
Vector nudged(Vector values, const std::vector<bool>& chosen, const Box& box, double share,
              double sign = 1) {
  for (std::size_t j = 0; j < values.size(); ++j) {
    if (!chosen[j]) continue;
    const double size =
        std::min(values[j] != 0 ? std::abs(values[j]) : 1, box.upper[j] - box.lower[j]);
    const double change = share * size * (1 + std::fmod(0.618 * static_cast<double>(j), 1));
    values[j] += box.room(j, values[j], sign) >= change ? sign * change : -sign * change;
  }
  return values;
}

/// A start such as k = 0 in sqrt(k) has a value but no derivative. A point beside it will do.
void begin(Objective& objective, const Vector& start, const SearchOptions& options,
           SearchResult& result) {
  const march::Derivative derivative = derivative_for(options.method);
  result.best = objective.at(start, derivative);
  if (result.best) return;
  result.reason = objective.failure();
  if (!objective.at(start, march::Derivative::none)) return;
  const std::vector<bool> all(start.size(), true);
  result.best = objective.at(nudged(start, all, options.box, 1e-4), derivative);
}

std::string stall_reason(const Search& search, const Vector& history, Verdict verdict) {
  if (search.exhausted()) {
    const std::size_t last = std::max<std::size_t>(search.iterations() / 10, 1);
    return fmt::format(
        "No minimum was reached in {} iterations. The objective went from {:.6g} to {:.6g}, and "
        "fell by {:.2g} in the last {}; if that matters, raise max_iterations, or start from the "
        "values found.",
        search.iterations(), history.front(), history.back(),
        history[search.iterations() - std::min(last, search.iterations())] - history.back(), last);
  }
  if (verdict == Verdict::blocked) {
    return fmt::format(
        "The objective still falls, but the points beyond cannot be simulated ({}); set bounds "
        "that keep the parameters where the model holds.",
        search.objective().failure());
  }
  return "The gradient is not zero, yet no step along it lowers the objective. The objective may "
         "jump here, or be noisy; tighten the model's tolerances, or try more starts.";
}

/// Beside a pole, a rounding error in the parameters moves the objective by a fair share of itself,
/// so every gain seems negligible.
bool plunges(const SearchResult& result) {
  const double reached = result.best->objective;
  return reached < -10 * std::abs(result.history.front()) && result.resolution > -1e-3 * reached;
}

void run(Objective& objective, const SearchOptions& options, SearchResult& result) {
  Search search(objective, options, result);
  const std::unique_ptr<Descent> descent =
      options.method == Method::least_squares ? least_squares(search) : lbfgsb(search);
  result.outcome = Outcome::converged;
  result.reason = "No step can lower the objective by a meaningful amount.";
  result.on_kink = false;
  Verdict verdict = Verdict::unknown;
  // Every further round has taken an iteration, so the limit on those ends this loop.
  for (bool progress = true; progress;) {
    const double before = search.point().objective;
    const bool converged = descent->descend();
    result.resolution = objective.worst_noise(search.point());
    result.slack = search.point().noise;
    if (converged) return;
    if (search.exhausted()) break;

    const LocalModel model = descent->local_model();
    result.resolution = model.tolerance;
    const double descended = search.point().objective;
    verdict = settle(search, model);
    // After a real move the model is out of date, and so is a verdict that rests on it.
    const bool moved = descended - search.point().objective > model.tolerance;
    if (!moved && (verdict == Verdict::minimum || verdict == Verdict::kink)) {
      result.on_kink = verdict == Verdict::kink;
      result.slack = std::max(
          result.slack, std::min(model.tolerance, model.step(search.point().gradient).decrease));
      return;
    }
    progress = before - search.point().objective > model.tolerance;
  }
  result.outcome = Outcome::stalled;
  result.reason = stall_reason(search, result.history, verdict);
}

/// A slope of exactly zero may be a saddle or a peak, as for a * b at a = b = 0.
void leave_saddle(Objective& objective, const SearchOptions& options, SearchResult& result) {
  const Point point = *result.best;
  const Vector history = result.history;
  if (options.method == Method::least_squares && point.objective <= point.noise) return;
  std::vector<bool> level(point.values.size());
  for (std::size_t j = 0; j < level.size(); ++j) {
    level[j] = point.gradient[j] == 0 && !options.box.fixed(j);
  }
  if (std::ranges::count(level, true) == 0) return;
  for (const double sign : {1, -1}) {
    SearchResult beside;
    beside.best = objective.at(nudged(point.values, level, options.box, 1e-2, sign),
                               derivative_for(options.method));
    // The first side shows whether this is a true minimum, unless the other is lower, as for u^3.
    if (!beside.best || (sign < 0 && beside.best->objective >= point.objective)) continue;
    bool sloping = false;
    for (std::size_t j = 0; j < level.size(); ++j) {
      sloping = sloping || (level[j] && beside.best->gradient[j] != 0);
    }
    if (!sloping) continue;
    beside.history = history;
    run(objective, options, beside);
    if (beside.best->objective < result.best->objective - result.resolution)
      result = std::move(beside);
  }
}

/// Without the Jacobian, a narrow valley can pass for a minimum. Gauss-Newton sees through that,
/// and at a true minimum it costs only the one tangent sweep that the uncertainty needs anyway.
void confirm(Objective& objective, SearchOptions options, SearchResult& result) {
  std::optional<Point> point = objective.at(result.best->values, march::Derivative::tangent);
  if (!point) return;
  result.best = std::move(point);
  result.history.back() = result.best->objective;
  options.method = Method::least_squares;
  run(objective, options, result);
}

}  // namespace

Search::Search(Objective& objective, const SearchOptions& options, SearchResult& result)
    : objective_(objective), options_(options), result_(result), typical_(result.best->values) {
  result.avoided.resize(typical_.size());
  for (std::size_t j = 0; j < typical_.size(); ++j) {
    typical_[j] = std::max(std::abs(typical_[j]), std::abs(objective.problem().free[j].value));
  }
}

std::optional<Point> Search::evaluate(const Vector& values) {
  return objective_.at(values, derivative_for(options_.method));
}

void Search::accept(Point point) {
  result_.history.push_back(point.objective);
  result_.best = std::move(point);
  if (options_.report) options_.report(iterations(), *result_.best);
}

double Search::magnitude(std::size_t j) const {
  return std::max(std::abs(point().values[j]), typical_[j]);
}

bool Search::blame_bounds(const Vector& values) {
  bool blamed = false;
  for (std::size_t j = 0; j < values.size(); ++j) {
    if (box().on_bound(j, values[j]) && values[j] != point().values[j] && !result_.avoided[j]) {
      result_.avoided[j] = true;
      blamed = true;
    }
  }
  return blamed;
}

SearchResult minimise(Objective& objective, const Vector& start, const SearchOptions& options) {
  SearchResult result;
  try {
    begin(objective, start, options, result);
    if (!result.best) return result;
    result.history = {result.best->objective};
    if (options.report) options.report(0, *result.best);
    run(objective, options, result);
    if (result.best->objective < -1e30 * std::max(std::abs(result.history.front()), 1.0)) {
      result.outcome = Outcome::stalled;
      result.reason =
          "The objective falls without limit, so there may be no minimum; give the parameters "
          "bounds.";
    }
    if (result.outcome == Outcome::converged && plunges(result)) {
      result.outcome = Outcome::stalled;
      result.reason =
          "The objective falls ever more steeply, as where a solution blows up, and may have no "
          "minimum; set bounds that keep the parameters where the model holds.";
    }
    if (result.outcome == Outcome::converged) leave_saddle(objective, options, result);
    if (result.outcome == Outcome::converged && options.method == Method::lbfgsb &&
        objective.only_cells() && start.size() <= most_dense_parameters) {
      confirm(objective, options, result);
    }
  } catch (const Interrupted&) {
    result.outcome = Outcome::interrupted;
  }
  return result;
}

}  // namespace saltus::fit
