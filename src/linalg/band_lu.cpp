// Gaussian elimination of a band with row pivoting (Golub and Van Loan, Matrix Computations,
// section 4.3). The border is carried along, and its Schur complement is factored as a dense
// matrix.
//
// The band is stored by columns, skewed so that entry (i, j) lies at j * stride + i. A row then has
// the same place within its pack in every column, and all loops run over whole aligned packs.
// Columns of L are left unscaled.
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "base/vector.hpp"
#include "linalg/lu.hpp"

namespace saltus::linalg {
namespace {

constexpr std::size_t lanes = 4;
constexpr Pack4 lane_numbers = {0, 1, 2, 3};

constexpr std::size_t round_down(std::size_t n) { return n / lanes * lanes; }
constexpr std::size_t round_up(std::size_t n) { return round_down(n + lanes - 1); }

/// The numbers of a block lie at start + column * stride + row.
struct Block {
  std::size_t start = 0;
  std::size_t stride = 0;
};

/// What one step of the elimination did.
struct Step {
  double inverse_pivot = 0;
  std::size_t swap = 0;
  std::size_t top = 0;  ///< The column is zero outside rows [top, end).
  std::size_t end = 0;
};

struct Factors {
  std::size_t size = 0;  ///< Of the band alone.
  std::size_t lower = 0;
  std::size_t upper = 0;
  std::size_t border = 0;
  Block band;
  Block right;   ///< The border's columns, beside the band.
  Block bottom;  ///< The border's rows, in all columns.
  Array numbers;
  std::vector<Step> steps;
  Array work;  ///< A column of the band, and then one of the border.

  double* column(Block block, std::size_t j) {
    return numbers.data() + block.start + j * block.stride;
  }
  double* border_work() { return work.data() + right.stride; }
};

struct Strided {
  double* numbers = nullptr;
  std::size_t stride = 0;
};

template <std::size_t Packs>
void subtract_packs(double* target, std::size_t stride, const double* column, Strided row,
                    std::size_t columns) {
  Pack4 held[Packs];
  for (std::size_t p = 0; p < Packs; ++p) held[p] = pack_at<lanes>(column + p * lanes);
  for (std::size_t j = 0; j < columns; ++j, target += stride) {
    const double factor = row.numbers[j * row.stride];
    for (std::size_t p = 0; p < Packs; ++p) pack_at<lanes>(target + p * lanes) -= factor * held[p];
  }
}

/// Subtracts the outer product of `column` and `row` from rows [first, end), in whole packs.
void subtract_product(Strided target, const double* column, std::size_t first, std::size_t end,
                      Strided row, std::size_t columns) {
  for (std::size_t i = first; i < end; i += 4 * lanes) {
    double* const corner = target.numbers + i;
    if (end - i > 3 * lanes) {
      subtract_packs<4>(corner, target.stride, column + i, row, columns);
    } else if (end - i > 2 * lanes) {
      subtract_packs<3>(corner, target.stride, column + i, row, columns);
    } else if (end - i > lanes) {
      subtract_packs<2>(corner, target.stride, column + i, row, columns);
    } else {
      subtract_packs<1>(corner, target.stride, column + i, row, columns);
    }
  }
}

/// The sum of magnitudes in rows [first, end). The rest of the last pack must be zero.
double column_size(const double* column, std::size_t first, std::size_t end) {
  const Pack4 zero = {};
  Pack4 sum = pack_at<lanes>(column + round_down(first));
  sum = lane_numbers < static_cast<double>(first % lanes) ? zero : sum;
  sum = sum < 0 ? -sum : sum;
  for (std::size_t i = round_down(first) + lanes; i < end; i += lanes) {
    const Pack4 pack = pack_at<lanes>(column + i);
    sum += pack < 0 ? -pack : pack;
  }
  return (sum[0] + sum[1]) + (sum[2] + sum[3]);
}

double row_size(Strided row, std::size_t columns) {
  double largest = 0;
  for (std::size_t j = 0; j < columns; ++j) {
    largest = std::max(largest, std::abs(row.numbers[j * row.stride]));
  }
  return largest;
}

// As in dense_lu, the diagonal stays if it is large for its column or its row. That also keeps the
// band from widening.
std::size_t choose_pivot(Factors& f, std::size_t k, std::size_t end, std::size_t reach,
                         double size) {
  constexpr double threshold = 0.1;
  double* const column = f.column(f.band, k);
  const double diagonal = std::abs(column[k]);
  if (diagonal > threshold * size) return k;
  if (diagonal > threshold * row_size({column + k, f.band.stride}, reach - k)) return k;
  std::size_t best = k;
  for (std::size_t i = k + 1; i < end; ++i) {
    if (std::abs(column[i]) > std::abs(column[best])) best = i;
  }
  return diagonal > threshold * std::abs(column[best]) ? k : best;
}

void swap_rows(Strided block, std::size_t columns, std::size_t a, std::size_t b) {
  for (std::size_t j = 0; j < columns; ++j) {
    std::swap(block.numbers[j * block.stride + a], block.numbers[j * block.stride + b]);
  }
}

/// False if a row of the border would be a far better pivot.
bool eliminate_border(Factors& f, std::size_t k, std::size_t columns) {
  constexpr double tolerated_growth = 1e10;
  const Step& step = f.steps[k];
  const Strided beside{f.column(f.right, 0) + k, f.right.stride};
  const double* const below = f.column(f.bottom, k);
  const double growth = (column_size(below, 0, f.border) * step.inverse_pivot) *
                        (row_size(beside, f.border) * step.inverse_pivot);
  if (!(growth < tolerated_growth)) return false;
  double* const multipliers = f.border_work();
  for (std::size_t i = 0; i < f.border; i += lanes) {
    pack_at<lanes>(multipliers + i) = pack_at<lanes>(below + i) * step.inverse_pivot;
  }
  subtract_product({f.column(f.right, 0), f.right.stride}, f.work.data(), round_down(k + 1),
                   step.end, beside, f.border);
  subtract_product({f.column(f.bottom, k + 1), f.bottom.stride}, multipliers, 0, f.border,
                   {f.column(f.band, k + 1) + k, f.band.stride}, columns);
  subtract_product({f.column(f.bottom, f.size), f.bottom.stride}, multipliers, 0, f.border, beside,
                   f.border);
  return true;
}

SALTUS_VECTORISED bool eliminate(Factors& f) {
  const std::size_t n = f.size;
  const std::size_t stride = f.band.stride;
  double* const multipliers = f.work.data();
  std::size_t reach = 0;  // No pivot row so far has an entry in this column or beyond.
  for (std::size_t k = 0; k < n; ++k) {
    const auto extend = [&](std::size_t row) {
      for (; reach < std::min(n, row + f.upper + 1); ++reach) f.steps[reach].top = k;
    };
    Step& step = f.steps[k];
    double* const column = f.column(f.band, k);
    std::size_t end = std::min(n, k + f.lower + 1);
    const double size = column_size(column, k, end);
    if (!(size > 0 && std::isfinite(size))) return false;
    while (column[end - 1] == 0) --end;
    step.end = end;
    extend(k);
    step.swap = choose_pivot(f, k, end, reach, size);
    if (step.swap != k) {
      extend(step.swap);
      swap_rows({column, stride}, reach - k, k, step.swap);
      swap_rows({f.column(f.right, 0), f.right.stride}, f.border, k, step.swap);
    }
    const double inverse = step.inverse_pivot = 1 / column[k];
    if (!std::isfinite(inverse)) return false;

    // The next row is always updated, so that a NaN in this one reaches a later pivot.
    end = std::max(end, k + 2);
    const std::size_t first = round_down(k + 1);
    const Pack4 head = pack_at<lanes>(column + first) * inverse;
    pack_at<lanes>(multipliers + first) =
        lane_numbers < static_cast<double>(k + 1 - first) ? Pack4{} : head;
    for (std::size_t i = first + lanes; i < end; i += lanes) {
      pack_at<lanes>(multipliers + i) = pack_at<lanes>(column + i) * inverse;
    }
    const Strided row{column + stride + k, stride};
    std::size_t columns = reach - k - 1;
    while (columns > 0 && row.numbers[(columns - 1) * stride] == 0) --columns;
    subtract_product({column + stride, stride}, multipliers, first, end, row, columns);
    if (f.border > 0 && !eliminate_border(f, k, columns)) return false;
  }
  return true;
}

/// Rows [first, end) of `x` lose `column` times `lead`. With one side, whole packs do.
template <std::size_t Width, class Lead>
void subtract_column(double* x, const double* column, std::size_t first, std::size_t end,
                     const Lead& lead) {
  if constexpr (Width == 1) {
    for (std::size_t i = round_down(first); i < end; i += lanes) {
      pack_at<lanes>(x + i) -= pack_at<lanes>(column + i) * lead;
    }
  } else {
    for (std::size_t i = first; i < end; ++i) pack_at<Width>(x + i * Width) -= column[i] * lead;
  }
}

// Whole packs spoil rows that are finished. So a single side is worked on in a padded copy, and
// each row goes back to `x` when it is done.
template <std::size_t Width>
void substitute(Factors& f, Lu& corner, double* x) {
  const std::size_t n = f.size;
  double* const tail = x + n * Width;
  double* const rest = Width == 1 ? f.work.data() : x;
  double* const rest_of_tail = Width == 1 ? f.border_work() : tail;
  if constexpr (Width == 1) {
    std::copy_n(x, n, rest);
    std::copy_n(tail, f.border, rest_of_tail);
  }
  for (std::size_t k = 0; k < n; ++k) {
    const Step& step = f.steps[k];
    auto lead = pack_at<Width>(rest + step.swap * Width);
    if (step.swap != k) pack_at<Width>(rest + step.swap * Width) = pack_at<Width>(rest + k * Width);
    pack_at<Width>(x + k * Width) = lead;
    lead *= step.inverse_pivot;
    subtract_column<Width>(rest, f.column(f.band, k), k + 1, step.end, lead);
    subtract_column<Width>(rest_of_tail, f.column(f.bottom, k), 0, f.border, lead);
  }
  if constexpr (Width == 1) {
    std::copy_n(x, n, rest);
    std::copy_n(rest_of_tail, f.border, tail);
  }
  corner.solve(tail, Width);
  for (std::size_t j = 0; j < f.border; ++j) {
    const auto lead = pack_at<Width>(tail + j * Width);
    subtract_column<Width>(rest, f.column(f.right, j), 0, n, lead);
  }
  for (std::size_t k = n; k-- > 0;) {
    const auto lead = pack_at<Width>(rest + k * Width) * f.steps[k].inverse_pivot;
    subtract_column<Width>(rest, f.column(f.band, k), f.steps[k].top, k, lead);
    pack_at<Width>(x + k * Width) = lead;
  }
}

SALTUS_VECTORISED void substitute_any(Factors& f, Lu& corner, double* x, std::size_t width) {
  if (width == 8) return substitute<8>(f, corner, x);
  if (width == 4) return substitute<4>(f, corner, x);
  substitute<1>(f, corner, x);
}

/// Over the packs that hold rows [first, end).
double dot(const double* column, const double* x, std::size_t first, std::size_t end) {
  if (first >= end) return 0;
  Pack4 sum = {};
  for (std::size_t i = round_down(first); i < end; i += lanes) {
    sum += pack_at<lanes>(column + i) * pack_at<lanes>(x + i);
  }
  return (sum[0] + sum[1]) + (sum[2] + sum[3]);
}

/// Stores a whole pack, since loading one just after a narrower store stalls.
void set_row(double* x, std::size_t row, double value) {
  Pack4& pack = pack_at<lanes>(x + round_down(row));
  pack = lane_numbers == static_cast<double>(row % lanes) ? Pack4{} + value : pack;
}

// `known` is zero in the rows that are still to come, so whole packs may be summed.
SALTUS_VECTORISED void substitute_transposed(Factors& f, Lu& corner, double* x) {
  const std::size_t n = f.size;
  double* const known = f.work.data();
  std::fill(f.work.begin(), f.work.end(), 0.0);
  for (std::size_t k = 0; k < n; ++k) {
    const Step& step = f.steps[k];
    x[k] = (x[k] - dot(f.column(f.band, k), known, step.top, k)) * step.inverse_pivot;
    set_row(known, k, x[k]);
  }
  for (std::size_t j = 0; j < f.border; ++j) x[n + j] -= dot(f.column(f.right, j), known, 0, n);
  corner.solve_transposed(x + n);
  std::fill_n(known, n, 0.0);
  std::copy_n(x + n, f.border, f.border_work());
  for (std::size_t k = n; k-- > 0;) {
    const Step& step = f.steps[k];
    const double sum = dot(f.column(f.bottom, k), f.border_work(), 0, f.border) +
                       dot(f.column(f.band, k), known, k + 1, step.end);
    if (step.swap != k) set_row(known, k, known[step.swap]);
    set_row(known, step.swap, x[k] - sum * step.inverse_pivot);
  }
  std::copy_n(known, n, x);
}

class BandLu final : public Lu {
 public:
  BandLu(std::size_t size, std::size_t lower, std::size_t upper, std::size_t border)
      : corner_(dense_lu(border)) {
    Factors& f = factors_;
    f.size = size - border;
    f.lower = std::min(lower, f.size);
    f.upper = std::min(upper, f.size);
    f.border = border;
    // Swaps widen the upper band by the lower one, and packs overhang at both ends. An odd count of
    // packs spreads a row over the cache's sets.
    const std::size_t height = round_up(f.size + 1) | lanes;
    f.band = {0, std::min(height, round_up(2 * f.lower + f.upper + 2 * lanes) | lanes)};
    f.right = {f.size * f.band.stride + height, height};
    f.bottom = {f.right.start + border * height, round_up(border)};
    f.numbers.resize(f.bottom.start + size * f.bottom.stride);
    f.steps.resize(f.size);
    f.work.resize(height + f.bottom.stride);
    if (border > 0) original_.resize(f.numbers.size());
  }

  std::size_t place(Entry entry) const override {
    const Factors& f = factors_;
    const auto [row, column] = entry;
    if (row >= f.size) return f.bottom.start + column * f.bottom.stride + row - f.size;
    if (column >= f.size) return f.right.start + (column - f.size) * f.right.stride + row;
    return column * f.band.stride + row;
  }

  std::span<double> clear() override {
    Array& matrix = factors_.border > 0 ? original_ : factors_.numbers;
    std::fill(matrix.begin(), matrix.end(), 0.0);
    return matrix;
  }

  bool factor() override {
    if (factors_.border == 0) return eliminate(factors_);
    std::copy(original_.begin(), original_.end(), factors_.numbers.begin());
    uses_general_ = !eliminate(factors_);
    return uses_general_ ? factor_in_general() : factor_corner();
  }

  void solve(double* sides, std::size_t width) override {
    if (uses_general_) return general_->solve(sides, width);
    substitute_any(factors_, *corner_, sides, width);
  }

  void solve_transposed(double* side) override {
    if (uses_general_) return general_->solve_transposed(side);
    substitute_transposed(factors_, *corner_, side);
  }

 private:
  bool factor_corner() {
    Factors& f = factors_;
    const std::span<double> corner = corner_->clear();
    for (std::size_t j = 0; j < f.border; ++j) {
      const double* const column = f.column(f.bottom, f.size + j);
      for (std::size_t i = 0; i < f.border; ++i) {
        if (!std::isfinite(column[i])) return false;
        corner[corner_->place({i, j})] = column[i];
      }
    }
    return corner_->factor();
  }

  // The band alone is singular or nearly so, and the whole matrix may not be. This is rare, and
  // it allocates.
  bool factor_in_general() {
    const Factors& f = factors_;
    if (!std::ranges::all_of(original_, [](double x) { return std::isfinite(x); })) return false;
    const std::size_t size = f.size + f.border;
    std::vector<Entry> pattern;
    const auto add = [&](std::size_t row, std::size_t first, std::size_t end) {
      for (std::size_t j = first; j < end; ++j) {
        if (j == row || original_[place({row, j})] != 0) pattern.push_back({row, j});
      }
    };
    for (std::size_t i = 0; i < f.size; ++i) {
      add(i, i - std::min(i, f.lower), std::min(f.size, i + f.upper + 1));
      add(i, f.size, size);
    }
    for (std::size_t i = f.size; i < size; ++i) add(i, 0, size);
    general_ = make_lu(size, pattern);
    const std::span<double> matrix = general_->clear();
    for (const Entry& entry : pattern) matrix[general_->place(entry)] = original_[place(entry)];
    return general_->factor();
  }

  Factors factors_;
  Array original_;  ///< Only with a border.
  std::unique_ptr<Lu> corner_;
  std::unique_ptr<Lu> general_;
  bool uses_general_ = false;
};

}  // namespace

std::unique_ptr<Lu> band_lu(std::size_t size, std::size_t lower, std::size_t upper,
                            std::size_t border) {
  return std::make_unique<BandLu>(size, lower, upper, border);
}

}  // namespace saltus::linalg
