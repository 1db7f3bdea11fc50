#pragma once

#include "report/result.hpp"
#include "study/case.hpp"

namespace saltus::study {

/// Adds the check to a result that holds a usable evaluation with traces, and sets its status.
/// Derivatives are checked if the evaluation has tangents.
void complete_check(const Case& study, const Control& control, report::Result& result);

}  // namespace saltus::study
