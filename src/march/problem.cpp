#include "saltus/march/problem.hpp"

#include <algorithm>
#include <cmath>

#include "march/tangent_cost.hpp"

namespace saltus::march {

double Loss::value(double residual) const {
  const double size = std::abs(residual);
  const double ratio = size / scale;
  switch (kind) {
    case Kind::huber:
      if (ratio > 1) return scale * (size - 0.5 * scale);
      break;
    case Kind::soft_l1:
      return size * (size / (1 + std::hypot(1.0, ratio)));
    case Kind::cauchy:
      return 0.5 * scale * scale * std::log1p(ratio * ratio);
    case Kind::squares:
      break;
  }
  return 0.5 * residual * residual;
}

double Loss::slope(double residual) const {
  const double ratio = residual / scale;
  switch (kind) {
    case Kind::huber:
      return std::clamp(residual, -scale, scale);
    case Kind::soft_l1:
      return residual / std::hypot(1.0, ratio);
    case Kind::cauchy:
      return residual / (1 + ratio * ratio);
    case Kind::squares:
      break;
  }
  return residual;
}

double Loss::curvature(double residual) const {
  const double square = (residual / scale) * (residual / scale);
  switch (kind) {
    case Kind::huber:
      return square <= 1 ? 1 : 0;
    case Kind::soft_l1:
      return std::pow(1 + square, -1.5);
    case Kind::cauchy:
      return (1 - square) / ((1 + square) * (1 + square));
    case Kind::squares:
      break;
  }
  return 1;
}

std::vector<double> Problem::start_values() const {
  std::vector<double> values;
  values.reserve(free.size());
  for (const FreeParameter& parameter : free) values.push_back(parameter.value);
  return values;
}

std::string Problem::label(std::size_t i) const {
  const FreeParameter& parameter = free.at(i);
  if (!parameter.experiment) return parameter.name;
  const std::string& name = experiments.at(*parameter.experiment).name;
  return (name.empty() ? "experiment" + std::to_string(*parameter.experiment + 1) : name) + "." +
         parameter.name;
}

std::string lack_of_adjoint(const Model& model) {
  const auto* cost = dynamic_cast<const TangentCost*>(&model);
  return cost != nullptr ? cost->lack_of_adjoint() : "";
}

std::size_t cheap_tangents(const Model& model) {
  // Tangents that share vector instructions are cheap by the handful.
  constexpr std::size_t usual = 8;
  const auto* cost = dynamic_cast<const TangentCost*>(&model);
  return cost != nullptr ? cost->cheap_tangents() : usual;
}

std::size_t count_tangents(const Problem& problem) {
  std::size_t shared = 0;
  std::size_t most_own = 0;
  std::map<std::size_t, std::size_t> own;
  for (const FreeParameter& parameter : problem.free) {
    if (parameter.experiment) {
      most_own = std::max(most_own, ++own[*parameter.experiment]);
    } else {
      ++shared;
    }
  }
  return shared + most_own;
}

}  // namespace saltus::march
