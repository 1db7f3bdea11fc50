#include <fmt/format.h>

#include <cmath>
#include <numbers>
#include <random>

#include "ode/harness.hpp"
#include "saltus/base/error.hpp"

namespace saltus::test {
namespace {

using ode::Scheme;
using testing::HasSubstr;

// x' = -a x(t - tau) from x = 1, by the method of steps: the value, then its derivatives.
std::array<double, 3> retarded_decay(double a, double tau, double time) {
  std::array<double, 3> sums = {1, 0, 0};
  for (int k = 1; time > (k - 1) * tau && k < 60; ++k) {
    const double span = time - (k - 1) * tau, term = std::pow(-a * span, k) / std::tgamma(k + 1);
    sums[0] += term;
    sums[1] += term * k / a;
    sums[2] -= term * k * (k - 1) / span;
  }
  return sums;
}

Case decay(double tau, double stop) {
  return {.declarations = "parameter Real a = 1, tau = 1; Real x(start = 1);",
          .equations = "der(x) = -a * delay(x, tau);",
          .stop = stop,
          .free = {{"a", 1.3}, {"tau", tau}}};
}

TEST(Delay, EverySchemeFollowsTheMethodOfSteps) {
  const auto [x, by_a, by_tau] = retarded_decay(1.3, 0.7, 6);
  for (const Scheme scheme : {Scheme::automatic, Scheme::dopri5, Scheme::radau5, Scheme::radau9,
                              Scheme::trbdf2, Scheme::bdf}) {
    SCOPED_TRACE(to_string(scheme));
    Case c = decay(0.7, 6);
    c.options.scheme = scheme;
    const bool low_order = scheme == Scheme::trbdf2 || scheme == Scheme::bdf;
    if (low_order) c.options = {.scheme = scheme, .rtol = 1e-7, .atol = 1e-9};
    expect_exact(c, x, {by_a, by_tau}, low_order ? 1e-4 : 1e-8);
  }
}

TEST(Delay, StepsMayBeFarLongerThanTheDelay) {
  for (const double tau : {1e-2, 1e-4, 1e-7, 0.0}) {
    SCOPED_TRACE(tau);
    const auto [x, by_a, by_tau] = retarded_decay(1.3, tau, 2);
    expect_exact(decay(tau, 2), x, {by_a, by_tau}, tau > 0 ? 1e-8 : 1e-7);
    EXPECT_LT(evaluate(decay(tau, 2)).runs[0].steps.count, 2000);
  }
}

TEST(Delay, ADelayMayVanishAtTheStart) {
  // The pantograph equation, whose solution is the sum of c^(k (k - 1) / 2) t^k / k!.
  double x = 0, by_c = 0;
  for (int k = 0; k < 30; ++k) {
    const double power = k * (k - 1) / 2.0;
    const double term = std::pow(0.5, power) * std::pow(3, k) / std::tgamma(k + 1);
    x += term;
    by_c += term * power / 0.5;
  }
  expect_exact({.declarations = "parameter Real c = 0.5; Real x(start = 1);",
                .equations = "der(x) = delay(x, (1 - c) * time, 3);",
                .stop = 3,
                .free = {{"c", 0.5}}},
               x, {by_c});
}

TEST(Delay, ADelayMayDependOnTheState) {
  // x = 1 + t until t = c x, which is at s; then x' = 1 + t - c x until the next kink arrives.
  const auto exact = [](double c) {
    const double s = c / (1 - c), line = (1 - 1 / c) / c;
    return 1.5 / c + line + (1 + s - s / c - line) * std::exp(-c * (1.5 - s));
  };
  expect_exact({.declarations = "parameter Real c = 0.5; Real x(start = 1);",
                .equations = "der(x) = delay(x, c * x, 10);",
                .stop = 1.5,
                .free = {{"c", 0.4}}},
               exact(0.4), {(exact(0.4 + 1e-6) - exact(0.4 - 1e-6)) / 2e-6});
}

TEST(Delay, AJumpArrivesAsAnEventThatTheParametersMove) {
  const Case c{.declarations = "parameter Real on = 1, tau = 1, h = 1; Real x(start = 0), u;",
               .equations = "u = if time > on then h else 0; der(x) = delay(delay(u, tau), 0.25);",
               .stop = 2,
               .free = {{"on", 0.3}, {"tau", 0.6}, {"h", 2}}};
  expect_exact(c, 2 * 0.85, {-2, -2, 0.85}, 1e-13);
  const auto events = evaluate(c).runs[0].events;
  ASSERT_EQ(events.size(), 2);
  EXPECT_NEAR(events[1].time, 1.15, 1e-15);
  EXPECT_EQ(events[1].cause, "delay(delay(u, tau), 0.25)");
}

TEST(Delay, TheMomentThatIsReadMayTurnBackOrLeap) {
  // It passes the jump at `on` three times.
  expect_consistent(
      {.declarations = "parameter Real on = 1, a = 1; Real x(start = 0), y(start = 1);",
       .equations = "der(y) = -y; der(x) = delay(y + (if time > on then 1 else 0),"
                    "  0.6 + a * sin(5 * time), 2);",
       .stop = 3,
       .free = {{"on", 0.7}, {"a", 0.5}}});
  expect_exact({.declarations = "parameter Real on = 1, tau = 1; Real x(start = 0);",
                .equations = "der(x) = delay(time + (if time > 1 then 1 else 0),"
                             "  if time > on then tau else 0.25, 2);",
                .stop = 3,
                .free = {{"on", 2}, {"tau", 1.5}}},
               1.75 * 1.75 / 2 + 0.75 + 1 + 0.5, {2.75 - 0.5, -2});
}

TEST(Delay, ALineReflectsAStepForEver) {
  // y = 1 + r + r^2 + ..., with one more term after each tau.
  const double r = -0.8, tau = 0.3, stop = 5;
  double x = 0, by_r = 0, by_tau = 0;
  for (int k = 0; 0.1 + k * tau < stop; ++k) {
    x += std::pow(r, k) * (stop - 0.1 - k * tau);
    by_r += k * std::pow(r, k - 1) * (stop - 0.1 - k * tau);
    by_tau -= k * std::pow(r, k);
  }
  expect_exact({.declarations = "parameter Real r = 1, tau = 1; Real x(start = 0), y;",
                .equations = "y = r * delay(y, tau) + (if time > 0.1 then 1 else 0); der(x) = y;",
                .stop = stop,
                .free = {{"r", r}, {"tau", tau}}},
               x, {by_r, by_tau}, 1e-12);
}

TEST(Delay, AModelWithoutStatesResolvesItsSignal) {
  const double r = 0.9, tau = 0.37, stop = 12;
  double y = 0, by_tau = 0;
  for (int k = 0; k * tau < stop; ++k) {
    y += std::pow(r, k) * std::sin(20 * (stop - k * tau));
    by_tau -= 20 * k * std::pow(r, k) * std::cos(20 * (stop - k * tau));
  }
  const Case c{.declarations = "parameter Real tau = 1; Real x;",
               .equations = "x = 0.9 * delay(x, tau) + sin(20 * time);",
               .stop = stop,
               .free = {{"tau", tau}}};
  expect_exact(c, y, {by_tau}, 1e-7);
  EXPECT_LT(evaluate(c, Derivative::tangent).runs[0].steps.count, 4000);
}

TEST(Delay, TheFirstValueHoldsBeforeTheStart) {
  // In a loop, it is the solution with the delay left out.
  expect_exact({.declarations = "parameter Real b = 1; Real x;",
                .equations = "x ^ 3 + x = delay(x, 5) + b;",
                .free = {{"b", 8}}},
               2, {1.0 / 12});
}

TEST(Delay, InputsAndAlgebraicLoopsCanBeDelayed) {
  Case c{.declarations = "parameter Real tau = 1; input Real u; Real x(start = 0);",
         .equations = "der(x) = delay(u, tau);",
         .stop = 3,
         .free = {{"tau", 0.5}},
         .inputs = {{"u", {1, 2, 3}, {0, 2, 1}}}};
  expect_exact(c, 1, {-2}, 1e-13);
  c.inputs[0].hold = march::Hold::linear;
  expect_exact(c, 1.875, {-1.5}, 1e-12);
  c.declarations += "Real y;";
  c.equations = "der(x) = u - y; y + y ^ 3 = x + 0.5 * delay(y, tau);";
  c.stop = 4.2;
  expect_consistent(c);
}

TEST(Delay, AStateAtRestStillHasItsSensitivity) {
  // The sensitivity y obeys y' = 1 - y(t - 1).
  expect_exact({.declarations = "parameter Real p = 0; Real x(start = 0);",
                .equations = "der(x) = p - delay(x, 1);",
                .stop = 3,
                .free = {{"p", 0}}},
               0, {3 - 2 + 1.0 / 6});
}

// A relay with dead time, a wall, a sampled delay and a varying one. Every third is stiff.
Case random_delayed(unsigned seed) {
  std::mt19937 random(seed);
  const auto draw = [&](double low, double high) {
    return low + (high - low) * (static_cast<double>(random()) / 4294967296.0);
  };
  return {
      .declarations =
          "parameter Real k = 1, tau = 1, lag = 1, wall = 1, x0 = 1; discrete Real seen(start = 0);"
          "Real x(start = x0), v(start = 1), z(start = 0);",
      .equations = fmt::format(
          "der(x) = v; der(v) = -k * x - 0.3 * delay(v, tau) + (if delay(x, lag) > 0.1 then -0.5"
          "  else 0.2) + 0.2 * seen; der(z) = {} * (delay(x, lag * (1 + 0.3 * sin(x)), 5) - z);"
          "when x > wall then reinit(v, -0.9 * pre(v)); end when;"
          "when sample(0.4, 0.9) then seen = delay(z, tau); end when;",
          seed % 3 == 0 ? 1e4 : 2),
      .stop = 5,
      .free = {{"k", draw(2, 5)},
               {"tau", draw(0.1, 0.9)},
               {"lag", draw(0.2, 0.6)},
               {"wall", draw(0.25, 0.4)},
               {"x0", draw(-0.2, 0)}},
      .final = "x * v",
      .integral = "z ^ 2",
      .measurements = {{"z", {1.5, 3.25, 5}, {0.1, -0.2, 0.3}}}};
}

TEST(Delay, RandomModelsHaveConsistentDerivatives) {
  for (unsigned seed = 1; seed <= 6; ++seed) {
    SCOPED_TRACE(seed);
    expect_consistent(random_delayed(seed), 2e-6);
  }
}

TEST(Delay, CheckpointsDoNotChangeTheGradient) {
  for (const Case& c : {random_delayed(1), decay(1e-4, 2)}) {
    march::Problem problem = make_problem(c);
    const Evaluation whole = evaluate(problem, Derivative::adjoint);
    for (const std::size_t bytes : {0, 100'000}) {
      problem.adjoint_memory = bytes;
      const Evaluation pieces = evaluate(problem, Derivative::adjoint);
      for (std::size_t j = 0; j < whole.gradient.size(); ++j) {
        EXPECT_NEAR(pieces.gradient.at(j), whole.gradient[j], 1e-8);
      }
    }
  }
}

TEST(Delay, WhatCannotBeDoneIsNamed) {
  const auto refusal = [](const Case& c) -> std::string {
    try {
      return evaluate(c).failure;
    } catch (const InputError& error) {
      return error.what();
    }
  };
  const auto with = [&](const char* equations) {
    return refusal({.declarations = "Real x(start = 1), y;", .equations = equations});
  };
  EXPECT_THAT(with("der(x) = y; y = delay(x, time);"), HasSubstr("third argument"));
  EXPECT_THAT(with("der(x) = y; y = delay(x, 1, x);"), HasSubstr("only parameters"));
  EXPECT_THAT(with("der(x) = y; y = delay(x, time, 0.5);"), HasSubstr("exceeds its third"));
  EXPECT_THAT(with("der(x) = y; y = delay(x, -1);"), HasSubstr("is negative"));
  EXPECT_THAT(with("der(x) = 1; y = der(delay(x, 1));"), HasSubstr("or a delay()"));
  Case fixed = decay(1, 2);
  fixed.options.step = 0.1;
  EXPECT_THAT(refusal(fixed), HasSubstr("model.mo:4: delay(x, tau) needs"));
  Case hidden = decay(0.5, 2);
  hidden.equations = "der(x) = delay(noEvent(if time > a then 1 else 0), tau);";
  expect_doubt(hidden, "jumps without an event");
}

TEST(Terminal, FiresOnceAsTheRunEnds) {
  Case c{
      .declarations = "parameter Real k = 3; Real x(start = 1); discrete Real last(start = 0);",
      .equations = "der(x) = -k * x; when terminal() then last = pre(last) + x + time; end when;",
      .free = {{"k", 3}},
      .final = "last"};
  expect_exact(c, std::exp(-3) + 1, {-std::exp(-3)});
  c.equations += "when x < 0.5 then terminate(\"half\"); end when;";
  expect_exact(c, 0.5 + std::numbers::ln2 / 3, {-std::numbers::ln2 / 9});
  c.equations += "when terminal() then assert(x > 0.9, \"too low\"); end when;";
  EXPECT_THAT(evaluate(c).failure, HasSubstr("too low"));
}

}  // namespace
}  // namespace saltus::test
