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

/// How the stamps of one experiment become times.
struct Timeline {
  Stamp origin;
  double unit = 1;  ///< In seconds.

  double time_of(const Stamp& stamp) const { return stamp.since(origin) / unit; }
  /// Of a key that holds a stamp. Throws InputError.
  double time_of(const Node& key, const Node& section) const;
};

/// Sets the times of one experiment's tables that have stamps, if any has. Throws InputError.
std::optional<Timeline> count_from_origin(const std::vector<std::pair<const Node*, Table*>>& tables,
                                          std::vector<std::string>& warnings);

}  // namespace saltus::study
