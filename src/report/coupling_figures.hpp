#pragma once

#include "report/findings.hpp"

namespace saltus::report {

/// Rounds, relaxation and residual by macro step. Empty unless a coupled model iterates.
std::string coupling_figures(const Findings& findings);

/// Whether the output belongs to those figures.
bool is_of_coupling(const march::Variable& output);

}  // namespace saltus::report
