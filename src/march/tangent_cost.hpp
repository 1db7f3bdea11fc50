// What tangents cost. That picks the sweep, the optimiser, and how much a check takes on.
#pragma once

#include <cstddef>

#include "saltus/march/problem.hpp"

namespace saltus::march {

/// A model also derives from this if the default of `cheap_tangents` does not suit it.
class TangentCost {
 public:
  virtual ~TangentCost() = default;
  /// At least 1.
  virtual std::size_t cheap_tangents() const = 0;
  /// Why the model has no adjoint sweep, so that tangents take its place. Empty if it has one.
  virtual std::string lack_of_adjoint() const { return {}; }
};

std::string lack_of_adjoint(const Model& model);

/// How many tangents cost less than one adjoint sweep.
std::size_t cheap_tangents(const Model& model);

/// The most tangents that any one experiment may have to carry.
std::size_t count_tangents(const Problem& problem);

}  // namespace saltus::march
