// A routine finds the root z of r(z, p), and factors A = dr/dz there. Neither has derivatives, so
// the derivative of -r(z, p) / A is -(dr/dp) / A, which by the implicit function theorem is dz/dp.
// It is an ordinary expression, and serves tangents, adjoints and Jacobians alike.
#include "expr/roots.hpp"

#include <algorithm>
#include <memory>
#include <numeric>
#include <utility>

#include "expr/newton.hpp"
#include "expr/subgraph.hpp"

namespace saltus::expr {
namespace {

// Copies what depends on the unknowns. The rest is computed once, outside, and becomes `arguments`.
void extract(const Graph& graph, std::span<const Expr> residuals, std::span<const Expr> symbols,
             Newton::Problem& problem, std::vector<Expr>& arguments) {
  const Subgraph part(graph, residuals);
  std::vector<Expr> image(part.size());
  std::vector<bool> varies(part.size());
  for (const Expr symbol : symbols) {
    problem.unknowns.push_back(problem.graph.symbol());
    if (const Subgraph::Place place = part.find(symbol)) {
      image[place] = problem.unknowns.back();
      varies[place] = true;
    }
  }
  const auto outer = [&](Subgraph::Place place) {
    if (place == 0 || varies[place] || image[place] != Expr{}) return image[place];
    const Node& node = graph[part[place]];
    if (node.op == Op::constant) return image[place] = problem.graph.constant(node.value);
    arguments.push_back(part[place]);
    return image[place] = problem.knowns.emplace_back(problem.graph.symbol());
  };
  // The first arguments of a routine have no value together.
  const auto inside = [&](Subgraph::Place place) {
    if (varies[place] || graph[part[place]].op != Op::pack) return outer(place);
    std::vector<Expr> values;
    for (; place != 0; place = part.operands(place)[0])
      values.push_back(outer(part.operands(place)[1]));
    Expr packed;
    for (; !values.empty(); values.pop_back())
      packed = problem.graph.apply(Op::pack, packed, values.back());
    return packed;
  };
  for (Subgraph::Place place = 1; place < part.size(); ++place) {
    const auto [a, b, c] = part.operands(place);
    if (!varies[a] && !varies[b] && !varies[c]) continue;
    const Op op = graph[part[place]].op;
    const Expr x = inside(a), y = inside(b), z = inside(c);
    image[place] = op == Op::call ? problem.graph.call_packed(graph.routine(part[place]), x)
                                  : problem.graph.apply(op, x, y, z);
    varies[place] = true;
  }
  for (const Expr residual : residuals) problem.residuals.push_back(inside(part.find(residual)));
}

Expr call_newton(Graph& graph, std::span<const Expr> residuals, std::span<const Sought> sought,
                 std::span<const Expr> symbols, Search search) {
  Newton::Problem problem;
  for (const Sought& unknown : sought) problem.nominals.push_back(unknown.nominal);
  std::vector<Expr> arguments;
  Jacobian slopes;
  if (search == Search::linear) {
    slopes = jacobian(graph, residuals, symbols);
    arguments = std::move(slopes.entry);
    const std::vector<Expr> zeros(symbols.size());
    for (const Expr rest : substitute(graph, residuals, symbols, zeros)) arguments.push_back(rest);
  } else {
    extract(graph, residuals, symbols, problem, arguments);
    slopes = jacobian(problem.graph, problem.residuals, problem.unknowns);
    for (const Sought& unknown : sought) arguments.push_back(unknown.guess);
  }
  auto factoring = make_factoring(symbols.size(), slopes);
  return graph.call(
      std::make_shared<Newton>(std::move(problem), std::move(slopes), search, std::move(factoring)),
      arguments);
}

}  // namespace

Roots find_roots(Graph& graph, std::span<const Expr> residuals, std::span<const Sought> sought,
                 Search search) {
  const std::size_t n = sought.size();
  std::vector<Expr> symbols(n), still(n);
  std::ranges::transform(sought, symbols.begin(), &Sought::symbol);
  Roots roots{.call = call_newton(graph, residuals, sought, symbols, search)};
  for (std::size_t i = 0; i < n; ++i) {
    still[i] = graph.result(roots.call, i);
    roots.residuals.push_back(graph.result(roots.call, n + i));
  }
  roots.found = graph.apply(Op::less_equal, still[0], still[0]);
  roots.is_unique = graph.result(roots.call, 2 * n);
  Expr sides;
  double row = 0;
  for (const Expr residual : substitute(graph, residuals, symbols, still)) {
    sides = graph.apply(Op::feed, sides, graph.apply(Op::neg, residual), graph.constant(row++));
  }
  const Expr corrections = graph.apply(Op::solve, sides, roots.call);
  for (std::size_t i = 0; i < n; ++i) {
    roots.values.push_back(graph.apply(Op::follow, still[i], graph.result(corrections, i)));
  }
  return roots;
}

// A root stands in its own residuals as a result of the call, and elsewhere as one of the solve.
// Both get the same column.
std::optional<Jacobian> bordered_jacobian(Graph& graph, std::span<const Expr> roots,
                                          std::span<const Expr> symbols) {
  // Up to here, a solve per symbol is cheap, and the matrix stays small.
  constexpr std::size_t largest_eliminated = 32, most_eliminated_entries = 1000;
  std::vector<Expr> rows(roots.begin(), roots.end()), leaves(symbols.begin(), symbols.end());
  std::vector<std::size_t> column_of(symbols.size());
  std::iota(column_of.begin(), column_of.end(), 0);
  const Subgraph part(graph, roots);
  std::vector<bool> moves(part.size());
  for (const Expr symbol : symbols) moves[part.find(symbol)] = true;
  moves[0] = false;
  for (Subgraph::Place place = 1; place < part.size(); ++place) {
    const auto [a, b, c] = part.operands(place);
    moves[place] = moves[place] || moves[a] || moves[b] || moves[c];
    if (graph[part[place]].op != Op::solve || !moves[a]) continue;
    const std::size_t size = dynamic_cast<const Inverter&>(*graph.routine(part[b])).size;
    if (size <= largest_eliminated || size * symbols.size() <= most_eliminated_entries) continue;
    const std::size_t first = rows.size();
    rows.resize(first + size);
    for (Expr link = part[a]; link != Expr{}; link = graph[link].a) {
      rows[first + static_cast<std::size_t>(graph[graph[link].c].value)] = graph[link].b;
    }
    for (std::size_t i = 0; i < size; ++i) {
      leaves.insert(leaves.end(), {graph.result(part[b], i), graph.result(part[place], i)});
      column_of.insert(column_of.end(), 2, first + i);
    }
  }
  if (rows.size() == roots.size()) return std::nullopt;
  Jacobian result = jacobian(graph, rows, leaves);
  for (std::size_t& column : result.column) column = column_of[column];
  return result;
}

}  // namespace saltus::expr
