// The command `sweep`.
#pragma once

#include "study/sweep/plan.hpp"

namespace saltus::study::sweep {

/// Runs the members that `folder` does not hold yet, and writes the results there. A cancellation
/// is the result's status. Throws InputError, and on a rank that does not lead, Dismissed.
report::Ensemble run(const Plan& plan, const std::filesystem::path& folder, const Control& control);

}  // namespace saltus::study::sweep
