#include "linalg/lu.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <vector>

#include "linalg/frontal/frontal_lu.hpp"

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

// A grid with some one-way links across it, and a few rows that touch nothing.
std::vector<Entry> grid_pattern(std::size_t side, std::mt19937& random) {
  std::vector<Entry> pattern;
  const std::size_t cells = side * side;
  for (std::size_t i = 0; i < cells; ++i) {
    for (const std::size_t offset : {std::size_t{1}, side, cells - 1, cells - side}) {
      pattern.push_back({i, (i + offset) % cells});
    }
    if (random() % 2 == 0) pattern.push_back({i, i});
    if (random() % 20 == 0) pattern.push_back({i, random() % cells});
  }
  return pattern;
}

TEST(FrontalLu, SolvesRealAndComplexSystemsBothWays) {
  using Number = std::complex<double>;
  std::mt19937 random(2);
  std::uniform_real_distribution<double> draw(-1, 1);
  for (const std::size_t side : {9, 17, 40}) {
    const std::size_t n = side * side + 3;
    const std::vector<Entry> pattern = grid_pattern(side, random);
    const auto tree = plan_fronts(n, pattern);
    ASSERT_NE(tree, nullptr);
    std::vector<double> entries(pattern.size());
    for (double& entry : entries) entry = draw(random);
    for (const Number shift : {Number(5, 0), Number(4, -3)}) {
      const bool is_complex = shift.imag() != 0;
      FrontalLu lu(tree, is_complex);
      ASSERT_TRUE(lu.factor(shift, entries.data()));
      for (const std::size_t lanes : {1, 4, 8, 0}) {  // 0 stands for the transpose.
        const std::size_t width = std::max<std::size_t>(lanes, 1), count = n * width;
        std::vector<Number> x(count), b(count);
        for (std::size_t i = 0; i < count; ++i) {
          x[i] = {draw(random), is_complex ? draw(random) : 0};
          b[i] = (lanes == 0 ? std::conj(shift) : shift) * x[i];
        }
        for (std::size_t k = 0; k < pattern.size() * width; ++k) {
          auto [row, column] = pattern[k / width];
          if (lanes == 0) std::swap(row, column);
          b[row * width + k % width] -= entries[k / width] * x[column * width + k % width];
        }
        std::vector<double> sides(2 * count);
        for (std::size_t i = 0; i < count; ++i) {
          sides[i] = b[i].real();
          sides[count + i] = b[i].imag();
        }
        lanes == 0 ? lu.solve_transposed(sides.data()) : lu.solve(sides.data(), width);
        for (std::size_t i = 0; i < count; ++i) {
          ASSERT_LT(std::abs(Number(sides[i], sides[count + i]) - x[i]), 1e-13) << side;
        }
      }
    }
  }
}

TEST(FrontalLu, LeavesChainsAndPoorPivotsToOthers) {
  EXPECT_EQ(plan_fronts(500, pattern_of(3)), nullptr);
  std::mt19937 random(3);
  const std::vector<Entry> pattern = grid_pattern(12, random);
  FrontalLu lu(plan_fronts(144, pattern), false);
  std::vector<double> entries;
  entries.reserve(pattern.size());
  for (const auto [row, column] : pattern) {
    entries.push_back(row == column ? 0 : 1 + static_cast<double>(random() % 100) / 101);
  }
  for (const double shift : {0.0, 1e-14, std::nan("")})
    EXPECT_FALSE(lu.factor(shift, entries.data()));
  EXPECT_TRUE(lu.factor(20, entries.data()));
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

TEST(Lu, PanelsSolveFullMatricesThatNeedPivots) {
  std::mt19937 random(3);
  std::uniform_real_distribution<double> draw(-1, 1);
  for (const std::size_t n : {49, 64, 65, 131}) {
    const std::unique_ptr<Lu> lu = dense_lu(n);
    const std::span<double> matrix = lu->clear();
    std::vector<double> rows(n), columns(n);
    for (std::size_t k = 0; k < n * n; ++k) {
      const double entry = matrix[lu->place({k / n, k % n})] = k / n == k % n ? 0 : draw(random);
      rows[k / n] += entry * static_cast<double>(k % n);
      columns[k % n] += entry;
    }
    ASSERT_TRUE(lu->factor());
    lu->solve(rows.data(), 1);
    lu->solve_transposed(columns.data());
    for (std::size_t i = 0; i < n; ++i) {
      EXPECT_NEAR(rows[i], static_cast<double>(i), 1e-7);
      EXPECT_NEAR(columns[i], 1, 1e-9);
    }
  }
}

}  // namespace
}  // namespace saltus::linalg
