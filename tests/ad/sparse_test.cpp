#include "saltus/ad/sparse.hpp"

#include <gtest/gtest.h>

#include <array>
#include <random>
#include <set>
#include <vector>

namespace saltus::ad {
namespace {

using Indices = std::vector<std::size_t>;

TEST(Sparsity, KeepsEntriesThatAreZeroByChance) {
  const auto f = [](auto x) { return std::array{x[0] * x[1] + sin(x[3]), floor(x[2]), x[2]}; };
  const Pattern pattern = sparsity(f, std::vector<double>(5));
  EXPECT_EQ(pattern.columns, 5U);
  EXPECT_EQ(pattern.row_start, (Indices{0, 3, 3, 4}));
  EXPECT_EQ(pattern.column, (Indices{0, 1, 3, 2}));
  EXPECT_FALSE(pattern.local);
}

TEST(Sparsity, CoversBothSidesOfASelection) {
  const auto f = [](auto x) {
    return std::array{select(x[0] > 0, x[1], x[2]), max(x[0], x[1]), clamp(x[2], 0, 1), abs(x[0])};
  };
  const Pattern pattern = sparsity(f, std::vector{1.0, 2.0, 3.0});
  EXPECT_EQ(pattern.column, (Indices{1, 2, 0, 1, 2, 0}));
  EXPECT_FALSE(pattern.local);
}

TEST(Sparsity, ABranchMakesItLocalAndItIsDetectedAgain) {
  const auto check = [](auto f) {
    const Colouring colouring = colour_columns(sparsity(f, std::vector{1.0, 5.0}));
    EXPECT_TRUE(colouring.pattern.local);
    EXPECT_EQ(colouring.colours, 1U);
    const SparseJacobian other = sparse_jacobian(f, std::vector{-2.0, 5.0}, colouring);
    EXPECT_EQ(other.jacobian.entries, (std::vector{5.0, -2.0}));
  };
  check([](auto x) { return std::array{x[0] > 0 ? x[0] : x[0] * x[1]}; });
  check([](auto x) { return std::array{value_of(x[0]) > 0 ? x[0] : x[0] * x[1]}; });
}

TEST(SparseJacobian, TakesOnePassForALongTridiagonal) {
  int passes = 0;
  const auto f = [&]<class T>(std::span<const T> x) {
    ++passes;
    std::vector<T> y(x.size());
    for (std::size_t i = 1; i + 1 < x.size(); ++i) y[i] = x[i - 1] - 2 * x[i] * x[i] + 3 * x[i + 1];
    return y;
  };
  const std::vector<double> x(10'000, 1.5);
  const Colouring colouring = colour_columns(sparsity(f, x));
  EXPECT_EQ(colouring.colours, 3U);
  passes = 0;
  const auto [values, matrix] = sparse_jacobian(f, x, colouring);
  EXPECT_EQ(passes, 1);
  for (std::size_t i = 1; i + 1 < x.size(); ++i) {
    ASSERT_EQ(values[i], 1.5);
    ASSERT_EQ((std::array{matrix(i, i - 1), matrix(i, i), matrix(i, i + 1)}),
              (std::array{1.0, -6.0, 3.0}));
  }
  EXPECT_EQ(matrix(5, 9), 0);
}

TEST(SparseJacobian, EqualsTheDenseOneOnRandomPatterns) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    const auto f = [&]<class T>(std::span<const T> x) {
      std::mt19937 random(seed);
      std::vector<T> y(random() % 30, T(1));
      for (T& row : y) {
        for (auto k = random() % 8; k > 0; --k) row = row * cos(x[random() % x.size()]) + 1;
      }
      return y;
    };
    std::vector<double> x(1 + seed % 25);
    for (std::size_t j = 0; j < x.size(); ++j) x[j] = 0.1 + static_cast<double>(j);
    const Colouring colouring = colour_columns(sparsity(f, x));
    const Jacobian dense = jacobian(f, x);
    const SparseJacobian sparse = sparse_jacobian(f, x);
    EXPECT_EQ(sparse.values, dense.values);
    for (std::size_t i = 0; i < dense.values.size(); ++i) {
      std::set<std::size_t> colours;
      for (const std::size_t j : colouring.pattern.row(i)) {
        EXPECT_TRUE(colours.insert(colouring.colour[j]).second);
      }
      for (std::size_t j = 0; j < x.size(); ++j) {
        EXPECT_EQ(sparse.jacobian(i, j), dense.jacobian(i, j));
      }
    }
  }
}

TEST(Colouring, TriesCrowdedColumnsFirst) {
  // The path 0-2-3-1, on which the natural order needs three colours.
  EXPECT_EQ(colour_columns({4, {0, 2, 4, 6}, {0, 2, 2, 3, 1, 3}}).colours, 2U);
  EXPECT_EQ(colour_columns({}).colours, 0U);
}

TEST(Colouring, RefusesWhatDoesNotFit) {
  EXPECT_THROW(colour_columns({2, {0, 1}, {2}}), std::invalid_argument);
  EXPECT_THROW(colour_columns({2, {0, 2}, {1, 0}}), std::invalid_argument);
  EXPECT_THROW(colour_columns({2, {0, 3}, {0, 1}}), std::invalid_argument);
  EXPECT_THROW(colour_columns({2, {}, {}}), std::invalid_argument);
  const auto f = [](auto x) { return std::array{x[0]}; };
  const Colouring colouring = colour_columns(sparsity(f, std::vector{1.0}));
  EXPECT_THROW(sparse_jacobian(f, std::vector{1.0, 2.0}, colouring), std::invalid_argument);
}

}  // namespace
}  // namespace saltus::ad
