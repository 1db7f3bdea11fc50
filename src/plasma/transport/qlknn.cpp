// Turbulent transport from a network that was trained on QuaLiKiz: van de Plassche et al., Phys.
// Plasmas 27 (2020) 022310, and its successor QLKNN_7_11 of Google DeepMind's fusion_surrogates.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "field/operations.hpp"
#include "plasma/collisions.hpp"
#include "plasma/constants.hpp"
#include "plasma/grid.hpp"
#include "plasma/transport/guarded.hpp"
#include "plasma/transport/qlknn_file.hpp"
#include "plasma/transport/qlknn_fluxes.hpp"
#include "plasma/transport/transport.hpp"
#include "saltus/base/error.hpp"

namespace saltus::plasma {
namespace {

namespace fs = std::filesystem;

/// QuaLiKiz's dimensionless inputs, on faces. A drive is -R_0 d log(profile) / dr.
struct Features {
  Field T_i_drive;
  Field T_e_drive;
  Field n_e_drive;
  Field n_i_drive;
  Field q;
  Field shear;
  Field radius;
  Field temperature_ratio;
  Field log_collisionality;
  Field dilution;
};

struct NamedFeature {
  std::string_view name;
  Field Features::* member;
};
constexpr std::array<NamedFeature, 10> named_features = {{
    {"Ati", &Features::T_i_drive},
    {"Ate", &Features::T_e_drive},
    {"Ane", &Features::n_e_drive},
    {"Ani", &Features::n_i_drive},
    {"q", &Features::q},
    {"smag", &Features::shear},
    {"x", &Features::radius},
    {"Ti_Te", &Features::temperature_ratio},
    {"LogNuStar", &Features::log_collisionality},
    {"normni", &Features::dilution},
}};

enum Channel : std::size_t { ion_heat, electron_heat, particles, channel_count };
enum Factor : std::size_t { itg_factor, etg_factor, factor_count };

constexpr std::array<const char*, factor_count> factor_keys{"ITG_flux_ratio_correction",
                                                            "ETG_correction_factor"};

struct Contribution {
  const char* flux;
  const char* switch_key;
  std::string_view mode;
  Channel channel;
  std::optional<std::size_t> factor;
};
constexpr std::array<Contribution, 7> contributions = {{
    {"efiITG", "include_ITG", "itg", ion_heat},
    {"efiTEM", "include_TEM", "tem", ion_heat},
    {"efeITG", "include_ITG", "itg", electron_heat, itg_factor},
    {"efeTEM", "include_TEM", "tem", electron_heat},
    {"efeETG", "include_ETG", "etg", electron_heat, etg_factor},
    {"pfeITG", "include_ITG", "itg", particles},
    {"pfeTEM", "include_TEM", "tem", particles},
}};

struct Settings {
  Number itg_correction;
  Number etg_correction;
  Number collisionality_multiplier;
  Number least_density_drive;
  Number clip_margin;
  bool clips_inputs = false;
  bool limits_negative_shear = true;
  bool corrects_shear = true;
  bool sawtooth_proxy = true;
  bool effective_particles = false;
  bool reports_modes = false;
  bool reports_inputs = false;
  surrogate::Action guard = surrogate::Action::report;
  std::optional<FluxSurrogate> stand_in;

  std::shared_ptr<const QlknnFile> file;
  std::vector<Field Features::*> inputs;
  std::shared_ptr<const field::Pointwise> by_channel;
  std::shared_ptr<const field::Pointwise> by_contribution;
};

Field off_zero(const Field& x) { return select(abs(x) < tiny, tiny, x); }

Field raw_drive(const Plasma& plasma, const Profile& profile) {
  return -plasma.geometry.major_radius * midplane_slope(plasma, profile) / profile.face;
}

/// r q' / q, by the midplane radius r.
Field midplane_shear(const Plasma& plasma, const Field& r) {
  const Field iota = copy_to_axis(abs(plasma.psi.slope / on_axis(1, plasma.grid.rho.face)));
  return -r * field::gradient(iota, r) / iota;
}

/// The electrons' collision frequency times their bounce time.
Field collisionality(const Plasma& plasma) {
  const Field& T_e = plasma.T_e.face;
  const Field epsilon = max(inverse_aspect_ratio(plasma.geometry).face, tiny);
  const Field bounce_time = plasma.q *
                            (surface_major_radius(plasma.geometry).face / pow(epsilon, 1.5)) /
                            sqrt(T_e * (elementary_charge / electron_mass));
  return plasma.ions.Z_eff.face * copy_to_axis(bounce_time) /
         electron_collision_time(T_e, plasma.n_e.face);
}

/// The normalised pressure gradient of the s-alpha model.
Field ballooning_alpha(const Plasma& plasma, const Features& f) {
  const Profile& impurity = plasma.ions.n_impurity;
  const Field impurity_drive =
      off_zero(select(abs(impurity.face) < tiny, 0, raw_drive(plasma, impurity)));
  const Field electrons = plasma.T_e.face * plasma.n_e.face * (f.T_e_drive + f.n_e_drive);
  const Field ions = plasma.T_i.face * (plasma.ions.n_i.face * (f.T_i_drive + f.n_i_drive) +
                                        impurity.face * (f.T_i_drive + impurity_drive));
  const Field& B_0 = plasma.geometry.vacuum_field;
  return 2 * mu_0 * elementary_charge / (B_0 * B_0) * plasma.q * plasma.q * (electrons + ions);
}

Features features_of(const Settings& settings, const Plasma& plasma) {
  // Training held a / R at 1/3, so the radius is scaled to give the right trapped fraction.
  constexpr double trained_aspect_ratio = 3;
  const Field r = midplane_radius(plasma.geometry).face;
  Features f{
      .T_i_drive = off_zero(raw_drive(plasma, plasma.T_i)),
      .T_e_drive = off_zero(raw_drive(plasma, plasma.T_e)),
      .n_e_drive = off_zero(raw_drive(plasma, plasma.n_e)),
      .n_i_drive = off_zero(raw_drive(plasma, plasma.ions.n_i)),
      .q = plasma.q,
      .shear = midplane_shear(plasma, r),
      .radius = off_zero(r / r.back()) *
                (inverse_aspect_ratio(plasma.geometry).face.back() * trained_aspect_ratio),
      .temperature_ratio = plasma.T_i.face / plasma.T_e.face,
      .log_collisionality = log10(settings.collisionality_multiplier() * collisionality(plasma)),
      .dilution = plasma.ions.n_i.face / plasma.n_e.face,
  };
  const Field alpha = ballooning_alpha(plasma, f);
  if (settings.corrects_shear) f.shear -= 0.5 * alpha;
  if (settings.sawtooth_proxy) {
    f.shear = select(plasma.q < 1, 0.1, f.shear);
    f.q = max(plasma.q, 1);
  }
  if (settings.limits_negative_shear) f.shear = max(f.shear, alpha - 0.2);
  return f;
}

/// The limits were stored in single precision, so they are soft by its rounding.
Field within(const Field& x, const surrogate::Interval& range) {
  constexpr double rounding = 1e-7;
  return x >= range.min - rounding * std::abs(range.min) &&
         x <= range.max + rounding * std::abs(range.max);
}

Field clip(const Field& x, const surrogate::Interval& range, const Field& margin) {
  const auto inwards = [&](double limit) {
    return std::isfinite(limit) ? std::abs(limit) * (1 - margin) : Field(0);
  };
  return clamp(x, range.min + inwards(range.min), range.max - inwards(range.max));
}

/// From fluxes in gyro-Bohm units.
Transport coefficients(const Settings& settings, const Plasma& plasma, const Features& f,
                       const std::vector<Field>& fluxes) {
  const Geometry& geometry = plasma.geometry;
  const Field& R_0 = geometry.major_radius;
  const Field larmor_scale = geometry.vacuum_field * geometry.minor_radius;
  // The gyro-Bohm diffusivity over the minor radius.
  const Field speed = sqrt(plasma.ions.A_i * (atomic_mass / elementary_charge)) /
                      (larmor_scale * larmor_scale) * pow(plasma.T_i.face, 1.5);
  Transport result{.chi_i = R_0 * speed * fluxes[ion_heat] / f.T_i_drive,
                   .chi_e = R_0 * speed * fluxes[electron_heat] / f.T_e_drive};

  const Field velocity = speed * fluxes[particles];
  const Field rho_b = flux_radius(geometry);
  const Field diffusion_metric = g1_over_slope_squared(geometry) * rho_b;
  const Field convection_metric = g0_over_slope(geometry) * rho_b;
  if (settings.effective_particles) {
    // Diffusion carries a flux that runs down a clear gradient, and convection any other.
    const Field diffuses = equal(fluxes[particles] >= 0, f.n_e_drive >= 0) &&
                           abs(f.n_e_drive) >= settings.least_density_drive();
    result.D_e = select(
        diffuses, -velocity * plasma.n_e.face / (plasma.n_e.slope * diffusion_metric + tiny), 0);
    result.V_e = select(diffuses, 0, velocity / convection_metric);
  } else {
    result.D_e = result.chi_e;
    result.V_e = (velocity - f.n_e_drive * result.D_e * (diffusion_metric * rho_b / R_0)) /
                 convection_metric;
  }
  return result;
}

void add_modes(Turbulence& result, const std::vector<Field>& totals,
               const std::vector<Field>& fluxes) {
  for (std::size_t k = 0; k < contributions.size(); ++k) {
    const Contribution& part = contributions[k];
    const Field share = fluxes[k] / (totals[part.channel] + tiny);
    const auto add = [&](const char* symbol, const char* species, const Field& total) {
      result.parts.emplace_back(fmt::format("{}_{}_{}", symbol, part.mode, species), total * share);
    };
    if (part.channel == ion_heat) add("chi", "i", result.total.chi_i);
    if (part.channel == electron_heat) add("chi", "e", result.total.chi_e);
    if (part.channel == particles) {
      add("D", "e", result.total.D_e);
      add("V", "e", result.total.V_e);
    }
  }
}

std::vector<Field> network_inputs(const Settings& settings, const Features& features) {
  std::vector<Field> inputs;
  for (std::size_t i = 0; i < settings.inputs.size(); ++i) {
    const Field& x = features.*settings.inputs[i];
    const surrogate::Interval& range = settings.file->network.ranges()[i];
    const bool clamps = settings.guard == surrogate::Action::clamp;
    inputs.push_back(settings.clips_inputs ? clip(x, range, settings.clip_margin())
                     : clamps              ? clip(x, range, 1)
                                           : x);
  }
  inputs.push_back(settings.itg_correction());
  inputs.push_back(settings.etg_correction());
  return inputs;
}

std::vector<std::string> known_inputs() {
  std::vector<std::string> names;
  names.reserve(named_features.size() + factor_count);
  for (const NamedFeature& feature : named_features) names.emplace_back(feature.name);
  names.insert(names.end(), factor_keys.begin(), factor_keys.end());
  return names;
}

// In the order of known_inputs(), and clipped as the network would get them.
std::vector<Field> all_inputs(const Settings& settings, Features features) {
  if (settings.clips_inputs) {
    const std::vector<Field> clipped = network_inputs(settings, features);
    for (std::size_t i = 0; i < settings.inputs.size(); ++i)
      features.*settings.inputs[i] = clipped[i];
  }
  std::vector<Field> inputs;
  inputs.reserve(named_features.size() + factor_count);
  for (const NamedFeature& feature : named_features) inputs.push_back(features.*feature.member);
  inputs.insert(inputs.end(), {settings.itg_correction(), settings.etg_correction()});
  return inputs;
}

Turbulence turbulence(const Settings& settings, const Plasma& plasma, const Field& needed) {
  const Features features = features_of(settings, plasma);
  const auto real = [&](const Field& where) {
    return field::apply(settings.by_channel, network_inputs(settings, features), where);
  };
  GuardedFluxes found{.ok = 1};
  if (settings.stand_in) {
    found = (*settings.stand_in)(all_inputs(settings, features), needed, real);
  } else {
    found.fluxes = real(needed);
  }
  // A surrogate is no better than its teacher.
  for (std::size_t i = 0; i < settings.inputs.size(); ++i)
    found.ok = found.ok && within(features.*settings.inputs[i], settings.file->network.ranges()[i]);
  Turbulence result{coefficients(settings, plasma, features, found.fluxes)};
  result.total.ok = found.ok || !needed;
  result.total.flux_std = found.relative_std;
  if (settings.guard == surrogate::Action::stop) result.halts = !found.ok;
  if (settings.reports_modes) {
    add_modes(result, found.fluxes,
              field::apply(settings.by_contribution, network_inputs(settings, features), needed));
  }
  if (!settings.reports_inputs) return result;
  const std::vector<Field> inputs = all_inputs(settings, features);
  for (const std::string& name : known_inputs())
    result.extras.emplace_back("qlknn_" + name, inputs[result.extras.size()]);
  for (std::size_t k = 0; k < channel_count; ++k)
    result.extras.emplace_back(std::string("qlknn_") + FluxModule::outputs[k], found.fluxes[k]);
  result.extras.emplace_back("qlknn_used", needed);
  return result;
}

constexpr const char* shipped_name = "qlknn_7_11_v1";
constexpr const char* shipped_file = "qlknn_7_11.qlknn";

fs::path model_in_folder(const Section& table, const fs::path& folder) {
  std::error_code error;
  if (fs::exists(folder / shipped_file, error)) return folder / shipped_file;
  std::vector<fs::path> found;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (entry.path().extension() == ".qlknn") found.push_back(entry.path());
  }
  if (found.size() == 1) return found.front();
  table.fail("model_path",
             fmt::format("the folder {} has {} .qlknn files; name one file{}", folder.string(),
                         found.size(), found.empty() ? " (Saltus lacks QLKNN10D)" : ""));
}

fs::path find_model(const Section& table) {
  const std::string path = table.text("model_path", "");
  const std::string name = table.text("qlknn_model_name", "");
  // Beside a path, any other name is only a label.
  if (name == "qlknn10D" || (path.empty() && !name.empty())) {
    table.choice("qlknn_model_name", shipped_name, {shipped_name}, {"qlknn10D"});
  }
  if (!path.empty()) {
    fs::path found = table.find_file("model_path", path);
    if (!fs::is_directory(found)) return found;
    return table.find_file("model_path", fs::absolute(model_in_folder(table, found)));
  }
  try {
    return table.find_file("model_path", shipped_file, "fusion_surrogates/qlknn/models");
  } catch (const InputError&) {
    table.fail("model_path",
               fmt::format("QLKNN's weights, {}, were not found; run `pip install --no-deps "
                           "fusion-surrogates`, or set this key to the file or its folder",
                           shipped_file));
  }
}

std::shared_ptr<const FluxModule> connect_network(const Section& table, Settings& settings) {
  const fs::path path = find_model(table);
  settings.file = std::make_shared<QlknnFile>(read_qlknn_file(path));
  const auto refuse = [&](std::string_view cause, std::string_view name) {
    throw InputError({path.string()}, fmt::format("the network {} '{}'; use one with the inputs "
                                                  "and fluxes of QLKNN_7_11",
                                                  cause, name));
  };
  for (const std::string& name : settings.file->inputs) {
    const auto found = std::ranges::find(named_features, name, &NamedFeature::name);
    if (found == named_features.end()) refuse("takes the unknown input", name);
    settings.inputs.push_back(found->member);
  }
  std::vector<FluxSum> channels(channel_count);
  std::vector<FluxSum> singles;
  for (const Contribution& part : contributions) {
    singles.emplace_back();
    if (!table.flag(part.switch_key, true)) continue;
    const auto found = settings.file->fluxes.find(part.flux);
    if (found == settings.file->fluxes.end()) refuse("lacks the flux", part.flux);
    singles.back().push_back({found->second, part.factor});
    channels[part.channel].push_back(singles.back().back());
  }
  settings.by_channel = sum_fluxes(settings.file, std::move(channels), factor_count);
  settings.by_contribution = sum_fluxes(settings.file, std::move(singles), factor_count);
  FluxModule module{"QLKNN", settings.file->inputs, settings.by_channel};
  module.inputs.insert(module.inputs.end(), factor_keys.begin(), factor_keys.end());
  return std::make_shared<const FluxModule>(std::move(module));
}

void read_guard(const Section& table, Settings& settings) {
  using surrogate::action_names;
  const bool has_surrogate = table.has("surrogate");
  const std::string guard =
      table.choice("guard", has_surrogate ? "fallback" : "report", action_names);
  settings.guard =
      static_cast<surrogate::Action>(std::ranges::find(action_names, guard) - action_names.begin());
  if (!has_surrogate && settings.guard == surrogate::Action::fallback)
    table.fail("guard",
               "has nothing to fall back to without a surrogate; choose \"clamp\", \"stop\" or "
               "\"report\"");
  if (has_surrogate && settings.reports_modes)
    table.fail("output_mode_contributions",
               "needs the modes, and a surrogate gives only their sums; remove one of them");
  std::shared_ptr<const FluxModule> module;
  const auto real = [&] {
    if (!module) table.offer(module = connect_network(table, settings));
    return module;
  };
  if (has_surrogate) settings.stand_in.emplace(table, settings.guard, known_inputs(), real);
  if (!has_surrogate || settings.clips_inputs) real();
  if (!module)
    table.skip({"model_path", "qlknn_model_name", "include_ITG", "include_TEM", "include_ETG"});
}

}  // namespace

BareModel read_qlknn(const Section& table) {
  Settings settings{
      .itg_correction = table.number(factor_keys[itg_factor], 1.0),
      .etg_correction = table.number(factor_keys[etg_factor], 1.0 / 3),
      .collisionality_multiplier = table.number("collisionality_multiplier", 1.0, positive),
      .least_density_drive = table.number("An_min", 0.05, positive),
      .clip_margin = table.number("clip_margin", 0.95),
      .clips_inputs = table.flag("clip_inputs", false),
      .limits_negative_shear = table.flag("avoid_big_negative_s", true),
      .corrects_shear = table.flag("smag_alpha_correction", true),
      .sawtooth_proxy = table.flag("q_sawtooth_proxy", true),
      .effective_particles = table.flag("DV_effective", false),
      .reports_modes = table.flag("output_mode_contributions", false),
      .reports_inputs = table.flag("output_inputs", false),
  };
  table.choice("rotation_mode", "off", {"off"}, {"half_radius", "full_radius"});
  table.skip({"rotation_multiplier", "shear_suppression_alpha", "shear_suppression_mode"});
  read_guard(table, settings);
  return [settings](const Plasma& plasma, const Field& needed) {
    return turbulence(settings, plasma, needed);
  };
}

}  // namespace saltus::plasma
