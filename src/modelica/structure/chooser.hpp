// Judges a choice of states during the run, by how strongly the other unknowns depend on them.
#pragma once

#include <span>
#include <vector>

#include "modelica/structure/selection.hpp"

namespace saltus::modelica::structure {

struct Verdict {
  std::vector<expr::Expr> best;  ///< Per free state, its number among the candidates.
  expr::Expr is_due;             ///< The best choice is clearly better than the present one.
  /// 0, or NaN if the present one is nearly singular. Added to a rate, it keeps steps from going
  /// where the constraints could be solved on the wrong branch.
  expr::Expr barrier;
  /// Under the best choice, the most that an unknown moves with a pinned state, or 1 if more.
  expr::Expr leverage;
};

/// `present` is like `best`, and `leverage` is that at the start.
Verdict judge(const Dae& dae, const Choice& choice, std::span<const expr::Expr> present,
              expr::Expr leverage);

}  // namespace saltus::modelica::structure
