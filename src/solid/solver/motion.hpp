// The body's way through time, from one node of an even grid to the next, with its derivatives.
//
//     M (a + alpha v - gravity) + g(u) + beta dg/dt = f(t, u + beta v)
//
// holds at every node, where a Rate gives v, a and dg/dt. A static solve is a node at which all
// rates are 0. The damping includes the stiffness that stress gives, which is negative under a
// pressure. Taking that pressure on the surface u + beta v makes up for it.
#pragma once

#include "solid/solver/cautions.hpp"
#include "solid/solver/energy_account.hpp"
#include "solid/solver/forecast.hpp"
#include "solid/solver/newton.hpp"
#include "solid/solver/rate.hpp"

namespace saltus::solid {

/// Per probe: its value without the offset, and its rate. Also their tangents, or their adjoints.
struct Readings {
  std::vector<double> values, rates;
  explicit Readings(std::size_t probes = 0) : values(probes), rates(probes) {}

  void save(march::Record& snapshot) const;
  void restore(march::Record& snapshot);
};

/// What the next node needs of the earlier ones: values, a tangent or an adjoint.
struct History {
  Past displacement, velocity, force;
  Forecast forecast;
  double scale = 0;  ///< See Linear::settle.

  /// The force's past is kept only for stiffness damping.
  History(std::size_t size, bool keeps_force)
      : displacement(size), velocity(size), force(keeps_force ? size : 0), forecast(size) {}

  void save(march::Record& snapshot) const;
  void restore(march::Record& snapshot);
};

class Motion {
 public:
  Motion(const Assembly& assembly, const march::Setup& setup);

  /// Finds node 0. These three throw NumericalError.
  Newton::Result start(Numbers parameters, march::Journal& journal);
  /// Then, in a dynamic model: lets go.
  void release();
  Newton::Result advance(march::Journal& journal);

  /// Loads take these values from the next node that is solved or reversed.
  void read_ports(const march::detail::Tuning& tuning);

  bool is_dynamic() const { return body_.common.release_time.has_value(); }
  bool is_free(std::optional<std::size_t> parameter) const;
  /// Infinite for a static model, which stays at node 0.
  double release_time() const;
  double time() const;
  std::size_t node() const { return node_; }
  const Readings& readings() const { return readings_; }
  Numbers displacement() const { return history_.forecast.last(); }
  Numbers velocity() const { return velocity_; }
  Equation& equation() { return equation_; }

  /// Factors are not saved, so repeated nodes agree to the tolerance and not to the last bit.
  void save(march::Record& snapshot) const;
  void restore(march::Record& snapshot);

 private:
  friend class Tangents;
  friend class Adjoint;

  bool starts_with_solve() const { return !is_dynamic() || description_.starts_in_equilibrium; }
  /// Whether pressures act ahead of the surface.
  bool is_leading() const { return stiffness_damping_ != 0 && !equation_.lead.empty(); }
  /// This node's time, with the span over which the scheme lets its loads act.
  Instant instant(bool released) const;
  /// Sets the equation's factors and loads to those of a node.
  void visit(std::size_t node);
  const Rate& rate() const { return node_ > 0 ? rate_ : still_; }
  /// Adds what the past and gravity give to a + alpha v - gravity. It is linear in both.
  void add_known_acceleration(const History& history, Numbers parameters, Sums sums) const;
  void write_first_velocity(Numbers parameters, Sums velocity) const;
  /// Solves M x = -side at the free unknowns, in place.
  void solve_mass(Sums side);
  void read(Numbers displacement, Numbers velocity, Numbers reaction, Readings& readings) const;
  /// Of what the release changes.
  void read_velocity(Numbers velocity, Readings& readings) const;

  Newton::Result solve_node(march::Journal& journal);
  [[noreturn]] void fail(const Newton::Result& result) const;

  const Description& description_;
  const Body& body_;
  const march::Setup& setup_;
  const Rate rate_, still_;
  Equation equation_;
  Linear linear_;
  Newton newton_;
  linalg::Krylov krylov_;

  std::vector<double> parameters_;
  double mass_damping_ = 0, stiffness_damping_ = 0;
  bool reads_reactions_ = false;
  double derivative_tolerance_ = 0;
  Cautions cautions_;
  EnergyAccount account_;
  std::size_t node_ = 0;
  History history_;
  Readings readings_;
  // At this node: v, a + alpha v - gravity, and dg/dt.
  Array velocity_, acceleration_, force_rate_;
  Array work_;
};

}  // namespace saltus::solid
