#include "expr/factoring.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>
#include <map>
#include <mutex>
#include <new>
#include <thread>
#include <vector>

#include "linalg/lu.hpp"

namespace saltus::expr {
namespace {

constexpr std::size_t largest_dense = 32;
constexpr double unit_rounding = std::numeric_limits<double>::epsilon();

// Unlike linalg's, it needs no memory of its own, and tells a pivot that is only rounding from one
// that is small.
class Dense final : public Factoring {
 public:
  Dense(std::size_t size, std::vector<linalg::Entry> pattern)
      : n_(size), pattern_(std::move(pattern)) {}

  std::size_t room() const override { return 2 * n_ * n_ + 3 * n_ + 1; }
  bool is_costly() const override { return false; }

  Rank factor(const double* entries, double* memory) const noexcept override {
    const Parts<double> p(memory, n_);
    std::fill_n(memory, room(), 0.0);
    for (std::size_t k = 0; k < pattern_.size(); ++k) {
      if (!std::isfinite(entries[k])) return Rank::none;
      p.scales[pattern_[k].row] = std::max(p.scales[pattern_[k].row], std::abs(entries[k]));
    }
    for (std::size_t i = 0; i < n_; ++i) {
      p.scales[i] = std::isnormal(p.scales[i]) ? 1 / p.scales[i] : 0;
    }
    for (std::size_t k = 0; k < pattern_.size(); ++k) {
      const std::size_t at = pattern_[k].row * n_ + pattern_[k].column;
      p.lu[at] = entries[k] * p.scales[pattern_[k].row];
      p.bulk[at] = std::abs(p.lu[at]);
    }
    for (std::size_t k = 0; k < n_; ++k, ++*p.rank) {
      if (!pivot(p, k)) return Rank::deficient;
      eliminate(p, k);
    }
    return Rank::full;
  }

  void solve(const double* memory, double* sides, std::size_t width,
             bool transposed) const noexcept override {
    const Parts<const double> p(memory, n_);
    if (transposed) return substitute_transposed(p, sides);
    if (width == 1) return substitute<1>(p, sides);
    return width == 4 ? substitute<4>(p, sides) : substitute<8>(p, sides);
  }

 private:
  template <class Number>
  struct Parts {
    Parts(Number* memory, std::size_t n)
        : lu(memory),
          bulk(lu + n * n),
          scales(bulk + n * n),
          rows(scales + n),
          columns(rows + n),
          rank(columns + n) {}
    Number* lu;    // With the reciprocals of the pivots.
    Number* bulk;  // Per entry, the sum of the sizes of the terms that made it.
    Number* scales;
    Number *rows, *columns;  // Per step, what it swapped.
    Number* rank;
  };

  static std::size_t index(double number) { return static_cast<unsigned>(number); }

  // Brings the largest entry of the first column that has one to the diagonal.
  bool pivot(const Parts<double>& p, std::size_t k) const {
    for (std::size_t column = k; column < n_; ++column) {
      std::size_t best = k;
      for (std::size_t i = k; i < n_; ++i) {
        double& entry = p.lu[i * n_ + column];
        if (std::abs(entry) <= 8 * unit_rounding * p.bulk[i * n_ + column]) entry = 0;
        if (std::abs(entry) > std::abs(p.lu[best * n_ + column])) best = i;
      }
      if (p.lu[best * n_ + column] == 0) continue;
      p.rows[k] = static_cast<double>(best);
      p.columns[k] = static_cast<double>(column);
      for (double* matrix : {p.lu, p.bulk}) {
        if (best != k) std::swap_ranges(matrix + k * n_, matrix + (k + 1) * n_, matrix + best * n_);
        for (std::size_t i = 0; i < n_ && column != k; ++i) {
          std::swap(matrix[i * n_ + k], matrix[i * n_ + column]);
        }
      }
      return true;
    }
    return false;
  }

  void eliminate(const Parts<double>& p, std::size_t k) const {
    const double reciprocal = p.lu[k * n_ + k] = 1 / p.lu[k * n_ + k];
    for (std::size_t i = k + 1; i < n_; ++i) {
      if (p.lu[i * n_ + k] == 0) continue;
      const double multiplier = p.lu[i * n_ + k] *= reciprocal;
      for (std::size_t j = k + 1; j < n_; ++j) {
        p.lu[i * n_ + j] -= multiplier * p.lu[k * n_ + j];
        p.bulk[i * n_ + j] += std::abs(multiplier) * p.bulk[k * n_ + j];
      }
    }
  }

  template <std::size_t Width>
  void substitute(const Parts<const double>& p, double* x) const {
    const std::size_t rank = index(*p.rank);
    const auto swap = [&](std::size_t i, double other) {
      for (std::size_t s = 0; s < Width; ++s)
        std::swap(x[i * Width + s], x[index(other) * Width + s]);
    };
    const auto reduce = [&](std::size_t i, std::size_t from, std::size_t to, double scale) {
      std::array<double, Width> sum{};
      std::copy_n(x + i * Width, Width, sum.data());
      for (std::size_t j = from; j < to; ++j) {
        for (std::size_t s = 0; s < Width; ++s) sum[s] -= p.lu[i * n_ + j] * x[j * Width + s];
      }
      for (std::size_t s = 0; s < Width; ++s) x[i * Width + s] = sum[s] * scale;
    };
    for (std::size_t i = 0; i < n_; ++i) reduce(i, 0, 0, p.scales[i]);
    for (std::size_t i = 0; i < rank; ++i) {
      swap(i, p.rows[i]);
      reduce(i, 0, i, 1);
    }
    for (std::size_t i = rank * Width; i < n_ * Width; ++i) x[i] = 0;
    for (std::size_t i = rank; i-- > 0;) reduce(i, i + 1, rank, p.lu[i * n_ + i]);
    for (std::size_t i = rank; i-- > 0;) swap(i, p.columns[i]);
  }

  void substitute_transposed(const Parts<const double>& p, double* x) const {
    const std::size_t rank = index(*p.rank);
    for (std::size_t i = 0; i < rank; ++i) {
      std::swap(x[i], x[index(p.columns[i])]);
      for (std::size_t j = 0; j < i; ++j) x[i] -= p.lu[j * n_ + i] * x[j];
      x[i] *= p.lu[i * n_ + i];
    }
    std::fill(x + rank, x + n_, 0.0);
    for (std::size_t i = rank; i-- > 0;) {
      for (std::size_t j = 0; j < i; ++j) x[j] -= p.lu[i * n_ + j] * x[i];
    }
    for (std::size_t i = rank; i-- > 0;) std::swap(x[i], x[index(p.rows[i])]);
    for (std::size_t i = 0; i < n_; ++i) x[i] *= p.scales[i];
  }

  std::size_t n_;
  std::vector<linalg::Entry> pattern_;
};

// The lent memory holds only the entries. Each thread keeps the factors of the last few matrices,
// so a constant one is factored once. No pivots are handed on, so the past cannot change a result.
class Sparse final : public Factoring {
 public:
  Sparse(std::size_t size, std::vector<linalg::Entry> pattern)
      : n_(size), pattern_(std::move(pattern)) {}

  std::size_t room() const override { return pattern_.size(); }
  bool is_costly() const override { return true; }

  Rank factor(const double* entries, double* memory) const noexcept override {
    std::copy_n(entries, room(), memory);
    return find(entries) != nullptr ? Rank::full : Rank::none;
  }

  void solve(const double* memory, double* sides, std::size_t width,
             bool transposed) const noexcept override {
    linalg::Lu* const lu = find(memory);
    if (lu == nullptr) {
      std::fill_n(sides, n_ * width, std::numeric_limits<double>::quiet_NaN());
    } else if (transposed) {
      lu->solve_transposed(sides);
    } else {
      lu->solve(sides, width);
    }
  }

 private:
  struct Kept {
    std::vector<double> entries;
    std::unique_ptr<linalg::Lu> lu;
    std::vector<std::size_t> places;
    bool is_regular = false;
  };
  // The most recent first. A nonlinear loop needs those at its guess and at its root, and kernels
  // that fuse products get other entries than those that do not.
  using Recent = std::array<Kept, 3>;

  Recent& recent() const {
    const std::lock_guard lock(mutex_);
    return by_thread_[std::this_thread::get_id()];
  }

  // Null if the matrix is singular, or too large for the memory.
  linalg::Lu* find(const double* entries) const noexcept try {
    Recent& all = recent();
    const auto is_it = [&](const Kept& kept) {
      return kept.lu && std::memcmp(kept.entries.data(), entries, room() * sizeof(double)) == 0;
    };
    const auto at = static_cast<std::size_t>(std::ranges::find_if(all, is_it) - all.begin());
    for (std::size_t k = std::min(at, all.size() - 1); k > 0; --k) std::swap(all[k], all[k - 1]);
    if (at == all.size()) renew(all[0], entries);
    return all[0].is_regular ? all[0].lu.get() : nullptr;
  } catch (const std::bad_alloc&) {
    return nullptr;
  }

  void renew(Kept& kept, const double* entries) const {
    kept.is_regular = false;
    kept.entries.assign(entries, entries + room());
    if (!kept.lu) {
      kept.places.reserve(room());
      kept.lu = linalg::sparse_lu(n_, pattern_);
      for (const linalg::Entry& entry : pattern_) kept.places.push_back(kept.lu->place(entry));
    }
    const std::span<double> matrix = kept.lu->clear();
    for (std::size_t k = 0; k < room(); ++k) matrix[kept.places[k]] = entries[k];
    kept.lu->forget();
    kept.is_regular = kept.lu->factor() && !is_rounding(kept);
  }

  // A matrix that is singular but for rounding, as that of a network with no ground, answers almost
  // any right-hand side with terms so large that the side is lost in their sum.
  bool is_rounding(const Kept& kept) const {
    std::vector<double> sizes(n_), x(n_), terms(n_);
    for (std::size_t k = 0; k < room(); ++k) sizes[pattern_[k].row] += std::abs(kept.entries[k]);
    for (std::size_t i = 0; i < n_; ++i) {
      x[i] = sizes[i] * (0.5 + std::fmod(0.618034 * static_cast<double>(i), 1.0));
    }
    kept.lu->solve(x.data(), 1);
    for (std::size_t k = 0; k < room(); ++k) {
      terms[pattern_[k].row] += std::abs(kept.entries[k] * x[pattern_[k].column]);
    }
    return !std::ranges::equal(
        terms, sizes, [](double term, double size) { return 8 * unit_rounding * term < size; });
  }

  std::size_t n_;
  std::vector<linalg::Entry> pattern_;
  mutable std::mutex mutex_;
  mutable std::map<std::thread::id, Recent> by_thread_;
};

}  // namespace

std::unique_ptr<const Factoring> make_factoring(std::size_t size, const Jacobian& pattern) {
  std::vector<linalg::Entry> entries(pattern.row.size());
  for (std::size_t k = 0; k < entries.size(); ++k) entries[k] = {pattern.row[k], pattern.column[k]};
  if (size <= largest_dense) return std::make_unique<Dense>(size, std::move(entries));
  return std::make_unique<Sparse>(size, std::move(entries));
}

}  // namespace saltus::expr
