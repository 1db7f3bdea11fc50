#pragma once

#include <functional>
#include <memory>

#include "ode/program.hpp"
#include "ode/sliding/filippov.hpp"

namespace saltus::ode {

/// Gives the same program, but able to slide along these surfaces.
using SlidingPrograms = std::function<std::shared_ptr<const Program>(std::span<const Surface>)>;

/// Partial derivatives of a stepper's outputs now, by the first states and the inputs that are
/// ports.
class Linearised {
 public:
  using Numbers = std::span<const double>;
  using Sums = std::span<double>;

  virtual ~Linearised() = default;
  virtual void output_changes(Numbers of_states, Numbers of_inputs, Sums changes) = 0;
  virtual void output_gradient(Numbers weights, Sums by_states, Sums by_inputs) = 0;
};

/// The program must outlive the stepper.
std::unique_ptr<march::Stepper> make_stepper(const Program& program, SlidingPrograms sliding,
                                             const march::Setup& setup);

}  // namespace saltus::ode
