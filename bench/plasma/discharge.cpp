// Times warm runs of a tokamak scenario through the public interface.
//
// usage: bench_discharge SCENARIO trace|tangent|adjoint SECONDS [OBJECTIVE WAVEFORM...]
// `trace` keeps every output of every step. The sweeps differentiate the last value of OBJECTIVE by
// the values at each WAVEFORM's knots. Prints the best time and the result, as JSON.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <string>
#include <vector>

#include "../timing.hpp"
#include "saltus/march/evaluator.hpp"
#include "saltus/plasma/load.hpp"

namespace {

using saltus::march::Derivative;

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() < 3) {
    fmt::print(stderr, "usage: bench_discharge SCENARIO SWEEP SECONDS [OBJECTIVE WAVEFORM...]\n");
    return 2;
  }
  saltus::march::Problem problem{.model = saltus::plasma::load(words[0]), .experiments = {{}}};
  if (words.size() > 3) problem.experiments[0].final_terms = {words[3]};
  std::vector<std::string> names;
  for (std::size_t word = 4; word < words.size(); ++word) {
    for (const auto& parameter : problem.model->signature().parameters) {
      if (!parameter.name.starts_with(words[word]) || parameter.name.ends_with(".time")) continue;
      problem.free.push_back({parameter.name, parameter.value.value()});
      names.push_back(parameter.name);
    }
  }
  const saltus::march::Request request{.derivative = words[1] == "tangent"   ? Derivative::tangent
                                                     : words[1] == "adjoint" ? Derivative::adjoint
                                                                             : Derivative::none,
                                       .trace = words[1] == "trace"};
  saltus::march::Evaluator evaluator(problem);
  const std::vector<double> values = problem.start_values();
  const saltus::march::Evaluation result = evaluator.evaluate(values, request);
  if (!result.usable()) {
    fmt::print(stderr, "{}\n", result.failure);
    return 3;
  }

  const double deadline = now() + std::stod(words[2]);
  double best = std::numeric_limits<double>::infinity();
  do {
    const double begun = now();
    evaluator.evaluate(values, request);
    best = std::min(best, now() - begun);
  } while (now() < deadline);
  fmt::print(R"({{"seconds": {}, "steps": {}, "stalled": {}, "objective": {}, "gradient": [{}], )"
             R"("free": {}}})"
             "\n",
             best, result.runs[0].steps.count, result.runs[0].steps.stalled, result.objective,
             fmt::join(result.gradient, ", "), names);
}
