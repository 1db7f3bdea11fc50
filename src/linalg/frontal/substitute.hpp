// The two sweeps of a solve with frontal factors.
#pragma once

#include "base/vector.hpp"
#include "linalg/frontal/tree.hpp"

namespace saltus::linalg {

/// Each strip has [row][own place][part], where the parts are real and imaginary.
struct FrontFactors {
  bool is_complex = false;
  Array lower;  ///< The later rows, from the first strip on.
  Array upper;  ///< All columns as rows, from the last strip on.
};

/// `x` is [row][part][lane], and has room for as many rows again. A transposed solve has one lane.
void substitute(const FrontTree& tree, const FrontFactors& factors, double* x, std::size_t width,
                bool transposed);

}  // namespace saltus::linalg
