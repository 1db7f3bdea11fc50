// A case's experiments: their measurements, inputs, parameters and times.
#pragma once

#include <string>
#include <vector>

#include "saltus/march/problem.hpp"
#include "study/model_kind.hpp"

namespace saltus::study {

/// Fills the experiments and free parameters of a problem that has its model.
void read_experiments(const Node& root, Files& files, march::Problem& problem,
                      std::vector<std::string>& warnings);

}  // namespace saltus::study
