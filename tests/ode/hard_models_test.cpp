// Everyday models on which a plain integrator gives a wrong number without a word, or none.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "ode/harness.hpp"

namespace saltus::test {
namespace {

using ode::Scheme;
using std::numbers::pi;
using testing::HasSubstr;

// y = a t - 1 passes 0 at time 1 / a, and x integrates `rate`, at the default tolerance.
Case sweep(const std::string& rate, double stop = 3) {
  return {.declarations = "parameter Real a = 1; Real y(start = -1), x(start = 0);",
          .equations = "der(y) = a; der(x) = " + rate + ";",
          .stop = stop,
          .free = {{"a", 1}},
          .options = {}};
}

TEST(HardModels, ASteepSwitchKeepsItsShareOfTheGradient) {
  for (const char* const rate : {"tanh(y / 1e-3)", "tanh(y / 1e-6)", "tanh(y / 1e-8)",
                                 "max(-1, min(1, y / 1e-6))", "sign(y)"}) {
    SCOPED_TRACE(rate);
    expect_exact(sweep(rate), 1, {2}, 1e-6);
  }
}

TEST(HardModels, AJumpInsideAFunctionIsFlagged) {
  expect_doubt(sweep("y / abs(y)"), "jumps without an event");
  expect_doubt(sweep("atan2(sin(y), cos(y))", 6), "jumps without an event");
}

TEST(HardModels, BriefPulsesAreFound) {
  const double root_pi = std::sqrt(pi);
  expect_exact(sweep("a * max(0, 1 - abs(time - 50.3) / 0.05)", 100), 0.05, {0.05});
  expect_exact(sweep("a * exp(-((time - 50.3) / 0.01) ^ 2)", 100), 0.01 * root_pi,
               {0.01 * root_pi});
  expect_exact(sweep("if min(abs(y - 90), 1) < 0.01 then 1 else 0", 1000), 0.02, {-0.02});
  expect_exact(sweep("if 1 / ((y - 90) ^ 2 + 9e-6) > 4e4 then 1 else 0", 1000), 0.008, {-0.008});
}

TEST(HardModels, BriefSmoothPulsesInAStateAreFound) {
  const double root_pi = std::sqrt(pi);
  const std::pair<const char*, double> pulses[] = {
      {"exp(-(y / 1e-3) ^ 2)", root_pi},
      {"exp(-0.5 * y * y / 1e-6)", std::sqrt(2 * pi)},
      {"exp(-(y ^ 2 + (y / 2) ^ 2) / 1.25e-6)", root_pi},
      {"exp(-y ^ 4 / 1e-12)", 2 * std::tgamma(1.25)},
      {"(y / 1e-3) ^ 2 * exp(-(y / 1e-3) ^ 2)", root_pi / 2},
      {"((time - 1) / 1e-5) ^ 2 * exp(-((time - 1) / 1e-5) ^ 2) * 100 / a", root_pi / 2},
      {"1 / cosh(y / 1e-3) ^ 2", 2},
      {"1 - tanh(y / 1e-3) ^ 2", 2},
      {"tanh(y / 1e-5) - tanh((y - 1e-3) / 1e-5)", 2},
      {"1 / (1 + exp(-y / 1e-5)) / (1 + exp((y - 1e-3) / 1e-5))", 1}};
  for (const auto& [pulse, area] : pulses) {
    for (const Scheme scheme : {Scheme::automatic, Scheme::radau5, Scheme::bdf}) {
      SCOPED_TRACE(fmt::format("{} by {}", pulse, to_string(scheme)));
      Case c = sweep(fmt::format("1e3 * ({})", pulse), 7);
      c.options = {.scheme = scheme, .rtol = 1e-10, .atol = 1e-12};
      expect_exact(c, area, {-area}, 1e-6);
      c.options = {.scheme = scheme, .rtol = 1e-4};
      EXPECT_NEAR(evaluate(c).objective, area, 1e-2);
    }
  }
}

TEST(HardModels, AnExponentialMayOverflowInADivisorOrAGuard) {
  const std::string beside_an_event = " + (if y > 1 then 1 else 0)";
  for (const char* const rate :
       {"1 / (1 + exp(-y / 1e-4))", "1 / (1 + exp(-(time - 1 / a) / 1e-4))",
        "(if exp(-y / 1e-4) < 1 then 1 else 0)"}) {
    SCOPED_TRACE(rate);
    Case c = sweep(rate + beside_an_event);
    c.options.max_steps = 3000;
    expect_exact(c, 3, {3}, 1e-6);
  }
}

// The rates of Hodgkin and Huxley have this form. Its integral from -1 to 1 is twice Debye's
// function D_1(1) = 0.777504634112248, plus 1/2.
TEST(HardModels, AQuotientMayPassThroughZeroOverZero) {
  const double integral = 2 * 0.777504634112248 + 0.5, at_end = 1 / (1 - std::exp(-1.0));
  for (const Scheme scheme : {Scheme::automatic, Scheme::dopri5, Scheme::radau5, Scheme::bdf}) {
    SCOPED_TRACE(to_string(scheme));
    Case c = sweep("y / (1 - exp(-y))", 2);
    c.options = {.scheme = scheme, .rtol = 1e-10, .atol = 1e-12};
    expect_exact(c, integral, {2 * at_end - integral}, 1e-7);
    c.equations = "der(y) = a; der(x) = 2 / (1 - exp(-y)) * 0.5 * y;";
    expect_exact(c, integral, {2 * at_end - integral}, 1e-7);
  }
  // Here the quotients cancel only in their sum, which is followed down into rounding.
  Case cancelling = sweep("(y + 1) / (1 - exp(-y)) - 1 / (1 - exp(-y))", 2);
  cancelling.options.max_steps = 50000;
  for (const Derivative mode : {Derivative::tangent, Derivative::adjoint}) {
    const Evaluation found = evaluate(cancelling, mode);
    EXPECT_TRUE(!found.usable() || !found.doubts.empty());
  }
}

// exp(-x) = 1 - a t between the resets, as at the top of an exponential neuron's spike.
TEST(HardModels, AnEventMayEndARunaway) {
  const auto spiking = [](int peak) {
    return Case{.declarations = "parameter Real a = 1; Real x(start = 0);",
                .equations = fmt::format(
                    "der(x) = a * exp(x); when x > {} then reinit(x, 0); end when;", peak),
                .stop = 2.5,
                .free = {{"a", 1}}};
  };
  expect_exact(spiking(26), std::numbers::ln2, {5}, 1e-7);
  for (const int peak : {31, 33, 40}) {
    for (const Derivative mode : {Derivative::tangent, Derivative::adjoint})
      EXPECT_NEAR(evaluate(spiking(peak), mode).gradient.at(0), 5, 1e-6) << peak;
  }
}

TEST(HardModels, AParameterOnItsThresholdIsFlagged) {
  for (const char* const rate : {"if a > 1 then 3 * a else 1", "abs(a - 1)", "max(a, 1) * y",
                                 "floor(a)", "if b >= 2 then 1 else 0", "c"}) {
    SCOPED_TRACE(rate);
    Case c = sweep(rate);
    c.declarations += "parameter Real b = 2 * a, c = min(a, 1);";
    expect_doubt(c, "'a' lies exactly on a switch or kink");
  }
  // Neither an unused kink, nor a tie that the parameter cannot part, nor a near one.
  Case c = sweep("(if b >= 2 * a then a else 0) + max(a, 0.999)");
  c.declarations += "parameter Real b = a + a, c = min(a, 1);";
  expect_exact(c, 6, {6});
}

TEST(HardModels, AGuardThatComesToRestOnItsSurfaceFires) {
  expect_exact(sweep("if max(-y, 0) > 0 then 1 else 0"), 1, {-1});
  expect_exact(sweep("if min(y, 1) >= 1 then 1 else 0"), 1, {2});
}

TEST(HardModels, AGuardThatLeapsOverItsSurfaceFiresAndIsFlagged) {
  for (const auto& [rate, value] :
       {std::pair{"if tan(y + 1) > 1 then 1 else 0", 3 * pi / 4},
        {"if atan2(sin(y + 1), cos(y + 1)) > 1 then 1 else 0", 2 * pi - 2},
        {"if 1 / y > 1 then 1 else 0", 1.0}}) {
    SCOPED_TRACE(rate);
    EXPECT_NEAR(evaluate(sweep(rate, 10)).objective, value, 1e-9);
    expect_doubt(sweep(rate, 10), "jumps past");
  }
  EXPECT_NEAR(evaluate(sweep("if sqrt(-y) > 0 then 1 else 0")).objective, 1, 1e-9);
}

TEST(HardModels, ABranchMayBeUndefinedPastItsGuard) {
  expect_exact(sweep("if y < 0 then (-y) ^ 1.5 else 0"), 0.4, {-0.4}, 1e-7);
  const double root = std::sqrt(2.0);
  expect_exact(sweep("if y > 0 then sqrt(y) else 0"), 4 * root / 3, {5 * root / 3}, 1e-5);

  const Evaluation tank = evaluate(Case{.declarations = "parameter Real k = 1; Real x(start = 1);",
                                        .equations = "der(x) = if x > 0 then -k * sqrt(x) else 0;",
                                        .stop = 5,
                                        .free = {{"k", 1}},
                                        .final = "",
                                        .integral = "x"},
                                   Derivative::adjoint);
  EXPECT_NEAR(tank.objective, 2.0 / 3, 1e-8);
  EXPECT_NEAR(tank.gradient.at(0), -2.0 / 3, 1e-8);
}

TEST(HardModels, ARunawayFiresTheGuardThatResetsIt) {
  // x = -ln(1 - t) reaches 34 within rounding of time 1.
  const auto events =
      evaluate(Case{.declarations = "Real x(start = 0);",
                    .equations = "der(x) = exp(x); when x > 34 then reinit(x, 0); end when;",
                    .stop = 2.5})
          .runs[0]
          .events;
  ASSERT_EQ(events.size(), 2);
  EXPECT_NEAR(events[1].time, 2, 1e-8);
}

TEST(HardModels, ASubstrateDoesNotRunThroughItsPole) {
  for (const auto& [half_speed, rtol] : {std::pair{1e-6, 1e-4}, {1e-9, 1e-8}}) {
    expect_exact(
        {.declarations = "parameter Real v = 1; Real s(start = 1), x(start = 0);",
         .equations = fmt::format("der(s) = -v * s / ({} + s); der(x) = -der(s);", half_speed),
         .stop = 3,
         .free = {{"v", 1}},
         .options = {.rtol = rtol, .atol = rtol / 100}},
        1, {0}, 10 * rtol);
  }
  expect_consistent(sweep("sin(y) / y", 3.1), 1e-7);
}

TEST(HardModels, TinyStatesAreResolvedOrWarnedOf) {
  Case c{.declarations = "Real x(start = 1e-12), v(start = 0);",
         .equations = "der(x) = v; der(v) = -1e4 * x;",
         .final = "1e12 * x",
         .options = {}};
  expect_exact(c, std::cos(100.0), {}, 1e-6);
  c.declarations = "Real x(start = 0), v(start = 0);";
  c.equations = "der(x) = v; der(v) = 1e-9 - 1e4 * x;";
  EXPECT_THAT(evaluate(c).warnings, mentions("nominal"));
}

TEST(HardModels, AFastLagIsRightBetweenItsSteps) {
  for (const Scheme scheme : {Scheme::automatic, Scheme::radau5, Scheme::trbdf2}) {
    Case c{.declarations = "parameter Real c = 1; Real y(start = 0), x(start = 0);",
           .equations = "der(y) = 1e6 * (sin(time) - y); der(x) = 0;",
           .stop = 100 * pi,
           .free = {{"c", 0.99}},
           .options = {.scheme = scheme, .rtol = 1e-6, .atol = 1e-8}};
    const march::Trace trace = evaluate(c, Derivative::none, true).runs[0].trace;
    for (std::size_t row = 0; row < trace.time.size(); ++row) {
      ASSERT_NEAR(trace.values[3 * row], std::sin(trace.time[row] - 1e-6), 3e-5);
    }
    c.equations = "der(y) = 1e6 * (sin(time) - y); der(x) = if y > c then 1 else 0;";
    // So near the crest, an error in y is 50 times larger in the gradient.
    expect_exact(c, 100 * std::acos(0.99), {-100 / std::sqrt(1 - 0.99 * 0.99)},
                 2 * 50 * c.options.rtol);
  }
}

TEST(HardModels, ARectifierConductsAtEveryPeak) {
  for (const char* const current :
       {"max(u - x, 0) / 1e-3", "(if u > x then (u - x) / 1e-3 else 0)"}) {
    Case c{.declarations = "parameter Real load = 1; Real x(start = 0), u;",
           .equations = fmt::format("u = 5 * sin(314.159 * time); der(x) = ({} - x / load) / 1e-4;",
                                    current),
           .stop = 0.2,
           .free = {{"load", 1000}},
           .options = {.scheme = Scheme::dop853, .rtol = 1e-10, .atol = 1e-12}};
    const Evaluation exact = evaluate(c, Derivative::tangent);
    for (const double rtol : {1e-4, 1e-6, 1e-8}) {
      c.options = {.rtol = rtol, .atol = rtol / 100};
      EXPECT_NEAR(evaluate(c).objective, exact.objective, 50 * rtol) << current << rtol;
      // The diode blocks when u - x falls through 0 at 0.05 V/s. An error of 5 V times rtol moves
      // that by 100 rtol seconds, in a discharge of 0.015 s.
      EXPECT_NEAR(evaluate(c, Derivative::adjoint).gradient.at(0) / exact.gradient[0], 1,
                  std::min(100 * rtol / 0.015, 1e-3));
    }
  }
}

// The reference is SciPy's Radau on the sensitivity equations.
TEST(HardModels, ARelaxationOscillatorKeepsItsGradientThroughTheJumps) {
  for (const double rtol : {1e-5, 1e-8}) {
    expect_exact({.declarations = "parameter Real m = 1; Real x(start = 2), v(start = 0);",
                  .equations = "der(x) = v; der(v) = m * (1 - x ^ 2) * v - x;",
                  .stop = 5000,
                  .free = {{"m", 1000}},
                  .options = {.rtol = rtol, .atol = rtol / 100}},
                 1.890429, {0.00367052}, 1e-5);
  }
}

TEST(HardModels, ABurstThatOnlyTheSensitivityFeelsIsResolved) {
  Case c = sweep("a * (if time > 5 and time < 6 then sin(300 * time) else 1)", 10);
  c.free[0].value = 0;
  expect_exact(c, 0, {9 + (std::cos(1500.0) - std::cos(1800.0)) / 300}, 1e-7);
}

TEST(HardModels, ABallThatRestsOnceItFailsToClearTheFloorDoesRest) {
  const Evaluation run = evaluate(
      Case{.declarations = "Real x(start = 1), v(start = 0); Boolean flying(start = true), impact;"
                           "discrete Real rebound(start = 0);",
           .equations = "impact = x <= 0; der(x) = v; der(v) = if flying then -9.81 else 0;"
                        "when {x <= 0 and v <= 0, impact} then"
                        "  rebound = if edge(impact) then -0.7 * pre(v) else 0;"
                        "  flying = rebound > 0; reinit(v, rebound); end when;",
           .stop = 5,
           .final = "x + v"});
  ASSERT_EQ(run.status, march::Status::ok) << run.failure;
  EXPECT_NEAR(run.objective, 0, 1e-12);
}

TEST(HardModels, ADecayPassesItsAssertionAndAnEventOnItsNoiseIsFlagged) {
  Case c{.declarations = "Real x(start = 1);",
         .equations = "der(x) = -1000 * x; assert(x >= 0, \"negative\");",
         .options = {}};
  expect_exact(c, 0, {});
  c.declarations += "Integer n(start = 0);";
  c.equations = "der(x) = -1000 * x; when x < 0 then n = pre(n) + 1; end when;";
  c.final = "n";
  const Evaluation run = evaluate(c);
  EXPECT_EQ(run.objective != 0, !run.warnings.empty());
}

TEST(HardModels, AKinkCostsNoAccuracyWhereverItFalls) {
  for (int k = 0; k < 80; ++k) {
    const double start = 1.1 + 0.0343 * k;
    const double x = std::exp(start - 1 - 3);
    expect_exact({.declarations = "parameter Real x0 = 1; Real x(start = x0);",
                  .equations = "der(x) = -0.5 * min(x, 1);",
                  .stop = 6,
                  .free = {{"x0", start}},
                  .options = {}},
                 x, {x}, 1e-7);
  }
}

TEST(HardModels, AStateAtExactlyZeroStaysThereUnderAStiffScheme) {
  for (const Scheme scheme : {Scheme::automatic, Scheme::radau5, Scheme::trbdf2}) {
    EXPECT_EQ(
        evaluate(
            Case{.declarations = "Real x(start = 0), c(start = 1);",
                 .equations = "der(x) = 5 * x * (1 - x); der(c) = 1e5 * (x + sin(30 * time) - c);",
                 .stop = 3,
                 .options = {.scheme = scheme, .rtol = 1e-7}})
            .objective,
        0);
  }
}

TEST(HardModels, TheRootOfAStateAtRestHasAGradient) {
  expect_exact(
      {.declarations = "parameter Real k = 1; Real d(start = 0), x(start = 0);",
       .equations = "der(d) = -k * d; der(x) = sqrt(d); when time > 8 then reinit(d, 1); end when;",
       .stop = 10,
       .free = {{"k", 1}}},
      2 - 2 / std::numbers::e, {4 / std::numbers::e - 2});
}

TEST(HardModels, ARelationMayGuardADivisionAtTheStart) {
  constexpr double sine_integral = 0.946083070367183;
  for (const std::string u : {"y", "time"}) {
    expect_exact({.declarations = "Real y(start = 0), x(start = 0);",
                  .equations = fmt::format(
                      "der(y) = 1; der(x) = if {0} > 0 then sin({0}) / {0} else 1;", u)},
                 sine_integral, {});
  }
}

TEST(HardModels, TheStepsOfAFloorAreListed) {
  EXPECT_EQ(evaluate(sweep("floor(y + 0.5)", 2)).runs[0].events.size(), 2);
}

TEST(HardModels, ManyEvenlySpacedResetsAreNotZeno) {
  const Evaluation run = evaluate(Case{
      .declarations = "Real x(start = 0), y(start = 0);",
      .equations = "der(x) = 1000 * exp(-y); der(y) = 1; when x > 1 then reinit(x, 0); end when;",
      .stop = 1000,
      .options = {}});
  EXPECT_EQ(run.status, march::Status::ok) << run.failure;
  EXPECT_NEAR(static_cast<double>(run.runs[0].events.size()), 999.5, 0.5);
}

TEST(HardModels, CountersLoseNoEventAtALooseTolerance) {
  const ode::Options loose{.rtol = 1e-3, .atol = 1e-5};
  EXPECT_EQ(evaluate(Case{.declarations = "Real y(start = 0); discrete Real x(start = 1);",
                          .equations = "der(y) = 1; when y > x then x = pre(x) + 1; end when;",
                          .stop = 1000.5,
                          .options = loose})
                .objective,
            1001);
  EXPECT_EQ(
      evaluate(
          Case{.declarations = "Real y(start = 299.9); Integer x(start = 0);",
               .equations = "der(y) = 0.2 * cos(time); when y > 300 then x = pre(x) + 1; end when;",
               .stop = 100,
               .options = loose})
          .objective,
      16);
}

TEST(HardModels, SidesThatStopAtEqualityAreJudgedAsWritten) {
  Case c{.declarations = "input Real u; Real x(start = 0);",
         .stop = 10,
         .inputs = {{"u", {0, 1, 3, 4}, {0, 1, 1, 0}, march::Hold::linear}}};
  for (const auto& [rate, value] :
       {std::pair{"if u < 0 or u > 1 then 1 else 0", 0},
        {"if u >= 0 and u <= 1 then 1 else 0", 10},
        {"if u >= 1 then 1 else 0", 2},
        {"sign(u)", 4},
        {"sign(max(1 - x, 0))", 1},
        {"if (if time < 1 then 1 - time else 0) < 0 then 1 else 0", 0}}) {
    SCOPED_TRACE(rate);
    c.equations = fmt::format("der(x) = {}; when u < 0 then terminate(\"below\"); end when;", rate);
    expect_exact(c, value, {});
  }
  expect_exact({.declarations = "Real v(start = 1), x(start = 0); Boolean go(start = true);",
                .equations = "der(v) = if go then -1 else 0; der(x) = sign(v);"
                             "when v <= 0 then go = false; reinit(v, 0); end when;",
                .stop = 10},
               1, {});
}

TEST(HardModels, AnInterpolantThatDipsBelowARestingStateDoesNotStallTheRun) {
  expect_exact({.declarations = "Real y(start = 1), x(start = 0);",
                .equations = "der(y) = -1000; der(x) = max(-y, 0) ^ 1.5 - floor(x);",
                .stop = 0.002,
                .options = {.scheme = Scheme::trbdf2, .max_steps = 5000}},
               0.4e-3, {}, 1e-7);
}

TEST(HardModels, AFastModeAtRestDoesNotSpoilTheAdjoint) {
  for (const double first : {0.3, 0.731, 1.1}) {
    expect_consistent(
        {.declarations =
             "parameter Real first = 1; discrete Real d(start = 0.173), next(start = first);"
             "Real fast(start = -0.217), y(start = 0), x(start = 0);",
         .equations = "when time >= next then next = time + 0.587; d = x; end when;"
                      "der(fast) = 1000 * (d - 0.72 * fast - 0.2 * fast ^ 3);"
                      "der(y) = max(x, 0.1) - y;"
                      "der(x) = tanh(5 * cos(3 * fast + time)) - x - d;",
         .stop = 5,
         .free = {{"first", first}},
         .options = {}});
  }
}

TEST(HardModels, ADutyCycleOfZeroIsFlagged) {
  Case c = sweep("if mod(time, 0.1) < 0.1 * a then 1 else 0");
  c.free[0].value = 0;
  expect_doubt(c, "point of switching");
}

TEST(HardModels, FrictionThatSticksInsideNoEventEndsEarly) {
  const Evaluation run =
      evaluate(Case{.declarations = "Real x(start = 0.5), v(start = 1);",
                    .equations = "der(x) = v; der(v) = -x - 2 * noEvent(sign(v));",
                    .stop = 20});
  EXPECT_THAT(run.failure, HasSubstr("noEvent() that chatters"));
}

}  // namespace
}  // namespace saltus::test
