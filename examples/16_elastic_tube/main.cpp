// Example 16: couple two models of your own, and calibrate across them.
//
// A pulse runs through an elastic tube (tube.hpp). The fluid is incompressible and the wall has no
// mass, which is the hardest case for a coupling. The wall's modulus and the pulse's amplitude are
// then recovered from synthetic pressures at mid-tube.
//
// Link with saltus::saltus, and run without arguments.

#include <cstdio>
#include <cstdlib>
#include <random>

#include "saltus/fit/fit.hpp"
#include "saltus/march/evaluator.hpp"
#include "tube.hpp"

namespace couple = saltus::couple;
namespace fit = saltus::fit;
namespace march = saltus::march;

namespace {

void require(bool holds, const char* otherwise) {
  if (holds) return;
  std::fprintf(stderr, "%s\n", otherwise);
  std::exit(EXIT_FAILURE);
}

march::Evaluation simulate(const couple::Options& options) {
  return march::Evaluator({.model = tube::load(options), .experiments = {{.stop = 1.0}}})
      .evaluate({}, {.trace = true, .trace_interval = 0.02});
}

}  // namespace

int main() {
  // 1. Compare the accelerations. This much added mass needs a factor far below Aitken's usual
  // 0.02.
  using enum couple::Acceleration;
  for (const couple::Options& options :
       std::vector<couple::Options>{{.acceleration = none, .tolerance = 1e-5},
                                    {.acceleration = aitken,
                                     .tolerance = 1e-5,
                                     .max_iterations = 1000,
                                     .relaxation_min = 1e-4},
                                    {.acceleration = iqn_ils, .tolerance = 1e-5, .reuse = 0},
                                    {.acceleration = iqn_ils, .tolerance = 1e-5}}) {
    const march::Evaluation run = simulate(options);
    const std::string& method = run.runs[0].method;
    std::printf("%s\n",
                run.usable() ? method.substr(0, method.find(';')).c_str() : run.failure.c_str());
    require(run.usable() == (options.acceleration != none), "only plain exchange should fail");
  }

  // 2. Measure the pressure at mid-tube, with noise.
  march::Problem problem{.model = tube::load({}), .experiments = {{}}};
  const auto& outputs = problem.model->signature().outputs;
  march::Measurement gauge{.output = "flow.pressure[51]", .sigma = 5};
  const auto column =
      std::ranges::find(outputs, gauge.output, &march::Variable::name) - outputs.begin();
  const march::Trace trace = simulate({}).runs[0].trace;
  std::mt19937 random(1);
  std::normal_distribution<double> noise(0, gauge.sigma);
  gauge.time = trace.time;
  for (std::size_t row = 0; row < trace.time.size(); ++row)
    gauge.value.push_back(trace.values[row * outputs.size() + column] + noise(random));
  problem.experiments[0].measurements = {gauge};

  // 3. Fit one parameter of each part.
  problem.free = {{.name = "wall.E", .value = 8e3, .min = 3e3},
                  {.name = "flow.amplitude", .value = 2}};
  const fit::Summary summary = fit::fit(problem, {.absolute_sigma = true});
  require(summary.outcome == fit::Outcome::converged, summary.reason.c_str());
  const std::vector truth{tube::modulus, 3.0};
  std::printf("\n%-16s %10s %10s %10s\n", "", "fitted", "error", "true");
  for (std::size_t j = 0; j < truth.size(); ++j) {
    const fit::Estimate& estimate = summary.estimates[j];
    const double error = estimate.std_error.value_or(0);
    std::printf("%-16s %10.5g %10.2g %10.5g\n", estimate.name.c_str(), estimate.value, error,
                truth[j]);
    require(error < 0.02 * truth[j] && std::abs(estimate.value - truth[j]) < 4 * error,
            "the fit is off");
  }
}
