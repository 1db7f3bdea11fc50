#include "ode/watchers.hpp"

#include <cstdint>
#include <map>

#include "ode/motion.hpp"

namespace saltus::ode {
namespace {

using Found = std::map<std::pair<std::uint32_t, std::uint32_t>, System::Relation::Role>;

// The equations of a loop hold its roots without their derivatives, and a guard needs those.
Found with_moving_roots(expr::Graph& graph, const Found& found) {
  std::vector<expr::Expr> from, to, sides;
  for (std::uint32_t id = 0; id < graph.size(); ++id) {
    const expr::Expr root{id};
    if (graph[root].op != expr::Op::follow) continue;
    from.insert(from.end(), {root, graph[root].a});
    to.insert(to.end(), {root, root});
  }
  if (from.empty()) return found;
  for (const auto& [pair, role] : found) sides.insert(sides.end(), {{pair.first}, {pair.second}});
  sides = expr::substitute(graph, sides, from, to);
  Found result;
  auto side = sides.begin();
  for (const auto& [pair, role] : found) {
    auto& kept = result.try_emplace({side[0].id, side[1].id}, role).first->second;
    if (role == System::Relation::Role::kink) kept = role;
    side += 2;
  }
  return result;
}

}  // namespace

void add_watchers(System& system) {
  using expr::Expr;
  using expr::Op;
  using Role = System::Relation::Role;
  expr::Graph& graph = system.graph;
  std::vector<Expr> moving = system.inputs, rates, sides;
  for (const System::State& state : system.states) {
    moving.push_back(state.symbol);
    rates.push_back(state.derivative);
  }
  for (const System::Delay& delay : system.delays) {
    rates.insert(rates.end(), {delay.value, delay.lag});
  }
  for (const System::Relation& r : system.relations) sides.insert(sides.end(), {r.left, r.right});
  const std::vector<Motion> motion = find_motion(graph, system.time, moving);

  Found found;
  const auto watch = [&](Expr left, Expr right, Role role) {
    if (motion[left.id] == Motion::still && motion[right.id] == Motion::still) return;
    Role& kept = found.try_emplace({left.id, right.id}, role).first->second;
    if (role == Role::kink) kept = role;
  };
  // A guard is also watched at the centre of a square of states, as in a distance.
  for (const bool in_guard : {false, true}) {
    for (const Expr id : expr::reachable(graph, in_guard ? sides : rates)) {
      const expr::Node& node = graph[id];
      const bool kinks = node.op == Op::abs || node.op == Op::sign || node.op == Op::min ||
                         node.op == Op::max || node.op == Op::less || node.op == Op::less_equal;
      const bool centred =
          (node.op == Op::mul && node.a == node.b) || node.op == Op::tanh || node.op == Op::cosh;
      if (kinks) watch(node.a, node.b, Role::kink);
      if (centred && (in_guard || motion[node.a.id] == Motion::linear_in_time)) {
        watch(node.a, {}, Role::kink);
      }
      if (node.op == Op::div && !in_guard) watch(node.b, {}, Role::pole);
    }
  }
  for (const auto& [pair, role] : with_moving_roots(graph, found)) {
    System::Relation& relation = system.relations.emplace_back();
    relation.symbol = graph.symbol();
    relation.left = {pair.first};
    relation.right = {pair.second};
    relation.role = role;
  }
}

}  // namespace saltus::ode
