#include "linalg/lu.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <vector>

namespace saltus::linalg {
namespace {

// A zero diagonal forces pivoting, and the strong band beside it keeps the matrix well conditioned.
std::vector<Entry> pattern_of(std::size_t n) {
  std::vector<Entry> pattern;
  for (std::size_t i = 0; i < n; ++i) {
    for (const std::size_t offset : {1, 2, 5}) pattern.push_back({i, (i + offset) % n});
  }
  return pattern;
}

void expect_solves(Lu& lu, std::size_t n, std::mt19937& random) {
  std::uniform_real_distribution<double> draw(-1, 1);
  const std::vector<Entry> pattern = pattern_of(n);
  std::vector<double> entries;
  const std::span<double> storage = lu.clear();
  const std::size_t strong = random() % 3;
  for (const Entry& entry : pattern) {
    entries.push_back(entries.size() % 3 == strong ? 5 : draw(random));
    storage[lu.place(entry)] += entries.back();
  }
  ASSERT_TRUE(lu.factor());
  for (const std::size_t width : {1, 4, 8}) {
    std::vector<double> x(n * width), sides(n * width), transposed(n);
    for (double& value : x) value = draw(random);
    for (std::size_t k = 0; k < pattern.size(); ++k) {
      const auto [row, column] = pattern[k];
      for (std::size_t side = 0; side < width; ++side) {
        sides[row * width + side] += entries[k] * x[column * width + side];
      }
      transposed[column] += entries[k] * x[row];
    }
    lu.solve(sides.data(), width);
    lu.solve_transposed(transposed.data());
    for (std::size_t i = 0; i < x.size(); ++i) EXPECT_NEAR(sides[i], x[i], 1e-12);
    for (std::size_t i = 0; i < n; ++i) EXPECT_NEAR(transposed[i], x[i], 1e-12);
  }
}

TEST(Lu, SolvesRandomSystemsAsTheirPivotsChange) {
  std::mt19937 random(1);
  for (const std::size_t n : {1, 2, 3, 4, 5, 6, 7, 8, 9, 15, 33, 70}) {
    for (const auto& lu : {dense_lu(n), sparse_lu(n, pattern_of(n))}) {
      SCOPED_TRACE(n);
      for (int round = 0; round < 5; ++round) expect_solves(*lu, n, random);
    }
  }
}

TEST(Lu, RefusesSingularAndUndefinedMatrices) {
  const std::vector<Entry> pattern = {{0, 0}, {0, 1}, {1, 0}, {1, 1}};
  for (const auto& lu : {dense_lu(2), sparse_lu(2, pattern)}) {
    for (const double corner : {3.0, 1.0, 3.0, std::nan("")}) {
      const std::span<double> storage = lu->clear();
      for (const Entry& entry : pattern) storage[lu->place(entry)] = 1;
      storage[lu->place({1, 1})] = corner;
      EXPECT_EQ(lu->factor(), corner == 3);
    }
  }
}

}  // namespace
}  // namespace saltus::linalg
