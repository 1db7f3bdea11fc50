// The linear least-squares problem of a chain of segments.
//
// Segment k's residuals depend on its first states s[k] and on the parameters p, and so does its
// gap to s[k + 1]. Going backward, one small QR decomposition per segment eliminates s[k + 1],
// until only p is left. That is orthogonal throughout, so it stays accurate where the product of
// the segments' Jacobians would overflow, and its cost is linear in the segments.
#pragma once

#include <vector>

#include "fit/dense.hpp"
#include "fit/objective.hpp"

namespace saltus::fit {

/// Rows over [s[k + 1], s[k], p, 1], whose squares are to be minimised. Gaps come first, since
/// they may be far heavier.
struct Link {
  Matrix gaps;       ///< No rows in an experiment's last segment.
  Matrix residuals;  ///< With zeros for s[k + 1].
};

class Chain {
 public:
  /// Each experiment's links in turn. Their first ones have zeros for s[k].
  Chain(const std::vector<Link>& links, std::size_t states, std::size_t parameters);

  /// Rows over [p, 1], with every s at its best.
  const Matrix& reduced() const { return reduced_; }
  /// The best s[k + 1] for each link with gaps, one after the other.
  Vector states(const Vector& parameters) const;

 private:
  std::size_t states_;
  std::vector<Matrix> pivots_;  ///< Per link: the rows that give s[k + 1].
  Matrix reduced_;
};

/// Minimises |rows . [step, 1]| within the box. A parameter with no effect stays.
Vector bounded_step(const Matrix& rows, const Box& steps);

}  // namespace saltus::fit
