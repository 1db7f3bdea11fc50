// Highway compiles this file once per instruction set.
#include "surrogate/kernels.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <type_traits>
#include <utility>

#include "base/instruction_sets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "surrogate/kernels.cpp"
#include <hwy/foreach_target.h>  // NOLINT(bugprone-suspicious-include)
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace saltus::surrogate::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<double, row_multiple>;
using Vector = hn::Vec<Tag>;
constexpr Tag tag;
constexpr std::size_t lanes = hn::MaxLanes(tag);

// A tile's sums stay in registers, beside one row of a panel and one factor.
constexpr std::size_t tile_vectors = 3;
constexpr std::size_t tile_rows = HWY_TARGET == HWY_AVX3 ? 9 : HWY_TARGET == HWY_NEON ? 7 : 4;

/// The size of the next of as few and as equal pieces as can be.
constexpr std::size_t next_piece(std::size_t left, std::size_t largest) {
  const std::size_t pieces = (left + largest - 1) / largest;
  return (left + pieces - 1) / pieces;
}

// AMD's cores have two adders beside their two multipliers, which a plain product leaves idle.
// Winograd's identity (IEEE Trans. Comput. C-17 (1968) 693) trades a product for two sums:
//
//     x a + y b = (x + b) (y + a) - x y - a b
//
// Taking two terms of every three so keeps all four units busy. It loses digits unless the factors
// and the weights are of like size.
constexpr bool can_pair = HWY_TARGET == HWY_AVX3;
constexpr std::size_t paired_rows = 6;

// Weights may be kept in single precision where tiles share the widening among many rows.
constexpr bool can_widen = HWY_TARGET == HWY_AVX3;

bool pairing_pays([[maybe_unused]] const double* matrix, [[maybe_unused]] std::size_t rows,
                  [[maybe_unused]] std::size_t columns) {
#if HWY_TARGET == HWY_AVX3
  const auto is_large = [](double weight) { return std::abs(weight) > 8; };
  return __builtin_cpu_is("amd") && rows >= 48 && columns >= 48 &&
         std::none_of(matrix, matrix + rows * columns, is_large);
#else
  return false;
#endif
}

Panels pack(const double* matrix, std::size_t rows, std::size_t columns, std::size_t row_stride,
            std::size_t column_stride, bool is_bounded) {
  Panels panels{rows, padded(columns)};
  if (is_bounded && pairing_pays(matrix, rows, columns)) {
    panels.pair_sums.resize(panels.columns);
    for (std::size_t i = 0; i < rows / 3; ++i) {
      for (std::size_t j = 0; j < columns; ++j) {
        const double* const weight = matrix + i * row_stride + j * column_stride;
        panels.pair_sums[j] += weight[0] * weight[rows / 3 * row_stride];
      }
    }
  }
  const auto fill = [&](auto& numbers) {
    numbers.resize(rows * panels.columns);
    for (std::size_t first = 0, width = 0; first < columns; first += width) {
      width = next_piece((panels.columns - first) / lanes, tile_vectors) * lanes;
      for (std::size_t i = 0; i < rows; ++i) {
        auto* const row = numbers.data() + first * rows + i * width;
        for (std::size_t j = 0; j < std::min(width, columns - first); ++j) {
          row[j] = static_cast<std::remove_pointer_t<decltype(row)>>(
              matrix[i * row_stride + (first + j) * column_stride]);
        }
      }
    }
  };
  const auto is_single = [](double x) {
    return std::abs(x) <= std::numeric_limits<float>::max() && static_cast<float>(x) == x;
  };
  // Widening would occupy the adders that paired products need.
  if (can_widen && panels.pair_sums.empty() &&
      std::all_of(matrix, matrix + rows * columns, is_single)) {
    fill(panels.singles);
  } else {
    fill(panels.doubles);
  }
  return panels;
}

HWY_INLINE Vector load(const double* numbers) { return hn::LoadU(tag, numbers); }
HWY_INLINE Vector load(const float* numbers) {
  return hn::PromoteTo(tag, hn::LoadU(hn::Rebind<float, Tag>(), numbers));
}
HWY_INLINE Vector all(double number) { return hn::Set(tag, number); }

/// Some rows times one panel.
template <class Weight>
struct Tile {
  const double* in;
  std::size_t depth;
  const Weight* panel;
  const double* bias;
  double* out;
  std::size_t out_stride;
  const double* row_pairs;  ///< The sums of x y, and of a b, if products are paired.
  const double* column_pairs;
};

template <class Weight, bool Paired, std::size_t Rows, std::size_t Vectors>
void multiply_tile(const Tile<Weight>& tile) {
  constexpr std::size_t width = Vectors * lanes;
  const std::size_t in_stride = padded(tile.depth), third = Paired ? tile.depth / 3 : 0;
  Vector sums[Rows][Vectors];
  SALTUS_UNROLLED(std::size_t v = 0; v < Vectors; ++v) {
    Vector start = tile.bias != nullptr ? load(tile.bias + v * lanes) : hn::Zero(tag);
    if constexpr (Paired) start = hn::Sub(start, load(tile.column_pairs + v * lanes));
    SALTUS_UNROLLED(std::size_t r = 0; r < Rows; ++r) {
      sums[r][v] = Paired ? hn::Sub(start, all(tile.row_pairs[r])) : start;
    }
  }
  const double* in = tile.in + 2 * third;
  const Weight* panel = tile.panel + 2 * third * width;
  for (std::size_t k = 0; k < tile.depth - 2 * third; ++k, ++in, panel += width) {
    Vector a[Vectors], b[Vectors];
    if (Paired && k < third) {
      SALTUS_UNROLLED(std::size_t v = 0; v < Vectors; ++v) {
        a[v] = load(panel - 2 * third * width + v * lanes);
        b[v] = load(panel - third * width + v * lanes);
      }
      SALTUS_UNROLLED(std::size_t r = 0; r < Rows; ++r) {
        const Vector x = all(*(in + r * in_stride - 2 * third)),
                     y = all(*(in + r * in_stride - third));
        SALTUS_UNROLLED(std::size_t v = 0; v < Vectors; ++v) {
          sums[r][v] = hn::MulAdd(hn::Add(x, b[v]), hn::Add(y, a[v]), sums[r][v]);
        }
      }
    }
    SALTUS_UNROLLED(std::size_t v = 0; v < Vectors; ++v) a[v] = load(panel + v * lanes);
    SALTUS_UNROLLED(std::size_t r = 0; r < Rows; ++r) {
      const Vector x = all(in[r * in_stride]);
      SALTUS_UNROLLED(std::size_t v = 0; v < Vectors; ++v)
      sums[r][v] = hn::MulAdd(x, a[v], sums[r][v]);
    }
  }
  SALTUS_UNROLLED(std::size_t r = 0; r < Rows; ++r) {
    SALTUS_UNROLLED(std::size_t v = 0; v < Vectors; ++v) {
      hn::StoreU(sums[r][v], tag, tile.out + r * tile.out_stride + v * lanes);
    }
  }
}

template <class Weight, bool Paired, std::size_t... Index>
constexpr auto tiles_of(std::index_sequence<Index...> /*shapes*/) {
  return std::array{
      &multiply_tile<Weight, Paired, Index / tile_vectors + 1, Index % tile_vectors + 1>...};
}

double sum_of_pairs(const double* row, std::size_t third) {
  Vector sum = hn::Zero(tag);
  for (std::size_t k = 0; k < third; k += lanes) {
    const Vector products = hn::Mul(load(row + k), load(row + third + k));
    sum = hn::Add(sum, hn::IfThenElseZero(hn::FirstN(tag, std::min(lanes, third - k)), products));
  }
  return hn::GetLane(hn::SumOfLanes(tag, sum));
}

// There is a tile of every shape, so no batch size wastes work on padding.
template <bool Paired, class Weight>
void multiply_panels(const double* in, std::size_t count, const Panels& matrix,
                     const Weight* weights, const double* bias, double* out) {
  constexpr std::size_t most_rows = Paired ? paired_rows : tile_rows;
  static constexpr auto tiles =
      tiles_of<Weight, Paired>(std::make_index_sequence<most_rows * tile_vectors>());
  const std::size_t in_stride = padded(matrix.rows);
  std::array<double, Paired ? block_rows : 1> row_pairs{};
  for (std::size_t row = 0; Paired && row < count; ++row) {
    row_pairs[row] = sum_of_pairs(in + row * in_stride, matrix.rows / 3);
  }
  for (std::size_t first = 0, vectors = 0; first < matrix.columns; first += vectors * lanes) {
    vectors = next_piece((matrix.columns - first) / lanes, tile_vectors);
    for (std::size_t row = 0, rows = 0; row < count; row += rows) {
      rows = next_piece(count - row, most_rows);
      tiles[(rows - 1) * tile_vectors + vectors - 1](
          {in + row * in_stride, matrix.rows, weights + first * matrix.rows,
           bias != nullptr ? bias + first : nullptr, out + row * matrix.columns + first,
           matrix.columns, Paired ? &row_pairs[row] : nullptr,
           Paired ? &matrix.pair_sums[first] : nullptr});
    }
  }
}

void multiply(const double* in, std::size_t count, const Panels& matrix, const double* bias,
              double* out) {
  if (!matrix.pair_sums.empty()) {
    multiply_panels<can_pair>(in, count, matrix, matrix.doubles.data(), bias, out);
  } else if (matrix.singles.empty()) {
    multiply_panels<false>(in, count, matrix, matrix.doubles.data(), bias, out);
  } else if constexpr (can_widen) {
    multiply_panels<false>(in, count, matrix, matrix.singles.data(), bias, out);
  }
}

/// exp(x) = power * (1 + rest), where `power` is a power of 2.
struct Exponential {
  Vector power;
  Vector rest;
};

// For |x| up to 708. With x = n log 2 + r, rest = r + r^2 q(r), where q is Taylor's series
// economised by Chebyshev polynomials on |r| <= log 2 / 2. Its error is 1e-16.
HWY_INLINE Exponential exponential(Vector x) {
  constexpr double q[] = {0.5000000000000001,     0.1666666666666667,   0.04166666666662413,
                          0.008333333333326136,   0.001388888891721154, 0.00019841269874817515,
                          2.4801521299750923e-05, 2.75572554044176e-06, 2.7620086491464514e-07,
                          2.5105215165649368e-08};
  // Adding this rounds to a whole number, and leaves the exponent of 2^n in the lowest bits.
  const Vector shift = all(0x1.8p52 + 1023);
  const Vector shifted = hn::MulAdd(x, all(std::numbers::log2e), shift);
  const Vector n = hn::Sub(shifted, shift);
  const Vector r = hn::NegMulAdd(n, all(1.90821492927058770002e-10),
                                 hn::NegMulAdd(n, all(6.93147180369123816490e-01), x));
  const Vector square = hn::Mul(r, r);
  Vector even = all(q[8]);
  Vector odd = all(q[9]);
  for (std::size_t k = 8; k > 0; k -= 2) {
    even = hn::MulAdd(even, square, all(q[k - 2]));
    odd = hn::MulAdd(odd, square, all(q[k - 1]));
  }
  const auto bits = hn::BitCast(hn::RebindToUnsigned<Tag>(), shifted);
  return {hn::BitCast(tag, hn::ShiftLeft<52>(bits)),
          hn::MulAdd(hn::MulAdd(odd, r, even), square, r)};
}

/// Unlike Min, it keeps a NaN on every target.
HWY_INLINE Vector at_most(Vector x, double limit) {
  return hn::IfThenElse(hn::Gt(x, all(limit)), all(limit), x);
}

template <Activation Kind>
HWY_INLINE Vector value_of(Vector x) {
  if constexpr (Kind == Activation::relu) {
    return hn::IfThenZeroElse(hn::Lt(x, hn::Zero(tag)), x);
  } else if constexpr (Kind == Activation::sigmoid) {
    const Exponential e = exponential(hn::CopySign(at_most(hn::Abs(x), 708), hn::Neg(x)));
    return hn::Div(all(1), hn::Add(hn::MulAdd(e.power, e.rest, e.power), all(1)));
  } else {
    // tanh x = g / (g + 2) with g = exp(2 x) - 1, which has no cancellation for x >= 0.
    const Vector size = at_most(hn::Abs(x), 20);
    const Exponential e = exponential(hn::Add(size, size));
    const Vector g = hn::MulAdd(e.power, e.rest, hn::Sub(e.power, all(1)));
    return hn::CopySignToAbs(hn::Div(g, hn::Add(g, all(2))), x);
  }
}

template <Activation Kind>
HWY_INLINE Vector slope_at(Vector value) {
  if constexpr (Kind == Activation::relu) {
    return hn::IfThenElse(hn::Gt(value, hn::Zero(tag)), all(1), value);
  } else if constexpr (Kind == Activation::sigmoid) {
    return hn::NegMulAdd(value, value, value);
  } else {
    return hn::NegMulAdd(value, value, all(1));
  }
}

template <Activation Kind>
void activate_as(double* numbers, std::size_t count) {
  // One value is a long chain of dependent steps, so several are in flight at once.
  constexpr std::size_t together = 4;
  std::size_t i = 0;
  for (; i + together * lanes <= count; i += together * lanes) {
    Vector values[together];
    SALTUS_UNROLLED(std::size_t k = 0; k < together; ++k)
    values[k] = value_of<Kind>(load(numbers + i + k * lanes));
    SALTUS_UNROLLED(std::size_t k = 0; k < together; ++k)
    hn::StoreU(values[k], tag, numbers + i + k * lanes);
  }
  for (; i < count; i += lanes) {
    hn::StoreU(value_of<Kind>(load(numbers + i)), tag, numbers + i);
  }
}

void activate(Activation activation, double* numbers, std::size_t count) {
  if (activation == Activation::relu) activate_as<Activation::relu>(numbers, count);
  if (activation == Activation::sigmoid) activate_as<Activation::sigmoid>(numbers, count);
  if (activation == Activation::tanh) activate_as<Activation::tanh>(numbers, count);
}

template <Activation Kind>
void chain_as(const double* values, const std::size_t* points, std::size_t count, std::size_t width,
              double* rows) {
  for (std::size_t r = 0; r < count; ++r, rows += width) {
    const double* const at = values + points[r] * width;
    for (std::size_t i = 0; i < width; i += lanes) {
      hn::StoreU(hn::Mul(load(rows + i), slope_at<Kind>(load(at + i))), tag, rows + i);
    }
  }
}

void chain(Activation activation, const double* values, const std::size_t* points,
           std::size_t count, std::size_t width, double* rows) {
  using enum Activation;
  if (activation == relu) chain_as<relu>(values, points, count, width, rows);
  if (activation == sigmoid) chain_as<sigmoid>(values, points, count, width, rows);
  if (activation == tanh) chain_as<tanh>(values, points, count, width, rows);
}

const Kernels* target_kernels() {
  static constexpr Kernels kernels{pack, multiply, activate, chain};
  return &kernels;
}

}  // namespace
}  // namespace saltus::surrogate::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace saltus::surrogate {

std::vector<const Kernels*> supported_kernels() {
  std::vector<const Kernels*> kernels;
  for (const auto version : SALTUS_SUPPORTED_VERSIONS(target_kernels)) kernels.push_back(version());
  return kernels;
}

}  // namespace saltus::surrogate
#endif
