// Linear combinations of a table's rows: the arithmetic of every Runge-Kutta method.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "ode/state.hpp"

namespace saltus::ode {

struct Term {
  std::size_t row = 0;
  double weight = 0;
};
using Terms = std::vector<Term>;

/// out = base + scale * sum(weight * row). Rows have `length` numbers. `base` may be null or `out`.
void combine(double* out, const double* base, double scale, std::span<const Term> terms,
             const double* table, std::size_t length);

/// The same for every row of a square matrix of 1, 3 or 5 rows; `base` is then a table too.
void mix(double* out, const double* base, double scale, const double* matrix, std::size_t rows,
         const double* table, std::size_t length);

/// The sum of squares of `error` over the tolerance of a step from `from` to `to`.
double value_norm(const double* error, const Carried& from, const Carried& to,
                  const Tolerance& tolerance);

/// The same for one block of tangents: the largest over its lanes.
double tangent_norm(const double* error, const Carried& from, const Carried& to, std::size_t block,
                    std::size_t width, const Tolerance& tolerance);

/// The larger of two sums of squares, or NaN if either is. As integers they keep their order, with
/// NaN above all, and compare without a branch that the processor would often mispredict.
inline double worse(double a, double b) {
  return std::bit_cast<double>(
      std::max(std::bit_cast<std::uint64_t>(a), std::bit_cast<std::uint64_t>(b)));
}

}  // namespace saltus::ode
