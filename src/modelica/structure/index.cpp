// Pantelides' algorithm, with all the equations that lack an unknown differentiated at once, so
// that the number of rounds is the index and not the size.
#include <fmt/format.h>

#include <algorithm>

#include "expr/derivatives.hpp"
#include "modelica/structure/dae.hpp"

namespace saltus::modelica::structure {
namespace {

using expr::Expr;

constexpr int highest_order = 12;
constexpr int most_exposures = 12;

void refuse_inputs(const Dae& dae, std::span<const Index> equations, std::span<const Expr> roots,
                   std::span<const Expr> inputs) {
  const expr::Jacobian slopes = expr::jacobian(dae.graph, roots, inputs);
  if (slopes.entry.empty()) return;
  const Index equation = equations[slopes.row[0]];
  dae.model.tree.fail(
      dae.equations[equation].place,
      fmt::format("{} ties states to an input or a delay(), so it needs that input's derivative, "
                  "which a table or a history does not have; pass it through a filter",
                  dae.text(equation)));
}

// The derivative of a kink is a jump, and only an event gives that its part of the gradient.
Expr with_events(Dae& dae, Index equation, const std::vector<bool>& moves,
                 const Switcher& switcher) {
  using expr::Op;
  expr::Graph& graph = dae.graph;
  const Expr residual = dae.equations[equation].residual;
  Rewriter rewritten(graph);
  for (const Expr e : expr::reachable(graph, {&residual, 1})) {
    const expr::Node node = graph[e];
    if (!moves[e.id] || (node.op != Op::abs && node.op != Op::min && node.op != Op::max)) continue;
    const Expr a = rewritten(node.a);
    const Expr b = node.op == Op::abs ? graph.apply(Op::neg, a) : rewritten(node.b);
    const Expr is_first = node.op == Op::min ? switcher(node.b, node.a, equation)
                                             : switcher(node.a, node.b, equation);
    rewritten.set(e, graph.select(is_first, a, b));
  }
  return rewritten(residual);
}

void differentiate(Dae& dae, std::span<const Index> equations, std::span<const Index> unknowns,
                   Expr time, std::span<const Expr> inputs, const Switcher& switcher) {
  for (const Index i : unknowns) {
    dae.unknowns[i].derivative = static_cast<Index>(dae.unknowns.size());
    dae.unknowns.push_back(
        {dae.graph.symbol(), dae.unknowns[i].variable, dae.unknowns[i].order + 1});
  }
  std::vector<Expr> roots, symbols = {time}, rates = {dae.graph.constant(1)};
  for (const Unknown& unknown : dae.unknowns) {
    if (unknown.derivative == none) continue;
    symbols.push_back(unknown.symbol);
    rates.push_back(dae.unknowns[unknown.derivative].symbol);
  }
  const std::vector<bool> moves = find_users(dae.graph, symbols);
  roots.reserve(equations.size());
  for (const Index i : equations) roots.push_back(with_events(dae, i, moves, switcher));
  refuse_inputs(dae, equations, roots, inputs);
  const std::vector<Expr> derivatives = expr::tangents(dae.graph, roots, symbols, rates);
  for (std::size_t k = 0; k < equations.size(); ++k) {
    Balance derivative = dae.equations[equations[k]];
    if (++derivative.order > highest_order) {
      dae.model.tree.fail(
          derivative.place,
          fmt::format("{} would have to be differentiated more than {} times; check "
                      "that it is meant to constrain states",
                      dae.text(equations[k]), highest_order));
    }
    derivative.residual = derivatives[k];
    dae.equations[equations[k]].derivative = static_cast<Index>(dae.equations.size());
    dae.equations.push_back(derivative);
  }
}

}  // namespace

void reduce_index(Dae& dae, Expr time, std::span<const Expr> inputs, const Switcher& switcher) {
  for (int exposures = 0;;) {
    const std::vector<Row> rows = dae.rows();
    Lists all = solvable(rows), edges;
    std::vector<Index> highest;
    for (Index i = 0; i < all.size(); ++i) {
      if (dae.equations[i].derivative != none) continue;
      std::erase_if(all[i],
                    [&](Index unknown) { return dae.unknowns[unknown].derivative != none; });
      highest.push_back(i);
      edges.push_back(std::move(all[i]));
    }
    Matching matching(edges, dae.unknowns.size());
    matching.extend_all();
    Crowd crowd = find_crowd(edges, matching.of_source, matching.of_target);
    if (!crowd.sources.empty()) {
      for (Index& source : crowd.sources) source = highest[source];
      differentiate(dae, crowd.sources, crowd.targets, time, inputs, switcher);
    } else if (++exposures <= most_exposures &&
               expose_constraints(dae, highest, rows, edges, matching)) {
      require_balance(dae);
    } else {
      return;
    }
  }
}

}  // namespace saltus::modelica::structure
