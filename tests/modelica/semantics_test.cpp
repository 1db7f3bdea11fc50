// Models run from their text, against closed forms.
#include <gtest/gtest.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <map>
#include <numbers>

#include "modelica/support.hpp"
#include "saltus/march/evaluator.hpp"
#include "saltus/modelica/load.hpp"

namespace saltus::modelica {
namespace {

using testing::model_text;
using Values = std::map<std::string, double>;

constexpr double value_tolerance = 1e-8;
constexpr double gradient_tolerance = 1e-7;
constexpr double difference_tolerance = 1e-4;

march::Problem pose(const std::string& text, double stop, std::vector<ExtraOutput> extras = {}) {
  const Options options{.time = {.rtol = 1e-11, .atol = 1e-13}, .extra_outputs = std::move(extras)};
  return {.model = load_text(text, options), .experiments = {{.stop = stop}}};
}

march::Evaluation run(const march::Problem& problem) {
  return march::Evaluator(problem).evaluate({});
}

void expect_final(const march::Problem& problem, const Values& expected) {
  const march::Evaluation result = run(problem);
  ASSERT_EQ(result.status, march::Status::ok) << result.failure;
  Values found;
  const std::vector<march::Variable>& outputs = problem.model->signature().outputs;
  for (std::size_t i = 0; i < outputs.size(); ++i) found[outputs[i].name] = result.runs[0].final[i];
  for (const auto& [name, value] : expected) {
    EXPECT_NEAR(found.at(name), value, value_tolerance) << name;
  }
}

void expect_final(const char* declarations, const char* equations, double stop,
                  const Values& expected) {
  SCOPED_TRACE(model_text(declarations, equations));
  expect_final(pose(model_text(declarations, equations), stop), expected);
}

// The derivative of an output's last value by the parameter p, taken in three ways.
void expect_slope(march::Problem problem, const std::string& output, double p, double expected) {
  problem.experiments[0].final_terms = {output};
  problem.free = {{.name = "p", .value = p}};
  march::Evaluator evaluator(problem);
  for (const auto sweep : {march::Derivative::tangent, march::Derivative::adjoint}) {
    const march::Evaluation& result = evaluator.evaluate({&p, 1}, {.derivative = sweep});
    ASSERT_EQ(result.status, march::Status::ok) << result.failure;
    EXPECT_NEAR(result.gradient[0], expected, gradient_tolerance) << output;
  }
  constexpr double step = 1e-5;
  const auto at = [&](double value) { return evaluator.evaluate({&value, 1}).objective; };
  EXPECT_NEAR((at(p + step) - at(p - step)) / (2 * step), expected, difference_tolerance) << output;
}

TEST(Semantics, EquationsStandInAnyOrder) {
  expect_final("Real power, x(start = 1), v, force;",
               "power = force * der(x); force = der(v); v = der(x); -4 * x = force;", 1,
               {{"x", std::cos(2)}, {"v", -2 * std::sin(2)}, {"power", 4 * std::sin(4)}});
}

TEST(Semantics, BindingsFollowTheParametersThatAreSet) {
  march::Problem problem = pose(
      model_text("parameter Real a = 2 * b, p = 1; final parameter Real b = p^2; Real y = a;"), 0);
  EXPECT_TRUE(problem.model->signature().timeless);
  EXPECT_EQ(problem.model->signature().parameters[0].value, 2);
  expect_slope(problem, "y", 3, 12);
  problem.experiments[0].parameters = {{"p", 3}};
  expect_final(problem, {{"y", 18}});
}

TEST(Semantics, StartsUseParametersAndOtherStarts) {
  const march::Problem problem =
      pose(model_text("parameter Real p = 2; Real x, v(start = p), y = v^2, d, e, w;",
                      "der(x) = 0; der(v) = 1; der(w) = 0; when time > 9 then d = w; end when;"
                      "when initial() then e = 3 * v; end when;"
                      "initial equation x = y + der(v); d = x; e + d = w;"),
           1);
  expect_final(problem, {{"x", 5}, {"d", 5}, {"e", 6}, {"w", 11}});
  expect_slope(problem, "w", 2, 7);
}

TEST(Semantics, IfEquationsSwitchEveryVariable) {
  const march::Problem problem =
      pose(model_text("parameter Real p = 1; Real x, y;",
                      "if time < p then der(x) = 1; y = 0; elseif x < 2 then y = 1; der(x) = 2;"
                      "else if p > 0 then y = 5; else y = 6; end if; der(x) = 4; end if;"),
           2);
  expect_final(problem, {{"x", 4}, {"y", 5}});
  expect_slope(problem, "x", 1, -2);
}

TEST(Semantics, BallBounces) {
  const march::Problem problem =
      pose(model_text("parameter Real p = 0.5; Real h(start = 1), v; Integer n;",
                      "der(h) = v; der(v) = -2;"
                      "when h < 0 then reinit(v, -p * pre(v)); n = pre(n) + 1; end when;"),
           1.25);
  expect_final(problem, {{"h", 0.1875}, {"v", 0.5}, {"n", 1}});
  expect_slope(problem, "h", 0.5, 0.5);
}

TEST(Semantics, ResetsTakeEffectAfterThePass) {
  expect_final("Real a(start = 1), b(start = 2), seen;",
               "der(a) = 0; der(b) = 0;"
               "when time > 1 then reinit(a, b); reinit(b, a); seen = a; end when;",
               2, {{"a", 2}, {"b", 1}, {"seen", 1}});
}

TEST(Semantics, SeveralResetsShareAStateUnlessTheyClash) {
  expect_final("Real x, v(start = 1);",
               "der(x) = v; der(v) = 0; when x > 1 then reinit(v, -1); end when;"
               "when x < -1 then reinit(v, 2); end when;",
               3.25, {{"x", -0.5}});
  const march::Evaluation clash =
      run(pose(model_text("Real x;",
                          "der(x) = 0; when time > 1 then reinit(x, 1); end when;"
                          "when time > 1 then reinit(x, 2); end when;"),
               2));
  EXPECT_EQ(clash.status, march::Status::failed);
  EXPECT_NE(clash.failure.find("two reinit() give 'x'"), std::string::npos) << clash.failure;
}

TEST(Semantics, EarlierBranchOfWhenWins) {
  expect_final("Integer n; Real x;",
               "der(x) = 0; when time > 1 then n = pre(n) + 1;"
               "elsewhen {time > 1, time > 2, time > 3} then n = pre(n) + 10; reinit(x, x + 1);"
               "end when;",
               4, {{"n", 21}, {"x", 2}});
}

TEST(Semantics, OnlyInitialFiresAtTheStart) {
  expect_final("Integer a, b, c, d;",
               "when time >= 0 then a = 1; end when; when time > 0 then b = 1; end when;"
               "when {initial(), time > 0.5} then c = pre(c) + 1; end when;"
               "when not initial() then d = pre(d) + 1; end when;",
               1, {{"a", 0}, {"b", 1}, {"c", 2}, {"d", 1}});
}

TEST(Semantics, APassSeesItsOwnNewValues) {
  expect_final("Real x(start = 1), a, b, c, old, y = 2 * a, z = if x > a then 1 else 7;",
               "der(x) = 0; when time > 1 then b = y + 1; c = z; old = pre(y) + pre(z); end when;"
               "when time > 1 then a = 3; end when;",
               2, {{"b", 7}, {"c", 7}, {"old", 1}});
}

TEST(Semantics, AJumpInOneRelationReachesTheNextInTheSamePass) {
  expect_final("Real y = if time > 1 then time + 5 else time, seen; Boolean high = y > 3;",
               "when time > 1 then seen = if high then 1 else -1; end when;", 2, {{"seen", 1}});
}

TEST(Semantics, PreOfAContinuousVariableIsItsLeftLimit) {
  const march::Problem problem =
      pose(model_text("parameter Real p = 2; Real y, before, after;",
                      "y = if time < p then time^2 else 10 * time;"
                      "when time >= p then before = pre(y); after = y; end when;"),
           3);
  expect_final(problem, {{"before", 4}, {"after", 20}});
  expect_slope(problem, "before", 2, 4);
}

TEST(Semantics, AWhenMayMoveItsOwnCondition) {
  expect_final("Real next(start = 1), last(start = 1);",
               "when time >= next then next = 2 * pre(next); end when;"
               "when time >= pre(last) then last = 2 * pre(last); end when;",
               5, {{"next", 8}, {"last", 8}});
}

TEST(Semantics, EdgeChangeAndHysteresis) {
  expect_final(
      "Real s = sin(time); Boolean on = s > 0.5 or pre(on) and s > -0.5; Integer up, all;"
      "Real total;",
      "der(total) = if on then 1 else 0; when edge(on) then up = pre(up) + 1; end when;"
      "when change(on) then all = pre(all) + 1; end when;",
      12, {{"up", 2}, {"all", 4}, {"total", 2 * std::numbers::pi}});
}

TEST(Semantics, SampleTicksFromItsStart) {
  const std::string text = model_text(
      "parameter Real p = 0.25; Integer n; Real last; Boolean tick = sample(0, p);",
      "when tick then n = pre(n) + 1; end when; when sample(0, p) then last = time; end when;");
  march::Problem problem = pose(text, 1.1);
  expect_final(problem, {{"n", 5}, {"last", 1}, {"tick", 0}});
  expect_slope(problem, "last", 0.25, 4);
  problem.experiments[0].start = 0.6;
  expect_final(problem, {{"n", 2}});
  problem.experiments[0].start = 0.1 + 0.2;
  problem.experiments[0].parameters = {{"p", 0.3}};
  expect_final(problem, {{"n", 3}});
  problem.experiments[0].parameters = {{"p", 0}};
  EXPECT_NE(run(problem).failure.find("interval of sample(0, p)"), std::string::npos);
}

TEST(Semantics, ParametersSwitchWhenEquationsOff) {
  march::Problem problem = pose(
      model_text("parameter Boolean kick = true; Real x;",
                 "der(x) = 0; if kick then when time > 1 then reinit(x, 3); end when; end if;"),
      2);
  expect_final(problem, {{"x", 3}});
  problem.experiments[0].parameters = {{"kick", 0}};
  expect_final(problem, {{"x", 0}});
}

TEST(Semantics, RoundingMakesEvents) {
  // Integrals over s from -2.25 to 3.5, with s a state or a function of time, rising or falling.
  const Values integrals = {{"f", 0.75},    {"c", 6.5},  {"d", 3},     {"m", 2.84375},
                            {"r", 0.59375}, {"g", 1.25}, {"l", 7.1875}};
  for (const char* const motion : {"der(s) = 1; initial equation s = -2.25;", "s = time - 2.25;",
                                   "der(s) = -1; initial equation s = 3.5;", "s = 3.5 - time;"}) {
    const std::string equations =
        "der(f) = floor(s); der(c) = ceil(s); der(d) = div(s, 1); der(m) = mod(s, 1);"
        "der(r) = rem(s, 1); der(g) = sign(s); der(l) = semiLinear(s, 2, 2);" +
        std::string(motion);
    expect_final("Real s, f, c, d, m, r, g, l;", equations.c_str(), 5.75, integrals);
  }
}

TEST(Semantics, RoundingFollowsJumpsAndParameters) {
  expect_final("Real x(start = 0.5); Integer n = integer(x);",
               "der(x) = 0; when time > 1 then reinit(x, -1000.5); end when;", 2, {{"n", -1001}});
  const march::Problem problem =
      pose(model_text("parameter Real p = 0.3; Real x;", "der(x) = floor(time / p);"), 1);
  expect_final(problem, {{"x", 1.2}});
  expect_slope(problem, "x", 0.3, -6);
  const march::Problem falling = pose(model_text("parameter Real p = 2.5; Real s(start = p), x;",
                                                 "der(s) = -1; der(x) = floor(s) + div(s, 1);"),
                                      4);
  expect_slope(falling, "x", 2.5, 7);
}

TEST(Semantics, RoundingTurnsBackAndStartsOnAnInteger) {
  const double pi = std::numbers::pi;
  expect_final("Real x, y, z;",
               "der(x) = floor(1.5 * sin(time)); der(y) = floor(-time); der(z) = ceil(time);",
               2 * pi, {{"x", -pi}, {"y", -21 - 7 * (2 * pi - 6)}, {"z", 21 + 7 * (2 * pi - 6)}});
  expect_final("Real x; Integer n = integer(time / 0.1), steps;",
               "der(x) = if mod(time, 0.1) < 0.03 then 1 else 0;"
               "when change(n) then steps = pre(steps) + 1; end when;",
               10.05, {{"x", 3.03}, {"steps", 100}});
}

TEST(Semantics, TerminateEndsTheRun) {
  for (const char* const ending :
       {"when x > 2 then terminate(\"done\"); end when;", "if x > 2 then terminate(\"\"); end if;",
        "when sample(0, 1) then if x > 1.5 then terminate(\"\"); end if; end when;"}) {
    expect_final("Real x;", ("der(x) = 1;" + std::string(ending)).c_str(), 9, {{"x", 2}});
  }
}

TEST(Semantics, Assertions) {
  const auto outcome = [](const std::string& equations) {
    return run(
        pose(model_text("Real x; Boolean tick = sample(1, 1);", "der(x) = 1;" + equations), 3));
  };
  for (const char* const failing : {"assert(x < 2, \"too \" + \"high\");",
                                    "if time > 1 then assert(x < 1, \"too high\"); end if;",
                                    "when time > 1 then assert(x < 0, \"too high\"); end when;",
                                    "if tick then assert(x < 0, \"too high\"); end if;",
                                    "initial equation assert(x < 0, \"too high\");"}) {
    EXPECT_NE(outcome(failing).failure.find("too high"), std::string::npos) << failing;
  }
  for (const char* const holding : {"if time < 1 then assert(x < 2, \"\"); end if;",
                                    "when time > 1 then assert(x < 2, \"\"); end when;",
                                    "initial equation assert(x < 1, \"\");"}) {
    EXPECT_EQ(outcome(holding).status, march::Status::ok) << holding;
  }
  const march::Evaluation warned =
      outcome("assert(x < 2, \"hot\", level = AssertionLevel.warning);");
  EXPECT_EQ(warned.status, march::Status::ok);
  ASSERT_EQ(warned.warnings.size(), 1U);
  EXPECT_NE(warned.warnings[0].find("hot"), std::string::npos);
}

TEST(Semantics, LimitsWarn) {
  const march::Evaluation result =
      run(pose(model_text("Real x(min = 0, max = 2), rest(start = 1, min = 0);",
                          "der(x) = 1; der(rest) = -30 * rest;"),
               3));
  ASSERT_EQ(result.warnings.size(), 1U);
  EXPECT_NE(result.warnings[0].find("'x' is above its max = 2"), std::string::npos);
}

TEST(Semantics, InputsDriveRelations) {
  march::Problem problem =
      pose(model_text("input Real u; Real x;", "der(x) = if u > 1 then u else 0;"), 3);
  problem.experiments[0].inputs = {{"u", {0, 4}, {0, 4}, march::Hold::linear}};
  expect_final(problem, {{"u", 3}, {"x", 4}});
}

TEST(Semantics, ExtraOutputs) {
  const march::Problem problem = pose(model_text("parameter Real p = 1; Real x;", "der(x) = 1;"), 3,
                                      {{"last", "if x > 2.5 then p * der(x) * x else 0"},
                                       {"above", "if x > p then x else 0", true}});
  EXPECT_TRUE(problem.model->signature().outputs[2].hidden);
  expect_final(problem, {{"last", 3}, {"above", 4}});
  expect_slope(problem, "above", 1, -1);
  EXPECT_EQ(run(problem).runs[0].events.size(), 1U);
}

TEST(Files, ReadAsPeopleSaveThem) {
  const std::filesystem::path file =
      std::filesystem::path(::testing::TempDir()) / "saltus saved.mo";
  std::ofstream(file, std::ios::binary)
      << "\xEF\xBB\xBFmodel M \"\xC2\xB0\"\r\n\tReal\xC2\xA0y = 2; // note\r\nend M;";
  const auto model = load(file);
  std::filesystem::remove(file);
  EXPECT_EQ(model->signature().description, "\u00B0");
  EXPECT_EQ(model->signature().outputs[0].name, "y");
  EXPECT_THROW(load(file), InputError);
  try {
    load_text("model M // old line ends\rReal y = z;\rend M;", {}, "old.mo");
    ADD_FAILURE();
  } catch (const InputError& error) {
    EXPECT_EQ(to_string(error.where()), "old.mo:2");
  }
}

}  // namespace
}  // namespace saltus::modelica
