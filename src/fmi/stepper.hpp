#pragma once

#include "fmi/layout.hpp"

namespace saltus::fmi {

/// The relative change by which a unit is differenced.
double difference_step(const Layout& layout);

/// Its tangents are differences, and it has no adjoint. The layout must outlive it.
std::unique_ptr<march::Stepper> make_stepper(const Layout& layout, const march::Setup& setup);

}  // namespace saltus::fmi
