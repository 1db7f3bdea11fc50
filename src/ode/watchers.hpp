#pragma once

#include "ode/system.hpp"

namespace saltus::ode {

/// Adds relations that decide nothing, but end a step where the rates may do something that its
/// stages could miss: at a kink, at the centre of a pulse in time, and where a divisor is zero.
void add_watchers(System& system);

}  // namespace saltus::ode
