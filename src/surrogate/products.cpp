// Highway compiles this file once per instruction set.
#include "surrogate/products.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/instruction_sets.hpp"
#include "surrogate/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "surrogate/products.cpp"
#include <hwy/foreach_target.h>  // NOLINT(bugprone-suspicious-include)
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace saltus::surrogate::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<double, row_multiple>;
constexpr Tag tag;
constexpr std::size_t lanes = hn::MaxLanes(tag);
constexpr std::size_t tile_rows = 6,
                      tile_vectors = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_NEON ? 4 : 2;

template <std::size_t Rows, std::size_t Vectors>
void multiply_tile(const Product& product, std::size_t row, std::size_t column) {
  const std::size_t width = product.columns, stride = product.row_stride;
  double* const target = product.sums + row * width + column;
  hn::Vec<Tag> sums[Rows][Vectors];
  SALTUS_UNROLLED(std::size_t r = 0; r < Rows; ++r) {
    const double* const first =
        product.start != nullptr ? product.start + column : target + r * width;
    SALTUS_UNROLLED(std::size_t v = 0; v < Vectors; ++v)
    sums[r][v] = hn::LoadU(tag, first + v * lanes);
  }
  const double *left = product.left + row * stride, *right = product.right + column;
  for (std::size_t k = product.depth; k > 0; --k, left += product.depth_stride, right += width) {
    hn::Vec<Tag> line[Vectors];
    SALTUS_UNROLLED(std::size_t v = 0; v < Vectors; ++v)
    line[v] = hn::LoadU(tag, right + v * lanes);
    SALTUS_UNROLLED(std::size_t r = 0; r < Rows; ++r) {
      const auto factor = hn::Set(tag, left[r * stride]);
      SALTUS_UNROLLED(std::size_t v = 0; v < Vectors; ++v)
      sums[r][v] = hn::MulAdd(factor, line[v], sums[r][v]);
    }
  }
  SALTUS_UNROLLED(std::size_t r = 0; r < Rows; ++r) {
    SALTUS_UNROLLED(std::size_t v = 0; v < Vectors; ++v)
    hn::StoreU(sums[r][v], tag, target + r * width + v * lanes);
  }
}

template <std::size_t... Index>
constexpr auto tiles_of(std::index_sequence<Index...> /*shapes*/) {
  return std::array{&multiply_tile<Index / tile_vectors + 1, Index % tile_vectors + 1>...};
}

void multiply(const Product& product) {
  static constexpr auto tiles = tiles_of(std::make_index_sequence<tile_rows * tile_vectors>());
  for (std::size_t column = 0; column < product.columns; column += tile_vectors * lanes) {
    const std::size_t vectors = std::min(tile_vectors, (product.columns - column) / lanes);
    for (std::size_t row = 0; row < product.rows; row += tile_rows)
      tiles[(std::min(tile_rows, product.rows - row) - 1) * tile_vectors + vectors - 1](
          product, row, column);
  }
}

}  // namespace
}  // namespace saltus::surrogate::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace saltus::surrogate {

std::vector<Multiplier> supported_multipliers() { return SALTUS_SUPPORTED_VERSIONS(multiply); }

}  // namespace saltus::surrogate
#endif
