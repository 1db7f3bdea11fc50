#include "study/table/stamp_column.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/words.hpp"
#include "saltus/base/error.hpp"

namespace saltus::study {
namespace {

constexpr std::int64_t hour = Stamp::hour, day = Stamp::day;

bool is_clock(std::string_view cell) {
  const auto stamp = read_stamp(cell, DateOrder::day_first);
  return stamp && stamp->kind == Stamp::Kind::clock;
}

// Empty unless the cell is a date alone. A spreadsheet's has a clock time of its own.
std::string_view date_in(std::string_view cell) {
  constexpr std::string_view midnight = " 00:00:00";
  if (cell.ends_with(midnight)) cell.remove_suffix(midnight.size());
  return cell.find(':') == std::string_view::npos && !cell.ends_with("days") && is_stamp(cell)
             ? cell
             : std::string_view();
}

bool has_two_parts(std::string_view cell) {
  return std::ranges::count(cell, ':') == 1 &&
         cell.find_first_not_of("0123456789:.,") == std::string_view::npos;
}

bool begins_with_year(std::string_view cell) { return cell.find_first_not_of("0123456789") == 4; }

// Local time repeats or skips an hour at night when daylight saving ends or begins.
bool is_clock_change(const std::vector<Stamp>& stamps, std::size_t k) {
  const double step = stamps[k].since(stamps[k - 1]), usual = stamps[k - 1].since(stamps[k - 2]);
  return stamps[k].kind == Stamp::Kind::local && stamps[k].seconds % day <= 4 * hour &&
         std::abs(std::abs(step - usual) - hour) <= 0.5 * std::min<double>(std::abs(usual), 60);
}

}  // namespace

StampColumn::StampColumn(const Header& header, const TableRequest& request, const std::string& file)
    : header_(header), request_(request), file_(file), form_(request.clock) {
  take_unit(header.row.cells[header.time]);
  std::vector<bool> is_used(header.row.cells.size());
  is_used[header.time] = true;
  for (const auto& cell : header.columns) is_used[cell.value_or(header.time)] = true;
  for (std::size_t cell = 0; cell < is_used.size(); ++cell) {
    if (is_used[cell]) continue;
    spare_.push_back(cell);
    const std::string heading = fold(header.row.cells[cell]);
    const std::string_view name =
        trim(std::string_view(heading).substr(0, heading.find_first_of("([")));
    if (name == "date" || name == "datum" || (name == "day" && !date_)) date_ = cell;
    if (name == "time" || name == "hour" || name == "clock" || name == "zeit" || name == "uhrzeit")
      clock_ = cell;
  }
}

bool StampColumn::take_unit(std::string_view text) {
  const std::string unit = fold(text);
  const auto has = [&](const char* part) { return unit.find(part) != std::string::npos; };
  const bool has_hours = has("h:m"), has_minutes = has("m:s") || has("min:s");
  if (!has_hours && !has_minutes) return false;
  form_ = form_.value_or(has_hours ? ClockForm::hours_minutes : ClockForm::minutes_seconds);
  return true;
}

std::optional<std::string> StampColumn::stamp_in(const Row& row, int line) const {
  const std::string_view own = row.cell(header_.time);
  if (request_.is_timeless || !is_stamp(own)) return {};
  const auto refuse = [&](std::size_t cell, std::string_view what) {
    throw InputError(
        {file_, line},
        fmt::format("{} in column {} is not {}; correct it, or rename the column if it "
                    "is no part of the time",
                    quote(row.cell(cell)), quote(header_.row.cells[cell]), what));
  };
  std::string_view date = date_in(own), clock = own;
  if (!date.empty() && clock_ && (date == own || is_clock(row.cell(*clock_)))) {
    clock = row.cell(*clock_);
    if (!is_clock(clock)) refuse(*clock_, "a clock time such as 08:00");
  } else if (!is_clock(own)) {
    return std::string(own);
  } else if (date_) {
    date = date_in(row.cell(*date_));
    if (date.empty()) refuse(*date_, "a date");
  }
  std::string_view half;
  for (const std::size_t cell : spare_) {
    const std::string_view text = row.cell(cell);
    if (text.size() == 2 && (fold(text) == "am" || fold(text) == "pm")) half = text;
    if (date.empty()) date = date_in(text);
  }
  std::string whole(trim(fmt::format("{} {} {}", date, clock, half)));
  if (!is_stamp(whole))
    throw InputError({file_, line}, quote(whole) + " is not a time of day; correct it");
  return whole;
}

void StampColumn::fail(std::size_t k, int line, std::string_view message) const {
  throw InputError({file_, line}, fmt::format("{} {}", quote(cells_[k]), message));
}

std::vector<Stamp> StampColumn::only_reading(const std::vector<int>& lines, ClockForm form) const {
  // Each reading goes as far as it can. Nobody writes the month first between points.
  std::array<std::vector<Stamp>, 3> readings;
  for (std::size_t k = 0; k < readings.size(); ++k) {
    const auto order = static_cast<DateOrder>(k);
    if (request_.dates ? order != request_.dates
                       : order == DateOrder::month_first && cells_[0].find('.') < 3)
      continue;
    for (const std::string& cell : cells_) {
      const auto stamp = read_stamp(cell, order, form);
      if (!stamp) break;
      readings[k].push_back(*stamp);
    }
  }
  const auto& best = *std::ranges::max_element(readings, {}, &std::vector<Stamp>::size);
  if (best.size() < cells_.size())
    fail(best.size(), lines[best.size()],
         "has its parts in another order than the rest; correct it, or the key 'dates'");
  for (const std::vector<Stamp>& other : readings) {
    if (other.size() < best.size() || other == best) continue;
    const std::size_t k = std::ranges::mismatch(best, other).in1 - best.begin();
    fail(
        k, lines[k],
        readings[2].size() < best.size()
            ? R"(may begin with the day or the month; set dates = "day_first" or "month_first")"
            : R"(may begin with the year; set dates = "day_first", "month_first" or "year_first")");
  }
  return best;
}

std::vector<Stamp> StampColumn::read(const std::vector<int>& lines,
                                     std::vector<std::string>& warnings) const {
  const auto warn = [&](std::size_t k, std::string_view message) {
    warnings.push_back(fmt::format("{}:{}: {} {}", file_, lines[k], quote(cells_[k]), message));
  };
  const bool has_seconds = std::ranges::any_of(cells_, [](const std::string& cell) {
    return has_two_parts(cell) && cell.find_first_of(".,") != std::string::npos;
  });
  const std::vector<Stamp> stamps = only_reading(
      lines, form_.value_or(has_seconds ? ClockForm::minutes_seconds : ClockForm::hours_minutes));
  if (!form_ && !has_seconds && std::ranges::all_of(cells_, has_two_parts))
    warn(0, R"(is read as hours and minutes; set clock = "hh:mm" if that is right, or "mm:ss")");

  const bool is_falling = std::ranges::is_sorted(stamps, std::greater());
  bool has_warned = false;
  for (std::size_t k = 1; k < stamps.size(); ++k) {
    if (stamps[k].kind != stamps[0].kind)
      fail(k, lines[k],
           fmt::format("stands among {}; write them all alike", describe(stamps[0].kind)));
    if (begins_with_year(cells_[k]) != begins_with_year(cells_[0]) &&
        (stamps[k].kind == Stamp::Kind::local || stamps[k].kind == Stamp::Kind::zoned))
      fail(k, lines[k],
           "is written unlike the first date, as when a spreadsheet has swapped the day and month "
           "of some; import them again, or write them all alike");
    const double step = stamps[k].since(stamps[k - 1]);
    if (stamps[k].kind == Stamp::Kind::clock && step < 0 && (!is_falling || step < -12 * hour))
      fail(k, lines[k],
           "is before the time above it, and may be on the next day; add the dates, or sort the "
           "rows");
    if (has_warned || k < 2 || !is_clock_change(stamps, k)) continue;
    has_warned = true;
    warn(k,
         "makes the times jump by an hour; if the clock was changed there, add the time zone, "
         "as in +02:00");
  }
  return stamps;
}

}  // namespace saltus::study
