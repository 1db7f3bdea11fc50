// Finds values at the start that satisfy every equation and initial condition.
#pragma once

#include "modelica/structure/solve.hpp"

namespace saltus::modelica::structure {

/// A variable's min and max, which are infinite where it has none.
struct Range {
  expr::Expr value, min, max;
  double nominal = 1;
};

struct Start {
  Solution solution;
  /// Conditions that the others already decide. They only have to agree.
  std::vector<ode::System::Loop> checks;
};

/// The equations from `first_condition` on are initial conditions. Where they leave freedom,
/// unknowns that have a derivative, and pre() of discrete variables, keep their guesses.
Start find_start(Dae dae, Index first_condition, std::span<const Range> ranges);

// Its stages. All throw InputError.

/// Takes out the conditions that have no unknown left. `rows` loses theirs.
Dae split_off_redundant(Dae& dae, std::vector<Row>& rows, Index first_condition);

/// Solves a square system. Of several roots, it seeks the one that homotopy() or the guesses lead
/// to, and if that is out of range, another.
Solution search_start(const Dae& dae, std::span<const Range> ranges);

std::vector<ode::System::Loop> check_redundant(const Dae& dae, const Dae& redundant,
                                               const Solution& solution);

}  // namespace saltus::modelica::structure
