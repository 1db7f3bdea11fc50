// What the residuals at a minimum say about the noise in the measurements.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "fit/objective.hpp"

namespace saltus::fit {

struct Noise {
  /// The covariance is this times the inverse of the objective's curvature, and twice the rise of
  /// a profile over this is the test statistic. For plain squares it is the noise variance.
  double dispersion = 1;
  std::optional<std::size_t> freedom;  ///< Of the estimate; absent if the noise level was given.

  /// The multiple of a standard error that covers the truth with this probability.
  double quantile(double confidence) const;
};

/// Per cell: its share in the objective's curvature. Never negative.
Vector curvature_weights(const march::Loss& loss, const Vector& residuals);

/// The residuals' standard deviation; from their median size under a robust loss.
double residual_scale(const march::Loss& loss, const Vector& residuals, std::size_t freedom);

/// Needs freedom > 0 and some curvature.
Noise estimated_noise(const march::Loss& loss, const Vector& residuals, std::size_t freedom);
/// For residuals that are standard normal, apart from outliers.
Noise known_noise(const march::Loss& loss);

/// Whether true noise of level 1 would hardly ever give residuals of this scale.
bool contradicts_sigma(double scale, std::size_t freedom);

/// The correlation between residuals that follow each other in time within a series.
double serial_correlation(const Objective& objective, const Vector& residuals);

/// Whether the fit explains little of how the measurements vary, and what is left is not noise.
bool looks_lost(const Objective& objective, const Vector& residuals);

}  // namespace saltus::fit
