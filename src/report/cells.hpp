// The cells of CSV files.
#pragma once

#include <fmt/compile.h>

#include <array>
#include <cmath>
#include <string>
#include <string_view>

#include "report/format.hpp"

namespace saltus::report {

/// A spreadsheet runs text that starts like a formula, quoted or not, unless an apostrophe leads.
inline std::string inert(std::string_view name) {
  const std::string text = printable(name);
  const std::size_t first = text.find_first_not_of(' ');
  const bool formula = first != std::string::npos && text.find_first_of("=+-@") == first;
  return formula ? '\'' + text : text;
}

inline std::string quote(const std::string& text) {
  if (text.find_first_of(",;\" ") == std::string::npos) return text;
  std::string out = "\"";
  for (const char c : text) out.append(c == '"' ? 2 : 1, c);
  return out + '"';
}

inline void append(std::string& out, double value) {
  if (std::isnan(value)) value = std::abs(value);  // Not "-nan".
  std::array<char, 32> digits;
  out.append(digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), value));
}

}  // namespace saltus::report
