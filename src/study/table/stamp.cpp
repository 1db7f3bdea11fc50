#include "study/table/stamp.hpp"

#include <array>
#include <chrono>

#include "base/words.hpp"

namespace saltus::study {
namespace {

constexpr std::int64_t hour = Stamp::hour, day = Stamp::day;

class Cursor {
 public:
  struct Digits {
    int value = 0;
    std::size_t count = 0;
  };

  explicit Cursor(std::string_view text) : rest_(text) {}

  bool is_at_end() const { return rest_.empty(); }
  bool take(std::string_view word) {
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }
  Digits digits(std::size_t most) {
    Digits found;
    for (; found.count < most && !rest_.empty() && is_digit(rest_[0]); ++found.count) {
      found.value = 10 * found.value + (rest_[0] - '0');
      rest_.remove_prefix(1);
    }
    return found;
  }
  /// 0 if none is named.
  int month() {
    constexpr std::array<std::string_view, 12> names{
        "january", "february", "march",     "april",   "may",      "june",
        "july",    "august",   "september", "october", "november", "december"};
    for (std::size_t k = 0; k < names.size(); ++k) {
      if (take(names[k]) || take(names[k].substr(0, 3))) return static_cast<int>(k + 1);
    }
    return 0;
  }

 private:
  std::string_view rest_;
};

// As POSIX does.
int full_year(int two_digits) { return two_digits + (two_digits < 69 ? 2000 : 1900); }

// Seconds from 1970 to its midnight.
std::optional<std::int64_t> read_date(Cursor& text, DateOrder order) {
  const auto parted = [&] {
    return text.take("-") || text.take("/") || text.take(".") || text.take(", ") || text.take(" ");
  };
  std::array<Cursor::Digits, 3> parts;
  for (std::size_t k = 0; k < 3; ++k) {
    if (k > 0 && !parted()) return {};
    if (const int named = k < 2 ? text.month() : 0; named > 0) {
      parts[k] = {named, 1};
      order = k == 0 ? DateOrder::month_first : DateOrder::day_first;
    } else if (parts[k] = text.digits(4); parts[k].count == 0 || parts[k].count == 3) {
      return {};
    }
  }
  if (parts[0].count < 4 && order == DateOrder::year_first) {
    if (parts[0].count < 2) return {};
    parts[0].value = full_year(parts[0].value);
  } else if (parts[0].count < 4) {
    if (parts[2].count < 2) return {};
    if (parts[2].count == 2) parts[2].value = full_year(parts[2].value);
    std::swap(parts[0], parts[2]);
    if (order == DateOrder::month_first) std::swap(parts[1], parts[2]);
  }
  if (parts[1].count > 2 || parts[2].count > 2) return {};
  const auto date = std::chrono::year(parts[0].value) / parts[1].value / parts[2].value;
  if (!date.ok()) return {};
  return day * std::chrono::sys_days(date).time_since_epoch().count();
}

// Without a date it may be a duration, with any hours, or minutes and seconds with a fraction.
bool read_clock(Cursor& text, ClockForm form, Stamp& stamp) {
  const bool has_date = stamp.kind == Stamp::Kind::local;
  const auto first = text.digits(has_date ? 2 : 6);
  if (first.count == 0 || !text.take(":")) return false;
  const auto second = text.digits(2);
  const bool has_third = text.take(":");
  const auto third = has_third ? text.digits(2) : Cursor::Digits{0, 2};
  if (second.count != 2 || third.count != 2 || second.value > 59 || third.value > 59) return false;
  const bool has_fraction = text.take(".") || text.take(",");
  if (has_fraction) {
    const auto fraction = text.digits(9);
    if (fraction.count == 0) return false;
    stamp.nanoseconds = fraction.value;
    for (std::size_t k = fraction.count; k < 9; ++k) stamp.nanoseconds *= 10;
  }
  if (!has_third && (has_fraction || (!has_date && form == ClockForm::minutes_seconds))) {
    stamp.seconds += std::int64_t{60} * first.value + second.value;
    return !has_date;
  }
  std::int64_t hours = first.value;
  text.take(" ");
  if (const bool is_late = text.take("pm"); is_late || text.take("am")) {
    if (hours < 1 || hours > 12) return false;
    hours = hours % 12 + (is_late ? 12 : 0);
  }
  const std::int64_t seconds = hours * hour + std::int64_t{60} * second.value + third.value;
  stamp.seconds += seconds;
  return !has_date || seconds <= day;
}

bool read_zone(Cursor& text, Stamp& stamp) {
  text.take(" ");
  if (text.is_at_end()) return true;
  stamp.kind = Stamp::Kind::zoned;
  if ((text.take("z") || text.take("utc") || text.take("gmt")) && text.is_at_end()) return true;
  const bool is_east = text.take("+");
  if (!is_east && !text.take("-")) return false;
  const auto hours = text.digits(2);
  text.take(":");
  const int minutes = text.digits(2).value;
  stamp.seconds += (is_east ? -1 : 1) * (hours.value * hour + std::int64_t{60} * minutes);
  return hours.count > 0 && hours.value <= 14 && minutes < 60;
}

}  // namespace

double Stamp::since(const Stamp& origin) const {
  return (static_cast<double>(seconds - origin.seconds) * 1e9 +
          static_cast<double>(nanoseconds - origin.nanoseconds)) /
         1e9;
}

std::string_view describe(Stamp::Kind kind) {
  return std::array{"clock times without dates", "dates without a time zone",
                    "dates with a time zone", "durations"}[static_cast<std::size_t>(kind)];
}

std::optional<Stamp> read_stamp(std::string_view cell, DateOrder order, ClockForm form) {
  if (cell.size() > 64 || cell.find_first_of(":/-. ") == std::string_view::npos) return {};
  const std::string lower = fold(cell);
  Cursor text(lower);
  Stamp stamp;
  if (const auto midnight = read_date(text, order)) {
    stamp = {Stamp::Kind::local, *midnight};
    if (text.is_at_end()) return stamp;
    if (!(text.take("t") || text.take(", ") || text.take(" ")) || !read_clock(text, form, stamp) ||
        !read_zone(text, stamp))
      return {};
  } else {
    // pandas writes a duration as "2 days 03:00:00", or "-1 days +23:00:00".
    text = Cursor(lower);
    const int sign = text.take("-") ? -1 : 1;
    const auto days = text.digits(6);
    if (days.count > 0 && text.take(" days")) {
      stamp = {Stamp::Kind::duration, day * sign * days.value};
      if (text.is_at_end()) return stamp;
      text.take(" ");
      text.take("+");
    } else {
      text = Cursor(lower);
    }
    if (!read_clock(text, form, stamp)) return {};
  }
  return text.is_at_end() ? std::optional(stamp) : std::nullopt;
}

bool is_stamp(std::string_view cell) {
  return read_stamp(cell, DateOrder::day_first) || read_stamp(cell, DateOrder::month_first) ||
         read_stamp(cell, DateOrder::year_first);
}

}  // namespace saltus::study
