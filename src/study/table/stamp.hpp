// Dates and clock times, as loggers and spreadsheets write them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace saltus::study {

struct Stamp {
  /// Only stamps of one kind can be compared.
  enum class Kind { clock, local, zoned, duration };
  static constexpr std::int64_t hour = 3600, day = 24 * hour;

  Kind kind = Kind::clock;
  std::int64_t seconds = 0, nanoseconds = 0;

  auto operator<=>(const Stamp&) const = default;
  /// In seconds, rounded once.
  double since(const Stamp& origin) const;
};

/// Such as "clock times without dates".
std::string_view describe(Stamp::Kind kind);

/// Of a date such as 03/04/2024.
enum class DateOrder { day_first, month_first, year_first };

/// Of a time such as 05:30.
enum class ClockForm { hours_minutes, minutes_seconds };

std::optional<Stamp> read_stamp(std::string_view cell, DateOrder order,
                                ClockForm form = ClockForm::hours_minutes);
/// In any order.
bool is_stamp(std::string_view cell);

}  // namespace saltus::study
