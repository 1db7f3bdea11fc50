// A table of plain text, which the terminal and the page each lay out in their own way.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace saltus::report {

struct Column {
  enum class Kind { name, number, text, alert };
  std::string title;
  Kind kind = Kind::number;
};

/// Cells hold users' text as it came; the layouts make it safe. They drop columns with no entry.
struct Table {
  std::vector<Column> columns;
  std::vector<std::vector<std::string>> rows;
  std::size_t left_out = 0;  ///< Further rows, which are in result.json.

  /// Appends a row, or only counts it once there are `limit`.
  void add(std::size_t limit, std::vector<std::string> row);

  /// Both are empty for a table without rows.
  std::string text() const;
  std::string html() const;
};

}  // namespace saltus::report
