// Runs OpenModelica's compiler, omc.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "modelica/library/sources.hpp"

namespace saltus::modelica {

/// Throws InputError, which says how to install it.
std::filesystem::path find_compiler();

struct FlatForms {
  std::string base;      ///< Base Modelica: omc's own, or else made from the other.
  std::string ordinary;  ///< Need not be valid Modelica, but it alone marks what is final.
};

/// The script for the model `name`, which is in the sources or in the text `variant`.
std::string write_script(const Sources& sources, const std::string& name, std::string_view variant,
                         std::string_view flags);

/// Works in a folder of its own under `cache`, and removes it. Throws InputError, which calls the
/// model `name`.
FlatForms run_script(const std::filesystem::path& compiler, const std::filesystem::path& cache,
                     const std::string& script, const std::string& name);

/// Others see the file whole or not at all.
void publish(const std::filesystem::path& file, std::string_view text);

/// A Modelica string.
std::string as_string(std::string_view text);

}  // namespace saltus::modelica
