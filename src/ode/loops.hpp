// Looks after the equations that are solved inside the kernels.
#pragma once

#include <optional>
#include <string>

#include "ode/functions.hpp"

namespace saltus::ode {

/// What is wrong with the first loop that has no solution at this point, if any. `map` is
/// Map::residuals or Map::start_residuals.
std::optional<std::string> explain_loops(Functions& functions, const Point& at,
                                         Map map = Map::residuals);

/// The same here, or else a little way along the motion.
std::optional<std::string> explain_loops_ahead(Functions& functions, const State& state,
                                               double step);

/// Whether the system asks for a pass that chooses other states.
bool wants_other_states(Functions& functions, const Point& at);

/// Throws NumericalError if a loop has no solution. Otherwise the solutions become the guesses.
/// `room` is scratch space. Returns a loop that has many solutions, or null.
const System::Loop* follow_loops(Functions& functions, State& state, Array& room);

std::string describe_open_loop(const System::Loop& loop, double time);

}  // namespace saltus::ode
