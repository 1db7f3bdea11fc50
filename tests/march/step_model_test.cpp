#include "saltus/march/step_model.hpp"

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <cstdlib>
#include <new>
#include <string>
#include <vector>

#include "saltus/march/evaluator.hpp"
#include "support/refusal.hpp"

// Counts the allocations of this test program.
namespace {
thread_local std::size_t allocations = 0;
}
[[gnu::noinline]] void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  return std::malloc(size == 0 ? 1 : size);
}
void* operator new(std::size_t size) {
  if (void* memory = operator new(size, std::nothrow)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { operator delete(memory); }

namespace saltus::march {
namespace {

/// x' = gain * u, integrated exactly, and a count of the steps.
struct Integrator {
  template <class T>
  void start(const Moment<T>& /*now*/, std::span<T> state) const {
    state[0] = state[1] = 0;
  }
  template <class T>
  void step(const Moment<T>& now, std::span<T> next) const {
    next[0] = now.state[0] + now.parameters[0] * now.input_after(0, now.dt / 2) * now.dt;
    next[1] = now.state[1] + 1;
  }
  template <class T>
  void outputs(const Moment<T>& now, std::span<T> values) const {
    values[0] = now.state[0];
    values[1] = now.state[1];
    values[2] = now.inputs[0];
  }
};

Problem integrator(const StepOptions& options, double stop, const Input& input = {"u", {0}, {1}}) {
  const Signature signature{.name = "integrator",
                            .parameters = {{"gain", 1.0}},
                            .inputs = {{"u"}},
                            .outputs = {{"x"}, {"steps"}, {"u"}}};
  return {.model = step_model(signature, options, Integrator{}),
          .experiments = {{.stop = stop, .inputs = {input}, .final_terms = {"x"}}},
          .free = {{"gain", 1}}};
}

Evaluation evaluate(const Problem& problem, Derivative derivative = Derivative::none) {
  return Evaluator(problem).evaluate(problem.start_values(), {.derivative = derivative});
}

std::vector<double> final_outputs(const Problem& problem) {
  return evaluate(problem).runs.at(0).final;
}

void measure_at(Problem& problem, const std::vector<double>& times) {
  problem.experiments[0].measurements.push_back({"x", times, std::vector<double>(times.size())});
}

TEST(StepModel, MakesNoSliversFromRounding) {
  for (const double start : {0.0, -7.3, 1.7e9}) {
    Problem problem = integrator({.states = 2, .step = 0.1}, start + 100);
    problem.experiments[0].start = start;
    std::vector<double> divided, summed;
    double sum = 0;
    for (int k = 1; k < 1000; ++k) {
      divided.push_back(start + k / 10.0);
      summed.push_back(start + (sum += 0.1));
    }
    measure_at(problem, divided);
    measure_at(problem, summed);
    problem.experiments[0].inputs = {{"u", summed, std::vector(summed.size(), 1.0)}};
    const std::vector<double> end = final_outputs(problem);
    EXPECT_EQ(end.at(1), 1000) << start;
    EXPECT_NEAR(end.at(0), 100, 1e-11) << start;
    const double slope = evaluate(problem, Derivative::tangent).gradient.at(0);
    EXPECT_NEAR(evaluate(problem, Derivative::adjoint).gradient.at(0), slope, 1e-12 * slope);
  }
}

TEST(StepModel, ReturnsToTheGridAfterACut) {
  Problem problem = integrator({.states = 2, .step = 1}, 2.25);
  measure_at(problem, {0.5});
  EXPECT_EQ(final_outputs(problem), (std::vector<double>{2.25, 4, 1}));
  EXPECT_EQ(evaluate(problem).residuals, std::vector{0.5});
}

TEST(StepModel, SeesAPulseBetweenGridPoints) {
  const Input pulse{"u", {0, 0.25, 0.5, 2}, {0, 8, 0, 3}};
  EXPECT_EQ(final_outputs(integrator({.states = 2, .step = 1}, 2, pulse)),
            (std::vector<double>{2, 4, 3}));
}

TEST(StepModel, FollowsALinearInputThroughAJump) {
  // 2 until 0.5, up to 6 at 2.5, a jump to -1, up to 0 at 3.5, then constant.
  const Input ramps{"u", {0.5, 2.5, 2.5, 3.5}, {2, 6, -1, 0}, Hold::linear};
  const Problem problem = integrator({.states = 2, .step = 1}, 5, ramps);
  EXPECT_EQ(final_outputs(problem).at(0), 1 + 8 - 0.5);
  EXPECT_EQ(evaluate(problem, Derivative::adjoint).gradient, std::vector{8.5});
}

TEST(StepModel, KeepsWholeStepsWhole) {
  Problem problem =
      integrator({.states = 2, .step = 1, .whole_steps = true}, 3, {"u", {0, 1.5}, {1, 10}});
  EXPECT_EQ(final_outputs(problem), (std::vector<double>{12, 3, 10}));
  measure_at(problem, {1.25});
  EXPECT_TRUE(refusal([&] { evaluate(problem); }).starts_with("time 1.25 lies between the steps"));
}

TEST(StepModel, RefusesBadOptions) {
  for (const double step : {0.0, -1.0, HUGE_VAL, std::nan("")}) {
    EXPECT_TRUE(refusal([&] {
                  integrator({.states = 2, .step = step}, 1);
                }).ends_with("set StepOptions::step to a positive number"));
  }
  EXPECT_EQ(refusal([] { integrator({.states = 2, .step = 1, .state_names = {"x"}}, 1); }),
            "there are 1 state names for 2 states; name all states or none");
  EXPECT_TRUE(refusal([] {
                evaluate(integrator({.states = 2, .step = 1e-9}, 1e9));
              }).starts_with("a step of 1e-09 is lost in the rounding"));
}

TEST(StepModel, NamesAStateThatIsNotFinite) {
  Problem problem = integrator({.states = 2, .step = 1, .state_names = {"level", "steps"}}, 5);
  problem.free[0].value = 1e308;
  for (const Derivative sweep : {Derivative::none, Derivative::tangent, Derivative::adjoint}) {
    const Evaluation result = evaluate(problem, sweep);
    EXPECT_EQ(result.status, Status::failed);
    EXPECT_NE(result.failure.find("at time 2, state 'level' is infinite"), std::string::npos);
  }
  const std::string unwritten = evaluate(integrator({.states = 3, .step = 1}, 5)).failure;
  EXPECT_NE(unwritten.find("at time 0, state 2 is not a number: `start`"), std::string::npos);
}

TEST(StepModel, MatchesTheClosedFormOfADecay) {
  const auto model = step_model(
      {.parameters = {{"k", 0.5}, {"x0", 2.0}}, .outputs = {{"x"}}}, {.states = 1, .step = 0.1},
      [](const auto& now, auto state) { state[0] = now.parameters[1]; },
      [](const auto& now, auto next) { next[0] = now.state[0] * (1 - now.parameters[0] * now.dt); },
      [](const auto& now, auto values) { values[0] = now.state[0]; });
  const Problem problem{model, {{.stop = 2, .final_terms = {"x"}}}, {{"x0", 2}, {"k", 0.5}}};
  for (const Derivative sweep : {Derivative::tangent, Derivative::adjoint}) {
    const Evaluation result = evaluate(problem, sweep);
    EXPECT_NEAR(result.objective, 2 * std::pow(0.95, 20), 1e-14);
    EXPECT_NEAR(result.gradient.at(0), std::pow(0.95, 20), 1e-14);
    EXPECT_NEAR(result.gradient.at(1), -4 * std::pow(0.95, 19), 1e-14);
  }
}

constexpr std::size_t tank_count = 7;

/// Tanks that drain into one another. All but the first start empty, where sqrt is singular.
Problem tanks(std::size_t free) {
  Signature signature{.inputs = {{"pump"}}, .outputs = {{"first"}, {"flow"}}};
  Problem problem;
  for (std::size_t j = 0; j < tank_count + 2; ++j) {
    const double value = 0.5 - 0.04 * static_cast<double>(j);
    signature.parameters.push_back({"p" + std::to_string(j), value});
    if (j < free) problem.free.insert(problem.free.begin(), {signature.parameters[j].name, value});
  }
  problem.model = step_model(
      signature, {.states = tank_count, .step = 0.05},
      [](const auto& now, auto level) {
        std::ranges::fill(level, 0);
        level[0] = now.parameters[tank_count] + now.inputs[0];
      },
      []<class T>(const Moment<T>& now, std::span<T> next) {
        T inflow = now.inputs[0] * (2 + std::sin(now.time));
        for (std::size_t i = 0; i < tank_count; ++i) {
          const T outflow = now.parameters[i] * ad::sqrt(now.state[i]);
          next[i] = now.state[i] + now.dt * (inflow - outflow);
          inflow = outflow;
        }
      },
      [](const auto& now, auto values) {
        values[0] = now.state[0];
        values[1] = now.parameters.back() * ad::sqrt(now.state.back()) + now.time * now.inputs[0];
      });
  problem.experiments = {
      {.stop = 20,
       .inputs = {{"pump", {0, 3.33, 7, 15}, {0.3, 0.1, 0.4, 0.2}, Hold::linear}},
       .measurements = {{"first", {0, 1.01, 9}, {1, 2, 3}}, {"flow", {0, 0.1, 12.34}, {1, 1, 1}}},
       .final_terms = {"flow"}}};
  return problem;
}

TEST(StepModel, TangentAdjointAndDifferencesAgreeForAnyParameterCount) {
  for (const std::size_t free : {1, 4, 5, 9}) {
    const Problem problem = tanks(free);
    const Evaluation tangent = evaluate(problem, Derivative::tangent);
    const Evaluation adjoint = evaluate(problem, Derivative::adjoint);
    ASSERT_TRUE(tangent.usable() && adjoint.usable()) << tangent.failure << adjoint.failure;
    for (std::size_t j = 0; j < free; ++j) {
      Problem up = problem, down = problem;
      up.free[j].value += 1e-6;
      down.free[j].value -= 1e-6;
      const double difference = (evaluate(up).objective - evaluate(down).objective) / 2e-6;
      const double size = 1 + std::abs(difference);
      EXPECT_NEAR(tangent.gradient[j], adjoint.gradient[j], 1e-12 * size);
      EXPECT_NEAR(tangent.gradient[j], difference, 1e-7 * size);
    }
  }
}

TEST(StepModel, CheckpointsChangeNoBit) {
  Problem problem = tanks(9);
  const std::vector<double> roomy = evaluate(problem, Derivative::adjoint).gradient;
  problem.adjoint_memory = 4096;
  EXPECT_EQ(evaluate(problem, Derivative::adjoint).gradient, roomy);
}

struct TankStepper {
  Problem problem = tanks(0);
  std::unique_ptr<Stepper> stepper = problem.model->stepper(
      {.stop = 20, .free = {0, 1, 2, 3, 7}, .inputs = problem.experiments[0].inputs});
  std::vector<double> parameters = std::vector(tank_count + 2, 0.3);
  Journal journal;

  void take_steps(Record* record = nullptr) {
    for (int k = 0; k < 100; ++k) stepper->step(20, journal, record);
  }
};

TEST(StepModel, RestoresTangents) {
  TankStepper run;
  run.stepper->start(run.parameters, Sweep::tangent, run.journal);
  run.take_steps();
  Record snapshot;
  run.stepper->save(snapshot);
  std::array<double, 10> first{}, again{};
  run.take_steps();
  run.stepper->output_tangents(first);
  run.stepper->restore(snapshot);
  run.take_steps();
  run.stepper->output_tangents(again);
  EXPECT_EQ(snapshot.size(), 0U);
  EXPECT_NE(first[9], 0);
  EXPECT_EQ(first, again);
}

TEST(StepModel, AllocatesNothingOnceWarm) {
  TankStepper run;
  Record record;
  std::array<double, 10> tangents{};
  std::array<double, 5> gradient{};
  const auto allocations_of_all_sweeps = [&] {
    const std::size_t before = allocations;
    run.stepper->start(run.parameters, Sweep::tangent, run.journal);
    run.take_steps();
    run.stepper->output_tangents(tangents);
    run.stepper->start(run.parameters, Sweep::adjoint, run.journal);
    run.take_steps(&record);
    run.stepper->reverse_outputs(std::array{1.0, 1.0});
    while (record.size() > 0) run.stepper->reverse_step(record);
    run.stepper->reverse_start(gradient);
    return allocations - before;
  };
  EXPECT_GT(allocations_of_all_sweeps(), 0U);
  EXPECT_EQ(allocations_of_all_sweeps(), 0U);
}

}  // namespace
}  // namespace saltus::march
