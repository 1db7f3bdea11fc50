// Gaussian elimination with row swaps in a band, for right-hand sides of any number type.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace tube {

class Band {
 public:
  static constexpr std::size_t reach = 4;  // From the diagonal. Swaps double it above.

  explicit Band(std::size_t size) : size_(size), entries_(size * width), pivots_(size) {}

  double& operator()(std::size_t row, std::size_t column) {
    return entries_[row * width + reach + column - row];
  }

  void factor() {
    Band& a = *this;
    for (std::size_t k = 0; k < size_; ++k) {
      std::size_t& pivot = pivots_[k] = k;
      for (std::size_t i = k + 1; i < end(k, reach); ++i) {
        if (std::abs(a(i, k)) > std::abs(a(pivot, k))) pivot = i;
      }
      for (std::size_t j = k; j < end(k, 2 * reach); ++j) std::swap(a(k, j), a(pivot, j));
      for (std::size_t i = k + 1; i < end(k, reach); ++i) {
        a(i, k) /= a(k, k);
        for (std::size_t j = k + 1; j < end(k, 2 * reach); ++j) a(i, j) -= a(i, k) * a(k, j);
      }
    }
  }

  template <class T>
  void solve(std::span<T> x) {
    Band& a = *this;
    for (std::size_t k = 0; k < size_; ++k) {
      std::swap(x[k], x[pivots_[k]]);
      for (std::size_t i = k + 1; i < end(k, reach); ++i) {
        if (a(i, k) != 0) x[i] -= a(i, k) * x[k];
      }
    }
    for (std::size_t k = size_; k-- > 0;) {
      for (std::size_t j = k + 1; j < end(k, 2 * reach); ++j) {
        if (a(k, j) != 0) x[k] -= a(k, j) * x[j];
      }
      x[k] /= a(k, k);
    }
  }

 private:
  static constexpr std::size_t width = 3 * reach + 1;
  std::size_t end(std::size_t k, std::size_t distance) const {
    return std::min(size_, k + distance + 1);
  }

  std::size_t size_;
  std::vector<double> entries_;
  std::vector<std::size_t> pivots_;
};

}  // namespace tube
