// Gaussian elimination with row pivoting. It is written for the matrices of small stiff systems,
// where a LAPACK call costs more than the arithmetic. A large one goes by panels of columns, and
// the columns beyond a panel get all of its steps at once, as a product.
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "base/vector.hpp"
#include "linalg/frontal/product.hpp"
#include "linalg/lu.hpp"

namespace saltus::linalg {
namespace {

constexpr std::size_t panel_width = 16, most_without_panels = 48;

struct Factors {
  std::size_t size = 0;
  std::size_t stride = 0;  // Rows are padded to whole packs.
  Array upper;             // What lies left of the diagonal is scrap.
  Array multipliers;       // [step * stride + row]
  Array inverse_pivots;
  std::vector<std::size_t> swaps;
  Array owed;  // [row * panel_width + step]: minus the multipliers that a row has yet to get.
};

// A swap mixes one equation's rounding into another's unknown, so that a state at exactly 0 would
// not stay there. Entries stay bounded without one if the diagonal is large for its column or its
// row.
bool diagonal_serves(const double* row, std::size_t count, double column_size) {
  constexpr double threshold = 0.02;
  double row_size = 0;
  for (std::size_t j = 0; j < count; ++j) row_size = std::max(row_size, std::abs(row[j]));
  return std::abs(row[0]) > threshold * std::min(row_size, column_size);
}

// Brings rows [first, end) up to date beyond the panel at `corner`, after `steps` of it.
void catch_up(Factors& f, std::size_t corner, std::size_t steps, std::size_t first,
              std::size_t end) {
  const std::size_t beyond = corner + panel_width;
  const Block all{f.upper.data(), 0, f.stride}, rows = all.from(first, beyond),
                                                owed{&f.owed[first * panel_width], 0, panel_width};
  multiply({false, end - first, steps, f.stride - beyond}, rows, &rows, owed,
           all.from(corner, beyond));
  std::fill_n(owed.first, (end - first) * panel_width, 0.0);
}

// Takes the steps from `corner` on, in the columns before `end`.
SALTUS_VECTORISED bool eliminate(Factors& f, std::size_t corner, std::size_t end) {
  const std::size_t n = f.size;
  const std::size_t stride = f.stride;
  const bool is_panel = end < stride;
  double* const upper = f.upper.data();
  for (std::size_t k = corner; k < std::min(end, n); ++k) {
    if (is_panel) catch_up(f, corner, k - corner, k, k + 1);
    std::size_t best = k;
    double largest = std::abs(upper[k * stride + k]);
    for (std::size_t i = k + 1; i < n; ++i) {
      const double size = std::abs(upper[i * stride + k]);
      best = size > largest ? i : best;
      largest = std::max(largest, size);
    }
    if (!(largest > 0 && std::isfinite(largest))) return false;
    if (best != k && diagonal_serves(upper + k * stride + k, n - k, largest)) best = k;
    f.swaps[k] = best;
    double* const pivot_row = upper + k * stride;
    const std::size_t first = k / 4 * 4;
    if (best != k && is_panel) catch_up(f, corner, k - corner, best, best + 1);
    if (best != k) std::swap_ranges(pivot_row + k, pivot_row + n, upper + best * stride + k);
    const double inverse = f.inverse_pivots[k] = 1 / pivot_row[k];
    double* const multipliers = f.multipliers.data() + k * stride;
    for (std::size_t i = k + 1; i < n; ++i) {
      double* const row = upper + i * stride;
      const double multiplier = multipliers[i] = row[k] * inverse;
      if (multiplier == 0) continue;
      if (is_panel) f.owed[i * panel_width + k - corner] = -multiplier;
      for (std::size_t j = first; j < end; j += 4) {
        pack_at<4>(row + j) -= multiplier * pack_at<4>(pivot_row + j);
      }
    }
  }
  return true;
}

template <std::size_t Width>
void substitute(const Factors& f, double* x) {
  const std::size_t n = f.size;
  const std::size_t stride = f.stride;
  const double* const upper = f.upper.data();
  const double* const multipliers = f.multipliers.data();
  const double* const inverse_pivots = f.inverse_pivots.data();
  const std::size_t* const swaps = f.swaps.data();
  for (std::size_t k = 0; k < n; ++k) {
    const auto lead = pack_at<Width>(x + swaps[k] * Width);
    pack_at<Width>(x + swaps[k] * Width) = pack_at<Width>(x + k * Width);
    pack_at<Width>(x + k * Width) = lead;
    for (std::size_t i = k + 1; i < n; ++i) {
      pack_at<Width>(x + i * Width) -= multipliers[k * stride + i] * lead;
    }
  }
  for (std::size_t k = n; k-- > 0;) {
    auto sum = pack_at<Width>(x + k * Width);
    for (std::size_t j = n - 1; j > k; --j) {
      sum -= upper[k * stride + j] * pack_at<Width>(x + j * Width);
    }
    pack_at<Width>(x + k * Width) = sum * inverse_pivots[k];
  }
}

SALTUS_VECTORISED void substitute_any(const Factors& f, double* x, std::size_t width) {
  if (width == 8) return substitute<8>(f, x);
  if (width == 4) return substitute<4>(f, x);
  substitute<1>(f, x);
}

SALTUS_VECTORISED void substitute_transposed(const Factors& f, double* x) {
  const std::size_t n = f.size;
  for (std::size_t k = 0; k < n; ++k) {
    const double lead = x[k] *= f.inverse_pivots[k];
    for (std::size_t j = k + 1; j < n; ++j) x[j] -= f.upper[k * f.stride + j] * lead;
  }
  for (std::size_t k = n; k-- > 0;) {
    double sum = x[k];
    for (std::size_t i = n - 1; i > k; --i) sum -= f.multipliers[k * f.stride + i] * x[i];
    x[k] = x[f.swaps[k]];
    x[f.swaps[k]] = sum;
  }
}

class DenseLu final : public Lu {
 public:
  explicit DenseLu(std::size_t size) {
    const std::size_t stride = (size + 3) / 4 * 4;
    factors_ = {size,
                stride,
                Array(size * stride),
                Array(size * stride),
                Array(size),
                std::vector<std::size_t>(size),
                Array(size > most_without_panels ? size * panel_width : 0)};
  }

  std::size_t place(Entry entry) const override {
    return entry.row * factors_.stride + entry.column;
  }
  std::span<double> clear() override {
    std::fill(factors_.upper.begin(), factors_.upper.end(), 0.0);
    return factors_.upper;
  }
  bool factor() override {
    std::ranges::fill(factors_.owed, 0.0);
    std::size_t corner = 0;
    for (; factors_.size - corner > most_without_panels; corner += panel_width) {
      if (!eliminate(factors_, corner, corner + panel_width)) return false;
      catch_up(factors_, corner, panel_width, corner + panel_width, factors_.size);
    }
    return eliminate(factors_, corner, factors_.stride);
  }
  void solve(double* sides, std::size_t width) override { substitute_any(factors_, sides, width); }
  void solve_transposed(double* side) override { substitute_transposed(factors_, side); }

 private:
  Factors factors_;
};

}  // namespace

std::unique_ptr<Lu> dense_lu(std::size_t size) { return std::make_unique<DenseLu>(size); }

std::unique_ptr<Lu> make_lu(std::size_t size, std::span<const Entry> pattern) {
  const bool dense = size <= 32 || pattern.size() * 8 > size * size;
  return dense ? dense_lu(size) : sparse_lu(size, pattern);
}

}  // namespace saltus::linalg
