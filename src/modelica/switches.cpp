#include "modelica/switches.hpp"

#include <numbers>

#include "modelica/column.hpp"

namespace saltus::modelica {

using expr::Expr;
using expr::Op;

Switches::Switches(Draft& draft, ode::System& system)
    : draft_(draft),
      graph_(draft.graph()),
      system_(system),
      time_(draft.symbol(system.time)),
      initial_(draft.symbol(system.initial)) {
  draft_.define(initial_, Frame::start, graph_.constant(1));
}

Switches::Memory Switches::hold(std::string name, bool real) {
  const Expr symbol = system_.graph.symbol();
  held_.push_back({std::move(name), real, symbol});
  return held_.back().memory = {held_.size() - 1, draft_.symbol(symbol), draft_.symbol(symbol)};
}

void Switches::set(const Memory& memory, Expr start, Expr next) {
  held_[memory.index].start = start;
  held_[memory.index].next = next;
  draft_.define(memory.pre, Frame::start, start);
  draft_.define(memory.now, Frame::start, next);
  draft_.define(memory.now, Frame::pass, next);
}

Expr Switches::frozen(Expr value) {
  const Expr result = draft_.symbol();
  for (const Frame frame : {Frame::flow, Frame::before, Frame::start}) {
    draft_.define(result, frame, value);
  }
  draft_.define(result, Frame::pass, value, Frame::flow);
  return result;
}

Expr Switches::relation(Expr left, Expr right, bool strict, const Origin& origin) {
  const auto [entry, added] = known_relations_.try_emplace({left.id, right.id, strict});
  if (!added) return entry->second;
  const Expr symbol = system_.graph.symbol();
  const Expr copy = system_.graph.symbol();
  const Expr truth = draft_.symbol(symbol);
  const Expr literal = graph_.apply(strict ? Op::less : Op::less_equal, right, left);
  // If this pass changes a discrete value in it, the stored truth is out of date already.
  const Expr left_unmoved = graph_.apply(Op::equal, left, frozen(left));
  const Expr right_unmoved = graph_.apply(Op::equal, right, frozen(right));
  const Expr unmoved = graph_.apply(Op::logical_and, left_unmoved, right_unmoved);
  draft_.define(truth, Frame::pass, graph_.select(unmoved, draft_.symbol(symbol), literal));
  draft_.define(truth, Frame::start, literal);
  draft_.fix(truth, Frame::before, copy);
  relations_.push_back({origin, symbol, copy, truth, left, right, strict});
  return entry->second = truth;
}

Expr Switches::floor(Expr x, const Origin& origin) {
  return interval_of(graph_.apply(Op::floor, x), x, nullptr, origin);
}

Expr Switches::rank(const Column& bounds, Expr x, const Origin& origin) {
  return interval_of(bounds.rank(graph_, x), x, &bounds, origin);
}

Expr Switches::interval_of(Expr literal, Expr x, const Column* bounds, const Origin& origin) {
  const auto [entry, added] = known_floors_.try_emplace(literal.id);
  if (!added) return entry->second;
  const auto reaches = [&](Expr k) {
    return relation(x, bounds != nullptr ? bounds->cell(graph_, k) : k, false, origin);
  };
  const Memory n = hold({}, false);
  const Expr one = graph_.constant(1);
  const Expr above = graph_.add(n.pre, one);
  const Expr below = graph_.sub(n.pre, one);
  // Of the bounds n and n + 1, one relation watches the even one and another the odd one. The bound
  // just crossed then stays with its relation, which keeps its truth although x lies right on it.
  const Expr two = graph_.constant(2);
  const Expr pairs = graph_.apply(Op::floor, graph_.div(n.pre, two));
  const Expr is_odd = graph_.sub(n.pre, graph_.mul(two, pairs));
  const Expr past_even = reaches(graph_.add(n.pre, is_odd));
  const Expr past_odd = reaches(graph_.sub(above, is_odd));
  const Expr up = graph_.select(is_odd, past_even, past_odd);
  const Expr down = graph_.apply(Op::logical_not, graph_.select(is_odd, past_odd, past_even));
  // At a crossing, rounding may leave x on either side, so the count moves by one at least.
  const Expr unless_up = graph_.select(down, graph_.apply(Op::min, below, literal), n.pre);
  set(n, literal, graph_.select(up, graph_.apply(Op::max, above, literal), unless_up));
  draft_.define(n.now, Frame::start, literal);
  return entry->second = n.now;
}

Expr Switches::sample(Expr start, Expr interval, const Origin& origin) {
  const auto [entry, added] = known_samples_.try_emplace({start.id, interval.id});
  if (!added) return entry->second;
  // A tick that lies this many intervals before the start time is one on it, but for rounding.
  constexpr double slack = 1e-9;
  const Memory count = hold({}, false);
  const Expr passed = graph_.div(graph_.sub(time_, start), interval);
  const Expr first = graph_.apply(
      Op::max, Expr{}, graph_.apply(Op::ceil, graph_.sub(passed, graph_.constant(slack))));
  const Expr due =
      relation(time_, graph_.add(start, graph_.mul(count.pre, interval)), true, origin);
  const Expr tick = graph_.select(initial_, Expr{}, due);
  set(count, first, graph_.add(count.pre, tick));
  intervals_.emplace_back(interval, origin);
  return entry->second = tick;
}

Expr Switches::rises(Expr condition) {
  const auto [entry, added] = known_rises_.try_emplace(condition.id);
  if (!added) return entry->second;
  const Memory was = hold({}, false);
  set(was, Expr{}, condition);
  held_.back().triggers = true;
  return entry->second =
             graph_.apply(Op::logical_and, condition, graph_.apply(Op::logical_not, was.pre));
}

// Its sides never cross; the integrator flips it.
Expr Switches::terminal(const Origin& origin) {
  if (!system_.terminal) {
    system_.terminal = relations_.size();
    relation(graph_.constant(-1), graph_.constant(std::numbers::pi), true, origin);
  }
  return relations_[*system_.terminal].truth;
}

std::vector<Expr> Switches::symbols() const {
  std::vector<Expr> result = {time_, initial_};
  for (const Held& held : held_) result.insert(result.end(), {held.memory.now, held.memory.pre});
  for (const Relation& relation : relations_) result.push_back(relation.truth);
  return result;
}

void Switches::lag(const std::vector<bool>& marked) {
  for (Relation& relation : relations_) {
    relation.lags = marked[relation.truth.id];
    if (relation.lags) draft_.fix(relation.truth, Frame::pass, relation.symbol);
  }
}

void Switches::finish() {
  finish_delays();
  for (const auto& [interval, origin] : intervals_) {
    const Expr positive = draft_.read(Frame::flow, graph_.apply(Op::less, Expr{}, interval));
    system_.assertions.push_back({.message = "the interval of " + origin.text + " must be positive",
                                  .where = origin.where,
                                  .holds = positive,
                                  .in_pass = true});
  }
  for (const Held& held : held_) {
    system_.held.push_back({held.name, held.symbol, draft_.read(Frame::start, held.start),
                            draft_.read(Frame::pass, held.next), held.real, held.triggers});
  }
  for (const Relation& relation : relations_) {
    system_.relations.push_back({relation.origin.text, relation.origin.where, relation.symbol,
                                 draft_.read(Frame::flow, relation.left),
                                 draft_.read(Frame::flow, relation.right), relation.strict});
    system_.relations.back().in_loop = relation.lags;
    if (relation.lags) system_.relations.back().start = draft_.read(Frame::start, relation.truth);
    if (draft_.was_read(Frame::before, relation.truth)) {
      system_.held.push_back({{},
                              relation.copy,
                              draft_.read(Frame::start, relation.truth),
                              draft_.read(Frame::pass, relation.truth),
                              false});
    }
  }
}

}  // namespace saltus::modelica
