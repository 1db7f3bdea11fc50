#include "report/axis.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <set>

#include "report/format.hpp"

namespace saltus::report {
namespace {

std::string labels(const Axis& axis) {
  std::string text;
  for (const Tick& tick : axis.ticks) text += tick.label + " ";
  return text + "|" + axis.note;
}

/// A signal at 0, and at times that grow geometrically from 1e-6 to 1.
struct Signal {
  explicit Signal(double (*function)(double), double start = 0) {
    for (int i = -1; i <= 600; ++i) {
      const double since = i < 0 ? 0 : std::pow(10.0, i / 100.0 - 6);
      time.push_back(start + since);
      value.push_back(function(since));
    }
  }
  Axis horizontal() const { return time_axis({time.front(), time.back()}, time, value, {}); }
  Axis vertical() const { return value_axis(time, value, {}); }

  std::vector<double> time;
  std::vector<double> value;
};

TEST(Axis, TicksReadAsAPersonWouldWriteThem) {
  EXPECT_EQ(labels(linear_axis({1900, 1920}, 5)), "1900 1905 1910 1915 1920 |");
  EXPECT_EQ(labels(linear_axis({-0.3, 0.7}, 5)), "−0.2 0.0 0.2 0.4 0.6 |");
  EXPECT_EQ(labels(linear_axis({0, 5e-9}, 5)), "0 1 2 3 4 5 |×10⁻⁹");
  EXPECT_EQ(labels(linear_axis({1.5, 1.5 + 4.2e-9}, 5)), "0 1 2 3 4 |×10⁻⁹ + 1.5");
  EXPECT_EQ(labels(linear_axis({10, 10}, 5)), "9.0 9.5 10.0 10.5 11.0 |");
  EXPECT_EQ(labels(logarithmic_axis({2e-4, 1e5}, 5)), "10⁻⁴ 10⁻² 10⁰ 10² 10⁴ |");
}

TEST(Axis, AnyRangeGetsAFewShortDistinctTicksInsideIt) {
  std::mt19937 random(4);
  std::uniform_real_distribution<double> unit;
  for (int trial = 0; trial < 5000; ++trial) {
    const double size = std::pow(10.0, (trial % 2 == 0 ? 300 : 8) * (2 * unit(random) - 1));
    const double low = size * (2 * unit(random) - 1);
    const Axis axis = linear_axis({low, low + size * std::pow(10.0, 1 - 18 * unit(random))}, 5);
    SCOPED_TRACE(labels(axis));
    ASSERT_TRUE(axis.ticks.size() >= 3 && axis.ticks.size() <= 9);
    std::set<std::string> seen;
    const double slack = 0.01 * (axis.high - axis.low);
    for (const Tick& tick : axis.ticks) {
      ASSERT_TRUE(seen.insert(tick.label).second);
      ASSERT_LE(character_count(tick.label), 8U);
      ASSERT_TRUE(tick.value >= axis.low - slack && tick.value <= axis.high + slack);
    }
  }
}

TEST(Axis, TimeIsLogarithmicOnlyWhereTheActionIsEarly) {
  const auto fast = [](double t) { return std::exp(-1e3 * t); };
  const Axis axis = Signal(fast, 1900).horizontal();
  EXPECT_TRUE(axis.logarithmic);
  EXPECT_NEAR(axis.fraction(1900.001), 0.4, 1e-6);  // The axis spans 1e-5 to 1.
  EXPECT_FALSE(Signal([](double t) { return std::exp(-5 * t); }).horizontal().logarithmic);
  EXPECT_FALSE(Signal([](double t) { return std::sin(60 * t); }).horizontal().logarithmic);
  EXPECT_FALSE(Signal([](double) { return 2.0; }).horizontal().logarithmic);
}

TEST(Axis, ValuesAreLogarithmicForABlowUpButNotForADecay) {
  EXPECT_TRUE(Signal([](double t) { return 1 / (1 + 1e-12 - t); }).vertical().logarithmic);
  EXPECT_FALSE(Signal([](double t) { return std::exp(-30 * t); }).vertical().logarithmic);
}

}  // namespace
}  // namespace saltus::report
