#include "fit/objective.hpp"

#include <cmath>
#include <limits>

#include "march/tangent_cost.hpp"

namespace saltus::fit {
namespace {

bool all_finite(const Vector& numbers) {
  return std::ranges::all_of(numbers, [](double x) { return std::isfinite(x); });
}

// Least squares takes some ten tangent sweeps, and L-BFGS-B some hundreds of adjoint ones.
bool has_many_parameters(const march::Problem& problem) {
  constexpr std::size_t adjoints_worth = 64;
  return problem.free.size() > most_dense_parameters ||
         march::count_tangents(problem) > adjoints_worth * march::cheap_tangents(*problem.model);
}

}  // namespace

Box Box::steps_from(const Vector& values) const {
  Box steps = *this;
  for (std::size_t j = 0; j < values.size(); ++j) {
    steps.lower[j] -= values[j];
    steps.upper[j] -= values[j];
  }
  return steps;
}

Vector Box::move(const Vector& values, const Vector& step, double fraction) const {
  Vector moved = values;
  for (std::size_t j = 0; j < values.size(); ++j) {
    const double change = fraction * step[j];
    if (change == 0) continue;
    if (std::abs(change) >= (1 - 1e-14) * room(j, values[j], change)) {
      moved[j] = change > 0 ? upper[j] : lower[j];
    } else {
      moved[j] = clamp(j, values[j] + change);
    }
  }
  return moved;
}

Box bounds_of(const march::Problem& problem) {
  Box box;
  for (const march::FreeParameter& parameter : problem.free) {
    box.lower.push_back(parameter.min);
    box.upper.push_back(parameter.max);
  }
  return box;
}

Objective::Objective(const march::Problem& problem, const Control& control)
    : control_{.cancel = control.cancel},
      evaluator_(problem, control_),
      accuracy_(std::max(problem.model->accuracy(), std::numeric_limits<double>::epsilon())),
      is_large_(has_many_parameters(problem)) {
  for (const march::Cell& cell : cells()) {
    const std::size_t i = measured_.size();
    if (i == 0 || cell.experiment != cells()[i - 1].experiment ||
        cell.measurement != cells()[i - 1].measurement) {
      series_.push_back({.first = i});
    }
    series_.back().end = i + 1;
    const march::Measurement& source =
        problem.experiments[cell.experiment].measurements[cell.measurement];
    measured_.push_back(source.value[cell.row] / source.sigma);
  }
  for (Series& series : series_) {
    series.median =
        median_size(std::span(measured_).subspan(series.first, series.end - series.first));
  }
}

std::optional<Point> Objective::at(const Vector& values, march::Derivative derivative) {
  if (control_.cancelled()) throw Interrupted{};
  if (!all_finite(values)) {
    failure_ = "a parameter is not finite";
    return std::nullopt;
  }
  const march::Evaluation& result = evaluator_.evaluate(values, {.derivative = derivative});
  if (result.status == march::Status::interrupted) throw Interrupted{};
  ++evaluations_;
  const auto refuse = [&](const std::string& cause) {
    ++failures_;
    failure_ = cause;
    return std::nullopt;
  };
  if (!result.usable()) return refuse(result.failure);
  if (!std::isfinite(result.objective)) return refuse("the objective is not finite");

  Point point{.values = values, .objective = result.objective, .residuals = result.residuals};
  if (derivative != march::Derivative::none) point.gradient = result.gradient;
  if (derivative == march::Derivative::tangent) point.jacobian = result.jacobian;
  if (!all_finite(point.gradient) || !all_finite(point.jacobian)) {
    return refuse("a derivative of the objective is not finite");
  }
  point.sizes = series_sizes(point.residuals);
  point.noise = noise(point, accuracy_);
  point.warnings = result.warnings;
  point.warnings.insert(point.warnings.end(), result.doubts.begin(), result.doubts.end());
  return point;
}

Point Objective::point_of(Vector values, Vector residuals, Vector jacobian) const {
  Point point{.values = std::move(values),
              .residuals = std::move(residuals),
              .jacobian = std::move(jacobian)};
  for (const double residual : point.residuals) point.objective += problem().loss.value(residual);
  point.sizes = series_sizes(point.residuals);
  point.noise = noise(point, accuracy_);
  return point;
}

bool Objective::only_cells() const {
  return std::ranges::all_of(problem().experiments, [](const march::Experiment& experiment) {
    return experiment.final_terms.empty();
  });
}

// Integration error follows a signal's amplitude, not its value at one time. The median of the
// measurements gives a size where the outputs are still near 0, and is not swayed by outliers.
Vector Objective::series_sizes(const Vector& residuals) const {
  Vector sizes(residuals.size());
  for (const Series& series : series_) {
    double largest = series.median;
    for (std::size_t i = series.first; i < series.end; ++i) {
      const double rounding = 4 * std::numeric_limits<double>::epsilon() * std::abs(measured_[i]);
      largest = std::max(largest, std::abs(measured_[i] + residuals[i]) - rounding);
    }
    for (std::size_t i = series.first; i < series.end; ++i) sizes[i] = largest;
  }
  return sizes;
}

bool Objective::aims_at_zero() const { return norm(measured_) == 0; }

double Objective::noise(const Point& point, double accuracy) const {
  const march::Loss& loss = problem().loss;
  double from_cells = 0;
  double squares = 0;
  double first_order = 0;
  for (std::size_t i = 0; i < point.residuals.size(); ++i) {
    const double error = accuracy * point.sizes[i];
    from_cells += loss.value(point.residuals[i]);
    first_order = std::hypot(first_order, loss.slope(point.residuals[i]) * error);
    squares += loss.value(error);
  }
  const double rounding = 8 * std::numeric_limits<double>::epsilon() * std::abs(point.objective);
  return first_order + squares + accuracy * std::abs(point.objective - from_cells) + rounding;
}

double Objective::worst_noise(const Point& point) const {
  return noise(point, std::max(accuracy_, std::min(100 * accuracy_, 1e-5)));
}

double influence(const Point& point, std::size_t j) {
  double largest = 0;
  for (std::size_t i = 0; i < point.sizes.size(); ++i) {
    const double slope = std::abs(point.jacobian[i * point.values.size() + j]);
    if (slope > 0) largest = std::max(largest, slope / point.sizes[i]);
  }
  return largest;
}

double visible_change(Objective& objective, const Box& box, const Point& point, std::size_t j) {
  const double per_unit = influence(point, j);
  if (per_unit == 0) return 0;
  const double value = point.values[j];
  const double wanted = std::min(1000 * objective.accuracy(), 0.1) / per_unit;
  double sign = point.gradient[j] > 0 ? -1 : 1;
  if (box.room(j, value, sign) < std::min(wanted, box.room(j, value, -sign))) sign = -sign;
  Vector values = point.values;
  values[j] = box.clamp(j, value + sign * wanted);
  const double change = values[j] - value;
  if (std::abs(change) * per_unit <= objective.accuracy()) return 0;
  const std::optional<Point> moved = objective.at(values, march::Derivative::none);
  if (!moved) return 0;
  double expected = 0;
  double missed = 0;
  for (std::size_t i = 0; i < point.sizes.size(); ++i) {
    if (point.sizes[i] == 0) continue;
    const double linear = change * point.jacobian[i * values.size() + j];
    expected += square(linear / point.sizes[i]);
    missed += square((moved->residuals[i] - point.residuals[i] - linear) / point.sizes[i]);
  }
  return missed < 0.25 * expected ? std::abs(change) : 0;
}

}  // namespace saltus::fit
