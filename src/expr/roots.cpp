// A routine finds the root z of r(z, p), and the inverse K of dr/dz there. Neither has derivatives,
// so the derivative of -K r(z, p) is -K dr/dp, which by the implicit function theorem is dz/dp. It
// is an ordinary expression, and serves tangents, adjoints and Jacobians alike.
#include "expr/roots.hpp"

#include <memory>
#include <utility>

#include "expr/newton.hpp"
#include "expr/subgraph.hpp"

namespace saltus::expr {
namespace {

// Copies what depends on the unknowns. The rest is computed once, outside, and becomes `arguments`.
Newton::Problem extract(const Graph& graph, std::span<const Expr> residuals,
                        std::span<const Sought> sought, std::vector<Expr>& arguments) {
  Newton::Problem problem;
  const Subgraph part(graph, residuals);
  std::vector<Expr> image(part.size());
  std::vector<bool> varies(part.size());
  for (const Sought& unknown : sought) {
    problem.unknowns.push_back(problem.graph.symbol());
    problem.nominals.push_back(unknown.nominal);
    if (const Subgraph::Place place = part.find(unknown.symbol)) {
      image[place] = problem.unknowns.back();
      varies[place] = true;
    }
  }
  const auto inside = [&](Subgraph::Place place) {
    if (place == 0 || varies[place] || image[place] != Expr{}) return image[place];
    const Node& node = graph[part[place]];
    if (node.op == Op::constant) return image[place] = problem.graph.constant(node.value);
    arguments.push_back(part[place]);
    return image[place] = problem.knowns.emplace_back(problem.graph.symbol());
  };
  for (Subgraph::Place place = 1; place < part.size(); ++place) {
    const auto [a, b, c] = part.operands(place);
    if (!varies[a] && !varies[b] && !varies[c]) continue;
    const Expr x = inside(a), y = inside(b), z = inside(c);
    const Op op = graph[part[place]].op;
    image[place] = op == Op::call ? problem.graph.call_packed(graph.routine(part[place]), x)
                                  : problem.graph.apply(op, x, y, z);
    varies[place] = true;
  }
  for (const Expr residual : residuals) problem.residuals.push_back(inside(part.find(residual)));
  return problem;
}

}  // namespace

Roots find_roots(Graph& graph, std::span<const Expr> residuals, std::span<const Sought> sought,
                 Search search) {
  const std::size_t n = sought.size();
  std::vector<Expr> arguments, symbols, still;
  Newton::Problem problem = extract(graph, residuals, sought, arguments);
  for (const Sought& unknown : sought) arguments.push_back(unknown.guess);

  Roots roots;
  roots.call = graph.call(std::make_shared<Newton>(std::move(problem), search), arguments);
  for (std::size_t i = 0; i < n; ++i) {
    symbols.push_back(sought[i].symbol);
    still.push_back(graph.result(roots.call, i));
    roots.residuals.push_back(graph.result(roots.call, n + i));
  }
  roots.found = graph.apply(Op::less_equal, still[0], still[0]);
  const std::vector<Expr> at_root = substitute(graph, residuals, symbols, still);
  for (std::size_t i = 0; i < n; ++i) {
    Expr correction;
    for (std::size_t j = 0; j < n; ++j) {
      const Expr inverse = graph.result(roots.call, (2 + i) * n + j);
      correction = graph.add(correction, graph.mul(inverse, at_root[j]));
    }
    roots.values.push_back(graph.apply(Op::follow, still[i], graph.apply(Op::neg, correction)));
  }
  return roots;
}

}  // namespace saltus::expr
