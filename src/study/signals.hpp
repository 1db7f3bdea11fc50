// The tables that [data] and [inputs] name, paired with the model's variables.
#pragma once

#include <string>
#include <vector>

#include "saltus/march/problem.hpp"
#include "study/model_kind.hpp"
#include "study/table/table.hpp"

namespace saltus::study {

struct Signals {
  Table table;                     ///< Every column holds at least one value.
  std::vector<std::string> names;  ///< The model's variable for each column.
  /// In a table of profiles, each row's radius. The names are then those of the model's arrays.
  std::vector<double> radii;
};

/// The measured outputs of a [data] table; `own_keys` are those that the caller reads.
Signals read_measured(const Node& section, const std::vector<std::string>& own_keys,
                      const march::Signature& model, Files& files,
                      std::vector<std::string>& warnings);

Signals read_inputs(const Node& section, const march::Signature& model, Files& files,
                    std::vector<std::string>& warnings);

/// One for each of the model's inputs.
std::vector<march::Input> make_inputs(const Node& section, const Signals& signals,
                                      const march::Signature& model);

}  // namespace saltus::study
