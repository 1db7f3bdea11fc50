// Damped Newton iteration, with the exact Jacobian.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "expr/derivatives.hpp"
#include "expr/factoring.hpp"
#include "expr/kernel.hpp"
#include "expr/roots.hpp"
#include "expr/routine.hpp"

namespace saltus::expr {

/// Its arguments are the knowns, then a guess per unknown; or, if the search is linear, the entries
/// of the matrix, then the residuals at 0. Its results are the unknowns or NaN, the last residuals,
/// and whether the Jacobian is regular. That is the matrix which it inverts.
class Newton final : public Inverter {
 public:
  /// A linear one needs only the nominals.
  struct Problem {
    Graph graph;
    std::vector<Expr> knowns, unknowns, residuals;
    std::vector<double> nominals;
  };

  /// `factoring` is for the pattern of `slopes`.
  Newton(Problem problem, Jacobian slopes, Search search,
         std::unique_ptr<const Factoring> factoring);

  std::size_t prepare() const override;
  void run(double* numbers, double* work, std::size_t wanted) const noexcept override;
  void solve(const double* numbers, double* sides, std::size_t width,
             bool transposed) const noexcept override;

 private:
  class Iteration;

  Search search_;
  Jacobian jacobian_;
  std::unique_ptr<const Factoring> factoring_;
  // The first `prepare` turns the problem into the kernel.
  mutable std::once_flag prepared_;
  mutable Problem problem_;
  mutable std::optional<Kernel> kernel_;
};

}  // namespace saltus::expr
