#include "study/table/rows.hpp"

#include <algorithm>
#include <array>

#include "base/words.hpp"

namespace saltus::study {
namespace {

constexpr std::size_t none = std::string_view::npos;

bool is_blank(char c) { return c == ' ' || c == '\t'; }

bool ends_cell(std::string_view text, std::size_t at, char separator) {
  if (at == text.size() || text[at] == '\n') return true;
  if (separator == any_spaces) return is_blank(text[at]);
  if (separator == wide_spaces) return text[at] == '\t' || text.substr(at, 2) == "  ";
  return text[at] == separator;
}

// Appends the quoted text that opens at `at`, and returns the place after its closing quote.
std::size_t read_quoted(std::string_view text, std::size_t at, std::string& cell) {
  while (true) {
    const std::size_t close = text.find('"', ++at);
    if (close == none) return none;
    cell += text.substr(at, close - at);
    at = close + 1;
    if (at == text.size() || text[at] != '"') return at;
    cell += '"';
  }
}

}  // namespace

std::size_t Row::filled() const {
  std::size_t count = cells.size();
  while (count > 0 && cells[count - 1].empty()) --count;
  return count;
}

Row split_row(std::string_view text, char separator) {
  const bool aligned = is_aligned(separator);
  Row row;
  std::size_t at = 0;
  std::string cell;
  while (true) {
    while (at < text.size() && is_blank(text[at]) && (aligned || text[at] != separator)) ++at;
    if (aligned && (at == text.size() || text[at] == '\n')) break;
    cell.clear();
    if (at < text.size() && text[at] == '"' && !row.open_quote) {
      if (const std::size_t after = read_quoted(text, at, cell); after != none) {
        row.lines += static_cast<int>(std::ranges::count(cell, '\n'));
        at = after;
      } else {
        row.open_quote = true;
        cell.clear();
      }
    }
    const std::size_t start = at;
    while (!ends_cell(text, at, separator)) ++at;
    cell += text.substr(start, at - start);
    row.cells.emplace_back(trim(cell));
    if (at == text.size() || text[at] == '\n') break;
    ++at;
  }
  row.size = std::min(at + 1, text.size());
  return row;
}

std::size_t comment_mark(std::string_view line) {
  const std::size_t start = line.find_first_not_of(' ');
  if (start == none) return 0;
  const std::string_view rest = line.substr(start);
  if (!rest.starts_with('#') && !rest.starts_with('%') && !rest.starts_with("//")) return 0;
  // A spreadsheet's error values are cells.
  constexpr std::array<std::string_view, 10> errors{
      "#n/a", "#na", "#nv", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#wert!"};
  const std::string word = fold(rest.substr(0, rest.find_first_of(",;|\t ")));
  if (std::ranges::find(errors, word) != errors.end()) return 0;
  return std::min(line.find_first_not_of(rest[0], start), line.size());
}

}  // namespace saltus::study
