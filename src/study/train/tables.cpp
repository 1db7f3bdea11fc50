#include "study/train/tables.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/words.hpp"
#include "report/cells.hpp"
#include "study/table/source.hpp"
#include "study/train/netcdf_columns.hpp"

namespace saltus::study::train {
namespace {

std::vector<std::string> names_of(const surrogate::Surrogate& surrogate) {
  std::vector<std::string> names;
  names.reserve(surrogate.inputs.size());
  for (const surrogate::Input& input : surrogate.inputs) names.push_back(input.name);
  for (const surrogate::Output& output : surrogate.outputs) names.push_back(output.label());
  return names;
}

std::vector<std::string> slope_names(const surrogate::Surrogate& surrogate) {
  std::vector<std::string> names;
  for (const surrogate::Output& output : surrogate.outputs) {
    for (const surrogate::Input& input : surrogate.inputs)
      names.push_back(fmt::format("d{}/d{}", output.label(), input.name));
  }
  return names;
}

// Of a heading such as "speed [m/s]".
std::string unit_in(const std::string& heading, const std::string& name) {
  const std::size_t open = heading.rfind(heading.ends_with(']') ? '[' : '(');
  if (heading == name || open == std::string::npos ||
      !(heading.ends_with(']') || heading.ends_with(')')) || open < name.size())
    return {};
  return heading.substr(open + 1, heading.size() - open - 2);
}

Columns read_text(const Node& section, const std::string& file,
                  const std::vector<std::string>& names, std::size_t required,
                  std::vector<std::string>& warnings) {
  auto [text, request] = open_table(section, file);
  request.time = names[0];
  request.columns.assign(names.begin() + 1, names.begin() + static_cast<std::ptrdiff_t>(required));
  request.is_timeless = request.has_gaps = true;
  Table table = read_table(text, file, request);
  if (names.size() > required) {
    request.columns.assign(names.begin() + 1, names.end());
    request.take_those_present = true;
    table = read_table(text, file, request);
  }
  warnings.insert(warnings.end(), table.warnings.begin(), table.warnings.end());
  Columns columns{std::move(table.columns), {}, std::move(table.lines)};
  columns.values.insert(columns.values.begin(), std::move(table.time));
  for (std::size_t k = 0; k < required; ++k)
    columns.units.push_back(unit_in(table.headings[k], names[k]));
  return columns;
}

}  // namespace

SampleFile read_samples(const Node& table, Files& files, surrogate::Surrogate& surrogate,
                        bool with_slopes, std::vector<std::string>& warnings) {
  const std::filesystem::path file = files.find(table.require("file", "\"samples.csv\""));
  std::vector<std::string> names = names_of(surrogate);
  const std::size_t n = surrogate.inputs.size(), required = names.size();
  if (with_slopes) std::ranges::move(slope_names(surrogate), std::back_inserter(names));
  const Columns columns = is_netcdf(file)
                              ? read_netcdf_columns(file, names, required)
                              : read_text(table, file.string(), names, required, warnings);
  if (with_slopes &&
      std::ranges::all_of(std::span(columns.values).subspan(required), &std::vector<double>::empty))
    table.find("derivatives")
        ->fail(fmt::format("{} has no column of derivatives; add ones such as {}, or remove this",
                           file.string(), quote(names[required])));
  for (std::size_t k = 0; k < required; ++k) {
    std::string& unit = k < n ? surrogate.inputs[k].unit : surrogate.outputs[k - n].unit;
    if (unit.empty()) unit = columns.units[k];
    if (!columns.units[k].empty() && unit != columns.units[k])
      warnings.push_back(fmt::format("{} has {} in {}, which is taken as {} without conversion",
                                     file.string(), quote(names[k]), quote(columns.units[k]),
                                     quote(unit)));
  }

  constexpr std::size_t most_named = 8;
  SampleFile result{{n, required - n}};
  std::vector<std::string> named;
  for (std::size_t row = 0; row < columns.values[0].size(); ++row) {
    std::size_t bad = 0;
    while (bad < required && std::isfinite(columns.values[bad][row])) ++bad;
    if (bad < required && ++result.left_out <= most_named)
      named.push_back(fmt::format("{} {} ({})", columns.lines.empty() ? "index" : "line",
                                  columns.lines.empty() ? row : columns.lines[row], names[bad]));
    for (std::size_t k = 0; k < names.size() && bad == required; ++k) {
      const double value = columns.values[k].empty() || !std::isfinite(columns.values[k][row])
                               ? NAN
                               : columns.values[k][row];
      (k < n          ? result.samples.x
       : k < required ? result.samples.y
                      : result.samples.slopes)
          .push_back(value);
    }
  }
  if (result.left_out > 0) {
    warnings.push_back(
        fmt::format("{}: {} of {} rows are left out, since a value is missing or not finite: {}{}",
                    file.string(), result.left_out, columns.values[0].size(),
                    fmt::join(named, ", "), result.left_out > most_named ? ", and more" : ""));
  }
  return result;
}

std::string to_csv(const surrogate::Samples& samples, const surrogate::Surrogate& surrogate) {
  std::vector<std::string> names = names_of(surrogate);
  if (!samples.slopes.empty()) std::ranges::move(slope_names(surrogate), std::back_inserter(names));
  std::string out;
  for (const std::string& name : names) out += report::quote(report::inert(name)) + ',';
  for (std::size_t row = 0; row < samples.size(); ++row) {
    out.back() = '\n';
    for (const std::vector<double>* part : {&samples.x, &samples.y, &samples.slopes}) {
      const std::size_t width = part->size() / samples.size();
      for (const double value : std::span(*part).subspan(row * width, width)) {
        report::append(out, value);
        out += ',';
      }
    }
  }
  out.back() = '\n';
  return out;
}

}  // namespace saltus::study::train
