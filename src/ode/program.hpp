// The kernels of a set of Equations. Each is generated on first use, and shared between threads.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <tuple>
#include <vector>

#include "expr/kernel.hpp"
#include "ode/equations.hpp"
#include "ode/methods/explicit_table.hpp"
#include "ode/sparsity.hpp"

namespace saltus::ode {

/// With more states than this, linear algebra is most of a stiff step's cost.
constexpr std::size_t most_small_states = 100;
/// The members that `lane_step` takes at once.
constexpr std::size_t member_lanes = 8;

class Program {
 public:
  /// Time spent generating code is added to `compile_seconds`.
  Program(const System& system, const Variant& variant, const Options& options,
          std::atomic<double>& compile_seconds);

  const System& system() const { return system_; }
  const Equations& equations() const { return equations_; }
  const Options& options() const { return options_; }
  std::size_t rate_operations() const { return rate_operations_; }

  /// Buffers: t, x, q, y.
  const expr::Kernel& value(Map map) const;
  /// Buffers: t, x, q, dt, dx, dq, y, dy.
  const expr::Kernel& tangent(Map map, std::size_t width) const;
  /// Buffers: t, x, q, weights, the adjoint of t (added), of x (written), of q (added).
  const expr::Kernel& adjoint(Map map) const;
  /// Whether the rates' Jacobian by the states has few enough entries to be formed.
  bool affords_jacobian() const;
  /// Throws InputError if it has not. Only a large model's is coloured. Rows and columns past the
  /// states are those of large loops; see expr::bordered_jacobian.
  const Sparsity& sparsity() const;
  /// Nothing until one of those two was called.
  std::optional<JacobianShape> used_jacobian() const;
  /// A formula for each entry, for a pattern with no colours. Buffers: t, x, q, entries.
  const expr::Kernel& jacobian() const;
  /// The same for the pattern's diagonal entries alone.
  const expr::Kernel& jacobian_diagonal() const;
  /// See fused_step.hpp. A width of 0 carries no tangents.
  const expr::Kernel& fused_step(const ExplicitTable& table, std::size_t width) const;
  const expr::Kernel& lane_step(const ExplicitTable& table) const;

 private:
  enum class Kind { value, tangent, adjoint, jacobian, diagonal, fused_step, lane_step };
  using Key = std::tuple<Kind, std::size_t, std::size_t>;

  template <class Build>
  const expr::Kernel& kernel(Key key, std::size_t width, const Build& build) const;
  std::vector<expr::Buffer> point_buffers() const;

  const System& system_;
  const Options& options_;
  Equations equations_;
  std::size_t rate_operations_;
  std::atomic<double>& compile_seconds_;

  mutable std::mutex mutex_;  // Guards all below.
  mutable expr::Graph graph_;
  mutable std::map<Key, expr::Kernel> kernels_;
  mutable bool sought_sparsity_ = false;
  mutable std::optional<Sparsity> sparsity_;
  mutable std::vector<expr::Expr> bordered_entries_;
};

}  // namespace saltus::ode
