#include "solid/body/body.hpp"

#include <algorithm>

#include "solid/body/loads.hpp"
#include "solid/body/mass.hpp"

namespace saltus::solid::parts {

Builder::Builder(const Description& described, Body& built)
    : description(described),
      body(built),
      selector(built.mesh, described.mesh_scale),
      model{"the model", described.where} {
  claim("time", model);
  if (!description.per_element.empty()) claim("roughness", model);
}

void Builder::claim(const std::string& name, const Subject& owner) {
  const auto [entry, is_new] = owners_.try_emplace(name, owner.title);
  if (is_new) return;
  owner.fail(fmt::format("needs the name {}, which {} has already; rename it", quote(name),
                         entry->second));
}

std::size_t Builder::add_parameter(march::Parameter parameter, const Subject& owner) {
  claim(parameter.name, owner);
  body.parameters.push_back(std::move(parameter));
  return body.parameters.size() - 1;
}

std::size_t Builder::add_input(march::Variable input, const Subject& owner) {
  claim(input.name, owner);
  body.input_variables.push_back(std::move(input));
  return body.input_variables.size() - 1;
}

void Builder::add_probe(Probe probe, const Subject& owner) {
  claim(probe.variable.name, owner);
  body.probes.push_back(std::move(probe));
}

namespace {

CommonParameters add_common(Builder& builder) {
  const auto add = [&](march::Parameter parameter) {
    return builder.add_parameter(std::move(parameter), builder.model);
  };
  const auto add_vector = [&](const char* name, const Point& value, const char* unit,
                              const char* meaning) {
    const std::size_t first = builder.body.parameters.size();
    for (std::size_t axis = 0; axis < 3; ++axis) {
      add({fmt::format("{}.{}", name, axis_names[axis]), value[axis], unit, meaning});
    }
    return first;
  };
  CommonParameters common;
  common.gravity = add_vector("gravity", builder.description.gravity, "m/s2", "Gravity");
  if (!is_dynamic(builder.description)) return common;
  common.mass_damping = add({"damping.mass", 0.0, "1/s", "Damping in proportion to mass", 0});
  common.stiffness_damping =
      add({"damping.stiffness", 0.0, "s", "Damping in proportion to stiffness", 0});
  common.velocity = add_vector("velocity", {}, "m/s", "Velocity at the release");
  common.release_time = add({"release_time", 0.0, "s", "Time of the release"});
  return common;
}

void add_markers(Builder& builder) {
  const std::vector<Marker>& markers = builder.description.markers;
  for (std::size_t i = 0; i < markers.size(); ++i) {
    const Named marker("marker", markers[i], i);
    const Stencil stencil = builder.selector.locate(markers[i].place, marker).stencil;
    for (std::uint32_t axis = 0; axis < 3; ++axis) {
      Probe probe;
      probe.variable = {fmt::format("{}.{}", marker.name, axis_names[axis]), "m",
                        "Position of a marker"};
      probe.offset = markers[i].place[axis];
      for (const std::uint32_t node : stencil.nodes) probe.unknowns.push_back(3 * node + axis);
      probe.weights = stencil.weights;
      builder.add_probe(std::move(probe), marker);
    }
  }
}

void check_support(Builder& builder) {
  const Description& description = builder.description;
  Body& body = builder.body;
  const Freedom freedom = find_freedom(body.mesh, body.fixed);
  body.rigid_modes = freedom.modes;
  if (freedom.modes > 0 && (!is_dynamic(description) || description.starts_in_equilibrium)) {
    throw InputError(
        description.where,
        fmt::format("the body is unsupported, so it has no single static equilibrium{}: {} ({} "
                    "rigid motion{} free); add a clamp that holds it",
                    is_dynamic(description) ? " to start in" : "", freedom.example, freedom.modes,
                    freedom.modes == 1 ? " is" : "s are"));
  }
  const auto elastic = static_cast<std::size_t>(std::ranges::count(body.fixed, 0)) - freedom.modes;
  if (description.modes > elastic) {
    builder.model.fail(fmt::format("asks for {} modes, but its mesh has {}; ask for fewer",
                                   description.modes, elastic));
  }
}

class PlannedBody final : public Body {
 public:
  explicit PlannedBody(const Description& description) {
    mesh = make_mesh(description);
    pattern = linalg::element_pattern(mesh.nodes.size(), mesh.elements, node_count(mesh.shape));
    extent = diagonal(bounding_box(mesh));
    warnings = mesh.notes;
    Builder builder(description, *this);
    if (auto doubt = builder.selector.doubt_units(description.markers)) {
      warnings.push_back(std::move(*doubt));
    }
    properties = make_properties(builder);
    common = add_common(builder);
    add_markers(builder);
    loads_ = plan_loads(builder);
    add_interfaces(builder, loads_);
    mass_ = plan_mass(builder);
    is_load.assign(parameters.size(), false);
    for (const Amount& amount : loads_.amounts) {
      if (amount.parameter) is_load[*amount.parameter] = true;
    }
    check_support(builder);
  }

  std::unique_ptr<Mass> mass() const override { return make_mass(mass_); }
  std::unique_ptr<Loads> loads(const std::vector<march::Input>& inputs) const override {
    return make_loads(*this, loads_, inputs);
  }

 private:
  LoadPlan loads_;
  MassPlan mass_;
};

}  // namespace
}  // namespace saltus::solid::parts

namespace saltus::solid {

std::unique_ptr<Body> make_body(const Description& description) {
  parts::validate(description);
  return std::make_unique<parts::PlannedBody>(description);
}

}  // namespace saltus::solid
