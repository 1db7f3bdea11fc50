// The tables that [data] and [inputs] name, paired with the model's variables.
#pragma once

#include <string>
#include <vector>

#include "saltus/march/problem.hpp"
#include "study/model_kind.hpp"
#include "study/table.hpp"

namespace saltus::study {

struct Signals {
  Table table;                     ///< Every column holds at least one value.
  std::vector<std::string> names;  ///< The model's variable for each column.
};

/// Reads the keys that [data] and [inputs] share; `own_keys` are the others to allow.
/// `role` is "output" or "input".
Signals read_signals(const Node& section, const std::vector<std::string>& own_keys,
                     const std::vector<march::Variable>& variables, std::string_view role,
                     Files& files, std::vector<std::string>& warnings);

/// One signal for each of the model's inputs.
std::vector<march::Input> read_inputs(const Node& section, const march::Signature& model,
                                      Files& files, std::vector<std::string>& warnings);

}  // namespace saltus::study
