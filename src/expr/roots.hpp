// The solution of a set of equations, as nodes of a graph.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "expr/derivatives.hpp"
#include "expr/graph.hpp"

namespace saltus::expr {

struct Sought {
  Expr symbol;
  Expr guess;
  double nominal = 1;
};

enum class Search {
  linear,  ///< The residuals are linear in what is sought.
  near,    ///< For the root that lies downhill from the guess.
  far,     ///< For any root, if there is none downhill.
};

struct Roots {
  /// NaN if none were found. Their first derivatives are exact; they must not be differentiated
  /// twice.
  std::vector<Expr> values;
  std::vector<Expr> residuals;  ///< Where the search ended.
  Expr found;
  /// A small linear loop that is singular but consistent is solved, with its free unknowns at 0.
  Expr is_unique;
  Expr call;  ///< All the others use this node.
};

/// Makes as many residuals zero as there are symbols sought, to rounding, by Newton's method.
Roots find_roots(Graph& graph, std::span<const Expr> residuals, std::span<const Sought> sought,
                 Search search);

/// The Jacobian of as many roots as symbols, which stays sparse where it passes through large
/// loops. Their unknowns are further columns, and their residuals further rows, so the true
/// Jacobian is the Schur complement of that border. Gives nothing if there is no such loop.
std::optional<Jacobian> bordered_jacobian(Graph& graph, std::span<const Expr> roots,
                                          std::span<const Expr> symbols);

}  // namespace saltus::expr
