#include "plasma/neoclassical/coefficients.hpp"

#include <iterator>

#include "plasma/collisions.hpp"
#include "plasma/grid.hpp"

namespace saltus::plasma {
namespace {

/// For what is 0 on the axis whatever the parameters. An adjoint of sqrt would be infinite there.
Field root(const Field& x) { return select(equal(x, 0.0), 0.0, sqrt(x)); }

/// The form of both halves of L32: a (x - x^4) + b (x^2 - x^4 - c (x^3 - x^4)) + d x^4.
Field quartic(const Field& x, const Field& a, const Field& b, double c, const Field& d) {
  return x * polynomial(x, {a, b, -c * b, d - a + (c - 1) * b});
}

}  // namespace

Field polynomial(const Field& x, std::initializer_list<Field> coefficients) {
  auto term = std::rbegin(coefficients);
  Field value = *term;
  while (++term != std::rend(coefficients)) value = value * x + *term;
  return value;
}

Field trapped_fraction(const Field& inverse_aspect_ratio, const Field& triangularity) {
  const Field& epsilon = inverse_aspect_ratio;
  const Field effective = 0.67 * (1.0 - 1.4 * triangularity * abs(triangularity)) * epsilon;
  return 1.0 - (1.0 - effective) / (1.0 + 2.0 * root(effective)) *
                   sqrt((1.0 - epsilon) / (1.0 + epsilon));
}

Regime find_regime(const Plasma& plasma, const Field& ion_charge) {
  const Geometry& geometry = plasma.geometry;
  const Ions& ions = plasma.ions;
  const Field& T_e = plasma.T_e.face;
  const Field& T_i = plasma.T_i.face;
  const Field epsilon = inverse_aspect_ratio(geometry).face;
  const Field length = surface_major_radius(geometry).face / pow(epsilon + tiny, 1.5) * plasma.q;
  // [S] 18b and 18c.
  return {.trapped = trapped_fraction(epsilon, geometry.triangularity),
          .electron_collisionality = 6.921e-18 * ions.Z_eff.face * length * plasma.n_e.face *
                                     electron_coulomb_log(T_e, plasma.n_e.face) / (T_e * T_e),
          .ion_collisionality = 4.9e-18 * pow(ion_charge, 4) * length * ions.n_i.face *
                                ion_coulomb_log(T_i, ions.n_i.face, ions.Z_i.face) / (T_i * T_i),
          .Z_eff = ions.Z_eff.face};
}

Field spitzer_conductivity(const Field& T_e, const Field& n_e, const Field& Z_eff) {
  return 1.9012e4 / (Z_eff * (0.58 + 0.74 / (0.76 + Z_eff))) * pow(T_e, 1.5) /
         electron_coulomb_log(T_e, n_e);
}

Field conductivity_ratio(const Regime& regime) {
  const Field& f = regime.trapped;
  const Field& nu = regime.electron_collisionality;
  const Field& Z = regime.Z_eff;
  const Field x = f / (1.0 + (0.55 - 0.1 * f) * sqrt(nu) + 0.45 * (1.0 - f) / pow(Z, 1.5) * nu);
  return polynomial(x, {1.0, -1.0 - 0.36 / Z, 0.59 / Z, -0.23 / Z});
}

BootstrapFit sauter_fit(const Regime& regime) {
  const Field& f = regime.trapped;
  const Field& nu = regime.electron_collisionality;
  const Field& Z = regime.Z_eff;
  // The trapped fraction that collisions leave.
  const auto effective = [&](const Field& plateau, const Field& fluid) {
    return f / (1.0 + plateau * sqrt(nu) + fluid * nu);
  };
  // 14 and 16.
  const auto density_term = [&](const Field& fluid) {
    const Field x = effective(1.0 - 0.1 * f, fluid);
    return x * (1.0 + polynomial(x, {1.4, -1.9, 0.3, 0.2}) / (Z + 1.0));
  };
  // 15.
  const Field scale = Z * (1.0 + 0.44 * Z);
  const Field last = 1.2 / (1.0 + 0.5 * Z);
  const Field with_electrons =
      quartic(effective(0.26 * (1.0 - f), 0.18 * (1.0 - 0.37 * f) / sqrt(Z)),
              (0.05 + 0.62 * Z) / scale, 1.0 / (1.0 + 0.22 * Z), 1.2, last);
  const Field with_ions = quartic(effective(1.0 + 0.6 * f, 0.85 * (1.0 - 0.37 * f) * (1.0 + Z)),
                                  -(0.56 + 1.93 * Z) / scale, 4.95 / (1.0 + 2.48 * Z), 0.55, -last);
  // 17, with the erratum's sign.
  const Field& nu_i = regime.ion_collisionality;
  const Field banana = -1.17 * (1.0 - f) / polynomial(f, {1.0, -0.22, -0.19});
  const Field plateau = (banana + 0.25 * (1.0 - f * f) * sqrt(nu_i)) / (1.0 + 0.5 * sqrt(nu_i));
  const Field fluid = pow(f, 6) * nu_i * nu_i;
  return {.L31 = density_term(0.5 * (1.0 - f) / Z),
          .L32 = with_electrons + with_ions,
          .L34 = density_term(0.5 * (1.0 - 0.5 * f) / Z),
          .alpha = (plateau + 0.315 * fluid) / (1.0 + 0.15 * fluid)};
}

BootstrapFit redl_fit(const Regime& regime) {
  const Field& f = regime.trapped;
  const Field& nu = regime.electron_collisionality;
  const Field& Z = regime.Z_eff;
  // In a pure plasma, round-off must not reach the roots of this.
  const Field impure = select(Z <= 1.0, 0.0, Z - 1.0);
  const auto effective = [&](const Field& plateau, const Field& fluid) {
    return f / (1.0 + plateau * sqrt(nu) + fluid * nu);
  };
  // 10 and 11.
  const Field x =
      effective(0.67 * (1.0 - 0.7 * f) / (0.56 + 0.44 * Z),
                (1.0 + 0.87 * f) / (1.0 + 1.13 * root(impure)) * (0.52 + 0.086 * sqrt(nu)));
  const Field L31 = x * (1.0 + polynomial(x, {0.15, -0.22, 0.01, 0.06}) / (pow(Z, 1.2) - 0.71));
  // 12 to 16.
  const Field last = 1.3 / (1.0 + 0.5 * Z);
  const Field with_electrons =
      quartic(effective(0.23 * (1.0 - 0.96 * f) / sqrt(Z),
                        0.13 * (1.0 - 0.38 * f) / (Z * Z) *
                            (sqrt(1.0 + 2.0 * root(impure)) +
                             f * f * sqrt(0.075 + 0.25 * impure * impure) * sqrt(nu))),
              (0.1 + 0.6 * Z) / (Z * (0.77 + 0.63 * (1.0 + pow(impure, 1.1)))),
              0.7 / (1.0 + 0.2 * Z), 1.2, last);
  const Field with_ions =
      quartic(effective(0.87 * (1.0 + 0.39 * f) / (1.0 + 2.95 * impure * impure),
                        1.53 * (1.0 - 0.37 * f) * (2.0 + 0.375 * impure)),
              -(0.4 + 1.93 * Z) / (Z * (0.8 + 0.6 * Z)), 5.5 / (1.5 + 2.0 * Z), 0.8, -last);
  // 20 and 21.
  const Field& nu_i = regime.ion_collisionality;
  const Field banana = -(0.62 + 0.055 * impure) / (0.53 + 0.17 * impure) * (1.0 - f) /
                       polynomial(f, {1.0, 0.065 * impure - 0.31, -0.25});
  const Field plateau = (banana + 0.7 * Z * root(f) * sqrt(nu_i)) / (1.0 + 0.18 * sqrt(nu_i));
  const Field fluid = pow(f, 6) * nu_i * nu_i;
  return {.L31 = L31,
          .L32 = with_electrons + with_ions,
          .L34 = L31,
          .alpha = (plateau - 0.002 * fluid) / (1.0 + 0.004 * fluid)};
}

FacePressures face_pressures(const Plasma& plasma) {
  const auto pressure = [&](const Field& cells, const Field& faces, const Profile& temperature) {
    return with_edge_value(plasma.grid, cells * temperature.cell,
                           faces.back() * temperature.face.back())
        .face;
  };
  const Ions& ions = plasma.ions;
  return {.electrons = pressure(plasma.n_e.cell, plasma.n_e.face, plasma.T_e),
          .ions = pressure(ions.n_i.cell + ions.n_impurity.cell,
                           ions.n_i.face.back() + ions.n_impurity.face.back(), plasma.T_i)};
}

}  // namespace saltus::plasma
