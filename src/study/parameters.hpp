// The [parameters] tables of a case.
#pragma once

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/node.hpp"
#include "saltus/march/problem.hpp"

namespace saltus::study {

/// Whether this is a key of a free parameter's table, such as "min".
bool is_parameter_key(std::string_view key);

/// TOML takes an unquoted a.b for a key b in a table a. In every table of parameters or outputs,
/// this makes it the one name "a.b". Throws InputError if a name then comes twice.
void join_parameter_names(Node& root);

/// Fills `problem.free` and each experiment's fixed values. `tables` holds, for each experiment,
/// the table that may have its own `parameters`, or null. The `computed` need no value.
void read_parameters(const Node& root, const std::vector<const Node*>& tables,
                     const std::set<std::string>& computed, march::Problem& problem);

}  // namespace saltus::study
