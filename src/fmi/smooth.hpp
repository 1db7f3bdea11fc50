// A model-exchange unit with derivatives of its own and no events. All of its state is in the open,
// so it can go back to any point, and its steps have a tangent and an adjoint.
#pragma once

#include "fmi/layout.hpp"
#include "march/mapped.hpp"

namespace saltus::fmi {

/// Tries the unit at its start. If its derivatives are wrong there, `warning` says so.
bool is_smooth(const Layout& layout, std::string& warning);

/// The layout must outlive them.
std::unique_ptr<march::Maps> make_maps(const Layout& layout, const march::Setup& setup);

}  // namespace saltus::fmi
