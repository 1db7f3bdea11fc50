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
};

/// Singular values up to `threshold` count as zero.
Identification identify(Matrix a, double threshold);

}  // namespace saltus::fit
