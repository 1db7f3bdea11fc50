// The first values of implicit models: which conditions are solved, and which root is taken.
#include <fmt/format.h>

#include <numbers>
#include <random>

#include "ode/harness.hpp"

namespace saltus::test {
namespace {

TEST(Start, SteadyStatesAndFixedOutputs) {
  expect_exact({"parameter Real p = 8; Real x(start = 1);",
                "der(x) = p - x^3; initial equation der(x) = 0;",
                1,
                {{"p", 8}}},
               2, {1.0 / 12});
  expect_exact({"parameter Real p = 3; Real x, y(start = 6, fixed = true) = p * x;",
                "der(x) = 1;",
                1,
                {{"p", 3}}},
               3, {-2.0 / 3});
  expect_exact({"parameter Real p = 3; Real x, y;",
                "der(x) = 1; der(y) = 0; initial equation x = y + p; y = 1 - x;",
                1,
                {{"p", 3}}},
               3, {0.5});
}

// A pulse with a given rise and decay. Any a = b solves these equations too.
TEST(Start, SmallGuessesKeepTheSearchNearThem) {
  expect_consistent(
      {"parameter Real rise = 1, top(fixed = false), T(fixed = false, start = 3.66e-5),"
       "t(fixed = false, start = 3.66e-7), a(fixed = false, start = 3.5e-4),"
       "b(fixed = false, start = 1e-5); Real x = top;",
       "assert(top > 0.9, \"flat\"); initial equation exp(-T / a) / a = exp(-T / b) / b;"
       "top = exp(-T / a) - exp(-T / b); 0.1 * top = exp(-t / a) - exp(-t / b);"
       "0.9 * top = exp(-(t + 8e-6 * rise) / a) - exp(-(t + 8e-6 * rise) / b);"
       "0.5 * top = exp(-(t + 3.49e-4) / a) - exp(-(t + 3.49e-4) / b);",
       1,
       {{"rise", 1}}});
}

TEST(Start, SolvesForParametersAndDiscreteValues) {
  // The first slope is -p, so k = p / 2.
  const double x = 2 * std::exp(-1.5);
  expect_exact(
      {"parameter Real p = 3, k(fixed = false), twice = 2 * k; Real x(start = 2, fixed = true);",
       "der(x) = -twice / 2 * x; initial equation der(x) = -p;",
       1,
       {{"p", 3}}},
      x, {-x / 2});
  expect_exact({"parameter Real p = 3; parameter Boolean up(fixed = false); Real x(start = 1), d;",
                "der(x) = if up then d - x else 9; when time > 2 then d = 0; end when;"
                "initial equation up = p > 0; x = p; der(x) = 0;",
                1,
                {{"p", 3}},
                "x + d"},
               6, {2});
}

TEST(Start, ParametersChooseAmongInitialEquations) {
  for (const bool steady : {false, true}) {
    for (const char* const otherwise : {"else x = 0;", ""}) {
      const double x = steady ? 1 : 1 - std::exp(-1);
      expect_exact(
          {fmt::format("parameter Real p = 1; {} parameter Boolean steady = {}; Real x;",
                       *otherwise == 0 ? "final" : "", steady),
           fmt::format("der(x) = p - x; initial equation if steady then der(x) = 0; {} end if;",
                       otherwise),
           1,
           {{"p", 1}}},
          x, {x});
    }
  }
}

TEST(Start, ADerivativeTakesTheStartOfItsAlias) {
  for (const double sign : {1, -1}) {
    expect_exact({fmt::format("parameter Real p = 4; Real x, v(start = {});", sign),
                  "der(x)^2 = p; v = -der(x);",
                  1,
                  {{"p", 4}}},
                 -2 * sign, {-0.25 * sign});
  }
}

// From 0, one search would end on another of the many roots.
TEST(Start, HomotopyFollowsItsRootAllTheWay) {
  expect_exact({"parameter Real p = 30; Real x, shift;",
                "shift = homotopy(p, 0); sin(x - shift) = 0;",
                0,
                {{"p", 30}}},
               30, {1});
  expect_exact({"parameter Real p = 30; Real x(start = 0.1);",
                "der(x) = -sin(x - homotopy(p, 0)); initial equation der(x) = 0;",
                1,
                {{"p", 30}}},
               30, {1});
}

TEST(Start, RangesChooseTheRoot) {
  const auto expect_root = [](const char* variables, const char* equations, double x,
                              double slope) {
    SCOPED_TRACE(variables);
    expect_exact(
        {fmt::format("parameter Real p = 4; Real {};", variables), equations, 1, {{"p", 4}}}, x,
        {slope});
  };
  expect_root("x(max = 0)", "x^2 = p;", -2, -0.25);
  expect_root("x(start = 1), y(min = 0)", "x^2 = p; y = -x;", -2, -0.25);
  expect_root("x(start = 1), y(max = p)", "x^2 = p; y = 3 * x + 1;", -2, -0.25);
  expect_root("x(min = 100)", "log(x - 99) = p;", 99 + std::exp(4), std::exp(4));
  expect_root("x(min = 20, max = 22)", "sin(x) = p / 8;", 41 * std::numbers::pi / 6,
              -0.25 / std::sqrt(3));
  // The first root was in range, and stays.
  expect_root("u(start = -1), w(max = 0), x = u + w", "u^2 = p; w^2 = u^2;", -4, -0.5);
  EXPECT_THAT(evaluate({"Real x(min = 3, start = 4);", "x^2 = 4;"}).warnings,
              mentions("below its min"));
}

TEST(Start, RandomCubicsGiveTheRootInRange) {
  std::mt19937 random(3);
  std::uniform_real_distribution<double> gap(1, 20);
  for (int trial = 0; trial < 12; ++trial) {
    const double first = -gap(random), second = first + gap(random);
    const std::array roots{first, second, second + gap(random)};
    const double root = roots.at(trial % 3);
    expect_exact(
        {fmt::format("parameter Real p = 1; Real x(min = {}, max = {});", root - 0.3, root + 0.7),
         fmt::format("(x - p * ({})) * (x - p * ({})) * (x - p * ({})) = 0;", roots[0], roots[1],
                     roots[2]),
         1,
         {{"p", 1}}},
        root, {root});
  }
}

TEST(Start, RedundantConditionsThatAgreeAreAccepted) {
  // A closed system, whose rates depend on each other.
  expect_exact({"parameter Real p = 3; Real x, y, r = p * x - y;",
                "der(x) = -r; der(y) = r; initial equation der(x) = 0; der(y) = 0; x + y = 1;",
                1,
                {{"p", 3}}},
               0.25, {-1.0 / 16});
  expect_exact(
      {"Real x, y;",
       "der(x) = 0; der(y) = 0; initial equation x + y = 3; 2 * x + 2 * y = 6; x - y = 1;"},
      2, {});
  expect_exact({"Real x, y, z;", "der(z) = 0; x^2 = y; y = z + 1; initial equation z = 3; x = -2;"},
               -2, {});
  // The rate is the rounding of two large flows.
  expect_exact({"parameter Real a = 1e9, b = 0.7; Real x(start = b / 3, fixed = true), net;",
                "net = a * b - 3 * a * x; 7 * der(x) = net; initial equation der(x) = 0;", 0},
               0.7 / 3, {});
  const Evaluation apart =
      evaluate({"parameter Real a = 1e9, b = 0.7; Real x(start = 0.2333, fixed = true);",
                "der(x) = a * b - 3 * a * x; initial equation der(x) = 0;"});
  EXPECT_THAT(apart.failure, testing::HasSubstr("contradict each other"));
}

}  // namespace
}  // namespace saltus::test
