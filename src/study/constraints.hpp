// The table [constraints] of a case.
#pragma once

#include <vector>

#include "base/node.hpp"
#include "fit/constraints/constraints.hpp"
#include "study/derived_outputs.hpp"

namespace saltus::study {

/// Both throw InputError.
std::vector<fit::Constraint> read_constraints(const Node& root);
/// The hidden outputs that the model needs for them.
std::vector<DerivedOutput> constraint_outputs(const Node& root);

}  // namespace saltus::study
