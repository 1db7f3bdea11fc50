// Joins models into one. Each part keeps its own solver and steps, and they meet once a macro step.
//
// Over a macro step, a connected value goes linearly from what its source gave at the start to what
// it gives at the end. In a loop the end is not known beforehand, so it is guessed, and the parts
// repeat the step until the guess comes true. A mass of 1 in a fluid that adds a mass of 5 returns
// an error in the guess five times larger, so plain repetition diverges. Acceleration mends that.
//
//     const auto model = couple::load({{"structure", structure}, {"fluid", fluid}},
//                                     {{"structure.a", "fluid.a"}, {"fluid.force",
//                                     "structure.force"}},
//                                     {.step = 0.01});
//
// Derivatives are those of the converged coupling. docs/coupling.md explains each choice.
#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "saltus/base/error.hpp"
#include "saltus/march/model.hpp"

namespace saltus::couple {

/// Its parameters, outputs and unconnected inputs get its name and a dot as a prefix.
struct Part {
  std::string name;
  std::shared_ptr<const march::Model> model;
  std::map<std::string, double> constants;  ///< Inputs that keep one value.
  Location where;
};

using Point = std::array<double, 3>;

struct Surface {
  std::vector<Point> nodes;
  std::vector<std::vector<std::size_t>> faces;  ///< Segments or flat polygons; nodes count from 0.
};

/// Between the nodes of a surface and points on it. A motion is interpolated from the nodes. A load
/// goes to them by the transpose, which keeps its sum and its work.
struct Transfer {
  enum class Carries { automatic, motion, load };
  std::vector<Point> points;
  Surface surface;  ///< Left empty where one end is the interface of a solid.
  Carries carries = Carries::automatic;
};

/// From an output to an input or a parameter, each as PART.NAME. NAME may stand for all NAME[...].
struct Connection {
  std::string from;
  std::string to;
  std::optional<double> factor;  ///< With one, the ends may differ in unit.
  double offset = 0;
  march::Hold hold = march::Hold::linear;  ///< `step` keeps the value from the macro step's start.
  std::optional<double> start;             ///< The first guess in a loop.
  double nominal = 0;                      ///< Errors count against at least this size.
  std::optional<Transfer> transfer;
  Location where;
};

enum class Scheme {
  gauss_seidel,  ///< Parts run in turn, and each sees the results of those before it.
  jacobi,        ///< No part sees another's result of the same round.
};

enum class Acceleration { none, constant, aitken, iqn_ils };

struct Options {
  double step = 0;             ///< The macro step. With `rtol` it is the longest, and may be 0.
  std::optional<double> rtol;  ///< Chooses macro steps that keep the exchange's error below this.
  double atol = 1e-8;
  Scheme scheme = Scheme::gauss_seidel;
  bool iterate = true;  ///< If false, only algebraic loops are iterated.
  Acceleration acceleration = Acceleration::iqn_ils;
  double tolerance = 1e-8;  ///< Of each connection's residual, relative to its size.
  std::size_t max_iterations = 200;
  /// The constant factor, by default 0.5, or else the first one, by default 0.01.
  std::optional<double> relaxation;
  double relaxation_min = 0.02;  ///< Aitken's.
  double relaxation_max = 1;
  std::size_t reuse = 20;  ///< How many earlier steps IQN-ILS learns from.
  double filter = 1e-3;    ///< It drops what newer iterations explain to within this share.
  Location where;
};

/// The outputs end with coupling.iterations, coupling.relaxation and coupling.residual. Throws
/// InputError.
std::shared_ptr<const march::Model> load(std::vector<Part> parts,
                                         const std::vector<Connection>& connections,
                                         const Options& options);

}  // namespace saltus::couple
