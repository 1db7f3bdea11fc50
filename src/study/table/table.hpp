// Reads columns of numbers from a table as people save it. docs/tables.md has the rules.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "study/table/stamp.hpp"

namespace saltus::study {

struct TableRequest {
  std::optional<std::string> time;  ///< The time column. Default: "time", "t" and the like.
  std::vector<std::string> columns;
  bool take_those_present = false;  ///< Only one of `columns` has to be there.
  bool is_timeless = false;         ///< It holds parameters, and `time` names the first.
  bool has_gaps = false;  ///< Any cell may be missing or infinite, and rows keep their order.
  std::optional<char> separator;  ///< A space stands for any run of spaces and tabs.
  std::optional<char> decimal;
  std::optional<DateOrder> dates;
  std::optional<ClockForm> clock;
  std::vector<std::string> missing;  ///< More marks for a missing value, such as "-999".
};

struct Table {
  std::string file;
  std::vector<double> time;  ///< Ascending. Rows with equal times keep the file's order.
  /// If the times are dates or clock times. `time` then has the seconds since the first.
  std::vector<Stamp> stamps;
  std::vector<int> lines;  ///< Each row's line in the file.
  /// One per requested column; empty if it is not present. NaN marks a missing cell.
  std::vector<std::vector<double>> columns;
  std::vector<std::string> headings;  ///< Of the time and the columns that are present.
  bool was_sorted = true;
  std::vector<std::string> warnings;
};

/// `text` is decoded already; `file` is its name in messages. Throws InputError.
Table read_table(std::string_view text, const std::string& file, const TableRequest& request);

}  // namespace saltus::study
