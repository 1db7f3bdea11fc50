#include "expr/derivatives.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "expr/support.hpp"

namespace saltus::expr::test {
namespace {

constexpr double round_off_tolerance = 1e-11;
constexpr double difference_tolerance = 1e-6;

// Dense Jacobians by rows. Seeds and weights are symbols, so that their zeros come at run time.
struct ThreeWays {
  Numbers tangent, adjoint, sparse;
};

ThreeWays differentiate(Graph& graph, const Exprs& roots, const Exprs& symbols,
                        const Numbers& point, Backend backend = Backend::best) {
  const std::size_t rows = roots.size(), columns = symbols.size();
  ThreeWays result{Numbers(rows * columns), Numbers(rows * columns), Numbers(rows * columns)};
  const Exprs seeds = make_symbols(graph, columns), weights = make_symbols(graph, rows);
  const auto with_unit = [&](const Exprs& outputs, const Exprs& direction, std::size_t index) {
    Exprs all = symbols;
    all.insert(all.end(), direction.begin(), direction.end());
    Numbers at = point;
    at.resize(all.size());
    at[columns + index] = 1;
    return values(graph, outputs, all, at, backend);
  };
  const Exprs forward = tangents(graph, roots, symbols, seeds);
  for (std::size_t j = 0; j < columns; ++j) {
    const Numbers column = with_unit(forward, seeds, j);
    for (std::size_t i = 0; i < rows; ++i) result.tangent[i * columns + j] = column[i];
  }
  const Exprs backward = adjoints(graph, roots, weights, symbols);
  for (std::size_t i = 0; i < rows; ++i) {
    const Numbers row = with_unit(backward, weights, i);
    for (std::size_t j = 0; j < columns; ++j) result.adjoint[i * columns + j] = row[j];
  }
  const Jacobian sparse = jacobian(graph, roots, symbols);
  const Numbers entries = values(graph, sparse.entry, symbols, point, backend);
  for (std::size_t k = 0; k < entries.size(); ++k) {
    result.sparse[sparse.row[k] * columns + sparse.column[k]] = entries[k];
    if (k > 0) {
      EXPECT_LT(std::pair(sparse.row[k - 1], sparse.column[k - 1]),
                std::pair(sparse.row[k], sparse.column[k]));
    }
  }
  return result;
}

void expect_match_differences(Graph& graph, const Exprs& roots, const Exprs& symbols,
                              const Numbers& point) {
  constexpr double step = 1e-6;
  const ThreeWays ways = differentiate(graph, roots, symbols, point);
  for (std::size_t j = 0; j < symbols.size(); ++j) {
    Numbers above = point, below = point;
    above[j] += step;
    below[j] -= step;
    above = values(graph, roots, symbols, above);
    below = values(graph, roots, symbols, below);
    for (std::size_t i = 0; i < roots.size(); ++i) {
      const std::size_t k = i * symbols.size() + j;
      const double slope = ways.tangent[k], scale = 1 + std::abs(slope);
      ASSERT_NEAR(ways.adjoint[k], slope, round_off_tolerance * scale);
      ASSERT_NEAR(ways.sparse[k], slope, round_off_tolerance * scale);
      ASSERT_NEAR((above[i] - below[i]) / (2 * step), slope, difference_tolerance * scale);
    }
  }
}

class Derivatives : public testing::Test {
 protected:
  Graph graph;
  Expr x = graph.symbol(), y = graph.symbol();
  Expr zero, one = graph.constant(1);

  Expr f(Op op, Expr a, Expr b = {}) { return graph.apply(op, a, b); }

  void expect_exactly(const Exprs& roots, const Numbers& point, const Numbers& expected) {
    for (const Backend backend : {Backend::best, Backend::avx2, Backend::interpreter}) {
      const ThreeWays ways = differentiate(graph, roots, {x, y}, point, backend);
      EXPECT_EQ(ways.tangent, expected);
      EXPECT_EQ(ways.adjoint, expected);
      EXPECT_EQ(ways.sparse, expected);
    }
  }
};

TEST_F(Derivatives, EveryOperationToSecondOrder) {
  for (const Op op : all_operations()) {
    SCOPED_TRACE(static_cast<int>(op));
    Exprs roots{graph.apply(op, x, y, graph.mul(x, y)), graph.apply(op, y, x, x),
                graph.apply(op, x, x, y)};
    for (const Expr slope : jacobian(graph, roots, Exprs{x, y}).entry) roots.push_back(slope);
    expect_match_differences(graph, roots, {x, y}, {0.3, 0.8});
  }
}

TEST_F(Derivatives, RandomGraphs) {
  std::vector<Op> continuous = all_operations();
  std::erase_if(continuous, [](Op op) {
    return op == Op::sign || op == Op::floor || op == Op::ceil || op == Op::logical_not ||
           (op >= Op::less && op <= Op::logical_or);
  });
  for (unsigned seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const Exprs symbols = make_symbols(graph, 5);
    Exprs pool = symbols;
    grow(graph, pool, 60, dice, continuous);
    expect_match_differences(graph, Exprs(pool.end() - 8, pool.end()), symbols, dice.numbers(5));
  }
}

// The other column has a zero seed against the infinite slope, and the other row a zero weight.
TEST_F(Derivatives, InfiniteSlopesStayInTheirOwnEntry) {
  const auto check = [&](Expr singular, double at, double slope) {
    expect_exactly({graph.add(singular, y), graph.add(x, y)}, {at, 2}, {slope, 1, 1, 1});
  };
  check(f(Op::sqrt, x), 0, infinity);
  check(f(Op::sqrt, f(Op::neg, x)), 0, -infinity);
  check(f(Op::log, x), 0, infinity);
  check(f(Op::log, x), -0.0, infinity);
  check(f(Op::log10, x), 0, infinity);
  check(f(Op::asin, x), 1, infinity);
  check(f(Op::acos, x), -1, -infinity);
  check(f(Op::pow, x, graph.constant(0.3)), 0, infinity);
  check(graph.div(one, x), 0, -infinity);
}

TEST_F(Derivatives, UndefinedSlopesNeedASeed) {
  const Exprs roots{f(Op::sqrt, graph.sub(y, one)), f(Op::pow, graph.sub(x, one), y)};
  const Expr seed = graph.symbol();
  const Exprs seeds{seed, seed}, symbols{x, y};
  EXPECT_EQ(values(graph, tangents(graph, roots, symbols, seeds), {x, y, seed}, {0, 0, 0}),
            (Numbers{0, 0}));
  EXPECT_EQ(values(graph, adjoints(graph, roots, seeds, symbols), {x, y, seed}, {0, 0, 0}),
            (Numbers{0, 0}));
}

TEST_F(Derivatives, PowersAtZero) {
  expect_exactly({f(Op::pow, x, y)}, {0, 2}, {0, 0});
  expect_exactly({f(Op::pow, x, y)}, {0, 1}, {1, 0});
  expect_exactly({f(Op::pow, x, y)}, {0, 0.5}, {infinity, 0});
  expect_exactly({f(Op::pow, x, graph.constant(1.5))}, {0, 0}, {0, 0});
  expect_exactly({f(Op::pow, x, graph.constant(10))}, {-2, 0}, {-5120, 0});
}

TEST_F(Derivatives, NormsAreFlatAtTheOrigin) {
  const Expr norm = f(Op::sqrt, graph.add(graph.mul(x, x), graph.mul(y, y)));
  expect_exactly({norm, f(Op::hypot, x, y), f(Op::abs, x), f(Op::atan2, x, y)}, {0, 0}, Numbers(8));
  expect_exactly({graph.mul(x, norm), graph.mul(x, f(Op::sqrt, f(Op::abs, x)))}, {0, 0},
                 Numbers(4));
}

TEST_F(Derivatives, UntakenBranchesLeakNothing) {
  const Expr positive = f(Op::less, zero, x);
  expect_exactly({f(Op::sqrt, f(Op::max, x, zero))}, {-1, 0}, {0, 0});
  expect_exactly({graph.select(positive, graph.mul(y, f(Op::sqrt, x)), zero)}, {-1, 2}, {0, 0});
  expect_exactly({graph.select(x, graph.div(f(Op::sin, x), x), one)}, {0, 0}, {0, 0});
  expect_exactly({f(Op::min, y, graph.div(y, x))}, {0, 2}, {0, 1});
  expect_exactly({f(Op::max, graph.mul(y, f(Op::log, x)), y)}, {0, 2}, {0, 1});
  // Even a symbol may be infinite there, as a limit that is switched off.
  expect_exactly({f(Op::min, x, graph.mul(x, y))}, {3, infinity}, {1, 0});
  expect_exactly({graph.select(positive, x, f(Op::sin, graph.mul(x, y)))}, {3, NAN}, {1, 0});
}

TEST_F(Derivatives, SaturationIsFlat) {
  expect_exactly({graph.div(y, graph.add(one, f(Op::exp, x)))}, {1000, 2}, {0, 0});
  expect_exactly({f(Op::tanh, x)}, {1000, 2}, {0, 0});
  const double far_slope = differentiate(graph, {f(Op::tanh, x)}, {x}, {30}).tangent[0];
  EXPECT_NEAR(far_slope / (4 * std::exp(-60)), 1, round_off_tolerance);
}

TEST_F(Derivatives, TiesFollowTheFirstOperand) {
  expect_exactly({f(Op::min, x, y), f(Op::min, y, x), f(Op::max, x, y), f(Op::max, y, x)}, {2, 2},
                 {1, 0, 0, 1, 1, 0, 0, 1});
}

TEST_F(Derivatives, PolynomialsGetPlainProducts) {
  const Exprs roots{graph.mul(x, graph.sub(one, y)),
                    graph.div(f(Op::pow, graph.add(x, y), graph.constant(3)), graph.constant(3))};
  const Exprs symbols{x, y}, seeds = make_symbols(graph, 2);
  EXPECT_EQ(count(graph, tangents(graph, roots, symbols, seeds), Op::strong_mul), 0U);
  EXPECT_EQ(count(graph, adjoints(graph, roots, seeds, symbols), Op::strong_mul), 0U);
  EXPECT_EQ(count(graph, jacobian(graph, roots, symbols).entry, Op::strong_mul), 0U);
}

TEST_F(Derivatives, StructuralZerosAreTheDefaultExpr) {
  const Exprs roots{graph.select(f(Op::less, x, one), f(Op::floor, x), y)};
  EXPECT_EQ(tangents(graph, roots, Exprs{x}, Exprs{one}), Exprs{zero});
  EXPECT_EQ(adjoints(graph, roots, Exprs{one}, Exprs{x}), Exprs{zero});
  EXPECT_EQ(jacobian(graph, roots, Exprs{x, y}).column, std::vector<std::size_t>{1});
}

// Recursion would overflow the stack here, and a quadratic pass would not finish.
TEST_F(Derivatives, LargeBandWithOneFullRow) {
  constexpr std::size_t size = 50'000;
  const Exprs u = make_symbols(graph, size);
  Exprs roots;
  Expr total;
  for (std::size_t i = 0; i < size; ++i) {
    roots.push_back(graph.sub(u[(i + 1) % size], graph.mul(u[i], u[i])));
    total = graph.add(total, roots.back());
  }
  roots.push_back(total);
  const Jacobian sparse = jacobian(graph, roots, u);
  ASSERT_EQ(sparse.entry.size(), 3 * size);
  const Numbers point(size, 3), slopes(size, -5);
  EXPECT_EQ(values(graph, Exprs(sparse.entry.end() - size, sparse.entry.end()), u, point), slopes);
  EXPECT_EQ(values(graph, adjoints(graph, Exprs{total}, Exprs{one}, u), u, point), slopes);
  EXPECT_EQ(values(graph, tangents(graph, Exprs{total}, u, Exprs(size, one)), u, point),
            Numbers{-5.0 * size});
}

}  // namespace
}  // namespace saltus::expr::test
