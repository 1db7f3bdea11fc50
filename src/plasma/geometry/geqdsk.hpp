// Flux-surface averages from G-EQDSK files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include "plasma/geometry/equilibrium.hpp"

namespace saltus::plasma {

struct GeqdskRequest {
  std::filesystem::path file;
  std::optional<int> cocos;
  std::size_t surfaces = 100;  ///< The axis included.
  double last_surface = 0.99;  ///< In normalised poloidal flux.
};

/// See contours.hpp. `automatic` is `grid`, which gives TORAX's geometry, unless that is unsound.
enum class Contours : std::uint8_t { automatic, grid, spline };

/// Prepared. All get the same kind of contours, so that none differs from the next by the method's
/// error. `config` is told what was found. Throws InputError.
std::vector<FluxTable> read_geqdsk(const std::vector<GeqdskRequest>& requests, Contours contours,
                                   const Section& config);

}  // namespace saltus::plasma
