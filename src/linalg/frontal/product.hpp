// The product of small dense matrices, real or complex: all the arithmetic of a frontal LU.
#pragma once

#include <cstddef>

namespace saltus::linalg {

/// Entry (i, j) is at `first + i * down + j * across`, and its imaginary part `plane` further on.
struct Block {
  double* first = nullptr;
  std::size_t plane = 0;
  std::size_t down = 0;
  std::size_t across = 1;

  double* at(std::size_t i, std::size_t j = 0) const { return first + i * down + j * across; }
  Block from(std::size_t i, std::size_t j = 0) const { return {at(i, j), plane, down, across}; }
  Block transposed() const { return {first, plane, across, down}; }
};

constexpr std::size_t padded(std::size_t columns) { return (columns + 3) / 4 * 4; }

struct Product {
  bool is_complex = false;
  std::size_t rows = 0;
  std::size_t depth = 0;
  std::size_t columns = 0;  ///< 1, or `padded`.
};

/// out = base + a b, where `base` may be null or `out`. Only `a` may have gaps within its rows.
void multiply(const Product& shape, const Block& out, const Block* base, const Block& a,
              const Block& b);

/// Replaces a square matrix by minus its inverse, with the pivots on the diagonal. Rows are padded.
void invert_negated(const Block& matrix, std::size_t side, bool is_complex);

}  // namespace saltus::linalg
