#include "expr/derivatives.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <numbers>
#include <stdexcept>
#include <utility>

#include "expr/sparsity.hpp"
#include "expr/subgraph.hpp"

namespace saltus::expr {
namespace {

using Place = Subgraph::Place;
constexpr Expr zero{};

bool is_branch(Op op) { return op == Op::select || op == Op::min || op == Op::max; }

bool is_solve(Op op) { return op == Op::solve || op == Op::solve_transposed; }

// Whether a change of operand `k` can change the node, jumps aside.
bool passes_change(Op op, int k) {
  switch (op) {
    case Op::sign:
    case Op::floor:
    case Op::ceil:
    case Op::logical_not:
    case Op::less:
    case Op::less_equal:
    case Op::equal:
    case Op::logical_and:
    case Op::logical_or:
    case Op::pack:
    case Op::call:
      return false;
    case Op::result:
    case Op::solve:
    case Op::solve_transposed:
      return k == 0;
    case Op::follow:
      return k == 1;
    case Op::select:
      return k > 0;
    default:
      return k < operand_count(op);
  }
}

// A square has one slope, 2x, which counts as that of its first operand.
bool passes_change(const Node& node, int k) {
  return passes_change(node.op, k) && !(k == 1 && node.op == Op::mul && node.a == node.b);
}

// For a branch: true where it gives the earlier of its two choices.
Expr branch_test(Graph& graph, const Node& node) {
  if (node.op == Op::min) return graph.apply(Op::less_equal, node.a, node.b);
  if (node.op == Op::max) return graph.apply(Op::less_equal, node.b, node.a);
  return node.a;
}

int first_choice(Op op) { return op == Op::select ? 1 : 0; }

// The slope of a smooth node `e` by its operand `k`. All of the calculus is here.
Expr partial(Graph& graph, Expr e, int k) {
  const Node node = graph[e];
  const Expr a = node.a, b = node.b, one = graph.constant(1);
  const auto negative = [&](Expr x) { return graph.apply(Op::neg, x); };
  switch (node.op) {
    case Op::neg:
      return negative(one);
    case Op::abs:
      return graph.apply(Op::sign, a);
    case Op::sqrt:  // Here and for logarithms, abs keeps the slope at -0 positive.
      return graph.div(graph.constant(0.5), graph.apply(Op::abs, e));
    case Op::exp:
      return e;
    case Op::log:
      return graph.div(one, graph.apply(Op::abs, a));
    case Op::log10:
      return graph.div(graph.constant(std::numbers::log10e), graph.apply(Op::abs, a));
    case Op::sin:
      return graph.apply(Op::cos, a);
    case Op::cos:
      return negative(graph.apply(Op::sin, a));
    case Op::tan:
      return graph.add(one, graph.mul(e, e));
    case Op::asin:
    case Op::acos: {
      const Expr below = graph.sub(one, a), above = graph.add(one, a);
      const Expr root = graph.apply(Op::sqrt, graph.mul(below, above));
      return graph.div(node.op == Op::asin ? one : negative(one), root);
    }
    case Op::atan:
      return graph.div(one, graph.add(one, graph.mul(a, a)));
    case Op::sinh:
      return graph.apply(Op::cosh, a);
    case Op::cosh:
      return graph.apply(Op::sinh, a);
    case Op::tanh: {  // 1 - tanh^2 would cancel far out.
      const Expr secant = graph.div(one, graph.apply(Op::cosh, a));
      return graph.mul(secant, secant);
    }
    case Op::add:
    case Op::follow:
      return one;
    case Op::sub:
      return k == 0 ? one : negative(one);
    case Op::mul:
      if (a == b) return graph.add(a, a);
      [[fallthrough]];
    case Op::strong_mul:
      return k == 0 ? b : a;
    case Op::div:
      return k == 0 ? graph.div(one, b) : negative(graph.mul(e, graph.div(one, b)));
    case Op::pow:  // x^0 and 0^y are flat, though the other factor is infinite at 0.
      if (k == 0) return graph.apply(Op::strong_mul, b, graph.apply(Op::pow, a, graph.sub(b, one)));
      return graph.apply(Op::strong_mul, e, graph.apply(Op::log, a));
    case Op::atan2: {
      const Expr radius = graph.apply(Op::hypot, a, b);
      const Expr slope =
          graph.select(radius, graph.div(graph.div(k == 0 ? b : a, radius), radius), zero);
      return k == 0 ? slope : negative(slope);
    }
    case Op::hypot:  // Flat at the origin, like abs.
      return graph.select(e, graph.div(k == 0 ? a : b, e), zero);
    default:
      throw std::logic_error("this operation has no partial derivative");
  }
}

// One link of the chain rule, in either direction: `change` carried between `e` and its operand
// `k`. It `is_gated` if it may be the zero that a branch sends to the side it does not take, where
// even a symbol or a polynomial may be infinite.
Expr carry(Graph& graph, Expr e, int k, Expr change, bool is_gated = false) {
  if (change == zero) return zero;
  const Node node = graph[e];
  if (is_branch(node.op)) {
    const Expr test = branch_test(graph, node);
    return k == first_choice(node.op) ? graph.select(test, change, zero)
                                      : graph.select(test, zero, change);
  }
  Expr slope = partial(graph, e, k);
  // A sign in front of the product vanishes into the next sum.
  const bool is_negated = graph[slope].op == Op::neg;
  if (is_negated) slope = graph[slope].a;
  const bool is_plain =
      !is_gated && node.op != Op::strong_mul && graph.is_finite(slope) && graph.is_finite(change);
  const Expr product = graph.apply(is_plain ? Op::mul : Op::strong_mul, slope, change);
  return is_negated ? graph.apply(Op::neg, product) : product;
}

// The change of `e`, given those of its operands.
Expr forward(Graph& graph, Expr e, const std::array<Expr, 3>& changes) {
  if (changes == std::array<Expr, 3>{}) return zero;
  const Node node = graph[e];
  if (is_branch(node.op)) {
    const int first = first_choice(node.op);
    return graph.select(branch_test(graph, node), changes[first], changes[first + 1]);
  }
  if (node.op == Op::feed) return graph.apply(Op::feed, changes[0], changes[1], node.c);
  if (node.op >= Op::result) return graph.apply(node.op, changes[0], node.b);
  if (node.op == Op::sub && changes[0] != zero) return graph.sub(changes[0], changes[1]);
  Expr sum;
  for (int k = 0; k < 2; ++k) {
    if (passes_change(node, k)) sum = graph.add(sum, carry(graph, e, k, changes[k]));
  }
  return sum;
}

// A sparse gradient. Until it is settled, columns come in any order and may repeat.
struct Row {
  struct Term {
    std::size_t column = 0;
    Expr value;
  };
  std::vector<Term> terms;
  bool is_settled = true;

  void settle(Graph& graph) {
    if (std::exchange(is_settled, true)) return;
    std::ranges::stable_sort(terms, {}, &Term::column);
    std::size_t kept = 0;
    for (const Term& term : terms) {
      if (kept > 0 && terms[kept - 1].column == term.column) {
        terms[kept - 1].value = graph.add(terms[kept - 1].value, term.value);
      } else {
        terms[kept++] = term;
      }
    }
    terms.resize(kept);
  }
};

// `forward` for each column that any of the settled `operands` has.
Row merge_rows(Graph& graph, Expr e, std::array<std::span<const Row::Term>, 3> operands) {
  Row row;
  for (;;) {
    std::size_t column = SIZE_MAX;
    for (const auto terms : operands) {
      if (!terms.empty()) column = std::min(column, terms.front().column);
    }
    if (column == SIZE_MAX) return row;
    std::array<Expr, 3> changes{};
    for (int k = 0; k < 3; ++k) {
      if (operands[k].empty() || operands[k].front().column != column) continue;
      changes[k] = operands[k].front().value;
      operands[k] = operands[k].subspan(1);
    }
    const Expr value = forward(graph, e, changes);
    if (value != zero) row.terms.push_back({column, value});
  }
}

// How many nodes and roots take up the change of each node.
std::vector<std::uint32_t> count_readers(const Graph& graph, const Subgraph& part,
                                         std::span<const Expr> roots) {
  std::vector<std::uint32_t> readers(part.size());
  for (const Expr root : roots) ++readers[part.find(root)];
  for (Place place = part.size() - 1; place > 0; --place) {
    for (int k = 0; k < 3 && readers[place] > 0; ++k) {
      if (passes_change(graph[part[place]], k)) ++readers[part.operands(place)[k]];
    }
  }
  return readers;
}

}  // namespace

std::vector<Expr> tangents(Graph& graph, std::span<const Expr> roots, std::span<const Expr> symbols,
                           std::span<const Expr> seeds) {
  if (symbols.size() != seeds.size()) throw std::logic_error("tangents needs one seed per symbol");
  const Subgraph part(graph, roots, symbols);
  const auto readers = count_readers(graph, part, roots);
  std::vector<Expr> change(part.size());
  for (std::size_t i = 0; i < symbols.size(); ++i) {
    if (const Place place = part.find(symbols[i])) {
      change[place] = graph.add(change[place], seeds[i]);
    }
  }
  for (Place place = 1; place < part.size(); ++place) {
    const auto [a, b, c] = part.operands(place);
    if (readers[place] == 0 || change[place] != zero) continue;
    change[place] = forward(graph, part[place], {change[a], change[b], change[c]});
  }
  std::vector<Expr> result;
  result.reserve(roots.size());
  for (const Expr root : roots) result.push_back(change[part.find(root)]);
  return result;
}

std::vector<Expr> adjoints(Graph& graph, std::span<const Expr> roots, std::span<const Expr> weights,
                           std::span<const Expr> symbols) {
  if (roots.size() != weights.size()) throw std::logic_error("adjoints needs one weight per root");
  const Subgraph part(graph, roots, symbols);
  std::vector<bool> is_active(part.size());
  for (const Expr symbol : symbols) is_active[part.find(symbol)] = true;
  is_active[0] = false;
  for (Place place = 1; place < part.size(); ++place) {
    for (int k = 0; k < 3; ++k) {
      if (is_active[part.operands(place)[k]] && passes_change(graph[part[place]], k)) {
        is_active[place] = true;
      }
    }
  }

  std::vector<Expr> weight(part.size());
  std::vector<bool> is_gated(part.size(), true);  // Until a path without a branch arrives.
  const auto receive = [&](Place place, Expr share, bool through_branch) {
    if (share == zero) return;
    weight[place] = graph.add(weight[place], share);
    if (!through_branch) is_gated[place] = false;
  };
  for (std::size_t i = 0; i < roots.size(); ++i) {
    if (const Place place = part.find(roots[i]); is_active[place]) {
      receive(place, weights[i], graph[weights[i]].op == Op::select);
    }
  }
  for (Place place = part.size() - 1; place > 0; --place) {
    if (weight[place] == zero) continue;
    const Node node = graph[part[place]];
    const Place first = part.operands(place)[0];
    if (node.op == Op::result && is_active[first]) {
      weight[first] = graph.apply(Op::feed, weight[first], weight[place], node.b);
    } else if (is_solve(node.op)) {
      const Op reversed = node.op == Op::solve ? Op::solve_transposed : Op::solve;
      const Expr shares = graph.apply(reversed, weight[place], node.b);
      for (Place link = first; link != 0; link = part.operands(link)[0]) {
        const auto [earlier, entry, index] = part.operands(link);
        if (is_active[entry]) receive(entry, graph.apply(Op::result, shares, part[index]), true);
      }
    }
    for (int k = 0; k < 3 && node.op < Op::result; ++k) {
      const Place operand = part.operands(place)[k];
      if (!is_active[operand] || !passes_change(node, k)) continue;
      receive(operand, carry(graph, part[place], k, weight[place], is_gated[place]),
              is_gated[place] || is_branch(node.op));
    }
  }
  std::vector<Expr> result;
  result.reserve(symbols.size());
  for (const Expr symbol : symbols) result.push_back(weight[part.find(symbol)]);
  return result;
}

Jacobian jacobian(Graph& graph, std::span<const Expr> roots, std::span<const Expr> symbols) {
  const Subgraph part(graph, roots, symbols);
  auto readers = count_readers(graph, part, roots);
  std::vector<Row> rows(part.size());
  for (std::size_t column = 0; column < symbols.size(); ++column) {
    if (const Place place = part.find(symbols[column])) {
      rows[place].terms.push_back({column, graph.constant(1)});
    }
  }

  for (Place place = 1; place < part.size(); ++place) {
    if (readers[place] == 0 || !rows[place].terms.empty()) continue;
    const Node node = graph[part[place]];
    auto operands = part.operands(place);
    for (int k = 0; k < 3; ++k) {
      if (!passes_change(node, k)) operands[k] = 0;
    }
    auto& [a, b, c] = operands;
    if (node.op == Op::add && rows[b].terms.size() > rows[a].terms.size()) std::swap(a, b);
    if ((node.op == Op::add || node.op == Op::sub) && a != 0 && readers[a] == 1) {
      // Take over the longer row, or a sum of n terms would cost n squared.
      Row& row = rows[place] = std::move(rows[a]);
      rows[b].settle(graph);
      for (const auto& [column, value] : rows[b].terms) {
        row.terms.push_back({column, node.op == Op::add ? value : graph.apply(Op::neg, value)});
        row.is_settled = false;
      }
    } else {
      for (const Place operand : operands) rows[operand].settle(graph);
      rows[place] = merge_rows(graph, part[place], {rows[a].terms, rows[b].terms, rows[c].terms});
    }
    for (const Place operand : operands) {
      if (operand != 0 && --readers[operand] == 0) rows[operand] = {};
    }
  }

  Jacobian result;
  for (std::size_t i = 0; i < roots.size(); ++i) {
    Row& row = rows[part.find(roots[i])];
    row.settle(graph);
    for (const auto& [column, value] : row.terms) {
      if (value == zero) continue;
      result.row.push_back(i);
      result.column.push_back(column);
      result.entry.push_back(value);
    }
  }
  return result;
}

std::optional<std::vector<Columns>> sparsity(const Graph& graph, std::span<const Expr> roots,
                                             std::span<const Expr> symbols, std::size_t most) {
  const Subgraph part(graph, roots, symbols);
  auto readers = count_readers(graph, part, roots);
  std::vector<Columns> rows(part.size());
  for (std::uint32_t column = 0; column < symbols.size(); ++column) {
    if (const Place place = part.find(symbols[column])) rows[place].push_back(column);
  }
  const auto settle = [](Columns& row) {
    if (!std::ranges::is_sorted(row)) std::ranges::stable_sort(row);
    row.erase(std::unique(row.begin(), row.end()), row.end());
  };
  std::size_t copied = 0;
  for (Place place = 1; place < part.size() && copied <= 10 * most; ++place) {
    Columns& row = rows[place];
    for (int k = 0; k < 3 && readers[place] > 0; ++k) {
      if (!passes_change(graph[part[place]], k)) continue;
      const Place operand = part.operands(place)[k];
      const bool is_last = --readers[operand] == 0;
      // The longer row is taken over, as in `jacobian`.
      if (is_last && rows[operand].size() > row.size()) row.swap(rows[operand]);
      copied += rows[operand].size();
      row.insert(row.end(), rows[operand].begin(), rows[operand].end());
      if (is_last) rows[operand] = Columns();
    }
    if (readers[place] > 1) settle(row);
  }
  if (copied > 10 * most) return std::nullopt;
  std::vector<Columns> result;
  std::size_t entries = 0;
  for (const Expr root : roots) {
    settle(result.emplace_back(rows[part.find(root)]));
    entries += result.back().size();
    if (entries > most) return std::nullopt;
  }
  return result;
}

std::vector<Expr> rounding_bounds(Graph& graph, std::span<const Expr> roots,
                                  std::span<const Expr> symbols) {
  const Subgraph part(graph, roots, symbols);
  std::vector<Expr> bound(part.size());
  for (const Expr symbol : symbols) {
    if (const Place place = part.find(symbol)) bound[place] = graph.apply(Op::abs, symbol);
  }
  for (Place place = 1; place < part.size(); ++place) {
    const Expr e = part[place];
    const Node node = graph[e];
    const auto [a, b, c] = part.operands(place);
    const std::array<Expr, 3> bounds{bound[a], bound[b], bound[c]};
    if (is_branch(node.op)) {
      bound[place] = forward(graph, e, bounds);
      continue;
    }
    Expr sum;
    for (int k = 0; k < 2 && node.op < Op::result; ++k) {
      if (bounds[k] == zero || !passes_change(node, k)) continue;
      const Expr slope = graph.apply(Op::abs, partial(graph, e, k));
      sum = graph.add(sum, graph.apply(Op::strong_mul, slope, bounds[k]));
    }
    if (sum != zero) bound[place] = graph.add(sum, graph.apply(Op::abs, e));
  }
  std::vector<Expr> result;
  result.reserve(roots.size());
  for (const Expr root : roots) result.push_back(bound[part.find(root)]);
  return result;
}

Expr bulk_of(Graph& graph, Expr sum) {
  constexpr int most_terms = 32;
  Expr bulk;
  std::vector<Expr> open = {sum};
  for (int count = 0; !open.empty(); ++count) {
    const Expr e = open.back();
    const Node node = graph[e];
    open.pop_back();
    if ((node.op == Op::add || node.op == Op::sub || node.op == Op::neg) && count < most_terms) {
      open.insert(open.end(), {node.a, node.b});
    } else {
      bulk = graph.add(bulk, graph.apply(Op::abs, e));
    }
  }
  return bulk;
}

}  // namespace saltus::expr
