#include "ode/methods/combine.hpp"

#include <array>

namespace saltus::ode {
namespace {

// Several sums at once hide the latency of each.
template <std::size_t Width, std::size_t Count>
void combine_columns(std::size_t& at, double* out, const double* base, double scale,
                     std::span<const Term> terms, const double* table, std::size_t length) {
  for (; at + Width * Count <= length; at += Width * Count) {
    typename Packed<Width>::type sums[Count] = {};
    for (const Term& term : terms) {
      const double* const row = table + term.row * length + at;
      for (std::size_t k = 0; k < Count; ++k)
        sums[k] += term.weight * pack_at<Width>(row + k * Width);
    }
    for (std::size_t k = 0; k < Count; ++k) {
      const std::size_t place = at + k * Width;
      pack_at<Width>(out + place) =
          base != nullptr ? pack_at<Width>(base + place) + scale * sums[k] : scale * sums[k];
    }
  }
}

template <std::size_t Width, std::size_t Rows>
void mix_columns(std::size_t& at, double* out, const double* base, double scale,
                 const double* matrix, const double* table, std::size_t length) {
  for (; at + Width <= length; at += Width) {
    typename Packed<Width>::type column[Rows];
    for (std::size_t j = 0; j < Rows; ++j) column[j] = pack_at<Width>(table + j * length + at);
    for (std::size_t i = 0; i < Rows; ++i) {
      auto sum = matrix[i * Rows] * column[0];
      for (std::size_t j = 1; j < Rows; ++j) sum += matrix[i * Rows + j] * column[j];
      const std::size_t place = i * length + at;
      pack_at<Width>(out + place) =
          base != nullptr ? pack_at<Width>(base + place) + scale * sum : scale * sum;
    }
  }
}

template <std::size_t Rows>
void mix_rows(double* out, const double* base, double scale, const double* matrix,
              const double* table, std::size_t length) {
  std::size_t at = 0;
  mix_columns<4, Rows>(at, out, base, scale, matrix, table, length);
  mix_columns<1, Rows>(at, out, base, scale, matrix, table, length);
}

double step_tolerance(const Tolerance& tolerance, std::size_t i, double from, double to) {
  return tolerance.at(i, 0.5 * (std::abs(from) + std::abs(to)));
}

template <std::size_t Width, std::size_t Stride = Width>
double lane_norm(const double* error, const Carried& from, const Carried& to,
                 const double* tangents, const Tolerance& tolerance) {
  typename Packed<Width>::type sums{};
  for (std::size_t i = 0; i < from.size(); ++i) {
    const auto tangent = pack_at<Width>(tangents + i * Stride);
    const auto size = tangent < 0 ? -tangent : tangent;
    const double own = step_tolerance(tolerance, i, from[i], to[i]);
    const auto ratio = pack_at<Width>(error + i * Stride) / tolerance.of_tangent(own, size);
    sums += ratio * ratio;
  }
  std::array<double, Width> lanes{};
  pack_at<Width>(lanes.data()) = sums;
  double largest = 0;
  for (const double lane : lanes) largest = worse(largest, lane);
  return largest;
}

}  // namespace

SALTUS_VECTORISED void combine(double* out, const double* base, double scale,
                               std::span<const Term> terms, const double* table,
                               std::size_t length) {
  std::size_t at = 0;
  combine_columns<4, 6>(at, out, base, scale, terms, table, length);
  combine_columns<4, 2>(at, out, base, scale, terms, table, length);
  combine_columns<4, 1>(at, out, base, scale, terms, table, length);
  combine_columns<1, 1>(at, out, base, scale, terms, table, length);
}

SALTUS_VECTORISED void mix(double* out, const double* base, double scale, const double* matrix,
                           std::size_t rows, const double* table, std::size_t length) {
  if (rows == 5) return mix_rows<5>(out, base, scale, matrix, table, length);
  if (rows == 3) return mix_rows<3>(out, base, scale, matrix, table, length);
  mix_rows<1>(out, base, scale, matrix, table, length);
}

SALTUS_VECTORISED double value_norm(const double* error, const Carried& from, const Carried& to,
                                    const Tolerance& tolerance) {
  const std::size_t size = from.size();
  Pack4 sums{};
  std::size_t i = 0;
  for (; i + 4 <= size; i += 4) {
    const Pack4 a = pack_at<4>(from.values() + i), b = pack_at<4>(to.values() + i);
    const Pack4 allowed = pack_at<4>(tolerance.absolute.data() + i) +
                          0.5 * tolerance.relative * ((a < 0 ? -a : a) + (b < 0 ? -b : b));
    const Pack4 ratio = pack_at<4>(error + i) / allowed;
    sums += ratio * ratio + 0.0 * b;  // An infinite end would otherwise hide its own error.
  }
  double sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  for (; i < size; ++i) {
    const double ratio = error[i] / step_tolerance(tolerance, i, from[i], to[i]);
    sum += ratio * ratio + 0.0 * to[i];
  }
  return sum;
}

SALTUS_VECTORISED double tangent_norm(const double* error, const Carried& from, const Carried& to,
                                      std::size_t block, std::size_t width,
                                      const Tolerance& tolerance) {
  if (width == 8) {
    return worse(lane_norm<4, 8>(error, from, to, to.block(block), tolerance),
                 lane_norm<4, 8>(error + 4, from, to, to.block(block) + 4, tolerance));
  }
  if (width == 4) return lane_norm<4>(error, from, to, to.block(block), tolerance);
  return lane_norm<1>(error, from, to, to.block(block), tolerance);
}

}  // namespace saltus::ode
