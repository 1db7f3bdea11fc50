// Which entries of a Jacobian can be other than zero, found without making them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "expr/graph.hpp"

namespace saltus::expr {

using Columns = std::vector<std::uint32_t>;

/// Per root, the places among `symbols` of those that change it, in increasing order. Gives
/// nothing once there are more than `most` in all, or the search would take ten times that long.
std::optional<std::vector<Columns>> sparsity(const Graph& graph, std::span<const Expr> roots,
                                             std::span<const Expr> symbols, std::size_t most);

}  // namespace saltus::expr
