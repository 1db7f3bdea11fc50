#pragma once

#include <optional>
#include <vector>

#include "ode/system.hpp"

namespace saltus::ode {

/// Each parameter's value over the symbols of the given ones alone, or nothing if it has none.
std::vector<std::optional<expr::Expr>> resolve_bindings(expr::Graph& graph, const System& system,
                                                        const std::vector<bool>& given);

}  // namespace saltus::ode
