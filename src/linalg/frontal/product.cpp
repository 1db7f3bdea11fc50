#include "linalg/frontal/product.hpp"

#include <complex>

#include "base/vector.hpp"

namespace saltus::linalg {
namespace {

struct Operands {
  const Product& shape;
  const Block& out;
  const Block* base;
  const Block& a;
  const Block& b;
};

// The sums of `Rows` rows and `Packs` packs stay in registers.
template <bool Complex, std::size_t Width, std::size_t Packs, std::size_t Rows>
void multiply_tile(const Operands& x, std::size_t row, std::size_t column) {
  using Pack = typename Packed<Width>::type;
  Pack real[Rows][Packs] = {}, imaginary[Rows][Packs] = {};
  const double* a = x.a.at(row);
  const double* b = x.b.first + column;
  for (std::size_t k = 0; k < x.shape.depth; ++k, a += x.a.across, b += x.b.down) {
    for (std::size_t i = 0; i < Rows; ++i) {
      const double* const entry = a + i * x.a.down;
      for (std::size_t j = 0; j < Packs; ++j) {
        const Pack right = pack_at<Width>(b + j * Width);
        real[i][j] += *entry * right;
        if constexpr (Complex) {
          const Pack right_imaginary = pack_at<Width>(b + j * Width + x.b.plane);
          imaginary[i][j] += *entry * right_imaginary;
          real[i][j] -= entry[x.a.plane] * right_imaginary;
          imaginary[i][j] += entry[x.a.plane] * right;
        }
      }
    }
  }
  const Block out = x.out, base = x.base != nullptr ? *x.base : Block{};
#pragma GCC unroll 4
  for (std::size_t i = 0; i < Rows; ++i) {
#pragma GCC unroll 2
    for (std::size_t j = 0; j < Packs; ++j) {
      if (base.first != nullptr) {
        const double* const from = base.at(row + i) + column + j * Width;
        real[i][j] += pack_at<Width>(from);
        if constexpr (Complex) imaginary[i][j] += pack_at<Width>(from + base.plane);
      }
      double* const to = out.at(row + i) + column + j * Width;
      pack_at<Width>(to) = real[i][j];
      if constexpr (Complex) pack_at<Width>(to + out.plane) = imaginary[i][j];
    }
  }
}

template <bool Complex, std::size_t Width, std::size_t Rows>
void multiply_rows(const Operands& x, std::size_t& row) {
  for (; row + Rows <= x.shape.rows; row += Rows) {
    std::size_t column = 0;
    if constexpr (!Complex && Width > 1) {
      for (; column + 2 * Width <= x.shape.columns; column += 2 * Width) {
        multiply_tile<Complex, Width, 2, Rows>(x, row, column);
      }
    }
    for (; column < x.shape.columns; column += Width) {
      multiply_tile<Complex, Width, 1, Rows>(x, row, column);
    }
  }
}

template <bool Complex, std::size_t Width>
void multiply_all(const Operands& x) {
  std::size_t row = 0;
  multiply_rows<Complex, Width, 4>(x, row);
  multiply_rows<Complex, Width, 2>(x, row);
  multiply_rows<Complex, Width, 1>(x, row);
}

// The sweep operator, on each pivot in turn.
template <bool Complex>
void sweep(const Block& matrix, std::size_t side) {
  using Number = std::complex<double>;
  const std::size_t plane = matrix.plane;
  const auto take = [&](double* entry, double left) {
    const Number old(*entry, Complex ? entry[plane] : 0);
    *entry = left;
    if constexpr (Complex) entry[plane] = 0;
    return old;
  };
  // to = keep * to + factor * from
  const auto add_row = [&](double* to, double keep, Number factor, const double* from) {
    for (std::size_t j = 0; j < side; j += 4) {
      const Pack4 real = pack_at<4>(from + j);
      Pack4 sum = keep * pack_at<4>(to + j) + factor.real() * real;
      if constexpr (Complex) {
        const Pack4 imaginary = pack_at<4>(from + j + plane);
        sum -= factor.imag() * imaginary;
        pack_at<4>(to + j + plane) =
            keep * pack_at<4>(to + j + plane) + factor.real() * imaginary + factor.imag() * real;
      }
      pack_at<4>(to + j) = sum;
    }
  };
  for (std::size_t k = 0; k < side; ++k) {
    const Number pivot = take(matrix.at(k, k), -1);
    const Number inverse = Complex ? std::conj(pivot) / std::norm(pivot) : 1 / pivot.real();
    add_row(matrix.at(k), 0, inverse, matrix.at(k));
    for (std::size_t i = 0; i < side; ++i) {
      if (i != k) add_row(matrix.at(i), 1, -take(matrix.at(i, k), 0), matrix.at(k));
    }
  }
}

}  // namespace

SALTUS_VECTORISED void multiply(const Product& shape, const Block& out, const Block* base,
                                const Block& a, const Block& b) {
  const Operands x{shape, out, base, a, b};
  if (shape.columns == 1) {
    return shape.is_complex ? multiply_all<true, 1>(x) : multiply_all<false, 1>(x);
  }
  return shape.is_complex ? multiply_all<true, 4>(x) : multiply_all<false, 4>(x);
}

SALTUS_VECTORISED void invert_negated(const Block& matrix, std::size_t side, bool is_complex) {
  return is_complex ? sweep<true>(matrix, side) : sweep<false>(matrix, side);
}

}  // namespace saltus::linalg
