// Controls and constraints in the result files. Each is empty if it does not apply.
#pragma once

#include <string>
#include <string_view>

#include "report/findings.hpp"
#include "report/table.hpp"

namespace saltus::report {

/// "violated", "active" or "inactive".
std::string_view state_of(const fit::Standing& standing);

Table constraint_table(const Findings& findings, std::size_t limit);
/// Both sides of each path constraint over time, as HTML.
std::string constraint_figures(const Findings& findings);
std::string control_figures(const Findings& findings);

/// The curve by its corners, as a table with linear interpolation has it.
march::Input corners_of(const ControlCurve& curve);

}  // namespace saltus::report
