// A loop inside a graph.
#pragma once

#include <span>
#include <vector>

#include "expr/graph.hpp"

namespace saltus::expr {

/// A value that each turn hands to the next.
struct Carry {
  Expr symbol;
  Expr first;  ///< Uses none of the loop's symbols.
  Expr next;
};

/// Takes turns until the last carry is not 0, but at most `most_turns`. Returns the value of each
/// carry then. These have no derivatives.
std::vector<Expr> repeat(Graph& graph, std::span<const Carry> carries, int most_turns);

}  // namespace saltus::expr
