#pragma once

#include <gmock/gmock.h>

#include "saltus/couple/load.hpp"
#include "saltus/march/evaluator.hpp"
#include "saltus/modelica/load.hpp"

namespace saltus::couple {

inline Part equations(const std::string& name, const std::string& body,
                      std::optional<double> step = {}) {
  return {name, modelica::load_text("model M\n" + body + "\nend M;",
                                    {.time = {.rtol = 1e-11, .atol = 1e-13, .step = step}})};
}

/// x'' = -k x / (1 + added), in two parts.
inline std::shared_ptr<const march::Model> added_mass(const Options& options) {
  return load({equations("body",
                         "parameter Real k = 24; input Real f; Real x(start = 1), v(start = 0), a;"
                         "equation der(x) = v; der(v) = a; a = f - k * x;"),
               equations("water", "parameter Real added = 5; input Real a; Real f = -added * a;")},
              {{"body.a", "water.a"}, {"water.f", "body.f"}}, options);
}

inline march::Problem ending_in(std::shared_ptr<const march::Model> model,
                                const std::string& output, double stop,
                                std::vector<march::FreeParameter> free = {}) {
  return {std::move(model), {{.stop = stop, .final_terms = {output}}}, std::move(free)};
}

inline march::Evaluation evaluate(const march::Problem& problem,
                                  march::Derivative derivative = {}) {
  return march::Evaluator(problem).evaluate(problem.start_values(), {derivative});
}

/// Returns the gradient, once tangent, adjoint and finite differences agree on it.
inline std::vector<double> three_ways(const march::Problem& problem, double tolerance = 1e-6) {
  const march::Evaluation tangent = evaluate(problem, march::Derivative::tangent),
                          adjoint = evaluate(problem, march::Derivative::adjoint);
  EXPECT_EQ(tangent.failure + adjoint.failure, "");
  if (!tangent.usable() || !adjoint.usable()) return std::vector<double>(problem.free.size());
  EXPECT_EQ(adjoint.derivative, march::Derivative::adjoint);
  march::Evaluator evaluator(problem);
  for (std::size_t j = 0; j < problem.free.size(); ++j) {
    const double h = 1e-3 * std::abs(problem.free[j].value);
    const auto at = [&](double shift) {
      std::vector<double> values = problem.start_values();
      values[j] += shift;
      return evaluator.evaluate(values).objective;
    };
    const double difference = (8 * (at(h) - at(-h)) - at(2 * h) + at(-2 * h)) / (12 * h);
    const double allowed =
        tolerance * (std::abs(difference) + 1e-6 * std::abs(tangent.objective) / h);
    EXPECT_NEAR(tangent.gradient[j], difference, allowed) << problem.label(j);
    EXPECT_NEAR(adjoint.gradient[j], difference, allowed) << problem.label(j);
  }
  return tangent.gradient;
}

}  // namespace saltus::couple
