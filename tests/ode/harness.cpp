#include "ode/harness.hpp"

#include <algorithm>

namespace saltus::test {

march::Problem make_problem(const Case& c) {
  modelica::Options options{.time = c.options};
  march::Experiment experiment{
      .start = c.start, .stop = c.stop, .inputs = c.inputs, .measurements = c.measurements};
  for (const bool integrate : {false, true}) {
    const std::string& expression = integrate ? c.integral : c.final;
    if (expression.empty()) continue;
    experiment.final_terms.emplace_back(integrate ? "cost.integral" : "cost.final");
    options.extra_outputs.push_back({experiment.final_terms.back(), expression, integrate});
  }
  const std::string text = "model M\n" + c.declarations + "\nequation\n" + c.equations + "\nend M;";
  return {.model = modelica::load_text(text, options), .experiments = {experiment}, .free = c.free};
}

Evaluation evaluate(const march::Problem& problem, Derivative derivative, bool trace) {
  return march::Evaluator(problem).evaluate(problem.start_values(), {derivative, trace});
}

Evaluation evaluate(const Case& c, Derivative derivative, bool trace) {
  return evaluate(make_problem(c), derivative, trace);
}

void expect_exact(const Case& c, double objective, const std::vector<double>& gradient,
                  double tolerance) {
  const march::Problem problem = make_problem(c);
  for (const Derivative derivative : {Derivative::none, Derivative::tangent, Derivative::adjoint}) {
    SCOPED_TRACE(derivative == Derivative::adjoint ? "adjoint" : "value or tangent");
    const Evaluation result = evaluate(problem, derivative);
    ASSERT_EQ(result.status, march::Status::ok) << result.failure;
    EXPECT_THAT(result.doubts, testing::IsEmpty());
    if (c.warning.empty()) {
      EXPECT_THAT(result.warnings, testing::IsEmpty());
    } else {
      EXPECT_THAT(result.warnings, testing::ElementsAre(testing::HasSubstr(c.warning)));
    }
    EXPECT_NEAR(result.objective, objective, tolerance * std::max(1.0, std::abs(objective)));
    if (derivative == Derivative::none) continue;
    ASSERT_EQ(result.gradient.size(), gradient.size());
    for (std::size_t j = 0; j < gradient.size(); ++j) {
      EXPECT_NEAR(result.gradient[j], gradient[j], tolerance * std::max(1.0, std::abs(gradient[j])))
          << c.free[j].name;
    }
  }
}

void expect_doubt(const Case& c, const std::string& text) {
  for (const Derivative derivative : {Derivative::tangent, Derivative::adjoint}) {
    const Evaluation result = evaluate(c, derivative);
    EXPECT_EQ(result.status, march::Status::ok) << result.failure;
    EXPECT_THAT(result.doubts, mentions(text));
  }
}

void expect_consistent(const Case& c, double tolerance) {
  Case finer = c;
  finer.options.rtol = 1e-13;
  finer.options.atol = 1e-15;
  if (!c.options.step) finer.options.scheme = ode::Scheme::automatic;
  march::Evaluator evaluator(make_problem(finer));
  const std::vector<double> values = evaluator.problem().start_values();
  const auto objective_at = [&](std::size_t j, double change) {
    std::vector<double> moved = values;
    moved[j] += change;
    const Evaluation& result = evaluator.evaluate(moved);
    EXPECT_EQ(result.status, march::Status::ok) << result.failure;
    return result.objective;
  };
  std::vector<double> differences;
  for (std::size_t j = 0; j < values.size(); ++j) {
    const double h = 2e-5 * std::max(std::abs(values[j]), 0.1);
    differences.push_back((8 * (objective_at(j, h) - objective_at(j, -h)) -
                           (objective_at(j, 2 * h) - objective_at(j, -2 * h))) /
                          (12 * h));
  }
  expect_exact(c, evaluator.evaluate(values).objective, differences, tolerance);
}

}  // namespace saltus::test
