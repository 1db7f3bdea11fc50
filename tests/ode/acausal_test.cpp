// Equations that take solving: loops, switches in loops, the start, and constraints.
#include <fmt/format.h>

#include <numbers>
#include <random>

#include "ode/harness.hpp"

namespace saltus::test {
namespace {

using ode::Scheme;
using testing::HasSubstr;

void expect_failure(const Case& c, std::initializer_list<const char*> parts) {
  const Evaluation result = evaluate(c);
  EXPECT_EQ(result.status, march::Status::failed);
  for (const char* const part : parts) EXPECT_THAT(result.failure, HasSubstr(part));
}

TEST(Acausal, EquationsTakeAnyForm) {
  const double x = std::exp(-1.0 / 6);
  expect_exact({"parameter Real R = 2, C = 3; Real x(start = 1), v, i, j;",
                "C * der(x) - j = 0; 0 = i + j; R * i = v; -v = -x;",
                1,
                {{"R", 2}, {"C", 3}}},
               x, {x / 12, x / 18});
  expect_exact({"parameter Real p = 0.5; Real x, y;",
                "if time < p then 2 * der(x) = y; y + 1 = 3; else y = 6; y = 2 * der(x); end if;",
                1,
                {{"p", 0.5}}},
               2, {-2});
}

// x + x^3 grows at the rate p, so x is 1 at the end.
TEST(Acausal, NonlinearLoopUnderEveryScheme) {
  for (const Scheme scheme : {Scheme::dopri5, Scheme::dop853, Scheme::radau5, Scheme::radau9}) {
    for (const bool interpret : {false, true}) {
      Case c{"parameter Real p = 2; Real s, x, y;",
             "der(s) = p + x + y - s; x + y = s; y / (1 + x^2) = x^3 / (1 + x * x);",
             1,
             {{"p", 2}}};
      c.options.scheme = scheme;
      c.options.interpret = interpret;
      expect_exact(c, 1, {0.25});
    }
  }
}

TEST(Acausal, StartValueChoosesTheBranchAndItIsKept) {
  expect_exact({"parameter Real p = 1; Real x(start = -1);", "x^2 = p + 3 * time;", 1, {{"p", 1}}},
               -2, {-0.25});
  expect_exact({"parameter Real p = 1; Real x;", "sin(x - 20 * p * time) = 0;", 1, {{"p", 1}}}, 20,
               {20});
}

TEST(Acausal, HomotopyChoosesTheBranch) {
  expect_exact({"parameter Real p = 4; Real x;", "x = homotopy(x^3 / p, -3);", 1, {{"p", 4}}}, -2,
               {-0.25});
}

TEST(Acausal, TwoBrakesShareALoadWithAWarning) {
  // While both hold, only the sum of their torques is known.
  const Case c{
      "parameter Real p = 3; Real x(start = 0), a, sa, sb, ta, tb; Boolean held = time < p / 6;",
      "der(x) = a; a = p - ta - tb; ta = if held then sa else 1; tb = if held then sb else 0.5;"
      "a = if held then 0 else sa - 1; a = if held then 0 else sb - 0.5;",
      1,
      {{"p", 3}}};
  for (const Derivative sweep : {Derivative::tangent, Derivative::adjoint}) {
    const Evaluation run = evaluate(c, sweep);
    ASSERT_TRUE(run.usable()) << run.failure;
    EXPECT_NEAR(run.objective, 0.75, 1e-12);
    EXPECT_NEAR(run.gradient[0], 0.25, 1e-12);
    EXPECT_THAT(run.warnings, mentions("has many solutions"));
  }
}

TEST(Acausal, AKinkInRoundingNoiseCostsNoSteps) {
  const Evaluation run = evaluate(
      Case{"Real x(start = 0.3), y(start = 1), balance = (x + y) * (x - y) - x * x + y * y;",
           "der(x) = y; der(y) = -x; assert(abs(balance) < 1e-3, \"lost\");", 10});
  ASSERT_TRUE(run.usable()) << run.failure;
  EXPECT_LT(run.runs[0].steps.count, 100);
}

TEST(Acausal, RootsThatAreFlatOrTiny) {
  expect_exact({"Real x;", "x * abs(x) = if time < 0.5 then 4 * time else 0;"}, 0, {});
  expect_exact({"parameter Real p = 4; Real a(start = 1e5), b(start = 1e-12), x = 1e12 * b;",
                "a + b^2 + sin(a * b) = 1e5; (1e12 * b)^2 = p + 1e-30 * a^2;",
                1,
                {{"p", 4}}},
               2, {0.25}, 1e-12);
}

TEST(Acausal, EventsSeeThroughLoops) {
  // x = 1 where p * time = 2.
  expect_exact({"parameter Real p = 4; Real x, hit;",
                "x + x^3 = p * time; when x > 1 then hit = time; end when;",
                1,
                {{"p", 4}},
                "hit"},
               0.5, {-0.125});
  expect_consistent({"parameter Real p = 2, q = 1; Real x(start = 1), f;",
                     "der(x) = -f - q; f + p * abs(f) * f = x;",
                     2,
                     {{"p", 2}, {"q", 1}}});
}

// Solved from one end without pivoting, this would lose a digit with each section.
TEST(Acausal, LongLadderKeepsItsDigits) {
  constexpr int sections = 60;
  Case c{"parameter Real R = 8, G = 1; Real v0 = 1;", fmt::format("i{} = 0;", sections + 1)};
  for (int k = 1; k <= sections; ++k) {
    c.declarations += fmt::format("Real v{}, i{};", k, k + 1);
    c.equations += fmt::format("v{0} - v{1} = R * i{1}; i{1} - i{2} = G * v{1};", k - 1, k, k + 1);
  }
  c.declarations += "Real i1;";
  c.free = {{"R", 8}};
  c.final = "log(v3) + v60";
  // Each section multiplies the voltage by the smaller root of a + 1 / a = 2 + R * G.
  expect_exact(c, -3 * std::acosh(5.0), {-1.5 / std::sqrt(24.0)}, 1e-10);
}

TEST(Acausal, RandomLinearSystemsGiveTheirPlantedSolutions) {
  std::mt19937 random(7);
  for (int trial = 0; trial < 40; ++trial) {
    const unsigned n = 2 + random() % 12;
    Case c{"parameter Real p = 3, q = 9;", "", 0, {{"p", 3}}, "0"};
    for (unsigned i = 0; i < n; ++i) {
      // The solution is x_i = (i + 1) * p, and the diagonal dominates.
      std::string left = fmt::format("{} * x{}", random() % 2 == 0 ? "q" : "7", i);
      std::string right = fmt::format("{} * {} * p", left[0], i + 1);
      for (unsigned count = random() % 4; count > 0; --count) {
        const unsigned j = random() % n;
        const char* const factor = std::array{"+ ", "- ", "+ 2 * ", "- q / 5 * "}[random() % 4];
        left += fmt::format(" {}x{}", factor, j);
        right += fmt::format(" {}{} * p", factor, j + 1);
      }
      c.declarations += fmt::format("Real x{};", i);
      c.equations += fmt::format("{} = {};", left, right);
      c.final += fmt::format(" + x{}^2", i);
    }
    SCOPED_TRACE(c.equations);
    const double squares = n * (n + 1) * (2 * n + 1) / 6.0;
    expect_exact(c, 9 * squares, {6 * squares}, 1e-12);
  }
}

TEST(Acausal, FailuresNameTheirEquations) {
  expect_failure({"parameter Real R = 0; Real x;", "R * x = 1;"},
                 {"'R * x = 1' (line 4) cannot give 'x'"});
  expect_failure({"parameter Real a = 0.1; Real x, y;", "a * x + 3 * a * y = 1; x + 3 * y = 10;"},
                 {"the loop of 'x' and 'y' is singular"});
  expect_failure(
      {"parameter Real a = 0.1; Real x, y;", "a * x + 3 * a * y = 1; 7 * a * x + 21 * a * y = 7;"},
      {"the loop of 'x' and 'y' is singular"});
  expect_failure(
      {"Real s, x(start = 1);", "der(s) = x; x^2 = 0.5 - time;"},
      {"at time 0.5", "no solution is found for 'x'", "'x^2 = 0.5 - time' (line 4) is off"});
  expect_failure({"Real x;", "der(x) = 1 + x^2; initial equation der(x) = 0;"},
                 {"no solution is found for 'x'"});
  expect_failure(
      {"parameter Real p = 2; Real x(start = 1, fixed = true), y(start = p, fixed = true);",
       "der(x) = 1; y = x;"},
      {"contradict each other", "is off by"});
}

std::string diode(int k, const char* anode, const char* cathode) {
  return fmt::format(
      "off{0} = s{0} < 0; {1} - {2} = s{0} * (if off{0} then 1 else 1e-9);"
      "i{0} = s{0} * (if off{0} then 1e-9 else 1);",
      k, anode, cathode);
}

TEST(MixedLoops, IdealDiodeLetsHalfAWaveThrough) {
  expect_exact(
      {"parameter Real R = 2, b = 0.5; Real x, u = sin(time) - b, v, s1, i1; Boolean off1;",
       diode(1, "u", "v") + "v = R * i1; der(x) = i1;",
       6,
       {{"R", 2}, {"b", 0.5}}},
      (std::sqrt(3) - std::numbers::pi / 3) / 2,
      {-(std::sqrt(3) - std::numbers::pi / 3) / 4, -std::numbers::pi / 3}, 1e-7);
}

TEST(MixedLoops, BridgeRectifiesAndWhenSeesOnlySettledSwitches) {
  const Case c{
      "parameter Real R = 2; Real x, u = cos(time), a, b, s1, s2, s3, s4, i1, i2, i3, i4;"
      "Boolean off1, off2, off3, off4; Integer n;",
      diode(1, "u", "a") + diode(2, "0", "a") + diode(3, "b", "u") + diode(4, "b", "0") +
          "a - b = R * (i1 + i2); i1 + i2 = i3 + i4; der(x) = i1 + i2;"
          "when off1 then n = pre(n) + 1; end when;",
      4 * std::numbers::pi,
      {{"R", 2}},
      "x + n"};
  expect_exact(c, 4 + 2, {-2}, 1e-7);
}

// It is pushed by p * time against a friction of 1, so it breaks away at 1 / p.
TEST(MixedLoops, FrictionSticksThenSlides) {
  expect_exact({"parameter Real p = 2; Real v, f, s; Boolean sliding(start = false), starts;",
                "der(v) = p * time - f; starts = not pre(sliding) and s > 1;"
                "der(v) = if pre(sliding) or starts then s - 1 else 0;"
                "f = if pre(sliding) or starts then 1 else s;"
                "sliding = (pre(sliding) or starts) and v > 0;",
                1,
                {{"p", 2}},
                "v"},
               0.25, {0.375});
}

// Judged all at once, these relations would flip between sliding forward and backward for ever.
TEST(MixedLoops, FrictionFindsTheStuckState) {
  expect_exact({"parameter Real p = 2; Real x, v(start = -1), f, s; Boolean stuck, up, down;",
                "der(x) = v; der(v) = -10 * f; when v > 0 then stuck = true; end when;"
                "up = pre(stuck) and s > p; down = pre(stuck) and s < -p;"
                "der(v) = if up then s - p else if down or not pre(stuck) then s + p else 0;"
                "f = if up then p else if down or not pre(stuck) then -p else s;",
                1,
                {{"p", 2}}},
               -0.025, {0.0125});
}

TEST(MixedLoops, TheRunGoesOnFromTheSolutionOfTheStart) {
  for (const char* const test : {"x > 0", "b"}) {
    expect_exact(
        {"parameter Real p = 1; Real x, s; Boolean b(start = false) = x > 0;",
         fmt::format("der(s) = 0.2; x = (if {} then 2 else -2) + s; initial equation x = p;", test),
         1,
         {{"p", 1}}},
        1.2, {1});
  }
}

// The output of a Schmitt trigger charges x until it passes +-1/2, where the output leaps.
TEST(MixedLoops, PositiveFeedbackLeapsToTheOtherBranch) {
  constexpr double gain = 1e3, level = 0.5 - 1 / gain;
  for (const char* const limiter :
       {"if e > 1 then 1 else if e < -1 then -1 else e",
        "noEvent(if e > 1 then 1 else if e < -1 then -1 else e)", "max(-1, min(1, e))"}) {
    expect_exact({"parameter Real k = 0.5; Real x, e, y(start = 1);",
                  fmt::format("der(x) = y; e = {} * (k * y - x); y = {}; initial equation x = 0;",
                              gain, limiter),
                  1.7,
                  {{"k", 0.5}}},
                 1.7 - 4 * level, {-4});
  }
}

TEST(MixedLoops, LimitersInNegativeFeedbackFollowJumps) {
  expect_exact(
      {"parameter Real p = 0.5; Real x, y, u = if time < 1 then 9 else if time < 2 then -9 "
       "else p;",
       "y = max(-1, min(2, 99 * (u - y))); der(x) = y;",
       3,
       {{"p", 0.5}}},
      1.495, {0.99});
}

TEST(Acausal, AnOutputThatPassesThroughInfinityWarns) {
  for (const char* const equation : {"y = 1 / (x - 0.3)", "(x - 0.3) * y = 1",
                                     "y = 1e3 + 1 / (x - 0.3)^2", "y = 1 / cos(9 * x)"}) {
    EXPECT_THAT(evaluate({"Real x, y;", fmt::format("der(x) = 1; {};", equation)}).warnings,
                mentions("'y' is unbounded"));
  }
  for (const char* const value :
       {"sin(z) / z", "(exp(z) - 1) / z", "noEvent(if abs(z) > 0.01 then 1 / z else 0)",
        "atan(1 / z)", "1 / (if z > 0 then 1 else -1)"}) {
    expect_exact({"Real x, y, z = x - 0.3;", fmt::format("der(x) = 1; y = {};", value)}, 1, {});
  }
}

TEST(Acausal, ADerivativeThatDropsOutIsNoState) {
  const Case c{"parameter Real p = 2; Real x, C, y;",
               "C = 0; C * der(x) + x = p * time^2; y = 1;",
               1,
               {{"p", 2}}};
  expect_exact(c, 2, {1});
  Case asked = c;
  asked.final = "der(x)";
  expect_exact(asked, 4, {2});
}

TEST(Acausal, AResetThatDragsAnotherVariableWarns) {
  const auto masses = [](const char* kept) {
    return Case{fmt::format("Real a(start = 1, fixed = true), x(start = 1, fixed = true{}), "
                            "r(stateSelect = StateSelect.prefer), f;",
                            kept),
                "der(a) = f; der(x) = -f; r = a - x; der(r) = 0;"
                "when time > 0.5 then reinit(a, 0); end when;"};
  };
  EXPECT_THAT(evaluate(masses("")).warnings, mentions("reinit() makes 'x' jump too"));
  EXPECT_THAT(evaluate(masses(", stateSelect = StateSelect.always")).warnings,
              mentions("reinit() makes 'r' jump too"));
}

TEST(Index, GearsJoinInertias) {
  expect_exact(
      {"parameter Real r = 2; Real a, x, wa, wb, ta, tb;",
       "der(a) = wa; der(x) = wb; der(wa) = 1 - ta; 4 * der(wb) = tb; a = r * x; r * ta = tb;",
       2,
       {{"r", 2}}},
      0.5, {0});
  expect_exact({"parameter Real p = 2; Real s = sin(p * time), v = der(s), x = der(v + s);",
                "",
                1,
                {{"p", 2}}},
               2 * std::cos(2) - 4 * std::sin(2), {-3 * std::cos(2) - 6 * std::sin(2)});
}

TEST(Index, KinksBecomeEventsAndJumpsWarn) {
  expect_exact(
      {"parameter Real p = 3; Real x, y = abs(p * time - 1);", "der(x) = der(y);", 1, {{"p", 3}}},
      1, {1});
  expect_exact({"parameter Real p = 3; Real x, y = max(p * time, 1) + min(p * time, 2);",
                "der(x) = der(y);",
                1,
                {{"p", 3}}},
               4, {1});
  const Case jumping{"Real x(fixed = true), y, i;",
                     "der(x) = -i; der(y) = i; y = x + (if time > 0.5 then 2 else 0);"};
  EXPECT_THAT(evaluate(jumping).warnings, mentions("jump, and no impulse"));
}

TEST(Index, FloatingCapacitorsInParallel) {
  const double x = std::exp(-1.0 / 6);
  expect_exact({"parameter Real C = 1; Real x(start = 1, fixed = true), y, a, b, i, j;",
                "x = a - b; y = a - b; C * der(x) = i; 2 * der(y) = j; -a = i + j; b = i + j;",
                1,
                {{"C", 1}}},
               x, {x / 18});
}

Case pendulum(const std::string& attributes, const std::string& more = "") {
  return {fmt::format("parameter Real L = 1.2, w = 8; Real x(fixed = true{}), y(start = -1),"
                      "vx(start = w, fixed = true), vy, f;",
                      attributes),
          "der(x) = vx; der(y) = vy; der(vx) = -f * x; der(vy) = -f * y - 9.81; x^2 + y^2 = L^2;" +
              more,
          3,
          {{"L", 1.2}, {"w", 8}},
          "x + 2 * vy"};
}

TEST(Index, PendulumGoesOverTheTop) {
  const Evaluation angle = evaluate({"parameter Real L = 1.2, w = 8; Real a, b(start = w / L);",
                                     "der(a) = b; der(b) = -9.81 / L * sin(a);",
                                     3,
                                     {{"L", 1.2}, {"w", 8}},
                                     "L * sin(a) * (1 + 2 * b)",
                                     "",
                                     {.rtol = 1e-13, .atol = 1e-14}},
                                    Derivative::tangent);
  for (const char* const attributes : {"", ", stateSelect = StateSelect.prefer"}) {
    for (const Scheme scheme : {Scheme::automatic, Scheme::radau5}) {
      Case c = pendulum(attributes);
      c.options.scheme = scheme;
      expect_exact(c, angle.objective, angle.gradient, 1e-6);
      EXPECT_THAT(evaluate(c).runs[0].events, testing::IsEmpty());
    }
  }
  Case fixed = pendulum("");
  fixed.options.step = 0.02;
  expect_consistent(fixed);
}

TEST(Index, PinnedStatesFailWhereTheyTurnSingular) {
  expect_failure(pendulum("", "when time > 9 then reinit(x, 0); end when;"), {"turns singular"});
}

}  // namespace
}  // namespace saltus::test
