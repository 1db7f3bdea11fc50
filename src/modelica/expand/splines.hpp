// Piecewise polynomials through the points of a table, with the modes of the library's tables.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "modelica/expand/lookup.hpp"

namespace saltus::modelica::expansion {

/// Both are in the order of the library's enumerations.
enum class Smoothness : std::uint8_t { linear, akima, constant, fritsch_butland, steffen, makima };
enum class Extrapolation : std::uint8_t { hold, slope, periodic, none };

/// The knots part the line into pieces. Piece k holds where k of them are reached.
struct Grid {
  Numbers knots;
  Smoothness smoothness = Smoothness::linear;
  Extrapolation extrapolation = Extrapolation::slope;

  bool is_cubic() const {
    return smoothness != Smoothness::linear && smoothness != Smoothness::constant;
  }
  /// By piece, the knot from which its polynomial counts.
  Numbers origins() const;
};

/// By power, and then by piece.
using Polynomials = std::array<Numbers, 4>;

Polynomials fit_curve(const Grid& grid, const Numbers& values);

/// `values` is by knot of `first`, and then of `second`. The result is by power of the first
/// variable, and its pieces are in the same order. Of the cubic modes, it takes only Akima's.
std::array<Polynomials, 4> fit_surface(const Grid& first, const Grid& second,
                                       const std::vector<Numbers>& values);

}  // namespace saltus::modelica::expansion
