#pragma once

#include "ode/methods/method.hpp"
#include "ode/methods/stage_solver.hpp"

namespace saltus::ode {

/// For 1, 3 or 5 stages. One stage is implicit Euler.
const StageTable& radau_table(std::size_t stages);

std::unique_ptr<Method> make_radau(const StageTable& table, Functions& functions, Lanes lanes);

}  // namespace saltus::ode
