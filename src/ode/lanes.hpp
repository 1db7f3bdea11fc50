// Explicit steps of a smooth model for many members at once, each with its own step size.
#pragma once

#include "march/batch.hpp"
#include "ode/program.hpp"

namespace saltus::ode {

bool suits_lanes(const Program& program);

/// As march::Batchable::batch. The program must outlive the result.
std::unique_ptr<march::Batch> make_lanes(const Program& program, const march::Setup& setup,
                                         std::vector<double> stops, std::size_t most_steps,
                                         const std::string& method);

}  // namespace saltus::ode
