#include "fit/trust_step.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

namespace saltus::fit {
namespace {

struct BallStep {
  Vector change;
  double damping = 0;  ///< The multiplier of the ball.
};

/// Up to this many parameters, a decomposition costs less than a simulation.
constexpr std::size_t few_parameters = 12;

/// `ball_step` for an A that is far from singular; empty for any other.
std::optional<BallStep> regular_ball_step(const Matrix& a, Vector pull, double radius,
                                          double threshold) {
  NormalEquations equations(a);
  if (!(equations.factor(0) > std::max(1e-11, 100 * square(threshold)))) return std::nullopt;
  for (double& entry : pull) entry = -entry;
  BallStep step;
  for (int iteration = 0; iteration < 30; ++iteration) {
    step.change = equations.solve(pull);
    const double length = norm(step.change);
    if (length <= radius * (1 + 1e-9)) return step;
    step.damping +=
        (length / radius - 1) * square(length) / dot(step.change, equations.solve(step.change));
    if (!(equations.factor(step.damping) > 0)) break;
  }
  return std::nullopt;
}

/// Minimises g.z + |A z|^2 / 2 for |z| <= radius.
BallStep ball_step(const Matrix& a, const Vector& gradient, double radius, double threshold) {
  const std::size_t n = a.columns();
  BallStep step{Vector(n)};
  if (n == 0 || radius == 0) return step;
  if (n > few_parameters) {
    if (std::optional<BallStep> quick = regular_ball_step(a, gradient, radius, threshold))
      return *quick;
  }
  const Spectrum spectrum = decompose(a);
  Vector lengths(n);
  for (std::size_t j = 0; j < n; ++j) lengths[j] = norm(a.column(j));

  Vector pull(n);  // Minus the gradient along each direction that stands clear of the noise.
  Vector weighted(n);
  for (std::size_t k = 0; k < n; ++k) {
    for (std::size_t j = 0; j < n; ++j) weighted[j] = lengths[j] * spectrum.directions(j, k);
    if (spectrum.values[k] > std::max(threshold * norm(weighted), 1e-15 * spectrum.values[0])) {
      pull[k] = -dot(spectrum.directions.column(k), gradient);
    }
  }

  // Newton's method on 1/|z| - 1/radius, which rises to its root from no damping.
  Vector along(n);
  for (int iteration = 0; iteration < 50; ++iteration) {
    const auto stiffness = [&](std::size_t k) { return square(spectrum.values[k]) + step.damping; };
    for (std::size_t k = 0; k < n; ++k) along[k] = pull[k] == 0 ? 0 : pull[k] / stiffness(k);
    const double length = norm(along);
    if (length <= radius * (1 + 1e-9)) break;
    double slope = 0;
    for (std::size_t k = 0; k < n; ++k) {
      if (pull[k] != 0) slope += square(along[k] / length) / stiffness(k);
    }
    step.damping += (length / radius - 1) / slope;
  }
  step.change = spectrum.directions.times(along);
  return step;
}

/// The problem in z = p / scale, with the objective scaled to keep its numbers near 1.
class ActiveSet {
 public:
  ActiveSet(const Matrix& factor, const Vector& gradient, const TrustRegion& region)
      : region_(region),
        a_(factor),
        gradient_(gradient),
        box_(region.steps),
        z_(gradient.size()),
        held_(gradient.size()) {
    double largest = 0;
    for (std::size_t j = 0; j < z_.size(); ++j) {
      largest = std::max(largest, norm(a_.column(j)) * region.scale[j]);
    }
    unit_ = largest > 0 ? largest : 1;
    for (std::size_t j = 0; j < z_.size(); ++j) {
      const double scale = region.scale[j];
      for (double& entry : a_.column(j)) entry = entry * scale / unit_;
      gradient_[j] = gradient_[j] * scale / unit_ / unit_;
      box_.lower[j] = scale > 0 ? box_.lower[j] / scale : 0;
      box_.upper[j] = scale > 0 ? box_.upper[j] / scale : 0;
      held_[j] = box_.fixed(j) || box_.room(j, 0, -gradient_[j]) == 0;
    }
  }

  Step solve() {
    // Rounding could make a bound let go and catch again for ever.
    std::vector<int> releases(z_.size());
    for (std::size_t pass = 0; pass < 5 * z_.size() + 1; ++pass) {
      if (!advance()) continue;
      const std::optional<std::size_t> j = worst_multiplier(releases);
      if (!j) break;
      held_[*j] = false;
      ++releases[*j];
    }
    Step step{z_, -(dot(gradient_, z_) + square(norm(a_.times(z_))) / 2) * unit_ * unit_, norm(z_)};
    for (std::size_t j = 0; j < z_.size(); ++j) step.change[j] *= region_.scale[j];
    return step;
  }

 private:
  /// Moves towards the best step for the free parameters. False if a bound got in the way.
  bool advance() {
    std::vector<std::size_t> free;
    Vector held_part = z_;
    for (std::size_t j = 0; j < z_.size(); ++j) {
      if (held_[j]) continue;
      free.push_back(j);
      held_part[j] = 0;
    }
    const Vector offset = a_.times(held_part);
    Vector gradient(free.size());
    for (std::size_t k = 0; k < free.size(); ++k) {
      gradient[k] = gradient_[free[k]] + dot(a_.column(free[k]), offset);
    }
    const double radius =
        std::sqrt(std::max(square(region_.radius) - dot(held_part, held_part), 0.0));
    const BallStep target = ball_step(a_.select(free), gradient, radius, region_.rank_threshold);
    damping_ = target.damping;

    Vector direction(z_.size());
    double fraction = 1;
    std::optional<std::size_t> blocked;
    for (std::size_t k = 0; k < free.size(); ++k) {
      const std::size_t j = free[k];
      direction[j] = target.change[k] - z_[j];
      const double room = box_.room(j, z_[j], direction[j]);
      if (room < fraction * std::abs(direction[j])) {
        fraction = room / std::abs(direction[j]);
        blocked = j;
      }
    }
    z_ = box_.move(z_, direction, fraction);
    if (blocked) held_[*blocked] = true;
    return !blocked;
  }

  /// The held parameter that pulls hardest away from its bound.
  std::optional<std::size_t> worst_multiplier(const std::vector<int>& releases) const {
    const Vector image = a_.times(z_);
    std::optional<std::size_t> worst;
    double hardest = 0;
    for (std::size_t j = 0; j < z_.size(); ++j) {
      if (!held_[j] || releases[j] == 2) continue;
      const double slope = gradient_[j] + dot(a_.column(j), image) + damping_ * z_[j];
      if (box_.room(j, z_[j], -slope) > 0 && std::abs(slope) > hardest) {
        hardest = std::abs(slope);
        worst = j;
      }
    }
    return worst;
  }

  const TrustRegion& region_;
  Matrix a_;
  Vector gradient_;
  Box box_;
  Vector z_;
  std::vector<bool> held_;
  double unit_ = 1;
  double damping_ = 0;
};

}  // namespace

Step trust_step(const Matrix& factor, const Vector& gradient, const TrustRegion& region) {
  return ActiveSet(factor, gradient, region).solve();
}

}  // namespace saltus::fit
