#include "ode/equations.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <utility>

#include "expr/derivatives.hpp"
#include "expr/subgraph.hpp"
#include "ode/bindings.hpp"
#include "ode/fronts.hpp"
#include "ode/motion.hpp"
#include "ode/poles.hpp"
#include "ode/thresholds.hpp"

namespace saltus::ode {
namespace {

using expr::Expr;
using expr::Graph;
using expr::Op;

std::vector<Expr>& map_of(Equations& equations, Map map) {
  return equations.maps[static_cast<std::size_t>(map)];
}

struct Replacements {
  std::vector<Expr> from;
  std::vector<Expr> to;

  void add(Expr symbol, Expr value) {
    from.push_back(symbol);
    to.push_back(value);
  }
};

std::vector<Expr> residuals_of(const std::vector<System::Loop>& loops) {
  std::vector<Expr> map;
  for (const System::Loop& loop : loops) {
    map.push_back(loop.solved);
    for (const System::Loop::Residual& residual : loop.residuals) map.push_back(residual.value);
  }
  return map;
}

void collect_loops(const System& system, Equations& e) {
  if (system.reselects != Expr{}) map_of(e, Map::reselection) = {system.reselects};
  if (system.loops.empty()) return;
  map_of(e, Map::residuals) = residuals_of(system.loops);
  Expr all = e.graph.constant(1), open;
  double number = 0;
  for (const System::Loop& loop : system.loops) {
    all = e.graph.apply(Op::logical_and, all, loop.solved);
    open = e.graph.select(loop.is_open, e.graph.constant(++number), open);
  }
  map_of(e, Map::loops) = {all, open};
  for (const System::Guess& guess : system.guesses) map_of(e, Map::loops).push_back(guess.solution);
}

// Lays out the slots, and the start and update maps with them.
Replacements lay_out(const System& system, const Variant& variant, Equations& e) {
  Graph& graph = e.graph;
  std::vector<Expr>& start = map_of(e, Map::start);
  std::vector<Expr>& update = map_of(e, Map::update);
  const auto add_slot = [&](Expr symbol, Expr first, Expr next) {
    e.slots.push_back(symbol);
    start.push_back(first);
    update.push_back(next);
  };
  for (const System::State& state : system.states) {
    e.states.push_back(state.symbol);
    start.push_back(state.start);
    update.push_back(state.after_event);
  }

  Replacements everywhere, at_start;
  const auto values = resolve_bindings(graph, system, variant.given);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!variant.given[i] && !system.parameters[i].binding) {
      throw InputError(fmt::format("parameter '{}' has no value; set it in the model or the case",
                                   system.signature.parameters[i].name));
    }
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    const Expr symbol = system.parameters[i].symbol;
    const Expr value = values[i].value();
    e.parameter_slots.push_back(e.slots.size());
    at_start.add(symbol, value);
    if (graph[value].op == Op::constant) {
      everywhere.add(symbol, value);
    } else {
      add_slot(symbol, symbol, symbol);
    }
  }
  e.first_held = e.slots.size();
  for (const System::Held& held : system.held) add_slot(held.symbol, held.start, held.after_event);
  e.first_relation = e.slots.size();
  for (const System::Relation& relation : system.relations) {
    add_slot(relation.symbol, relation.start, relation.symbol);
  }
  e.first_input = e.slots.size();
  for (std::size_t i = 0; i < system.inputs.size(); ++i) {
    const Expr value = graph.symbol(), slope = graph.symbol(), since = graph.symbol();
    e.parameter_slots.insert(e.parameter_slots.end(), {e.slots.size(), e.slots.size() + 1});
    for (const Expr symbol : {value, slope, since}) add_slot(symbol, symbol, symbol);
    const Expr ramp = graph.add(value, graph.mul(slope, graph.sub(e.time, since)));
    everywhere.add(system.inputs[i], variant.linear_inputs[i] ? ramp : value);
    if (!system.input_slopes.empty()) everywhere.add(system.input_slopes[i], slope);
  }
  e.initial_slot = e.slots.size();
  add_slot(system.initial, graph.constant(1), system.initial);
  e.first_guess = e.slots.size();
  for (const System::Guess& guess : system.guesses)
    add_slot(guess.symbol, guess.start, guess.symbol);
  start = expr::substitute(graph, start, at_start.from, at_start.to);
  map_of(e, Map::start_residuals) =
      expr::substitute(graph, residuals_of(system.start_loops), at_start.from, at_start.to);
  return everywhere;
}

void collect(const System& system, Equations& e) {
  Graph& graph = e.graph;
  for (const System::State& state : system.states)
    map_of(e, Map::rates).push_back(state.derivative);
  std::vector<Expr>& guards = map_of(e, Map::guards);
  for (const System::Relation& r : system.relations) guards.push_back(graph.sub(r.left, r.right));
  for (const System::Relation& r : system.relations) {
    // A kink may sit on a sum that is 0 but for rounding, and must not be sought in that noise.
    const bool is_kink = r.role == System::Relation::Role::kink;
    guards.push_back(
        is_kink ? graph.mul(graph.constant(64), expr::bulk_of(graph, graph.sub(r.left, r.right)))
                : graph.add(graph.apply(Op::abs, r.left), graph.apply(Op::abs, r.right)));
  }
  for (const System::Assertion& a : system.assertions) map_of(e, Map::checks).push_back(a.holds);
  for (const System::Ending& ending : system.endings)
    map_of(e, Map::checks).push_back(ending.fires);
  map_of(e, Map::outputs) = system.outputs;
  map_of(e, Map::past) = system.past;
  map_of(e, Map::past_scales) = system.past_scales;
  map_of(e, Map::projection) = system.projection;
}

// Which nodes a free parameter reaches: through operands, through time, and by moving an event.
std::vector<bool> find_reach(const Equations& e, const Variant& variant, std::size_t relations) {
  std::vector<std::pair<std::uint32_t, std::uint32_t>> edges;
  for (std::uint32_t id = 0; id < e.graph.size(); ++id) {
    const expr::Node& node = e.graph[Expr{id}];
    for (const Expr operand : {node.a, node.b, node.c}) {
      if (operand.id != 0) edges.emplace_back(operand.id, id);
    }
  }
  const std::size_t n = e.states.size();
  for (std::size_t i = 0; i < n + e.slots.size(); ++i) {
    const Expr symbol = i < n ? e.states[i] : e.slots[i - n];
    edges.emplace_back(e[Map::start][i].id, symbol.id);
    edges.emplace_back(e[Map::update][i].id, symbol.id);
    if (i < n) edges.emplace_back(e[Map::rates][i].id, symbol.id);
  }
  for (std::size_t i = 0; i < relations; ++i) {
    edges.emplace_back(e[Map::guards][i].id, e.slots[e.first_relation + i].id);
  }
  // The edges that leave each node, as a list: one more than the place of the first, and the next.
  std::vector<std::uint32_t> first(e.graph.size());
  for (std::uint32_t k = 0; k < edges.size(); ++k) {
    edges[k].first = std::exchange(first[edges[k].first], k + 1);
  }

  std::vector<bool> reached(e.graph.size(), false);
  std::vector<std::uint32_t> open;
  const auto reach = [&](std::uint32_t id) {
    if (!reached[id]) open.push_back(id);
    reached[id] = true;
  };
  for (const std::size_t parameter : variant.free) reach(e.slots[e.parameter_slots[parameter]].id);
  while (!open.empty()) {
    const std::uint32_t id = open.back();
    open.pop_back();
    for (std::uint32_t k = first[id]; k != 0; k = edges[k - 1].first) reach(edges[k - 1].second);
  }
  return reached;
}

void classify_rates(const std::vector<Motion>& motion, const std::vector<bool>& reached,
                    Equations& e) {
  for (const Expr node : expr::reachable(e.graph, e[Map::rates])) {
    if (motion[node.id] == Motion::still) continue;
    const Op op = e.graph[node].op;
    const bool jumps = op == Op::less || op == Op::less_equal || op == Op::sign ||
                       op == Op::floor || op == Op::ceil;
    e.rates_can_jump |= jumps;
    if (!reached[node.id]) continue;
    if (jumps) map_of(e, Map::switches).push_back(node);
    e.rates_have_kinks |= jumps || op == Op::abs || op == Op::min || op == Op::max;
  }
}

void classify_guards(const std::vector<Motion>& motion, const System& system, Equations& e) {
  const std::size_t relations = system.relations.size(), assertions = system.assertions.size();
  std::vector<Expr> timed;
  for (std::size_t i = 0; i < relations; ++i) {
    const Expr guard = e[Map::guards][i];
    (motion[guard.id] == Motion::general ? e.scanned_guards : e.timed_guards).push_back(i);
    if (motion[guard.id] != Motion::general) timed.push_back(guard);
  }
  const Expr zero{}, one = e.graph.constant(1);
  const std::vector<Expr> slopes = expr::tangents(e.graph, timed, {&e.time, 1}, {&one, 1});
  const std::vector<Expr> offsets = expr::substitute(e.graph, timed, {&e.time, 1}, {&zero, 1});
  for (std::size_t k = 0; k < timed.size(); ++k) {
    map_of(e, Map::deadlines).push_back(e.graph.div(e.graph.sub(zero, offsets[k]), slopes[k]));
  }

  std::vector<bool> visible(e.graph.size(), false);
  for (const Map map : {Map::rates, Map::outputs}) {
    for (const Expr node : expr::reachable(e.graph, e[map])) visible[node.id] = true;
  }
  for (const System::Held& held : system.held) {
    if (!held.name.empty()) visible[held.symbol.id] = true;
  }
  for (const Expr slot : e.slots) e.visible_slots.push_back(visible[slot.id]);
  std::vector<Expr> effects(
      e[Map::update].begin(),
      e[Map::update].begin() + static_cast<std::ptrdiff_t>(e.states.size() + e.first_relation));
  effects.insert(effects.end(), e[Map::guards].begin(), e[Map::guards].end());
  effects.insert(effects.end(), e[Map::checks].begin() + static_cast<std::ptrdiff_t>(assertions),
                 e[Map::checks].end());
  std::vector<bool> asserted(e.graph.size(), false);
  for (const Expr node : expr::reachable(e.graph, e[Map::checks]))
    asserted[node.id] = !visible[node.id];
  for (const Expr node : expr::reachable(e.graph, effects)) asserted[node.id] = false;
  for (std::size_t i = 0; i < relations; ++i) {
    const bool scanned = motion[e[Map::guards][i].id] == Motion::general;
    e.asserted_relations.push_back(scanned && asserted[e.slots[e.first_relation + i].id]);
  }
}

void add_timing_slots(Equations& e) {
  Graph& graph = e.graph;
  e.timing_slot = e.slots.size();
  const Expr stretch = graph.symbol(), delay = graph.symbol(), origin = graph.symbol();
  for (const Expr symbol : {stretch, delay, origin}) {
    e.slots.push_back(symbol);
    e.varying_slots.push_back(symbol != origin);
    map_of(e, Map::start).emplace_back();
    map_of(e, Map::update).push_back(symbol);
  }
  const Expr time =
      graph.add(e.time, graph.add(delay, graph.mul(stretch, graph.sub(e.time, origin))));
  std::vector<Expr>& rates = map_of(e, Map::rates);
  rates = expr::substitute(graph, rates, {&e.time, 1}, {&time, 1});
  for (Expr& rate : rates) rate = graph.mul(rate, graph.add(graph.constant(1), stretch));
}

}  // namespace

Equations::Equations(const System& system, const Variant& variant)
    : graph(system.graph), time(system.time) {
  const Replacements replacements = lay_out(system, variant, *this);
  collect(system, *this);
  collect_loops(system, *this);
  rates_use_time = expr::uses_any(graph, (*this)[Map::rates], {&time, 1});
  for (const Map map : {Map::update, Map::guards, Map::checks}) {
    inputs_reach_events |= expr::uses_any(graph, (*this)[map], system.inputs);
  }
  std::vector<bool> on_inputs(graph.size(), false);
  for (const Expr input : system.inputs) on_inputs[input.id] = true;
  for (const Expr id : expr::reachable(graph, (*this)[Map::guards])) {
    const expr::Node& node = graph[id];
    if (on_inputs[node.a.id] || on_inputs[node.b.id] || on_inputs[node.c.id])
      on_inputs[id.id] = true;
  }
  for (std::size_t i = 0; i < system.relations.size(); ++i) {
    guards_on_inputs.push_back(on_inputs[(*this)[Map::guards][i].id]);
  }
  for (std::vector<Expr>& map : maps) {
    map = expr::substitute(graph, map, replacements.from, replacements.to);
  }

  const std::vector<Motion> motion = find_motion(graph, time, states);
  const std::vector<bool> reached = find_reach(*this, variant, system.relations.size());
  for (const Expr state : states) varying_states.push_back(reached[state.id]);
  for (std::size_t i = 0; i < slots.size(); ++i) {
    const bool real = i < first_held || (i < first_relation && system.held[i - first_held].real) ||
                      (i >= first_input && i < initial_slot);
    varying_slots.push_back(real && reached[slots[i].id]);
  }
  for (std::size_t i = 0; i < system.assertions.size(); ++i) {
    assertions_vary |=
        !system.assertions[i].in_pass && motion[(*this)[Map::checks][i].id] != Motion::still;
  }
  for (const Expr value : (*this)[Map::loops]) loops_vary |= motion[value.id] != Motion::still;
  map_of(*this, Map::divisors) = find_divisors(*this, motion);
  classify_rates(motion, reached, *this);
  classify_guards(motion, system, *this);
  for (const std::size_t i : scanned_guards) {
    only_poles_scanned &= system.relations[i].role == System::Relation::Role::pole;
  }
  for (const System::Relation& r : system.relations)
    moving_relations.push_back(reached[r.symbol.id]);
  if (!variant.fixed_steps) map_of(*this, Map::fronts) = find_fronts(*this, motion);
  map_of(*this, Map::quotients) = find_quotients(system, *this);
  find_thresholds(system, variant, *this);
  if (variant.fixed_steps &&
      std::count(moving_relations.begin(), moving_relations.end(), true) > 0) {
    add_timing_slots(*this);
  }
}

}  // namespace saltus::ode
