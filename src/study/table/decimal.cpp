#include "study/table/decimal.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "base/words.hpp"
#include "saltus/base/error.hpp"

namespace saltus::study {
namespace {

// What all the columns together show.
struct Habits {
  bool point = false;
  bool comma = false;
  bool grouped = false;
  bool semicolons = false;
};

[[noreturn]] void fail_ambiguous(const PendingColumn& column, const PendingColumn::Witness& witness,
                                 const std::string& file) {
  const Numeral numeral = read_numeral(witness.cell);
  throw InputError({file, witness.line},
                   fmt::format("{} in column {} is ambiguous, as its mark may part thousands or "
                               "decimals; beside the key 'file', set decimal = \".\" to read {}, "
                               "or decimal = \",\" to read {}",
                               quote(witness.cell), quote(column.name), *numeral.with_point,
                               *numeral.with_comma));
}

char declared_mark(const PendingColumn& column, char decimal, const std::string& file) {
  if (const auto& other = decimal == '.' ? column.comma : column.point) {
    throw InputError({file, other->line},
                     fmt::format("{} in column {} is not a number with decimal = \"{}\"; correct "
                                 "the cell or the key",
                                 quote(other->cell), quote(column.name), decimal));
  }
  return decimal;
}

char inferred_mark(const PendingColumn& column, const Habits& table, const std::string& file) {
  if (column.point && column.comma) {
    const bool point_first = column.point->line < column.comma->line;
    const auto& first = point_first ? *column.point : *column.comma;
    const auto& second = point_first ? *column.comma : *column.point;
    throw InputError(
        {file, second.line},
        fmt::format("column {} mixes decimal points and decimal commas: {} here, {} "
                    "on line {}; use one mark throughout",
                    quote(column.name), quote(second.cell), quote(first.cell), first.line));
  }
  const bool own = column.point || column.comma;
  if (!own && table.point && table.comma && (column.maybe_point || column.maybe_comma)) {
    fail_ambiguous(column, column.maybe_point ? *column.maybe_point : *column.maybe_comma, file);
  }
  // Semicolons hint at a language in which "950" is followed by "1.230".
  if (table.semicolons && !table.point && !table.comma && column.hundreds && column.maybe_point) {
    fail_ambiguous(column, *column.maybe_point, file);
  }
  const bool comma = own ? column.comma.has_value() : table.comma;
  // Such a cell is a thousand times larger as thousands than as a slip, so that needs proof.
  const auto& thousands = comma ? column.maybe_point : column.maybe_comma;
  if (thousands &&
      !(own ? column.grouped || (table.grouped && table.point != table.comma) : table.grouped)) {
    fail_ambiguous(column, *thousands, file);
  }
  return comma ? ',' : '.';
}

}  // namespace

void PendingColumn::add(const Numeral& numeral, std::string_view cell, int line) {
  constexpr double missing = std::numeric_limits<double>::quiet_NaN();
  with_point.push_back(numeral.with_point.value_or(missing));
  with_comma.push_back(numeral.with_comma.value_or(missing));
  if (!numeral.valid()) return;
  grouped = grouped || numeral.grouped;
  hundreds = hundreds || (cell.size() == 3 && std::ranges::all_of(cell, is_digit));
  const auto note = [&](std::optional<Witness>& witness) {
    if (!witness) witness = Witness{std::string(cell), line};
  };
  if (!numeral.with_comma) note(point);
  if (!numeral.with_point) note(comma);
  if (numeral.ambiguous())
    note(cell.find(',') == std::string_view::npos ? maybe_point : maybe_comma);
}

std::vector<std::vector<double>> settle_decimals(std::vector<PendingColumn> columns,
                                                 std::optional<char> decimal, char separator,
                                                 const std::string& file) {
  Habits table{.semicolons = separator == ';'};
  for (const PendingColumn& column : columns) {
    table.point = table.point || column.point;
    table.comma = table.comma || column.comma;
    table.grouped = table.grouped || column.grouped;
  }
  std::vector<std::vector<double>> values;
  for (PendingColumn& column : columns) {
    const char mark =
        decimal ? declared_mark(column, *decimal, file) : inferred_mark(column, table, file);
    values.push_back(std::move(mark == ',' ? column.with_comma : column.with_point));
  }
  return values;
}

}  // namespace saltus::study
