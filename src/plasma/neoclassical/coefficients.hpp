// Fits of the parallel transport coefficients, for any collisionality and shape.
//
// [S] Sauter, Angioni and Lin-Liu, Phys. Plasmas 6 (1999) 2834, and 9 (2002) 5140.
// [R] Redl, Angioni, Belli and Sauter, Phys. Plasmas 28 (2021) 022502.
#pragma once

#include <initializer_list>

#include "saltus/plasma/state.hpp"

namespace saltus::plasma {

/// All that the fits depend on.
struct Regime {
  Field trapped;  ///< The fraction of trapped particles.
  Field electron_collisionality;
  Field ion_collisionality;
  Field Z_eff;
};

/// On faces. The ions collide as if they had `ion_charge`.
Regime find_regime(const Plasma& plasma, const Field& ion_charge);

/// Sauter, Fusion Eng. Des. 112 (2016) 633, equations 33 and 34.
Field trapped_fraction(const Field& inverse_aspect_ratio, const Field& triangularity);

/// [S] 18a, in S/m.
Field spitzer_conductivity(const Field& T_e, const Field& n_e, const Field& Z_eff);
/// [S] 13: the share of it that trapping leaves.
Field conductivity_ratio(const Regime& regime);

/// The coefficients of [S] 5.
struct BootstrapFit {
  Field L31;
  Field L32;
  Field L34;
  Field alpha;
};
BootstrapFit sauter_fit(const Regime& regime);
BootstrapFit redl_fit(const Regime& regime);

/// On faces, in eV / m^3. They are interpolated from the cells' pressures.
struct FacePressures {
  Field electrons;
  Field ions;  ///< With the impurities.
};
FacePressures face_pressures(const Plasma& plasma);

/// The coefficients rise in degree, from the constant.
Field polynomial(const Field& x, std::initializer_list<Field> coefficients);

}  // namespace saltus::plasma
