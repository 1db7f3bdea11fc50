#include "study/differences.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace saltus::study {
namespace {

constexpr double unbounded = INFINITY;

std::optional<Difference> derive(const std::function<double(double)>& f, double x,
                                 double min = -unbounded, double max = unbounded) {
  return differentiate(
      [&](double at) -> std::optional<Sample> {
        EXPECT_TRUE(at >= min && at <= max) << at;
        const double value = f(at);
        if (!std::isfinite(value)) return std::nullopt;
        return Sample{value, 1e-15 * std::abs(value)};
      },
      x, min, max);
}

void expect_derivative(const std::optional<Difference>& found, double exact, double tolerance) {
  ASSERT_TRUE(found);
  EXPECT_TRUE(found->settled);
  EXPECT_LE(std::abs(found->value - exact), found->error);
  EXPECT_LE(found->error, tolerance);
}

double exponential(double x) { return std::exp(x); }

TEST(Differences, AreAccurateAtAnyScale) {
  expect_derivative(derive(exponential, 1), std::exp(1), 1e-9);
  expect_derivative(derive(exponential, 0), 1, 1e-9);
  expect_derivative(derive(exponential, 1e-30), 1, 1e-6);
  expect_derivative(derive([](double x) { return std::exp(1e9 * x); }, 0), 1e9, 10);
  expect_derivative(derive([](double x) { return std::exp(1e-7 * x); }, 0), 1e-7, 1e-11);
  expect_derivative(derive([](double x) { return std::sin(20 * (x - 1900)); }, 1900), 20, 1e-5);
}

TEST(Differences, StayWithinBoundsAndDomains) {
  expect_derivative(derive(exponential, 0, 0), 1, 1e-8);
  expect_derivative(derive(exponential, 1, 0.999, 1), std::exp(1), 1e-7);
  expect_derivative(derive([](double x) { return x < 1 ? NAN : x * x; }, 1), 2, 1e-8);
  EXPECT_FALSE(derive([](double x) { return x == 1 ? 1 : NAN; }, 1));
}

TEST(Differences, SeePastANearbyKinkButNotAJump) {
  expect_derivative(derive([](double x) { return 1 + std::abs(x - 1.0001); }, 1), -1, 1e-7);
  EXPECT_FALSE(derive([](double x) { return x > 1 ? 2.0 : 1.0; }, 1)->settled);
}

TEST(Differences, AFlatFunctionKeepsTheUsualStep) {
  const auto found = derive([](double /*x*/) { return 134.0; }, 0);
  expect_derivative(found, 0, 1e-6);
  EXPECT_LE(found->step, 0.01);
}

TEST(Differences, ErrorEstimatesCoverNoise) {
  std::mt19937_64 random(3);
  std::uniform_real_distribution<double> uniform(-1, 1);
  for (int trial = 0; trial < 500; ++trial) {
    const double noise = std::pow(10, -10 + 3 * uniform(random));
    const double x = 2 + uniform(random);
    const auto sample = [&](double at) {
      return std::optional(Sample{std::sin(at) + noise * uniform(random), noise});
    };
    expect_derivative(differentiate(sample, x, -unbounded, unbounded), std::cos(x), 1e-3);
  }
}

}  // namespace
}  // namespace saltus::study
