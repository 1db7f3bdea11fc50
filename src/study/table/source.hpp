// The file that a section of a case names, and the keys that say how it is written.
#pragma once

#include <filesystem>

#include "base/node.hpp"
#include "study/table/table.hpp"

namespace saltus::study {

struct TableSource {
  std::string text;
  TableRequest request;  ///< Without columns.
};

/// `keys`, and those that `open_table` reads of any table.
std::vector<std::string> with_format_keys(std::vector<std::string> keys);

/// Text or a workbook. Throws InputError.
TableSource open_table(const Node& section, const std::filesystem::path& file);

/// Sets the times of one experiment's tables that have stamps, from one origin and in one unit.
/// Throws InputError.
void count_from_origin(const std::vector<std::pair<const Node*, Table*>>& tables,
                       std::vector<std::string>& warnings);

}  // namespace saltus::study
