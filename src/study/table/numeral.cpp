#include "study/table/numeral.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <string>
#include <utility>

#include "base/words.hpp"

namespace saltus::study {
namespace {

// One spelling for each sign, exponent letter and blank between thousands.
std::string plain_spelling(std::string_view cell) {
  constexpr std::array<std::pair<std::string_view, char>, 10> spellings{{{"\u2212", '-'},
                                                                         {"\u2013", '-'},
                                                                         {"\u00A0", ' '},
                                                                         {"\u2009", ' '},
                                                                         {"\u202F", ' '},
                                                                         {"\u2019", ' '},
                                                                         {"'", ' '},
                                                                         {"E", 'e'},
                                                                         {"D", 'e'},
                                                                         {"d", 'e'}}};
  std::string plain;
  while (!cell.empty()) {
    const auto* found = is_digit(cell[0]) ? spellings.end()
                                          : std::ranges::find_if(spellings, [&](const auto& entry) {
                                              return cell.starts_with(entry.first);
                                            });
    plain += found == spellings.end() ? cell[0] : found->second;
    cell.remove_prefix(found == spellings.end() ? 1 : found->first.size());
  }
  return plain;
}

bool in_groups_of_three(std::string_view whole, char mark) {
  if (whole.size() % 4 == 0 || whole[0] == '0') return false;
  for (std::size_t i = 0; i < whole.size(); ++i) {
    if ((whole.size() - i) % 4 == 0 ? whole[i] != mark : !is_digit(whole[i])) return false;
  }
  return true;
}

std::optional<double> read_with(std::string_view text, char decimal) {
  std::string digits;
  if (text.starts_with('-')) digits = "-";
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  if (text.empty() || !(is_digit(text[0]) || text[0] == decimal)) return std::nullopt;

  const std::string_view whole = text.substr(0, std::min(text.find(decimal), text.find('e')));
  if (!std::ranges::all_of(whole, is_digit)) {
    const bool grouped =
        in_groups_of_three(whole, ' ') || in_groups_of_three(whole, decimal == '.' ? ',' : '.');
    if (!grouped || text.find('e') != std::string_view::npos) return std::nullopt;
  }
  std::ranges::copy_if(whole, std::back_inserter(digits), is_digit);
  text.remove_prefix(whole.size());
  if (text.starts_with(decimal)) {
    digits += '.';
    text.remove_prefix(1);
  }
  digits += text;

  double value = 0;
  const char* end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, value);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return value;
}

}  // namespace

Numeral read_numeral(std::string_view cell) {
  if (cell.size() > 2 && cell.front() == '\'' && cell.back() == '\'') {
    cell = cell.substr(1, cell.size() - 2);
  }
  const std::string text = plain_spelling(cell);
  const auto marks = std::ranges::count_if(text, [](char c) { return c == '.' || c == ','; });
  Numeral numeral;
  numeral.with_point = read_with(text, '.');
  numeral.with_comma = marks == 0 ? numeral.with_point : read_with(text, ',');
  numeral.grouped = marks > 1;
  return numeral;
}

bool is_missing(std::string_view cell) {
  if (cell.empty()) return true;
  if (is_digit(cell.back())) return false;
  constexpr std::array<std::string_view, 16> marks{
      "na",   "n/a",  "n.a.", "nan",     "-nan", "#n/a", "#na",    "#nv",
      "<na>", "null", "none", "missing", "-",    "--",   "\u2013", "\u2014"};
  return std::ranges::find(marks, fold(cell)) != marks.end();
}

bool resembles_number(std::string_view cell) {
  if (std::ranges::none_of(cell, is_digit)) return false;
  if (cell.find_first_of("^/[(") != std::string_view::npos) return false;  // As in "1/s".
  const auto* first = std::ranges::find_if(
      cell, [](char c) { return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); });
  if (is_digit(*first)) return true;
  const bool like_a_digit = std::string_view("OolI").find(*first) != std::string_view::npos;
  return like_a_digit && (is_digit(first[1]) || first[1] == '.' || first[1] == ',');
}

}  // namespace saltus::study
