// Finds a table's header row, and with it the separator and the requested columns.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "study/table/rows.hpp"
#include "study/table/table.hpp"

namespace saltus::study {

struct Header {
  Row row;
  char separator = ',';
  int line = 0;
  std::size_t begin = 0;  ///< Of the row in the text.
  std::size_t end = 0;
  std::size_t time = 0;                             ///< The time's cell.
  std::vector<std::optional<std::size_t>> columns;  ///< The cell of each requested column.
};

/// Throws InputError if no row names the requested columns, or one does so ambiguously.
Header find_header(std::string_view text, const std::string& file, const TableRequest& request);

}  // namespace saltus::study
