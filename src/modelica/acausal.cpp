#include "modelica/acausal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "modelica/analysis.hpp"
#include "modelica/jumps.hpp"

namespace saltus::modelica {
namespace {

using expr::Expr;
using expr::Op;
using structure::Balance;
using structure::Choice;
using structure::Dae;
using structure::Index;
using structure::Unknown;
using Role = Variable::Role;

constexpr std::array running_frames = {Frame::flow, Frame::pass, Frame::before};

// By variable: whether its der() stands anywhere but in the continuous part of an equation.
std::vector<bool> find_needed_rates(const FlatModel& model) {
  std::vector<bool> is_outside(model.tree.size()), is_needed(model.variables.size());
  for (auto id = model.order.rbegin(); id != model.order.rend(); ++id) {
    const Node& node = model.tree[*id];
    if (node.kind == Kind::demand) {
      const auto& [use, variable, context] = model.demands[node.index];
      const bool is_side =
          use == Demand::Use::side || (use == Demand::Use::value && !context.literal &&
                                       model.variables[variable].is_continuous());
      if (!is_side) is_outside[*id] = true;
    }
    const bool is_call = node.kind == Kind::builtin && !info(static_cast<Builtin>(node.index)).op;
    if (!is_outside[*id] && !model.facts[*id].makes_events && !is_call) continue;
    if (node.kind == Kind::der) is_needed[node.index] = true;
    for (const NodeId operand : model.tree.operands(*id)) is_outside[operand] = true;
  }
  return is_needed;
}

}  // namespace

Acausal::Acausal(const Drafted& drafted)
    : d_(drafted),
      graph_(drafted.draft.graph()),
      dae_{drafted.model, graph_},
      starter_(drafted),
      choices_(drafted, dae_),
      state_of_(drafted.model.variables.size()) {
  gather();
  structure::require_balance(dae_);
  for (const auto& [symbol, value] : structure::remove_aliases(dae_)) {
    for (const Frame frame : running_frames) d_.draft.define(symbol, frame, value);
    d_.draft.define(symbol, Frame::start, value);
  }
  structure::require_balance(dae_);

  std::vector<Expr> changing = d_.switches.delays();
  for (VariableId id = 0; id < d_.symbols.size(); ++id) {
    if (d_.model.variables[id].role == Role::input) changing.push_back(d_.symbols[id].now);
  }
  structure::reduce_index(dae_, d_.switches.time(), changing, switcher());
  std::vector<Expr> switching = d_.switches.symbols();
  if (structure::promote_states(dae_, changing, std::span(switching).subspan(1))) {
    structure::reduce_index(dae_, d_.switches.time(), changing, switcher());
    switching = d_.switches.symbols();
  }
  changing.insert(changing.end(), switching.begin(), switching.end());
  selection_ = structure::select_states(dae_, changing);

  const std::vector<bool> switches = solve_flow(std::span(switching).subspan(1));  // Not the time.
  starter_.open(dae_);
  trials_ = open_mixed_loops(d_);
  add_states();
  warn_of_jumps(d_, dae_, switches);
}

structure::Switcher Acausal::switcher() {
  return [this](Expr left, Expr right, Index i) {
    const Balance& equation = dae_.equations[i];
    const Tree& tree = d_.model.tree;
    return d_.switches.relation(left, right, false,
                                {fmt::format("a kink of {} = {}", tree.excerpt(equation.left),
                                             tree.excerpt(equation.right)),
                                 tree.locate(equation.place)});
  };
}

void Acausal::gather() {
  const std::vector<bool> is_needed = find_needed_rates(d_.model);
  for (VariableId id = 0; id < d_.symbols.size(); ++id) {
    const Variable& variable = d_.model.variables[id];
    if (!variable.is_continuous()) continue;
    dae_.unknowns.push_back(make_unknown(d_, id, d_.symbols[id].now));
    if (variable.role != Role::state) continue;
    dae_.unknowns.back().derivative = static_cast<Index>(dae_.unknowns.size());
    dae_.unknowns.push_back({d_.symbols[id].der, id, 1});
    dae_.unknowns.back().is_needed = is_needed[id] || !variable.resets.empty();
  }
  for (const FlatModel::Equality& equality : d_.model.equations) {
    const Expr residual =
        structure::difference(graph_, d_.value(equality.left), d_.value(equality.right));
    dae_.equations.push_back({residual, equality.place, equality.left, equality.right});
  }
}

std::vector<bool> Acausal::solve_flow(std::span<const Expr> switching) {
  std::vector<bool> is_state(dae_.unknowns.size());
  for (const Index i : selection_.states) {
    is_state[i] = dae_.unknowns[dae_.unknowns[i].derivative].is_rate = true;
    const Expr symbol = d_.system.graph.symbol();
    for (const Frame frame : running_frames) d_.draft.fix(dae_.unknowns[i].symbol, frame, symbol);
  }
  Dae flow{d_.model, graph_, {}, dae_.equations};
  for (Index i = 0; i < is_state.size(); ++i) {
    if (!is_state[i]) flow.unknowns.push_back(dae_.unknowns[i]);
  }
  for (const Choice& choice : selection_.choices) choices_.add(choice, flow);

  const auto solve = [&] {
    guesses_.clear();
    const auto guess = [&](Index i) {
      guesses_.push_back({d_.draft.symbol(d_.system.graph.symbol()), flow.unknowns[i]});
      return guesses_.back().symbol;
    };
    return structure::solve(flow, expr::Search::near, guess, "the model is singular");
  };
  structure::Solution solution = solve();
  if (!guesses_.empty() && structure::switch_kinks(flow, switcher())) solution = solve();
  for (Index i = 0; i < flow.unknowns.size(); ++i) {
    for (const Frame frame : running_frames) {
      d_.draft.define(flow.unknowns[i].symbol, frame, solution.values[i]);
    }
  }
  for (structure::Solution::Risk& risk : solution.risks) loops_.push_back(std::move(risk.loop));
  const std::vector<bool> uses = structure::find_users(graph_, switching);
  std::vector<bool> reached(is_state.size());
  for (Index i = 0, k = 0; i < is_state.size(); ++i) {
    if (!is_state[i]) reached[i] = uses[solution.values[k++].id];
  }
  return reached;
}

void Acausal::add_states() {
  Draft& draft = d_.draft;
  for (ode::System::Loop& loop : loops_) {
    loop.solved = draft.read(Frame::flow, loop.solved);
    loop.is_open = draft.read(Frame::flow, loop.is_open);
    for (auto& residual : loop.residuals) residual.value = draft.read(Frame::flow, residual.value);
  }
  d_.system.loops = std::move(loops_);
  choices_.finish();
  for (const Index i : selection_.states) {
    const Unknown& unknown = dae_.unknowns[i];
    const Variable& variable = d_.model.variables[unknown.variable];
    if (unknown.order == 0) state_of_[unknown.variable] = d_.system.states.size();
    const Expr symbol = draft.read(Frame::flow, unknown.symbol);
    const Expr rate = graph_.add(dae_.unknowns[unknown.derivative].symbol, choices_.barrier(i));
    d_.system.states.push_back({unknown.order == 0 ? variable.name : dae_.name(i),
                                d_.model.tree.locate(variable.place), symbol,
                                draft.read(Frame::start, unknown.symbol),
                                draft.read(Frame::flow, rate), symbol, unknown.nominal});
  }
}

void Acausal::finish() {
  warn_of_dragging(d_, dae_, selection_.states);
  settle_trials_first(d_.system, trials_);
  starter_.solve(dae_, trials_, guesses_);
}

}  // namespace saltus::modelica
