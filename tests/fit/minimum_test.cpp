// Both methods find minima, and say so only when they have.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "fit/formula.hpp"
#include "fit/trust_step.hpp"
#include "saltus/base/error.hpp"

namespace saltus::fit::testing {
namespace {

Number decay(double t, Parameters p) { return p[0] * exp(-p[1] * t) + p[2]; }
Number line(double t, Parameters p) { return p[0] + p[1] * t; }

class BothMethods : public ::testing::TestWithParam<Method> {
 protected:
  static Summary solve(const march::Problem& problem) {
    return fit(problem, {.method = GetParam()});
  }

  /// Half the sum of `count` squares. L-BFGS-B gets only the sum, so no Jacobian can help it.
  static march::Problem squares(const Formula& residual, std::size_t count, const Numbers& start,
                                double accuracy = 1e-14) {
    const Numbers time = grid(count, 0, 1);
    if (GetParam() == Method::least_squares) {
      return curve(residual, start, time, Numbers(count), accuracy);
    }
    const auto sum = [=](Parameters p) {
      Number total = 0;
      for (const double t : time) total += squared(residual(t, p)) / 2.0;
      return total;
    };
    return scalar(sum, start, accuracy);
  }
};

INSTANTIATE_TEST_SUITE_P(, BothMethods, ::testing::Values(Method::least_squares, Method::lbfgsb),
                         [](const auto& test) {
                           return test.param == Method::lbfgsb ? "lbfgsb" : "least_squares";
                         });

Number rosenbrock(double i, Parameters p) {
  return i == 0 ? 10.0 * (p[1] - p[0] * p[0]) : 1.0 - p[0];
}

TEST_P(BothMethods, Rosenbrock) {
  const Summary summary = solve(squares(rosenbrock, 2, {-1.2, 1}));
  expect_minimum(summary, {1, 1}, 1e-8);
  EXPECT_EQ(summary.method, GetParam());
  EXPECT_NEAR(summary.history.front(), 12.1, 1e-12);
  EXPECT_EQ(summary.history.back(), summary.objective);
  EXPECT_LT(summary.evaluations, 100U);
}

TEST_P(BothMethods, RosenbrockWithABound) {
  march::Problem problem = squares(rosenbrock, 2, {-1.2, 1});
  problem.free[0].max = 0.5;
  const Summary summary = solve(problem);
  expect_minimum(summary, {0.5, 0.25}, 1e-6);
  EXPECT_TRUE(summary.estimates[0].at_bound);
  EXPECT_FALSE(summary.estimates[1].at_bound);
}

TEST_P(BothMethods, StartsInACornerAndKeepsFixedParameters) {
  march::Problem problem =
      squares([](double i, Parameters p) { return rosenbrock(i, p) * p[2]; }, 2, {0, 0, 3});
  problem.free[0].min = problem.free[1].min = 0;
  problem.free[2].min = problem.free[2].max = 3;
  expect_minimum(solve(problem), {1, 1, 3}, 1e-8);
}

TEST_P(BothMethods, ParametersOfVeryDifferentSize) {
  const auto residual = [](double t, Parameters p) {
    return 1e-9 * p[0] * exp(-1e9 * p[1] * t / 10.0) + p[2] - (3 * std::exp(-0.2 * t) + 0.5);
  };
  for (const Numbers& start :
       {Numbers{1e9, 1e-9, 1}, {0, 1e-9, 0}, {1e9, 0, 0}, {1, 1e-9, 1e-12}}) {
    SCOPED_TRACE(::testing::PrintToString(start));
    march::Problem problem = squares(residual, 20, start);
    problem.free[0].min = problem.free[1].min = 0;
    expect_minimum(solve(problem), {3e9, 2e-9, 0.5}, 1e-6);
  }
}

TEST_P(BothMethods, ObjectivesOfAnySize) {
  for (const double size : {1e-40, 1e40}) {
    const auto residual = [size](double i, Parameters p) { return size * rosenbrock(i, p); };
    expect_minimum(solve(squares(residual, 2, {-1.2, 1})), {1, 1}, 1e-8);
  }
}

TEST_P(BothMethods, LeavesASaddle) {
  const auto residual = [](double i, Parameters p) {
    return i == 0 ? p[0] * p[1] - 4.0 : p[0] - p[1];
  };
  const Summary summary = solve(squares(residual, 2, {0, 0}));
  expect_minimum(summary, {2, 2}, 1e-7);
}

// Moré, Garbow and Hillstrom's problems 2, 6 and 13. The Jacobian is singular at each minimum.
TEST_P(BothMethods, MinimaWithASingularJacobian) {
  const auto freudenstein = [](double i, Parameters p) {
    return i == 0 ? p[0] - 13.0 + ((5.0 - p[1]) * p[1] - 2.0) * p[1]
                  : p[0] - 29.0 + ((p[1] + 1.0) * p[1] - 14.0) * p[1];
  };
  const double root = (2 - std::sqrt(22.0)) / 3;
  expect_minimum(solve(squares(freudenstein, 2, {12, -1.5})), {21 + (8 - 3 * root) * root, root},
                 1e-3);

  const auto jennrich = [](double i, Parameters p) {
    return 4 + 2 * i - exp((i + 1) * p[0]) - exp((i + 1) * p[1]);
  };
  expect_minimum(solve(squares(jennrich, 10, {0.3, 0.4})), {0.2578, 0.2578}, 1e-3);

  const auto powell = [](double i, Parameters p) {
    if (i == 0) return p[0] + 10.0 * p[1];
    if (i == 1) return std::sqrt(5.0) * (p[2] - p[3]);
    return i == 2 ? squared(p[1] - 2.0 * p[2]) : std::sqrt(10.0) * squared(p[0] - p[3]);
  };
  expect_minimum(solve(squares(powell, 4, {3, -1, 0, 1})), {0, 0, 0, 0}, 1e-4);
}

TEST_P(BothMethods, SurvivesFailedTrials) {
  const auto residual = [](double, Parameters p) {
    if (p[0].real() > 2.01) throw NumericalError("x blows up");
    return p[0] * p[0] * p[0] - 8.0;
  };
  const Summary summary = solve(squares(residual, 1, {1.2}));
  expect_minimum(summary, {2}, 1e-9);
  EXPECT_GT(summary.failed_evaluations, 0U);
}

TEST_P(BothMethods, AWallIsAStallThatNamesTheFailure) {
  const auto residual = [](double i, Parameters p) {
    if (p[0].real() > 2) throw NumericalError("x blows up");
    return i == 0 ? p[0] - 5.0 : p[1] - 7.0;
  };
  const Summary summary = solve(squares(residual, 2, {1, 1}));
  EXPECT_EQ(summary.outcome, Outcome::stalled);
  EXPECT_NE(summary.reason.find("x blows up"), std::string::npos) << summary.reason;
  EXPECT_NEAR(summary.estimates[0].value, 2, 1e-3);
  EXPECT_NEAR(summary.estimates[1].value, 7, 1e-2);
}

Number root_without_slope_at_zero(Number x) {
  return x.real() == 0 && x.imag() != 0 ? Number(0, infinity) : sqrt(x);
}

TEST_P(BothMethods, StartsWhereTheDerivativeIsInfinite) {
  march::Problem problem =
      squares([](double, Parameters p) { return root_without_slope_at_zero(p[0]) - 3.0; }, 1, {0});
  problem.free[0].min = 0;
  expect_minimum(solve(problem), {9}, 1e-9);
}

TEST_P(BothMethods, EndsOnABoundWhereTheDerivativeIsInfinite) {
  const auto residual = [](double i, Parameters p) {
    return i == 0 ? root_without_slope_at_zero(p[0]) + 1.0 : p[1] - 40.0;
  };
  march::Problem problem = squares(residual, 2, {1, 1});
  problem.free[0].min = 0;
  const Summary summary = solve(problem);
  expect_minimum(summary, {0, 40}, 1e-6);
  EXPECT_TRUE(summary.estimates[0].at_bound) << summary.estimates[0].value;
}

TEST_P(BothMethods, FollowsAKinkToItsMinimum) {
  const auto residual = [](double i, Parameters p) {
    return i == 0 ? 1.0 + 10.0 * magnitude(p[0] - 2.0 * p[1]) : p[0] + p[1] - 6.0;
  };
  expect_minimum(solve(squares(residual, 2, {1, 0.2})), {4, 2}, 1e-3);
}

TEST_P(BothMethods, AJumpIsAStall) {
  const auto residual = [](double, Parameters p) { return (p[0].real() < 2 ? 5.0 : 50.0) - p[0]; };
  march::Problem problem = squares(residual, 1, {1});
  problem.free[0].max = 3;
  const Summary summary = solve(problem);
  EXPECT_EQ(summary.outcome, Outcome::stalled);
  EXPECT_NEAR(summary.estimates[0].value, 2, 1e-3);
}

TEST_P(BothMethods, AWrongGradientIsAStall) {
  const auto residual = [](double, Parameters p) { return conj(p[0]) - 5.0; };
  EXPECT_EQ(solve(squares(residual, 1, {1})).outcome, Outcome::stalled);
}

TEST_P(BothMethods, RunningOutOfIterationsIsAStall) {
  const Summary summary =
      fit(squares(rosenbrock, 2, {-1.2, 1}), {.method = GetParam(), .max_iterations = 3});
  EXPECT_EQ(summary.outcome, Outcome::stalled);
  EXPECT_EQ(summary.history.size(), 4U);
}

TEST_P(BothMethods, StopsAtTheNoiseFloor) {
  const Numbers time = grid(30, 0, 0.2);
  const Numbers data = synthetic(decay, {4, 0.7, 1}, time, 0.05);
  const Summary clean = solve(curve(decay, {1, 1, 0}, time, data));
  for (const double accuracy : {1e-9, 1e-7, 1e-5}) {
    const auto noisy = [accuracy](double t, Parameters p) {
      return decay(t, p) * (1 + 3 * accuracy * std::sin(1e12 * (p[0] + p[1] + p[2]).real() + t));
    };
    const Summary summary = solve(curve(noisy, {1, 1, 0}, time, data, accuracy));
    expect_minimum(summary, clean.values(), std::sqrt(accuracy));
    EXPECT_TRUE(summary.warnings.empty()) << summary.warnings.front();
  }
}

// Expected values from SciPy's least_squares.
TEST_P(BothMethods, RobustLossesAndBoundsAgreeWithSciPy) {
  const Numbers data = {5.12, 4.05, 3.41, 9.0, 2.38, 1.93, 1.77, 1.42, -3.0, 1.19, 0.98, 0.99};
  march::Problem problem = curve(decay, {4, 0.4, 0.5}, grid(12, 0, 0.5), data);
  problem.experiments[0].measurements[0].sigma = 0.1;
  const auto expect = [&](march::Loss::Kind kind, const Numbers& values, double objective) {
    problem.loss = {kind, 1.5};
    const Summary summary = solve(problem);
    expect_minimum(summary, values, 2e-5);
    EXPECT_NEAR(*summary.objective, objective, 1e-9 * objective);
  };
  expect(march::Loss::Kind::huber, {4.539935881, 0.455191408, 0.541820089}, 156.132076012);
  expect(march::Loss::Kind::soft_l1, {4.561610490, 0.452386994, 0.526892726}, 153.826928494);
  expect(march::Loss::Kind::cauchy, {4.441395706, 0.482276468, 0.647611143}, 17.182174766);
  problem.free = {{"a", 1, 0, 4}, {"b", 0.1, 0, 1}, {"c", 1.5, 1.2, 5}};
  expect(march::Loss::Kind::squares, {4, 0.5093432, 1.2}, 2941.07594707);
}

TEST_P(BothMethods, ExperimentsShareSomeParametersAndSkipMissingCells) {
  const Numbers time = grid(8, 0, 0.5);
  march::Problem problem = curve(decay, {1, 1, 1}, time, synthetic(decay, {2, 0.7, 0.5}, time));
  problem.experiments.push_back(problem.experiments[0]);
  problem.experiments[0].name = "cold";
  problem.experiments[0].measurements[0].value[3] = std::nan("");
  problem.experiments[1].name = "warm";
  problem.experiments[1].measurements[0].value = synthetic(decay, {5, 0.7, -1}, time);
  problem.experiments[1].parameters = {{"c", -1}};
  problem.free[0].experiment = 0;
  problem.free.push_back({.name = "a", .value = 1, .experiment = 1});
  const Summary summary = solve(problem);
  expect_minimum(summary, {2, 0.7, 0.5, 5}, 1e-9);
  EXPECT_EQ(summary.estimates[3].name, "warm.a");
}

TEST(Lbfgsb, ManyBoundedParametersOnTheAdjoint) {
  constexpr std::size_t count = 60;
  // A string under its own weight, on a floor. Where it hangs, its second difference is the load.
  const auto energy = [](Parameters p) {
    Number total = (squared(p.front()) + squared(p.back())) / 2.0;
    for (std::size_t j = 0; j < count; ++j) {
      total += 0.01 * p[j] + (j > 0 ? squared(p[j] - p[j - 1]) / 2.0 : 0.0);
    }
    return total;
  };
  march::Problem problem = scalar(energy, Numbers(count));
  for (march::FreeParameter& parameter : problem.free) parameter.min = -2;
  Numbers shape(count);
  for (std::size_t j = 0; j < count; ++j) {
    const auto from_end = static_cast<double>(std::min({j + 1, count - j, std::size_t{20}}));
    shape[j] = -2 + 0.005 * square(20 - from_end);
  }
  const Summary summary = fit(problem);
  EXPECT_EQ(summary.method, Method::lbfgsb);
  expect_minimum(summary, shape, 1e-6);
}

TEST(Lbfgsb, AnOffsetDoesNotHideTheMinimum) {
  const auto bowl = [](Parameters p) { return 1e9 + squared(p[0] - 3.0) + squared(p[1] + p[0]); };
  expect_minimum(fit(scalar(bowl, {1, 1})), {3, -3}, 1e-6);
}

TEST(Lbfgsb, AnEndlessSlopeIsNoMinimum) {
  EXPECT_EQ(fit(scalar([](Parameters p) { return -p[0]; }, {1})).outcome, Outcome::stalled);
}

TEST(LeastSquares, APlateauIsNoMinimum) {
  const auto peak = [](double t, Parameters p) { return p[0] * exp(-squared(t - p[1])); };
  const Numbers time = grid(20, 0, 0.5);
  const Summary summary = fit(curve(peak, {1, 60}, time, synthetic(peak, {2, 5}, time)));
  EXPECT_EQ(summary.outcome, Outcome::stalled);
  EXPECT_NE(summary.reason.find("No free parameter has any effect"), std::string::npos);
}

TEST(LeastSquares, AnAmplitudeMayStartFarTooSmall) {
  const Numbers time = grid(20, 0, 0.3);
  const Numbers data = synthetic(decay, {4, 0.7, 1}, time);
  for (const double start : {1e-12, 1e-30}) {
    expect_minimum(fit(curve(decay, {start, 1, start}, time, data, 1e-8)), {4, 0.7, 1}, 1e-7);
  }
}

TEST(LeastSquares, AHugeOutlierDoesNotPassForNumericalNoise) {
  const Numbers time = grid(20, 0, 0.3);
  Numbers data = synthetic(decay, {4, 0.7, 1}, time);
  data[5] = 1e30;
  march::Problem problem = curve(decay, {3, 1, 0.5}, time, data, 1e-8);
  problem.loss = {march::Loss::Kind::cauchy, 1};
  expect_minimum(fit(problem), {4, 0.7, 1}, 1e-5);
}

TEST(LeastSquares, HuberLossWithNearlyEveryResidualBeyondItsScale) {
  const Numbers time = grid(101, 0, 0.1);
  march::Problem problem = curve(line, {0, 0}, time, synthetic(line, {100, 30}, time, 20));
  problem.loss = {march::Loss::Kind::huber, 1};
  const Summary summary = fit(problem);
  expect_minimum(summary, fit(problem, {.method = Method::lbfgsb}).values(), 1e-6);
  EXPECT_LT(summary.evaluations, 60U);
}

// The problem is convex, so a step that meets the Karush-Kuhn-Tucker conditions is the best one.
TEST(TrustStep, RandomProblemsMeetTheOptimalityConditions) {
  std::mt19937_64 engine(7);
  const auto uniform = [&] { return static_cast<double>(engine() >> 11) * 0x1p-52 - 1; };
  for (int trial = 0; trial < 300; ++trial) {
    const std::size_t n = 1 + engine() % (trial < 200 ? 6 : 30);
    Matrix a(1 + engine() % (2 * n), n);
    Vector residuals(a.rows());
    for (double& r : residuals) r = 3 * uniform();
    Vector gradient(n);
    TrustRegion region{{Vector(n), Vector(n)}, Vector(n), std::exp(2 * uniform()), 1e-12};
    for (std::size_t j = 0; j < n; ++j) {
      for (double& entry : a.column(j)) entry = uniform();
      gradient[j] = dot(a.column(j), residuals);
      region.steps.lower[j] = std::min(uniform() - 0.5, 0.0);
      region.steps.upper[j] = std::max(uniform() + 0.5, 0.0);
      region.scale[j] = std::exp(uniform());
    }
    const Step step = trust_step(square_factor(a), gradient, region);
    const Vector image = a.times(step.change);
    EXPECT_NEAR(step.decrease, -dot(gradient, step.change) - dot(image, image) / 2, 1e-12);
    EXPECT_LE(step.length, region.radius * (1 + 1e-8));

    // Each parameter confines the ball's multiplier to an interval; these must overlap.
    double least = 0;
    double most = step.length < region.radius * (1 - 1e-8) ? 0 : infinity;
    for (std::size_t j = 0; j < n; ++j) {
      const double slope = gradient[j] + dot(a.column(j), image);
      const double lever = step.change[j] / square(region.scale[j]);
      for (const double sign : {-1.0, 1.0}) {
        const double room = region.steps.room(j, step.change[j], sign);
        EXPECT_GE(room, -1e-14);
        if (room < 1e-12) continue;
        const double needed = -(slope + sign * 1e-7) / lever;
        if (sign * lever > 0) least = std::max(least, needed);
        if (sign * lever < 0) most = std::min(most, needed);
        EXPECT_TRUE(lever != 0 || sign * slope > -1e-7) << "trial " << trial;
      }
    }
    EXPECT_LE(least, most) << "trial " << trial;
  }
}

}  // namespace
}  // namespace saltus::fit::testing
