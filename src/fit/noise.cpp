#include "fit/noise.hpp"

#include <boost/math/distributions/students_t.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

namespace saltus::fit {
namespace {

using Policy = boost::math::policies::policy<boost::math::policies::promote_double<false>>;

/// The upper quartile of the standard normal distribution.
constexpr double normal_quartile = 0.6744897501960817;

}  // namespace

double Noise::quantile(double confidence) const {
  const double tail = (1 - confidence) / 2;
  if (!freedom)
    return -boost::math::quantile(boost::math::normal_distribution<double, Policy>(), tail);
  return -boost::math::quantile(
      boost::math::students_t_distribution<double, Policy>(static_cast<double>(*freedom)), tail);
}

Vector curvature_weights(const march::Loss& loss, const Vector& residuals) {
  Vector weights(residuals.size());
  double total = 0;
  double positive = 0;
  for (std::size_t i = 0; i < residuals.size(); ++i) {
    const double curvature = loss.curvature(residuals[i]);
    weights[i] = std::max(curvature, 0.0);
    total += curvature;
    positive += weights[i];
  }
  // Cells on the concave part of a loss take curvature away; that is spread over the others.
  for (double& weight : weights) weight *= total > 0 ? total / positive : 0;
  return weights;
}

double residual_scale(const march::Loss& loss, const Vector& residuals, std::size_t freedom) {
  const auto count = static_cast<double>(residuals.size());
  if (loss.kind == march::Loss::Kind::squares) {
    return norm(residuals) / std::sqrt(static_cast<double>(freedom));
  }
  return median_size(residuals) / normal_quartile * std::sqrt(count / static_cast<double>(freedom));
}

// Huber's estimate for M-estimators, with his correction for small samples.
Noise estimated_noise(const march::Loss& loss, const Vector& residuals, std::size_t freedom) {
  const auto count = static_cast<double>(residuals.size());
  double slopes = 0;
  double mean = 0;
  for (const double r : residuals) {
    slopes += square(loss.slope(r));
    mean += loss.curvature(r);
  }
  mean /= count;
  double scatter = 0;
  for (const double r : residuals) scatter += square(loss.curvature(r) / mean - 1) / count;
  const double correction = 1 + (1 - static_cast<double>(freedom) / count) * scatter;
  return {correction * slopes / static_cast<double>(freedom) / mean, freedom};
}

Noise known_noise(const march::Loss& loss) {
  if (loss.kind == march::Loss::Kind::squares) return {};
  // E[slope^2] / E[curvature], where E[curvature] = E[r slope] for a normal r.
  double slopes = 0;
  double curvature = 0;
  for (int k = 0; k < 8000; ++k) {
    const double r = (k + 0.5) / 1000;
    const double density = std::exp(-r * r / 2);
    slopes += density * square(loss.slope(r));
    curvature += density * r * loss.slope(r);
  }
  return {slopes / curvature};
}

bool contradicts_sigma(double scale, std::size_t freedom) {
  // The cube root of a chi-square variable is close to normal (Wilson and Hilferty).
  const double variance = 2 / (9 * static_cast<double>(freedom));
  return scale > 1.2 && std::cbrt(scale * scale) > 1 - variance + 3.5 * std::sqrt(variance);
}

double serial_correlation(const Objective& objective, const Vector& residuals) {
  const std::vector<march::Cell>& cells = objective.cells();
  const march::Problem& problem = objective.problem();
  const auto series = [&](std::size_t i) {
    return std::pair(cells[i].experiment, cells[i].measurement);
  };
  const auto key = [&](std::size_t i) {
    const auto [experiment, measurement] = series(i);
    return std::pair(series(i),
                     problem.experiments[experiment].measurements[measurement].time[cells[i].row]);
  };
  std::vector<std::size_t> order(cells.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, key);
  double products = 0;
  double squares = 0;
  for (std::size_t k = 0; k < order.size(); ++k) {
    const double pull = problem.loss.slope(residuals[order[k]]);
    squares += pull * pull;
    if (k > 0 && series(order[k]) == series(order[k - 1])) {
      products += pull * problem.loss.slope(residuals[order[k - 1]]);
    }
  }
  return squares > 0 ? products / squares : 0;
}

bool looks_lost(const Objective& objective, const Vector& residuals) {
  constexpr std::size_t fewest_cells = 20;
  if (residuals.size() < fewest_cells) return false;
  double variation = 0;
  for (const march::Experiment& experiment : objective.problem().experiments) {
    for (const march::Measurement& series : experiment.measurements) {
      double count = 0, mean = 0;
      for (const double value : series.value) {
        if (std::isnan(value)) continue;
        const double surprise = value / series.sigma - mean;
        mean += surprise / ++count;
        variation += surprise * (value / series.sigma - mean);
      }
    }
  }
  return square(norm(residuals)) > 0.3 * variation &&
         serial_correlation(objective, residuals) > 0.3;
}

}  // namespace saltus::fit
