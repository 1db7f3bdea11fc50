#pragma once

#include "couple/schedule.hpp"

namespace saltus::couple {

/// A coupled model's immutable parts.
struct Plan {
  Wiring wiring;
  Options options;
  Schedule start, steps;
};

/// The plan must outlive it.
std::unique_ptr<march::Stepper> make_stepper(const Plan& plan, const march::Setup& setup);

}  // namespace saltus::couple
