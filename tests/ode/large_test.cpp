// Models with many states, and the scheme bdf.
#include <array>
#include <numbers>

#include "ode/harness.hpp"
#include "ode/sparsity.hpp"

namespace saltus::test {
namespace {

using ode::Scheme;
using testing::HasSubstr;

constexpr std::array stiff_schemes = {Scheme::radau5, Scheme::radau9, Scheme::trbdf2, Scheme::bdf};

ode::JacobianShape shape_after_a_run(const Case& c) {
  const march::Problem problem = make_problem(c);
  EXPECT_EQ(evaluate(problem).status, march::Status::ok);
  return dynamic_cast<const ode::HasJacobian&>(*problem.model).used_jacobian().value();
}

// A periodic grid of 12 by 12 that starts in one of its modes.
Case torus(const std::string& rate) {
  return {.declarations = R"(parameter Real k = 1, r = 2; constant Integer n = 12;
              Real x[n, n](start = {{1 + cos(i * Modelica.Constants.pi / 6) for j in 1:n} for i in 1:n});
              Real bend[n, n];)",
          .equations = R"(for i in 1:n, j in 1:n loop
              bend[i, j] = x[mod(i, n) + 1, j] + x[mod(i - 2, n) + 1, j] + x[i, mod(j, n) + 1]
                  + x[i, mod(j - 2, n) + 1] - 4 * x[i, j];
              der(x[i, j]) = )" +
                       rate + "; end for;",
          .stop = 0.5,
          .free = {{"k", 1}, {"r", 2}},
          .final = "x[12, 3]"};
}

TEST(LargeModels, AModeOfAGridDecaysAtItsOwnRate) {
  const double rate = 10 * (2 * std::cos(std::numbers::pi / 6) - 2), mode = std::exp(rate / 2);
  for (const Scheme scheme : stiff_schemes) {
    SCOPED_TRACE(to_string(scheme));
    Case c = torus("10 * k * bend[i, j] - r * x[i, j]");
    c.options = {.scheme = scheme, .rtol = 1e-8};
    const double value = (1 + mode) * std::exp(-1);
    expect_exact(c, value, {rate / 2 * mode * std::exp(-1), -value / 2},
                 scheme == Scheme::trbdf2 ? 1e-5 : 1e-7);
  }
}

TEST(LargeModels, IteratedDerivativesAreThoseOfTheSteps) {
  for (const Scheme scheme : {Scheme::radau5, Scheme::trbdf2, Scheme::implicit_euler}) {
    SCOPED_TRACE(to_string(scheme));
    Case c = torus("30 * k * (1 + x[i, j]^2) * bend[i, j] - r * x[i, j]^3");
    c.options = {.scheme = scheme, .rtol = 1e-11, .step = 0.05};
    expect_consistent(c, 1e-8);
  }
}

TEST(LargeModels, AnIntegralOfAllStatesIsOneFullRow) {
  Case c = torus("100 * k * bend[i, j] - r * x[i, j]^2");
  c.options = {.scheme = Scheme::radau5, .rtol = 1e-9};
  const ode::JacobianShape grid = shape_after_a_run(c);
  EXPECT_EQ(grid.nonzeros, 5 * 144);
  EXPECT_THAT(grid.colours, testing::AllOf(testing::Ge(5), testing::Le(10)));
  c.integral = "sum(x .^ 2)";
  EXPECT_EQ(shape_after_a_run(c).colours, grid.colours + 1);
  expect_consistent(c);
}

// The leaves move as one, and their gap to the hub decays at the rate 2 k.
TEST(LargeModels, AStiffStarTakesFewSteps) {
  for (const Scheme scheme : {Scheme::automatic, Scheme::bdf}) {
    const Case c{.declarations = "parameter Real k = 1e6, r = 1; Real x(start = 2), leaf[300];",
                 .equations = R"(der(leaf) = k * (fill(x, 300) - leaf) - r * leaf;
                                 der(x) = k * (sum(leaf) / 300 - x) - r * x;)",
                 .free = {{"r", 1}},
                 .options = {.scheme = scheme}};
    expect_exact(c, std::exp(-1), {-std::exp(-1)}, 1e-7);
    EXPECT_LT(evaluate(c).runs[0].steps.count, 600);
    EXPECT_EQ(shape_after_a_run(c).colours, 3);
  }
}

TEST(LargeModels, AJacobianThatIsTooFullIsNotFormed) {
  Case c{.declarations = "Real x[4000](each start = 1), mean = sum(x) / 4000;",
         .equations = "der(x) = fill(-400 * mean, 4000);",
         .stop = 2,
         .final = "x[1]",
         .options = {.rtol = 1e-4}};
  EXPECT_EQ(evaluate(c).runs[0].method, "dopri5");
  c.options.scheme = Scheme::bdf;
  EXPECT_THAT([&] { evaluate(c); },
              testing::ThrowsMessage<InputError>(HasSubstr("10000000 entries")));
}

// Copying the array for each call would pass the limit on the operations to write a model out.
TEST(LargeModels, AFunctionMayTakeAWholeArrayForEachElement) {
  const Case c{.declarations = R"(
      function inner_pick input Real a[:]; input Integer i; output Real y = a[i]; end inner_pick;
      function pick input Real a[:]; input Integer i; output Real y;
        protected Real copy[100];
        algorithm y := inner_pick(a, i);
        if i == 1 then
          copy := a[1:100]; y := y + inner_pick(copy, 2); copy[2] := 0; y := y - inner_pick(copy, 2);
        end if;
      end pick;
      parameter Real k = 1; Real x[7000](each start = 1);)",
               .equations = "for i in 1:7000 loop der(x[i]) = -k * pick(x, i); end for;",
               .free = {{"k", 1}},
               .final = "x[1]"};
  EXPECT_NEAR(evaluate(c).objective, 0, 1e-9);  // x[1] = (1 - t) exp(-t)
}

Case ball() {
  return {.declarations = "parameter Real g = 10, e = 0.5; Real x(start = 5), v;",
          .equations = "der(x) = v; der(v) = -g; when x < 0 then reinit(v, -e * pre(v)); end when;",
          .stop = 1.5,
          .free = {{"g", 10}, {"e", 0.5}},
          .options = {.scheme = Scheme::bdf, .rtol = 1e-10, .atol = 1e-12}};
}

TEST(Bdf, DifferentiatesABounceAndTracesIt) {
  // x = e V s - g s^2 / 2, where V = sqrt(10 g) and s = 1.5 - sqrt(10 / g).
  expect_exact(ball(), 1.25, {0, 5}, 1e-7);
  const Evaluation run = evaluate(ball(), Derivative::none, true);
  EXPECT_THAT(run.runs[0].method, testing::HasSubstr("bdf"));
  const march::Trace& trace = run.runs[0].trace;
  for (std::size_t row = 0; row < trace.time.size(); ++row) {
    const double t = trace.time[row];
    ASSERT_NEAR(trace.values[3 * row], t < 1 ? 5 - 5 * t * t : 5 * (t - 1) * (2 - t), 1e-8) << t;
  }
}

TEST(Bdf, TheAdjointKeepsToItsMemory) {
  Case c = torus("30 * k * bend[i, j] - (if time < 0.2 then r else 1) * x[i, j]^2");
  c.options = {.scheme = Scheme::bdf, .rtol = 1e-7};
  march::Problem problem = make_problem(c);
  const std::vector<double> tangent = evaluate(problem, Derivative::tangent).gradient;
  problem.adjoint_memory = 200'000;
  EXPECT_THAT(evaluate(problem, Derivative::adjoint).gradient,
              testing::Pointwise(testing::DoubleNear(1e-6), tangent));
}

TEST(Bdf, ResolvesTheSensitivityOfAStateAtRest) {
  expect_exact({.declarations = "parameter Real p = 0; Real x(start = p), v(start = 0);",
                .equations = "der(x) = v; der(v) = -x;",
                .stop = 20,
                .free = {{"p", 0}},
                .options = {.scheme = Scheme::bdf, .rtol = 1e-10, .atol = 1e-12}},
               0, {std::cos(20.0)}, 1e-7);
}

TEST(Bdf, ExplainsFailuresAndRefusesFixedSteps) {
  Case c{.declarations = "Real x(start = 1);", .equations = "der(x) = x ^ 2;", .stop = 2};
  c.options.scheme = Scheme::bdf;
  EXPECT_THAT(evaluate(c).failure, HasSubstr("grows without bound"));
  c.options.step = 0.1;
  EXPECT_THROW(make_problem(c), InputError);
}

}  // namespace
}  // namespace saltus::test
