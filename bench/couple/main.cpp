// Prints the figures of one part as lines of NAME VALUE.
#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "../timing.hpp"
#include "saltus/march/evaluator.hpp"
#include "tube.hpp"

namespace {

namespace couple = saltus::couple;
namespace march = saltus::march;
using march::Derivative;

void print(const std::string& name, double value) { fmt::print("{} {}\n", name, value); }

// The least of several rounds, in which the works take turns.
std::vector<double> race(const std::vector<std::function<void()>>& works, int rounds) {
  std::vector<double> least(works.size(), HUGE_VAL);
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t k = 0; k < works.size(); ++k) {
      least[k] = std::min(least[k], best_seconds(1, 1, works[k]));
    }
  }
  return least;
}

const march::Evaluation& usable(const march::Evaluation& found) {
  if (!found.usable()) throw std::runtime_error(found.failure);
  return found;  // NOLINT(bugprone-return-const-ref-from-parameter): the evaluator owns it.
}

std::size_t place_of(const march::Model& model, const std::string& name) {
  const auto& outputs = model.signature().outputs;
  return std::ranges::find(outputs, name, &march::Variable::name) - outputs.begin();
}

struct Rounds {
  double median = 0, mean = 0, unconverged = 0, pressure = 0, area = 0;
};

Rounds count_rounds(couple::Options options) {
  options.tolerance = 1e-5;
  const auto model = tube::load(options);
  march::Evaluator evaluator({.model = model, .experiments = {{.stop = 1.0}}});
  const march::Run& run = usable(evaluator.evaluate({}, {.trace = true})).runs[0];
  std::vector<double> rounds;
  for (std::size_t row = 1; row < run.trace.time.size(); ++row)
    rounds.push_back(
        run.trace.values[row * run.final.size() + place_of(*model, "coupling.iterations")]);
  std::ranges::sort(rounds);
  const std::size_t count = rounds.size();
  return {(rounds[(count - 1) / 2] + rounds[count / 2]) / 2,
          std::reduce(rounds.begin(), rounds.end()) / static_cast<double>(count),
          static_cast<double>(run.steps.stalled), run.final[place_of(*model, "flow.pressure[51]")],
          run.final[place_of(*model, "wall.area[51]")]};
}

// The squared pressure at mid-tube, at every step.
march::Problem tube_problem(double tolerance) {
  march::Measurement gauge{.output = "flow.pressure[51]", .sigma = 100};
  for (int step = 1; step <= 100; ++step) gauge.time.push_back(step * tube::time_step);
  gauge.value.resize(gauge.time.size());
  return {
      .model = tube::load({.tolerance = tolerance}),
      .experiments = {{.measurements = {gauge}}},
      .free = {{"wall.E", tube::modulus}, {"flow.amplitude", 3}, {"flow.outlet_E", tube::modulus}}};
}

// Of the adjoint at this tolerance, against fourth-order differences of runs solved to round-off.
double gradient_error(double tolerance) {
  march::Evaluator evaluator(tube_problem(tolerance)), tight(tube_problem(1e-11));
  const std::vector<double> values = evaluator.problem().start_values();
  const std::vector<double> gradient =
      usable(evaluator.evaluate(values, {Derivative::adjoint})).gradient;
  double worst = 0;
  for (std::size_t j = 0; j < values.size(); ++j) {
    const double h = 1e-3 * values[j];
    const auto at = [&](double shift) {
      std::vector<double> moved = values;
      moved[j] += shift;
      return usable(tight.evaluate(moved)).objective;
    };
    const double difference = (8 * (at(h) - at(-h)) - (at(2 * h) - at(-2 * h))) / (12 * h);
    worst = std::max(worst, std::abs(gradient[j] / difference - 1));
  }
  return worst;
}

void measure_tube() {
  const Rounds aitken = count_rounds({.acceleration = couple::Acceleration::aitken,
                                      .max_iterations = 1000,
                                      .relaxation_min = 1e-4});
  const Rounds plain = count_rounds({.reuse = 0}), usual = count_rounds({});
  print("tube_unconverged_steps", aitken.unconverged + plain.unconverged + usual.unconverged);
  print("tube_aitken_iterations", aitken.median);
  print("tube_no_reuse_iterations", plain.median);
  print("tube_default_iterations", usual.mean);
  print("tube_pressure", usual.pressure);
  print("tube_area", usual.area);
  print("tube_gradient_error", gradient_error(1e-5));
  print("tube_gradient_error_default_tolerance", gradient_error(couple::Options{}.tolerance));
  march::Evaluator evaluator(tube_problem(1e-5));
  const std::vector<double> values = evaluator.problem().start_values();
  const auto seconds = race({[&] { usable(evaluator.evaluate(values)); },
                             [&] { usable(evaluator.evaluate(values, {Derivative::adjoint})); }},
                            9);
  print("tube_seconds", seconds[0]);
  print("adjoint_cost", seconds[1] / seconds[0]);
}

// A part that costs next to nothing: it answers each value with a multiple of it, plus a wave.
std::shared_ptr<const march::Model> mirror(std::size_t size, double gain) {
  march::Signature signature;
  for (std::size_t i = 1; i <= size; ++i) {
    signature.inputs.push_back({fmt::format("u[{}]", i)});
    signature.outputs.push_back({fmt::format("y[{}]", i)});
  }
  const auto nothing = [](const auto& /*now*/, auto /*state*/) {};
  return march::step_model(
      signature, {.step = 0.01}, nothing, nothing, [=](const auto& now, auto y) {
        const double wave = std::sin(20 * now.time), spacing = 1 / static_cast<double>(size);
        for (std::size_t i = 0; i < size; ++i) {
          const double place = static_cast<double>(i) * spacing;
          y[i] = gain * (1 + place) * now.inputs[i] + 1 + wave * place;
        }
      });
}

// Two meshes of a line that do not match, and an added mass of 2 to 8.
march::Problem exchange_problem(std::size_t size, couple::Acceleration acceleration) {
  const std::size_t others = size * 7 / 10;
  couple::Transfer motion{.carries = couple::Transfer::Carries::motion};
  for (std::size_t i = 0; i < size; ++i) {
    motion.surface.nodes.push_back({static_cast<double>(i) / static_cast<double>(size - 1)});
    if (i > 0) motion.surface.faces.push_back({i - 1, i});
  }
  couple::Transfer back{.carries = motion.carries};
  back.points = motion.surface.nodes;
  for (std::size_t i = 0; i < others; ++i) {
    motion.points.push_back({static_cast<double>(i) / static_cast<double>(others - 1)});
    if (i > 0) back.surface.faces.push_back({i - 1, i});
  }
  back.surface.nodes = motion.points;
  return {.model = couple::load({{"a", mirror(size, 1)}, {"b", mirror(others, -2)}},
                                {{.from = "a.y", .to = "b.u", .transfer = motion},
                                 {.from = "b.y", .to = "a.u", .transfer = back}},
                                {.step = 0.01, .acceleration = acceleration, .tolerance = 1e-6}),
          .experiments = {{.stop = 0.5}}};
}

void measure_exchange(const std::string& name, couple::Acceleration acceleration) {
  march::Evaluator small(exchange_problem(10'000, acceleration)),
      large(exchange_problem(100'000, acceleration));
  const auto seconds =
      race({[&] { usable(small.evaluate({})); }, [&] { usable(large.evaluate({})); }}, 7);
  print(name + "_seconds_100k", seconds[1]);
  print(name + "_growth", seconds[1] / seconds[0]);
}

// How memory alone scales from 10,000 rows to 100,000: sums of 100 columns, as many as IQN-ILS
// keeps.
void measure_memory() {
  std::vector<std::function<void()>> works;
  for (const std::size_t rows : {10'000, 100'000}) {
    works.emplace_back(
        [columns = std::vector<double>(100 * rows, 1), sum = std::vector<double>(rows)]() mutable {
          for (std::size_t first = 0; first < 20 * columns.size(); first += sum.size()) {
            const double* const column = &columns[first % columns.size()];
            for (std::size_t i = 0; i < sum.size(); ++i) sum[i] += column[i];
          }
        });
  }
  const auto seconds = race(works, 7);
  print("memory_growth", seconds[1] / seconds[0]);
}

}  // namespace

int main(int count, char** words) {
  try {
    const std::string part = count > 1 ? words[1] : "";
    if (part == "tube") measure_tube();
    if (part != "exchange") return 0;
    measure_exchange("exchange", couple::Acceleration::iqn_ils);
    measure_exchange("exchange_aitken", couple::Acceleration::aitken);
    measure_memory();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
