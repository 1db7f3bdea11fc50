// The time loop's objective, on a model with the solution x = x0 exp(-k t).
#include <atomic>
#include <cmath>

#include "ode/harness.hpp"

namespace saltus::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

march::Problem decay() {
  return make_problem({.declarations = "parameter Real k = 2, x0 = 3; parameter Integer n = 1;"
                                       "Real x(start = x0);",
                       .equations = "der(x) = -n * k * x;",
                       .free = {{"k", 0.5}},
                       .final = ""});
}

void expect_gradient(const march::Problem& problem, const std::vector<double>& gradient) {
  for (const Derivative derivative : {Derivative::tangent, Derivative::adjoint}) {
    EXPECT_THAT(evaluate(problem, derivative).gradient,
                testing::Pointwise(testing::DoubleNear(1e-8), gradient));
  }
}

TEST(Evaluator, CellsMayBeMissingRepeatedAndOutOfOrder) {
  march::Problem problem = decay();
  problem.experiments[0].measurements = {{"x", {1, 0, 0.5, 1}, {2, 1, std::nan(""), 1}, 0.5}};
  const Evaluation result = evaluate(problem, Derivative::tangent);
  const double x = 3 * std::exp(-0.5);
  EXPECT_THAT(result.residuals,
              testing::Pointwise(testing::DoubleNear(1e-9), {2 * (x - 2), 4.0, 2 * (x - 1)}));
  EXPECT_THAT(result.jacobian,
              testing::Pointwise(testing::DoubleNear(1e-9), {-2 * x, 0.0, -2 * x}));
  expect_gradient(problem, {-4 * x * (2 * x - 3)});
}

TEST(Evaluator, ExperimentsShareOwnAndOverrideParameters) {
  march::Problem problem = decay();
  problem.experiments[0].final_terms = {"x"};
  problem.experiments.resize(3, problem.experiments[0]);
  problem.experiments[2].parameters = {{"k", 0.1}};
  problem.free.push_back({.name = "x0", .value = 7, .experiment = 1});
  const double fall = std::exp(-0.5);
  EXPECT_NEAR(evaluate(problem).objective, 10 * fall + 3 * std::exp(-0.1), 1e-8);
  expect_gradient(problem, {-10 * fall, fall});
  EXPECT_EQ(problem.label(1), "experiment2.x0");
}

TEST(Evaluator, RobustLossesHaveConsistentDerivatives) {
  using Kind = march::Loss::Kind;
  for (const Kind kind : {Kind::squares, Kind::huber, Kind::soft_l1, Kind::cauchy}) {
    const march::Loss loss{kind, 0.7};
    for (const double r : {-3.0, 0.2, 1.1}) {
      EXPECT_NEAR((loss.value(r + 1e-6) - loss.value(r - 1e-6)) / 2e-6, loss.slope(r), 1e-8);
      EXPECT_NEAR((loss.slope(r + 1e-6) - loss.slope(r - 1e-6)) / 2e-6, loss.curvature(r), 1e-8);
    }
    EXPECT_NEAR(loss.value(1e-4), 0.5e-8, 1e-15);
    march::Problem problem = decay();
    problem.loss = loss;
    problem.experiments[0].measurements = {{"x", {1}, {9}}};
    const double x = 3 * std::exp(-0.5);
    expect_gradient(problem, {-x * loss.slope(x - 9)});
  }
}

TEST(Evaluator, MistakesInAProblemAreNamed) {
  const auto refusal = [](const auto& change, const std::string& text) {
    march::Problem problem = decay();
    change(problem, problem.experiments[0]);
    EXPECT_THAT([&] { evaluate(problem); }, ThrowsMessage<InputError>(HasSubstr(text)));
  };
  refusal([](auto& p, auto&) { p.free[0].name = "K"; }, "did you mean 'k'");
  refusal([](auto& p, auto&) { p.free[0].name = "n"; }, "cannot be free");
  refusal([](auto& p, auto&) { p.free.push_back({"k", 1}); }, "given twice");
  refusal([](auto&, auto& e) { e.stop.reset(); }, "no stop time");
  refusal([](auto&, auto& e) { e.stop = -1; }, "stop after the start");
  refusal([](auto&, auto& e) { e.measurements = {{"x", {2}, {0}}}; }, "outside the run");
  refusal([](auto&, auto& e) { e.measurements = {{"x", {1}, {0}, 0}}; }, "sigma of 'x'");
  refusal([](auto&, auto& e) { e.inputs = {{"u", {0}, {0}}}; }, "no input 'u'");
}

TEST(Evaluator, CancellingKeepsTheTraceSoFar) {
  const march::Problem problem = make_problem({.declarations = "Real x(start = 1), v(start = 0);",
                                               .equations = "der(x) = v; der(v) = -x;",
                                               .stop = 1e4});
  std::atomic<bool> cancel = false;
  march::Evaluator evaluator(problem,
                             {&cancel, [&](const Progress& p) { cancel = p.fraction > 0.1; }});
  const Evaluation& result = evaluator.evaluate({}, {.trace = true});
  EXPECT_EQ(result.status, march::Status::interrupted);
  EXPECT_NEAR(result.runs[0].trace.time.back(), 1000, 100);
}

}  // namespace
}  // namespace saltus::test
