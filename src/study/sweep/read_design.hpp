// The keys of [sweep] that choose the members.
#pragma once

#include "study/model_kind.hpp"
#include "study/sweep/design.hpp"

namespace saltus::study::sweep {

/// Without [sweep.parameters] or a file, the factors are the free parameters, between their bounds.
/// Throws InputError.
Design read_design(const Node& root, const Node& section, Files& files,
                   std::vector<std::string>& warnings);

/// Frees each factor under [parameters], in place of its entry there.
void free_factors(const Design& design, Node& root);

/// Cuts a normal distribution to what the model allows, and refuses other values beyond that.
void confine(Factor& factor, const march::Parameter& declared);

}  // namespace saltus::study::sweep
