#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "expr/graph.hpp"

namespace saltus::ode {

/// How a node changes between events.
enum class Motion : std::uint8_t { still, linear_in_time, general };

/// Of every node, given the symbols that move in a general way.
std::vector<Motion> find_motion(const expr::Graph& graph, expr::Expr time,
                                std::span<const expr::Expr> moving);

}  // namespace saltus::ode
