#include <fmt/format.h>

#include <cmath>
#include <numbers>
#include <random>

#include "ode/harness.hpp"

namespace saltus::test {
namespace {

using ode::Scheme;
using std::numbers::pi;
using testing::HasSubstr;

Case ball(double e, double stop, double floor = 0) {
  return {.declarations = fmt::format(
              "parameter Real g = 9.81, e = 0.8; Real x(start = {} + 1), v(start = 0);", floor),
          .equations = fmt::format(
              "der(x) = v; der(v) = -g; when x < {} then reinit(v, -e * pre(v)); end when;", floor),
          .stop = stop,
          .free = {{"g", 9.81}, {"e", e}}};
}

TEST(Events, BouncesAreLocatedToRoundOffByEveryScheme) {
  const double first = std::sqrt(2 / 9.81);
  for (const Scheme scheme :
       {Scheme::dopri5, Scheme::dop853, Scheme::trbdf2, Scheme::radau5, Scheme::radau9}) {
    SCOPED_TRACE(to_string(scheme));
    Case c = ball(0.8, 2);
    c.options.scheme = scheme;
    const auto events = evaluate(c).runs[0].events;
    ASSERT_EQ(events.size(), 3);
    EXPECT_NEAR(events[0].time, first, 1e-14);
    EXPECT_NEAR(events[2].time, first * (1 + 2 * 0.8 + 2 * 0.64), 1e-13);
    expect_exact(c, 0.2607417283270573, {-0.016908168790669774, 2.499324113317085}, 1e-11);
  }
}

TEST(Events, AJumpInTheRatesMovesTheRunningCost) {
  // x reaches c at time c / a, and then rises at rate b.
  const double a = 2, b = 5, c = 0.7, rest = 1 - c / a;
  expect_exact({.declarations = "parameter Real a = 1, b = 1, c = 1; Real x(start = 0);",
                .equations = "der(x) = if x > c then b else a;",
                .free = {{"a", a}, {"b", b}, {"c", c}},
                .integral = "if x > c then 3 else 0"},
               c + (b + 3) * rest, {(b + 3) * c / (a * a), rest, 1 - (b + 3) / a}, 1e-13);
}

TEST(Events, AResetMayDependOnTimeStateAndParameters) {
  expect_consistent({.declarations = "parameter Real a = 1, c = 1; Real x(start = 0), y(start = 1);"
                                     "discrete Real seen(start = 0);",
                     .equations = "der(x) = a * y + seen; der(y) = -0.2 * y;"
                                  "when x > c + 0.1 * sin(time) then reinit(x, 0.1 * a * time * y);"
                                  "  seen = 0.5 * pre(seen) + 0.1 * time * y; end when;",
                     .stop = 5,
                     .free = {{"a", 1.3}, {"c", 0.9}},
                     .final = "x + seen",
                     .integral = "x ^ 2"});
}

TEST(Events, ASampledControllerHasDerivativesByItsGainAndPeriod) {
  expect_consistent({.declarations = "parameter Real k = 1, period = 1; Real x(start = 1);"
                                     "discrete Real u(start = 0);",
                     .equations = "der(x) = u - 0.3 * x;"
                                  "when sample(0, period) then u = -k * x; end when;",
                     .stop = 3,
                     .free = {{"k", 0.8}, {"period", 0.37}},
                     .integral = "u ^ 2"});
}

TEST(Events, EndingTheRunMovesTheFinalTime) {
  const double time = std::log(2.0) / 3;
  expect_exact({.declarations = "parameter Real k = 3; Real x(start = 1);",
                .equations = "der(x) = -k * x; when x < 0.5 then terminate(\"half\"); end when;",
                .free = {{"k", 3}},
                .final = "time + x",
                .integral = "x"},
               time + 0.5 + 0.5 / 3, {-time / 3 - 0.5 / 9});
}

TEST(Events, AGuardThatCrossesTwiceInAStepIsSeen) {
  // The parabola is integrated exactly, so the steps grow far beyond its brief dip.
  expect_exact(
      {.declarations = "parameter Real c = 1; Real y(start = 49), s(start = 0), x(start = 0);",
       .equations = "der(y) = 2 * (s - 7); der(s) = 1; der(x) = if y < c then 1 else 0;",
       .stop = 100,
       .free = {{"c", 1e-4}}},
      0.02, {100}, 1e-7);
}

TEST(Events, AGuardFasterThanTheStatesIsFollowed) {
  expect_exact({.declarations = "parameter Real c = 0.99; Real x(start = 0);",
                .equations = "der(x) = if sin(100 * time) > c then 1 else 0;",
                .stop = 4 * pi,
                .free = {{"c", 0.99}}},
               4 * std::acos(0.99), {-4 / std::sqrt(1 - 0.99 * 0.99)}, 1e-10);
}

TEST(Events, AGuardMayStartAtZero) {
  Case c = ball(0.5, 0.3);
  c.declarations = "parameter Real g = 9.81, e = 0.8; Real x(start = 0), v(start = 2);";
  expect_exact(c, 0.6 - 0.045 * 9.81, {-0.045, 0});
  EXPECT_THAT(evaluate(c).runs[0].events, testing::IsEmpty());

  c.declarations = "parameter Real g = 9.81, e = 0.8; Real x(start = 0), v(start = -4);";
  expect_exact(c, 0.6 - 0.045 * 9.81, {-0.045, 1.2});
  EXPECT_EQ(evaluate(c).runs[0].events.at(0).time, 0);
}

TEST(Events, AGuardMayStartAtRestOnItsSurface) {
  expect_exact(
      {.declarations = "parameter Real a = 1; Real y(start = 0), v(start = 0), x(start = 0);",
       .equations = "der(y) = v; der(v) = a; der(x) = if y > 0 then y else 0;",
       .free = {{"a", 3}}},
      0.5, {1.0 / 6});
}

TEST(Events, ACascadeIsOneEvent) {
  const Case c{.declarations =
                   "parameter Real c = 1, d = 1; Real x(start = 0), y(start = 0);"
                   "Boolean late(start = false);",
               .equations =
                   "der(x) = if late then 3 else 1; der(y) = 0;"
                   "when x > c then reinit(y, d); end when;"
                   "when y > 1 then late = true; reinit(x, pre(x) + y); end when;",
               .free = {{"c", 0.25}, {"d", 2}}};
  expect_exact(c, 0.25 + 2 + 3 * 0.75, {-2, 1}, 1e-13);
  EXPECT_EQ(evaluate(c).runs[0].events.size(), 1);
}

TEST(Events, IndependentEventsAtOneInstantEachKeepTheirOwnTiming) {
  expect_exact({.declarations = "parameter Real a = 1, b = 1; Real x(start = 0), y(start = 0);",
                .equations = "der(x) = if x > a then 2 else 1; der(y) = if time > b then 7 else 1;",
                .free = {{"a", 0.5}, {"b", 0.5}},
                .final = "x + y"},
               1.5 + 4, {-1, -6}, 1e-13);
}

TEST(Events, OneSurfaceWrittenTwiceIsOneEvent) {
  expect_exact({.declarations = "parameter Real a = 1; Real x(start = 0), y(start = 1);",
                .equations = "der(x) = 1; der(y) = if x >= a and 2 * a < 2 * x then 4 else 0;",
                .free = {{"a", 0.5}},
                .final = "y"},
               3, {-4}, 1e-13);
}

TEST(Events, CoincidentEventsWhoseOrderMattersAreFlagged) {
  expect_doubt({.declarations = "parameter Real a = 1, b = 1; Real x(start = 0);",
                .equations = "der(x) = if time > a and time > b then 1 else 0;",
                .free = {{"a", 0.5}, {"b", 0.5}}},
               "their order matters");
}

TEST(Events, AMeasurementAtAnEventReadsTheValueAfterIt) {
  Case c{.declarations = "parameter Real kick = 1; Real x(start = 0);",
         .equations = "der(x) = 0; when sample(0.1, 0.1) then reinit(x, x + kick); end when;",
         .free = {{"kick", 2}},
         .final = "",
         .measurements = {{"x", {0.3, 0.7, 1}, {0, 0, 0}}}};
  expect_exact(c, 2 * (9 + 49 + 100), {2 * (9 + 49 + 100)}, 1e-14);
}

TEST(Events, AMeasurementOnAMovingJumpIsFlagged) {
  Case c{.declarations = "parameter Real tau = 1; Real x(start = 0), y(start = 1);",
         .equations = "der(x) = 0; der(y) = -y; when time >= tau then reinit(x, 1); end when;",
         .free = {{"tau", 0.5}},
         .final = "",
         .measurements = {{"x", {0.5}, {0}}}};
  expect_doubt(c, "jump or kink");
  c.measurements[0].output = "y";
  expect_exact(c, 0.5 * std::exp(-1), {0});
}

TEST(Events, ZenoBehaviourEndsInAMessage) {
  for (const double floor : {0.0, 1.0, 1000.0}) {
    for (const double e : {0.95, 0.8, 0.1, 1e-6}) {
      SCOPED_TRACE(fmt::format("floor {}, e {}", floor, e));
      const Evaluation run = evaluate(ball(e, 30, floor));
      EXPECT_THAT(run.failure, HasSubstr("Zeno"));
      EXPECT_NEAR(run.runs[0].end_time, std::sqrt(2 / 9.81) * (1 + e) / (1 - e), 2e-3);
    }
  }
}

TEST(Events, ABallWithARestingModeComesToRest) {
  Case c = ball(0.7, 10);
  c.declarations += "Boolean flying(start = true);";
  c.equations =
      "der(x) = v; der(v) = if flying then -g else 0;"
      "when x < 0 then flying = pre(v) < -1e-4;"
      "  reinit(v, if flying then -e * pre(v) else 0); end when;";
  c.final = "x + v";
  const Evaluation run = evaluate(c, Derivative::adjoint);
  ASSERT_EQ(run.status, march::Status::ok) << run.failure;
  EXPECT_NEAR(run.objective, 0, 1e-15);
  EXPECT_NEAR(run.gradient[1], 0, 1e-9);
}

TEST(Events, ASignalThatStartsOnItsThresholdIsFlagged) {
  expect_doubt(
      {.declarations = "parameter Real p = 0; Real x(start = 1), u; Boolean free = u <= 0;",
       .equations = "u = p + (if time > 0.5 then time else 0); der(x) = if free then 0 else -u;",
       .free = {{"p", 0}}},
      "starts exactly on the point of switching");
}

TEST(Events, SlidingBeginsAtAnyScale) {
  for (const char* const start : {"0", "1", "1001"}) {
    const Evaluation run = evaluate(Case{
        .declarations = fmt::format("Real x(start = {0}); parameter Real c = {0} * 0.999;", start),
        .equations = "der(x) = if x > c then -1 else 2;",
        .stop = 5});
    EXPECT_NEAR(run.objective, 0.999 * std::stod(start), 1e-12) << run.failure;
  }
}

TEST(Events, AnOverflowRestsOnItsSurfaceAndLeavesIt) {
  expect_consistent({.declarations = "parameter Real top = 1, k = 1; Real x(start = 0), net;",
                     .equations = "net = 1.2 + sin(time) - k * x;"
                                  "der(x) = if x >= top and net > 0 then 0 else net;",
                     .stop = 17,
                     .free = {{"top", 1.4}, {"k", 0.9}},
                     .integral = "x"});
}

TEST(Events, AnEventThatNeverSettlesIsNamed) {
  const Evaluation run =
      evaluate(Case{.declarations = "Real x(start = 0); Boolean b(start = false);",
                    .equations = "der(x) = 1; b = x > 0.5 and not pre(b);"});
  EXPECT_THAT(run.failure, HasSubstr("does not settle: 'b'"));
}

TEST(Events, GrazingIsFlaggedOnBothSides) {
  Case c{.declarations = "parameter Real c = 1; Real y(start = 0), v(start = 1), x(start = 0);",
         .equations = "der(y) = v; der(v) = -y; der(x) = if y > c then 1 else 0;",
         .stop = 3,
         .free = {{"c", 1 - 1e-9}}};
  expect_doubt(c, "grazing");
  c.free[0].value = 1 + 3e-11;
  const Evaluation near_miss = evaluate(c);
  EXPECT_TRUE(!near_miss.warnings.empty() || !near_miss.runs[0].events.empty());
  c.free[0].value = 0.999;
  expect_exact(c, 2 * std::acos(0.999), {-2 / std::sqrt(1 - 0.999 * 0.999)}, 1e-6);
}

TEST(Events, AJumpHiddenByNoEventIsFlaggedAndAKinkIsNot) {
  Case c{.declarations = "parameter Real c = 1; Real x(start = 0);",
         .equations = "der(x) = noEvent(if x > c then 3 else 1);",
         .free = {{"c", 0.5}}};
  expect_doubt(c, "jumps without an event");
  c.equations = "der(x) = noEvent(if x > c then 1 + x - c else 1);";
  expect_exact(c, 0.5 + std::exp(0.5) - 1, {1 - std::exp(0.5)}, 1e-7);
}

TEST(Events, InputsAreHeldOrJoinedAndCanSwitchRelations) {
  Case c{.declarations = "parameter Real c = 1; input Real u; Real x(start = 0);",
         .equations = "der(x) = u + (if u > c then 10 else 0);",
         .stop = 4,
         .free = {{"c", 1.5}},
         .inputs = {{"u", {1, 2, 3}, {0, 2, 1}}}};
  expect_exact(c, 13, {0}, 1e-14);
  c.inputs[0].hold = march::Hold::linear;
  expect_exact(c, 3.5 + 7.5, {-15}, 1e-14);
}

TEST(Events, AClockFarFromZeroKeepsItsEvents) {
  Case c = ball(0.8, 1.7e9 + 2);
  c.start = 1.7e9;
  expect_exact(c, 0.2607417283270573, {-0.016908168790669774, 2.499324113317085}, 1e-5);
}

TEST(Events, TheTraceShowsBothSidesOfAJump) {
  const march::Run run = evaluate(ball(0.8, 1), Derivative::none, true).runs[0];
  const auto& times = run.trace.time;
  EXPECT_TRUE(std::is_sorted(times.begin(), times.end()));
  const std::size_t row = std::find(times.begin(), times.end(), run.events[0].time) - times.begin();
  ASSERT_EQ(times.at(row + 1), times[row]);
  EXPECT_NEAR(run.trace.values[3 * row + 1], -std::sqrt(2 * 9.81), 1e-13);
  EXPECT_NEAR(run.trace.values[3 * row + 4], 0.8 * std::sqrt(2 * 9.81), 1e-13);
}

// Oscillators that hit walls, switch their damping, and are kicked by a clock; every third is
// stiff.
Case random_hybrid(unsigned seed) {
  std::mt19937 random(seed);
  const auto draw = [&](double low, double high) {
    return low + (high - low) * (static_cast<double>(random()) / 4294967296.0);
  };
  Case c{.declarations =
             "parameter Real k = 1, wall = 1, e = 1, period = 1, level = 1;"
             "Real x(start = 0), v(start = 2), lag(start = 0); discrete Real push(start = 0);",
         .stop = 6,
         .free = {{"k", draw(2, 6)},
                  {"wall", draw(0.2, 0.5)},
                  {"e", draw(0.8, 1)},
                  {"period", draw(0.7, 1.3)},
                  {"level", draw(-0.3, 0.1)}},
         .final = "x * v",
         .integral = "lag ^ 2",
         .measurements = {{"lag", {1.5, 3.25, 5}, {0.1, -0.2, 0.3}}}};
  c.equations = fmt::format(
      "der(x) = v; der(v) = push - k * sin(x) - (if lag > level then 0.2 else 0.05) * v;"
      "der(lag) = {} * (x - lag); when x > wall then reinit(v, -e * pre(v)); end when;"
      "when sample(0.4, period) then push = 0.2 * tanh(v); end when;",
      seed % 3 == 0 ? 1e5 : 3);
  return c;
}

TEST(Events, RandomHybridModelsHaveConsistentDerivatives) {
  for (unsigned seed = 1; seed <= 24; ++seed) {
    SCOPED_TRACE(seed);
    expect_consistent(random_hybrid(seed), 2e-6);
  }
}

TEST(Events, FixedStepsHaveTheExactGradientOfTheirOwnResult) {
  for (const Scheme scheme :
       {Scheme::implicit_euler, Scheme::trbdf2, Scheme::dopri5, Scheme::radau5}) {
    for (const unsigned seed : {1, 2, 4, 5}) {
      SCOPED_TRACE(fmt::format("{}, seed {}", to_string(scheme), seed));
      Case c = random_hybrid(seed);
      c.equations += "der(y) = cos(3 * time) * x;";
      c.declarations += "Real y(start = 0);";
      c.final += " + y";
      c.options = {.scheme = scheme, .rtol = 1e-12, .step = 0.13};
      expect_consistent(c, 1e-7);
    }
  }
}

// Tanks that drain through a root, overflow, and sit at steady states between steps of the pump.
Case tanks(double pump, double drain, double offset) {
  Case c{.declarations =
             "parameter Real pump = 1, drain = 1, offset = 0; input Real u;"
             "Real upper(start = 4), x(start = 1), net, lowerNet;",
         .equations =
             "net = pump * u - drain * sqrt(max(upper, 0));"
             "der(upper) = if upper >= 10 and net > 0 then 0 else net;"
             "lowerNet = 0.15 * sqrt(max(upper, 0)) - 0.3 * sqrt(max(x - offset, 0));"
             "der(x) = if x >= 3 and lowerNet > 0 then 0 else lowerNet;",
         .stop = 2000,
         .free = {{"pump", pump}, {"drain", drain}, {"offset", offset}},
         .options = {},
         .inputs = {{"u"}},
         .measurements = {{"x"}}};
  for (int k = 0; k < 100; ++k) {
    c.inputs[0].time.push_back(20 * k);
    c.inputs[0].value.push_back(3 + 2.5 * std::sin(0.3 * k));
  }
  c.measurements[0].time = c.inputs[0].time;
  c.measurements[0].value.assign(100, 2);
  return c;
}

TEST(Events, RelationsThatHoverToNoEffectCauseNoAlarm) {
  for (const double pump : {0.008, 0.02, 0.06, 0.3}) {
    for (const double offset : {0.6, 1.3, 2.11}) {
      SCOPED_TRACE(fmt::format("pump {}, offset {}", pump, offset));
      expect_consistent(tanks(pump, 0.25, offset), 2e-5);
      EXPECT_LT(evaluate(tanks(pump, 0.25, offset), Derivative::tangent).runs[0].steps.count, 5000);
    }
  }
}

TEST(Events, CheckpointsDoNotChangeTheGradient) {
  Case fixed = random_hybrid(2);
  fixed.options.step = 0.1;
  for (const Case& c : {random_hybrid(1), random_hybrid(3), fixed, tanks(0.008, 0.25, 1.3)}) {
    march::Problem problem = make_problem(c);
    const Evaluation whole = evaluate(problem, Derivative::adjoint);
    for (const std::size_t bytes : {0, 4000, 30'000}) {
      problem.adjoint_memory = bytes;
      const Evaluation pieces = evaluate(problem, Derivative::adjoint);
      for (std::size_t j = 0; j < whole.gradient.size(); ++j) {
        EXPECT_NEAR(pieces.gradient[j], whole.gradient[j],
                    1e-7 * std::max(1.0, std::abs(whole.gradient[j])));
      }
    }
  }
}

TEST(Events, AnEvaluatorRepeatsItselfExactly) {
  march::Evaluator evaluator(make_problem(random_hybrid(3)));
  const std::vector<double> values = evaluator.problem().start_values();
  for (const Derivative derivative : {Derivative::tangent, Derivative::adjoint}) {
    const Evaluation first = evaluator.evaluate(values, {derivative});
    evaluator.evaluate(std::vector{3.0, 0.3, 0.1, 1.0, 0.0}, {derivative});
    EXPECT_EQ(evaluator.evaluate(values, {derivative, true}).gradient, first.gradient);
  }
}

}  // namespace
}  // namespace saltus::test
