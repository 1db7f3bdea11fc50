// A soft body, its supports and its loads. docs/solids.md explains each choice. Units are SI.
//
// Parts have names, and their numbers are parameters under those names, as in "push.z".
// `where` is the place that a message about a part names.
#pragma once

#include <array>
#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "saltus/base/error.hpp"
#include "saltus/march/model.hpp"
#include "saltus/solid/material.hpp"

namespace saltus::solid {

using Point = std::array<double, 3>;

/// Between two opposite corners.
struct Box {
  Point low{};
  Point high{};
};

/// A built-in mesh.
struct Block {
  Box box;
  std::array<std::size_t, 3> cells{1, 1, 1};
  bool tetrahedra = false;  ///< Six in place of each hexahedron.
};

/// What lies in a box, a group of the mesh by its name, or one place of the undeformed body.
using Selection = std::variant<Box, std::string, Point>;

/// When a load acts, and the factor on it over time.
struct Schedule {
  enum class When { always, before_release, after_release };
  When when = When::always;
  /// (time, factor), linear between and constant beyond. Empty means 1.
  std::vector<std::array<double, 2>> curve;
  bool is_input = false;  ///< The factor is the model's input of the part's name.
};

/// With a name, it has the parameters and the reaction forces NAME.x and NAME.force.x, and so on.
struct Clamp {
  std::string name;
  Selection on;
  std::array<bool, 3> components{true, true, true};
  Point displacement{};
  Schedule schedule;
  Location where;
};

/// The total force, spread evenly. It keeps its direction.
struct Force {
  std::string name;
  Selection on;
  Point force{};
  Schedule schedule;
  Location where;
};

/// It pushes on the deformed surface, along its normal.
struct Pressure {
  std::string name;
  Selection on;
  double pressure = 0;
  Schedule schedule;
  Location where;
};

/// It has weight and inertia.
struct PointMass {
  std::string name;
  Selection on;
  double mass = 0;
  Location where;
};

struct Marker {
  std::string name;
  Point place{};
  Location where;
};

/// Faces that other parts of a coupled model read and load. Node i, from 1, has the hidden outputs
/// NAME.displacement[i,k] and NAME.velocity[i,k] and the parameters NAME.force[i,k], for k = 1
/// to 3.
struct Interface {
  std::string name;
  Selection on;
  Location where;
};

/// Elements with values of their own for some of the material's parameters, or for `rho`.
struct Region {
  std::string name;
  Selection on;
  std::map<std::string, double> values;
  Location where;
};

enum class Scheme { equilibrium, quasi_static, implicit_euler, generalised_alpha };

struct Description {
  std::variant<std::filesystem::path, Block> mesh;
  double mesh_scale = 1;  ///< Metres per unit of the mesh.
  std::size_t order = 2;
  bool plain = false;  ///< The pure displacement formulation, which locks as nu nears 0.5.
  bool lumped_mass = false;
  Material material = solid::material("neo-hookean");
  Point gravity{};

  std::vector<Clamp> clamps;
  std::vector<Force> forces;
  std::vector<Pressure> pressures;
  std::vector<PointMass> masses;
  std::vector<Marker> markers;
  std::vector<Region> regions;
  /// For each of these parameters, every element gets a factor, as in "E.factor[17]". The output
  /// `roughness` then measures how much the factors of neighbours differ.
  std::vector<std::string> per_element;
  std::size_t modes = 0;  ///< How many natural frequencies are outputs.

  Scheme scheme = Scheme::equilibrium;
  double step = 0;
  double spectral_radius = 0.5;  ///< What a step leaves of motion far too fast for it.
  bool starts_in_equilibrium = false;

  enum class Solver { automatic, direct, iterative };
  Solver solver = Solver::automatic;
  double tolerance = 1e-9;  ///< Of each step's displacement, relative to the largest so far.
  std::size_t threads = 1;
  Location where;
  std::vector<Interface> interfaces;
};

/// Throws InputError.
std::shared_ptr<const march::Model> load(const Description& description);

}  // namespace saltus::solid
