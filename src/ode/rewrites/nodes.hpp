#pragma once

#include "march/segmented.hpp"

namespace saltus::ode {

/// Throws InputError for a model that cannot be restarted from its states.
march::Segmented with_nodes(const march::Model& model);

}  // namespace saltus::ode
