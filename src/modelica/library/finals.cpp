#include "modelica/library/finals.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/words.hpp"
#include "modelica/library/flatten.hpp"
#include "modelica/token_stream.hpp"

namespace saltus::modelica {
namespace {

constexpr std::string_view final_heading = "\n// Final, or replaced by their values:\n";

// Takes all up to the first of `stops` that stands outside brackets and quotes.
std::string_view take_part(std::string_view& text, std::string_view stops) {
  text = trim(text);
  std::size_t end = 0;
  char open_quote = 0;
  for (int depth = 0; end < text.size(); ++end) {
    const char c = text[end];
    if (open_quote != 0) {
      if (c == '\\') ++end;
      if (c == open_quote) open_quote = 0;
    } else if (depth == 0 && stops.find(c) != stops.npos) {
      break;
    } else if (c == '"' || c == '\'') {
      open_quote = c;
    } else {
      depth += c == '(' || c == '[' ? 1 : c == ')' || c == ']' ? -1 : 0;
    }
  }
  const std::string_view part = text.substr(0, end);
  text.remove_prefix(part.size());
  return part;
}

bool is_literal(const FinalParameter& parameter) {
  const std::string_view value = parameter.value;
  if (value.empty() || value.find('\t') != value.npos) return false;
  if (parameter.type == "String") return value.starts_with('"') && value.ends_with('"');
  if (parameter.type == "Boolean") return value == "true" || value == "false";
  if (parameter.type == "Real" || parameter.type == "Integer") {
    return is_digit(value.back()) && value.find_first_not_of("0123456789+-.eE") == value.npos;
  }
  return std::ranges::count(parameter.literals(), value.substr(value.rfind('.') + 1)) > 0;
}

}  // namespace

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

std::vector<std::string_view> FinalParameter::literals() const {
  std::vector<std::string_view> result;
  for (auto rest = type.substr(std::min(type.find('('), type.size())); rest.size() > 1;) {
    rest.remove_prefix(1);
    result.push_back(take_part(rest, ",)"));
  }
  return result;
}

// From lines such as: protected final parameter enumeration(a, b) x.y[1](min = 0) = T.a "Text";
std::string list_finals(std::string_view ordinary) {
  constexpr std::string_view prefix = "final parameter ";
  std::string list(final_heading);
  while (!ordinary.empty()) {
    std::string_view line = take_line(ordinary);
    const std::size_t at = line.substr(0, line.find('"')).find(prefix);
    if (at == line.npos) continue;
    line.remove_prefix(at + prefix.size());
    FinalParameter parameter;
    do {
      parameter.type = take_part(line, " ");
    } while (parameter.type == "input" || parameter.type == "output");
    std::string name(take_part(line, " (;"));
    for (std::size_t gap = 0; (gap = name.find(", ", gap)) != name.npos;) name.erase(gap + 1, 1);
    if (line.starts_with('(')) take_part(line, " ;");
    if (take_part(line, " ;") == "=") parameter.value = take_part(line, " ;");
    line = trim(line);
    const bool is_whole = line.starts_with(';') || line.starts_with('"');
    list += fmt::format("// {}\t{}\t{}\n", name, parameter.type,
                        is_whole && is_literal(parameter) ? parameter.value : "");
  }
  return list.append(end_of_finals);
}

std::vector<FinalParameter> read_finals(std::string_view flat) {
  std::vector<FinalParameter> finals;
  const std::size_t at = flat.rfind(final_heading);
  if (at == flat.npos) return finals;
  for (flat.remove_prefix(at + final_heading.size());
       flat.starts_with("// ") && flat != end_of_finals;) {
    std::string_view line = take_line(flat).substr(3);
    FinalParameter& parameter = finals.emplace_back();
    for (std::string_view* field : {&parameter.name, &parameter.type, &parameter.value}) {
      *field = line.substr(0, line.find('\t'));
      line.remove_prefix(std::min(field->size() + 1, line.size()));
    }
  }
  return finals;
}

std::optional<std::unordered_set<std::string_view>> read_final_names(std::string_view text) {
  if (!is_base_modelica(text) || text.rfind(final_heading) == text.npos) return std::nullopt;
  std::unordered_set<std::string_view> names;
  // An array is final as a whole, however its elements are spelt.
  for (const FinalParameter& each : read_finals(text)) {
    names.insert(each.name.ends_with(']') ? each.name.substr(0, each.name.rfind('[')) : each.name);
  }
  return names;
}

}  // namespace saltus::modelica
