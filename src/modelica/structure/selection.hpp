// Chooses the states. Each unknown that has a derivative is a candidate, and each equation that has
// been differentiated takes one of them away, whose derivative is then a dummy: an unknown like any
// other (Mattsson and Söderlind, SIAM J. Sci. Comput. 14, 1993).
#pragma once

#include <span>
#include <vector>

#include "modelica/structure/dae.hpp"

namespace saltus::modelica::structure {

/// Constraints whose coefficients change, so that no one choice need serve for the whole run. What
/// follows by a formula from other unknowns has been eliminated.
struct Choice {
  struct Entry {
    Index row = 0, column = 0;
    expr::Expr slope;
  };
  std::vector<Index> equations;
  /// The columns: those that are never states; the candidates, of which those from
  /// `equations.size()` on are the first choice; and the states that must stay.
  std::vector<Index> unknowns;
  std::size_t first_candidate = 0, first_pinned = 0;
  std::vector<Entry> entries;

  std::size_t free_states() const { return first_pinned - equations.size(); }
};

struct Selection {
  std::vector<Index> states;  ///< Those that stay states.
  std::vector<Choice> choices;
};

/// `changing` holds every symbol that is neither an unknown nor constant over a run.
Selection select_states(const Dae& dae, std::span<const expr::Expr> changing);

/// Gives a derivative to each variable that asks to be a state, has none yet, and can have one.
/// If it returns true, the index must be reduced again. `switching` is what changes at events.
bool promote_states(Dae& dae, std::span<const expr::Expr> inputs,
                    std::span<const expr::Expr> switching);

}  // namespace saltus::modelica::structure
