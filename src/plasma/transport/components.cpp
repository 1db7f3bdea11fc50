#include "plasma/transport/components.hpp"

#include <algorithm>
#include <string_view>
#include <utility>

#include "plasma/grid.hpp"
#include "plasma/transport/analytic.hpp"

namespace saltus::plasma {
namespace {

using Masks = std::array<Field, channels.size()>;

double lowest(const Waveform& waveform) { return std::ranges::min(waveform.values()); }
double highest(const Waveform& waveform) { return std::ranges::max(waveform.values()); }

std::string read_name(const Section& table, bool nested) {
  std::vector<std::string> known{"constant", "CGM", "bohm-gyrobohm", "qlknn"};
  if (!nested) known.emplace_back("combined");
  return table.choice("model_name", nested ? std::nullopt : std::optional<std::string>("constant"),
                      known, {"qualikiz", "tglf", "tglfnn-ukaea"});
}

/// Of "combined" it reads the keys that all models share, and leaves `model` empty.
Component read_component(const Section& table, const std::string& name) {
  table.lack("fast_ion_stabilization", "fast ions", "false");
  table.skip({"fast_ion_stabilization_model", "fast_ion_stabilization_multiplier"});
  Component component{
      .rho_min = table.waveform("rho_min", 0.0, unit_interval),
      .rho_max = table.waveform("rho_max", 1.0, unit_interval),
      .overwrites = table.choice("merge_mode", "add", {"add", "overwrite"}) == "overwrite"};
  require_order(table, "rho_min", component.rho_min, "rho_max", component.rho_max);
  for (std::size_t k = 0; k < channels.size(); ++k) {
    component.disabled[k] = table.timed_flag(std::string("disable_") + channels[k].name, false);
  }
  if (name == "constant") component.model = read_constant_transport(table);
  if (name == "CGM") component.model = read_critical_gradient(table);
  if (name == "bohm-gyrobohm") component.model = read_bohm_gyrobohm(table);
  if (name == "qlknn") component.model = read_qlknn(table);
  return component;
}

void refuse_domain(const Section& table, const Component& component, const std::string& reason) {
  if (highest(component.rho_min) > 0) table.fail("rho_min", reason);
  if (lowest(component.rho_max) < 1) table.fail("rho_max", reason);
}

void refuse_patches(const Section& table) {
  for (const char* key : {"apply_inner_patch", "apply_outer_patch"}) {
    if (highest(table.timed_flag(key, false)) == 0) continue;
    table.fail(key,
               "cannot be used with the combined model: add a constant model with rho_min or "
               "rho_max to transport_models");
  }
}

/// TORAX accepts these in a component, to no effect.
void warn_of_outer_keys(const Section& table) {
  for (const std::string_view key :
       {"chi_min", "chi_max", "D_e_min", "D_e_max", "V_e_min", "V_e_max", "smoothing_width",
        "smooth_everywhere", "rho_inner", "chi_i_inner", "chi_e_inner", "D_e_inner", "V_e_inner",
        "rho_outer", "chi_i_outer", "chi_e_outer", "D_e_outer", "V_e_outer"}) {
    if (const Node* node = table.raw(key)) {
      table.warn((node->path.empty() ? std::string(key) : node->path) +
                 " has no effect in a component of the combined model: only their sum is clipped "
                 "and smoothed, by the keys of the transport table");
    }
  }
}

bool overwrite_each_other(const Component& a, const Component& b) {
  if (!a.overwrites || !b.overwrites) return false;
  if (lowest(a.rho_min) >= highest(b.rho_max) || lowest(b.rho_min) >= highest(a.rho_max)) {
    return false;
  }
  for (std::size_t k = 0; k < channels.size(); ++k) {
    if (lowest(a.disabled[k]) == 0 && lowest(b.disabled[k]) == 0) return true;
  }
  return false;
}

std::vector<Component> read_list(const std::vector<Section>& tables, bool in_pedestal) {
  std::vector<Component> list;
  for (const Section& table : tables) {
    Component component = read_component(table, read_name(table, true));
    refuse_patches(table);
    warn_of_outer_keys(table);
    if (in_pedestal) {
      refuse_domain(table, component, "cannot be set for a model that covers the pedestal");
    }
    for (const Component& earlier : list) {
      if (!overwrite_each_other(earlier, component)) continue;
      table.fail("merge_mode",
                 "overwrites the same faces and channels as an earlier model: part them with "
                 "rho_min and rho_max, or disable the channels in one");
    }
    list.push_back(std::move(component));
  }
  return list;
}

std::size_t channel_of(std::string_view part) {
  if (part.starts_with("chi_")) return part.ends_with("_i") ? 0 : 1;
  return part.starts_with("D_") ? 2 : 3;
}

Field& find_part(Turbulence& turbulence, const std::string& name) {
  for (auto& [known, value] : turbulence.parts) {
    if (known == name) return value;
  }
  return turbulence.parts.emplace_back(name, 0.0).second;
}

Field any(const Masks& masks) { return masks[0] || masks[1] || masks[2] || masks[3]; }

/// Per channel, the faces that a component covers.
Masks coverage(const Component& component, const Field& domain, const Field& time) {
  Masks masks;
  for (std::size_t k = 0; k < masks.size(); ++k) masks[k] = domain && !component.disabled[k](time);
  return masks;
}

/// Adds a component to the total on the faces `used`. Returns whether it has parts.
bool add_total(Turbulence& sum, const Component& component, const Plasma& plasma, const Masks& used,
               const Field& wanted) {
  const Field needed = any(used) && wanted;
  const Turbulence bare = component.model(plasma, needed);
  Transport& total = sum.total;
  sum.halts = sum.halts || (needed && bare.halts);
  if (sum.extras.empty()) sum.extras = bare.extras;
  for (std::size_t k = 0; k < channels.size(); ++k) {
    total.*channels[k].member += select(used[k], bare.total.*channels[k].member, 0.0);
  }
  total.ok = total.ok && (!needed || bare.total.ok);
  total.flux_std = max(select(needed, bare.total.flux_std, 0.0), total.flux_std);
  return !bare.parts.empty();
}

void add_list(Turbulence& sum, const std::vector<Component>& list, const std::vector<Masks>& covers,
              const Plasma& plasma, const Field& wanted) {
  Masks overwritten;
  for (std::size_t index = 0; index < list.size(); ++index) {
    if (!list[index].overwrites) continue;
    for (std::size_t k = 0; k < channels.size(); ++k) {
      overwritten[k] = overwritten[k] || covers[index][k];
    }
  }
  // As in TORAX, a part gives way only to a part of its name, or to a model earlier in the list.
  Turbulence shown;
  Masks closed;
  for (std::size_t index = 0; index < list.size(); ++index) {
    const Component& component = list[index];
    Masks used = covers[index];
    Masks open = covers[index];
    for (std::size_t k = 0; k < channels.size(); ++k) {
      if (component.overwrites) {
        closed[k] = closed[k] || used[k];
      } else {
        used[k] = used[k] && !overwritten[k];
        open[k] = open[k] && !closed[k];
      }
    }
    if (!add_total(sum, component, plasma, used, wanted)) continue;
    // Parts also show on discarded faces. Only outputs pay for this second look.
    for (const auto& [name, value] : component.model(plasma, any(open)).parts) {
      Field& part = find_part(shown, name);
      part = select(open[channel_of(name)], component.overwrites ? value : part + value, part);
    }
  }
  for (const auto& [name, value] : shown.parts) find_part(sum, name) += value;
}

}  // namespace

void require_order(const Section& table, const std::string& inner_key, const Waveform& inner,
                   const std::string& outer_key, const Waveform& outer) {
  if (lowest(inner) < lowest(outer) && highest(inner) < highest(outer)) return;
  table.fail(table.has(outer_key) ? outer_key : inner_key,
             "is out of order: keep " + inner_key + " below " + outer_key + " at all times");
}

Components read_components(const Section& table, const BareModel& own) {
  Components components{.name = read_name(table, false)};
  Component whole = read_component(table, components.name);
  if (components.name == "combined") {
    refuse_patches(table);
    refuse_domain(table, whole, "cannot be set for the combined model: set it in its components");
    for (std::size_t k = 0; k < channels.size(); ++k) {
      if (own || highest(whole.disabled[k]) == 0) continue;
      table.warn(std::string("transport.disable_") + channels[k].name +
                 " has no effect on the combined model: set it in its components");
    }
    components.core = read_list(table.tables("transport_models"), false);
    components.pedestal = read_list(table.tables("pedestal_transport_models"), true);
  }
  if (own) whole.model = own;
  if (whole.model) {
    components.core = {whole};
    components.pedestal.clear();
  }
  return components;
}

Turbulence merge(const Components& components, const Plasma& plasma, const Pedestal& pedestal,
                 const Field& wanted) {
  const Field& rho = plasma.grid.rho.face;
  const Field beyond_top = rho > pedestal.top;
  std::vector<Masks> core;
  core.reserve(components.core.size());
  for (const Component& component : components.core) {
    const Field first = component.rho_min(plasma.time);
    const Field domain =
        rho > first && rho <= component.rho_max(plasma.time) && !(pedestal.active && beyond_top);
    core.push_back(coverage(component, on_axis(equal(first, 0.0), domain), plasma.time));
  }
  std::vector<Masks> edge;
  edge.reserve(components.pedestal.size());
  for (const Component& component : components.pedestal) {
    edge.push_back(coverage(component, beyond_top, plasma.time));
  }
  Turbulence sum;
  add_list(sum, components.core, core, plasma, wanted);
  add_list(sum, components.pedestal, edge, plasma, wanted);
  return sum;
}

}  // namespace saltus::plasma
