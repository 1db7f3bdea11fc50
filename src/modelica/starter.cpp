#include "modelica/starter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "modelica/analysis.hpp"

namespace saltus::modelica {

using expr::Expr;
using expr::Op;
using structure::Balance;
using structure::Dae;
using structure::Unknown;
using Role = Variable::Role;

Unknown make_unknown(const Drafted& d, VariableId id, Expr symbol) {
  const Variable& variable = d.model.variables[id];
  const Expr nominal = d.draft.read(Frame::defaults, d.value(variable.nominal));
  const double size = std::abs(d.system.graph[nominal].value);
  return {.symbol = symbol,
          .variable = id,
          .guess = d.value(variable.guess),
          .has_guess = variable.guess != no_node,
          .nominal = std::isnormal(size) ? size : 1};
}

Starter::Starter(const Drafted& drafted) : d_(drafted) {
  if (std::ranges::any_of(d_.model.order,
                          [&](NodeId id) { return d_.model.is_call(id, Builtin::homotopy); })) {
    lambda_ = d_.system.graph.symbol();
    blended_ = blend_homotopies(d_.model, d_.symbols, d_.draft.graph(), d_.switches, d_.values,
                                d_.draft.symbol(lambda_));
  }
}

void Starter::open(const Dae& dae) {
  unknowns_ = dae.unknowns;
  for (VariableId id = 0; id < d_.symbols.size(); ++id) {
    const Variable& variable = d_.model.variables[id];
    const bool is_open = variable.role == Role::discrete && variable.looks_back() &&
                         !variable.fixed && !d_.model.initial_equations.empty();
    if (!is_open && !variable.solved) continue;
    d_.switches.restart(d_.memories[id], d_.memories[id].pre);
    unknowns_.push_back(make_unknown(d_, id, d_.memories[id].pre));
  }
  for (const Unknown& unknown : unknowns_) {
    d_.draft.fix(unknown.symbol, Frame::start, d_.system.graph.symbol());
  }
}

Expr Starter::residual(Expr left, Expr right) {
  return read(structure::difference(d_.draft.graph(), left, right));
}

void Starter::blend(Balance& equation) {
  if (blended_.empty() || equation.left == no_node || equation.order > 0) return;
  const Expr left = blended_[equation.left], right = blended_[equation.right];
  if (left == d_.value(equation.left) && right == d_.value(equation.right)) return;
  equation.blended = residual(left, right);
}

std::vector<structure::Range> Starter::ranges() {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const auto limit = [&](NodeId id, double otherwise) {
    return id == no_node ? d_.system.graph.constant(otherwise) : read(d_.value(id));
  };
  std::vector<structure::Range> result;
  for (VariableId id = 0; id < d_.symbols.size(); ++id) {
    const Variable& variable = d_.model.variables[id];
    if (!variable.is_continuous() && !variable.solved) continue;
    if (variable.min == no_node && variable.max == no_node) continue;
    result.push_back({read(d_.symbols[id].now), limit(variable.min, -infinity),
                      limit(variable.max, infinity), make_unknown(d_, id, {}).nominal});
  }
  return result;
}

void Starter::add_conditions(Dae& start) {
  const FlatModel& model = d_.model;
  for (VariableId id = 0; id < d_.symbols.size(); ++id) {
    const Variable& variable = model.variables[id];
    if (!variable.is_continuous() || !variable.fixed) continue;
    if (variable.library_type && variable.guess == no_node) refuse_unknown_start(model, variable);
    start.equations.push_back({.residual = residual(d_.symbols[id].now, d_.value(variable.guess)),
                               .place = variable.place,
                               .variable = id});
  }
  for (const auto& [place, left, right, active] : model.initial_equations) {
    if (active != no_node) {
      const Expr truth = read(d_.value(active));
      if (truth == Expr{}) continue;
      if (start.graph[truth].op != Op::constant) {
        model.tree.fail(place,
                        "the branches of this initial 'if' differ in length, so its conditions may "
                        "use only constants and final parameters; make the parameters final");
      }
    }
    if ((model.facts[left].type == Type::boolean) != (model.facts[right].type == Type::boolean)) {
      model.tree.fail(place,
                      fmt::format("only one of '{}' and '{}' is Boolean; compare like with like",
                                  model.tree.excerpt(left), model.tree.excerpt(right)));
    }
    start.equations.push_back({residual(d_.value(left), d_.value(right)), place, left, right});
  }
}

// A switched loop may have several solutions, and the run must go on from the one that was found.
void Starter::start_switches(std::span<const Trial> trials, structure::Rewriter& solved,
                             Expr is_found) {
  ode::System& system = d_.system;
  for (ode::System::Relation& relation : system.relations) relation.start = solved(relation.start);
  const bool has_conditions = !d_.model.initial_equations.empty() || !blended_.empty() ||
                              std::ranges::any_of(d_.model.variables, [](const Variable& variable) {
                                return variable.fixed && variable.role == Role::algebraic;
                              });
  auto held = system.held.end() - static_cast<std::ptrdiff_t>(trials.size());
  for (const Trial& trial : trials) {
    Expr& start = (held++)->start;
    if (!has_conditions && d_.model.variables[trial.variable].guess != no_node) continue;
    const Expr found = solved(read(d_.symbols[trial.variable].now));
    start = system.graph.select(is_found, found, start);
  }
}

void Starter::solve(const Dae& flow, std::span<const Trial> trials,
                    std::span<const Guess> guesses) {
  ode::System& system = d_.system;
  expr::Graph& graph = system.graph;
  Dae dae{d_.model, graph, std::move(unknowns_), flow.equations, lambda_};
  for (Unknown& unknown : dae.unknowns) {
    unknown.symbol = read(unknown.symbol);
    unknown.guess = read(unknown.guess);
  }
  for (Balance& equation : dae.equations) equation.residual = read(equation.residual);
  add_conditions(dae);
  for (Balance& equation : dae.equations) blend(equation);
  const std::vector<Expr> symbols = dae.symbols();
  structure::Start start = structure::find_start(
      std::move(dae), static_cast<structure::Index>(flow.equations.size()), ranges());
  structure::Rewriter solved(graph);
  for (std::size_t i = 0; i < symbols.size(); ++i) solved.set(symbols[i], start.solution.values[i]);

  std::vector<Expr> needed;
  needed.reserve(system.states.size() + system.held.size() + start.checks.size());
  for (ode::System::State& state : system.states)
    needed.push_back(state.start = solved(state.start));
  for (ode::System::Held& held : system.held) needed.push_back(held.start = solved(held.start));
  for (const ode::System::Loop& check : start.checks) needed.push_back(check.solved);
  needed = expr::reachable(graph, needed);
  Expr is_found = graph.constant(1);
  for (structure::Solution::Risk& risk : start.solution.risks) {
    is_found = graph.apply(Op::logical_and, is_found, risk.loop.solved);
    if (!std::ranges::binary_search(needed, risk.node.id, {}, &Expr::id)) continue;
    system.start_loops.push_back(std::move(risk.loop));
  }
  system.start_loops.insert(system.start_loops.end(), start.checks.begin(), start.checks.end());
  start_switches(trials, solved, is_found);

  // Where only a guess depends on it, a failure is left for the loop itself to meet.
  for (const auto& [symbol, unknown] : guesses) {
    const Expr first = solved(read(unknown.symbol));
    const Expr given = solved(read(unknown.guess));
    system.guesses.push_back({d_.draft.read(Frame::flow, symbol),
                              structure::finite_or(graph, first, given),
                              d_.draft.read(Frame::flow, unknown.symbol)});
  }
}

}  // namespace saltus::modelica
