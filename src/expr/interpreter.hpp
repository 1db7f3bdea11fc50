#pragma once

#include "expr/plan.hpp"

namespace saltus::expr {

/// Runs the steps one by one, on any processor. It is plain on purpose: machine code is tested
/// against it.
Executable interpret(const Plan& plan);

}  // namespace saltus::expr
