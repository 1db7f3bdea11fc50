// Numbers and users' text, made fit to show.
#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <string_view>

namespace saltus::report {

/// Replaces each byte that is not part of a valid UTF-8 character with U+FFFD.
std::string valid_utf8(std::string_view text);

/// One line of valid UTF-8. Line ends and tabs become spaces; other control characters, and those
/// that reorder text, are spelt out, as in "\x1b".
std::string printable(std::string_view text);

/// `printable`, and safe in HTML content and in quoted attributes.
std::string escape_html(std::string_view text);

/// The number of characters in valid UTF-8.
std::size_t character_count(std::string_view text);

/// At most `digits` significant digits, with a short exponent: "0.25", "5.9e-5".
std::string number(double value, int digits = 6);

/// "1 event", "12,000 events".
std::string counted(std::size_t count, std::string_view noun);

/// Writes numbers down to the second significant digit of a standard error, with one exponent:
/// 5.92585e-5 and 5.07e-7 become "5.926e-5" and "0.051e-5".
class Precision {
 public:
  Precision(double value, double error);
  std::string operator()(double value) const;

 private:
  int exponent_ = 0;
  int last_place_ = 0;  ///< The power of ten of the last digit shown.
  bool known_ = false;
};

/// Hands out each name once: a second "x" becomes "x_2".
class UniqueNames {
 public:
  /// Returns false if the name is taken.
  bool reserve(const std::string& name) { return taken_.insert(name).second; }
  std::string claim(const std::string& name);

 private:
  std::set<std::string> taken_;
};

}  // namespace saltus::report
