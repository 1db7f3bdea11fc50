#include "study/sweep/parameter_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "base/words.hpp"
#include "study/table/numeral.hpp"
#include "study/table/rows.hpp"
#include "study/table/source.hpp"

namespace saltus::study::sweep {
namespace {

char separator_of(std::string_view line) {
  for (const char separator : {'\t', ';', ',', '|'}) {
    if (split_row(line, separator).cells.size() > 1) return separator;
  }
  return any_spaces;
}

// The header is the widest line above the numbers, by their separator. NumPy writes it as a
// comment.
std::vector<Node> header_entries(std::string_view text, const std::string& file,
                                 const TableRequest& request) {
  std::vector<std::string_view> above;
  char separator = any_spaces;
  while (!text.empty()) {
    const std::string_view line = first_line(text);
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    separator = request.separator.value_or(separator_of(line));
    const auto is_number = [](const std::string& cell) { return read_numeral(cell).valid(); };
    if (comment_mark(line) == 0 && std::ranges::any_of(split_row(line, separator).cells, is_number))
      break;
    above.push_back(line);
  }
  Row header;
  Location where{file, 1};
  std::pair<bool, std::size_t> best;
  for (std::size_t k = 0; k < above.size(); ++k) {
    const std::size_t mark = comment_mark(above[k]);
    Row row = split_row(above[k].substr(mark), separator);
    const std::pair rank(mark == 0, mark == 0 ? row.filled() : k + 1);
    if (row.filled() == 0 || fold(above[k]).find("sep=") <= 1 || rank <= best) continue;
    best = rank;
    header = std::move(row);
    where.line = static_cast<int>(k + 1);
  }
  std::vector<Node> entries;
  for (const std::string& cell : header.cells) {
    // A unit may follow the name.
    const std::string name = cell.substr(0, std::min(cell.find(" ["), cell.find(" (")));
    if (!name.empty())
      entries.push_back(
          {.kind = Node::Kind::text, .key = name, .path = name, .where = where, .text = cell});
  }
  if (entries.empty())
    throw InputError(where, "the table has no header; name a parameter above each column");
  return entries;
}

}  // namespace

std::vector<Factor> read_parameter_table(const Node& section, std::vector<Node> entries,
                                         Files& files, std::vector<std::string>& warnings) {
  const std::string file = files.find(section.require("file", "\"members.csv\"")).string();
  auto [text, request] = open_table(section, file);
  if (entries.empty()) entries = header_entries(text, file, request);
  request.time = entries[0].as_text();
  request.is_timeless = true;
  for (std::size_t j = 1; j < entries.size(); ++j) request.columns.push_back(entries[j].as_text());
  Table table = read_table(text, file, request);
  warnings.insert(warnings.end(), table.warnings.begin(), table.warnings.end());

  table.columns.insert(table.columns.begin(), std::move(table.time));
  std::vector<std::size_t> order(table.lines.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::ranges::sort(order, {}, [&](std::size_t row) { return table.lines[row]; });
  std::vector<Factor> factors;
  for (std::size_t j = 0; j < entries.size(); ++j) {
    Factor& factor = factors.emplace_back(Factor{std::move(entries[j])});
    for (const std::size_t row : order) {
      if (!std::isnan(factor.levels.emplace_back(table.columns[j][row]))) continue;
      throw InputError(
          {file, table.lines[row]},
          fmt::format(
              "this row has no value for {}; fill it in, or start the line with # to leave it out",
              quote(factor.entry.key)));
    }
  }
  return factors;
}

}  // namespace saltus::study::sweep
