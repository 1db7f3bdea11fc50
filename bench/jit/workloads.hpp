// Synthetic calculations that the benchmarks give to every compiler in the same form.
#pragma once

#include <cstddef>
#include <vector>

#include "expr/graph.hpp"
#include "expr/kernel.hpp"

namespace saltus::bench {

/// No buffer has Use::add.
struct Workload {
  expr::Graph graph;
  std::vector<expr::Buffer> buffers;
  std::size_t lanes = 1;

  /// The nodes that the written buffers need, in increasing order.
  std::vector<expr::Expr> nodes() const;
  std::size_t operations() const;
};

/// The right-hand side of a seeded network of mass-action and enzyme reactions, grown until it has
/// `operations`. Buffers: concentrations, rate constants, rates of change.
Workload reaction_network(std::size_t operations);

/// The same with four lanes of tangents by the concentrations.
Workload reaction_network_with_tangents(std::size_t operations);

/// One step of Lotka-Volterra with four lanes of tangents, by a 12-stage explicit method with the
/// sparsity of an eighth-order one and seeded coefficients.
Workload runge_kutta_step();

}  // namespace saltus::bench
