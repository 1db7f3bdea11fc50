#include "modelica/acausal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "modelica/analysis.hpp"
#include "modelica/structure/chooser.hpp"
#include "modelica/structure/start.hpp"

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

// The symbol among `options` whose number is `index`.
Expr pick(expr::Graph& graph, Expr index, std::span<const Expr> options) {
  Expr result = options.back();
  for (std::size_t j = options.size() - 1; j-- > 0;) {
    const Expr is_it = graph.apply(Op::equal, index, graph.constant(static_cast<double>(j)));
    result = graph.select(is_it, options[j], result);
  }
  return result;
}

}  // namespace

Acausal::Acausal(const Drafted& drafted)
    : d_(drafted),
      graph_(drafted.draft.graph()),
      dae_{drafted.model, graph_},
      state_of_(drafted.model.variables.size()) {
  if (std::ranges::any_of(d_.model.order,
                          [&](NodeId id) { return d_.model.is_call(id, Builtin::homotopy); })) {
    simplified_ = translate(d_.model, d_.symbols, graph_, d_.switches, true);
  }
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
  structure::reduce_index(dae_, d_.switches.time(), changing, [&](Expr left, Expr right, Index i) {
    const Balance& equation = dae_.equations[i];
    const Tree& tree = d_.model.tree;
    return d_.switches.relation(left, right, false,
                                {fmt::format("a kink of {} = {}", tree.excerpt(equation.left),
                                             tree.excerpt(equation.right)),
                                 tree.locate(equation.place)});
  });
  const std::vector<Expr> switching = d_.switches.symbols();
  changing.insert(changing.end(), switching.begin(), switching.end());
  selection_ = structure::select_states(dae_, changing);

  const std::vector<bool> switches = solve_flow(std::span(switching).subspan(1));  // Not the time.
  open_start();
  trials_ = open_mixed_loops(d_);
  add_states();
  warn_of_jumps(switches);
}

double Acausal::nominal(const Variable& variable) {
  const Expr given = d_.draft.read(Frame::defaults, d_.value(variable.nominal));
  const double size = std::abs(d_.system.graph[given].value);
  return std::isnormal(size) ? size : 1;
}

void Acausal::gather() {
  for (VariableId id = 0; id < d_.symbols.size(); ++id) {
    const Variable& variable = d_.model.variables[id];
    if (!variable.is_continuous()) continue;
    dae_.unknowns.push_back({d_.symbols[id].now, id, 0, structure::none, d_.value(variable.guess),
                             variable.guess != no_node, nominal(variable)});
    if (variable.role != Role::state) continue;
    dae_.unknowns.back().derivative = static_cast<Index>(dae_.unknowns.size());
    dae_.unknowns.push_back({d_.symbols[id].der, id, 1});
  }
  for (const FlatModel::Equality& equality : d_.model.equations) {
    const Expr residual =
        structure::difference(graph_, d_.value(equality.left), d_.value(equality.right));
    dae_.equations.push_back({residual, equality.place, equality.left, equality.right});
  }
}

Acausal::Turning Acausal::prepare_choice(const Choice& choice, Dae& flow) {
  std::vector<Expr> candidates, rates, first, present;
  for (std::size_t k = choice.first_candidate; k < choice.unknowns.size(); ++k) {
    const Unknown& unknown = dae_.unknowns[choice.unknowns[k]];
    candidates.push_back(unknown.symbol);
    rates.push_back(dae_.unknowns[unknown.derivative].symbol);
    if (k >= choice.equations.size()) {
      first.push_back(graph_.constant(static_cast<double>(k - choice.first_candidate)));
    }
  }
  const structure::Verdict at_first = structure::judge(dae_, choice, first);
  if (choice.is_pinned) return {.barrier = at_first.barrier};

  std::vector<Switches::Memory> memories;
  for (std::size_t k = 0; k < first.size(); ++k) {
    present.push_back(memories.emplace_back(d_.switches.hold({}, false)).pre);
  }
  const structure::Verdict verdict = structure::judge(dae_, choice, present);
  Turning turning{.is_due = verdict.is_due, .barrier = verdict.barrier};
  for (std::size_t k = 0; k < first.size(); ++k) {
    const Expr state = d_.draft.symbol(d_.system.graph.symbol());
    d_.switches.set(memories[k], at_first.best[k],
                    graph_.select(verdict.is_due, verdict.best[k], present[k]));
    turning.states.push_back(state);
    turning.starts.push_back(pick(graph_, at_first.best[k], candidates));
    turning.rates.push_back(graph_.add(pick(graph_, present[k], rates), verdict.barrier));
    turning.nexts.push_back(
        graph_.select(verdict.is_due, pick(graph_, verdict.best[k], candidates), state));
    const VariableId named = dae_.unknowns[choice.unknowns[choice.equations.size() + k]].variable;
    flow.equations.push_back({.residual = graph_.sub(pick(graph_, present[k], candidates), state),
                              .place = d_.model.variables[named].place,
                              .variable = named});
  }
  return turning;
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
  for (const Choice& choice : selection_.choices) turnings_.push_back(prepare_choice(choice, flow));

  const auto guess = [&](Index i) {
    return guesses_.emplace_back(d_.draft.symbol(d_.system.graph.symbol()), flow.unknowns[i]).first;
  };
  structure::Solution solution =
      structure::solve(flow, expr::Search::near, guess, "the model is singular");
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

// An impulse would share such a jump among the variables that the constraint ties together.
void Acausal::warn_of_jumps(const std::vector<bool>& switches) {
  expr::Graph& graph = d_.system.graph;
  for (Index i = 0; i < switches.size(); ++i) {
    const Unknown& unknown = dae_.unknowns[i];
    const Variable& variable = d_.model.variables[unknown.variable];
    if (!switches[i] || unknown.derivative == structure::none || unknown.order > 0 ||
        variable.role != Role::state)
      continue;
    const Expr before = d_.draft.read(Frame::before, unknown.symbol);
    const Expr jump =
        graph.apply(Op::abs, graph.sub(d_.draft.read(Frame::pass, unknown.symbol), before));
    const Expr size = graph.add(graph.constant(unknown.nominal), graph.apply(Op::abs, before));
    const Expr jumps = graph.apply(Op::less, graph.mul(graph.constant(1e-6), size), jump);
    d_.system.assertions.push_back(
        {.message =
             fmt::format("a constraint makes '{}' jump, and no impulse reaches the states, so what "
                         "the model conserves may change; make the constraint continuous",
                         variable.name),
         .where = d_.model.tree.locate(variable.place),
         .holds =
             graph.apply(Op::logical_or, d_.system.initial, graph.apply(Op::logical_not, jumps)),
         .warning = true,
         .in_pass = true});
  }
}

// Until the start is solved, each of its unknowns is a symbol of the system's graph.
void Acausal::open_start() {
  start_unknowns_ = dae_.unknowns;
  for (VariableId id = 0; id < d_.symbols.size(); ++id) {
    const Variable& variable = d_.model.variables[id];
    const bool is_open = variable.role == Role::discrete && variable.looks_back() &&
                         !variable.fixed && !d_.model.initial_equations.empty();
    if (!is_open && !variable.solved) continue;
    d_.switches.restart(d_.memories[id], d_.memories[id].pre);
    start_unknowns_.push_back({d_.memories[id].pre, id, 0, structure::none,
                               d_.value(variable.guess), variable.guess != no_node,
                               nominal(variable)});
  }
  for (const Unknown& unknown : start_unknowns_) {
    d_.draft.fix(unknown.symbol, Frame::start, d_.system.graph.symbol());
  }
}

void Acausal::add_states() {
  Draft& draft = d_.draft;
  for (ode::System::Loop& loop : loops_) {
    loop.solved = draft.read(Frame::flow, loop.solved);
    for (auto& residual : loop.residuals) residual.value = draft.read(Frame::flow, residual.value);
  }
  d_.system.loops = std::move(loops_);
  // Only the pinned ones need theirs here.
  std::unordered_map<Index, Expr> barriers;
  for (std::size_t k = 0; k < turnings_.size(); ++k) {
    add_choice(selection_.choices[k], turnings_[k]);
    barriers[selection_.choices[k].unknowns.back()] = turnings_[k].barrier;
  }
  for (const Index i : selection_.states) {
    const Unknown& unknown = dae_.unknowns[i];
    const Variable& variable = d_.model.variables[unknown.variable];
    if (unknown.order == 0) state_of_[unknown.variable] = d_.system.states.size();
    const Expr symbol = draft.read(Frame::flow, unknown.symbol);
    const Expr rate = graph_.add(dae_.unknowns[unknown.derivative].symbol, barriers[i]);
    d_.system.states.push_back({unknown.order == 0 ? variable.name : dae_.name(i),
                                d_.model.tree.locate(variable.place), symbol,
                                draft.read(Frame::start, unknown.symbol),
                                draft.read(Frame::flow, rate), symbol, unknown.nominal});
  }
}

void Acausal::add_choice(const Choice& choice, const Turning& turning) {
  Draft& draft = d_.draft;
  ode::System& system = d_.system;
  const std::span<const Index> all = choice.unknowns;
  const std::span<const Index> candidates = all.subspan(choice.first_candidate);
  const Location where = d_.model.tree.locate(dae_.equations[choice.equations.back()].place);
  const Expr holds = draft.read(Frame::flow, graph_.apply(Op::less_equal, turning.barrier, {}));
  if (choice.is_pinned) {
    system.loops.push_back({fmt::format("the choice of {} as states turns singular under {}",
                                        dae_.names(all.subspan(choice.equations.size())),
                                        dae_.texts(choice.equations)),
                            "reinit() keeps that choice from changing, so write the model in "
                            "coordinates that need no constraint",
                            where, holds});
    return;
  }
  system.loops.push_back({fmt::format("no choice of states among {} is regular under {}",
                                      dae_.names(candidates), dae_.texts(choice.equations)),
                          "look for a dead point of the mechanism, or a constraint that repeats "
                          "another",
                          where, holds});
  system.reselects =
      system.graph.apply(Op::logical_or, system.reselects, draft.read(Frame::flow, turning.is_due));
  double nominal = dae_.unknowns[candidates[0]].nominal;
  for (const Index i : candidates) nominal = std::min(nominal, dae_.unknowns[i].nominal);
  const std::string& name = d_.model.variables[dae_.unknowns[all.back()].variable].name;
  for (std::size_t k = 0; k < turning.states.size(); ++k) {
    system.states.push_back(
        {name + ", or a state in its place", where, draft.read(Frame::flow, turning.states[k]),
         draft.read(Frame::start, turning.starts[k]), draft.read(Frame::flow, turning.rates[k]),
         draft.read(Frame::pass, turning.nexts[k]), nominal});
  }
}

void Acausal::add_conditions(Dae& start) {
  const FlatModel& model = d_.model;
  const auto residual = [&](Expr left, Expr right) {
    return d_.draft.read(Frame::start, structure::difference(graph_, left, right));
  };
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
      const Expr truth = d_.draft.read(Frame::start, d_.value(active));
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

// The simplified equations of homotopy() say which of several solutions is meant.
std::vector<Expr> Acausal::solve_simplified(Dae start) {
  bool differs = false;
  for (Balance& equation : start.equations) {
    if (equation.left == no_node || equation.order > 0) continue;
    const Expr left = simplified_[equation.left], right = simplified_[equation.right];
    if (left == d_.value(equation.left) && right == d_.value(equation.right)) continue;
    equation.residual = d_.draft.read(Frame::start, structure::difference(graph_, left, right));
    differs = true;
  }
  if (!differs) return {};
  try {
    return structure::find_start(std::move(start), static_cast<Index>(dae_.equations.size()))
        .solution.values;
  } catch (const InputError&) {
    return {};  // The actual equations may be regular all the same.
  }
}

// A switched loop may have several solutions, and the run must go on from the one that was found.
void Acausal::start_switches(structure::Rewriter& solved, Expr is_found) {
  ode::System& system = d_.system;
  for (ode::System::Relation& relation : system.relations) relation.start = solved(relation.start);
  const bool has_conditions = !d_.model.initial_equations.empty() || !simplified_.empty() ||
                              std::ranges::any_of(d_.model.variables, [](const Variable& variable) {
                                return variable.fixed && variable.role == Role::algebraic;
                              });
  auto held = system.held.end() - static_cast<std::ptrdiff_t>(trials_.size());
  for (const Trial& trial : trials_) {
    Expr& start = (held++)->start;
    if (!has_conditions && d_.model.variables[trial.variable].guess != no_node) continue;
    const Expr found = solved(d_.draft.read(Frame::start, d_.symbols[trial.variable].now));
    start = system.graph.select(is_found, found, start);
  }
}

void Acausal::solve_start() {
  ode::System& system = d_.system;
  expr::Graph& graph = system.graph;
  const auto read = [&](Expr& e) { e = d_.draft.read(Frame::start, e); };
  Dae dae{d_.model, graph, std::move(start_unknowns_), dae_.equations};
  for (Unknown& unknown : dae.unknowns) {
    read(unknown.symbol);
    read(unknown.guess);
  }
  for (Balance& equation : dae.equations) read(equation.residual);
  add_conditions(dae);
  const std::vector<Expr> hints = simplified_.empty() ? std::vector<Expr>{} : solve_simplified(dae);
  structure::Rewriter solved(graph);
  const std::vector<Expr> symbols = dae.symbols();
  structure::Start start =
      structure::find_start(std::move(dae), static_cast<Index>(dae_.equations.size()), hints);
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
  start_switches(solved, is_found);

  // Where only a guess depends on it, a failure is left for the loop itself to meet.
  for (const auto& [symbol, unknown] : guesses_) {
    const Expr first = solved(d_.draft.read(Frame::start, unknown.symbol));
    const Expr given = solved(d_.draft.read(Frame::start, unknown.guess));
    system.guesses.push_back({d_.draft.read(Frame::flow, symbol),
                              structure::finite_or(graph, first, given),
                              d_.draft.read(Frame::flow, unknown.symbol)});
  }
}

void Acausal::finish() {
  settle_trials_first(d_.system, trials_);
  solve_start();
}

}  // namespace saltus::modelica
