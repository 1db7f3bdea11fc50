// Sparse LU through KLU (Davis and Palamadai Natarajan, ACM TOMS 37, 2010).
#include "linalg/sparse_lu.hpp"

#include <klu.h>

#include <algorithm>
#include <new>
#include <numeric>
#include <utility>
#include <vector>

namespace saltus::linalg {
namespace {

class SparseLu final : public Lu {
 public:
  /// With `splits`, the matrix is first made block triangular.
  SparseLu(std::size_t size, std::span<const Entry> pattern, bool splits = true)
      : size_(static_cast<int>(size)), starts_(size + 1) {
    std::vector<std::pair<int, int>> entries;
    entries.reserve(pattern.size());
    for (const Entry& entry : pattern) entries.emplace_back(entry.column, entry.row);
    std::sort(entries.begin(), entries.end());
    entries.erase(std::unique(entries.begin(), entries.end()), entries.end());
    for (const auto& [column, row] : entries) {
      ++starts_[column + 1];
      rows_.push_back(row);
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    values_.resize(rows_.size());
    klu_defaults(&common_);
    common_.tol = 0.1;  // Gradients use these solutions unrefined; the default costs them digits.
    common_.btf = splits ? 1 : 0;
    symbolic_ = klu_analyze(size_, starts_.data(), rows_.data(), &common_);
    if (symbolic_ == nullptr) throw std::bad_alloc();
  }

  SparseLu(const SparseLu&) = delete;
  SparseLu& operator=(const SparseLu&) = delete;
  ~SparseLu() override {
    forget();
    klu_free_symbolic(&symbolic_, &common_);
  }

  std::size_t place(Entry entry) const override {
    return std::lower_bound(rows_.begin() + starts_[entry.column],
                            rows_.begin() + starts_[entry.column + 1],
                            static_cast<int>(entry.row)) -
           rows_.begin();
  }

  std::span<double> clear() override {
    std::fill(values_.begin(), values_.end(), 0.0);
    return values_;
  }

  bool factor() override {
    // The last pivot order serves until it lets the entries grow much more than it did at first.
    constexpr double tolerated_growth = 10;
    if (numeric_ != nullptr &&
        klu_refactor(starts_.data(), rows_.data(), values_.data(), symbolic_, numeric_, &common_) &&
        inverse_growth() * tolerated_growth > first_inverse_growth_) {
      return true;
    }
    forget();
    numeric_ = klu_factor(starts_.data(), rows_.data(), values_.data(), symbolic_, &common_);
    if (common_.status == KLU_OUT_OF_MEMORY) throw std::bad_alloc();
    if (numeric_ == nullptr) return false;
    first_inverse_growth_ = inverse_growth();
    return first_inverse_growth_ > 0;
  }

  void solve(double* sides, std::size_t width) override {
    if (width == 1) {
      klu_solve(symbolic_, numeric_, size_, 1, sides, &common_);
      return;
    }
    const auto n = static_cast<std::size_t>(size_);
    by_side_.resize(n * width);
    for (std::size_t i = 0; i < n; ++i) {
      for (std::size_t side = 0; side < width; ++side)
        by_side_[side * n + i] = sides[i * width + side];
    }
    klu_solve(symbolic_, numeric_, size_, static_cast<int>(width), by_side_.data(), &common_);
    for (std::size_t i = 0; i < n; ++i) {
      for (std::size_t side = 0; side < width; ++side)
        sides[i * width + side] = by_side_[side * n + i];
    }
  }

  void solve_transposed(double* side) override {
    klu_tsolve(symbolic_, numeric_, size_, 1, side, &common_);
  }

  void forget() override { klu_free_numeric(&numeric_, &common_); }

  const klu_symbolic& analysis() const { return *symbolic_; }

 private:
  // 0 for a zero or NaN pivot.
  double inverse_growth() {
    klu_rcond(symbolic_, numeric_, &common_);
    if (!(common_.rcond > 0)) return 0;
    klu_rgrowth(starts_.data(), rows_.data(), values_.data(), symbolic_, numeric_, &common_);
    return common_.rgrowth;
  }

  int size_;
  std::vector<int> starts_;
  std::vector<int> rows_;
  std::vector<double> values_;
  std::vector<double> by_side_;
  klu_common common_{};
  klu_symbolic* symbolic_ = nullptr;
  klu_numeric* numeric_ = nullptr;
  double first_inverse_growth_ = 0;
};

}  // namespace

std::unique_ptr<Lu> sparse_lu(std::size_t size, std::span<const Entry> pattern) {
  return std::make_unique<SparseLu>(size, pattern);
}

std::vector<std::uint32_t> fill_reducing_order(std::size_t size, std::span<const Entry> pattern,
                                               double least_density) {
  const SparseLu split(size, pattern);
  if (split.analysis().est_flops < least_density * split.analysis().lnz) return {};
  const SparseLu whole(size, pattern, false);
  return {whole.analysis().Q, whole.analysis().Q + size};
}

}  // namespace saltus::linalg
