#include "study/table/source.hpp"

#include <fmt/format.h>

#include <array>
#include <span>

#include "base/text_file.hpp"
#include "base/words.hpp"
#include "study/table/workbook.hpp"

namespace saltus::study {
namespace {

TableRequest read_format(const Node& section) {
  TableRequest request;
  if (const Node* time = section.find("time")) request.time = time->as_text();
  if (const Node* decimal = section.find("decimal")) {
    request.decimal = decimal->as_choice({".", ","}) == 0 ? '.' : ',';
  }
  if (const Node* dates = section.find("dates"))
    request.dates =
        static_cast<DateOrder>(dates->as_choice({"day_first", "month_first", "year_first"}));
  if (const Node* clock = section.find("clock"))
    request.clock = static_cast<ClockForm>(clock->as_choice({"hh:mm", "mm:ss"}));
  if (const Node* separator = section.find("separator")) {
    constexpr std::array separators{',', ';', '|', '\t', ' '};
    const bool blank = separator->text == "\t" || separator->text == " ";
    request.separator = blank ? separator->text[0]
                              : separators[separator->as_choice({",", ";", "|", "tab", "space"})];
  }
  if (const Node* missing = section.find("missing")) {
    const bool list = missing->kind == Node::Kind::list;
    for (const Node& mark : list ? std::span(missing->children) : std::span(missing, 1)) {
      request.missing.push_back(mark.is_number() ? fmt::format("{}", mark.number) : mark.as_text());
    }
  }
  return request;
}

Stamp read_stamp_key(const Node& key, const Node& section, Stamp::Kind kind) {
  const ClockForm form = read_format(section).clock.value_or(ClockForm::hours_minutes);
  auto stamp = read_stamp(trim(key.text), DateOrder::year_first, form);
  if (!stamp || stamp != read_stamp(trim(key.text), DateOrder::day_first, form))
    key.fail_type(R"(a time such as "2024-03-01 12:00:00")");
  if (stamp->kind == Stamp::Kind::clock && kind == Stamp::Kind::duration) stamp->kind = kind;
  return *stamp;
}

// The tables of an experiment share it.
const Node* shared_key(const Node* earlier, const Node& section, std::string_view name) {
  const Node* const key = section.find(name);
  if (earlier != nullptr && key != nullptr && key->text != earlier->text)
    key->fail(fmt::format("this differs from {}, but an experiment has one time; keep one of them",
                          earlier->path));
  return earlier != nullptr ? earlier : key;
}

}  // namespace

std::vector<std::string> with_format_keys(std::vector<std::string> keys) {
  keys.insert(keys.end(), {"decimal", "separator", "missing", "sheet"});
  return keys;
}

TableSource open_table(const Node& section, const std::filesystem::path& file) {
  TableSource source{read_bytes(file), read_format(section)};
  const Node* const sheet = section.find("sheet");
  if (source.text.starts_with("PK\x03\x04")) {
    source.request.separator = '\t';
    source.text =
        read_workbook(file, sheet != nullptr ? std::optional(sheet->as_text()) : std::nullopt,
                      source.request.decimal.value_or('.'));
  } else if (sheet != nullptr) {
    sheet->fail(fmt::format("{} is no .xlsx workbook; remove 'sheet'", file.string()));
  }
  source.text = decode_text(source.text, file.string());
  return source;
}

double Timeline::time_of(const Node& key, const Node& section) const {
  const Stamp stamp = read_stamp_key(key, section, origin.kind);
  if (stamp.kind != origin.kind)
    key.fail(
        fmt::format("the table has {}; write this alike, or as a number", describe(origin.kind)));
  return time_of(stamp);
}

std::optional<Timeline> count_from_origin(const std::vector<std::pair<const Node*, Table*>>& tables,
                                          std::vector<std::string>& warnings) {
  const Node *origin_key = nullptr, *unit_key = nullptr;
  std::optional<Stamp> origin;
  for (const auto& [section, table] : tables) {
    origin_key = shared_key(origin_key, *section, "origin");
    unit_key = shared_key(unit_key, *section, "time_unit");
    if (!table->stamps.empty())
      origin = std::min(origin.value_or(table->stamps[0]), table->stamps[0]);
  }
  if (!origin) {
    if (origin_key == nullptr && unit_key == nullptr) return std::nullopt;
    blame({origin_key, unit_key})
        .fail(
            "this is for dates and clock times, but the table's times are numbers, which are taken "
            "as they are; remove it");
  }
  if (origin_key != nullptr) {
    origin = read_stamp_key(*origin_key, *tables[0].first, origin->kind);
  } else if (origin->kind == Stamp::Kind::duration) {
    origin = Stamp{origin->kind};
  } else if (origin->kind == Stamp::Kind::clock && origin != Stamp{}) {
    warnings.push_back(fmt::format(
        "{}: the earliest clock time is taken for time 0; set 'origin' to it if that is right, or "
        "origin = \"0:00\" if the times are elapsed ones",
        tables[0].second->file));
  }
  constexpr std::array units{1.0, 60.0, 3600.0, 86400.0};
  const Timeline timeline{
      *origin, units[unit_key != nullptr ? unit_key->as_choice({"s", "min", "h", "d"}) : 0]};
  for (const auto& [section, table] : tables) {
    if (table->stamps.empty() && origin_key == nullptr && origin->kind != Stamp::Kind::duration)
      section->fail(fmt::format(
          "the times of {} are numbers, but another table of the experiment has {}; say which of "
          "those is time 0 with the key 'origin'",
          table->file, describe(origin->kind)));
    if (!table->stamps.empty() && table->stamps[0].kind != origin->kind)
      blame({origin_key, section})
          .fail(fmt::format("the {} of {} cannot be set against {}; write them all alike",
                            describe(table->stamps[0].kind), table->file, describe(origin->kind)));
    for (std::size_t row = 0; row < table->stamps.size(); ++row)
      table->time[row] = timeline.time_of(table->stamps[row]);
  }
  return timeline;
}

}  // namespace saltus::study
