// The header is the row that names the requested columns. Knowing the names spares guessing at
// titles and separators: each early line is tried with each separator.
#include "study/table/header.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <tuple>
#include <unordered_map>

#include "base/suggest.hpp"
#include "base/words.hpp"
#include "saltus/base/error.hpp"
#include "study/table/numeral.hpp"

namespace saltus::study {
namespace {

constexpr int most_lines_searched = 1000;

// A name's spellings, from the strictest: as it is, in any case, and without a bracketed unit.
using Spellings = std::array<std::string, 3>;

Spellings spellings_of(std::string_view name, bool drop_unit) {
  std::string loose(name);
  if (drop_unit && (name.ends_with(']') || name.ends_with(')'))) {
    loose = name.substr(0, name.rfind(name.ends_with(']') ? '[' : '('));
  }
  std::ranges::replace(loose, '_', ' ');
  // The output tip.x is often the column tip_x. A decimal point stays.
  for (std::size_t i = 1; i + 1 < loose.size(); ++i) {
    if (loose[i] == '.' && !is_digit(loose[i + 1])) loose[i] = ' ';
  }
  return {std::string(trim(name)), fold(name), fold(loose)};
}

using Cells = std::vector<std::size_t>;

// For each name, the cells that bear it in the strictest spelling that any does. A cell that one
// name claims is closed to other names' looser spellings, so that "t" never stands in for "T".
std::vector<Cells> match(const std::vector<Spellings>& names, const Row& row) {
  std::array<std::unordered_map<std::string, Cells>, 3> unclaimed;
  for (std::size_t cell = 0; cell < row.cells.size(); ++cell) {
    if (row.cells[cell].empty()) continue;
    const Spellings spellings = spellings_of(row.cells[cell], true);
    for (std::size_t level = 0; level < 3; ++level) {
      unclaimed[level][spellings[level]].push_back(cell);
    }
  }
  std::vector<Cells> found(names.size());
  std::vector<std::size_t> claimed_at(row.cells.size(), 3);
  for (std::size_t level = 0; level < 3; ++level) {
    for (std::size_t i = 0; i < names.size(); ++i) {
      const auto entry = unclaimed[level].find(names[i][level]);
      if (!found[i].empty() || entry == unclaimed[level].end()) continue;
      for (const std::size_t cell : entry->second) {
        if (claimed_at[cell] < level) continue;
        claimed_at[cell] = level;
        found[i].push_back(cell);
      }
    }
  }
  return found;
}

// In "t [s]  h [m]", split at spaces, the units are not columns.
void attach_units(Row& row) {
  std::vector<std::string> cells;
  for (std::string& cell : row.cells) {
    if (!cells.empty() && (cell.starts_with('[') || cell.starts_with('('))) {
      cells.back() += " " + cell;
    } else {
      cells.push_back(std::move(cell));
    }
  }
  row.cells = std::move(cells);
}

// A quoted name may wrap, but a title's stray quote must not reach far.
std::string_view first_lines(std::string_view text) {
  constexpr int most_header_lines = 8;
  std::size_t end = 0;
  for (int i = 0; i < most_header_lines && end < text.size(); ++i) {
    end += first_line(text.substr(end)).size() + 1;
  }
  return text.substr(0, end);
}

// A spreadsheet's "sep=;" line.
std::optional<char> declared_separator(std::string_view line) {
  if (line.starts_with('"')) line.remove_prefix(1);
  if (line.size() < 5 || fold(line.substr(0, 4)) != "sep=") return std::nullopt;
  return line.substr(4, 2) == "\\t" ? '\t' : line[4];
}

bool is_number(const std::string& cell) { return read_numeral(cell).valid(); }

struct Candidate {
  Header header;
  std::vector<Cells> found;  ///< The time, then each requested column.
  bool complete = false;
  bool commented = false;
  std::size_t matches = 0;
  bool fits_next_row = false;

  auto rank() const {
    return std::tuple(complete, complete && !commented, complete ? 0 : matches,
                      !complete && fits_next_row, !is_aligned(header.separator), matches,
                      fits_next_row);
  }
};

class Search {
 public:
  Search(std::string_view text, const std::string& file, const TableRequest& request)
      : text_(text), file_(file), request_(request) {
    names_.push_back(spellings_of(request.time.value_or("time"), false));
    for (const std::string& name : request.columns) names_.push_back(spellings_of(name, false));
  }

  Header run() {
    std::optional<char> separator = request_.separator;
    std::size_t at = 0;
    for (int number = 1; at < text_.size() && number <= most_lines_searched; ++number) {
      const std::string_view line = first_line(text_.substr(at));
      if (const auto declared = declared_separator(line); declared && !best_) {
        separator = separator.value_or(*declared);
      } else if (starts_data(line)) {
        break;
      } else if (!trim(line).empty()) {
        for (const char each : {'\t', ';', ',', '|', any_spaces, wide_spaces}) {
          if (!separator || each == *separator || (is_aligned(each) && is_aligned(*separator))) {
            consider(candidate(at, number, each));
          }
        }
      }
      at += line.size() + 1;
    }
    if (!best_) throw InputError({file_}, "the table is empty; give it a header row and data");
    if (!best_->complete) explain_absence();
    return resolve();
  }

 private:
  bool starts_data(std::string_view line) const {
    if (!best_ || !best_->complete || comment_mark(line) > 0) return false;
    const Row row = split_row(line, best_->header.separator);
    const std::string_view time = row.cell(best_->found[0][0]);
    return read_numeral(time).valid() || is_stamp(time);
  }

  Candidate candidate(std::size_t at, int number, char separator) {
    Candidate result;
    const std::string_view line = first_line(text_.substr(at));
    const std::size_t mark = comment_mark(line);
    Row row = split_row(first_lines(text_.substr(at + mark)), separator);
    if (is_aligned(separator)) attach_units(row);

    for (const char* usual :
         {"time", "t", "timestamp", "datetime", "date time", "date/time", "date"}) {
      if (!request_.time) names_[0] = spellings_of(usual, false);
      result.found = match(names_, row);
      if (request_.time || !result.found[0].empty()) break;
    }
    result.matches = static_cast<std::size_t>(
        std::ranges::count_if(result.found, [](const Cells& cells) { return !cells.empty(); }));
    result.complete = !result.found[0].empty() &&
                      result.matches >= (request_.take_those_present ? 2 : names_.size());
    result.commented = mark > 0;
    const std::size_t end = at + mark + row.size;
    const Row next = split_row(first_line(text_.substr(end)), separator);
    result.fits_next_row = row.filled() > 1 && next.cells.size() == row.cells.size();
    result.header = {std::move(row), separator, number, at, end};
    return result;
  }

  // Of two lines that name every column, the earlier is a title that mentions them.
  void consider(Candidate next) {
    const bool later = best_ && next.complete && next.header.line > best_->header.line &&
                       (!next.commented || best_->commented) &&
                       (!is_aligned(next.header.separator) || is_aligned(best_->header.separator) ||
                        next.fits_next_row) &&
                       (next.matches >= best_->matches || !best_->fits_next_row);
    if (!best_ || later || next.rank() > best_->rank()) best_ = std::move(next);
  }

  [[noreturn]] void fail(const std::string& message) const {
    throw InputError({file_, best_->header.line}, message);
  }

  [[noreturn]] void explain_absence() const {
    std::vector<std::string> present = best_->header.row.cells;
    std::erase(present, "");
    if (best_->matches == 0 && std::ranges::all_of(present, is_number)) {
      fail("the table has no header row; add a first line that names the columns");
    }
    if (best_->found[0].empty() && !request_.time) {
      fail(
          "no column is called 'time' or 't', or like a date; name the time column with the key "
          "'time': " +
          suggest_name("", present));
    }
    if (!best_->found[0].empty() && request_.take_those_present) {
      fail(fmt::format(
          "no column is named like a variable of the model; pair them with the key 'columns', "
          "as in columns = {{ {} = \"COLUMN\" }}, and {}",
          request_.columns.empty() ? "x" : request_.columns[0], suggest_name("", present)));
    }
    std::size_t i = 0;
    while (!best_->found[i].empty()) ++i;
    for (const Cells& taken : best_->found) {
      if (!taken.empty()) std::erase(present, best_->header.row.cells[taken[0]]);
    }
    fail(fmt::format("there is no column {}; {}", quote(names_[i][0]),
                     present.empty() ? "add it, or take its name out of the case"
                                     : suggest_name(names_[i][0], present)));
  }

  Header resolve() const {
    Header header = best_->header;
    std::unordered_map<std::size_t, std::size_t> owner;
    for (std::size_t i = 0; i < names_.size(); ++i) {
      const Cells& cells = best_->found[i];
      if (cells.size() > 1) {
        fail(fmt::format("columns {} and {}, {} and {}, could both be meant by {}; rename one",
                         cells[0] + 1, cells[1] + 1, quote(header.row.cells[cells[0]]),
                         quote(header.row.cells[cells[1]]),
                         i == 0 && !request_.time ? "the time" : quote(names_[i][0])));
      }
      if (i > 0) header.columns.emplace_back();
      if (cells.empty()) continue;
      const std::size_t other = owner.emplace(cells[0], i).first->second;
      if (other == 0 && i > 0 && request_.take_those_present) continue;
      if (names_[other][0] != names_[i][0]) {
        fail(fmt::format("the column {} could be {} or {}; spell its name as the table does",
                         quote(header.row.cells[cells[0]]), quote(names_[other][0]),
                         quote(names_[i][0])));
      }
      if (i == 0) header.time = cells[0];
      if (i > 0) header.columns.back() = cells[0];
    }
    if (!request_.is_timeless &&
        std::ranges::none_of(header.columns, [](const auto& cell) { return cell.has_value(); })) {
      explain_absence();
    }
    return header;
  }

  std::string_view text_;
  const std::string& file_;
  const TableRequest& request_;
  std::vector<Spellings> names_;
  std::optional<Candidate> best_;
};

}  // namespace

Header find_header(std::string_view text, const std::string& file, const TableRequest& request) {
  return Search(text, file, request).run();
}

}  // namespace saltus::study
