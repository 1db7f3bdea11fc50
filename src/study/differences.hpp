// A derivative from function values alone, with an estimate of its error.
//
// A central difference with step h errs by c h^2 + d h^4 + ..., plus noise / h. Differences at
// shrinking steps are extrapolated to h = 0 (Richardson), and each extrapolation is judged by how
// far it lies from its neighbours, plus the noise term. The one with the least error wins.
#pragma once

#include <functional>
#include <optional>

namespace saltus::study {

struct Sample {
  double value = 0;
  double noise = 0;  ///< The error to expect in `value`.
};

struct Difference {
  double value = 0;
  double error = 0;
  double step = 0;      ///< The largest that was tried.
  double secant = 0;    ///< The steeper slope from the centre over that step.
  bool settled = true;  ///< False if shrinking steps lead nowhere, as at a jump.
};

/// Gives nothing where it cannot be evaluated.
using Sampler = std::function<std::optional<Sample>(double)>;

/// The derivative at `x`, from samples within [min, max]. Absent if too few can be evaluated.
std::optional<Difference> differentiate(const Sampler& sample, double x, double min, double max);

}  // namespace saltus::study
