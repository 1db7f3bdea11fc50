#include "ode/motion.hpp"

#include <algorithm>

namespace saltus::ode {

std::vector<Motion> find_motion(const expr::Graph& graph, expr::Expr time,
                                std::span<const expr::Expr> moving) {
  using enum Motion;
  using expr::Op;
  std::vector<Motion> motion(graph.size(), still);
  motion[time.id] = linear_in_time;
  for (const expr::Expr symbol : moving) motion[symbol.id] = general;
  for (std::uint32_t id = 0; id < motion.size(); ++id) {
    const expr::Node& node = graph[expr::Expr{id}];
    const Motion a = motion[node.a.id], b = motion[node.b.id];
    const Motion most = std::max({a, b, motion[node.c.id]});
    if (most == still) continue;
    const bool linear = node.op == Op::add || node.op == Op::sub || node.op == Op::neg ||
                        (node.op == Op::mul && (a == still || b == still)) ||
                        (node.op == Op::div && b == still) || (node.op == Op::select && a == still);
    motion[id] = linear ? most : general;
  }
  return motion;
}

}  // namespace saltus::ode
