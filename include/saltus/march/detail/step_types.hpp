// The public types of step_model.hpp, apart so that its implementation can use them.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace saltus::march {

struct StepOptions {
  std::size_t states = 0;
  double step = 0;
  /// For a map that has no fraction of a step. Steps are never cut, inputs are read on the grid,
  /// and a measurement or stop time off the grid is an InputError.
  bool whole_steps = false;
  std::vector<std::string> state_names = {};  ///< For messages; optional.
};

/// What `start`, `step` and `outputs` may read. Parameters and inputs are in the signature's order.
template <class T>
struct Moment {
  using Scalar = T;

  double time = 0;
  double dt = 0;             ///< The length of this step; 0 in `start` and `outputs`.
  std::span<const T> state;  ///< Empty in `start`.
  std::span<const T> parameters;
  std::span<const T> inputs;
  std::span<const T> input_slopes;

  /// Input i at `time + elapsed`, for the stages of a step. No input jumps or bends inside a step.
  T input_after(std::size_t i, double elapsed) const {
    return inputs[i] + input_slopes[i] * elapsed;
  }
};

}  // namespace saltus::march
