// The step of a bounded trust-region method:
//
//     minimise  g.p + |A p|^2 / 2   subject to  lower <= p <= upper  and  |p / scale| <= radius.
//
// An active-set method solves it. With some parameters held at bounds, the rest form a plain
// trust-region problem, which a singular value decomposition solves even without full rank. The
// step goes towards that solution until it meets a bound, which then holds its parameter. A bound
// whose multiplier has the wrong sign lets go. The model falls at every pass.
#pragma once

#include <limits>

#include "fit/dense.hpp"
#include "fit/objective.hpp"

namespace saltus::fit {

struct Step {
  Vector change;
  double decrease = 0;  ///< As predicted by the model.
  double length = 0;    ///< |change / scale|
};

struct TrustRegion {
  Box steps;
  Vector scale;  ///< 0 holds a parameter still.
  double radius = std::numeric_limits<double>::infinity();
  /// Directions in which A, with unit columns, is smaller than this are left alone.
  double rank_threshold = 0;
};

Step trust_step(const Matrix& factor, const Vector& gradient, const TrustRegion& region);

}  // namespace saltus::fit
