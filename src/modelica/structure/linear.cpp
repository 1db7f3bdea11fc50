#include "modelica/structure/linear.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "expr/derivatives.hpp"
#include "expr/subgraph.hpp"

namespace saltus::modelica::structure {
namespace {

using expr::Expr;
using expr::Graph;
using expr::Op;
using expr::Subgraph;

// Whether a node is linear in those of its operands that vary.
bool keeps_linear(Op op, bool a_varies, bool b_varies) {
  return op == Op::add || op == Op::sub || op == Op::neg || (op == Op::div && !b_varies) ||
         ((op == Op::mul || op == Op::strong_mul) && !(a_varies && b_varies)) ||
         (op == Op::select && !a_varies);
}

Expr combine(Graph& graph, Op op, Expr a, Expr b, Expr c) {
  if (op == Op::sub) return difference(graph, a, b);
  return op == Op::div && a == Expr{} ? a : graph.apply(op, a, b, c);
}

}  // namespace

std::vector<bool> find_users(const Graph& graph, std::span<const Expr> symbols) {
  std::vector<bool> uses(graph.size());
  for (const Expr symbol : symbols) uses[symbol.id] = true;
  for (std::uint32_t id = 1; id < uses.size(); ++id) {
    const expr::Node& node = graph[Expr{id}];
    if (uses[node.a.id] || uses[node.b.id] || uses[node.c.id]) uses[id] = true;
  }
  return uses;
}

std::vector<Row> find_rows(Graph& graph, std::span<const Expr> roots,
                           std::span<const Expr> symbols) {
  const std::vector<bool> uses = find_users(graph, symbols);
  std::vector<Index> unknown_of(graph.size(), none), seen_by(graph.size(), none);
  for (Index i = 0; i < symbols.size(); ++i) unknown_of[symbols[i].id] = i;
  std::vector<Row> rows(roots.size());
  std::vector<Expr> open;
  for (Index i = 0; i < roots.size(); ++i) {
    open = {roots[i]};
    while (!open.empty()) {
      const Expr e = open.back();
      open.pop_back();
      if (!uses[e.id] || std::exchange(seen_by[e.id], i) == i) continue;
      if (unknown_of[e.id] != none) rows[i].push_back({unknown_of[e.id]});
      open.insert(open.end(), {graph[e].a, graph[e].b, graph[e].c});
    }
    std::ranges::sort(rows[i], {}, &Term::unknown);
  }
  const expr::Jacobian slopes = expr::jacobian(graph, roots, symbols);
  for (std::size_t k = 0; k < slopes.entry.size(); ++k) {
    const auto column = static_cast<Index>(slopes.column[k]);
    std::ranges::lower_bound(rows[slopes.row[k]], column, {}, &Term::unknown)->slope =
        slopes.entry[k];
  }
  return rows;
}

Lists solvable(std::span<const Row> rows) {
  Lists lists(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (const Term& term : rows[i]) {
      if (term.slope != Expr{}) lists[i].push_back(term.unknown);
    }
  }
  return lists;
}

Lists find_blocks(std::span<const Row> rows, const Matching& matching) {
  Lists needs(rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (const Term& term : rows[i]) needs[i].push_back(matching.of_target[term.unknown]);
  }
  return strong_components(needs);
}

std::optional<Line> as_line(Graph& graph, Expr root, Expr symbol) {
  const Subgraph part(graph, {&root, 1});
  std::vector<Line> lines(part.size());
  std::vector<bool> varies(part.size());
  for (Subgraph::Place place = 1; place < part.size(); ++place) {
    const auto [a, b, c] = part.operands(place);
    varies[place] = part[place] == symbol || varies[a] || varies[b] || varies[c];
    const Op op = graph[part[place]].op;
    if (!varies[place] || op == Op::symbol) {
      lines[place] = varies[place] ? Line{graph.constant(1), {}} : Line{{}, part[place]};
      continue;
    }
    if (!keeps_linear(op, varies[a], varies[b])) return std::nullopt;
    const bool is_sum = op == Op::add || op == Op::sub;
    const Line x = lines[a], y = lines[b], z = lines[c];
    lines[place] = {combine(graph, op, is_sum || varies[a] ? x.slope : x.rest,
                            is_sum || varies[b] || op == Op::select ? y.slope : y.rest, z.slope),
                    combine(graph, op, x.rest, y.rest, z.rest)};
  }
  return lines[part.find(root)];
}

std::optional<std::vector<Expr>> find_kinks(const Graph& graph, Expr root,
                                            std::span<const Expr> symbols) {
  const Subgraph part(graph, {&root, 1});
  std::vector<bool> varies(part.size());
  for (const Expr symbol : symbols) varies[part.find(symbol)] = true;
  varies[0] = false;
  std::vector<Expr> kinks;
  for (Subgraph::Place place = 1; place < part.size(); ++place) {
    const auto [a, b, c] = part.operands(place);
    if (!varies[a] && !varies[b] && !varies[c]) continue;
    const Op op = graph[part[place]].op;
    const bool is_relation = op == Op::less || op == Op::less_equal;
    if (is_relation || op == Op::abs || op == Op::min || op == Op::max) {
      kinks.push_back(part[place]);
    } else if (!keeps_linear(op, varies[a], varies[b])) {
      return std::nullopt;
    }
    varies[place] = !is_relation;
  }
  return kinks;
}

bool is_linear(const Graph& graph, Expr root, std::span<const Expr> symbols) {
  const auto kinks = find_kinks(graph, root, symbols);
  return kinks && kinks->empty();
}

Expr difference(Graph& graph, Expr a, Expr b) {
  return a == Expr{} ? graph.apply(Op::neg, b) : graph.sub(a, b);
}

Expr finite_or(Graph& graph, Expr value, Expr otherwise) {
  return graph.select(graph.apply(Op::less_equal, graph.sub(value, value), {}), value, otherwise);
}

Expr root_of(Graph& graph, const Line& line) {
  const expr::Node slope = graph[line.slope];
  if (slope.op == Op::neg) return graph.div(line.rest, slope.a);
  if (slope.value < 0) return graph.div(line.rest, graph.constant(-slope.value));
  const expr::Node rest = graph[line.rest];
  const Expr negated =
      rest.op == Op::sub ? difference(graph, rest.b, rest.a) : graph.apply(Op::neg, line.rest);
  return graph.div(negated, line.slope);
}

Expr Rewriter::operator()(Expr root) {
  std::vector<Expr> open = {root};
  while (!open.empty()) {
    const Expr e = open.back();
    const expr::Node node = graph_[e];
    const std::size_t depth = open.size();
    if (node.op <= Op::symbol) images_.try_emplace(e.id, e);
    if (!images_.contains(e.id)) {
      std::array<Expr, 3> operands = {node.a, node.b, node.c};
      for (Expr& operand : operands) {
        if (const auto image = images_.find(operand.id); image != images_.end()) {
          operand = image->second;
        } else {
          open.push_back(operand);
        }
      }
      if (open.size() > depth) continue;
      images_[e.id] = graph_.apply(node.op, operands[0], operands[1], operands[2]);
    }
    open.pop_back();
  }
  return images_.at(root.id);
}

}  // namespace saltus::modelica::structure
