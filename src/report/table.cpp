#include "report/table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "report/format.hpp"

namespace saltus::report {
namespace {

std::vector<std::size_t> used_columns(const Table& table) {
  std::vector<std::size_t> used;
  for (std::size_t c = 0; c < table.columns.size(); ++c) {
    const auto filled = [c](const auto& row) { return !row[c].empty(); };
    if (std::ranges::any_of(table.rows, filled)) used.push_back(c);
  }
  return used;
}

std::string_view css_class(const Column& column) {
  constexpr std::array names{"name", "number", "text", "alert"};
  return names.at(static_cast<std::size_t>(column.kind));
}

}  // namespace

void Table::add(std::size_t limit, std::vector<std::string> row) {
  if (rows.size() < limit) {
    rows.push_back(std::move(row));
  } else {
    ++left_out;
  }
}

std::string Table::text() const {
  if (rows.empty()) return {};
  std::vector<std::string> lines(rows.size() + 1);
  for (const std::size_t c : used_columns(*this)) {
    std::vector<std::string> cells{printable(columns[c].title)};
    for (const auto& row : rows) cells.push_back(printable(row[c]));
    std::size_t width = 0;
    for (const std::string& cell : cells) width = std::max(width, character_count(cell));
    for (std::size_t i = 0; i < lines.size(); ++i) {
      const std::string padding(width - character_count(cells[i]), ' ');
      const bool right = columns[c].kind == Column::Kind::number;
      lines[i] += "  " + (right ? padding + cells[i] : cells[i] + padding);
    }
  }
  std::string out;
  for (const std::string& line : lines) {
    out += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  if (left_out > 0) out += fmt::format("  ... {} in result.json\n", counted(left_out, "more row"));
  return out;
}

std::string Table::html() const {
  if (rows.empty()) return {};
  const std::vector<std::size_t> used = used_columns(*this);
  std::string out = "<div class='scroll'><table><thead><tr>";
  for (const std::size_t c : used) {
    out +=
        fmt::format("<th class='{}'>{}</th>", css_class(columns[c]), escape_html(columns[c].title));
  }
  out += "</tr></thead><tbody>\n";
  for (const auto& row : rows) {
    out += "<tr>";
    for (const std::size_t c : used) {
      out += fmt::format("<td class='{}'>{}</td>", css_class(columns[c]), escape_html(row[c]));
    }
    out += "</tr>\n";
  }
  out += "</tbody></table></div>\n";
  if (left_out > 0) {
    out += fmt::format("<p class='note'>Left out: {}. See result.json.</p>\n",
                       counted(left_out, "more row"));
  }
  return out;
}

}  // namespace saltus::report
