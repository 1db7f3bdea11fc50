// Finds the files that OpenModelica must load for a model, so that it never looks for any itself.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "saltus/modelica/load.hpp"

namespace saltus::modelica {

struct Sources {
  std::string name;                          ///< The model's, checked to be nothing but a name.
  std::vector<std::filesystem::path> files;  ///< Absolute. A package.mo stands for its folder.
  std::string fingerprint;                   ///< Changes whenever one of them does.
};

/// Throws InputError.
Sources find_sources(const Hierarchy& model);

/// Of NAME.mo or NAME/package.mo, where a space and a version may follow NAME.
std::string library_name(const std::filesystem::path& file);

/// A file's path, size and time of change.
std::string stamp(const std::filesystem::path& file);

/// The parts of an environment variable such as PATH.
std::vector<std::filesystem::path> search_path(const char* variable);

}  // namespace saltus::modelica
