// The linear map from the values at one end of a connection to those at the other.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace saltus::couple {

using Numbers = std::span<const double>;
using Sums = std::span<double>;

struct Term {
  std::uint32_t row = 0;
  std::uint32_t column = 0;
  double weight = 0;
};

struct SparseMap {
  std::vector<Term> terms;

  void add_product(Numbers columns, Sums rows) const {
    for (const Term& term : terms) rows[term.row] += term.weight * columns[term.column];
  }
  void add_transposed(Numbers rows, Sums columns) const {
    for (const Term& term : terms) columns[term.column] += term.weight * rows[term.row];
  }
};

}  // namespace saltus::couple
