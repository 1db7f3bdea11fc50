// The user's Python: SALTUS_PYTHON, or else python3 or python on the PATH.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace saltus {

/// Runs `script` with one argument, and returns what it writes to file descriptor 3. What it
/// prints goes to standard error. Throws InputError, with no place, if it cannot run or fails.
std::string run_python(const std::string& script, const std::string& argument);

/// A file of an installed package, such as "torax/data/x". The package is not imported, and Python
/// is started only if the usual folders lack the file.
std::optional<std::filesystem::path> find_installed(const std::filesystem::path& file);

}  // namespace saltus
