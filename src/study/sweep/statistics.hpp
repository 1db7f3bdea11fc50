// A sweep's statistics, from passes over its members in order, in bounded memory.
#pragma once

#include "study/sweep/plan.hpp"

namespace saltus::study::sweep {

/// Fills the counts, remarks, spreads and indices of a copy of the plan's layout.
void add_statistics(const Design& design, const report::MemberSource& source,
                    report::Ensemble& ensemble);

}  // namespace saltus::study::sweep
