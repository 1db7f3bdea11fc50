// What the rest of Saltus needs to know about models that OpenModelica flattens.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>

#include "saltus/modelica/load.hpp"

namespace saltus::modelica {

/// Whether a file uses inheritance, connections, several models or the standard library's classes.
bool is_hierarchical(const std::string& text);

/// Base Modelica does not say which parameters are final or were replaced by their values, so
/// flatten() lists them in comments at the end. Empty for a file without that list.
std::optional<std::unordered_set<std::string_view>> read_final_names(std::string_view text);

struct FlatFile {
  std::string name;  ///< The model's full name.
  std::filesystem::path file;
  std::string text;
};

/// As flatten(), but safe against a cache that is cleared meanwhile.
FlatFile flatten_to_text(const Hierarchy& model);

/// Adds to an error in a flat file which model and component it is about.
InputError with_origin(const InputError& error, const FlatFile& flat);

}  // namespace saltus::modelica
