#include "ode/thresholds.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "expr/derivatives.hpp"

namespace saltus::ode {
namespace {

using expr::Expr;
using expr::Op;

// What a node depends on: the first free parameter, or one of these.
constexpr std::size_t fixed = std::numeric_limits<std::size_t>::max(), more = fixed - 1;

std::size_t joined(std::size_t a, std::size_t b) {
  return a == more || b == more ? more : std::min(a, b);
}

// Zero where the node jumps or bends, or the constant 0 if it never does.
Expr gap_of(expr::Graph& graph, Expr id) {
  const expr::Node node = graph[id];
  switch (node.op) {
    case Op::abs:
    case Op::sign:
    case Op::min:
    case Op::max:
    case Op::less:
    case Op::less_equal:
    case Op::equal:
      return graph.sub(node.a, node.b);
    case Op::floor:
    case Op::ceil:
      return graph.sub(node.a, id);
    default:
      return {};
  }
}

// All that bears on a result. A binding counts only if something uses its parameter.
std::vector<Expr> roots_of(const Equations& e) {
  std::vector<Expr> roots = e[Map::start];
  std::fill_n(roots.begin() + std::ssize(e.states), e.first_held, Expr{});
  const auto add = [&](std::span<const Expr> map) {
    roots.insert(roots.end(), map.begin(), map.end());
  };
  add(e[Map::rates]);
  add(e[Map::outputs]);
  add(std::span(e[Map::update]).first(e.states.size()));
  add(std::span(e[Map::update]).subspan(e.states.size() + e.first_held));
  add(std::span(e[Map::guards]).first(e[Map::guards].size() / 2));
  return roots;
}

}  // namespace

void find_thresholds(const System& system, const Variant& variant, Equations& e) {
  if (variant.free.empty()) return;
  expr::Graph& graph = e.graph;
  const std::span<const Expr> slots = std::span(e.slots).first(e.first_held),
                              values =
                                  std::span(e[Map::start]).subspan(e.states.size(), slots.size());
  std::vector<Expr> free, seeds;
  std::vector<std::size_t> source(graph.size(), more);
  for (const Expr slot : slots) source[slot.id] = fixed;
  for (const std::size_t i : variant.free) {
    if (i >= system.parameters.size()) continue;
    source[free.emplace_back(e.slots[e.parameter_slots[i]]).id] = i;
  }
  const auto trace = [&](std::span<const Expr> roots) {
    std::vector<Expr> nodes = expr::reachable(graph, roots);
    for (const Expr id : nodes) {
      const expr::Node& node = graph[id];
      if (node.op == Op::symbol) continue;
      source[id.id] = node.op == Op::constant
                          ? fixed
                          : joined(source[node.a.id], joined(source[node.b.id], source[node.c.id]));
    }
    return nodes;
  };
  source[0] = fixed;
  trace(values);
  for (std::size_t k = 0; k < slots.size(); ++k) source[slots[k].id] = source[values[k].id];
  std::vector<Expr> roots = roots_of(e);
  std::vector<bool> is_used(graph.size());
  for (const Expr id : expr::reachable(graph, roots)) is_used[id.id] = true;
  for (std::size_t k = 0; k < slots.size(); ++k) {
    if (is_used[slots[k].id]) roots.push_back(values[k]);
  }

  std::vector<Expr> gaps;
  for (const Expr id : trace(roots)) {
    const Expr gap = source[id.id] < more ? gap_of(graph, id) : Expr{};
    if (gap == Expr{}) continue;
    gaps.push_back(gap);
    e.threshold_parameters.push_back(source[id.id]);
  }
  if (gaps.empty()) return;
  gaps = expr::substitute(graph, gaps, slots, values);
  for (std::size_t j = 0; j < free.size(); ++j) seeds.push_back(graph.constant(irregular(j)));
  const std::vector<Expr> slopes = expr::tangents(graph, gaps, free, seeds);
  gaps.insert(gaps.end(), slopes.begin(), slopes.end());
  e.maps[static_cast<std::size_t>(Map::thresholds)] = std::move(gaps);
}

void doubt_thresholds(Functions& functions, const State& state, Array& work,
                      march::Journal& journal) {
  const std::vector<std::size_t>& parameters = functions.equations.threshold_parameters;
  if (parameters.empty()) return;
  work.resize(2 * parameters.size());
  functions.value(Map::thresholds, point_of(state), work.data());
  for (std::size_t k = 0; k < parameters.size(); ++k) {
    if (work[k] != 0 || work[parameters.size() + k] == 0) continue;
    journal.doubts.push_back(fmt::format(
        "'{}' lies exactly on a switch or kink of the model, such as 'a > 0' at a = 0, so the "
        "gradient may hold on one side only; move it off that value",
        functions.system.signature.parameters[parameters[k]].name));
    return;
  }
}

}  // namespace saltus::ode
