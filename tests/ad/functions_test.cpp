// Every function in every mode: against finite differences where it is smooth, and against values
// derived by hand at each singular point that functions.hpp lists.
#include <gtest/gtest.h>

#include <limits>
#include <map>
#include <numbers>
#include <random>
#include <string>

#include "ad/modes.hpp"

namespace saltus::ad::test {
namespace {

constexpr double inf = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

#define FORMULA(...) \
  {#__VA_ARGS__,     \
   []([[maybe_unused]] const auto& x, [[maybe_unused]] const auto& y) { return __VA_ARGS__; }}

const std::map<std::string, Function>& formulas() {
  static const std::map<std::string, Function> all{
      FORMULA(ad::abs(x)),
      FORMULA(ad::fabs(x)),
      FORMULA(ad::sqrt(x)),
      FORMULA(ad::cbrt(x)),
      FORMULA(ad::exp(x)),
      FORMULA(ad::exp2(x)),
      FORMULA(ad::expm1(x)),
      FORMULA(ad::log(x)),
      FORMULA(ad::log2(x)),
      FORMULA(ad::log10(x)),
      FORMULA(ad::log1p(x)),
      FORMULA(ad::sin(x)),
      FORMULA(ad::cos(x)),
      FORMULA(ad::tan(x)),
      FORMULA(ad::asin(x)),
      FORMULA(ad::acos(x)),
      FORMULA(ad::atan(x)),
      FORMULA(ad::sinh(x)),
      FORMULA(ad::cosh(x)),
      FORMULA(ad::tanh(x)),
      FORMULA(ad::asinh(x)),
      FORMULA(ad::acosh(x)),
      FORMULA(ad::atanh(x)),
      FORMULA(ad::erf(x)),
      FORMULA(ad::erfc(x)),
      FORMULA(ad::square(x)),
      FORMULA(ad::sign(x)),
      FORMULA(ad::floor(x)),
      FORMULA(ad::ceil(x)),
      FORMULA(ad::round(x)),
      FORMULA(ad::trunc(x)),
      FORMULA(x + y),
      FORMULA(x - y),
      FORMULA(x * y),
      FORMULA(x / y),
      FORMULA(-x * +y),
      FORMULA(x * x - x),
      FORMULA(2 * x + y * 0.5 - 3),
      FORMULA((1 - x) / 2 + 3 / y + (1.5 + y)),
      {"assignments",
       [](auto x, const auto& y) {
         x += y;
         x *= x;
         x -= 2;
         return x /= y;
       }},
      FORMULA(ad::pow(x, y)),
      FORMULA(ad::pow(x, 0)),
      FORMULA(ad::pow(x, 1)),
      FORMULA(ad::pow(x, 2)),
      FORMULA(ad::pow(x, 3)),
      FORMULA(ad::pow(x, -1)),
      FORMULA(ad::pow(x, 0.5)),
      FORMULA(ad::pow(x, 1.5)),
      FORMULA(ad::pow(2, y)),
      FORMULA(ad::pow(0.0, y)),
      FORMULA(ad::atan2(x, y)),
      FORMULA(ad::atan2(x, 2) * ad::atan2(-1, y)),
      FORMULA(ad::hypot(x, y)),
      FORMULA(ad::hypot(x, 2)),
      FORMULA(ad::hypot(x, y, 1)),
      FORMULA(ad::hypot(x, y, x)),
      FORMULA(norm(std::array{x, y})),
      FORMULA(norm(std::array{x, y, 1 + 0 * x})),
      FORMULA(ad::fmod(x, y)),
      FORMULA(ad::fmod(7, y) + ad::fmod(x, 0.25)),
      FORMULA(ad::min(x, y)),
      FORMULA(ad::max(x, y)),
      FORMULA(ad::fmin(x, y)),
      FORMULA(ad::fmax(x, y)),
      FORMULA(ad::clamp(x, 0, y)),
      FORMULA(ad::select(x > y, x * y, 1)),
      FORMULA(ad::sqrt(x) + y),
      FORMULA(ad::sqrt(x * x + y * y)),
      FORMULA(x * ad::sqrt(x)),
      FORMULA(y * ad::sqrt(x)),
      FORMULA(ad::select(x > 0, ad::sqrt(x) * ad::log(x) / y, x * y)),
      FORMULA(1 / (1 + ad::exp(-x))),
  };
  return all;
}

// Fourth-order differences in long double. Where that is no wider than double, they need room.
constexpr bool wide = std::numeric_limits<long double>::digits > 53;
constexpr double first_tolerance = wide ? 1e-11 : 1e-9;
constexpr double second_tolerance = wide ? 1e-8 : 1e-5;
constexpr double round_off = 1e-14;

template <class F>
long double difference(F f) {
  constexpr long double h = 1.0L / 32768;
  return (8 * (f(h) - f(-h)) - (f(2 * h) - f(-2 * h))) / (12 * h);
}

void expect_close(double actual, long double expected, double tolerance) {
  const auto rounded = static_cast<double>(expected);
  EXPECT_NEAR(actual, rounded, tolerance * (1 + std::abs(rounded)));
}

void check_smooth(const Function& f, double x, double y) {
  const auto slope = [&](int by, long double u, long double v) {
    return difference([&](long double h) { return by == 0 ? f(u + h, v) : f(u, v + h); });
  };
  const Traced traced = f(Traced::input(x, 0), Traced::input(y, 1));
  EXPECT_DOUBLE_EQ(traced.value(), f(x, y));
  for (const Outcome& outcome : in_every_mode(f, x, y)) {
    SCOPED_TRACE(outcome.mode);
    expect_close(outcome.value, f(x, y), round_off);
    for (int i = 0; i < 2; ++i) {
      expect_close(outcome.first[i], slope(i, x, y), first_tolerance);
      EXPECT_TRUE(outcome.first[i] == 0 || std::ranges::count(traced.inputs(), i) == 1);
      for (int j = 0; outcome.second && j < 2; ++j) {
        const long double curvature = difference(
            [&](long double h) { return j == 0 ? slope(i, x + h, y) : slope(i, x, y + h); });
        expect_close((*outcome.second)[2 * i + j], curvature, second_tolerance);
      }
    }
  }
}

TEST(Functions, MatchFiniteDifferencesInEveryMode) {
  std::mt19937 random(1);
  for (const auto& [name, f] : formulas()) {
    int checked = 0;
    for (const double x : {-2.3, -0.7, 0.3, 0.8, 1.7}) {
      for (const double y : {-1.3, 0.6, 2.1}) {
        // Small enough to stay clear of the jumps.
        const double shift = 1e-2 * static_cast<double>(random()) / std::mt19937::max();
        if (!std::isfinite(f(x + shift, y))) continue;
        SCOPED_TRACE(testing::Message() << name << " at " << x + shift << ", " << y);
        check_smooth(f, x + shift, y);
        ++checked;
      }
    }
    EXPECT_GE(checked, 3) << name;
  }
}

struct Point {
  const char* formula;
  double x, y;
  double value;
  std::array<double, 2> first;
  std::optional<std::array<double, 3>> second;  // By xx, xy and yy, where they exist.
};

void expect_same(double actual, double expected) {
  if (std::isnan(expected)) {
    EXPECT_TRUE(std::isnan(actual)) << actual;
  } else if (std::isinf(expected)) {
    EXPECT_EQ(actual, expected);
  } else {
    EXPECT_NEAR(actual, expected, round_off * std::abs(expected));
  }
}

void check(const std::vector<Point>& points) {
  for (const Point& point : points) {
    for (const Outcome& outcome : in_every_mode(formulas().at(point.formula), point.x, point.y)) {
      SCOPED_TRACE(testing::Message() << point.formula << " at " << point.x << ", " << point.y
                                      << " on " << outcome.mode);
      expect_same(outcome.value, point.value);
      expect_same(outcome.first[0], point.first[0]);
      expect_same(outcome.first[1], point.first[1]);
      for (std::size_t k = 0; outcome.second && point.second && k < 4; ++k) {
        expect_same((*outcome.second)[k], (*point.second)[(k + 1) / 2]);
      }
    }
  }
}

constexpr std::array<double, 3> flat{};

TEST(SingularPoints, RootsAndLogarithmsAtZero) {
  for (const double zero : {0.0, -0.0}) {
    check({{"ad::sqrt(x)", zero, 1, 0, {inf, 0}, {{-inf, 0, 0}}},
           {"ad::log(x)", zero, 1, -inf, {inf, 0}, {{-inf, 0, 0}}},
           {"ad::log2(x)", zero, 1, -inf, {inf, 0}, {{-inf, 0, 0}}},
           {"ad::log10(x)", zero, 1, -inf, {inf, 0}, {{-inf, 0, 0}}},
           {"ad::cbrt(x)", zero, 1, 0, {inf, 0}, {{std::signbit(zero) ? inf : -inf, 0, 0}}}});
  }
  check({{"ad::log1p(x)", -1, 1, -inf, {inf, 0}, {{-inf, 0, 0}}}});
}

TEST(SingularPoints, EndsOfDomains) {
  using std::numbers::pi;
  check({{"ad::asin(x)", 1, 1, pi / 2, {inf, 0}, {{inf, 0, 0}}},
         {"ad::asin(x)", -1, 1, -pi / 2, {inf, 0}, {{-inf, 0, 0}}},
         {"ad::acos(x)", 1, 1, 0, {-inf, 0}, {{-inf, 0, 0}}},
         {"ad::acos(x)", -1, 1, pi, {-inf, 0}, {{inf, 0, 0}}},
         {"ad::atanh(x)", 1, 1, inf, {inf, 0}, {{inf, 0, 0}}},
         {"ad::atanh(x)", -1, 1, -inf, {inf, 0}, {{-inf, 0, 0}}},
         {"ad::acosh(x)", 1, 1, 0, {inf, 0}, {{-inf, 0, 0}}},
         {"x / y", 1, 0, inf, {inf, -inf}, {{0, -inf, inf}}}});
}

TEST(SingularPoints, Powers) {
  check({{"ad::pow(x, y)", 0, 3, 0, {0, 0}, flat},
         {"ad::pow(x, y)", 0, 2, 0, {0, 0}, {{2, 0, 0}}},
         {"ad::pow(x, y)", 0, 1.5, 0, {0, 0}, {{inf, 0, 0}}},
         {"ad::pow(x, y)", 0, 1, 0, {1, 0}, {{0, -inf, 0}}},
         {"ad::pow(x, y)", 0, 0.5, 0, {inf, 0}, {{-inf, -inf, 0}}},
         {"ad::pow(x, y)", 0, 0, 1, {0, -inf}, {{0, inf, inf}}},
         {"ad::pow(x, y)", 0, -1, inf, {-inf, -inf}, {{inf, inf, inf}}},
         {"ad::pow(x, y)", 1, 0, 1, {0, 0}, {{0, 1, 0}}},
         {"ad::pow(x, y)", -2, 3, -8, {12, not_a_number}, {{-12, not_a_number, not_a_number}}},
         {"ad::pow(x, 0)", 0, 1, 1, {0, 0}, flat},
         {"ad::pow(x, 1)", 0, 1, 0, {1, 0}, flat},
         {"ad::pow(x, 2)", 0, 1, 0, {0, 0}, {{2, 0, 0}}},
         {"ad::pow(x, 3)", 0, 1, 0, {0, 0}, flat},
         {"ad::pow(x, 3)", -2, 1, -8, {12, 0}, {{-12, 0, 0}}},
         {"ad::pow(x, -1)", 0, 1, inf, {-inf, 0}, {{inf, 0, 0}}},
         {"ad::pow(x, 0.5)", 0, 1, 0, {inf, 0}, {{-inf, 0, 0}}},
         {"ad::pow(x, 1.5)", 0, 1, 0, {0, 0}, {{inf, 0, 0}}},
         {"ad::pow(0.0, y)", 1, 0.5, 0, {0, 0}, flat}});
}

TEST(SingularPoints, LengthsAndAnglesAtTheOrigin) {
  for (const char* name : {"ad::abs(x)", "ad::fabs(x)", "ad::hypot(x, y)", "ad::hypot(x, y, x)",
                           "norm(std::array{x, y})", "ad::atan2(x, y)"}) {
    check({{name, 0, 0, 0, {0, 0}, flat}});
  }
  // Smooth, although the first two entries are zero.
  check({{"ad::hypot(x, y, 1)", 0, 0, 1, {0, 0}, {{1, 0, 1}}},
         {"norm(std::array{x, y, 1 + 0 * x})", 0, 0, 1, {0, 0}, {{1, 0, 1}}}});
}

TEST(SingularPoints, TiesAndJumps) {
  for (const char* name : {"ad::min(x, y)", "ad::max(x, y)", "ad::fmin(x, y)", "ad::fmax(x, y)",
                           "ad::clamp(x, 0, y)"}) {
    check({{name, 2, 2, 2, {1, 0}, flat}});
  }
  for (const char* name :
       {"ad::sign(x)", "ad::floor(x)", "ad::ceil(x)", "ad::round(x)", "ad::trunc(x)"}) {
    check({{name, 0, 1, 0, {0, 0}, flat}});
  }
  check({{"ad::clamp(x, 0, y)", 0, 2, 0, {1, 0}, flat},
         {"ad::round(x)", 0.5, 1, 1, {0, 0}, flat},
         {"ad::fmod(x, y)", 6, 2, 0, {1, -3}, flat},
         // 1 / 0.1 rounds to 10, but 0.1 fits only 9 times.
         {"ad::fmod(x, y)", 1, 0.1, std::fmod(1, 0.1), {1, -9}, flat}});
}

TEST(SingularPoints, MinAndMaxKeepANanThatFminAndFmaxDrop) {
  const double n = not_a_number;
  for (const char* name : {"ad::min(x, y)", "ad::max(x, y)"}) {
    check({{name, n, 2, n, {1, 0}}, {name, 2, n, n, {0, 1}}});
  }
  for (const char* name : {"ad::fmin(x, y)", "ad::fmax(x, y)"}) {
    check({{name, n, 2, 2, {0, 1}, flat}, {name, 2, n, 2, {1, 0}, flat}});
  }
}

TEST(SingularPoints, FarOut) {
  for (const double s : {1e200, 1e-200}) {
    const std::array curvature{0.128 / s, -0.096 / s, 0.072 / s};
    check({{"ad::hypot(x, y)", 3 * s, 4 * s, 5 * s, {0.6, 0.8}, curvature},
           {"norm(std::array{x, y})", 3 * s, 4 * s, 5 * s, {0.6, 0.8}, curvature},
           {"ad::atan2(x, y)", 3 * s, 4 * s, std::atan(0.75), {0.16 / s, -0.12 / s}}});
  }
  const double tail = std::exp(-60.0);
  check({{"ad::asinh(x)", 1e200, 1, std::log(2e200), {1e-200, 0}, flat},
         {"ad::acosh(x)", 1e200, 1, std::log(2e200), {1e-200, 0}, flat},
         {"ad::tanh(x)", 30, 1, 1, {4 * tail, 0}, {{-8 * tail, 0, 0}}},
         {"ad::tanh(x)", 1000, 1, 1, {0, 0}, flat},
         {"ad::expm1(x)", -60, 1, -1, {tail, 0}, {{tail, 0, 0}}},
         {"1 / (1 + ad::exp(-x))", -1000, 1, 0, {0, 0}, flat}});
}

TEST(ZeroTimesInfinity, IsZeroInEveryMode) {
  const char* const branch = "ad::select(x > 0, ad::sqrt(x) * ad::log(x) / y, x * y)";
  check({{"ad::sqrt(x) + y", 0, 2, 2, {inf, 1}, {{-inf, 0, 0}}},
         {"ad::sqrt(x * x + y * y)", 0, 0, 0, {0, 0}},
         {"x * ad::sqrt(x)", 0, 1, 0, {0, 0}, {{inf, 0, 0}}},
         {"y * ad::sqrt(x)", 0, 0, 0, {0, 0}, {{0, inf, 0}}},
         {branch, -3, 2, -6, {2, -3}, {{0, 1, 0}}},
         {branch, 0, 0, 0, {0, 0}, {{0, 1, 0}}}});
}

TEST(ZeroTimesInfinity, LeavesValuesAlone) {
  check({{"x * y", 0, inf, not_a_number, {inf, 0}, {{0, 1, 0}}}});
}

}  // namespace
}  // namespace saltus::ad::test
