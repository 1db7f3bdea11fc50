// A System that can also move along some of its switching surfaces.
//
// On a surface g = 0, the rates are f + mu (f' - f): f is of the near side, f' of the far one, and
// the share mu is what keeps g at 0. Several surfaces have a share each, from one linear system.
// While the model slides, its slots hold the near side, except that the truth of the surface's
// first relation is the surface's tag. That relation then watches mu leave [0, 1].
//
// The new System has the same states and slots, and behaves as the old one while no tag is set. So
// it is only built when a run first slides, and takes over in the middle of that run.
#pragma once

#include <compare>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "ode/system.hpp"

namespace saltus::ode {

struct Surface {
  using Values = std::vector<std::pair<std::size_t, double>>;

  /// The relations that lie on it. The near side is where the first is true.
  std::vector<std::size_t> members;
  // What differs on the far side.
  Values relations;
  Values held;
  std::vector<std::size_t> formulas;  ///< Real held values, which follow their equations.

  /// Above 1, and all but certainly another number for another surface.
  double tag() const;
  auto operator<=>(const Surface&) const = default;
};

System with_sliding(System system, std::span<const Surface> surfaces);

/// The surfaces that the relations would make if each side differed in nothing but them.
std::vector<Surface> likely_surfaces(const System& system, std::span<const std::size_t> relations);

/// An output or a rate that is not linear in what the surface switches, as F^2 is with
/// F = sign(v). Its mix then differs from its formula at the mixed values.
std::optional<std::string> find_curved(const System& system, const Surface& surface);

/// Whether a real held value's equation is free of its own past.
bool is_formula(const System& system, std::size_t held);

/// Whether a relation's sides have exact second derivatives, which a gradient along it needs.
bool is_twice_differentiable(const System& system, std::size_t relation);

}  // namespace saltus::ode
