// A case's experiments: their measurements, inputs, parameters and times.
#pragma once

#include <string>
#include <vector>

#include "saltus/march/problem.hpp"
#include "study/derived_outputs.hpp"
#include "study/model_kind.hpp"

namespace saltus::study {

/// Fills the experiments of a problem that has its model, but for their parameters. Returns the
/// outputs that relative measurements need added to the model.
std::vector<DerivedOutput> read_experiments(const Node& root, Files& files, const Markers& markers,
                                            march::Problem& problem,
                                            std::vector<std::string>& warnings);

/// Then fills their parameters, and the free ones.
void read_all_parameters(const Node& root, const LoadedModel& loaded, march::Problem& problem,
                         std::vector<std::string>& warnings);

}  // namespace saltus::study
