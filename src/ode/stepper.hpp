#pragma once

#include <memory>

#include "ode/program.hpp"

namespace saltus::ode {

/// The program must outlive the stepper.
std::unique_ptr<march::Stepper> make_stepper(const Program& program, const march::Setup& setup);

}  // namespace saltus::ode
