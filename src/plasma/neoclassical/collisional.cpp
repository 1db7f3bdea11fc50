// Equation numbers are Angioni and Sauter's. Their forces are 1: the pressure gradient, 2: the
// temperature gradient, 3: the electric field, and 4: the parallel flow of the ions.
#include "plasma/neoclassical/collisional.hpp"

#include <cmath>
#include <numbers>

#include "plasma/collisions.hpp"
#include "plasma/grid.hpp"
#include "plasma/neoclassical/coefficients.hpp"

namespace saltus::plasma {
namespace {

/// How a coefficient passes from the banana regime to the Pfirsch-Schlueter one (30, appendix B).
struct Passage {
  Field a;
  Field b;
  Field c;
  Field d;

  Field operator()(const Field& banana, const Field& nu, const Field& onset,
                   const Field& fluid) const {
    const Field x = onset * nu;
    return banana / (1.0 + a * sqrt(nu) + b * nu) - d * fluid * x / (1.0 + c * x);
  }
};

/// What the shape of a surface contributes.
struct Trapping {
  Field fraction;
  Field diffusive;  ///< The second trapped fraction (17).
  Field variation;  ///< <B^2> <1 / B^2> - 1
  Field dilution;   ///< Divides the collisionality (29).
  Field onset;
  Field fluid;
};

Trapping find_trapping(const Geometry& geometry, const Field& fraction) {
  const Field product = geometry.field_squared.face * geometry.inverse_field_squared.face;
  const Field diffusive = 1.0 - (1.0 - fraction) / product;
  return {.fraction = fraction,
          .diffusive = diffusive,
          .variation = product - 1.0,
          .dilution = 1.0 + 7.0 * fraction * fraction,
          .onset = pow(diffusive, 3) * (1.0 + pow(diffusive, 6)),
          .fluid = 1.0 - 1.0 / product};
}

/// The dimensionless coefficients of the electrons.
struct ElectronMatrix {
  Field K11;
  Field K12;
  Field K22;
  Field K14;
  Field K24;
};

ElectronMatrix electron_matrix(const Regime& regime, const Trapping& trapping) {
  const Field& Z = regime.Z_eff;
  const Field nu = regime.electron_collisionality / trapping.dilution;
  // 23 and 24.
  const auto fit = [&](const Field& x, std::initializer_list<Field> coefficients) {
    return x * (1.0 + polynomial(x, coefficients) / (Z + 0.5));
  };
  const auto particles = [&](const Field& x) { return -0.5 * fit(x, {0.9, -1.9, 1.6, -0.6}); };
  const auto cross = [&](const Field& x) { return 0.75 * fit(x, {0.6, -0.95, 0.3, 0.05}); };
  const Passage first{(1.0 + 3.0 * Z) / (0.77 + 1.22 * Z), (1.0 + 1.1 * Z) / (1.37 * Z),
                      (0.1 + 0.34 * Z) / (1.65 * Z), 0.23 * Z / (3.85 * Z - 1.0)};
  const Passage mixed{(0.72 + 0.42 * Z) / (1.0 + 0.5 * Z), (1.0 + Z) / (2.99 * Z),
                      (0.27 + 0.4 * Z) / (1.0 + 3.0 * Z), (0.22 + 0.38 * Z) / (1.0 + 6.1 * Z)};
  const Passage second{0.46, Z / (5.32 * Z - 3.0), (0.22 + 0.55 * Z) / (7.0 * Z - 1.0),
                       (0.25 + 0.05 * Z) / (1.0 + 0.82 * Z)};

  // The passage is fitted for the whole energy flux, which includes 5/2 T times the particles'.
  const Field& x = trapping.diffusive;
  const Field heat = -(13.0 / 8.0 + 1.0 / (std::numbers::sqrt2 * Z)) * fit(x, {-0.11, 0.08, 0.03});
  const Field H11 = first(particles(x), nu, trapping.onset, trapping.fluid);
  const Field H12 = mixed(cross(x) + 2.5 * particles(x), nu, trapping.onset, trapping.fluid);
  // TORAX's sign. Only +6.25 would undo the step back to K22 below.
  const Field H22 =
      second(heat + 5.0 * cross(x) - 6.25 * particles(x), nu, trapping.onset, trapping.fluid);

  const Field& f = trapping.fraction;
  const Field onset = pow(f, 3) * (1.0 + 0.8 * pow(f, 3));
  const Field damping = 1.0 + pow(f, 12) * nu * nu;
  const Field H14 = first(particles(f), nu, onset, trapping.variation) / damping;
  const Field H24 = mixed(cross(f) + 2.5 * particles(f), nu, onset, trapping.variation) / damping;
  return {.K11 = H11,
          .K12 = H12 - 2.5 * H11,
          .K22 = H22 - 5.0 * H12 + 6.25 * H11,
          .K14 = H14,
          .K24 = H24 - 2.5 * H14};
}

/// K22 of the ions (24d and 30h).
Field ion_heat_coefficient(const Regime& regime, const Trapping& trapping) {
  const Field impure = regime.Z_eff - 1.0;
  const Field friction = 1.0 + 1.54 * impure;
  const Field& x = trapping.diffusive;
  const Field banana =
      -x * (0.45 * friction + x * polynomial(x, {0.75, -0.7, 0.5}) * (1.0 + 2.92 * impure));
  const Field enhancement = 1.0 + 1.33 * impure * (1.0 + 0.6 * impure) / (1.0 + 1.79 * impure);
  return Passage{1.03, 0.31, 0.22, 0.175}(banana,
                                          friction / trapping.dilution * regime.ion_collisionality,
                                          trapping.onset, enhancement * trapping.fluid);
}

/// The ion flow per temperature gradient (25).
Field ion_flow(const Regime& regime) {
  const Field impure = regime.Z_eff - 1.0;
  const Field& f = regime.trapped;
  return -(0.62 + 1.5 * impure) / (0.53 + impure) * (1.0 - f) / polynomial(f, {1.0, -0.22, -0.19});
}

Field thermal_speed(const Field& temperature, const Field& mass) {
  return sqrt(2 * elementary_charge / mass * temperature);
}

/// The square of the gyroradius in the field 1 T over the collision time, times B_0^2.
Field random_walk(const Plasma& plasma, const Field& temperature, const Field& mass,
                  const Field& charge, const Field& collisionality) {
  const Geometry& geometry = plasma.geometry;
  const Field speed = thermal_speed(temperature, mass);
  const Field rate =
      (pow(inverse_aspect_ratio(geometry).face, 1.5) * collisionality * speed + tiny) /
      (surface_major_radius(geometry).face * plasma.q);
  const Field step = mass * geometry.vacuum_field / (elementary_charge * charge) * speed;
  return step * step * rate;
}

}  // namespace

Neoclassical angioni_sauter_transport(const Plasma& plasma, const Profile& loop_voltage) {
  const Geometry& geometry = plasma.geometry;
  const Ions& ions = plasma.ions;
  const Regime regime = find_regime(plasma, ions.Z_i.face);
  const Trapping trapping = find_trapping(geometry, regime.trapped);
  const ElectronMatrix matrix = electron_matrix(regime, trapping);
  const BootstrapFit parallel = sauter_fit(regime);

  // The forces, as logarithmic derivatives by psi.
  const auto force = [&](const Profile& profile) {
    return profile.slope / (profile.face * (plasma.psi.slope + tiny));
  };
  const FacePressures pressures = face_pressures(plasma);
  const Field ion_share = pressures.ions / pressures.electrons;
  const Field electron_heat = force(plasma.T_e);
  const Field ion_heat = force(plasma.T_i);
  const Field without_ion_heat = electron_heat + ion_share * force(ions.n_i);
  const Field without_density = without_ion_heat + ion_share * ion_heat;
  const Field flow = ion_flow(regime);
  const Field flow_force = ion_share * flow * ion_heat;
  const Field electric = loop_voltage.face * geometry.field_function.face /
                         (2 * pi * geometry.vacuum_field * surface_major_radius(geometry).face);

  // The scales of the fluxes (20).
  const Field flux_slope = plasma.psi.slope / flux_radius(geometry);
  const Field electrons = plasma.n_e.face * flux_slope * flux_slope;
  const Field main_ions = ions.n_i.face * flux_slope * flux_slope;
  const Field walk = electrons * random_walk(plasma, plasma.T_e.face, electron_mass, 1.0,
                                             regime.electron_collisionality);
  const Field diffusion = walk * geometry.inverse_field_squared.face;
  const Field drag = walk / geometry.field_squared.face;
  const Field ion_diffusion = main_ions * geometry.inverse_field_squared.face *
                              random_walk(plasma, plasma.T_i.face, atomic_mass * ions.A_i,
                                          ions.Z_i.face, regime.ion_collisionality);

  const Field electron_flux =
      diffusion *
          (matrix.K12 * (force(plasma.n_e) + without_density) + matrix.K22 * electron_heat) +
      drag * matrix.K24 * flow_force - parallel.L32 * plasma.n_e.face * electric;
  const Field ion_flux =
      ion_diffusion * ion_heat_coefficient(regime, trapping) * ion_heat +
      flow * drag *
          (matrix.K14 * (force(plasma.n_e) + without_ion_heat) + matrix.K24 * electron_heat);
  const Field convection = diffusion * (matrix.K11 * without_density + matrix.K12 * electron_heat) +
                           drag * matrix.K14 * flow_force;
  const Field carriers = plasma.n_e.face * flux_slope + tiny;
  return {.chi_i = copy_to_axis(-ion_flux / (main_ions * ion_heat + tiny)),
          .chi_e = copy_to_axis(-electron_flux / (electrons * electron_heat + tiny)),
          .D_e = copy_to_axis(-diffusion * matrix.K11 / (electrons + tiny)),
          .V_e = copy_to_axis(convection / carriers),
          .ware_pinch = copy_to_axis(-parallel.L31 * plasma.n_e.face * electric / carriers)};
}

Field potato_diffusivity(const Plasma& plasma) {
  const Geometry& geometry = plasma.geometry;
  const Ions& ions = plasma.ions;
  const Field& T_i = plasma.T_i.face;
  const Field& F = geometry.field_function.face;
  const Field mass = atomic_mass * ions.A_i;
  const Field charge = elementary_charge * ions.Z_i.face;
  const Field collision_rate = pow(ions.Z_i.face, 4) *
                               (std::pow(elementary_charge, 2.5) / (12 * std::pow(pi, 1.5))) /
                               (epsilon_0 * epsilon_0 * sqrt(mass)) * ions.n_i.face *
                               ion_coulomb_log(T_i, ions.n_i.face, ions.Z_i.face) / pow(T_i, 1.5);
  // With the orbit's scale u = F v / Omega and the shape factor c = 2 q / (kappa F R), its width in
  // psi is (u^4 c)^(1/3), and the trapped fraction is (u c)^(1/3).
  const Field orbit = F * mass / (charge * geometry.vacuum_field) * thermal_speed(T_i, mass);
  const Field shape =
      2.0 / (geometry.elongation.face * F * surface_major_radius(geometry).face) * plasma.q;
  const Field flux_slope = copy_to_axis(plasma.psi.slope) / (2 * pi * flux_radius(geometry));
  return collision_rate * orbit * orbit * pow(orbit * shape, 1.0 / 3) / (flux_slope * flux_slope);
}

}  // namespace saltus::plasma
