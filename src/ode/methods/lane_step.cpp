#include "ode/methods/lane_step.hpp"

#include "ode/seeds.hpp"
#include "ode/step_control.hpp"

namespace saltus::ode {
namespace {

using expr::Expr;
using expr::Graph;
using expr::Op;
using Row = std::vector<Expr>;
using Use = expr::Buffer::Use;

Expr changes_sign(Graph& graph, const Equations& equations, Expr end_time, Row end) {
  Row before = equations[Map::guards], point = equations.states;
  before.resize(before.size() / 2);
  before.insert(before.end(), equations[Map::divisors].begin(), equations[Map::divisors].end());
  point.push_back(equations.time);
  end.push_back(end_time);
  const Row after = expr::substitute(graph, before, point, end);
  Expr any;
  for (std::size_t i = 0; i < before.size(); ++i) {
    any =
        graph.apply(Op::logical_or, any, graph.apply(Op::less, graph.mul(before[i], after[i]), {}));
  }
  return any;
}

// The power that the order asks for, 1/16 or about 1/10, from roots.
Expr excess_of(Graph& graph, Expr squared_error, const ExplicitTable& table) {
  Expr root = squared_error;
  for (int k = 0; k < 4; ++k) root = graph.apply(Op::sqrt, root);
  return table.error_order > 5 ? root : graph.mul(root, graph.apply(Op::sqrt, root));
}

}  // namespace

std::vector<expr::Buffer> fuse_lane_step(Graph& graph, const Equations& equations,
                                         const Tolerance& tolerance, const ExplicitTable& table) {
  const std::vector<expr::Buffer> plain = fuse_step(graph, equations, tolerance, table, 0);
  const Row &x = plain[1].slots, &rate = plain[3].slots, &end = plain[6].slots,
            &end_rate = plain[7].slots, &norms = plain[8].slots;
  Row now = new_symbols(graph, lane::entries), next = now;
  const Expr time = now[lane::time] = equations.time, step = now[lane::step] = plain[0].slots[1];
  const Expr limit = now[lane::limit], largest = graph.symbol();
  const auto number = [&](double value) { return graph.constant(value); };
  const auto both = [&](Expr a, Expr b) { return graph.apply(Op::logical_and, a, b); };
  const auto at_most = [&](Expr a, Expr b) { return graph.apply(Op::less_equal, a, b); };
  const auto least = [&](Expr a, Expr b) { return graph.apply(Op::min, a, b); };

  // As ExplicitMethod blends its two estimates.
  const Expr blend =
      graph.add(norms[0], graph.add(graph.mul(number(0.01), norms[1]), number(1e-300)));
  const Expr scale = graph.mul(graph.mul(step, step), number(1 / static_cast<double>(x.size())));
  const Expr error = graph.mul(graph.mul(scale, norms[0]), graph.div(norms[0], blend));
  const Expr is_good =
      both(at_most(error, number(1)), at_most(graph.apply(Op::abs, norms[2]), number(1e308)));
  const Expr arrives = both(is_good, at_most(graph.sub(limit, time), step));
  const Expr wanted = graph.div(number(explicit_safety(table)), excess_of(graph, error, table));
  const Expr factor = graph.select(
      at_most(number(0.2), wanted),
      least(wanted, graph.select(is_good, now[lane::growth], number(0.9))), number(0.2));
  // A step that a stop cut short says little about the size that is possible.
  const Expr planned =
      graph.apply(Op::max, graph.mul(step, factor), graph.select(arrives, now[lane::wish], {}));
  const Expr wish = next[lane::wish] = least(planned, largest);
  next[lane::time] =
      graph.select(arrives, limit, graph.select(is_good, graph.add(time, step), time));
  const Expr room = graph.sub(limit, next[lane::time]);
  next[lane::step] = graph.select(at_most(room, graph.mul(number(most_stretch), wish)), room,
                                  least(wish, graph.mul(number(0.5), room)));
  next[lane::growth] = graph.select(is_good, number(most_explicit_growth), number(1));
  next[lane::budget] = graph.sub(now[lane::budget], number(1));
  const Expr gives_up =
      graph.apply(Op::logical_or, at_most(now[lane::budget], {}),
                  both(is_good, changes_sign(graph, equations, graph.add(time, step), end)));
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
          {Use::write, next, true}};
}

}  // namespace saltus::ode
