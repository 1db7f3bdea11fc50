// A description, worked out on its mesh. It is immutable, and threads share it.
//
// Vectors hold x, y and z node by node. `parameters`, a `change` of them and a `gradient` by them
// all have the signature's order and length. Functions named add_... add to their last arguments.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "linalg/block_matrix.hpp"
#include "saltus/march/detail/retunable.hpp"
#include "solid/mesh/mesh.hpp"

namespace saltus::solid {

using Numbers = std::span<const double>;
using Sums = std::span<double>;

/// A weighted sum over nodes.
struct Stencil {
  std::vector<std::uint32_t> nodes;
  std::vector<double> weights;
};

/// From the parameters to each element's values: [material parameter][element], then the densities.
class Properties {
 public:
  virtual ~Properties() = default;
  virtual std::size_t size() const = 0;
  /// Throws NumericalError, naming the parameter, for a value outside its range.
  virtual void evaluate(Numbers parameters, Sums values) const = 0;
  virtual void change(Numbers parameters, Numbers change, Sums values) const = 0;
  virtual void add_adjoint(Numbers parameters, Numbers by_values, Sums gradient) const = 0;
  /// Adds weight times its gradient too, unless `gradient` is empty.
  virtual double roughness(Numbers parameters, double weight, Sums gradient) const = 0;
  /// Whether this parameter changes the elasticity, and the densities.
  virtual bool sets_stiffness(std::size_t parameter) const = 0;
  virtual bool sets_density(std::size_t parameter) const = 0;
};

/// The mass matrix M of one set of densities and point masses. It is linear in both, so that of a
/// change of them is the change of M.
class Mass {
 public:
  virtual ~Mass() = default;
  virtual void set(Numbers densities, Numbers parameters) = 0;
  virtual void add_product(double factor, Numbers vector, Sums product) const = 0;
  virtual void add_to(double factor, linalg::BlockMatrix& matrix) const = 0;
  /// Per node.
  virtual Numbers diagonal() const = 0;
  /// Of factor * left' M right, which does not depend on `set`.
  virtual void add_adjoint(double factor, Numbers left, Numbers right, Sums by_densities,
                           Sums gradient) const = 0;
};

/// A time, before the release or after it. Curves and inputs are read at `time`, and that moves
/// with the parameter `release_time`, so changes and gradients include their slopes.
struct Instant {
  double time = 0;
  bool released = true;
  /// How much time before and after it stands for. Forces and pressures take their mean over that
  /// span, and a clamp's jumps are spread over it.
  double before = 0, after = 0;
};

/// Forces, pressures and the motion of clamps, with one experiment's inputs. Gravity is not here.
class Loads {
 public:
  virtual ~Loads() = default;
  /// The rest is for these.
  virtual void set(Numbers parameters, Instant instant) = 0;

  virtual void add_force(double factor, Numbers displacement, Sums force) const = 0;
  /// Whether the force depends on the displacement. Its Jacobian is then not symmetric.
  virtual bool follows() const = 0;
  virtual void add_product(double factor, Numbers displacement, Numbers vector, bool transposed,
                           Sums product) const = 0;
  virtual void add_force_change(double factor, Numbers displacement, Numbers change,
                                Sums force) const = 0;
  virtual void add_force_adjoint(double factor, Numbers displacement, Numbers weights,
                                 Sums gradient) const = 0;

  /// These write, or read, the fixed unknowns alone.
  virtual void prescribe(Sums displacement) const = 0;
  virtual void prescribe_change(Numbers change, Sums displacement) const = 0;
  virtual void add_prescribe_adjoint(Numbers weights, Sums gradient) const = 0;
};

/// Where the parameters are that every solid has. A vector's three follow each other.
struct CommonParameters {
  std::size_t gravity = 0;  ///< "gravity.x"
  // In dynamic models only.
  std::optional<std::size_t> mass_damping;       ///< "damping.mass", in 1/s.
  std::optional<std::size_t> stiffness_damping;  ///< "damping.stiffness", in s.
  std::optional<std::size_t> velocity;           ///< "velocity.x", at the release.
  std::optional<std::size_t> release_time;       ///< "release_time", which is 0 by default.
};

/// An output that is offset + the sum of weight * vector[unknown].
struct Probe {
  march::Variable variable;
  /// The vector is the force that the clamps exert, and otherwise the displacement.
  bool reads_reaction = false;
  double offset = 0;
  std::vector<std::uint32_t> unknowns;
  std::vector<double> weights;
  bool reads_velocity = false;  ///< In place of the displacement.

  bool has_rate() const { return !reads_reaction && !reads_velocity; }
};

class Body {
 public:
  virtual ~Body() = default;
  virtual std::unique_ptr<Mass> mass() const = 0;
  /// `inputs` are in the order of `input_variables`.
  virtual std::unique_ptr<Loads> loads(const std::vector<march::Input>& inputs) const = 0;

  Mesh mesh;
  linalg::BlockPattern pattern;
  std::vector<std::uint8_t> fixed;  ///< Per unknown.
  std::vector<march::Parameter> parameters;
  std::vector<march::Variable> input_variables;
  CommonParameters common;
  std::unique_ptr<Properties> properties;
  std::vector<Probe> probes;  ///< Markers' coordinates, then the reactions of named clamps.
  std::vector<march::detail::Boundary> boundaries;
  std::vector<bool> is_load;    ///< Per parameter: it sets a force, a pressure or a clamp's place.
  std::size_t rigid_modes = 0;  ///< That the clamps leave, over all pieces of the mesh.
  double extent = 0;            ///< The diagonal of the mesh's bounding box.
  std::vector<std::string> warnings;
};

/// Throws InputError.
std::unique_ptr<Body> make_body(const Description& description);

}  // namespace saltus::solid
