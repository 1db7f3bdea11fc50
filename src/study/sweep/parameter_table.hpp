// A file with one set of parameters in each row.
#pragma once

#include "study/model_kind.hpp"
#include "study/sweep/design.hpp"

namespace saltus::study::sweep {

/// `entries` pair parameters with columns; without any, every named column is a parameter.
/// Throws InputError.
std::vector<Factor> read_parameter_table(const Node& section, std::vector<Node> entries,
                                         Files& files, std::vector<std::string>& warnings);

}  // namespace saltus::study::sweep
