// The table of flux-surface averages that CHEASE writes as "mat2cols" (Lutjens, Bondeson and
// Sauter, Comput. Phys. Commun. 97 (1996) 219).
#pragma once

#include <filesystem>

#include "plasma/geometry/equilibrium.hpp"

namespace saltus::plasma {

/// Prepared, in units of the major radius and the vacuum field.
FluxTable read_chease(const std::filesystem::path& file);

}  // namespace saltus::plasma
