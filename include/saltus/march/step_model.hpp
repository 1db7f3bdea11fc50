// Turns your own time step into a Model, with exact gradients and fitting.
//
// Write three functions, once, for any number type T. Saltus runs them on double to simulate, on
// dual numbers for tangents, and on a tape, one step at a time, for adjoints. For x' = -k x:
//
//     struct Decay {
//       template <class T>
//       void start(const Moment<T>& now, std::span<T> state) const { state[0] = 1; }
//       template <class T>
//       void step(const Moment<T>& now, std::span<T> next) const {
//         next[0] = now.state[0] * exp(-now.parameters[0] * now.dt);
//       }
//       template <class T>
//       void outputs(const Moment<T>& now, std::span<T> values) const { values[0] = now.state[0]; }
//     };
//     const Signature signature{.name = "decay", .parameters = {{"k", 0.5}}, .outputs = {{"x"}}};
//     const auto model = step_model(signature, {.states = 1, .step = 0.1}, Decay{});
//
// Steps end on the grid start + k * step. They are also cut at each measurement, at each row of a
// measured input and at the stop time, so use `now.dt`, not your own constant.
//
// The derivatives are those of the steps as written. Common mistakes:
// - Keeping something between calls. Steps are repeated and run on several threads: all that
//   changes belongs in the state.
// - Leaving an entry unwritten. Entries arrive as NaN, so that this fails and is not missed.
// - Switching with `if` at a time that the parameters move. The switch stays on the grid, so the
//   derivative misses its movement. An equation model locates such events.
#pragma once

#include <cmath>
#include <memory>
#include <span>
#include <utility>

#include "saltus/ad/functions.hpp"
#include "saltus/base/error.hpp"
#include "saltus/march/detail/generic_stepper.hpp"
#include "saltus/march/detail/step_types.hpp"
#include "saltus/march/model.hpp"

namespace saltus::march {
namespace detail {

template <class Physics>
class StepModel final : public Model, public Couplable {
 public:
  StepModel(Signature signature, StepOptions options, Physics physics)
      : signature_(std::move(signature)),
        options_(std::move(options)),
        physics_(std::move(physics)) {}

  const Signature& signature() const override { return signature_; }
  std::unique_ptr<Stepper> stepper(const Setup& setup) const override {
    return std::make_unique<GenericStepper<Physics>>(physics_, signature_, options_, setup);
  }
  Habits habits() const override { return {options_.step, options_.whole_steps}; }

 private:
  Signature signature_;
  StepOptions options_;
  Physics physics_;
};

template <class Start, class Step, class Outputs>
struct Lambdas {
  Start start;
  Step step;
  Outputs outputs;
};

template <class Physics, class T>
concept Starts =
    requires(const Physics p, const Moment<T> now, std::span<T> to) { p.start(now, to); };
template <class Physics, class T>
concept Steps =
    requires(const Physics p, const Moment<T> now, std::span<T> to) { p.step(now, to); };
template <class Physics, class T>
concept Observes =
    requires(const Physics p, const Moment<T> now, std::span<T> to) { p.outputs(now, to); };

inline void check(const StepOptions& options) {
  if (!(options.step > 0) || !std::isfinite(options.step)) {
    throw InputError("the step size is " + text(options.step) +
                     "; set StepOptions::step to a positive number");
  }
  if (!options.state_names.empty() && options.state_names.size() != options.states) {
    throw InputError("there are " + std::to_string(options.state_names.size()) +
                     " state names for " + std::to_string(options.states) +
                     " states; name all states or none");
  }
}

}  // namespace detail

/// From an object with members `start`, `step` and `outputs`. Throws InputError for bad options.
template <class Physics>
std::shared_ptr<const Model> step_model(Signature signature, StepOptions options, Physics physics) {
  constexpr bool starts = detail::Starts<Physics, double> && detail::Starts<Physics, detail::Taped>;
  constexpr bool steps = detail::Steps<Physics, double> && detail::Steps<Physics, detail::Taped>;
  constexpr bool observes =
      detail::Observes<Physics, double> && detail::Observes<Physics, detail::Taped>;
  static_assert(starts,
                "A step model needs `template <class T> void start(const Moment<T>& now, "
                "std::span<T> state) const`. It must be const, and generic over T.");
  static_assert(steps,
                "A step model needs `template <class T> void step(const Moment<T>& now, "
                "std::span<T> next) const`. It must be const, and generic over T.");
  static_assert(observes,
                "A step model needs `template <class T> void outputs(const Moment<T>& now, "
                "std::span<T> values) const`. It must be const, and generic over T.");
  // Keeps the sentences above from being buried under further errors.
  if constexpr (starts && steps && observes) {
    detail::check(options);
    return std::make_shared<const detail::StepModel<Physics>>(
        std::move(signature), std::move(options), std::move(physics));
  } else {
    return nullptr;
  }
}

/// From three generic lambdas, each `[](const auto& now, auto result) { ... }`.
template <class Start, class Step, class Outputs>
std::shared_ptr<const Model> step_model(Signature signature, StepOptions options, Start start,
                                        Step step, Outputs outputs) {
  return step_model(
      std::move(signature), std::move(options),
      detail::Lambdas<Start, Step, Outputs>{std::move(start), std::move(step), std::move(outputs)});
}

}  // namespace saltus::march
