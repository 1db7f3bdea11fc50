// Dates and clock times, as loggers and spreadsheets write them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace saltus::study {

struct Stamp {
  /// Only stamps of one kind can be compared.
  enum class Kind { clock, local, zoned };

  Kind kind = Kind::clock;
  std::int64_t seconds = 0, nanoseconds = 0;

  auto operator<=>(const Stamp&) const = default;
  /// In seconds, rounded once.
  double since(const Stamp& origin) const;
};

/// Such as "clock times without dates".
std::string_view describe(Stamp::Kind kind);

/// Of a date such as 03/04/2024.
enum class DateOrder { day_first, month_first };

std::optional<Stamp> read_stamp(std::string_view cell, DateOrder order);
/// In either order.
bool is_stamp(std::string_view cell);

/// The stamps of a column, whose cells stand on `lines` of `file`. Throws InputError if they are of
/// different kinds, or have two readings.
std::vector<Stamp> read_stamps(const std::vector<std::string>& cells, const std::vector<int>& lines,
                               std::optional<DateOrder> order, const std::string& file,
                               std::vector<std::string>& warnings);

}  // namespace saltus::study
