// Products of matrices that change with every call, and so are not worth packing.
#pragma once

#include <cstddef>
#include <vector>

namespace saltus::surrogate {

/// sums += left * right. The last two lie by rows, whose length `columns` is padded.
struct Product {
  const double* left;
  std::size_t row_stride, depth_stride;  ///< Of `left`.
  const double* right;
  double* sums;
  std::size_t rows, depth, columns;
  const double* start = nullptr;  ///< A row that takes the place of each of `sums` beforehand.
};

using Multiplier = void (*)(const Product&);

/// Those that this machine can run, the fastest first.
std::vector<Multiplier> supported_multipliers();

}  // namespace saltus::surrogate
