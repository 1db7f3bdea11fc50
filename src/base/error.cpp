#include "saltus/base/error.hpp"

#include <utility>

namespace saltus {

std::string to_string(const Location& where) {
  if (where.file.empty() || where.line <= 0) return where.file;
  return where.file + ":" + std::to_string(where.line);
}

InputError::InputError(Location where, const std::string& message)
    : std::runtime_error(where.file.empty() ? message : to_string(where) + ": " + message),
      where_(std::move(where)),
      message_(message) {}

}  // namespace saltus
