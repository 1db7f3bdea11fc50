#include "workloads.hpp"

#include <algorithm>
#include <initializer_list>
#include <random>

#include "expr/derivatives.hpp"

namespace saltus::bench {
namespace {

using expr::Expr;
using expr::Graph;
using Exprs = std::vector<Expr>;
using Use = expr::Buffer::Use;

Exprs make_symbols(Graph& graph, std::size_t count) {
  Exprs symbols(count);
  for (Expr& symbol : symbols) symbol = graph.symbol();
  return symbols;
}

Exprs join(std::initializer_list<Exprs> parts) {
  Exprs all;
  for (const Exprs& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

}  // namespace

Exprs Workload::nodes() const {
  Exprs roots;
  for (const auto& buffer : buffers) {
    if (buffer.use == Use::write) roots = join({roots, buffer.slots});
  }
  return expr::reachable(graph, roots);
}

std::size_t Workload::operations() const {
  return std::ranges::count_if(nodes(), [&](Expr e) { return operand_count(graph[e].op) > 0; });
}

Workload reaction_network(std::size_t operations) {
  Graph graph;
  std::mt19937 random(1);
  const Exprs species = make_symbols(graph, operations / 20);
  Exprs constants, change(species.size());
  const auto new_constant = [&] { return constants.emplace_back(graph.symbol()); };

  while (graph.size() - 1 - species.size() - constants.size() < operations) {
    const auto kind = random() % 10;
    const std::size_t a = random() % species.size(), b = random() % species.size();
    const std::size_t product = random() % species.size();
    Expr rate = graph.mul(new_constant(), species[a]);
    if (kind == 0) {  // a -> product, by the saturating enzyme b.
      rate = graph.mul(rate, species[b]);
      rate = graph.div(rate, graph.add(new_constant(), species[a]));
    } else if (kind <= 6) {  // a + b -> product, and for some back again.
      rate = graph.mul(rate, species[b]);
      if (kind <= 3) rate = graph.sub(rate, graph.mul(new_constant(), species[product]));
      change[b] = graph.sub(change[b], rate);
    }
    change[a] = graph.sub(change[a], rate);
    change[product] = graph.add(change[product], rate);
  }
  return {graph, {{Use::read, species}, {Use::read, constants}, {Use::write, change}}};
}

Workload reaction_network_with_tangents(std::size_t operations) {
  Workload work = reaction_network(operations);
  const Exprs species = work.buffers[0].slots, seeds = make_symbols(work.graph, species.size());
  const Exprs changes = expr::tangents(work.graph, work.buffers[2].slots, species, seeds);
  work.buffers.push_back({Use::read, seeds, true});
  work.buffers.push_back({Use::write, changes, true});
  work.lanes = 4;
  return work;
}

Workload runge_kutta_step() {
  constexpr std::size_t stages = 12;
  Graph graph;
  std::mt19937 random(1);
  const Exprs x = make_symbols(graph, 2), p = make_symbols(graph, 4);
  const Exprs dx = make_symbols(graph, 2), dp = make_symbols(graph, 4);
  const Expr step = graph.symbol();
  const Exprs f{graph.mul(x[0], graph.sub(p[0], graph.mul(p[1], x[1]))),
                graph.mul(x[1], graph.sub(graph.mul(p[3], x[0]), p[2]))};
  const Exprs slope = join({f, expr::tangents(graph, f, join({x, p}), join({dx, dp}))});
  const Exprs start = join({x, dx});

  std::vector<Exprs> slopes;
  Exprs state = start;
  for (std::size_t stage = 1; stage <= stages; ++stage) {
    slopes.push_back(expr::substitute(graph, slope, start, state));
    Exprs sums(start.size());
    for (std::size_t j = 0; j < stage; ++j) {
      if (stage > 4 && (j == 1 || j == 2)) continue;
      const Expr weight = graph.constant(static_cast<double>(random()) / 0x1p32 - 0.5);
      for (std::size_t i = 0; i < start.size(); ++i) {
        sums[i] = graph.add(sums[i], graph.mul(weight, slopes[j][i]));
      }
    }
    for (std::size_t i = 0; i < start.size(); ++i) {
      state[i] = graph.add(start[i], graph.mul(step, sums[i]));
    }
  }
  return {graph,
          {{Use::read, x},
           {Use::read, join({p, {step}})},
           {Use::read, dx, true},
           {Use::read, dp, true},
           {Use::write, {state[0], state[1]}},
           {Use::write, {state[2], state[3]}, true}},
          4};
}

}  // namespace saltus::bench
