#include "modelica/choices.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "modelica/structure/chooser.hpp"

namespace saltus::modelica {
namespace {

using expr::Expr;
using expr::Op;
using structure::Choice;
using structure::Dae;
using structure::Index;
using structure::Unknown;

// Choosing is dense elimination at each evaluation of the rates, and any state may be any
// candidate.
constexpr std::size_t most_chosen_states = 12;
constexpr std::size_t most_chosen_constraints = 40;
constexpr std::size_t most_watched_constraints = 500;

// Of its size: how far a projected state may drift before it is set back on the constraints.
constexpr double most_drift = 1e-4;

// The one among `options` whose number is `index`.
Expr pick(expr::Graph& graph, Expr index, std::span<const Expr> options) {
  Expr result = options.back();
  for (std::size_t j = options.size() - 1; j-- > 0;) {
    const Expr is_it = graph.apply(Op::equal, index, graph.constant(static_cast<double>(j)));
    result = graph.select(is_it, options[j], result);
  }
  return result;
}

}  // namespace

void Choices::add(const Choice& choice, Dae& flow) {
  const std::size_t states = choice.free_states(), constraints = choice.equations.size();
  if (states > most_chosen_states || (states > 0 && constraints > most_chosen_constraints)) {
    return add_projection(choice, flow);
  }
  if (constraints > most_watched_constraints) {
    d_.model.tree.fail(
        dae_.equations[choice.equations.back()].place,
        fmt::format("{} must stay states under {} linked constraints, such as {}, and the limit is "
                    "{}; remove StateSelect.always or reinit() there",
                    dae_.names(std::span(choice.unknowns).subspan(choice.first_pinned)),
                    constraints, dae_.text(choice.equations.back()), most_watched_constraints));
  }
  add_turning(choice, flow);
}

ode::System::State& Choices::add_state(Index named, Expr residual, Expr symbol, Dae& flow) {
  const Unknown& unknown = dae_.unknowns[named];
  const Variable& variable = d_.model.variables[unknown.variable];
  flow.equations.push_back(
      {.residual = residual, .place = variable.place, .variable = unknown.variable});
  return states_.emplace_back(
      ode::System::State{.name = unknown.order == 0 ? variable.name : dae_.name(named),
                         .where = d_.model.tree.locate(variable.place),
                         .symbol = symbol,
                         .nominal = unknown.nominal});
}

void Choices::add_turning(const Choice& choice, Dae& flow) {
  expr::Graph& graph = dae_.graph;
  std::vector<Expr> candidates, rates, first, present;
  double nominal = dae_.unknowns[choice.unknowns[choice.first_candidate]].nominal;
  for (std::size_t k = choice.first_candidate; k < choice.first_pinned; ++k) {
    const Unknown& unknown = dae_.unknowns[choice.unknowns[k]];
    candidates.push_back(unknown.symbol);
    rates.push_back(dae_.unknowns[unknown.derivative].symbol);
    nominal = std::min(nominal, unknown.nominal);
    if (k >= choice.equations.size()) {
      first.push_back(graph.constant(static_cast<double>(k - choice.first_candidate)));
    }
  }
  const structure::Verdict at_first = structure::judge(dae_, choice, first, {});
  Expr leverage;
  if (choice.first_pinned < choice.unknowns.size()) {
    const Switches::Memory memory = d_.switches.hold({}, false);
    d_.switches.set(memory, at_first.leverage, memory.pre);
    leverage = memory.pre;
  }
  std::vector<Switches::Memory> memories;
  for (std::size_t k = 0; k < first.size(); ++k) {
    present.push_back(memories.emplace_back(d_.switches.hold({}, false)).pre);
  }
  const structure::Verdict verdict = structure::judge(dae_, choice, present, leverage);
  add_failure(choice, verdict.barrier);
  if (first.empty()) {
    Expr& sum = barriers_[choice.unknowns.back()];
    sum = graph.add(sum, verdict.barrier);
    return;
  }
  is_due_ = graph.apply(Op::logical_or, is_due_, verdict.is_due);
  for (std::size_t k = 0; k < first.size(); ++k) {
    d_.switches.set(memories[k], at_first.best[k],
                    graph.select(verdict.is_due, verdict.best[k], present[k]));
    const Expr symbol = d_.draft.symbol(d_.system.graph.symbol());
    ode::System::State& state =
        add_state(choice.unknowns[choice.equations.size() + k],
                  graph.sub(pick(graph, present[k], candidates), symbol), symbol, flow);
    state.name += ", or a state in its place";
    state.start = pick(graph, at_first.best[k], candidates);
    state.derivative = graph.add(pick(graph, present[k], rates), verdict.barrier);
    state.after_event =
        graph.select(verdict.is_due, pick(graph, verdict.best[k], candidates), symbol);
    state.nominal = nominal;
  }
}

void Choices::add_failure(const Choice& choice, Expr barrier) {
  const std::span<const Index> all = choice.unknowns;
  ode::System::Loop loop{
      fmt::format("no choice of states among {} is regular under {}",
                  dae_.names(all.subspan(choice.first_candidate)), dae_.texts(choice.equations)),
      "look for a dead point of the mechanism, or a constraint that repeats another",
      d_.model.tree.locate(dae_.equations[choice.equations.back()].place),
      dae_.graph.apply(Op::less_equal, barrier, {})};
  if (choice.first_pinned < all.size()) {
    loop.failure =
        fmt::format("the choice of {} as states turns singular under {}",
                    dae_.names(all.subspan(choice.first_pinned)), dae_.texts(choice.equations));
    loop.remedy =
        "reinit() or StateSelect.always keeps that choice from changing, so write prefer for "
        "always, or write the model in coordinates that need no constraint";
  }
  failures_.push_back(std::move(loop));
}

// Every candidate gets a state x, and is itself x moved onto the constraints along their normals.
// That is regular wherever any choice is, and as sparse as they are.
void Choices::add_projection(const Choice& choice, Dae& flow) {
  expr::Graph& graph = dae_.graph;
  const std::size_t count = choice.first_pinned;
  std::vector<Expr> symbols(count), multipliers, moves(count);
  structure::Rewriter at_states(graph);
  for (std::size_t j = 0; j < count; ++j) {
    symbols[j] = d_.draft.symbol(d_.system.graph.symbol());
    at_states.set(dae_.unknowns[choice.unknowns[j]].symbol, symbols[j]);
  }
  for (std::size_t i = 0; i < choice.equations.size(); ++i) {
    multipliers.push_back(d_.draft.symbol());
    flow.unknowns.push_back({multipliers.back(), dae_.unknowns[choice.unknowns[i]].variable});
  }
  for (const auto& [row, column, slope] : choice.entries) {
    if (column >= count) continue;
    moves[column] = graph.add(moves[column], graph.mul(at_states(slope), multipliers[row]));
  }
  Expr has_drifted;
  const std::size_t first = states_.size();
  for (std::size_t j = 0; j < count; ++j) {
    const Unknown& unknown = dae_.unknowns[choice.unknowns[j]];
    const Expr move = graph.mul(graph.constant(unknown.nominal * unknown.nominal), moves[j]);
    ode::System::State& state =
        add_state(choice.unknowns[j], graph.sub(unknown.symbol, graph.add(symbols[j], move)),
                  symbols[j], flow);
    state.start = unknown.symbol;
    state.derivative = dae_.unknowns[unknown.derivative].symbol;
    const Expr size = graph.add(graph.constant(unknown.nominal), graph.apply(Op::abs, symbols[j]));
    has_drifted = graph.apply(Op::logical_or, has_drifted,
                              graph.apply(Op::less, graph.mul(graph.constant(most_drift), size),
                                          graph.apply(Op::abs, move)));
  }
  for (ode::System::State& state : std::span(states_).subspan(first)) {
    state.after_event = graph.select(has_drifted, state.start, state.symbol);
  }
  is_due_ = graph.apply(Op::logical_or, is_due_, has_drifted);
}

void Choices::finish() {
  Draft& draft = d_.draft;
  for (ode::System::Loop& loop : failures_) {
    loop.solved = draft.read(Frame::flow, loop.solved);
    d_.system.loops.push_back(std::move(loop));
  }
  for (ode::System::State& state : states_) {
    state.symbol = draft.read(Frame::flow, state.symbol);
    state.start = draft.read(Frame::start, state.start);
    state.derivative = draft.read(Frame::flow, state.derivative);
    state.after_event = draft.read(Frame::pass, state.after_event);
    d_.system.states.push_back(std::move(state));
  }
  d_.system.reselects = draft.read(Frame::flow, is_due_);
}

Expr Choices::barrier(Index state) const {
  const auto found = barriers_.find(state);
  return found == barriers_.end() ? Expr{} : found->second;
}

}  // namespace saltus::modelica
