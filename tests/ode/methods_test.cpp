#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "ode/harness.hpp"

namespace saltus::test {
namespace {

using ode::Scheme;
using testing::HasSubstr;

struct Expected {
  Scheme scheme;
  double order;
  double dense_order;  // Of the error between steps, over a whole run.
  double step;         // Small enough for the order to show, and large enough to beat rounding.
  double dense_step = step;
};

class EveryScheme : public testing::TestWithParam<Expected> {};

INSTANTIATE_TEST_SUITE_P(Methods, EveryScheme,
                         testing::Values(Expected{Scheme::dopri5, 5, 5, 0.025},
                                         Expected{Scheme::dop853, 8, 8, 0.25},
                                         Expected{Scheme::trbdf2, 2, 2, 0.01},
                                         Expected{Scheme::radau5, 5, 4, 0.1},
                                         Expected{Scheme::radau9, 9, 6, 0.5, 0.1},
                                         Expected{Scheme::implicit_euler, 1, 1, 0.005}),
                         [](const auto& test) {
                           std::string name(to_string(test.param.scheme));
                           std::erase(name, '-');
                           return name;
                         });

// Nonlinear and time-dependent, with x = 1 / (2 - k sin t).
Case riccati(const ode::Options& options) {
  return {.declarations = "parameter Real k = 1; Real x(start = 0.5);",
          .equations = "der(x) = k * cos(time) * x ^ 2;",
          .stop = 4,
          .free = {{"k", 1}},
          .options = options};
}

struct Errors {
  double value = 0, tangent = 0, adjoint = 0, dense = 0;
};

Errors riccati_errors(Scheme scheme, double step) {
  const auto problem = make_problem(riccati({.scheme = scheme, .rtol = 1e-13, .step = step}));
  const double x = 1 / (2 - std::sin(4.0)), slope = std::sin(4.0) * x * x;
  march::Evaluator evaluator(problem);
  const Evaluation run =
      evaluator.evaluate(problem.start_values(), {Derivative::tangent, true, step / 3});
  Errors errors{std::abs(run.objective - x), std::abs(run.gradient.at(0) - slope),
                std::abs(evaluate(problem, Derivative::adjoint).gradient.at(0) - slope)};
  const march::Trace& trace = run.runs[0].trace;
  for (std::size_t row = 0; row < trace.time.size(); ++row) {
    const double exact = 1 / (2 - std::sin(trace.time[row]));
    errors.dense = std::max(errors.dense, std::abs(trace.values[2 * row] - exact));
  }
  return errors;
}

TEST_P(EveryScheme, ValuesDerivativesAndInterpolantHaveTheirOrder) {
  const Errors coarse = riccati_errors(GetParam().scheme, GetParam().step);
  const Errors fine = riccati_errors(GetParam().scheme, GetParam().step / 2);
  EXPECT_GT(std::log2(coarse.value / fine.value), GetParam().order - 0.3);
  EXPECT_GT(std::log2(coarse.tangent / fine.tangent), GetParam().order - 0.3);
  EXPECT_GT(std::log2(coarse.adjoint / fine.adjoint), GetParam().order - 0.3);
  const double dense_ratio = riccati_errors(GetParam().scheme, GetParam().dense_step).dense /
                             riccati_errors(GetParam().scheme, GetParam().dense_step / 2).dense;
  EXPECT_GT(std::log2(dense_ratio), GetParam().dense_order - 0.3);
}

// A ring of n coupled states with a rate each: small ones are fused, large ones are sparse.
Case ring(int n, int free) {
  Case c{.stop = 2, .final = "x0 * x1", .integral = "x1 ^ 2"};
  for (int i = 0; i < n; ++i) {
    c.declarations += fmt::format("parameter Real k{0} = {1}; Real x{0}(start = k{0} / 2);\n", i,
                                  1 + 0.1 * (i % 7));
    c.equations += fmt::format("der(x{0}) = sin(x{1} + time) - k{0} * x{0} ^ 3;\n", i, (i + 1) % n);
    if (i < free) c.free.push_back({fmt::format("k{}", i), 0.9 + 0.05 * i});
  }
  return c;
}

TEST_P(EveryScheme, FixedStepsHaveExactDerivatives) {
  for (const auto& [n, free] : {std::pair{2, 1}, {3, 3}, {11, 11}, {40, 5}}) {
    SCOPED_TRACE(n);
    Case c = ring(n, free);
    c.options = {.scheme = GetParam().scheme, .rtol = 1e-12, .step = 0.3};
    expect_consistent(c, 1e-8);
  }
}

TEST_P(EveryScheme, ErrorFollowsTheTolerance) {
  if (GetParam().scheme == Scheme::implicit_euler) {
    EXPECT_THROW(make_problem(riccati({.scheme = Scheme::implicit_euler})), InputError);
    return;
  }
  const double x = 1 / (2 - std::sin(4.0));
  for (const double rtol : {1e-4, 1e-7, 1e-10}) {
    // Local error control leaves a second-order method a global error of rtol^(2/3).
    const double allowed = 10 * (GetParam().order == 2 ? std::pow(rtol, 2.0 / 3) : rtol);
    expect_exact(
        riccati({.scheme = GetParam().scheme, .rtol = rtol, .atol = rtol / 100, .max_step = 4}), x,
        {std::sin(4.0) * x * x}, allowed);
  }
}

TEST(Methods, ImplicitEulerIsItsOwnRecurrence) {
  expect_exact({.declarations = "parameter Real k = 3; Real x(start = 1);",
                .equations = "der(x) = -k * x;",
                .free = {{"k", 3}},
                .options = {.scheme = Scheme::implicit_euler, .step = 0.1}},
               std::pow(1.3, -10), {-std::pow(1.3, -11)}, 1e-14);
}

TEST(Methods, MachineCodeAgreesWithTheInterpreter) {
  for (const int n : {3, 20}) {
    Case c = ring(n, n);
    c.options.interpret = true;
    const Evaluation oracle = evaluate(c, Derivative::tangent);
    c.options.interpret = false;
    expect_exact(c, oracle.objective, oracle.gradient, 1e-9);
  }
}

Case robertson(double stop) {
  return {.declarations =
              "parameter Real k1 = 0.04, k2 = 3e7, k3 = 1e4;"
              "Real x(start = 1), b(start = 0, nominal = 1e-5), c(start = 0);",
          .equations =
              "der(x) = -k1 * x + k3 * b * c; der(c) = k2 * b ^ 2;"
              "der(b) = k1 * x - k3 * b * c - k2 * b ^ 2;",
          .stop = stop,
          .free = {{"k1", 0.04}, {"k2", 3e7}, {"k3", 1e4}}};
}

// The value at 1e11 is that of the Bari test set for initial value problems.
TEST(Stiffness, RobertsonMatchesThePublishedValue) {
  Case c = robertson(1e11);
  c.options.atol = 1e-20;
  const Evaluation run = evaluate(c);
  ASSERT_EQ(run.status, march::Status::ok) << run.failure;
  EXPECT_NEAR(run.objective / 0.2083340149701255e-7, 1, 1e-7);
  EXPECT_LT(run.runs[0].steps.count, 1000);
  EXPECT_THAT(run.runs[0].method, HasSubstr("radau"));
}

TEST(Stiffness, RobertsonGradientsAgreeForEveryStiffScheme) {
  for (const Scheme scheme :
       {Scheme::automatic, Scheme::radau5, Scheme::radau9, Scheme::trbdf2, Scheme::bdf}) {
    SCOPED_TRACE(to_string(scheme));
    Case c = robertson(1e5);
    c.options.scheme = scheme;
    expect_consistent(c, 1e-6);
  }
}

TEST(Stiffness, LargeFixedStepsConverge) {
  Case c = robertson(1000);
  c.options = {.scheme = Scheme::implicit_euler, .step = 10};
  expect_consistent(c, 1e-6);
  // One step must satisfy the scheme's own equation for the third state.
  c.stop = 10;
  c.final = "c - 10 * k2 * b ^ 2";
  EXPECT_NEAR(evaluate(c).objective, 0, 1e-10);
}

TEST(Stiffness, IsFoundAtTheTightestTolerances) {
  Case c = robertson(1e5);
  c.options = {.rtol = 1e-13, .atol = 1e-15};
  EXPECT_LT(evaluate(c, Derivative::tangent).runs[0].steps.count, 1500);
}

// The oscillator of the same test set, whose stiffness comes and goes.
TEST(Stiffness, VanDerPolMatchesThePublishedValue) {
  const Evaluation run =
      evaluate(Case{.declarations = "Real x(start = 2), v(start = 0);",
                    .equations = "der(x) = v; der(v) = ((1 - x^2) * v - x) / 1e-6;",
                    .stop = 2});
  EXPECT_NEAR(run.objective, 1.706167732170483, 1e-8);
  EXPECT_LT(run.runs[0].steps.count, 3000);
}

TEST(Stiffness, AMildModelLosesLittleToTheTrials) {
  Case c = ring(3, 0);
  c.stop = 50;
  EXPECT_EQ(evaluate(c).runs[0].method, "dop853");
  c.stop = 2000;
  const std::size_t automatic = evaluate(c).runs[0].steps.count;
  c.options.scheme = Scheme::dop853;
  EXPECT_LE(10 * automatic, 11 * evaluate(c).runs[0].steps.count);
}

TEST(Stiffness, AHeatRodDecaysAsItsFirstMode) {
  constexpr int n = 300;
  const double angle = std::numbers::pi / (n + 1), scale = (n + 1.0) * (n + 1.0);
  Case c{.declarations = "parameter Real k = 1; constant Real x0 = 0, x301 = 0;",
         .stop = 0.2,
         .free = {{"k", 1}},
         .final = "x150"};
  for (int i = 1; i <= n; ++i) {
    c.declarations += fmt::format("Real x{}(start = {});", i, std::sin(i * angle));
    c.equations +=
        fmt::format("der(x{0}) = k * {3} * (x{1} - 2 * x{0} + x{2});", i, i - 1, i + 1, scale);
  }
  const double rate = 2 * scale * (std::cos(angle) - 1);
  const double value = std::sin(150 * angle) * std::exp(rate * 0.2);
  expect_exact(c, value, {0.2 * rate * value});
  EXPECT_LT(evaluate(c).runs[0].steps.count, 500);
}

// The state never moves, so its own error control would allow a single step.
TEST(ErrorControl, SensitivitiesOfAStateAtRestAreResolved) {
  for (const double k : {1.0, 40.0, 1e6}) {
    SCOPED_TRACE(k);
    expect_exact(
        {.declarations = fmt::format("parameter Real p = 0, k = {}; Real x(start = 0);", k),
         .equations = "der(x) = k * (p - x);",
         .stop = 5,
         .free = {{"p", 0}}},
        0, {1 - std::exp(-5 * k)});
  }
  expect_exact({.declarations = "parameter Real p = 0; Real x(start = p), v(start = 0);",
                .equations = "der(x) = v; der(v) = -x;",
                .stop = 50,
                .free = {{"p", 0}}},
               0, {std::cos(50.0)});
}

TEST(ErrorControl, GradientsStayAccurateAcrossAKink) {
  // x rises at rate 1 until it reaches c, then at rate 1 + x - c.
  expect_exact({.declarations = "parameter Real c = 0.4; Real x(start = 0);",
                .equations = "der(x) = 1 + max(x - c, 0);",
                .free = {{"c", 0.4}}},
               0.4 + std::exp(0.6) - 1, {1 - std::exp(0.6)}, 1e-7);
}

TEST(ErrorControl, ALateSmoothPulseIsNotSteppedOver) {
  expect_exact({.declarations = "Real x(start = 0);",
                .equations = "der(x) = exp(-((time - 61) / 0.1) ^ 2);",
                .stop = 100},
               0.1 * std::sqrt(std::numbers::pi), {});
}

TEST(ErrorControl, ATankFillsFromEmptyThroughTheRootOfZero) {
  for (const Scheme scheme : {Scheme::automatic, Scheme::radau5, Scheme::bdf}) {
    expect_consistent({.declarations = "parameter Real q = 1, k = 0.5; Real x(start = 0);",
                       .equations = "der(x) = q - k * sqrt(max(x, 0));",
                       .stop = 3,
                       .free = {{"q", 1}, {"k", 0.5}},
                       .options = {.scheme = scheme, .rtol = 1e-10, .atol = 1e-12}});
  }
}

TEST(Failures, ABlowUpNamesTimeAndVariableAndKeepsTheTrace) {
  const Evaluation run = evaluate(Case{.declarations = "Real calm(start = 1), x(start = 1);",
                                       .equations = "der(calm) = -calm; der(x) = x ^ 2;",
                                       .stop = 2},
                                  Derivative::none, true);
  EXPECT_EQ(run.status, march::Status::failed);
  EXPECT_THAT(run.failure, HasSubstr("'x' (model.mo:4) grows without bound"));
  EXPECT_NEAR(run.runs[0].end_time, 1, 1e-8);
  EXPECT_NEAR(run.runs[0].trace.time.back(), run.runs[0].end_time, 1e-12);
}

TEST(Failures, ARootOfANegativeNumberIsNamed) {
  const Evaluation run = evaluate(Case{.declarations = "Real y(start = 1), x(start = 0);",
                                       .equations = "der(y) = -1; der(x) = sqrt(y);",
                                       .stop = 2});
  EXPECT_THAT(run.failure, HasSubstr("the derivative of 'x'"));
  EXPECT_NEAR(run.runs[0].end_time, 1, 1e-8);
}

TEST(Failures, TheStepBudgetEndsACrawl) {
  Case c = robertson(1e5);
  c.options = {.scheme = Scheme::dopri5, .max_steps = 2000};
  EXPECT_THAT(evaluate(c).failure, HasSubstr("has used its 2000 steps"));
}

TEST(Failures, AnInfiniteDerivativeIsNotReturned) {
  const Case c{.declarations = "parameter Real p = 0; Real x(start = 0);",
               .equations = "der(x) = sqrt(p);",
               .free = {{"p", 0}}};
  for (const Derivative derivative : {Derivative::tangent, Derivative::adjoint}) {
    EXPECT_THAT(evaluate(c, derivative).failure, HasSubstr("not finite"));
  }
}

}  // namespace
}  // namespace saltus::test
