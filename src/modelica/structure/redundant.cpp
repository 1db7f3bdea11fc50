// Initial conditions beyond those that the start needs: which ones, and whether they agree.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "expr/derivatives.hpp"
#include "expr/evaluate.hpp"
#include "modelica/structure/start.hpp"

namespace saltus::modelica::structure {
namespace {

using expr::Expr;
using expr::Op;

// Each node's value where the symbols are unrelated numbers near 1.
std::vector<double> generic_values(const expr::Graph& graph) {
  std::vector<double> values(graph.size());
  for (std::uint32_t id = 1; id < values.size(); ++id) {
    const expr::Node& node = graph[Expr{id}];
    if (node.op == Op::symbol || node.op == Op::result) {
      values[id] = 1 + 0.4 * std::sin(std::sqrt(2.0) * id * id);
    } else if (node.op == Op::constant) {
      values[id] = node.value;
    } else {
      values[id] = expr::evaluate(node.op, values[node.a.id], values[node.b.id], values[node.c.id]);
    }
  }
  return values;
}

// Those of the crowd's equations whose slopes are a combination of earlier ones', as the rates of a
// closed system are. The pattern cannot tell.
std::vector<Index> find_dependent(const Dae& dae, std::span<const Row> rows, const Crowd& crowd) {
  constexpr std::size_t most_unknowns = 300;  // The elimination is dense.
  const std::size_t n = crowd.targets.size();
  if (n > most_unknowns) return {};
  struct Reduced {
    std::vector<double> entries;
    std::size_t pivot = 0;
  };
  const std::vector<double> values = generic_values(dae.graph);
  std::vector<Reduced> basis;
  std::vector<Index> dependent;
  for (const Index i : crowd.sources) {
    std::vector<double> row(n);
    for (const Term& term : rows[i]) {
      if (term.slope == Expr{}) continue;
      const auto column = std::ranges::lower_bound(crowd.targets, term.unknown);
      row[static_cast<std::size_t>(column - crowd.targets.begin())] = values[term.slope.id];
    }
    if (!std::ranges::all_of(row, [](double x) { return std::isfinite(x); })) return {};
    for (const auto& [entries, pivot] : basis) {
      const double factor = row[pivot] / entries[pivot];
      for (std::size_t j = 0; j < n && factor != 0; ++j) {
        row[j] -= factor * entries[j];
        if (std::abs(row[j]) <= 1e-10 * std::abs(factor * entries[j])) row[j] = 0;
      }
    }
    const auto pivot = std::ranges::max_element(row, {}, [](double x) { return std::abs(x); });
    if (pivot == row.end() || *pivot == 0) {
      dependent.push_back(i);
    } else {
      basis.push_back({row, static_cast<std::size_t>(pivot - row.begin())});
    }
  }
  return dependent;
}

// The lower, the better an equation is solved rather than checked. The model's own have 0.
std::vector<Index> rate_conditions(const Dae& dae, std::span<const Row> rows, Crowd crowd,
                                   Index first_condition) {
  std::vector<Index> keys(rows.size());
  for (Index i = first_condition; i < keys.size(); ++i) {
    std::vector<Expr> symbols;
    bool has_rate = false;
    for (const Term& term : rows[i]) {
      symbols.push_back(dae.unknowns[term.unknown].symbol);
      has_rate = has_rate || dae.unknowns[term.unknown].is_rate;
    }
    const bool is_curved = !is_linear(dae.graph, dae.equations[i].residual, symbols);
    keys[i] = 1 + (has_rate ? 1 : 0) + (is_curved ? 2 : 0);
  }
  std::ranges::stable_sort(crowd.sources, {}, [&](Index i) { return keys[i]; });
  for (const Index i : find_dependent(dae, rows, crowd)) keys[i] += i < first_condition ? 0 : 4;
  return keys;
}

Expr spread(expr::Graph& graph, const Term& term, std::span<const Expr> sizes) {
  return graph.apply(Op::strong_mul, graph.apply(Op::abs, term.slope), sizes[term.unknown]);
}

std::vector<Expr> bulks_of(expr::Graph& graph, std::span<const Expr> residuals) {
  std::vector<Expr> symbols = expr::reachable(graph, residuals);
  std::erase_if(symbols, [&](Expr e) { return graph[e].op != Op::symbol; });
  return expr::rounding_bounds(graph, residuals, symbols);
}

// Per unknown, the size of all the terms that it comes from. A rate of 0 may be the difference of
// two large flows.
std::vector<Expr> find_sizes(const Dae& dae) {
  expr::Graph& graph = dae.graph;
  const std::vector<Row> rows = dae.rows();
  const Lists edges = solvable(rows);
  Matching matching(edges, dae.unknowns.size());
  matching.extend_all();
  const std::vector<Expr> bulks = bulks_of(graph, dae.residuals());
  std::vector<Expr> sizes(dae.unknowns.size());
  for (const std::vector<Index>& block : find_blocks(rows, matching)) {
    for (const Index i : block) {
      Expr bulk = bulks[i], steepest;
      for (const Term& term : rows[i]) {
        if (std::ranges::binary_search(block, matching.of_target[term.unknown])) {
          steepest = graph.apply(Op::max, steepest, graph.apply(Op::abs, term.slope));
        } else {
          bulk = graph.add(bulk, spread(graph, term, sizes));
        }
      }
      sizes[matching.of_source[i]] = finite_or(graph, graph.div(bulk, steepest), {});
    }
  }
  return sizes;
}

}  // namespace

Dae split_off_redundant(Dae& dae, std::vector<Row>& rows, Index first_condition) {
  Dae redundant{dae.model, dae.graph};
  const Lists edges = solvable(rows);
  Matching any(edges, dae.unknowns.size());
  any.extend_all();
  Crowd crowd = find_crowd(edges, any.of_source, any.of_target);
  if (crowd.sources.empty()) return redundant;
  Matching best(edges, dae.unknowns.size());
  best.extend_by(rate_conditions(dae, rows, std::move(crowd), first_condition));
  Index kept = first_condition;
  for (Index i = first_condition; i < rows.size(); ++i) {
    if (best.of_source[i] == none) {
      redundant.equations.push_back(dae.equations[i]);
    } else {
      dae.equations[kept] = dae.equations[i];
      rows[kept++].swap(rows[i]);
    }
  }
  dae.equations.resize(kept);
  rows.resize(kept);
  return redundant;
}

std::vector<ode::System::Loop> check_redundant(const Dae& dae, const Dae& redundant,
                                               const Solution& solution) {
  constexpr double relative_room = 1e-9, absolute_room = 1e-12;
  if (redundant.equations.empty()) return {};
  expr::Graph& graph = dae.graph;
  const std::vector<Expr> symbols = dae.symbols(), residuals = redundant.residuals();
  const std::vector<Expr> sizes = find_sizes(dae);
  const std::vector<Row> rows = find_rows(graph, residuals, symbols);
  std::vector<Expr> bulks = bulks_of(graph, residuals);
  for (Index i = 0; i < rows.size(); ++i) {
    for (const Term& term : rows[i]) bulks[i] = graph.add(bulks[i], spread(graph, term, sizes));
  }
  bulks = expr::substitute(graph, bulks, symbols, solution.values);
  const std::vector<Expr> misses = expr::substitute(graph, residuals, symbols, solution.values);
  std::vector<ode::System::Loop> checks;
  for (Index i = 0; i < misses.size(); ++i) {
    const Expr room =
        graph.add(graph.constant(absolute_room),
                  graph.mul(graph.constant(relative_room), finite_or(graph, bulks[i], {})));
    const Place place = redundant.equations[i].place;
    const ode::System::Loop check{
        "the initial conditions contradict each other",
        "remove that one, or another that decides it",
        dae.model.tree.locate(place),
        graph.apply(Op::less_equal, graph.apply(Op::abs, misses[i]), room),
        {{redundant.text(i), misses[i]}}};
    if (check.solved == Expr{}) {
      dae.model.tree.fail(
          place, fmt::format("{}: {} is off by {:.3g}; {}", check.failure, redundant.text(i),
                             graph[misses[i]].value, check.remedy));
    }
    if (graph[check.solved].op != Op::constant) checks.push_back(check);
  }
  return checks;
}

}  // namespace saltus::modelica::structure
