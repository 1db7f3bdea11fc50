#include <fmt/format.h>

#include <cmath>
#include <numbers>
#include <random>

#include "ode/harness.hpp"

namespace saltus::test {
namespace {

using ode::Scheme;
using std::numbers::pi;
using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> causes(const Case& c) {
  const Evaluation run = evaluate(c);
  std::vector<std::string> texts;
  for (const march::Event& event : run.runs[0].events) texts.push_back(event.cause);
  return texts;
}

TEST(Sliding, ARelayHoldsItsLevelHoweverItIsWritten) {
  // x reaches c at c / (a - d), and u then averages d.
  const double a = 2, c = 0.6, d = 0.5, entry = c / (a - d);
  for (const auto& [declarations, equations] : std::vector<std::pair<std::string, std::string>>{
           {"Real u;", "u = if x > c then -1 else a;"},
           {"Real u;", "u = if x > c then -1 elseif 2 * c >= 2 * x then a else 77;"},
           {"Real u;", "u = (a - 1) / 2 - (a + 1) / 2 * sign(x - c);"},
           {"Real u; Boolean low;", "low = x < c; u = if low then a else -1;"},
           {"discrete Real u;", "u = if x < c then a else -1;"},
           {"Real u;", "u = a - (a + 1) * floor(x / c);"},
           {"Real u, w;", "w = x + (if x > c then -9 else 9); u = if w > 0 then a else -1;"},
           {"Real u, w;", "w ^ 3 + w = if x > c then -2 else a ^ 3 + a; u = w;"}}) {
    SCOPED_TRACE(equations);
    expect_exact(
        {.declarations = "parameter Real a = 1, c = 1, d = 1; Real x(start = 0);" + declarations,
         .equations = "der(x) = u - d;" + equations,
         .free = {{"a", a}, {"c", c}, {"d", d}},
         .final = "x + u",
         .integral = "u ^ 2",
         .warning = "as for a fast relay"},
        // u is a for the share (d + 1) / (a + 1) of the time, and else -1.
        c + d + a * a * entry + (1 + (a - 1) * (d + 1)) * (1 - entry),
        {2 * a * entry + (d + 1) * (1 - entry) - (a - 1) * entry, 1 + (a - 1),
         1 + (a - 1) * (1 - entry) + (a - 1) * entry});
  }
}

Case block(const std::string& force, double stop) {
  return {.declarations =
              "parameter Real f = 1, a = 1, v0 = 0; Real x(start = 0), v(start = v0), friction;",
          .equations = "der(x) = v; der(v) = " + force + " - friction; friction = f * sign(v);",
          .stop = stop};
}

TEST(Sliding, FrictionStopsAnOscillatorInEveryScheme) {
  // Each half swing loses 2 f, and the third ends inside the band where friction holds.
  for (const Scheme scheme : {Scheme::dopri5, Scheme::dop853, Scheme::radau5, Scheme::radau9}) {
    SCOPED_TRACE(to_string(scheme));
    Case c = block("a - x", 12);
    c.free = {{"f", 0.18}, {"a", 1}};
    c.options.scheme = scheme;
    expect_exact(c, 2 - 6 * 0.18, {-6, 2});
    const march::Run run = evaluate(c).runs[0];
    EXPECT_EQ(run.final[1], 0);
    EXPECT_NEAR(run.final[2], 6 * 0.18 - 1, 1e-8);
    EXPECT_NEAR(run.events.back().time, 3 * pi, 1e-7);
    EXPECT_EQ(run.events.back().cause, "sign(v): sliding begins");
  }
}

TEST(Sliding, ABlockAtRestBreaksAway) {
  // It slips from f / a on.
  Case c = block("a * time", 2);
  c.free = {{"f", 0.6}, {"a", 1.5}, {"v0", 0}};
  expect_exact(c, 1.5 * std::pow(1.6, 3) / 6, {-1.28, std::pow(1.6, 3) / 6 + 1.28 * 0.4, 0});
  EXPECT_THAT(causes(c), ElementsAre("sign(v): sliding begins", "sign(v): sliding ends"));
  // With no force at all, a small one would still be held.
  c = block("a", 2);
  c.free = {{"a", 0}};
  expect_exact(c, 0, {0});
}

TEST(Sliding, EventsAndInputsCanEndIt) {
  // It is pushed from `a` on with twice the friction, and stops as long after the push ends.
  Case c = block("(if time > a and time < 2 then 2 else 0.5)", 2.5);
  c.free = {{"f", 1}, {"a", 1}};
  expect_exact(c, 0.5 + 0.5 - 0.0625, {-1.125, -1.5});
  // A kick, and a sampled force, which is the equivalent one.
  c = block("0.5", 9);
  c.declarations += "discrete Real seen(start = 0);";
  c.equations +=
      "when time > 1 then reinit(v, a); end when;"
      "when sample(8.5, 1) then seen = a * friction; end when;";
  c.free = {{"f", 1.5}, {"a", 2}};
  c.final = "x + seen";
  expect_exact(c, 2 + 1, {-2, 2 + 0.5});
  c = block("u", 4);
  c.declarations += "input Real u;";
  c.free = {{"f", 1}};
  c.inputs = {{"u", {0, 1, 2, 3}, {0.2, -0.7, 3, 3}}};
  expect_exact(c, 4, {-2});
  c.inputs[0].hold = march::Hold::linear;
  expect_consistent(c);
}

TEST(Sliding, ASurfaceMayMove) {
  // x follows a sin(t) until that falls faster than 1, and then falls at 1.
  const double a = 1.2, exit = std::acos(-1 / a);
  const Case c{.declarations = "parameter Real a = 1; Real x(start = 0);",
               .equations = "der(x) = if x > a * sin(time) then -1 else 2;",
               .stop = 3,
               .free = {{"a", a}}};
  expect_exact(c, a * std::sin(exit) - (3 - exit), {std::sin(exit)});
  expect_exact({.declarations = "parameter Real a = 1; input Real u; Real x(start = 0), w;",
                .equations = "der(x) = w; w = 5 * sign(a * u - x);",
                .stop = 1.5,
                .free = {{"a", 2}},
                .final = "x + w",
                .inputs = {{"u", {0, 1, 2}, {0, 1, 0.5}, march::Hold::linear}}},
               1.5 - 1, {0.75 - 0.5});
}

TEST(Sliding, ACurvedSurfaceIsFollowedWithoutDrift) {
  Case c{.declarations = "parameter Real r = 1, w = 1; Real x(start = 0.5), y(start = 0), s;",
         .equations =
             "s = if x ^ 2 + y ^ 2 > r ^ 2 then -1 else 2;"
             "der(x) = s * x - w * y; der(y) = s * y + w * x;",
         .stop = 20,
         .free = {{"r", 1.5}, {"w", 2}}};
  expect_exact(c, 1.5 * std::cos(40), {std::cos(40), -30 * std::sin(40)}, 1e-7);
  c.stop = 2000;
  c.final = "sqrt(x ^ 2 + y ^ 2)";
  c.options = {.rtol = 1e-5, .atol = 1e-7};
  expect_exact(c, 1.5, {1, 0}, 1e-4);
  EXPECT_EQ(causes(c).size(), 1);
}

TEST(Sliding, StackedBlocksStickToEachOtherAndToTheGround) {
  // The upper one shares its speed with the lower, and then both stop.
  const double f = 1, g = 0.3, meet = 2 / (2 * f - g), speed = (f - g) * meet;
  const Case c{
      .declarations = "parameter Real f = 1, g = 1; Real x(start = 0), v(start = 0), w(start = 2);",
      .equations =
          "der(x) = v; der(v) = f * sign(w - v) - g * sign(v) + 0.1 * sin(time) * "
          "(if time > 9 then 1 else 0); der(w) = -f * sign(w - v);",
      .stop = 12,
      .free = {{"f", f}, {"g", g}}};
  EXPECT_NEAR(evaluate(c).objective, speed * meet / 2 + speed * speed / g, 1e-10);
  expect_consistent(c);
}

TEST(Sliding, WhatIsNotUniqueIsSaid) {
  Case c{.declarations = "Real x(start = 1), y(start = 2), z(start = 0), w;",
         .equations = "der(x) = -sign(x); der(y) = -sign(y); w = sign(x) * sign(y); der(z) = 0;",
         .stop = 3};
  EXPECT_THAT(evaluate(c).warnings, mentions("'w' do not add up"));
  for (const char* const rate : {"sign(x) * sign(y)", "if either then 1 else 0"}) {
    c.equations = fmt::format(
        "der(x) = -sign(x); der(y) = -sign(y); w = 0; der(z) = {};"
        "either = x > 0 or y > 0;",
        rate);
    c.declarations = "Real x(start = 1), y(start = 2), z(start = 0), w; Boolean either;";
    EXPECT_THAT(evaluate(c).failure, HasSubstr("Filippov's motion is not unique"));
  }
  // Three contacts hold two bodies. The push overcomes the ground at time 2, and both move as one.
  const Evaluation run =
      evaluate(Case{.declarations = "Real x(start = 0), v(start = 0), w(start = 0);",
                    .equations = "der(x) = v; der(v) = time - sign(v) - 5 * sign(v - w);"
                                 "der(w) = -sign(w) + 5 * sign(v - w);",
                    .stop = 3});
  EXPECT_NEAR(run.objective, 1.0 / 12, 1e-9) << run.failure;
  EXPECT_THAT(run.warnings, mentions("share the load"));
}

TEST(Sliding, EndlessFiringStaysAnError) {
  for (const auto& [declarations, equations] : std::vector<std::pair<std::string, std::string>>{
           {"Integer n(start = 0);",
            "der(x) = if x > 1 then -1 else 2;"
            "when x > 1 then n = pre(n) + 1; end when;"},
           {"Boolean on(start = true);",
            "der(x) = if on then 1 else -1;"
            "when x > 1 then on = false; elsewhen x < 1 then on = true; end when;"}}) {
    const Case c{
        .declarations = "Real x(start = 0);" + declarations, .equations = equations, .stop = 2};
    EXPECT_THAT(evaluate(c).failure, HasSubstr("chatters"));
  }
}

TEST(Sliding, ARelationOnOneSideIsStillWatched) {
  // The push saturates from time 2 on, which changes the share of the time that it is on.
  expect_exact({.declarations = "parameter Real top = 1; Real x(start = 0), u, on;",
                .equations = "on = if x < 0 then 1 else 0; u = on * (2 + time);"
                             "der(x) = (if u > top then top else u) - 1;",
                .stop = 3,
                .free = {{"top", 4}},
                .final = "",
                .integral = "on"},
               std::numbers::ln2 + 0.25, {-1.0 / 16});
}

// A chain with dry friction on a belt. Every third has a stiff sensor.
Case random_chain(unsigned seed, int count) {
  std::mt19937 random(seed);
  const auto draw = [&](double low, double high) {
    return low + (high - low) * (static_cast<double>(random()) / 4294967296.0);
  };
  return {
      .declarations =
          fmt::format("parameter Real f = 1, k = 1, belt = 1, push = 1; constant Integer n = {};"
                      "Real x[n](each start = 0), v[n](each start = 0.1), z(start = 0);",
                      count),
      .equations = fmt::format(
          "der(x) = v; der(z) = {} * (v[n] - z); for i in 1:n loop"
          "  der(v[i]) = k * ((if i > 1 then x[i - 1] else push * sin(time)) - x[i])"
          "    + (if i < n then x[i + 1] - x[i] else 0) - f * (1 + 0.1 * i) * sign(v[i] - belt);"
          "end for;",
          seed % 3 == 0 ? 1e5 : 2),
      .stop = 10,
      .free = {{"f", draw(0.3, 0.8)},
               {"k", draw(2, 5)},
               {"belt", draw(0.2, 0.4)},
               {"push", draw(0.5, 1)}},
      .final = "x[1]",
      .integral = "z ^ 2",
      .measurements = {{"z", {1.5, 3.25, 5}, {0.1, -0.2, 0.3}}}};
}

TEST(Sliding, RandomChainsHaveConsistentDerivatives) {
  for (unsigned seed = 1; seed <= 7; ++seed) {
    SCOPED_TRACE(seed);
    expect_consistent(random_chain(seed, static_cast<int>(seed)), 2e-6);
  }
  Case fixed = random_chain(2, 2);
  fixed.options = {.scheme = Scheme::dopri5, .rtol = 1e-12, .step = 0.07};
  expect_consistent(fixed);
  Case delayed = random_chain(1, 2);
  delayed.integral = "z * delay(sign(v[1] - belt), 0.4 * k)";
  expect_consistent(delayed, 2e-6);
}

TEST(Sliding, RunsRepeatThemselvesUnderCheckpoints) {
  march::Problem problem = make_problem(random_chain(4, 5));
  march::Evaluator evaluator(problem);
  const std::vector<double> values = problem.start_values();
  const Evaluation whole = evaluator.evaluate(values, {Derivative::adjoint});
  evaluator.evaluate(std::vector{0.2, 3.0, 0.5, 0.1}, {Derivative::adjoint});
  EXPECT_EQ(evaluator.evaluate(values, {Derivative::adjoint}).gradient, whole.gradient);
  for (const std::size_t bytes : {0, 30'000}) {
    problem.adjoint_memory = bytes;
    const Evaluation pieces = evaluate(problem, Derivative::adjoint);
    for (std::size_t j = 0; j < values.size(); ++j) {
      EXPECT_NEAR(pieces.gradient.at(j), whole.gradient.at(j), 1e-7);
    }
  }
}

TEST(Sliding, WhatIsNotLinearInTheSwitchIsFlagged) {
  Case c{.declarations = "Real x(start = 0), F, y;",
         .equations = "F = sign(x); der(x) = 0.3 - F; y = F^2;"};
  EXPECT_THAT(evaluate(c).warnings, mentions("'y' is not linear"));
  c.equations = "F = sign(x); der(x) = 0.3 - F; y = 2 * F * time - F / 3;";
  EXPECT_THAT(evaluate(c).warnings, ElementsAre());
}

TEST(Sliding, ASwitchThatContradictsItselfFails) {
  for (const char* equation :
       {"v = if v > 0 then -1 else 1;", "v = noEvent(if v > 0 then -1 else 1);",
        "v + 0.5 * sign(v) = 0.1;", "v + 0.5 * sign(v) = if time < 0.5 then 1 else 0.1;"}) {
    const Case c{.declarations = "Real x(start = 0), v;",
                 .equations = std::string("der(x) = v;") + equation};
    EXPECT_THAT(evaluate(c).failure, HasSubstr("no solution on either side")) << equation;
  }
}

TEST(Ties, IdenticalTrajectoriesThatAParameterWouldPartAreFlagged) {
  Case c{.declarations =
             "parameter Real a = 1, b = 1; Real x(start = 1), y(start = 1), z(start = 0), w;",
         .equations = "der(x) = -a * x; der(y) = -b * y; der(z) = if x > y then 1 else 0; w = 0;",
         .free = {{"a", 1}},
         .final = "z + w"};
  expect_doubt(c, "stay exactly equal");
  c.equations = "der(x) = -a * x; der(y) = -b * y; der(z) = 0; w = sign(x - y);";
  expect_doubt(c, "stay exactly equal");
  c.equations = "der(x) = -a * x; der(y) = -a * y; der(z) = if x > y then 1 else 0; w = 0;";
  expect_exact(c, 0, {0});
}

}  // namespace
}  // namespace saltus::test
