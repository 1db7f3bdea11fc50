// The two ways in which Saltus refuses to give a number.
#pragma once

#include <stdexcept>
#include <string>

namespace saltus {

/// A place in a user's file. An empty file or line 0 means that it is not known.
struct Location {
  std::string file;
  int line = 0;
};

/// "FILE:LINE", or as much of it as is known.
std::string to_string(const Location& where);

/// A model, case, table or option is wrong. `what()` reads "FILE:LINE: cause; remedy".
class InputError : public std::runtime_error {
 public:
  InputError(Location where, const std::string& message);
  explicit InputError(const std::string& message) : InputError({}, message) {}

  const Location& where() const { return where_; }
  /// The text without the location.
  const std::string& message() const { return message_; }

 private:
  Location where_;
  std::string message_;
};

/// A run cannot go on. The text names the time, the variable and the cause.
class NumericalError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace saltus
