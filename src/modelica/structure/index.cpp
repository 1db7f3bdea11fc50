// Pantelides' algorithm, with all the equations that lack an unknown differentiated at once, so
// that the number of rounds is the index and not the size.
#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <optional>

#include "expr/derivatives.hpp"
#include "modelica/structure/selection.hpp"

namespace saltus::modelica::structure {
namespace {

using expr::Expr;

constexpr int highest_order = 12;
constexpr int most_exposures = 12;

// The equations and unknowns that have no derivative yet, paired up.
struct Highest {
  explicit Highest(const Dae& dae) {
    std::vector<Expr> residuals;
    for (Index i = 0; i < dae.equations.size(); ++i) {
      if (dae.equations[i].derivative != none) continue;
      equations.push_back(i);
      residuals.push_back(dae.equations[i].residual);
    }
    std::vector<Index> unknowns;
    std::vector<Expr> symbols;
    for (Index i = 0; i < dae.unknowns.size(); ++i) {
      if (dae.unknowns[i].derivative != none) continue;
      unknowns.push_back(i);
      symbols.push_back(dae.unknowns[i].symbol);
    }
    rows = find_rows(dae.graph, residuals, symbols);
    for (Row& row : rows) {
      for (Term& term : row) term.unknown = unknowns[term.unknown];
    }
    edges = solvable(rows);
    matching.emplace(edges, dae.unknowns.size()).extend_all();
  }

  std::vector<Index> equations;
  std::vector<Row> rows;  // These three go by place in `equations`.
  Lists edges;
  std::optional<Matching> matching;
};

void add_derivative(Dae& dae, Index i) {
  dae.unknowns[i].derivative = static_cast<Index>(dae.unknowns.size());
  dae.unknowns.push_back({dae.graph.symbol(), dae.unknowns[i].variable, dae.unknowns[i].order + 1});
}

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
  for (const Index i : unknowns) add_derivative(dae, i);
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
    const Highest highest(dae);
    const Matching& matching = *highest.matching;
    Crowd crowd = find_crowd(highest.edges, matching.of_source, matching.of_target);
    if (!crowd.sources.empty()) {
      for (Index& source : crowd.sources) source = highest.equations[source];
      differentiate(dae, crowd.sources, crowd.targets, time, inputs, switcher);
    } else if (++exposures <= most_exposures &&
               expose_constraints(dae, highest.equations, highest.rows, highest.edges, matching)) {
      require_balance(dae);
    } else {
      return;
    }
  }
}

// A state needs a derivative, which an input does not have. It also cannot jump, so one that a
// switch reaches would change what the model conserves, and only `always` asks for that.
bool promote_states(Dae& dae, std::span<const Expr> inputs, std::span<const Expr> switching) {
  std::vector<Index> wishes;
  for (Index i = 0; i < dae.unknowns.size(); ++i) {
    const Unknown& unknown = dae.unknowns[i];
    const Variable& variable = dae.model.variables[unknown.variable];
    if (unknown.order == 0 && unknown.derivative == none && variable.type == Type::real &&
        variable.state_select >= StateSelect::prefer) {
      wishes.push_back(i);
    }
  }
  if (wishes.empty()) return false;

  const Highest highest(dae);
  const std::vector<bool> by_input = find_users(dae.graph, inputs);
  const std::vector<bool> by_switch = find_users(dae.graph, switching);
  const Lists needs = needs_of(highest.edges, highest.matching->of_target);
  enum Hindrance : std::uint8_t { nothing, jump, input };
  std::vector<Hindrance> hindrances(needs.size(), nothing);
  for (const std::vector<Index>& block : strong_components(needs)) {
    Hindrance worst = nothing;
    for (const Index k : block) {
      const Expr residual = dae.equations[highest.equations[k]].residual;
      worst = std::max(worst, by_input[residual.id]    ? input
                              : by_switch[residual.id] ? jump
                                                       : nothing);
      for (const Index needed : needs[k]) worst = std::max(worst, hindrances[needed]);
    }
    for (const Index k : block) hindrances[k] = worst;
  }
  std::erase_if(wishes, [&](Index i) {
    const Index k = highest.matching->of_target[i];
    return k == none || hindrances[k] > (dae.rank(i) >= Dae::always_rank ? jump : nothing);
  });
  for (const Index i : wishes) add_derivative(dae, i);
  return !wishes.empty();
}

}  // namespace saltus::modelica::structure
