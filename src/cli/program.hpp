// The `saltus` command, which the Python package offers too.
#pragma once

#include "study/model_kind.hpp"

namespace saltus::cli {

/// Returns the exit status.
int run_program(int count, const char* const* words, const study::Supplied& supplied = {});

}  // namespace saltus::cli
