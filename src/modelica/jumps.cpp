#include "modelica/jumps.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace saltus::modelica {
namespace {

using expr::Expr;
using expr::Op;
using structure::Dae;
using structure::Index;
using structure::none;

bool is_under_der(const Dae& dae, Index i) {
  const structure::Unknown& unknown = dae.unknowns[i];
  return unknown.derivative != none && unknown.order == 0 &&
         dae.model.variables[unknown.variable].role == Variable::Role::state;
}

// Positions have one more derivative than velocities, and only equals can take each other's place.
int level_of(const Dae& dae, Index i) {
  int level = 0;
  while ((i = dae.unknowns[i].derivative) != none) ++level;
  return level;
}

void warn_if_apart(const Drafted& d, const structure::Unknown& unknown, Expr before, Expr after,
                   std::string message) {
  expr::Graph& graph = d.system.graph;
  const Expr jump = graph.apply(Op::abs, graph.sub(after, before));
  const Expr size = graph.add(graph.constant(unknown.nominal), graph.apply(Op::abs, before));
  const Expr jumps = graph.apply(Op::less, graph.mul(graph.constant(1e-6), size), jump);
  d.system.assertions.push_back(
      {.message = std::move(message),
       .where = d.model.tree.locate(d.model.variables[unknown.variable].place),
       .holds = graph.apply(Op::logical_or, d.system.initial, graph.apply(Op::logical_not, jumps)),
       .warning = true,
       .in_pass = true});
}

}  // namespace

void warn_of_jumps(const Drafted& d, const Dae& dae, const std::vector<bool>& switches) {
  for (Index i = 0; i < switches.size(); ++i) {
    if (!switches[i] || !is_under_der(dae, i)) continue;
    const Expr symbol = dae.unknowns[i].symbol;
    const Expr before = d.draft.read(Frame::before, symbol);
    warn_if_apart(d, dae.unknowns[i], before, d.draft.read(Frame::pass, symbol),
                  fmt::format("a constraint makes {} jump, and no impulse reaches the states, so "
                              "what the model conserves may change; make the constraint continuous",
                              dae.name(i)));
  }
}

void warn_of_dragging(const Drafted& d, const Dae& dae, std::span<const Index> states) {
  const auto is_reset = [&](Index i) { return dae.rank(i) == Dae::reset_rank; };
  if (std::ranges::none_of(states, is_reset)) return;
  expr::Graph& graph = d.system.graph;
  std::vector<Expr> values(dae.unknowns.size());
  for (Index i = 0; i < values.size(); ++i) {
    if (dae.unknowns[i].derivative != none) {
      values[i] = d.draft.read(Frame::flow, dae.unknowns[i].symbol);
    }
  }
  // By node: a bit for each level of the kept states that it uses, and bit 0 for a reset one.
  std::vector<unsigned> uses(graph.size());
  for (const Index i : states) uses[values[i].id] = is_reset(i) ? 1U : 1U << level_of(dae, i);
  for (std::uint32_t id = 1; id < uses.size(); ++id) {
    const expr::Node& node = graph[Expr{id}];
    uses[id] |= uses[node.a.id] | uses[node.b.id] | uses[node.c.id];
  }
  std::vector<Index> dragged;
  std::vector<Expr> befores, symbols, nexts;
  for (Index i = 0; i < values.size(); ++i) {
    const unsigned both = 1U | 1U << level_of(dae, i);
    if (!is_under_der(dae, i) || (uses[values[i].id] & both) != both) continue;
    dragged.push_back(i);
    befores.push_back(values[i]);
  }
  for (const ode::System::State& state : d.system.states) {
    symbols.push_back(state.symbol);
    nexts.push_back(state.after_event);
  }
  const std::vector<Expr> afters = expr::substitute(graph, befores, symbols, nexts);
  for (std::size_t k = 0; k < dragged.size(); ++k) {
    warn_if_apart(d, dae.unknowns[dragged[k]], befores[k], afters[k],
                  fmt::format("reinit() makes {} jump too, because it is not a state; if it should "
                              "keep its value, give it stateSelect = StateSelect.always",
                              dae.name(dragged[k])));
  }
}

}  // namespace saltus::modelica
