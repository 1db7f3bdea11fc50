#include "study/table/workbook.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <chrono>
#include <cmath>

#include "base/suggest.hpp"
#include "base/words.hpp"
#include "fmi/archive.hpp"
#include "fmi/xml.hpp"

namespace saltus::study {
namespace {

using fmi::child;
using fmi::children;
using pugi::xml_node;

constexpr std::size_t most_rows = 1U << 20U, most_columns = 1U << 14U;  // Excel's own.
constexpr std::size_t most_bytes = 1U << 28U;

// A date is a number of days, which only its style tells from others.
enum class Style { number, date, clock, duration };

Style style_of(std::string_view code) {
  std::string letters;
  for (std::size_t at = 0; at < code.size(); ++at) {
    const char c = code[at];
    if (c == '"' || c == '[') {
      const std::size_t end = std::min(code.find(c == '"' ? '"' : ']', at + 1), code.size());
      const std::string inside = fold(code.substr(at + 1, end - at - 1));
      if (c == '[' && !inside.empty() && inside.find_first_not_of("hms") == std::string::npos)
        return Style::duration;
      at = end;
    } else if (c == '\\' || c == '_' || c == '*') {
      ++at;
    } else {
      letters += c;
    }
  }
  if (letters.find_first_of("ydYD") != std::string::npos) return Style::date;
  if (letters.find_first_of("hH") != std::string::npos) return Style::clock;
  return letters.find_first_of("sS") != std::string::npos ? Style::duration : Style::number;
}

Style built_in_style(unsigned id) {
  const auto is_within = [&](unsigned low, unsigned high) { return id >= low && id <= high; };
  if (is_within(18, 21)) return Style::clock;
  if (is_within(45, 47)) return Style::duration;
  return is_within(14, 22) || is_within(27, 36) || is_within(50, 58) ? Style::date : Style::number;
}

// Formatted text comes in runs. Phonetic hints are left out.
std::string text_of(xml_node item) {
  std::string text = child(item, "t").text().get();
  for (const xml_node run : children(item, "r")) text += child(run, "t").text().get();
  return text;
}

std::string as_cell(std::string text) {
  std::ranges::replace_if(text, [](char c) { return c == '\t' || c == '\n' || c == '\r'; }, ' ');
  if (!trim(text).starts_with('"')) return text;
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

class Workbook {
 public:
  Workbook(const std::filesystem::path& file, char decimal)
      : files_(file, file.string(),
               [](const std::string& name) {
                 return name.ends_with(".xml") || name.ends_with(".rels");
               }),
        decimal_(decimal) {
    if (!std::filesystem::exists(files_.folder() / "xl/workbook.xml"))
      fail(0, "this archive is no Excel workbook; save the table as .xlsx or CSV");
    const fmi::Xml links = open("_rels/workbook.xml.rels", "Relationships");
    std::map<std::string, std::string> parts;
    for (const xml_node link : children(links.root())) {
      const std::string type = links.text(link, "Type"), target = links.text(link, "Target");
      if (type.ends_with("/worksheet")) parts[links.text(link, "Id")] = target;
      if (type.ends_with("/styles")) read_styles(open(target, "styleSheet").root());
      if (type.ends_with("/sharedStrings")) read_strings(open(target, "sst").root());
    }
    const fmi::Xml book = open("workbook.xml", "workbook");
    is_from_1904_ = fmi::flag(child(book.root(), "workbookPr"), "date1904");
    wants_computing_ = fmi::flag(child(book.root(), "calcPr"), "fullCalcOnLoad");
    for (const xml_node sheet : children(child(book.root(), "sheets"))) {
      const auto part = parts.find(sheet
                                       .find_attribute([](pugi::xml_attribute each) {
                                         return std::string_view(each.name()).ends_with(":id");
                                       })
                                       .value());
      const std::string_view state = sheet.attribute("state").as_string("visible");
      if (part == parts.end()) continue;
      sheets_.push_back({book.text(sheet, "name"), part->second, state == "visible"});
      parts.erase(part);
    }
  }

  std::string read(const std::optional<std::string>& wanted) const {
    std::vector<std::string> names, filled;
    std::string found;
    for (const Sheet& sheet : sheets_) {
      names.push_back(sheet.name);
      if (wanted && fold(sheet.name) == fold(*wanted)) return text_of_sheet(sheet);
      if (wanted || !sheet.is_visible) continue;
      std::string text = text_of_sheet(sheet);
      const bool counts = has_number(text);
      if (counts) filled.push_back(sheet.name);
      if (counts || found.empty()) found = std::move(text);
    }
    if (wanted)
      fail(0,
           fmt::format("there is no sheet {}; {}", quote(*wanted), suggest_name(*wanted, names)));
    if (filled.size() > 1)
      fail(0, "several sheets hold numbers; name one with the key 'sheet': " +
                  suggest_name("", filled));
    return found;
  }

 private:
  struct Sheet {
    std::string name, part;
    bool is_visible;
  };

  // Whether a cell may be a number or a date. A sheet of notes has none.
  static bool has_number(std::string_view text) {
    bool is_first = true;
    for (const char c : text) {
      if (is_first && is_digit(c)) return true;
      is_first = c == '\t' || c == '\n' || (is_first && std::string_view("\" +-.,").find(c) < 6);
    }
    return false;
  }

  [[noreturn]] void fail(std::size_t row, const std::string& message) const {
    throw InputError({files_.label(), static_cast<int>(row)}, message);
  }
  void require(bool holds, std::size_t row) const {
    if (!holds) fail(row, "the workbook is damaged; open it in a spreadsheet and save it again");
  }

  fmi::Xml open(const std::string& target, std::string_view root) const {
    const std::string name = target.starts_with('/') ? target.substr(1) : "xl/" + target;
    return {files_.find(name), files_.label() + "/" + name, root};
  }

  void read_strings(xml_node list) {
    for (const xml_node item : children(list, "si")) strings_.push_back(as_cell(text_of(item)));
  }

  void read_styles(xml_node list) {
    std::map<unsigned, Style> own;
    for (const xml_node format : children(child(list, "numFmts")))
      own[format.attribute("numFmtId").as_uint()] =
          style_of(format.attribute("formatCode").value());
    for (const xml_node format : children(child(list, "cellXfs"))) {
      const unsigned id = format.attribute("numFmtId").as_uint();
      styles_.push_back(own.contains(id) ? own[id] : built_in_style(id));
    }
  }

  // The fifteen digits that some programs store resolve a date to 9 microseconds.
  std::string stamp_of(double days, Style style) const {
    const std::int64_t per_second = days < 100 ? 1'000'000 : 10'000, per_day = 86'400 * per_second;
    std::int64_t ticks = std::llround(days * static_cast<double>(per_day));
    // A date may be shown as its time alone, and no experiment takes decades.
    std::string text = style == Style::duration ? "0 days " : "";
    if (style == Style::date || days > 10'000) {
      using namespace std::chrono;
      // Excel counts a 29 February in 1900.
      const sys_days zero =
          is_from_1904_ ? year(1904) / 1 / 1 : year(1899) / 12 / (days < 60 ? 31 : 30);
      const year_month_day date = zero + std::chrono::days(ticks / per_day);
      text = fmt::format("{}-{:02}-{:02} ", static_cast<int>(date.year()),
                         static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
      ticks %= per_day;
    }
    const std::int64_t seconds = ticks / per_second;
    text += fmt::format("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    const std::int64_t micros = ticks % per_second * (1'000'000 / per_second);
    return micros == 0 ? text : fmt::format("{}.{:06}", text, micros);
  }

  std::string text_of_cell(xml_node cell, std::size_t row, bool is_computed) const {
    const std::string_view type = cell.attribute("t").as_string("n");
    if (type == "inlineStr") return as_cell(text_of(child(cell, "is")));
    std::string text = child(cell, "v").text().get();
    // A formula that no spreadsheet has computed must not pass for an empty cell.
    if (const xml_node formula = child(cell, "f");
        !formula.empty() && (!is_computed || (text.empty() && type != "str")))
      return as_cell(fmt::format("={}", formula.text().as_string("...")));
    if (text.empty()) return text;
    if (type != "n" && type != "s") return as_cell(text);
    double number = 0;
    const char* const end = text.data() + text.size();
    if (std::from_chars(text.data(), end, number).ptr != end) return as_cell(text);
    if (type == "s") {
      require(number >= 0 && number < static_cast<double>(strings_.size()), row);
      return strings_[static_cast<std::size_t>(number)];
    }
    const unsigned style = cell.attribute("s").as_uint();
    if (style < styles_.size() && styles_[style] != Style::number && number >= 0 && number < 2.9e6)
      return stamp_of(number, styles_[style]);
    // Three decimals could pass for thousands.
    if (text.size() > 4 && text.find_last_not_of("0123456789") == text.size() - 4 &&
        text[text.size() - 4] == '.')
      text += '0';
    std::ranges::replace(text, '.', decimal_);
    return text;
  }

  // Of a place such as "AB12", counted from 1.
  std::size_t column_of(std::string_view place, std::size_t row) const {
    std::size_t column = 0;
    for (; !place.empty() && !is_digit(place[0]); place.remove_prefix(1)) {
      require(place[0] >= 'A' && place[0] <= 'Z' && column <= most_columns, row);
      column = 26 * column + static_cast<std::size_t>(place[0] - 'A' + 1);
    }
    return column;
  }

  std::string text_of_sheet(const Sheet& sheet) const {
    const fmi::Xml xml = open(sheet.part, "worksheet");
    // Some libraries store 0 for every formula, and ask the spreadsheet to compute them.
    const bool is_computed =
        !wants_computing_ ||
        !xml.root()
             .find_node([](xml_node cell) {
               return !child(cell, "f").empty() && child(cell, "v").text().as_double() != 0;
             })
             .empty();
    std::vector<std::pair<std::string, std::size_t>> lines;  // With their tabs.
    std::size_t most_tabs = 0, bytes = 0;
    for (const xml_node row : children(child(xml.root(), "sheetData"), "row")) {
      const std::size_t number = row.attribute("r").as_ullong(lines.size() + 1);
      require(number > lines.size() && number <= most_rows, lines.size());
      lines.resize(number);
      auto& [line, tabs] = lines.back();
      std::size_t column = 0;
      for (const xml_node cell : children(row, "c")) {
        const std::size_t place = cell.attribute("r").empty()
                                      ? column + 1
                                      : column_of(cell.attribute("r").value(), number);
        require(place > column && place <= most_columns, number);
        column = place;
        const std::string text = text_of_cell(cell, number, is_computed);
        if (text.empty()) continue;
        line.append(column - 1 - tabs, '\t') += text;
        most_tabs = std::max(most_tabs, tabs = column - 1);
        bytes += text.size();
        if (bytes + most_tabs * number > most_bytes)
          fail(number,
               "the sheet is over 256 MiB as text; keep only what is needed, or save it as CSV");
      }
    }
    std::string text;
    for (const auto& [line, tabs] : lines)
      text.append(line).append(line.empty() ? 0 : most_tabs - tabs, '\t') += '\n';
    return bytes == 0 ? "" : text;
  }

  const fmi::Unpacked files_;
  const char decimal_;
  bool is_from_1904_ = false, wants_computing_ = false;
  std::vector<std::string> strings_;
  std::vector<Style> styles_;
  std::vector<Sheet> sheets_;
};

}  // namespace

std::string read_workbook(const std::filesystem::path& file,
                          const std::optional<std::string>& sheet, char decimal) {
  return Workbook(file, decimal).read(sheet);
}

}  // namespace saltus::study
