// Example 2: fit a model whose time step is your own C++.
//
// A damped pendulum, angle'' = -(g / length) sin(angle) - damping * angle', is advanced by the
// classical Runge-Kutta method. Its length, damping and release angle are recovered from synthetic
// measurements. Example 1 introduces the number types that do the work.
//
// Link with saltus::saltus, and run without arguments.

#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <span>
#include <vector>

#include "saltus/fit/fit.hpp"
#include "saltus/march/evaluator.hpp"
#include "saltus/march/step_model.hpp"

namespace ad = saltus::ad;
namespace fit = saltus::fit;
namespace march = saltus::march;

namespace {

// 1. Write the physics once, for any number type T.
struct Pendulum {
  enum { length, damping, release };

  template <class T>
  void start(const march::Moment<T>& now, std::span<T> state) const {
    state[0] = now.parameters[release];
    state[1] = 0;
  }

  template <class T>
  void step(const march::Moment<T>& now, std::span<T> next) const {
    using Rate = std::array<T, 2>;
    const auto rate_after = [&](double elapsed, const Rate& rate) -> Rate {
      const T angle = now.state[0] + elapsed * rate[0];
      const T speed = now.state[1] + elapsed * rate[1];
      const auto& p = now.parameters;
      return {speed, -9.81 / p[length] * ad::sin(angle) - p[damping] * speed};
    };
    const Rate k1 = rate_after(0, {});
    const Rate k2 = rate_after(now.dt / 2, k1);
    const Rate k3 = rate_after(now.dt / 2, k2);
    const Rate k4 = rate_after(now.dt, k3);
    for (std::size_t i = 0; i < 2; ++i) {
      next[i] = now.state[i] + now.dt / 6 * (k1[i] + 2 * (k2[i] + k3[i]) + k4[i]);
    }
  }

  template <class T>
  void outputs(const march::Moment<T>& now, std::span<T> values) const {
    values[0] = now.state[0];
  }
};

void require(bool holds, const char* otherwise) {
  if (holds) return;
  std::fprintf(stderr, "%s\n", otherwise);
  std::exit(EXIT_FAILURE);
}

}  // namespace

int main() {
  // 2. Name the parameters and outputs, and choose the step.
  const march::Signature signature{
      .name = "pendulum",
      .parameters = {{"length", 1.0, "m"}, {"damping", 0.5, "1/s"}, {"release", 1.0, "rad"}},
      .outputs = {{"angle", "rad"}}};
  march::Problem problem;
  problem.model = march::step_model(signature, {.states = 2, .step = 0.01}, Pendulum{});
  problem.free = {{.name = "length", .value = 1.0, .min = 0.1},
                  {.name = "damping", .value = 0.5, .min = 0.0},
                  {.name = "release", .value = 1.0}};
  problem.experiments = {{.stop = 5.0}};

  // 3. Make synthetic data: simulate with known values, and add noise.
  const std::vector truth{0.85, 0.3, 1.2};
  const march::Evaluation exact =
      march::Evaluator(problem).evaluate(truth, {.trace = true, .trace_interval = 0.05});
  require(exact.usable(), exact.failure.c_str());
  const march::Trace& trace = exact.runs[0].trace;
  march::Measurement angle{"angle", trace.time, trace.values, /*sigma=*/0.02};
  std::mt19937 random(1);
  std::normal_distribution<double> noise(0, angle.sigma);
  for (double& value : angle.value) value += noise(random);
  problem.experiments[0].measurements = {angle};

  // 4. Take the gradient of the misfit at the first guess, forward and backward.
  march::Evaluator evaluator(problem);
  const std::vector<double> guess = problem.start_values();
  const auto tangent = evaluator.evaluate(guess, {march::Derivative::tangent}).gradient;
  const auto adjoint = evaluator.evaluate(guess, {march::Derivative::adjoint}).gradient;
  std::printf("%-8s %20s %20s\n", "by", "tangent", "adjoint");
  for (std::size_t j = 0; j < guess.size(); ++j) {
    std::printf("%-8s %20.10f %20.10f\n", problem.label(j).c_str(), tangent[j], adjoint[j]);
    require(std::abs(tangent[j] - adjoint[j]) < 1e-11 * std::abs(tangent[j]), "the sweeps differ");
  }

  // 5. Fit. Each estimate should lie within a few standard errors of the truth.
  const fit::Summary summary = fit::fit(problem, {.absolute_sigma = true});
  require(summary.outcome == fit::Outcome::converged, summary.reason.c_str());
  std::printf("\n%-8s %10s %10s %10s\n", "", "fitted", "error", "true");
  for (std::size_t j = 0; j < truth.size(); ++j) {
    const fit::Estimate& estimate = summary.estimates[j];
    const double error = estimate.std_error.value_or(0);
    std::printf("%-8s %10.5f %10.5f %10.5f\n", estimate.name.c_str(), estimate.value, error,
                truth[j]);
    require(error < 0.01 && std::abs(estimate.value - truth[j]) < 4 * error, "the fit is off");
  }
}
