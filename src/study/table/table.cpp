#include "study/table/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include "base/words.hpp"
#include "saltus/base/error.hpp"
#include "study/table/capture.hpp"
#include "study/table/decimal.hpp"
#include "study/table/header.hpp"
#include "study/table/stamp_column.hpp"

namespace saltus::study {
namespace {

bool is_time_unit(std::string_view cell) {
  if ((cell.starts_with('[') || cell.starts_with('(')) && cell.size() > 2) {
    cell = cell.substr(1, cell.size() - 2);
  }
  constexpr std::array<std::string_view, 21> units{
      "ns",   "us", "\u00B5s", "\u03BCs", "ms",    "s",  "sec", "second", "min", "minute", "h",
      "hour", "hr", "d",       "day",     "month", "yr", "y",   "year",   "a",   "week"};
  const std::string word = fold(cell);
  return std::ranges::any_of(units, [&](std::string_view unit) {
    return word == unit || word == std::string(unit) + "s";
  });
}

bool has_digit(std::string_view cell) { return std::ranges::any_of(cell, is_digit); }

// Spreadsheets write their errors as #DIV/0! and the like.
bool is_infinite(std::string_view cell) {
  const std::string word =
      fold(cell.substr(cell.starts_with('-') || cell.starts_with('+') ? 1 : 0));
  return word == "inf" || word == "infinity" || word == "\u221E" ||
         (word.starts_with('#') && word.ends_with('!'));
}

template <class T>
std::vector<T> permuted(const std::vector<T>& values, const std::vector<std::size_t>& order) {
  std::vector<T> result;
  result.reserve(order.size());
  for (const std::size_t i : order) result.push_back(values[i]);
  return result;
}

class Reader {
 public:
  Reader(std::string_view text, const std::string& file, const TableRequest& request)
      : text_(text), file_(file), request_(request), header_(find_header(text, file, request)) {
    used_.push_back(header_.time);
    for (const auto& cell : header_.columns) {
      if (cell) used_.push_back(*cell);
    }
    for (const std::size_t cell : used_) columns_.push_back({header_.row.cells[cell]});
    for (const std::string& mark : request.missing) {
      missing_.emplace_back(fold(mark), read_numeral(trim(mark)).with_point);
    }
  }

  Table read() {
    look_above_header();
    line_ = header_.line + header_.row.lines;
    for (std::string_view rest = text_.substr(header_.end); !rest.empty();) {
      const std::string_view line = first_line(rest);
      if (comment_mark(line) > 0) {
        skip_comment(line);
        rest.remove_prefix(std::min(line.size() + 1, rest.size()));
        ++line_;
        continue;
      }
      const Row row = split(rest);
      require_closed_quotes(row, rest.substr(0, row.size));
      take(row);
      rest.remove_prefix(row.size);
      line_ += row.lines;
    }
    return finish();
  }

 private:
  [[noreturn]] void fail(const std::string& message) const {
    throw InputError({file_, line_}, message);
  }

  // Each kind of warning is given once, with a count.
  void warn(const std::string& message) {
    ++warnings_.try_emplace(message, line_, 0).first->second.second;
  }

  Row split(std::string_view text) const {
    if (!is_aligned(header_.separator)) return split_row(text, header_.separator);
    Row row = split_row(text, any_spaces);
    if (row.cells.size() <= header_.row.cells.size()) return row;
    Row wide = split_row(text, wide_spaces);
    return wide.cells.size() == header_.row.cells.size() ? wide : row;
  }

  bool looks_like_data(std::string_view line) const {
    const Row row = split(line);
    const auto is_number = [&](std::size_t cell) { return read_numeral(row.cell(cell)).valid(); };
    return (is_number(header_.time) || stamps_.stamp_in(row, line_)) &&
           std::any_of(used_.begin() + 1, used_.end(), is_number);
  }

  void look_above_header() {
    line_ = 1;
    for (std::size_t at = 0; at < header_.begin; ++line_) {
      const std::string_view line = first_line(text_.substr(at));
      if (comment_mark(line) == 0 && looks_like_data(line)) {
        warn("this line looks like data but stands above the header, so it is left out");
      }
      at += line.size() + 1;
    }
  }

  // In a first column of labels, "#1" may be a label.
  void skip_comment(std::string_view line) {
    if (std::ranges::find(used_, 0) == used_.end() && looks_like_data(line)) {
      warn("this line is left out as a comment; if it is data, put its first cell in quotes");
    }
  }

  // Two stray quotes would swallow the rows between them.
  void require_closed_quotes(const Row& row, std::string_view text) const {
    bool broken = row.open_quote;
    for (int i = 1; i < row.lines && !broken; ++i) {
      text.remove_prefix(first_line(text).size() + 1);
      broken = looks_like_data(first_line(text));
    }
    if (broken) fail("a quote (\") opens in this row and does not close; close or remove it");
  }

  bool missing(std::string_view cell, const Numeral& numeral) const {
    if (!numeral.valid() && (is_missing(cell) || (request_.has_gaps && is_infinite(cell))))
      return true;
    return std::ranges::any_of(missing_, [&](const auto& mark) {
      if (!mark.second || !numeral.valid()) return fold(cell) == mark.first;
      if (numeral.ambiguous()) return numeral.with(request_.decimal.value_or('.')) == mark.second;
      return numeral.with_point == mark.second || numeral.with_comma == mark.second;
    });
  }

  void take(const Row& row) {
    if (row.filled() == 0) return;
    for (const std::size_t cell : used_) {
      if (row.cell(cell).size() > 1 && row.cell(cell)[0] == '=' && row.cell(cell)[1] != '=')
        fail(quote(row.cell(cell)) +
             " is a formula without its value; open the file in a spreadsheet and save it");
    }
    Numeral time = read_numeral(row.cell(header_.time));
    if (auto stamp = time.valid() ? std::nullopt : stamps_.stamp_in(row, line_)) {
      stamps_.add(std::move(*stamp));
      time = {0, 0};
    }
    // Cameras mark a lost position with 0, which is still a time.
    const bool has_time = time.with_point == 0 || time.with_comma == 0 ||
                          (time.valid() && !missing(row.cell(header_.time), time));
    const bool is_gap = request_.has_gaps && missing(row.cell(header_.time), time) &&
                        row.cells.size() > 1 &&
                        (!lines_.empty() || std::ranges::any_of(row.cells, has_digit));
    if (!has_time && !is_gap) return take_timeless(row);
    if (footer_) throw InputError(*footer_);
    require_width(row);
    for (std::size_t i = 0; i < used_.size(); ++i) {
      const std::string_view cell = row.cell(used_[i]);
      const Numeral numeral = i == 0 ? time : read_numeral(cell);
      const bool absent = (i > 0 || !has_time) && missing(cell, numeral);
      if (!absent && !numeral.valid()) {
        if (request_.is_timeless && !request_.has_gaps) fail(no_parameter(cell, i));
        fail(fmt::format(
            "{} in column {} is not a finite number; correct it, or empty the cell if the value "
            "is missing, or list such marks in the key 'missing'",
            quote(cell), quote(columns_[i].name)));
      }
      columns_[i].add(absent ? Numeral{} : numeral, cell, line_);
    }
    lines_.push_back(line_);
    if (stamps_.size() > 0 && stamps_.size() != lines_.size())
      fail(fmt::format("column {} mixes numbers with dates or clock times; write them all alike",
                       quote(columns_[0].name)));
  }

  std::string no_parameter(std::string_view cell, std::size_t column) const {
    if (request_.has_gaps)
      return fmt::format("{} in column {} is not a number; correct it, or empty the cell",
                         quote(cell), quote(columns_[column].name));
    return fmt::format(
        "{} in column {} is not a finite number; correct it, or name the columns to take, as in "
        "parameters = {{ k = \"COLUMN\" }}",
        quote(cell), quote(columns_[column].name));
  }

  // A row without a time may hold units or a note, but never a value.
  void take_timeless(const Row& row) {
    const auto is_blank = [&](std::size_t cell) {
      return missing(row.cell(cell), read_numeral(row.cell(cell)));
    };
    const std::string_view time = row.cell(header_.time);
    if (row.cells.size() == 1) require_same_separator(row.cells[0]);
    if (std::ranges::all_of(used_, is_blank)) {
      if (request_.is_timeless)
        fail("this row has no values; fill them in, or start the line with # to leave it out");
      if (row.cells.size() < header_.row.filled() && std::ranges::any_of(row.cells, has_digit)) {
        warn("this row is too short to hold a time and a value, so it is left out");
      }
      return;
    }
    if (std::ranges::all_of(used_, [&](std::size_t cell) {
          return fold(row.cell(cell)) == fold(header_.row.cells[cell]);
        })) {
      return warn("the header is repeated here; the rows below join the same experiment");
    }

    const bool units = lines_.empty() && (is_time_unit(time) || stamps_.take_unit(time));
    const bool has_values = std::ranges::any_of(used_, [&](std::size_t i) {
      const std::string_view cell = row.cell(i);
      if (is_blank(i)) return false;
      if (read_numeral(cell).valid()) return !(units && cell == "1");
      return !units && resembles_number(cell);
    });
    if (has_values && is_blank(header_.time)) {
      fail(
          fmt::format("this row has values but {} in column {}; fill it in, or start the "
                      "line with # to leave it out",
                      request_.is_timeless ? "none" : "no time", quote(columns_[0].name)));
    }
    const auto error = [&] {
      if (request_.is_timeless) return InputError({file_, line_}, no_parameter(time, 0));
      if (has_digit(time) && time.find_first_of(":/-", 1) != std::string_view::npos)
        return InputError(
            {file_, line_},
            fmt::format("{} in the time column {} is no day or time that exists, or has an unknown "
                        "form; write a date as in 2024-03-01 12:00:00.5, and a zone as in +01:00",
                        quote(time), quote(columns_[0].name)));
      return InputError(
          {file_, line_},
          fmt::format(
              "{} in the time column {} is not a number; correct it, or start the line with # if "
              "it holds units or a note",
              quote(time), quote(columns_[0].name)));
    };
    if (has_values || (has_digit(time) && is_digit(time[0]) && !units)) throw error();
    if (!lines_.empty()) {
      if (!footer_) footer_ = error();
      return warn("this text below the data is left out");
    }
    if (!units && std::ranges::any_of(used_, [&](auto i) { return has_digit(row.cell(i)); })) {
      warn("this row is left out as a row of units; start it with # if that is right");
    }
  }

  void require_same_separator(std::string_view only_cell) const {
    for (const char other : {',', ';', '\t', any_spaces}) {
      const Row row = split_row(only_cell, other);
      if (row.cells.size() > 1 && read_numeral(row.cell(header_.time)).valid() &&
          row.filled() == header_.row.filled()) {
        fail(fmt::format(
            "this row has another separator than the header on line {}; use one throughout",
            header_.line));
      }
    }
  }

  void require_width(const Row& row) {
    const std::size_t named = header_.row.filled();
    const std::size_t count = row.cells.size();
    if (count == named) return;
    const auto counts = [&](std::size_t cells) {
      return fmt::format("this row has {} cell{}, but the header on line {} has {}", cells,
                         cells == 1 ? "" : "s", header_.line, named);
    };
    if (is_aligned(header_.separator)) {
      fail(counts(count) +
           "; in a table aligned with spaces, write NA for a missing value and quote text");
    }

    if (count < named) {
      return warn("this row has fewer cells than the header; the last ones are read as missing");
    }
    const bool commas = header_.separator == ',';
    for (std::size_t i = named; i < count; ++i) {
      const std::string& cell = row.cells[i];
      if (cell.empty() || (i < header_.row.cells.size() && !(commas && is_digit(cell[0]))))
        continue;
      fail(counts(row.filled()) +
           (commas ? "; if its numbers hold a decimal comma or a thousands comma, quote them or "
                     "save the table with semicolons, and otherwise name every column"
                   : "; name every column, and quote text that holds the separator"));
    }
  }

  Table finish() {
    if (lines_.empty()) {
      throw InputError({file_, header_.line},
                       "no row of numbers follows this header; add the data");
    }
    Table table;
    for (const std::size_t cell : used_) table.headings.push_back(header_.row.cells[cell]);
    auto values = settle_decimals(std::move(columns_), request_.decimal, header_.separator, file_);
    if (stamps_.size() > 0) {
      table.stamps = stamps_.read(lines_, table.warnings);
      const Stamp first = std::ranges::min(table.stamps);
      for (std::size_t row = 0; row < lines_.size(); ++row)
        values[0][row] = table.stamps[row].since(first);
    }
    std::vector<std::size_t> order(lines_.size());
    std::iota(order.begin(), order.end(), std::size_t{0});
    table.file = file_;
    table.was_sorted = request_.has_gaps || std::ranges::is_sorted(values[0]);
    if (!table.was_sorted) {
      std::ranges::stable_sort(order, {}, [&](std::size_t row) { return values[0][row]; });
    }
    table.time = permuted(values[0], order);
    if (stamps_.size() > 0) table.stamps = permuted(table.stamps, order);
    table.lines = permuted(lines_, order);
    std::size_t next = 1;
    for (const auto& cell : header_.columns) {
      table.columns.push_back(cell ? permuted(values[next++], order) : std::vector<double>{});
    }
    for (const auto& [message, seen] : warnings_) {
      const auto [line, count] = seen;
      table.warnings.push_back(
          fmt::format("{}:{}: {}{}", file_, line, message,
                      count > 1 ? fmt::format(" ({} such lines)", count) : ""));
    }
    return table;
  }

  std::string_view text_;
  const std::string& file_;
  const TableRequest& request_;
  Header header_;
  std::vector<std::size_t> used_;  ///< The cells that are read: the time, then the others.
  std::vector<PendingColumn> columns_;
  std::vector<std::pair<std::string, std::optional<double>>> missing_;
  StampColumn stamps_{header_, request_, file_};
  std::vector<int> lines_;
  int line_ = 0;
  std::optional<InputError> footer_;  ///< What is wrong with a row of text, if data follow it.
  std::map<std::string, std::pair<int, int>> warnings_;  ///< First line and count.
};

}  // namespace

Table read_table(std::string_view text, const std::string& file, const TableRequest& request) {
  const std::optional<std::string> flat = flatten_capture(text, file);
  return Reader(flat ? *flat : text, file, request).read();
}

}  // namespace saltus::study
