// An equilibrium as a table over its own flux surfaces, and its way onto the transport grid.
#pragma once

#include <string>

#include "plasma/geometry/curves.hpp"
#include "plasma/geometry/geometry.hpp"

namespace saltus::plasma {

/// Where a shape is wanted, in rho.
struct Places {
  Curve cells;
  Curve faces;
  Curve fine;
};

/// Each curve runs from the axis to the edge. The poloidal flux psi is the whole flux, not that
/// per radian. `prepare` makes the signs positive.
struct FluxTable {
  double major_radius = 1;
  double minor_radius = 1;
  double vacuum_field = 1;
  double axis_height = 0;

  Curve psi;
  Curve toroidal_flux;
  Curve current;         ///< Inside the surface.
  Curve field_function;  ///< F = R B_phi.
  Curve volume_by_psi;   ///< dV / d psi.
  Curve inner_radius;
  Curve outer_radius;
  Curve elongation;
  Curve upper_triangularity;
  Curve lower_triangularity;

  // Averages over the surface.
  Curve inverse_radius;          ///< <1 / R>
  Curve inverse_radius_squared;  ///< <1 / R^2>
  Curve gradient;                ///< <|grad psi|>
  Curve gradient_squared;        ///< <|grad psi|^2>
  Curve poloidal_squared;        ///< <|grad psi|^2 / R^2>
  Curve field_squared;
  Curve inverse_field_squared;

  Curve volume_slope;  ///< dV / d rho. If it is empty, `prepare` fills it.
};

Curve normalised_radius(const Curve& toroidal_flux);
/// dV / d rho = 4 pi Phi_b rho / (F <1 / R^2>).
Curve volume_slope_from_flux(const FluxTable& equilibrium, const Curve& rho);

struct Mending {
  bool separatrix = false;  ///< The last surface may be one, where some averages diverge.
  bool noisy_axis = true;
};

/// Makes signs positive, extrapolates to a separatrix and smooths near the axis. Throws
/// InputError, naming `file`, if the table cannot describe nested surfaces.
void prepare(FluxTable& equilibrium, Mending mending, const std::string& file);

/// Of a prepared equilibrium whose units of length and field are `metres` and `teslas`.
Shape shape_of(const FluxTable& equilibrium, const Places& places, const Field& metres = 1,
               const Field& teslas = 1);

/// Large-aspect-ratio surfaces, with an elongation that rises linearly from 1 on the axis.
Shape circular_shape(const Places& places, const Field& major_radius, const Field& minor_radius,
                     const Field& vacuum_field, const Field& edge_elongation);

}  // namespace saltus::plasma
