#include "fit/constraints/scaled.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace saltus::fit {
namespace {

Vector minus(Vector a, const Vector& b) {
  for (std::size_t j = 0; j < a.size(); ++j) a[j] -= b[j];
  return a;
}

void add_square(Matrix& sum, std::span<const double> v, double weight) {
  for (std::size_t j = 0; j < v.size(); ++j) {
    for (std::size_t i = 0; i < v.size(); ++i) sum(i, j) += weight * v[i] * v[j];
  }
}

}  // namespace

Vector lagrangian_gradient(const Linearisation& at, const Vector& multipliers) {
  Vector gradient = at.slopes.times(multipliers);
  for (std::size_t j = 0; j < gradient.size(); ++j) gradient[j] += at.gradient[j];
  return gradient;
}

ScaledProgram::ScaledProgram(Probe& probe, std::function<bool(const Readings&)> go_on)
    : probe_(probe), go_on_(std::move(go_on)), box_(bounds_of(probe.objective().problem())) {}

void ScaledProgram::pose(std::vector<Order> orders, std::span<const Reading> readings,
                         Scales scales, Vector noise) {
  if (scales.values != scales_.values || scales.objective != scales_.objective) curvature_ = {};
  orders_ = std::move(orders);
  readings_ = readings;
  scales_ = std::move(scales);
  noise_ = std::move(noise);
  asked_.clear();
  last_.reset();
  previous_.reset();
  standstill_ = 0;
}

Vector ScaledProgram::scaled(Vector values) const {
  for (std::size_t j = 0; j < values.size(); ++j) values[j] /= scales_.values[j];
  return values;
}

Vector ScaledProgram::unscaled(Vector x) const {
  for (std::size_t j = 0; j < x.size(); ++j) x[j] = box_.clamp(j, x[j] * scales_.values[j]);
  return x;
}

std::optional<ScaledProgram::Place> ScaledProgram::evaluate(const Vector& x) {
  const Vector values = unscaled(x);
  std::optional<Readings> found = probe_.read(values, readings_);
  if (!found) return std::nullopt;
  const std::size_t n = x.size();
  Linearisation at{found->point.objective / scales_.objective,
                   found->point.gradient,
                   {},
                   Matrix(n, orders_.size() + readings_.size())};
  for (std::size_t j = 0; j < n; ++j) at.gradient[j] *= scales_.values[j] / scales_.objective;
  for (const Order& order : orders_) {
    const std::span<double> slopes = at.slopes.column(at.rows.size());
    double& row = at.rows.emplace_back(order.rest.at(values));
    for (const auto& [j, weight] : order.rest.terms) slopes[j] += weight * scales_.values[j];
    if (!order.event) continue;
    if (*order.event >= found->events.size()) return std::nullopt;
    const Timing& timing = found->events[*order.event];
    row += order.weight * timing.time;
    for (std::size_t j = 0; j < n; ++j) {
      slopes[j] += order.weight * timing.slopes[j] * scales_.values[j];
    }
  }
  for (std::size_t i = 0; i < readings_.size(); ++i) {
    for (std::size_t j = 0; j < n; ++j) {
      at.slopes(j, at.rows.size()) = found->slopes(j, i) * scales_.values[j] / scales_.readings[i];
    }
    at.rows.push_back(found->gaps[i] / scales_.readings[i]);
  }
  return Place{x, std::move(at), std::move(*found)};
}

// The last steps gain less than the integration's error, which would defeat the line search. The
// derivatives still resolve them, so their integral stands in for a value that it matches to that
// error.
void ScaledProgram::smooth(Place& place) const {
  const Vector step = minus(place.x, previous_->x);
  if (norm(step) > 1e-3) return;
  const auto replace = [&](double& value, double from, std::span<const double> first,
                           std::span<const double> second, double noise) {
    const double integral = from + (dot(first, step) + dot(second, step)) / 2;
    if (std::abs(integral - value) <= noise) value = integral;
  };
  const Linearisation& old = previous_->linear;
  Linearisation& now = place.linear;
  const Objective& objective = probe_.objective();
  replace(now.objective, old.objective, old.gradient, now.gradient,
          objective.worst_noise(place.found.point) / scales_.objective + 10 * objective.accuracy());
  for (std::size_t k = 0; k < readings_.size(); ++k) {
    const std::size_t i = orders_.size() + k;
    replace(now.rows[i], old.rows[i], old.slopes.column(i), now.slopes.column(i),
            noise_[k] / scales_.readings[k]);
  }
}

const Linearisation* ScaledProgram::at(const Vector& x) {
  if (x != asked_) {
    last_ = previous_ && x == previous_->x ? previous_ : evaluate(x);
    asked_ = x;
    if (last_ && previous_) smooth(*last_);
  }
  return last_ ? &last_->linear : nullptr;
}

bool ScaledProgram::stepped() {
  if (!last_) return !previous_ || go_on_(previous_->found);
  const bool still = previous_ && norm(minus(last_->x, previous_->x)) < 1e-9;
  standstill_ = still ? standstill_ + 1 : 0;
  return go_on_(last_->found) && standstill_ < 15;
}

bool ScaledProgram::breaks_order(std::size_t j, double step) const {
  const Linearisation& at = last_->linear;
  for (std::size_t i = 0; i < orders_.size(); ++i) {
    const double change = at.slopes(j, i) * step;
    if (change < 0 && at.rows[i] + change <= 0) return true;
  }
  return false;
}

void ScaledProgram::differences(const Vector& multipliers) {
  const Vector& x = last_->x;
  const std::size_t n = x.size();
  const Vector gradient = lagrangian_gradient(last_->linear, multipliers);
  const double size = std::clamp(0.1 * std::sqrt(probe_.objective().accuracy()), 1e-7, 1e-3);
  curvature_ = Matrix(n, n);
  std::vector<bool> known(n);
  for (std::size_t j = 0; j < n; ++j) {
    for (const double step : {size, -size}) {
      Vector moved = x;
      moved[j] += step;
      const Vector values = unscaled(moved);
      if (values[j] != moved[j] * scales_.values[j] || breaks_order(j, step)) continue;
      const std::optional<Place> beside = evaluate(moved);
      if (!beside) continue;
      const Vector change = minus(lagrangian_gradient(beside->linear, multipliers), gradient);
      for (std::size_t i = 0; i < n; ++i) curvature_(i, j) = change[i] / step;
      known[j] = true;
      break;
    }
  }
  for (std::size_t j = 0; j < n; ++j) {
    for (std::size_t i = 0; i < j; ++i) {
      const double sum = curvature_(i, j) + curvature_(j, i);
      curvature_(i, j) = curvature_(j, i) = known[i] && known[j] ? sum / 2 : sum;
    }
  }
}

// Gauss-Newton's for the measurements, and enough more that a first step is about of unit size.
void ScaledProgram::first_curvature() {
  const std::size_t n = last_->x.size();
  const Point& point = last_->found.point;
  curvature_ = Matrix(n, n);
  for (std::size_t j = 0; j < n; ++j) curvature_(j, j) = 1 / static_cast<double>(n);
  Vector row(n);
  for (std::size_t i = 0; i < point.residuals.size(); ++i) {
    for (std::size_t j = 0; j < n; ++j) row[j] = point.jacobian[i * n + j] * scales_.values[j];
    const double r = point.residuals[i];
    const double weight = r == 0 ? 1 : probe_.objective().problem().loss.slope(r) / r;
    add_square(curvature_, row, weight / scales_.objective);
  }
  updated_ = !point.residuals.empty();
}

// BFGS with Powell's damping. Ipopt's own keeps a few steps only, and takes far more iterations.
void ScaledProgram::update(const Vector& multipliers) {
  const Vector step = minus(last_->x, previous_->x);
  if (norm(step) < 1e-10) return;
  Vector change = minus(lagrangian_gradient(last_->linear, multipliers),
                        lagrangian_gradient(previous_->linear, multipliers));
  if (!std::exchange(updated_, true) && dot(step, change) > 0) {
    const double level = dot(step, change) / dot(step, step);
    for (std::size_t j = 0; j < step.size(); ++j) curvature_(j, j) = level;
  }
  const Vector expected = curvature_.times(step);
  const double old_bend = dot(step, expected), bend = dot(step, change);
  if (!(old_bend > 0)) return;
  if (bend < 0.2 * old_bend) {
    const double share = 0.8 * old_bend / (old_bend - bend);
    for (std::size_t j = 0; j < step.size(); ++j) {
      change[j] = std::lerp(expected[j], change[j], share);
    }
  }
  add_square(curvature_, expected, -1 / old_bend);
  add_square(curvature_, change, 1 / dot(step, change));
}

const Matrix& ScaledProgram::curvature(const Vector& x, const Vector& multipliers) {
  if (at(x) == nullptr) return curvature_;
  if (measures_) {
    differences(multipliers);
  } else if (curvature_.rows() == 0) {
    first_curvature();
  } else if (previous_) {
    update(multipliers);
  }
  previous_ = last_;
  return curvature_;
}

}  // namespace saltus::fit
