#include "expr/subgraph.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace saltus::expr {

Subgraph::Subgraph(const Graph& graph, std::span<const Expr> roots, std::span<const Expr> leaves) {
  const auto is_foreign = [&](Expr e) { return e.id >= graph.size(); };
  if (std::ranges::any_of(roots, is_foreign) || std::ranges::any_of(leaves, is_foreign)) {
    throw std::logic_error("a root or a symbol belongs to another graph");
  }
  if (!search(graph, roots, leaves)) sweep(graph, roots, leaves);
}

// Gives up on a part so large that a sweep over the whole graph is quicker.
bool Subgraph::search(const Graph& graph, std::span<const Expr> roots,
                      std::span<const Expr> leaves) {
  const std::size_t most = graph.size() / 64;
  if (roots.size() > most) return false;
  nodes_.reserve(16);
  nodes_.emplace_back();
  table_.resize(32);
  for (const Expr leaf : leaves) {
    if (graph[leaf].op > Op::symbol) insert(leaf).is_leaf = true;
  }
  const auto reach = [&](Expr e) {
    if (e != Expr{} && !std::exchange(insert(e).is_reached, true)) nodes_.push_back(e);
  };
  for (const Expr root : roots) reach(root);
  for (std::size_t next = 1; next < nodes_.size(); ++next) {
    if (nodes_.size() > most) return false;
    if (table_[bucket(nodes_[next])].is_leaf) continue;
    const Node& node = graph[nodes_[next]];
    for (const Expr operand : {node.a, node.b, node.c}) reach(operand);
  }
  // Merging is quick on the long runs that this search leaves.
  std::ranges::stable_sort(nodes_, {}, &Expr::id);

  operands_.resize(size());
  for (Place place = 1; place < size(); ++place) {
    Entry& entry = table_[bucket(nodes_[place])];
    entry.place = place;
    const Node& node = graph[entry.node];
    if (!entry.is_leaf) operands_[place] = {find(node.a), find(node.b), find(node.c)};
  }
  return true;
}

void Subgraph::sweep(const Graph& graph, std::span<const Expr> roots,
                     std::span<const Expr> leaves) {
  table_ = std::vector<Entry>();
  std::vector<bool> is_leaf(graph.size());
  for (const Expr leaf : leaves) is_leaf[leaf.id] = true;
  const std::uint32_t last = roots.empty() ? 0 : std::ranges::max(roots, {}, &Expr::id).id;
  places_.assign(last + 1, 0);
  for (const Expr root : roots) places_[root.id] = 1;
  Place count = 1;
  for (std::uint32_t id = last; id > 0; --id) {
    if (places_[id] == 0) continue;
    ++count;
    const Node& node = graph[Expr{id}];
    if (!is_leaf[id]) places_[node.a.id] = places_[node.b.id] = places_[node.c.id] = 1;
  }

  nodes_.assign(count, {});
  operands_.resize(count);
  Place place = places_[0] = 0;
  for (std::uint32_t id = 1; id <= last; ++id) {
    if (places_[id] == 0) continue;
    places_[id] = ++place;
    nodes_[place] = {id};
    const Node& node = graph[Expr{id}];
    if (!is_leaf[id]) operands_[place] = {find(node.a), find(node.b), find(node.c)};
  }
}

std::size_t Subgraph::bucket(Expr e) const {
  const std::size_t mask = table_.size() - 1;
  std::size_t at = (e.id * std::uint64_t{0x9e3779b97f4a7c15} >> 32) & mask;
  while (table_[at].node != e && table_[at].node != Expr{}) at = (at + 1) & mask;
  return at;
}

Subgraph::Entry& Subgraph::insert(Expr e) {
  if (2 * entries_ >= table_.size()) {
    for (const Entry& old : std::exchange(table_, std::vector<Entry>(4 * table_.size()))) {
      if (old.node != Expr{}) table_[bucket(old.node)] = old;
    }
  }
  Entry& entry = table_[bucket(e)];
  if (std::exchange(entry.node, e) != e) ++entries_;
  return entry;
}

std::vector<Expr> reachable(const Graph& graph, std::span<const Expr> roots) {
  const Subgraph part(graph, roots);
  bool needs_zero = std::ranges::find(roots, Expr{}) != roots.end();
  std::vector<Expr> nodes;
  nodes.reserve(part.size());
  for (Subgraph::Place place = 1; place < part.size(); ++place) {
    nodes.push_back(part[place]);
    for (int k = 0; k < operand_count(graph[part[place]].op); ++k) {
      needs_zero = needs_zero || part.operands(place)[k] == 0;
    }
  }
  if (needs_zero) nodes.insert(nodes.begin(), Expr{});
  return nodes;
}

std::vector<Expr> substitute(Graph& graph, std::span<const Expr> roots, std::span<const Expr> from,
                             std::span<const Expr> to) {
  if (from.size() != to.size()) throw std::logic_error("substitute needs one partner per node");
  const Subgraph part(graph, roots, from);
  std::vector<Expr> image(part.size());
  for (Subgraph::Place place = 0; place < part.size(); ++place) image[place] = part[place];
  for (std::size_t i = 0; i < from.size(); ++i) {
    if (const auto place = part.find(from[i])) image[place] = to[i];
  }
  for (Subgraph::Place place = 1; place < part.size(); ++place) {
    const auto [a, b, c] = part.operands(place);
    if (image[a] == part[a] && image[b] == part[b] && image[c] == part[c]) continue;
    image[place] = graph.apply(graph[part[place]].op, image[a], image[b], image[c]);
  }
  std::vector<Expr> result;
  result.reserve(roots.size());
  for (const Expr root : roots) result.push_back(image[part.find(root)]);
  return result;
}

bool uses_any(const Graph& graph, std::span<const Expr> roots, std::span<const Expr> symbols) {
  const std::vector<Expr> nodes = reachable(graph, roots);
  return std::any_of(symbols.begin(), symbols.end(), [&](Expr symbol) {
    return std::binary_search(nodes.begin(), nodes.end(), symbol,
                              [](Expr a, Expr b) { return a.id < b.id; });
  });
}

}  // namespace saltus::expr
