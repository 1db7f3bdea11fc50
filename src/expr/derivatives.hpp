// Derivatives of a graph, as more nodes of the same graph. `symbols` are what they are taken by;
// all other symbols are held constant. A derivative that is structurally zero is Expr{}.
//
// In the chain rule zero times anything is zero, infinity and NaN included. The slope of abs at 0
// is 0, and min and max follow their first operand at a tie.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "expr/graph.hpp"

namespace saltus::expr {

/// Per root: its change when each symbol changes by its seed.
std::vector<Expr> tangents(Graph& graph, std::span<const Expr> roots, std::span<const Expr> symbols,
                           std::span<const Expr> seeds);

/// Per symbol: the derivative of the sum of weight times root.
std::vector<Expr> adjoints(Graph& graph, std::span<const Expr> roots, std::span<const Expr> weights,
                           std::span<const Expr> symbols);

/// The entries that are not structurally zero, by row and then column.
struct Jacobian {
  std::vector<std::size_t> row;
  std::vector<std::size_t> column;
  std::vector<Expr> entry;
};

Jacobian jacobian(Graph& graph, std::span<const Expr> roots, std::span<const Expr> symbols);

/// Per root: to first order, the most that rounding `symbols` and all that follows from them can
/// change it, in units of the machine's epsilon.
std::vector<Expr> rounding_bounds(Graph& graph, std::span<const Expr> roots,
                                  std::span<const Expr> symbols);

/// The sum of the sizes of the terms that `sum` adds up, which is what its rounding goes by.
Expr bulk_of(Graph& graph, Expr sum);

}  // namespace saltus::expr
