#include <algorithm>
#include <utility>

#include "modelica/structure/dae.hpp"

namespace saltus::modelica::structure {
namespace {

using expr::Expr;
using expr::Op;

// Switches settle by trial, which suits a few limiters, and not the many kinks of a table.
constexpr std::size_t most_kinks = 8;

struct Kink {
  Expr node;
  Index equation = none;
};

// Empty unless they are all that keeps the block from being linear.
std::vector<Kink> kinks_of(const Dae& dae, std::span<const Index> block, std::span<const Row> rows,
                           const Matching& matching) {
  std::vector<Kink> kinks;
  for (const Index i : block) {
    std::vector<Expr> symbols;
    for (const Term& term : rows[i]) {
      if (std::ranges::binary_search(block, matching.of_target[term.unknown])) {
        symbols.push_back(dae.unknowns[term.unknown].symbol);
      }
    }
    const auto found = find_kinks(dae.graph, dae.equations[i].residual, symbols);
    if (!found) return {};
    for (const Expr node : *found) {
      if (std::ranges::count(kinks, node, &Kink::node) == 0) kinks.push_back({node, i});
      if (kinks.size() > most_kinks) return {};
    }
  }
  std::ranges::sort(kinks, {}, [](const Kink& kink) { return kink.node.id; });
  return kinks;
}

Expr switched(expr::Graph& graph, const Kink& kink, Rewriter& rewritten, const Switcher& switcher) {
  const expr::Node node = graph[kink.node];
  const Expr a = rewritten(node.a), b = rewritten(node.b);
  const Expr reaches = node.op == Op::min || node.op == Op::less_equal
                           ? switcher(b, a, kink.equation)
                           : switcher(a, b, kink.equation);
  if (node.op == Op::less_equal) return reaches;
  if (node.op == Op::less) return graph.apply(Op::logical_not, reaches);
  return graph.select(reaches, a, node.op == Op::abs ? graph.apply(Op::neg, a) : b);
}

}  // namespace

bool switch_kinks(Dae& dae, const Switcher& switcher) {
  const std::vector<Row> rows = dae.rows();
  const Lists edges = solvable(rows);
  Matching matching(edges, dae.unknowns.size());
  matching.extend_all();
  bool found = false;
  for (const std::vector<Index>& block : find_blocks(rows, matching)) {
    const std::vector<Kink> kinks = kinks_of(dae, block, rows, matching);
    if (kinks.empty()) continue;
    Rewriter rewritten(dae.graph);
    for (const Kink& kink : kinks) {
      rewritten.set(kink.node, switched(dae.graph, kink, rewritten, switcher));
    }
    for (const Index i : block) dae.equations[i].residual = rewritten(dae.equations[i].residual);
    found = true;
  }
  return found;
}

}  // namespace saltus::modelica::structure
