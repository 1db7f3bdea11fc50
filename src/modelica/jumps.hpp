// Warnings for variables under der() that jump because they are not states. An impulse would share
// such a jump among all that a constraint ties together, but Modelica has none.
#pragma once

#include <span>
#include <vector>

#include "modelica/drafted.hpp"
#include "modelica/structure/dae.hpp"

namespace saltus::modelica {

/// Where a switch moves one. `switches` says, by unknown, whether a switch reaches it.
void warn_of_jumps(const Drafted& drafted, const structure::Dae& dae,
                   const std::vector<bool>& switches);

/// Where reinit() moves one, and another choice of states would have kept it. The system must have
/// its resets.
void warn_of_dragging(const Drafted& drafted, const structure::Dae& dae,
                      std::span<const structure::Index> states);

}  // namespace saltus::modelica
