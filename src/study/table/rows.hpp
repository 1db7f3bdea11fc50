// Splits delimited text into rows of cells.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace saltus::study {

/// Separators besides single characters.
constexpr char any_spaces = ' ';
constexpr char wide_spaces = '\0';  ///< Two or more, so that a cell may hold several words.

inline bool is_aligned(char separator) {
  return separator == any_spaces || separator == wide_spaces;
}

struct Row {
  std::vector<std::string> cells;  ///< Trimmed and unquoted.
  std::size_t size = 0;            ///< Bytes of text, with the line end.
  int lines = 1;                   ///< More than one if a quoted cell holds line ends.
  bool open_quote = false;         ///< A cell opens a quote that never closes.

  /// Empty beyond the last cell.
  std::string_view cell(std::size_t i) const {
    return i < cells.size() ? std::string_view(cells[i]) : std::string_view();
  }
  /// The number of cells up to the last that is not empty.
  std::size_t filled() const;
};

/// The row that `text` starts with.
Row split_row(std::string_view text, char separator);

/// Without the line end.
inline std::string_view first_line(std::string_view text) {
  return text.substr(0, text.find('\n'));
}

/// The length of the comment mark that starts this line, indentation included; 0 if there is none.
std::size_t comment_mark(std::string_view line);

}  // namespace saltus::study
