#include <gtest/gtest.h>

#include <cmath>
#include <stdexcept>

#include "expr/support.hpp"

namespace saltus::expr::test {
namespace {

class GraphTest : public testing::Test {
 protected:
  Graph graph;
  Expr x = graph.symbol(), y = graph.symbol();
  Expr zero, one = graph.constant(1);
};

TEST_F(GraphTest, SharesEqualExpressions) {
  EXPECT_NE(x, y);
  EXPECT_EQ(graph.add(x, y), graph.add(y, x));
  EXPECT_NE(graph.sub(x, y), graph.sub(y, x));
  EXPECT_EQ(graph.constant(NAN), graph.constant(NAN));
  EXPECT_EQ(graph.constant(-0.0), zero);
  Graph copy = graph;
  EXPECT_EQ(copy.add(x, y), graph.add(x, y));
  EXPECT_EQ(copy.size(), graph.size());
}

TEST_F(GraphTest, FoldsAndSimplifies) {
  EXPECT_EQ(graph.apply(Op::hypot, graph.constant(3), graph.constant(4)), graph.constant(5));
  EXPECT_EQ(graph.mul(one, x), x);
  EXPECT_EQ(graph.add(zero, x), x);
  EXPECT_EQ(graph.sub(x, zero), x);
  EXPECT_EQ(graph.mul(x, zero), zero);
  EXPECT_EQ(graph.select(graph.constant(2), x, y), x);
  EXPECT_EQ(graph.select(zero, x, y), y);
  EXPECT_EQ(graph.apply(Op::neg, graph.apply(Op::neg, x)), x);
  EXPECT_EQ(graph.apply(Op::pow, x, graph.constant(2)), graph.mul(x, x));
  EXPECT_EQ(graph.apply(Op::pow, x, graph.constant(0.5)), graph.apply(Op::sqrt, x));
  EXPECT_EQ(graph.div(x, graph.constant(4)), graph.mul(x, graph.constant(0.25)));
}

TEST_F(GraphTest, KeepsWhatWouldChangeANumber) {
  EXPECT_EQ(graph[graph.div(x, graph.constant(3))].op, Op::div);
  EXPECT_EQ(graph[graph.div(x, graph.constant(0x1p-1074))].op, Op::div);
  EXPECT_EQ(graph[graph.div(zero, x)].op, Op::div);
  EXPECT_EQ(graph[graph.sub(x, x)].op, Op::sub);
  EXPECT_NE(graph.add(graph.add(x, y), one), graph.add(x, graph.add(y, one)));
}

// A constant or repeated operand meets the simplifier; a symbol of the same value does not.
TEST_F(GraphTest, SimplifyingKeepsValues) {
  const Expr z = graph.symbol();
  const Expr truth = graph.apply(Op::less, x, y);
  const Expr untruth = graph.apply(Op::logical_not, truth);
  Exprs operands{x, graph.apply(Op::neg, y), graph.apply(Op::abs, y), truth, untruth};
  for (const double c : {0.0, 1.0, -1.0, 0.5, -3.0, 7.0, 9.0})
    operands.push_back(graph.constant(c));
  const auto at = [&](Expr e) {
    return values(graph, {e}, {x, y}, {0.7, -1.3}, Backend::interpreter)[0];
  };
  for (const Op op : all_operations()) {
    for (const Expr a : operands) {
      for (const Expr b : operands) {
        const double plain = values(graph, {graph.apply(op, x, y, z)}, {x, y, z},
                                    {at(a), at(b), 0.7}, Backend::interpreter)[0];
        const double simplified = at(graph.apply(op, a, b, x));
        if (std::isnan(plain)) {
          EXPECT_TRUE(std::isnan(simplified)) << static_cast<int>(op);
        } else {
          EXPECT_DOUBLE_EQ(simplified, plain) << static_cast<int>(op);
        }
      }
    }
  }
}

TEST_F(GraphTest, ReachesOnlyWhatIsNeeded) {
  const Expr sine = graph.apply(Op::sin, y);
  graph.add(x, y);
  const Expr clipped = graph.apply(Op::max, sine, zero);
  EXPECT_EQ(reachable(graph, Exprs{sine, sine}), (Exprs{y, sine}));
  EXPECT_EQ(reachable(graph, Exprs{clipped}), (Exprs{zero, y, sine, clipped}));
  EXPECT_TRUE(reachable(graph, {}).empty());
}

TEST_F(GraphTest, SubstitutesAllAtOnce) {
  const Expr difference = graph.sub(x, y), scaled = graph.mul(difference, x);
  EXPECT_EQ(substitute(graph, Exprs{difference, x, one}, Exprs{x, y}, Exprs{y, x}),
            (Exprs{graph.sub(y, x), y, one}));
  EXPECT_EQ(substitute(graph, Exprs{scaled}, Exprs{difference, x}, Exprs{one, y}), Exprs{y});
  EXPECT_EQ(substitute(graph, Exprs{scaled}, Exprs{x}, Exprs{zero}), Exprs{zero});
}

TEST_F(GraphTest, RefusesMisuse) {
  EXPECT_THROW(graph.apply(Op::symbol, x), std::logic_error);
  EXPECT_THROW(graph.add(x, Expr{1000}), std::logic_error);
  EXPECT_THROW(substitute(graph, Exprs{x}, Exprs{x}, {}), std::logic_error);
}

}  // namespace
}  // namespace saltus::expr::test
