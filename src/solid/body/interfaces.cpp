// The faces by which a body meets the other parts of a coupled model.
#include <map>

#include "solid/body/loads.hpp"

namespace saltus::solid::parts {
namespace {

using Polygons = std::vector<std::vector<std::size_t>>;

// A quadratic face as flat ones, so that all of its nodes take part.
Polygons flat_pieces(std::size_t nodes) {
  if (nodes == 6) return {{0, 3, 5}, {3, 1, 4}, {5, 4, 2}, {3, 4, 5}};
  if (nodes == 9) return {{0, 4, 8, 7}, {4, 1, 5, 8}, {8, 5, 2, 6}, {7, 8, 6, 3}};
  return nodes == 3 ? Polygons{{0, 1, 2}} : Polygons{{0, 1, 2, 3}};
}

void add_ports(Builder& builder, LoadPlan& plan, const Named& part, std::size_t number,
               std::uint32_t node) {
  for (std::uint32_t axis = 0; axis < 3; ++axis) {
    const auto name = [&](const char* field) {
      return fmt::format("{}.{}[{},{}]", part.name, field, number + 1, axis + 1);
    };
    Probe probe{.variable = {name("displacement"), "m", "", true},
                .unknowns = {3 * node + axis},
                .weights = {1}};
    builder.add_probe(probe, part);
    if (is_dynamic(builder.description)) {
      probe.variable = {name("velocity"), "m/s", "", true};
      probe.reads_velocity = true;
      builder.add_probe(probe, part);
    }
    plan.amounts.push_back(
        {builder.add_parameter({name("force"), 0.0, "N", "Force on a node"}, part)});
    plan.pushes.push_back({plan.amounts.size() - 1, axis, {{node}, {1}}});
  }
}

}  // namespace

void add_interfaces(Builder& builder, LoadPlan& plan) {
  const Mesh& mesh = builder.body.mesh;
  const std::vector<Interface>& interfaces = builder.description.interfaces;
  for (std::size_t i = 0; i < interfaces.size(); ++i) {
    const Named part("interface", interfaces[i], i);
    march::detail::Boundary boundary{part.name};
    std::map<std::uint32_t, std::size_t> numbers;
    const std::vector<Face> faces = builder.selector.faces(interfaces[i].on, part);
    for (const Face& face : faces) {
      for (const std::uint32_t node : face_nodes(mesh, face)) numbers[node] = 0;
    }
    for (auto& [node, number] : numbers) {
      number = boundary.nodes.size();
      boundary.nodes.push_back(mesh.nodes[node]);
      add_ports(builder, plan, part, number, node);
    }
    for (const Face& face : faces) {
      const std::vector<std::uint32_t> nodes = face_nodes(mesh, face);
      for (std::vector<std::size_t>& piece : flat_pieces(nodes.size())) {
        for (std::size_t& corner : piece) corner = numbers[nodes[corner]];
        boundary.faces.push_back(std::move(piece));
      }
    }
    builder.body.boundaries.push_back(std::move(boundary));
  }
}

}  // namespace saltus::solid::parts
