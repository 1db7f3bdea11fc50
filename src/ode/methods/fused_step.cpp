#include "ode/methods/fused_step.hpp"

#include "ode/seeds.hpp"

namespace saltus::ode {
namespace {

using expr::Expr;
using expr::Graph;
using expr::Op;
using Row = std::vector<Expr>;
using Use = expr::Buffer::Use;

Expr weighted_sum(Graph& graph, const Terms& terms, const std::vector<Row>& rates, std::size_t i) {
  Expr sum;
  for (const Term& term : terms) {
    sum = graph.add(sum, graph.mul(graph.constant(term.weight), rates[term.row][i]));
  }
  return sum;
}

Row stage_state(Graph& graph, const Row& start, Expr step, const Terms& terms,
                const std::vector<Row>& rates) {
  Row state;
  for (std::size_t i = 0; i < start.size(); ++i) {
    state.push_back(graph.add(start[i], graph.mul(step, weighted_sum(graph, terms, rates, i))));
  }
  return state;
}

// The coarse estimate shares most of its weights with the result, whose sum is already there.
Expr coarse_sum(Graph& graph, const ExplicitTable& table, const std::vector<Row>& rates,
                std::size_t i) {
  if (table.coarse_error.empty()) return {};
  std::vector<double> difference(table.last + 1);
  for (const Term& term : table.coarse_error) difference[term.row] += term.weight;
  for (const Term& term : table.a[table.last]) difference[term.row] -= term.weight;
  Terms rest;
  for (std::size_t row = 0; row < difference.size(); ++row) {
    if (difference[row] != 0) rest.push_back({row, difference[row]});
  }
  return graph.add(weighted_sum(graph, table.a[table.last], rates, i),
                   weighted_sum(graph, rest, rates, i));
}

Row error_norms(Graph& graph, const ExplicitTable& table, const std::vector<Row>& rates,
                const Row& end, const Row& allowed) {
  Row norms;
  for (const Terms* terms : {&table.error, &table.coarse_error}) {
    Expr sum;
    for (std::size_t i = 0; i < allowed.size(); ++i) {
      const Expr error = terms == &table.error ? weighted_sum(graph, *terms, rates, i)
                                               : coarse_sum(graph, table, rates, i);
      const Expr ratio = graph.mul(error, graph.div(graph.constant(1), allowed[i]));
      sum = graph.add(sum, graph.mul(ratio, ratio));
    }
    norms.push_back(sum);
  }
  Expr total;
  for (std::size_t i = 0; i < end.size(); ++i)
    total = graph.add(total, graph.add(end[i], rates.back()[i]));
  norms.push_back(total);
  return norms;
}

Row joined(const std::vector<Row>& rows) {
  Row all;
  for (const Row& row : rows) all.insert(all.end(), row.begin(), row.end());
  return all;
}

}  // namespace

std::vector<expr::Buffer> fuse_step(Graph& graph, const Equations& equations,
                                    const Tolerance& tolerance, const ExplicitTable& table,
                                    std::size_t width) {
  const bool tangents = width > 0;
  const Row& x = equations.states;
  const auto n = static_cast<std::ptrdiff_t>(x.size());
  const Expr step = graph.symbol();
  Seeds seeds(graph);
  const Row dx = tangents ? seeds.add(x) : Row{};
  const Row dq = seeds.add(equations.slots, equations.varying_slots);
  const Row& f = equations[Map::rates];
  const Row pattern = tangents ? joined({f, seeds.tangents(f)}) : f;
  const Row unknowns = joined({{equations.time}, x, dx});

  std::vector<Row> states{x}, rates{new_symbols(graph, x.size())};
  std::vector<Row> tangent_rates{new_symbols(graph, dx.size())};
  Row end_tangents, late_tangents;
  for (std::size_t stage = 1; stage <= table.last; ++stage) {
    const Expr time = graph.add(equations.time, graph.mul(graph.constant(table.c[stage]), step));
    states.push_back(stage_state(graph, x, step, table.a[stage], rates));
    late_tangents = end_tangents;
    end_tangents = stage_state(graph, dx, step, table.a[stage], tangent_rates);
    const Row both =
        expr::substitute(graph, pattern, unknowns, joined({{time}, states.back(), end_tangents}));
    rates.emplace_back(both.begin(), both.begin() + n);
    tangent_rates.emplace_back(both.begin() + n, both.end());
  }
  const Row end = states.back();
  states.pop_back();

  // The stage before the last also lies at the step's end. Sizing the tolerance by it lets the
  // divisions finish while the result is still being summed.
  const auto widen = [&](Expr allowed, double factor, Expr value) {
    return graph.add(allowed, graph.mul(graph.constant(factor), graph.apply(Op::abs, value)));
  };
  Row allowed;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const double half = 0.5 * tolerance.relative;
    allowed.push_back(
        widen(widen(graph.constant(tolerance.absolute[i]), half, x[i]), half, states.back()[i]));
  }
  std::vector<expr::Buffer> buffers{{Use::read, {equations.time, step}},
                                    {Use::read, x},
                                    {Use::read, equations.slots},
                                    {Use::read, rates.front()},
                                    {Use::write, width > 1 ? x : joined(states)},
                                    {Use::write, joined(rates)},
                                    {Use::write, end},
                                    {Use::write, rates.back()},
                                    {Use::write, error_norms(graph, table, rates, end, allowed)}};
  if (!tangents) return buffers;

  for (std::size_t i = 0; i < x.size(); ++i) {
    const Expr cap = graph.mul(graph.constant(Tolerance::tangent_cap), allowed[i]);
    allowed[i] =
        graph.add(allowed[i], graph.apply(Op::min, widen({}, tolerance.relative, late_tangents[i]),
                                          widen(cap, tolerance.beyond_cap(), late_tangents[i])));
  }
  buffers.insert(
      buffers.end(),
      {{Use::read, dx, true},
       {Use::read, dq, true},
       {Use::read, tangent_rates.front(), true},
       {Use::write, end_tangents, true},
       {Use::write, tangent_rates.back(), true},
       {Use::write, error_norms(graph, table, tangent_rates, end_tangents, allowed), true}});
  return buffers;
}

}  // namespace saltus::ode
