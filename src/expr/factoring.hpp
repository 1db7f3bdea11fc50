// LU factorisation for routines: a pure function of the entries, which threads can share.
#pragma once

#include <cstddef>
#include <memory>

#include "expr/derivatives.hpp"

namespace saltus::expr {

class Factoring {
 public:
  /// A pivot that is only rounding counts as 0. A `deficient` matrix can still solve, and leaves
  /// the unknowns that it does not determine at 0.
  enum class Rank { none, deficient, full };

  virtual ~Factoring() = default;

  /// The numbers of memory that the caller lends.
  virtual std::size_t room() const = 0;
  /// Whether factoring costs many solves.
  virtual bool is_costly() const = 0;
  virtual Rank factor(const double* entries, double* memory) const noexcept = 0;
  /// As Inverter::solve, with the memory that `factor` filled.
  virtual void solve(const double* memory, double* sides, std::size_t width,
                     bool transposed) const noexcept = 0;
};

/// Dense or sparse, by the size.
std::unique_ptr<const Factoring> make_factoring(std::size_t size, const Jacobian& pattern);

}  // namespace saltus::expr
