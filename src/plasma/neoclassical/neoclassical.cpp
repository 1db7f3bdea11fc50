#include "plasma/neoclassical/neoclassical.hpp"

#include <string>

#include "plasma/constants.hpp"
#include "plasma/grid.hpp"
#include "plasma/neoclassical/coefficients.hpp"
#include "plasma/neoclassical/collisional.hpp"
#include "plasma/transport/limits.hpp"

namespace saltus::plasma {
namespace {

/// <j.B> / B_0 on faces (Sauter, Angioni and Lin-Liu, equation 5, with the erratum).
Field bootstrap_current(const Plasma& plasma, const BootstrapFit& fit) {
  const auto rate = [](const Profile& profile) { return profile.slope / profile.face; };
  const FacePressures pressures = face_pressures(plasma);
  const Field drive =
      pressures.electrons * (fit.L31 * rate(plasma.n_e) + (fit.L31 + fit.L32) * rate(plasma.T_e)) +
      pressures.ions *
          (fit.L31 * rate(plasma.ions.n_i) + (fit.L31 + fit.alpha * fit.L34) * rate(plasma.T_i));
  const Geometry& geometry = plasma.geometry;
  return on_axis(0.0, -2 * pi * elementary_charge / geometry.vacuum_field *
                          geometry.field_function.face * drive / plasma.psi.slope);
}

/// Without its table a model is off, and an empty table switches the usual one on.
std::string read_name(const Section& parent, const char* key,
                      const std::vector<std::string>& known) {
  return parent.table(key).choice("model_name", known[parent.has(key) ? 1 : 0], known);
}

auto read_bootstrap(const Section& parent) {
  const std::string name = read_name(parent, "bootstrap_current", {"zeros", "sauter", "redl"});
  const Number multiplier =
      parent.table("bootstrap_current").number("bootstrap_multiplier", 1.0, non_negative);
  return [=](const Plasma& plasma, const Regime& regime) {
    if (name == "zeros") return spread(Field(0), plasma.grid.cells + 1);
    return multiplier() *
           bootstrap_current(plasma, name == "redl" ? redl_fit(regime) : sauter_fit(regime));
  };
}

NeoclassicalModel read_angioni_sauter(const Section& table) {
  const bool corrects = table.flag("use_shaing_ion_correction", false);
  const Number multiplier = table.number("shaing_ion_multiplier", 1.8, non_negative);
  const Number middle = table.number("shaing_blend_start", 0.2, unit_interval);
  const Number rate = table.number("shaing_blend_rate", 5.0, non_negative);
  return [=](const Plasma& plasma, const Profile& loop_voltage) {
    Neoclassical result = angioni_sauter_transport(plasma, loop_voltage);
    if (corrects) {
      const Field outside = 0.5 + 0.5 * tanh(rate() * (plasma.grid.rho.face - middle()));
      result.chi_i =
          outside * result.chi_i + (1.0 - outside) * multiplier() * potato_diffusivity(plasma);
    }
    return result;
  };
}

NeoclassicalModel read_collisional(const Section& parent) {
  const Section table = parent.table("transport");
  NeoclassicalModel model = [](const Plasma&, const Profile&) { return Neoclassical{}; };
  if (read_name(parent, "transport", {"zeros", "angioni_sauter"}) != "zeros") {
    model = read_angioni_sauter(table);
  }
  const Limits heat(table, "chi", 0, 100);
  const Limits diffusion(table, "D_e", 0, 100);
  const Limits convection(table, "V_e", -50, 50);
  return [=](const Plasma& plasma, const Profile& loop_voltage) {
    const Neoclassical bare = model(plasma, loop_voltage);
    const std::size_t faces = plasma.grid.cells + 1;
    return Neoclassical{.chi_i = spread(heat(bare.chi_i), faces),
                        .chi_e = spread(heat(bare.chi_e), faces),
                        .D_e = spread(diffusion(bare.D_e), faces),
                        .V_e = spread(convection(bare.V_e), faces),
                        .ware_pinch = spread(convection(bare.ware_pinch), faces)};
  };
}

Radial from_faces(const Field& faces) { return {cell_mean(faces), faces}; }

}  // namespace

NeoclassicalModel read_neoclassical(const Section& table) {
  table.lack("poloidal_velocity_multiplier", "plasma rotation", "1.0");
  table.table("conductivity").choice("model_name", "sauter", {"sauter"});
  const auto bootstrap = read_bootstrap(table);
  const NeoclassicalModel collisional = read_collisional(table);
  return [=](const Plasma& plasma, const Profile& loop_voltage) {
    const Field& Z_eff = plasma.ions.Z_eff.face;
    const Regime regime = find_regime(plasma, Z_eff);
    Neoclassical result = collisional(plasma, loop_voltage);
    result.conductivity = from_faces(spitzer_conductivity(plasma.T_e.face, plasma.n_e.face, Z_eff) *
                                     conductivity_ratio(regime));
    result.bootstrap = from_faces(bootstrap(plasma, regime));
    return result;
  };
}

}  // namespace saltus::plasma
