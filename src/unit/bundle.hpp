// Makes an FMU of a model's text and a copy of Saltus's own solver, so no compiler is needed.
#pragma once

#include "unit/recipe.hpp"

namespace saltus::unit {

struct Bundle {
  std::string archive;
  std::size_t parameters = 0, inputs = 0, outputs = 0, states = 0;
};

/// Throws InputError.
Bundle make_bundle(const Recipe& recipe);

}  // namespace saltus::unit
