// Builds problems from Modelica text, and checks their derivatives.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <string>
#include <vector>

#include "saltus/march/evaluator.hpp"
#include "saltus/modelica/load.hpp"

namespace saltus::test {

using march::Derivative;
using march::Evaluation;

struct Case {
  std::string declarations;
  std::string equations;
  double stop = 1;
  std::vector<march::FreeParameter> free;
  std::string final = "x";
  std::string integral;
  ode::Options options{.rtol = 1e-10, .atol = 1e-12};
  double start = 0;
  std::vector<march::Input> inputs;
  std::vector<march::Measurement> measurements;
  std::string warning;  ///< Part of the one warning that is due.
};

march::Problem make_problem(const Case& c);
Evaluation evaluate(const march::Problem& problem, Derivative derivative = Derivative::none,
                    bool trace = false);
Evaluation evaluate(const Case& c, Derivative derivative = Derivative::none, bool trace = false);

/// Both sweeps give this objective and gradient, with no doubt or other warning.
void expect_exact(const Case& c, double objective, const std::vector<double>& gradient,
                  double tolerance = 1e-8);
/// Both sweeps finish, with a doubt that holds this text.
void expect_doubt(const Case& c, const std::string& text);
/// Tangent, adjoint and extrapolated central differences agree.
void expect_consistent(const Case& c, double tolerance = 1e-6);

inline auto mentions(const std::string& text) {
  return testing::Contains(testing::HasSubstr(text));
}

}  // namespace saltus::test
