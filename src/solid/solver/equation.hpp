// The balance of forces at one time, as a function of the displacement u:
//
//     r = M (inertia * u + acceleration) + stiffness * g(u) + force - f(stiffness * u + lead)
//
// Here g is the internal force and f the loads. Without pressure, r is the gradient of the
// incremental potential. It is 0 at free unknowns, and at fixed ones it is the clamps' force.
#pragma once

#include <memory>

#include "solid/element/elasticity.hpp"
#include "solid/solver/vectors.hpp"

namespace saltus::solid {

/// A model's immutable parts.
struct Assembly {
  Description description;
  std::shared_ptr<const Body> body;
  std::shared_ptr<const ElasticBody> elastic;
  std::shared_ptr<const linalg::PreconditionerPlan> plan;
  bool is_direct = true;
};

struct Factors {
  double inertia = 0;
  double stiffness = 1;
  bool operator==(const Factors&) const = default;
};

class Equation {
 public:
  Equation(const Assembly& assembly, const std::vector<march::Input>& inputs);

  const Body& body() const { return body_; }
  std::size_t size() const { return body_.fixed.size(); }
  /// Of a vector of Properties.
  Sums material_part(Sums values) const { return values.first(values.size() - body_.mesh.size()); }
  Sums density_part(Sums values) const { return values.last(body_.mesh.size()); }

  void set_parameters(Numbers parameters);
  /// Moves the Jacobian to this displacement.
  Elasticity::Energy move_to(Numbers displacement);
  Numbers displacement() const { return displacement_; }
  double energy() const { return energy_; }
  /// Where pressures act.
  Numbers surface() const { return surface_; }
  Numbers internal_force() const { return internal_force_; }
  /// All of r but the internal force, at that displacement.
  void write_rest(Sums rest);

  /// By the Jacobian of r, with nothing left out at fixed unknowns.
  void multiply(Numbers vector, Sums product, bool transposed = false);
  /// Its symmetric part from inertia and elasticity, with the identity at fixed unknowns.
  void assemble(linalg::BlockMatrix& matrix);
  void clear_fixed(Sums vector) const;
  bool differ_at_fixed(Numbers one, Numbers other) const;

  const std::unique_ptr<Elasticity> elasticity;
  const std::unique_ptr<Mass> mass;
  const std::unique_ptr<Loads> loads;
  Factors factors;
  double load_share = 1;  ///< Less while the loads are brought on in parts.
  Array acceleration, force;
  Array lead;  ///< Empty without pressure.

 private:
  const Body& body_;
  std::vector<std::uint32_t> fixed_;
  double energy_ = 0;
  Array values_, displacement_, surface_, internal_force_, work_;
};

}  // namespace saltus::solid
