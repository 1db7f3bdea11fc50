// Numbers as people and spreadsheets write them.
#pragma once

#include <optional>
#include <string_view>

namespace saltus::study {

/// A cell's value under each decimal mark. "1.5" has only the first, "1,5" only the second, "15"
/// the same under both, and "1,500" a different one under each.
struct Numeral {
  std::optional<double> with_point;
  std::optional<double> with_comma;
  bool grouped = false;  ///< Points or commas part its thousands beyond doubt, as in "1,234.5".

  bool valid() const { return with_point || with_comma; }
  bool ambiguous() const { return with_point && with_comma && *with_point != *with_comma; }
  std::optional<double> with(char decimal) const {
    return decimal == ',' ? with_comma : with_point;
  }
};

/// Infinite and out-of-range values are not valid.
Numeral read_numeral(std::string_view cell);

/// Whether a trimmed cell is empty or a usual mark for a missing value.
bool is_missing(std::string_view cell);

/// Whether text that is no number could be a mistyped one, such as "O.5" or "12x".
bool resembles_number(std::string_view cell);

}  // namespace saltus::study
