// Two capacitors in parallel give v1 = a - b and v2 = a - b. By their pattern these determine a and
// b, but they only say that v1 = v2. Elimination among the equations whose coefficients are plain
// numbers brings such constraints to light, so that index reduction sees them.
#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

#include "modelica/structure/dae.hpp"

namespace saltus::modelica::structure {
namespace {

using expr::Expr;
using expr::Op;
using Sparse = std::map<Index, double>;

struct Combination {
  Sparse slopes;   // By unknown.
  Sparse weights;  // By equation.
};

void subtract(Sparse& from, double factor, const Sparse& other) {
  for (const auto& [index, value] : other) {
    double& entry = from[index];
    entry -= factor * value;
    if (std::abs(entry) <= 1e-14 * std::abs(factor * value)) from.erase(index);
  }
}

Expr without_cancelled(expr::Graph& graph, Expr sum) {
  for (const Expr node : expr::reachable(graph, {&sum, 1})) {
    if (graph[node].op != Op::symbol) continue;
    const std::optional<Line> line = as_line(graph, sum, node);
    if (line && line->slope == Expr{}) sum = line->rest;
  }
  return sum;
}

class Elimination {
 public:
  /// Rewrites those of `candidates` that depend on the ones before them.
  bool run(Dae& dae, std::vector<std::pair<Index, Combination>> candidates) {
    for (const auto& [equation, row] : candidates) {
      for (const auto& [unknown, slope] : row.slopes) ++later_uses_[unknown];
    }
    // Fill-in could make this quadratic. What it then misses is a singular loop, which fails aloud.
    budget_ = 100'000 + 100 * candidates.size();
    std::vector<std::pair<Index, Expr>> rewritten;
    for (auto& [equation, row] : candidates) {
      for (const auto& [unknown, slope] : row.slopes) --later_uses_[unknown];
      if (!reduce(row)) break;
      if (!row.slopes.empty()) {
        keep(std::move(row));
      } else if (dae.equations[equation].order == 0) {
        rewritten.emplace_back(equation, sum_of(dae, row.weights));
      }
    }
    for (const auto& [equation, residual] : rewritten) dae.equations[equation].residual = residual;
    return !rewritten.empty();
  }

 private:
  // Earlier pivots first, since their rows may bring in later ones.
  bool reduce(Combination& row) {
    for (;;) {
      Index first = none, column = none;
      for (const auto& [unknown, slope] : row.slopes) {
        const auto found = pivots_.find(unknown);
        if (found == pivots_.end() || found->second >= first) continue;
        first = found->second;
        column = unknown;
      }
      if (first == none) return true;
      const Combination& pivot = kept_[first];
      const std::size_t cost = row.slopes.size() + pivot.slopes.size() + pivot.weights.size();
      if (cost > budget_) return false;
      budget_ -= cost;
      const double factor = row.slopes[column] / pivot.slopes.at(column);
      subtract(row.slopes, factor, pivot.slopes);
      subtract(row.weights, factor, pivot.weights);
      row.slopes.erase(column);
    }
  }

  void keep(Combination row) {
    const auto rarest = std::ranges::min_element(
        row.slopes, {}, [&](const auto& entry) { return later_uses_[entry.first]; });
    pivots_[rarest->first] = static_cast<Index>(kept_.size());
    kept_.push_back(std::move(row));
  }

  Expr sum_of(Dae& dae, const Sparse& weights) const {
    expr::Graph& graph = dae.graph;
    Expr sum;
    for (const auto& [equation, weight] : weights) {
      sum = graph.add(sum, graph.mul(graph.constant(weight), dae.equations[equation].residual));
    }
    Rewriter cleared(graph);
    for (const auto& [unknown, uses] : later_uses_) cleared.set(dae.unknowns[unknown].symbol, {});
    return without_cancelled(graph, cleared(sum));
  }

  std::unordered_map<Index, Index> later_uses_, pivots_;  // By unknown.
  std::vector<Combination> kept_;
  std::size_t budget_ = 0;
};

}  // namespace

bool expose_constraints(Dae& dae, std::span<const Index> equations, std::span<const Row> rows,
                        const Lists& edges, const Matching& matching) {
  bool found = false;
  std::vector<Index> block_of(dae.unknowns.size(), none);
  for (const std::vector<Index>& block : strong_components(needs_of(edges, matching.of_target))) {
    if (block.size() == 1) continue;
    for (const Index i : block) block_of[matching.of_source[i]] = block[0];
    std::vector<std::pair<Index, Combination>> candidates;
    // Derivatives of equations come last in a block, and must be taken first, since they stay.
    for (auto i = block.rbegin(); i != block.rend(); ++i) {
      const Index equation = equations[*i];
      Combination row{.weights = {{equation, 1.0}}};
      std::vector<Expr> symbols;
      bool is_plain = true;
      for (const Term& term : rows[*i]) {
        if (block_of[term.unknown] != block[0]) continue;
        is_plain = is_plain && dae.graph[term.slope].op == Op::constant;
        if (term.slope != Expr{}) row.slopes[term.unknown] = dae.graph[term.slope].value;
        symbols.push_back(dae.unknowns[term.unknown].symbol);
      }
      if (is_plain && is_linear(dae.graph, dae.equations[equation].residual, symbols)) {
        candidates.emplace_back(equation, std::move(row));
      }
    }
    found = Elimination().run(dae, std::move(candidates)) || found;
  }
  return found;
}

}  // namespace saltus::modelica::structure
