#include <gtest/gtest.h>

#include "bound/oracle.hpp"

namespace saltus::bound {
namespace {

TEST(Enclosures, HoldAgainstMpfr) {
  oracle::Sampler sampler(1);
  oracle::Tally tally;
  while (tally.samples < 60'000) sampler.draw(tally);
  EXPECT_EQ(tally.violations, 0) << tally.first;
}

TEST(Enclosures, AreNotMerelyValid) {
  const Affine<4> x(Interval(0, 1));
  Affine<4> y = sin(x);
  const Affine<4> same = y;
  EXPECT_EQ((y - same).range().magnitude(), 0);
  for (int k = 0; k < 20; ++k) y = 0.5 * y * (1 - y) + x;
  EXPECT_LE(y.symbols(), 4);
  EXPECT_NEAR((x * (1 - x)).range().upper(), 0.5, 1e-12);

  const McCormick u({0, 2}, 0.5, 0), v({1, 3}, 2.5, 1);
  EXPECT_NEAR((u * v).convex(), 0.5, 1e-12);
  EXPECT_NEAR((u * v).concave(), 1.5, 1e-12);
  EXPECT_NEAR(exp(u).convex_slope(0), std::exp(0.5), 1e-12);
  EXPECT_NEAR(exp(u).concave(), 1 + (std::exp(2) - 1) / 4, 1e-12);
  EXPECT_TRUE(sqrt(Interval(-2, -1)).is_empty());
  EXPECT_EQ(sqrt(Interval(-2, 4)).lower(), 0);
}

TEST(McCormick, StaysConvexWhereSlopesWouldOverflow) {
  const auto below = [](double share) {
    const McCormick x({3.1638980356e-155, 3.1638980359e-155}, 3.1638980357e-155, 0);
    return (log10(x) * McCormick({-4.7e171, 1}, -4.7e171 * share, 1)).convex();
  };
  for (int k = 1; k < 32; ++k)
    EXPECT_LE(below(k / 32.0), below((k - 1) / 32.0) / 2 + below((k + 1) / 32.0) / 2 + 1e160);
}

}  // namespace
}  // namespace saltus::bound
