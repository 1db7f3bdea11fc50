#pragma once

#include <functional>
#include <memory>

#include "ode/program.hpp"
#include "ode/sliding/filippov.hpp"

namespace saltus::ode {

/// Gives the same program, but able to slide along these surfaces.
using SlidingPrograms = std::function<std::shared_ptr<const Program>(std::span<const Surface>)>;

/// A stepper's present point, for derivatives of the equations there.
class Exposed {
 public:
  virtual ~Exposed() = default;
  /// They change when sliding begins or ends.
  virtual const Equations& equations() const = 0;
  virtual Point point() const = 0;
};

/// The program must outlive the stepper.
std::unique_ptr<march::Stepper> make_stepper(const Program& program, SlidingPrograms sliding,
                                             const march::Setup& setup);

}  // namespace saltus::ode
