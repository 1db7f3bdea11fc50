#include <fmt/format.h>

#include <random>

#include "support.hpp"

namespace saltus::couple {
namespace {

using testing::HasSubstr;

const std::vector<march::FreeParameter> both{{"body.k", 24}, {"water.added", 5}};

double error_of(const Options& options) {
  return evaluate(ending_in(added_mass(options), "body.x", 2)).objective - std::cos(4.0);
}

TEST(Schemes, EveryAccelerationFindsTheSameSolutionAndGradient) {
  const double reference = error_of({.step = 0.02, .tolerance = 1e-12});
  for (const Scheme scheme : {Scheme::gauss_seidel, Scheme::jacobi}) {
    for (const Acceleration acceleration :
         {Acceleration::constant, Acceleration::aitken, Acceleration::iqn_ils}) {
      // Jacobi turns the error about, which one real factor cannot follow.
      if (scheme == Scheme::jacobi && acceleration == Acceleration::aitken) continue;
      const Options options{.step = 0.02,
                            .scheme = scheme,
                            .acceleration = acceleration,
                            .tolerance = 1e-12,
                            .max_iterations = 3000,
                            .relaxation = 0.15};
      SCOPED_TRACE(fmt::format("{} {}", static_cast<int>(scheme), static_cast<int>(acceleration)));
      EXPECT_NEAR(error_of(options), reference, 1e-9);
      const auto gradient = three_ways(ending_in(added_mass(options), "body.x", 2, both));
      EXPECT_NEAR(gradient[0], -std::sin(4.0) / 12, 2e-4);
      EXPECT_NEAR(gradient[1], std::sin(4.0) / 3, 8e-4);
    }
  }
}

TEST(Schemes, IteratedExchangeIsOfSecondOrder) {
  EXPECT_NEAR(
      error_of({.step = 0.02, .tolerance = 1e-12}) / error_of({.step = 0.01, .tolerance = 1e-12}),
      4, 0.01);
}

TEST(Schemes, DivergenceNamesTheTimeAndTheInterface) {
  const march::Evaluation run = evaluate(
      ending_in(added_mass({.step = 0.01, .acceleration = Acceleration::none}), "body.x", 1));
  EXPECT_EQ(run.status, march::Status::failed);
  EXPECT_THAT(run.failure, HasSubstr("at time 0.01, the coupling water.f -> body.f diverges"));
}

TEST(Schemes, TooFewRoundsAreAStallAndADoubt) {
  const Options options{
      .step = 0.01, .acceleration = Acceleration::constant, .max_iterations = 3, .relaxation = 0.1};
  const march::Evaluation run =
      evaluate(ending_in(added_mass(options), "body.x", 0.1, both), march::Derivative::adjoint);
  EXPECT_EQ(run.status, march::Status::stalled);
  EXPECT_GT(run.runs[0].steps.stalled, 0);
  EXPECT_FALSE(run.doubts.empty());
}

TEST(Schemes, ExplicitCouplingStillIteratesAnAlgebraicLoop) {
  EXPECT_LT(std::abs(error_of({.step = 0.01, .iterate = false})), 1e-3);
}

// x' = y and y' = -x, where held values make each part an Euler step.
TEST(Schemes, ExplicitCouplingIsEulersMethod) {
  const auto run = [](Scheme scheme) {
    const auto model = load(
        {equations(
             "a",
             "parameter Real w = 1; input Real y; Real x(start = 1); equation der(x) = w * y;"),
         equations("b", "input Real x; Real y(start = 0); equation der(y) = -x;")},
        {{"a.x", "b.x"}, {"b.y", "a.y"}}, {.step = 0.1, .scheme = scheme, .iterate = false});
    const march::Problem problem = ending_in(model, "a.x", 1, {{"a.w", 1}});
    three_ways(problem);
    return evaluate(problem).objective;
  };
  EXPECT_NEAR(run(Scheme::jacobi), std::pow(1.01, 5) * std::cos(10 * std::atan(0.1)), 1e-10);
  double x = 1, y = 0;
  for (int step = 0; step < 10; ++step) {
    const double before = std::exchange(x, x + 0.1 * y);
    y -= 0.1 * (before + x) / 2;
  }
  EXPECT_NEAR(run(Scheme::gauss_seidel), x, 1e-10);
}

TEST(Schemes, ALoopWithoutTimeIsSolvedOnce) {
  const auto model =
      load({equations("a", "parameter Real p = 2; input Real u; Real y = p - 3 * u^3;"),
            equations("b", "input Real u; Real y = 0.5 * u + 1.5;")},
           {{"a.y", "b.u"}, {"b.y", "a.u"}}, {.step = 0.1, .tolerance = 1e-13});
  const march::Problem problem = ending_in(model, "b.y", 0.1, {{"a.p", 2}});
  EXPECT_NEAR(evaluate(problem).objective, 1, 1e-10);
  EXPECT_NEAR(three_ways(problem)[0], 1.0 / 11, 1e-9);
}

TEST(Schemes, ThreeRatesMeetTheWholeModel) {
  const std::string fast =
      "parameter Real tau = 1e-3; input Real u; Real y(start = 0); equation tau * der(y) = u - y;";
  const auto whole = equations(
      "",
      "parameter Real tau = 1e-3, k = 9; Real f(start = 0), x(start = 1), v(start = 0), c(start = "
      "0);"
      "equation tau * der(f) = -2 * c - f; der(x) = v; der(v) = f - k * x; 0.2 * der(c) = v - c;");
  const auto parts = load(
      {equations("drive", fast, 1e-4),
       equations("body",
                 "parameter Real k = 9; input Real f; Real x(start = 1), v(start = 0); equation "
                 "der(x) = v; der(v) = f - k * x;",
                 1e-3),
       equations("sense", "input Real v; Real c(start = 0); equation 0.2 * der(c) = v - c;", 1e-2)},
      {{"drive.y", "body.f"},
       {"body.v", "sense.v"},
       {.from = "sense.c", .to = "drive.u", .factor = -2}},
      {.step = 1e-2, .tolerance = 1e-12});
  const march::Evaluation exact = evaluate(
      ending_in(whole.model, "x", 0.7, {{"k", 9}, {"tau", 1e-3}}), march::Derivative::tangent);
  const march::Problem problem =
      ending_in(parts, "body.x", 0.7, {{"body.k", 9}, {"drive.tau", 1e-3}});
  EXPECT_NEAR(evaluate(problem).objective, exact.objective, 1e-4);
  const auto gradient = three_ways(problem);
  for (std::size_t j = 0; j < 2; ++j) EXPECT_NEAR(gradient[j] / exact.gradient[j], 1, 2e-3);
}

TEST(Schemes, ChosenMacroStepsFollowTheTolerance) {
  for (const double rtol : {1e-3, 1e-5, 1e-7}) {
    const march::Problem problem =
        ending_in(added_mass({.rtol = rtol, .tolerance = 1e-11}), "body.x", 2, both);
    for (const auto sweep : {march::Derivative::tangent, march::Derivative::adjoint}) {
      const march::Evaluation run = evaluate(problem, sweep);
      // The phase takes the error of the water's force, which is five times that of the body's.
      EXPECT_NEAR(run.objective, std::cos(4.0), 10 * rtol);
      EXPECT_NEAR(run.gradient[1], std::sin(4.0) / 3, 10 * rtol);
      EXPECT_LT(run.runs[0].steps.count, 40 + 4 / std::sqrt(rtol));
      EXPECT_EQ(run.doubts.empty(), sweep == march::Derivative::tangent);
    }
  }
}

TEST(Schemes, CheckpointsAndMeasurementsBetweenMacroStepsKeepTheGradient) {
  march::Problem problem{
      added_mass({.step = 0.01, .tolerance = 1e-12}),
      {{.measurements = {{"body.x", {0, 0.333, 0.335, 1, 1.507}, {0, 0, 1, 0, 2}}}}},
      both};
  const std::vector<double> gradient = three_ways(problem);
  problem.adjoint_memory = 20'000;
  EXPECT_NEAR(evaluate(problem, march::Derivative::adjoint).gradient[0] / gradient[0], 1, 1e-9);
}

TEST(Schemes, AnEventInsideAPartMovesWithAnotherPartsParameter) {
  const auto model = load(
      {equations(
           "ball",
           "input Real f; Real h(start = 1), v(start = 0); equation der(h) = v; der(v) = f - 9.81;"
           "when h < 0 then reinit(v, -0.8 * pre(v)); end when;"),
       equations("magnet", "parameter Real k = 2; input Real h; Real f = -k * h;")},
      {{"ball.h", "magnet.h"}, {"magnet.f", "ball.f"}}, {.step = 0.05, .tolerance = 1e-12});
  const march::Problem problem = ending_in(model, "ball.h", 1, {{"magnet.k", 2}});
  three_ways(problem);
  EXPECT_EQ(evaluate(problem).runs[0].events.at(0).cause, "ball: h < 0");
}

march::Evaluation summed(const std::string& signal, double p, const Options& options,
                         march::Hold hold = march::Hold::linear, const std::string& rate = "u") {
  const auto model =
      load({equations("a", "parameter Real p = 1; Real s = " + signal + ";"),
            equations("b", "input Real u; Real y(start = 0); equation der(y) = " + rate + ";")},
           {{.from = "a.s", .to = "b.u", .hold = hold}}, options);
  return evaluate(ending_in(model, "b.y", 1, {{"a.p", p}}), march::Derivative::tangent);
}

TEST(Schemes, ChosenMacroStepsFollowTangentsAndPulses) {
  EXPECT_NEAR(summed("p * sin(120 * time)", 0, {.rtol = 1e-5}).gradient[0],
              (1 - std::cos(120)) / 120, 1e-6);
  EXPECT_NEAR(summed("if time > 0.52 and time < 0.53 then p else 0", 1, {.rtol = 1e-4}).objective,
              0.01, 1e-6);
  EXPECT_THAT(summed("p * sin(120 * time)", 1e-9, {.rtol = 1e-4}).warnings,
              testing::Contains(HasSubstr("time.atol")));
}

TEST(Schemes, AThresholdOnAHeldInputIsDoubted) {
  const std::string rate = "if u > 0.503 then 1 else 0";
  const march::Evaluation followed =
      summed("p * time", 1, {.step = 0.01}, march::Hold::linear, rate);
  EXPECT_NEAR(followed.gradient[0], 0.503, 1e-9);
  EXPECT_TRUE(followed.doubts.empty());
  EXPECT_THAT(summed("p * time", 1, {.step = 0.01}, march::Hold::step, rate).doubts,
              testing::Contains(HasSubstr("a held input")));
}

TEST(Schemes, ASmallSignalOnALargeOffsetConverges) {
  const auto model = load({equations("body",
                                     "input Real p; Real x(start = 1e-4), v(start = 0), a = p - "
                                     "101325 - 24 * x; equation der(x) = v; der(v) = a;"),
                           equations("water", "input Real a; Real p = 101325 - 5 * a;")},
                          {{"body.a", "water.a"}, {"water.p", "body.p"}}, {.step = 1e-3});
  EXPECT_NEAR(evaluate(ending_in(model, "body.x", 1)).objective, 1e-4 * std::cos(2.0), 1e-9);
}

TEST(Schemes, ALoopWithManySolutionsHasNoGradient) {
  const auto model = load({equations("a", "parameter Real p = 0; input Real u; Real s = u + p;"),
                           equations("b", "input Real u; Real s = u;")},
                          {{"a.s", "b.u"}, {"b.s", "a.u"}}, {.step = 0.1});
  for (const auto sweep : {march::Derivative::tangent, march::Derivative::adjoint})
    EXPECT_THAT(evaluate(ending_in(model, "a.u", 1, {{"a.p", 0}}), sweep).failure,
                HasSubstr("many solutions"));
}

// Rings and chains of three parts, with fields whose sizes differ by a factor of a million.
TEST(Schemes, RandomNetworksAgreeThreeWays) {
  std::mt19937 random(7);
  std::uniform_real_distribution<double> gain(-2, 2);
  for (int trial = 0; trial < 24; ++trial) {
    std::vector<Part> parts;
    std::vector<Connection> connections;
    std::vector<march::FreeParameter> free;
    const std::array sizes{1.0, 1e6, 1e-3};
    for (std::size_t p = 0; p < 3; ++p) {
      const std::string name(1, "abc"[p]);
      parts.push_back(
          equations(name,
                    fmt::format("parameter Real p = 1; input Real u, w; Real x(start = p), y;"
                                "equation der(x) = ({}) * sin(u) - p * x + w / 2; y = {} * (x + "
                                "({}) * u + ({}) * w);",
                                gain(random), sizes[p], gain(random) / 5, gain(random) / 5),
                    random() % 2 == 0 ? std::optional(0.02) : std::nullopt));
      free.push_back({name + ".p", 1 + gain(random) / 4});
      for (const char* input : {".u", ".w"}) {
        const std::size_t source = random() % 3;
        connections.push_back(
            {.from = std::string(1, "abc"[source]) + ".y",
             .to = name + input,
             .factor = 1 / sizes[source],
             .hold = random() % 5 == 0 ? march::Hold::step : march::Hold::linear});
      }
    }
    const Options options{.step = 0.05,
                          .scheme = trial % 2 == 0 ? Scheme::jacobi : Scheme::gauss_seidel,
                          .iterate = trial % 3 != 0,
                          .tolerance = 1e-12};
    SCOPED_TRACE(trial);
    three_ways(ending_in(load(parts, connections, options), "a.x", 0.42, free));
  }
}

}  // namespace
}  // namespace saltus::couple
