// A local minimisation under constraints.
#pragma once

#include <vector>

#include "fit/constraints/constraints.hpp"
#include "fit/constraints/standing.hpp"
#include "fit/search.hpp"

namespace saltus::fit {

/// Throws InputError if Ipopt is not installed.
SearchResult minimise_constrained(const march::Problem& problem, const Constraints& constraints,
                                  const Vector& start, const SearchOptions& options,
                                  const Control& control);

/// Puts the free times of a drawn start in order, and within the run.
void order_times(const march::Problem& problem, const Constraints& constraints, Vector& values);

}  // namespace saltus::fit
