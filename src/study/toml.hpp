// Makes and changes the tree of a case.
#pragma once

#include <string>
#include <string_view>

#include "base/node.hpp"

namespace saltus::study {

/// Parses TOML. Throws InputError.
Node parse_toml(std::string_view text, const std::string& file);

/// Applies one "KEY=VALUE" of --set. Throws InputError, naming the option. With `keeps_values`, a
/// parameter that is freed keeps its value, and one that NAME[*] has freed stays free.
void apply_override(Node& root, const std::string& assignment, bool keeps_values = false);

}  // namespace saltus::study
