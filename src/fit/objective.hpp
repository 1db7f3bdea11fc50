// The objective as the optimisers see it: points that exist or do not, and how noisy they are.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "fit/dense.hpp"
#include "saltus/march/evaluator.hpp"

namespace saltus::fit {

struct Box {
  Vector lower;
  Vector upper;

  bool fixed(std::size_t j) const { return lower[j] == upper[j]; }
  bool on_bound(std::size_t j, double value) const {
    return value == lower[j] || value == upper[j];
  }
  double clamp(std::size_t j, double value) const { return std::clamp(value, lower[j], upper[j]); }
  /// How far parameter j can go from `value` in the direction of `sign`.
  double room(std::size_t j, double value, double sign) const {
    return sign > 0 ? upper[j] - value : value - lower[j];
  }
  /// The steps that stay inside, starting from `values`.
  Box steps_from(const Vector& values) const;
  /// values + fraction * step. A step that was cut at a bound lands exactly on it.
  Vector move(const Vector& values, const Vector& step, double fraction = 1) const;
};

Box bounds_of(const march::Problem& problem);

/// An evaluation in which every number is finite.
struct Point {
  Vector values;
  double objective = 0;
  double noise = 0;  ///< The error in `objective` that the model's accuracy allows.
  Vector gradient;
  Vector residuals;
  Vector sizes;     ///< Per cell: the size of the outputs in its series, in units of sigma.
  Vector jacobian;  ///< [cell * free + j]; tangent sweeps only.
  std::vector<std::string> warnings;
};

/// Unwinds a search when the caller cancels.
struct Interrupted {};

/// One thread's access to a problem.
class Objective {
 public:
  Objective(const march::Problem& problem, const Control& control);

  /// Empty if the point cannot be simulated or differentiated. Throws Interrupted.
  std::optional<Point> at(const Vector& values, march::Derivative derivative);
  /// Why the last empty result was empty.
  const std::string& failure() const { return failure_; }
  /// For residuals that come from other runs than the problem's own. It has no gradient.
  Point point_of(Vector values, Vector residuals, Vector jacobian) const;

  const march::Problem& problem() const { return evaluator_.problem(); }
  const std::vector<march::Cell>& cells() const { return evaluator_.cells(); }
  /// Whether the objective is a sum over cells, with no final terms.
  bool only_cells() const;
  /// Whether the parameters are too many for each to get a tangent or a trial in every round.
  bool is_large() const { return is_large_; }
  /// Whether every measured value is 0.
  bool aims_at_zero() const;
  double accuracy() const { return accuracy_; }
  /// Below this, a singular value of the Jacobian with unit columns may be numerical error.
  double rank_threshold() const { return std::clamp(10 * accuracy_, 1e-12, 1e-3); }
  /// The error in a point's objective if outputs have this relative error.
  double noise(const Point& point, double accuracy) const;
  /// The same for the errors that can build up over a run, which exceed the stated accuracy.
  double worst_noise(const Point& point) const;

  std::size_t evaluations() const { return evaluations_; }
  std::size_t failures() const { return failures_; }

 private:
  struct Series {
    std::size_t first = 0;  ///< Its cells run from `first` up to `end`.
    std::size_t end = 0;
    double median = 0;
  };

  Vector series_sizes(const Vector& residuals) const;

  Control control_;
  march::Evaluator evaluator_;
  double accuracy_;
  bool is_large_;
  Vector measured_;  ///< Per cell, in units of sigma.
  std::vector<Series> series_;
  std::string failure_;
  std::size_t evaluations_ = 0;
  std::size_t failures_ = 0;
};

/// The largest relative change in any series per unit of parameter j. Needs the Jacobian.
double influence(const Point& point, std::size_t j);

/// Tells a small derivative from numerical error, by trying a change that it says would show.
/// Returns the size of that change if the outputs follow, else 0.
double visible_change(Objective& objective, const Box& box, const Point& point, std::size_t j);

}  // namespace saltus::fit
