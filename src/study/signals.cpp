#include "study/signals.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/suggest.hpp"
#include "base/words.hpp"
#include "study/profiles.hpp"
#include "study/table/source.hpp"

namespace saltus::study {
namespace {

march::Input make_input(const Signals& signals, std::size_t column, march::Hold hold) {
  const Table& table = signals.table;
  march::Input input{.name = signals.names[column], .hold = hold};
  int previous_line = 0;
  for (std::size_t row = 0; row < table.time.size(); ++row) {
    const double time = table.time[row];
    const double value = table.columns[column][row];
    if (std::isnan(value)) continue;
    const std::size_t count = input.time.size();
    if (count > 0 && input.time.back() == time) {
      if (input.value.back() == value) continue;
      // Two values at one time are a jump, if the order of the rows says which comes first.
      if (!table.was_sorted || (count > 1 && input.time[count - 2] == time)) {
        throw InputError(
            {table.file, table.lines[row]},
            fmt::format("the input {} has conflicting values at time {}: {} here and {} on line "
                        "{}; remove one, or for a jump give exactly two, in a table sorted by time",
                        quote(input.name), time, value, input.value.back(), previous_line));
      }
    }
    input.time.push_back(time);
    input.value.push_back(value);
    previous_line = table.lines[row];
  }
  return input;
}

// Loggers write these where a reading failed. One counts if it lies far from the rest.
void warn_of_marks(const Table& table, const std::vector<double>& column, const std::string& name,
                   std::vector<std::string>& warnings) {
  const auto is_mark = [](double value) {
    constexpr std::array marks{999.0,   999.9,    999.99, 9999.0, 9999.9,
                               99999.0, 999999.0, 9.9e37, 9.91e37};
    return std::ranges::find(marks, std::abs(value)) != marks.end();
  };
  double lowest = 0;
  double highest = 0;
  for (const double value : column) {
    if (is_mark(value)) continue;
    lowest = std::fmin(lowest, value);
    highest = std::fmax(highest, value);
  }
  const auto found = std::ranges::find_if(
      column, [&](double value) { return value < 2 * lowest || value > 2 * highest; });
  if (found == column.end()) return;
  warnings.push_back(fmt::format(
      "{0}:{1}: {2} in column {3} is used as a value; if it marks a failed reading, add the key "
      "missing = [{2}]",
      table.file, table.lines[static_cast<std::size_t>(found - column.begin())], *found,
      quote(name)));
}

// What the columns of a table may stand for.
struct Targets {
  std::string_view role;  ///< "output", "input" or "profile".
  std::vector<std::string> names;
  std::vector<std::string> profiles;  ///< These need a radius, as in "T_e(0.5)".
};

std::vector<std::string> visible(const std::vector<march::Variable>& variables) {
  std::vector<std::string> names;
  for (const march::Variable& variable : variables) {
    if (!variable.hidden) names.push_back(variable.name);
  }
  return names;
}

bool holds(const std::vector<std::string>& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

bool ends_in_radius(std::string_view name) {
  const std::size_t open = name.find('(');
  if (open == std::string_view::npos || !name.ends_with(')')) return false;
  const std::string text(trim(name.substr(open + 1, name.size() - open - 2)));
  double radius = -1;
  const char* end = text.data() + text.size();
  return std::from_chars(text.data(), end, radius).ptr == end && radius >= 0 && radius <= 1;
}

void require_target(const Node& entry, const Targets& targets) {
  if (holds(targets.names, entry.key)) return;
  const std::string stem(trim(entry.key.substr(0, entry.key.find('('))));
  if (holds(targets.profiles, stem)) {
    if (ends_in_radius(entry.key)) return;
    entry.fail(fmt::format(
        "{} is a profile; give a radius from 0 to 1, as in \"{}(0.5)\", or name the column of "
        "radii with the key 'radius'",
        quote(stem), stem));
  }
  const bool at_radius = stem != entry.key && !targets.profiles.empty();
  entry.fail(fmt::format(
      "the model has no {} {}; {}", at_radius ? "profile" : targets.role,
      quote(at_radius ? stem : entry.key),
      holds(targets.names, entry.text)
          ? fmt::format("the model's name comes first: {} = \"{}\"", entry.text, entry.key)
          : suggest_name(stem, at_radius ? targets.profiles : targets.names)));
}

// The radii were requested last.
void take_radii(const Node& key, Signals& signals) {
  Table& table = signals.table;
  signals.radii = std::move(table.columns.back());
  table.columns.pop_back();
  if (signals.radii.empty()) {
    key.fail(fmt::format("{} has no column {}; correct 'radius'", table.file, quote(key.text)));
  }
  if (std::ranges::all_of(table.columns, &std::vector<double>::empty)) {
    key.fail(
        fmt::format("no column of {} is named like a profile of the model; pair them with the "
                    "key 'columns', as in columns = {{ T_e = \"COLUMN\" }}",
                    table.file));
  }
}

// Reads the keys that [data] and [inputs] share.
Signals read_signals(const Node& section, const std::vector<std::string>& own_keys,
                     const Targets& targets, Files& files, std::vector<std::string>& warnings) {
  std::vector<std::string> keys =
      with_format_keys({"file", "time", "columns", "dates", "clock", "origin", "time_unit"});
  keys.insert(keys.end(), own_keys.begin(), own_keys.end());
  section.allow(keys);

  const std::vector<std::string>& known = targets.names;
  const std::string file = files.find(section.require("file", "\"table.csv\"")).string();
  auto [text, request] = open_table(section, file);
  std::vector<std::string> names;
  if (const Node* columns = section.find("columns")) {
    if (!columns->is_table() || columns->children.empty()) {
      columns->fail(
          fmt::format("{} must pair the model's {}s with columns, as in {{ {} = \"NAME\" }}",
                      quote(columns->path), targets.role, known.empty() ? "x" : known[0]));
    }
    for (const Node& entry : columns->entries()) {
      require_target(entry, targets);
      names.push_back(entry.key);
      request.columns.push_back(entry.as_text());
    }
  } else {
    names = request.columns = known;
    request.take_those_present = true;
  }
  const Node* radius = section.find("radius");
  if (radius != nullptr) request.columns.push_back(radius->as_text());

  Signals signals{read_table(text, file, request)};
  warnings.insert(warnings.end(), signals.table.warnings.begin(), signals.table.warnings.end());
  if (radius != nullptr) take_radii(*radius, signals);
  std::vector<std::vector<double>> columns;
  for (std::size_t i = 0; i < names.size(); ++i) {
    std::vector<double>& column = signals.table.columns[i];
    if (column.empty()) continue;
    if (std::ranges::all_of(column, [](double value) { return std::isnan(value); })) {
      warnings.push_back(
          fmt::format("{}: the column {} holds no values", file, quote(request.columns[i])));
      continue;
    }
    warn_of_marks(signals.table, column, request.columns[i], warnings);
    signals.names.push_back(names[i]);
    columns.push_back(std::move(column));
  }
  if (columns.empty()) {
    throw InputError({file}, "every cell of the columns in use is missing; fill in the values");
  }
  signals.table.columns = std::move(columns);
  return signals;
}

}  // namespace

Signals read_measured(const Node& section, const std::vector<std::string>& own_keys,
                      const march::Signature& model, Files& files,
                      std::vector<std::string>& warnings) {
  // Inputs are matched too, so that the column of an input u never stands in for an output U.
  Targets targets{"output", visible(model.outputs), profile_names(model)};
  if (targets.names.empty() && !model.arrays.empty()) {
    section.fail("the model has nothing to measure; add a point under [model.markers]");
  }
  if (const Node* radius = section.find("radius")) {
    if (targets.profiles.empty()) radius->fail("the model has no profiles; remove 'radius'");
    targets = {"profile", targets.profiles};
    std::erase(targets.names, radius->as_text());
  }
  Signals signals = read_signals(section, own_keys, targets, files, warnings);
  // An input compared with itself would count as perfect measurements, and shrink every error.
  for (const march::Variable& input : model.inputs) {
    const auto found = std::ranges::find(signals.names, input.name);
    if (found == signals.names.end()) continue;
    const Node* columns = section.find("columns");
    if (columns != nullptr || signals.names.size() == 1) {
      blame({columns != nullptr ? columns->find(input.name) : nullptr, &section})
          .fail(quote(input.name) +
                " is an input, which the model does not predict; give its column "
                "under [inputs], and name measured outputs in 'columns' here");
    }
    signals.table.columns.erase(signals.table.columns.begin() + (found - signals.names.begin()));
    signals.names.erase(found);
  }
  return signals;
}

Signals read_inputs(const Node& section, const march::Signature& model, Files& files,
                    std::vector<std::string>& warnings) {
  if (model.inputs.empty()) {
    const bool is_solid = !model.arrays.empty() && profile_names(model).empty();
    section.fail(fmt::format("the model has no inputs; {}, or remove this",
                             is_solid ? "give a named load or clamp the key input = true"
                                      : "declare one, as in 'input Real u;'"));
  }
  return read_signals(section, {"hold"}, {"input", visible(model.inputs)}, files, warnings);
}

std::vector<march::Input> make_inputs(const Node& section, const Signals& signals,
                                      const march::Signature& model) {
  const Node* hold = section.find("hold");
  const bool linear = hold != nullptr && hold->as_choice({"step", "linear"}) == 1;
  std::vector<march::Input> inputs;
  for (const march::Variable& variable : model.inputs) {
    const auto found = std::ranges::find(signals.names, variable.name);
    if (found == signals.names.end()) {
      blame({section.find("columns"), &section})
          .fail(fmt::format("the model's input {} gets no values from {}; name a column that "
                            "holds them, as in columns = {{ {} = \"NAME\" }}",
                            quote(variable.name), signals.table.file, variable.name));
    }
    inputs.push_back(make_input(signals, static_cast<std::size_t>(found - signals.names.begin()),
                                linear ? march::Hold::linear : march::Hold::step));
  }
  return inputs;
}

}  // namespace saltus::study
