// The generators behind the Modelica Standard Library's noise blocks, whose code is external.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "modelica/expand/terms.hpp"

namespace saltus::modelica::expansion {

/// The results of an external function, if it is one of them.
std::optional<std::vector<Value>> call_generator(Terms& terms, std::string_view function,
                                                 std::span<const Value> inputs);

}  // namespace saltus::modelica::expansion
