// The one file that knows the TOML library.
#include "study/toml.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "base/node.hpp"
#include "study/table/rows.hpp"

namespace saltus::study {
namespace {

constexpr int deepest = 32;
constexpr const char* too_deep = "tables are nested over 32 levels deep here; see docs/cases.md";

// The library limits brackets, but recurses without limit on the parts of a dotted key.
void refuse_long_keys(std::string_view text, const std::string& file) {
  int line = 1, points = 0;
  char open_quote = 0, last = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\n') {
      ++line;
      points = 0;
      open_quote = 0;
    } else if (open_quote != 0) {
      if (c == '\\' && open_quote == '"' && text.substr(i + 1, 1) != "\n") ++i;
      if (c == open_quote) open_quote = 0;
    } else if (c == '"' || c == '\'') {
      open_quote = c;
    } else if (c == '#') {
      open_quote = '\n';
    } else if (c == '.') {
      if (last != '.' && ++points > deepest) throw InputError({file, line}, too_deep);
    } else if (c == ' ' || c == '\t') {
      continue;
    } else if (std::string_view("=,+*/()").find(c) != std::string_view::npos ||
               (i > 0 && text[i - 1] == ' ' && last != '.')) {
      points = 0;
    }
    last = c;
  }
}

void convert(const toml::node& source, Node& node, int depth);

void convert_table(const toml::table& table, Node& node, int depth) {
  // The library sorts keys by name, but parameters should keep the user's order.
  std::vector<std::pair<const toml::key*, const toml::node*>> entries;
  for (const auto& [key, value] : table) entries.emplace_back(&key, &value);
  std::ranges::sort(entries, [](const auto& a, const auto& b) {
    return a.first->source().begin < b.first->source().begin;
  });
  for (const auto& [key, value] : entries) {
    Node& child = node.children.emplace_back();
    child.key = key->str();
    child.path = node.path.empty() ? child.key : node.path + "." + child.key;
    child.where = {node.where.file, static_cast<int>(key->source().begin.line)};
    convert(*value, child, depth + 1);
    child.implied = value->is_table() && !value->as_table()->is_inline() &&
                    !child.children.empty() && child.children[0].where.line == child.where.line;
  }
}

void convert(const toml::node& source, Node& node, int depth) {
  if (depth > deepest) node.fail(too_deep);
  if (const auto* table = source.as_table()) {
    convert_table(*table, node, depth);
  } else if (const auto* list = source.as_array()) {
    node.kind = Node::Kind::list;
    for (const toml::node& item : *list) {
      Node& child = node.children.emplace_back();
      child.path = fmt::format("{}[{}]", node.path, node.children.size() - 1);
      child.where = {node.where.file, static_cast<int>(item.source().begin.line)};
      convert(item, child, depth + 1);
    }
  } else if (const auto* text = source.as_string()) {
    node.kind = Node::Kind::text;
    node.text = text->get();
  } else if (const auto* integer = source.as_integer()) {
    node.kind = Node::Kind::integer;
    node.integer = integer->get();
    node.number = static_cast<double>(node.integer);
  } else if (const auto* real = source.as_floating_point()) {
    node.kind = Node::Kind::real;
    node.number = real->get();
  } else if (const auto* boolean = source.as_boolean()) {
    node.kind = Node::Kind::boolean;
    node.number = boolean->get() ? 1 : 0;
  } else {
    node.kind = Node::Kind::date;
    std::ostringstream written;
    source.visit([&](const auto& value) { written << value; });
    node.text = written.str();
  }
}

std::string_view remedy(std::string_view text, int number) {
  for (int i = 1; i < number && !text.empty(); ++i) {
    text.remove_prefix(std::min(first_line(text).size() + 1, text.size()));
  }
  const auto has = [line = first_line(text)](std::string_view part) {
    return line.find(part) != std::string_view::npos;
  };
  if (has("\u201C") || has("\u201D") || has("\u2018") || has("\u2019")) {
    return "use straight quotes (\"), not curly ones";
  }
  if (has("\u00A0")) return "replace the no-break spaces on this line with plain ones";
  if (has("\u2212")) return "write the minus sign as a hyphen (-)";
  if (has("\\")) return "write paths with / in place of \\";
  return "a case is TOML: each key once, text in quotes, numbers as in 0.5 or 1e-3";
}

}  // namespace

Node parse_toml(std::string_view text, const std::string& file) {
  Node root;
  root.where = {file};
  refuse_long_keys(text, file);
  try {
    convert_table(toml::parse(text), root, 0);
  } catch (const toml::parse_error& error) {
    const int line = static_cast<int>(error.source().begin.line);
    throw InputError({file, line}, fmt::format("{}; {}", error.description(), remedy(text, line)));
  }
  return root;
}

}  // namespace saltus::study
