// How expressions depend on symbols.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "expr/graph.hpp"
#include "modelica/structure/graphs.hpp"

namespace saltus::modelica::structure {

struct Term {
  Index unknown = none;
  expr::Expr slope;  ///< 0 if the unknown cancels, or only decides between branches.
};

using Row = std::vector<Term>;

/// Per root, the symbols that it uses, in their order.
std::vector<Row> find_rows(expr::Graph& graph, std::span<const expr::Expr> roots,
                           std::span<const expr::Expr> symbols);

/// Per row, the unknowns that it could be solved for.
Lists solvable(std::span<const Row> rows);

/// The rows of a perfect matching, in the smallest groups that can be solved in turn.
Lists find_blocks(std::span<const Row> rows, const Matching& matching);

/// Per node of the graph, whether it uses one of the symbols.
std::vector<bool> find_users(const expr::Graph& graph, std::span<const expr::Expr> symbols);

/// slope * symbol + rest, where neither uses the symbol.
struct Line {
  expr::Expr slope, rest;
};

std::optional<Line> as_line(expr::Graph& graph, expr::Expr root, expr::Expr symbol);
/// In all the symbols at once.
bool is_linear(const expr::Graph& graph, expr::Expr root, std::span<const expr::Expr> symbols);
/// The kinks and relations without which it would be linear, in rising order, if there are such.
std::optional<std::vector<expr::Expr>> find_kinks(const expr::Graph& graph, expr::Expr root,
                                                  std::span<const expr::Expr> symbols);

/// a - b, in a form that drops zeros and double signs.
expr::Expr difference(expr::Graph& graph, expr::Expr a, expr::Expr b);
expr::Expr finite_or(expr::Graph& graph, expr::Expr value, expr::Expr otherwise);
/// Where the line is 0.
expr::Expr root_of(expr::Graph& graph, const Line& line);

/// Substitution that visits no node twice, however often it is called.
class Rewriter {
 public:
  explicit Rewriter(expr::Graph& graph) : graph_(graph) {}

  /// Nothing that uses `symbol` may have been rewritten yet.
  void set(expr::Expr symbol, expr::Expr value) { images_[symbol.id] = value; }
  expr::Expr operator()(expr::Expr root);

 private:
  expr::Graph& graph_;
  std::unordered_map<std::uint32_t, expr::Expr> images_;
};

}  // namespace saltus::modelica::structure
