#include "expr/excerpt.hpp"

#include "expr/subgraph.hpp"

namespace saltus::expr {

Excerpt excerpt(const Graph& graph, std::span<const Expr> roots, std::span<const Expr> symbols,
                std::vector<Expr>& arguments) {
  using Place = Subgraph::Place;
  Excerpt result;
  const Subgraph part(graph, roots);
  std::vector<Expr> image(part.size());
  std::vector<bool> is_copied(part.size());
  for (const Expr symbol : symbols) {
    result.symbols.push_back(result.graph.symbol());
    if (const Place place = part.find(symbol)) {
      image[place] = result.symbols.back();
      is_copied[place] = true;
    }
  }
  for (Place place = 1; place < part.size(); ++place) {
    const auto [a, b, c] = part.operands(place);
    if (is_copied[a] || is_copied[b] || is_copied[c]) is_copied[place] = true;
  }
  // The first arguments of a call have no value that could be handed over.
  for (Place place = part.size() - 1; place > 0; --place) {
    const Place a = part.operands(place)[0];
    if (is_copied[place] && graph[part[a]].op == Op::pack) is_copied[a] = true;
  }
  const auto inside = [&](Place place) {
    if (place == 0 || is_copied[place] || image[place] != Expr{}) return image[place];
    const Node& node = graph[part[place]];
    if (node.op == Op::constant) return image[place] = result.graph.constant(node.value);
    arguments.push_back(part[place]);
    return image[place] = result.knowns.emplace_back(result.graph.symbol());
  };
  for (Place place = 1; place < part.size(); ++place) {
    const Op op = graph[part[place]].op;
    if (!is_copied[place] || op == Op::symbol) continue;
    const auto [a, b, c] = part.operands(place);
    const Expr x = inside(a), y = inside(b), z = inside(c);
    image[place] = op == Op::call ? result.graph.call_packed(graph.routine(part[place]), x)
                                  : result.graph.apply(op, x, y, z);
  }
  for (const Expr root : roots) result.roots.push_back(inside(part.find(root)));
  return result;
}

}  // namespace saltus::expr
