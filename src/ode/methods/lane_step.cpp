#include "ode/methods/lane_step.hpp"

#include "ode/fronts.hpp"
#include "ode/seeds.hpp"
#include "ode/step_control.hpp"

namespace saltus::ode {
namespace {

using expr::Expr;
using expr::Graph;
using expr::Op;
using Row = std::vector<Expr>;
using Use = expr::Buffer::Use;

// Whether the step passes a kink, a pole or a pulse.
Expr passes_feature(Graph& graph, const Equations& equations, Expr end_time, Row end) {
  Row before = equations[Map::guards], point = equations.states;
  before.resize(before.size() / 2);
  before.insert(before.end(), equations[Map::divisors].begin(), equations[Map::divisors].end());
  point.push_back(equations.time);
  end.push_back(end_time);
  const Row after = expr::substitute(graph, before, point, end);
  const Row& fronts = equations[Map::fronts];
  Expr any = leaps(graph, fronts, expr::substitute(graph, fronts, point, end));
  for (std::size_t i = 0; i < before.size(); ++i) {
    any =
        graph.apply(Op::logical_or, any, graph.apply(Op::less, graph.mul(before[i], after[i]), {}));
  }
  return any;
}

}  // namespace

std::vector<expr::Buffer> fuse_lane_step(Graph& graph, const Equations& equations,
                                         const Tolerance& tolerance, const ExplicitTable& table) {
  const std::vector<expr::Buffer> plain = fuse_step(graph, equations, tolerance, table, 0);
  const Row &x = plain[1].slots, &rate = plain[3].slots, &end = plain[6].slots,
            &end_rate = plain[7].slots, &norms = plain[8].slots;
  Row now = new_symbols(graph, lane::entries), next = now;
  const Expr time = now[lane::time] = equations.time, step = plain[0].slots[1];
  const Expr limit = now[lane::limit], largest = graph.symbol();
  const auto number = [&](double value) { return graph.constant(value); };
  const auto both = [&](Expr a, Expr b) { return graph.apply(Op::logical_and, a, b); };
  const auto at_most = [&](Expr a, Expr b) { return graph.apply(Op::less_equal, a, b); };
  const auto least = [&](Expr a, Expr b) { return graph.apply(Op::min, a, b); };

  const Expr wish =
      graph.apply(Op::max, least(graph.mul(now[lane::aim], now[lane::error]), now[lane::most]),
                  now[lane::least]);
  // A step that would leave a sliver of room takes all of it, or half.
  const Expr room = graph.sub(limit, time);
  const Expr chosen = graph.select(at_most(room, graph.mul(number(1.05), wish)), room,
                                   least(wish, graph.mul(number(0.5), room)));

  // As ExplicitMethod blends its two estimates.
  const Expr blend =
      graph.add(norms[0], graph.add(graph.mul(number(0.01), norms[1]), number(1e-300)));
  const Expr scale = graph.mul(graph.mul(step, step), number(1 / static_cast<double>(x.size())));
  const Expr error = graph.mul(graph.mul(scale, norms[0]), graph.div(norms[0], blend));
  next[lane::error] = graph.apply(Op::abs, error);  // A NaN may have a sign.
  next[lane::aim] = graph.mul(number(explicit_safety(table)), step);
  const Expr is_good =
      both(at_most(error, number(1)), at_most(graph.apply(Op::abs, norms[2]), number(1e308)));
  const Expr arrives = both(is_good, at_most(room, step));
  // A step that a stop cut short says little about the size that is possible.
  next[lane::least] = graph.select(arrives, wish, graph.mul(number(0.2), step));
  next[lane::most] =
      least(graph.mul(step, graph.select(is_good, now[lane::growth], number(0.9))), largest);
  next[lane::time] =
      graph.select(arrives, limit, graph.select(is_good, graph.add(time, step), time));
  next[lane::growth] = graph.select(is_good, number(most_explicit_growth), number(1));
  next[lane::budget] = graph.sub(now[lane::budget], number(1));
  const Expr gives_up =
      graph.apply(Op::logical_or, at_most(now[lane::budget], {}),
                  both(is_good, passes_feature(graph, equations, graph.add(time, step), end)));
  next[lane::flag] = graph.select(gives_up, number(-1), arrives);

  for (const auto& [before, after] : {std::pair(&x, &end), std::pair(&rate, &end_rate)}) {
    for (std::size_t i = 0; i < x.size(); ++i) {
      now.push_back((*before)[i]);
      next.push_back(graph.select(is_good, (*after)[i], (*before)[i]));
    }
  }
  return {{Use::read, now, true},
          {Use::read, equations.slots, true},
          {Use::read, {largest}},
          {Use::write, expr::substitute(graph, next, Row{step}, Row{chosen}), true}};
}

}  // namespace saltus::ode
