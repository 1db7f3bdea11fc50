#include "study/solid_description.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/suggest.hpp"
#include "base/words.hpp"

namespace saltus::study {
namespace {

using solid::Description;
using solid::Scheme;
using Keys = std::vector<std::string>;

// In the order of the enumeration, and then another spelling of the last.
const Keys& scheme_names() {
  static const Keys names{"static", "quasi-static", "implicit-euler", "generalised-alpha",
                          "generalized-alpha"};
  return names;
}

const std::vector<Node>& tuple_of(const Node& node, std::size_t size, std::string_view expected) {
  if (node.kind != Node::Kind::list) node.fail_type(expected);
  if (node.children.size() != size) {
    node.fail(fmt::format("{} must be {}, but has {} {}", quote(node.path), expected,
                          node.children.size(), node.children.size() == 1 ? "entry" : "entries"));
  }
  return node.children;
}

// One item may stand for a list of one.
std::span<const Node> items_of(const Node* node) {
  if (node == nullptr) return {};
  return node->kind == Node::Kind::list ? std::span(node->children) : std::span(node, 1);
}

solid::Point read_point(const Node& node, double (Node::*read)() const = &Node::as_number) {
  const std::vector<Node>& items = tuple_of(node, 3, "three numbers [x, y, z]");
  return {(items[0].*read)(), (items[1].*read)(), (items[2].*read)()};
}

solid::Box read_box(const Node& node, double (Node::*read)() const) {
  const auto& corners = tuple_of(node, 2, "two opposite corners [[x, y, z], [x, y, z]]");
  solid::Box box{read_point(corners[0], read), read_point(corners[1], read)};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (box.low[axis] > box.high[axis]) std::swap(box.low[axis], box.high[axis]);
  }
  return box;
}

solid::Block read_block(const Node& table) {
  table.allow({"box", "cells", "elements"});
  solid::Block block;
  block.box = read_box(table.require("box", "[[0, 0, 0], [0.1, 0.02, 0.02]]"), &Node::as_number);
  const auto& cells =
      tuple_of(table.require("cells", "[10, 2, 2]"), 3, "three counts, along x, y and z");
  for (std::size_t axis = 0; axis < 3; ++axis) block.cells[axis] = cells[axis].as_count(1);
  if (const Node* elements = table.find("elements")) {
    block.tetrahedra = elements->as_choice({"hexahedra", "tetrahedra"}) == 1;
  }
  return block;
}

solid::Selection read_selection(const Node& table, bool takes_place) {
  const Node* chosen = nullptr;
  for (const Node& entry : table.entries()) {
    if (entry.key != "box" && entry.key != "group" && entry.key != "at") continue;
    if (chosen != nullptr && chosen->overridden == entry.overridden) {
      entry.fail(fmt::format("{} has both '{}' and '{}'; keep one", quote(table.path), chosen->key,
                             entry.key));
    }
    // --set cannot remove a key, so it replaces the file's choice.
    if (chosen == nullptr || entry.overridden) chosen = &entry;
  }
  if (chosen == nullptr) {
    table.fail(fmt::format(
        "{} does not say where it is; add box = [[x, y, z], [x, y, z]]{} group = \"NAME\"{}",
        quote(table.path), takes_place ? "," : " or", takes_place ? " or at = [x, y, z]" : ""));
  }
  if (chosen->key == "box") return read_box(*chosen, &Node::as_bound);
  if (chosen->key == "at") return read_point(*chosen);
  return chosen->kind == Node::Kind::integer ? std::to_string(chosen->integer) : chosen->as_text();
}

solid::Schedule read_schedule(const Node& table) {
  solid::Schedule schedule;
  if (const Node* when = table.find("when")) {
    schedule.when = static_cast<solid::Schedule::When>(
        when->as_choice({"always", "before-release", "after-release"}));
  }
  if (const Node* input = table.find("input")) schedule.is_input = input->as_boolean();
  if (const Node* curve = table.find("curve")) {
    if (curve->kind != Node::Kind::list || curve->children.empty()) {
      curve->fail("a curve is a list of [time, factor], such as [[0, 0], [0.5, 1]]; write it so");
    }
    for (const Node& knot : curve->children) {
      const auto& pair = tuple_of(knot, 2, "a pair [time, factor]");
      schedule.curve.push_back({pair[0].as_number(), pair[1].as_number()});
    }
  }
  return schedule;
}

// What clamps, loads and masses share. `keys` are the part's own.
template <class Part>
Part read_part(const Node& table, Keys keys) {
  constexpr bool has_schedule = requires(Part part) { part.schedule; };
  keys.insert(keys.end(), {"name", "box", "group", "at"});
  if constexpr (has_schedule) keys.insert(keys.end(), {"curve", "input", "when"});
  table.allow(keys);
  Part part;
  if (const Node* name = table.find("name")) part.name = name->as_text();
  part.on = read_selection(table, true);
  if constexpr (has_schedule) part.schedule = read_schedule(table);
  part.where = table.where;
  return part;
}

solid::Clamp read_clamp(const Node& table) {
  auto clamp = read_part<solid::Clamp>(table, {"components", "displacement"});
  if (const Node* components = table.find("components")) {
    clamp.components = {};
    for (const Node& axis : items_of(components)) {
      clamp.components[axis.as_choice({"x", "y", "z"})] = true;
    }
  }
  if (const Node* displacement = table.find("displacement")) {
    clamp.displacement = read_point(*displacement);
  }
  return clamp;
}

void read_parts(const Node& model, Description& description) {
  for (const Node& table : items_of(model.find("clamp"))) {
    description.clamps.push_back(read_clamp(table));
  }
  for (const Node& table : items_of(model.find("force"))) {
    auto& part = description.forces.emplace_back(read_part<solid::Force>(table, {"force"}));
    part.force = read_point(table.require("force", "[0, 0, -1.5]"));
  }
  for (const Node& table : items_of(model.find("pressure"))) {
    auto& part =
        description.pressures.emplace_back(read_part<solid::Pressure>(table, {"pressure"}));
    part.pressure = table.require("pressure", "1000").as_number();
  }
  for (const Node& table : items_of(model.find("point_mass"))) {
    auto& part = description.masses.emplace_back(read_part<solid::PointMass>(table, {"mass"}));
    part.mass = table.require("mass", "0.05").as_number();
  }
  for (const Node& table : items_of(model.find("interface"))) {
    table.allow({"name", "box", "group"});
    description.interfaces.push_back(
        {table.require("name", "\"skin\"").as_text(), read_selection(table, false), table.where});
  }
  if (const Node* markers = model.find("markers")) {
    for (const Node& marker : markers->entries()) {
      description.markers.push_back({marker.key, read_point(marker), marker.where});
    }
  }
}

// What can differ from element to element.
void read_fields(const Node& model, Description& description) {
  Keys keys;
  for (const march::Parameter& each : description.material.parameters) keys.push_back(each.name);
  keys.emplace_back("rho");
  for (const Node& item : items_of(model.find("per_element"))) {
    if (std::ranges::find(keys, item.as_text()) == keys.end()) {
      item.fail(fmt::format("the material has no parameter {}; {}", quote(item.text),
                            suggest_name(item.text, keys)));
    }
    description.per_element.push_back(item.text);
  }

  const Node* regions = model.find("regions");
  if (regions == nullptr) return;
  keys.insert(keys.end(), {"box", "group"});
  for (const Node& table : regions->entries()) {
    table.allow(keys);
    solid::Region region{table.key, read_selection(table, false), {}, table.where};
    for (const Node& entry : table.entries()) {
      if (entry.key == "box" || entry.key == "group") continue;
      if (entry.is_table()) {
        entry.fail(fmt::format(
            "give a number here, and free it under [parameters], as in \"{}.{}\" = {{ min = 0 }}",
            table.key, entry.key));
      }
      region.values[entry.key] = entry.as_number();
    }
    description.regions.push_back(std::move(region));
  }
}

void read_method(const Node& model, Description& description) {
  const auto is_second = [&](std::string_view key, const Keys& choices) {
    const Node* node = model.find(key);
    return node != nullptr && node->as_choice(choices) == 1;
  };
  description.plain = is_second("formulation", {"mixed", "displacement"});
  description.lumped_mass = is_second("mass", {"consistent", "lumped"});
  description.starts_in_equilibrium = is_second("start", {"rest", "equilibrium"});
  if (const Node* order = model.find("order")) {
    description.order = order->as_count(1);
    if (description.order > 2) order->fail_type("1 for linear elements or 2 for quadratic ones");
  }
  if (const Node* solver = model.find("solver")) {
    description.solver =
        static_cast<Description::Solver>(solver->as_choice({"auto", "direct", "iterative"}));
  }
  if (const Node* modes = model.find("modes")) description.modes = modes->as_count(0);
}

void read_time(const Node& time, Description& description) {
  if (const Node* rtol = time.find("rtol")) {
    rtol->fail("a solid takes fixed steps; give 'step' in place of 'rtol'");
  }
  time.allow({"scheme", "step", "spectral_radius", "tolerance", "start", "stop"});
  const Node* scheme = time.find("scheme");
  description.scheme = Scheme::generalised_alpha;
  if (scheme != nullptr) {
    description.scheme =
        std::min(description.scheme, static_cast<Scheme>(scheme->as_choice(scheme_names())));
  }
  // --set cannot remove the keys that only the file's scheme takes.
  const auto find_if_used = [&](std::string_view key, bool is_used) {
    const Node* node = time.find(key);
    if (node == nullptr || is_used) return node;
    if (scheme->overridden && !node->overridden) return static_cast<const Node*>(nullptr);
    node->fail(fmt::format("the scheme {} takes no '{}'; remove it", quote(scheme->text), key));
  };

  const bool is_static = description.scheme == Scheme::equilibrium;
  if (const Node* step = find_if_used("step", !is_static)) {
    description.step = step->as_positive();
  } else if (!is_static) {
    time.fail(
        "a solid needs a time step; set 'step' under [time] to about 1/25 of the period of "
        "interest, which modes = 1 under [model] finds, or remove [time] for a static case");
  }
  if (const Node* radius =
          find_if_used("spectral_radius", description.scheme == Scheme::generalised_alpha)) {
    description.spectral_radius = radius->as_number();
    if (radius->number < 0 || radius->number > 1) {
      radius->fail_type("from 0, which damps most, to 1, which damps nothing");
    }
  }
  if (const Node* tolerance = time.find("tolerance")) {
    description.tolerance = tolerance->as_positive();
    if (description.tolerance >= 1) tolerance->fail_type("below 1, such as 1e-9");
  }
}

}  // namespace

std::string name_of(Scheme scheme) { return scheme_names()[static_cast<std::size_t>(scheme)]; }

Description read_description(const Node& root, Files& files) {
  const Node& model = *root.find("model");
  if (const Node* file = model.find("file")) {
    file->fail("a solid names its file with the key 'mesh'; rename 'file'");
  }
  for (const char* name : {"E", "nu", "rho", "damping", "velocity", "release_time"}) {
    if (const Node* parameter = model.find(name)) {
      parameter->fail(quote(name) + " is a parameter; move it under [parameters]");
    }
  }
  if (const Node* density = model.find("density")) {
    density->fail("the density is a parameter; give it as 'rho' under [parameters]");
  }
  if (const Node* markers = model.find("markers"); markers != nullptr && !markers->is_table()) {
    markers->fail_type("a table [model.markers] of lines such as tip = [0.1, 0, 0.02]");
  }
  model.allow({"kind",        "mesh",       "mesh_scale", "order",   "formulation",
               "material",    "mass",       "gravity",    "start",   "modes",
               "per_element", "smoothness", "solver",     "clamp",   "force",
               "pressure",    "point_mass", "markers",    "regions", "interface"});
  Description description;
  description.where = model.where;
  const Node& mesh = model.require("mesh", "\"body.msh\"");
  if (mesh.is_table()) {
    description.mesh = read_block(mesh);
  } else {
    description.mesh = files.find(mesh);
  }
  if (const Node* scale = model.find("mesh_scale")) description.mesh_scale = scale->as_positive();
  if (const Node* material = model.find("material")) {
    description.material = material->locate([&] { return solid::material(material->as_text()); });
  }
  if (const Node* gravity = model.find("gravity")) description.gravity = read_point(*gravity);
  read_method(model, description);
  read_parts(model, description);
  read_fields(model, description);
  if (const Node* time = root.find("time")) read_time(*time, description);
  return description;
}

}  // namespace saltus::study
