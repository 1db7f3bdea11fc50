// Splits a loop into a few unknowns to iterate on, and the rest, which follow from them in turn.
#pragma once

#include <span>
#include <vector>

#include "modelica/structure/dae.hpp"

namespace saltus::modelica::structure {

struct Torn {
  struct Step {
    Index unknown = none;
    expr::Expr value;      ///< Over the tears and the unknowns of earlier steps.
    bool is_tear = false;  ///< Then `value` only serves as its guess.
  };
  std::vector<Index> tears;
  std::vector<Step> steps;
  std::vector<Index> residuals;  ///< The equations that are left, one per tear.
  bool is_linear = true;
  /// Extreme coefficients could make the steps multiply their rounding.
  bool can_amplify = false;
};

/// `unknowns` is sorted. A step only ever divides by a number, so it cannot fail. Unless `fewest`
/// is set, there are further tears that keep the steps accurate and the rest sparse.
Torn tear(const Dae& dae, std::span<const Row> rows, std::span<const Index> equations,
          std::span<const Index> unknowns, bool fewest = false);

}  // namespace saltus::modelica::structure
