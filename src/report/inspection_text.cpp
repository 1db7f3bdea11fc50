#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <unordered_map>

#include "report/format.hpp"
#include "report/inspection.hpp"
#include "report/table.hpp"

namespace saltus::report {
namespace {

using Cells = std::vector<std::string>;
using enum Column::Kind;

constexpr std::size_t most_listed = 30;

std::string clipped(const std::string& words, std::size_t longest = 60) {
  if (words.size() <= longest) return words;
  while ((static_cast<unsigned char>(words[longest]) & 0xC0U) == 0x80U) --longest;
  return words.substr(0, longest) + "...";
}

// "wall[2].T[1,3]" gives "wall[*].T[*]".
std::string family_name(const std::string& element) {
  std::string result;
  bool inside = false;
  for (const char c : element) {
    if (!inside) result += c == '[' ? "[*]" : std::string(1, c);
    inside = c == '[' || (inside && c != ']');
  }
  return result;
}

// If the rows do not fit, each array takes one, which says where its elements differ.
std::vector<Cells> gathered(std::vector<Cells> rows, std::size_t limit) {
  if (rows.size() <= limit) return rows;
  std::vector<Cells> result;
  std::vector<std::size_t> counts;
  std::unordered_map<std::string, std::size_t> places;
  for (Cells& row : rows) {
    const auto [place, is_new] = places.emplace(family_name(row[0]), result.size());
    if (is_new) {
      result.push_back(std::move(row));
      counts.push_back(1);
      continue;
    }
    Cells& shared = result[place->second];
    shared[0] = fmt::format("{} ({})", place->first, ++counts[place->second]);
    for (std::size_t c = 1; c < row.size(); ++c) {
      if (shared[c] != row[c]) shared[c] = "varies";
    }
  }
  return result;
}

std::string section(const std::string& title, std::vector<Column> columns, std::vector<Cells> rows,
                    std::size_t limit = most_listed) {
  if (rows.empty()) return fmt::format("\n{}: none\n", title);
  const std::string heading = fmt::format("\n{}: {}\n", title, rows.size());
  Table table{std::move(columns), gathered(std::move(rows), limit)};
  const std::size_t more = table.rows.size() - std::min(table.rows.size(), limit);
  table.rows.resize(table.rows.size() - more);
  return heading + table.text() +
         (more > 0 ? fmt::format("  ... {} with --json\n", counted(more, "more row")) : "");
}

std::string shown(std::optional<double> value) {
  return value && std::isfinite(*value) ? report::number(*value) : "";
}

std::string place_of(Location where) {
  where.file = std::filesystem::path(where.file).filename().string();
  return to_string(where);
}

std::string parameter_sections(const Inspection& inspection) {
  std::vector<Cells> free, others;
  std::vector<Inspection::Parameter> parameters = inspection.parameters;
  std::ranges::stable_sort(parameters, std::greater(), [](const auto& each) {
    return std::pair(each.is_free, each.can_set.value_or(false));
  });
  for (const Inspection::Parameter& each : parameters) {
    const march::Parameter& p = each.declared;
    std::string value = p.value                                  ? shown(p.value)
                        : each.can_set == true && !each.is_bound ? "none"
                                                                 : "";
    if (p.value && each.type == "Boolean") value = *p.value != 0 ? "true" : "false";
    if (each.can_free == true) {
      free.push_back({p.name, value, p.unit, shown(p.min), shown(p.max), each.is_free ? "free" : "",
                      clipped(p.description)});
    } else {
      const char* can_set = !each.can_set ? "perhaps" : *each.can_set ? "yes" : "no";
      others.push_back({p.name, value, p.unit, can_set, clipped(each.reason, 100)});
    }
  }
  return section("Parameters that can be free",
                 {{"Name", name},
                  {"Value"},
                  {"Unit", text},
                  {"Min"},
                  {"Max"},
                  {"Case", text},
                  {"Description", text}},
                 std::move(free), 2 * most_listed) +
         (others.empty() ? ""
                         : section("Other parameters",
                                   {{"Name", name},
                                    {"Value"},
                                    {"Unit", text},
                                    {"Can be set", text},
                                    {"Cannot be free, as it", text}},
                                   std::move(others)));
}

std::string variable_section(const std::string& title,
                             const std::vector<march::Variable>& variables) {
  std::vector<Cells> rows;
  for (const march::Variable& each : variables) {
    if (!each.hidden) rows.push_back({each.name, each.unit, clipped(each.description)});
  }
  return section(title, {{"Name", name}, {"Unit", text}, {"Description", text}}, std::move(rows));
}

std::string structure_sections(const Inspection::Structure& structure) {
  std::vector<Cells> states, loops, events;
  for (const auto& [variable, start] : structure.states) {
    states.push_back({variable.name, shown(start), variable.unit, clipped(variable.description)});
  }
  for (const Inspection::Loop& loop : structure.loops) {
    loops.push_back({clipped(fmt::format("{}", fmt::join(loop.unknowns, ", "))),
                     std::to_string(loop.unknowns.size()), std::to_string(loop.iterated),
                     loop.linear ? "linear" : "nonlinear", place_of(loop.where)});
  }
  for (const Inspection::Event& event : structure.events) {
    events.push_back({clipped(event.condition, 80), event.timed ? "time" : "state",
                      event.count > 1 ? std::to_string(event.count) : "", place_of(event.where)});
  }
  std::string out =
      section("States", {{"Name", name}, {"Start"}, {"Unit", text}, {"Description", text}},
              std::move(states)) +
      section("Algebraic loops",
              {{"Unknowns", name}, {"Size"}, {"Iterated"}, {"Kind", text}, {"Where", text}},
              std::move(loops)) +
      section("Events", {{"Condition", name}, {"Kind", text}, {"Copies"}, {"Where", text}},
              std::move(events));
  if (structure.states.empty()) return out;
  out += fmt::format("\nJacobian: {0} by {0}, {1}", structure.states.size(),
                     structure.nonzeros ? counted(*structure.nonzeros, "nonzero") : "dense");
  if (structure.colours) out += ", " + counted(*structure.colours, "colour");
  return out + "\n";
}

}  // namespace

std::string to_text(const Inspection& inspection) {
  const march::Signature& model = inspection.signature;
  std::string out =
      printable(model.name + (model.description.empty() ? "" : ": ") + model.description);
  out +=
      fmt::format("\n  A {} model", inspection.kind == "modelica" ? "Modelica" : inspection.kind);
  if (const auto& structure = inspection.structure) {
    out += fmt::format(" with {}, {} of them discrete", counted(structure->unknowns, "unknown"),
                       structure->discrete.size());
  }
  if (model.stop)
    out += fmt::format(", from time {} to {}", shown(model.start.value_or(0)), shown(model.stop));
  out += "\n";
  if (!inspection.flat_file.empty())
    out += "  Flat form: " + printable(inspection.flat_file) + "\n";
  out += parameter_sections(inspection) + variable_section("Inputs", model.inputs);
  out += inspection.structure ? structure_sections(*inspection.structure)
                              : variable_section("Outputs", model.outputs);
  std::vector<march::Variable> profiles;
  profiles.reserve(model.arrays.size());
  for (const march::ArrayOutput& array : model.arrays) profiles.push_back({array.name, array.unit});
  if (!profiles.empty()) out += variable_section("Profiles", profiles);
  if (!inspection.starter.empty()) out += "\nStarter case: " + printable(inspection.starter) + "\n";
  return out;
}

}  // namespace saltus::report
