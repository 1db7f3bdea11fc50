// Times warm evaluations of a model's final value through the public interface.
//
// usage: bench_gradient MODEL OUTPUT STOP RTOL none|tangent|adjoint SECONDS [SCHEME]
// Every parameter is free. Prints the best time per evaluation and the result, as JSON.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <string>
#include <vector>

#include "../timing.hpp"
#include "saltus/march/evaluator.hpp"
#include "saltus/modelica/load.hpp"

namespace {

using saltus::march::Derivative;

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() != 6 && words.size() != 7) {
    fmt::print(stderr, "usage: bench_gradient MODEL OUTPUT STOP RTOL SWEEP SECONDS [SCHEME]\n");
    return 2;
  }
  const double rtol = std::stod(words[3]);
  const auto scheme = saltus::ode::parse_scheme(words.size() == 7 ? words[6] : "auto");
  saltus::march::Problem problem{
      .model = saltus::modelica::load(
          words[0], {.time = {.scheme = scheme, .rtol = rtol, .atol = rtol / 100}}),
      .experiments = {{.stop = std::stod(words[2]), .final_terms = {words[1]}}}};
  for (const auto& parameter : problem.model->signature().parameters) {
    problem.free.push_back({parameter.name, parameter.value.value()});
  }
  const saltus::march::Request request{words[4] == "tangent"   ? Derivative::tangent
                                       : words[4] == "adjoint" ? Derivative::adjoint
                                                               : Derivative::none};
  saltus::march::Evaluator evaluator(problem);
  const std::vector<double> values = problem.start_values();
  const saltus::march::Evaluation result = evaluator.evaluate(values, request);
  if (!result.usable()) {
    fmt::print(stderr, "{}\n", result.failure);
    return 3;
  }

  constexpr double batch_seconds = 2e-3;
  const double deadline = now() + std::stod(words[5]);
  double best = 1e300;
  for (int calls = 1; best == 1e300 || now() < deadline;) {
    const double begun = now();
    for (int call = 0; call < calls; ++call) evaluator.evaluate(values, request);
    best = std::min(best, (now() - begun) / calls);
    calls = static_cast<int>(batch_seconds / best) + 1;
  }
  fmt::print(R"({{"seconds": {}, "objective": {}, "gradient": [{}], "steps": {}, "events": {}}})"
             "\n",
             best, result.objective, fmt::join(result.gradient, ", "), result.runs[0].steps.count,
             result.runs[0].events.size());
}
