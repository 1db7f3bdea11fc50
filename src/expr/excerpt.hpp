// Part of a graph as a graph of its own, for a routine that evaluates it many times.
#pragma once

#include <span>
#include <vector>

#include "expr/graph.hpp"

namespace saltus::expr {

struct Excerpt {
  Graph graph;
  std::vector<Expr> knowns, symbols, roots;
};

/// Copies what depends on `symbols`. The rest is computed once, outside: each of the knowns stands
/// for a node of `graph`, which is added to `arguments`.
Excerpt excerpt(const Graph& graph, std::span<const Expr> roots, std::span<const Expr> symbols,
                std::vector<Expr>& arguments);

}  // namespace saltus::expr
