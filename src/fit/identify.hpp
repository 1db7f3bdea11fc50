// Which parameters a Jacobian determines.
//
// With unit columns, units and sizes drop out, and a tiny singular value means that some change of
// several parameters together leaves every residual as it is. The projector onto all such changes
// does not depend on how the decomposition mixes them, and has one block per independent group.
#pragma once

#include <cstddef>
#include <vector>

#include "fit/dense.hpp"

namespace saltus::fit {

struct Identification {
  std::size_t rank = 0;
  /// Of column indices, in order. A zero column is a group by itself.
  std::vector<std::vector<std::size_t>> groups;
  /// A generalised inverse of A'A. Its entries are unique for columns that are in no group.
  Matrix inverse;
  /// One row per direction that A does not see. Stacked on A, they hold those still.
  Matrix unseen;
};

/// Singular values up to `threshold` count as zero.
Identification identify(Matrix a, double threshold);

/// The same with each column of `gradients` held at right angles to the parameters' changes. The
/// rank is then that of the changes that remain.
Identification identify(const Matrix& a, const Matrix& gradients, double threshold);

}  // namespace saltus::fit
