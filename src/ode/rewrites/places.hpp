// Where a system keeps its expressions.
#pragma once

#include "ode/system.hpp"

namespace saltus::ode {

std::vector<expr::Expr*> start_expressions(System& system);
std::vector<expr::Expr*> event_expressions(System& system);
/// All but those of the start.
std::vector<expr::Expr*> running_expressions(System& system);

void replace_in(expr::Graph& graph, const std::vector<expr::Expr*>& places, expr::Expr symbol,
                expr::Expr value);

}  // namespace saltus::ode
