// --set KEY=VALUE
#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/node.hpp"
#include "base/words.hpp"
#include "study/parameters.hpp"
#include "study/table/numeral.hpp"
#include "study/toml.hpp"

namespace saltus::study {
namespace {

constexpr std::size_t none = std::string_view::npos;

// Takes the key's parts off the front of `text`, and the "=" after them.
std::vector<std::string> take_key(std::string_view& text, const Location& where) {
  const auto malformed = [&] {
    return InputError(where,
                      "this is not KEY=VALUE; write, for example, time.rtol=1e-10, "
                      "parameters.k=2 or data[0].sigma=0.5");
  };
  constexpr std::size_t most_parts = 32;
  std::vector<std::string> parts;
  for (char before = '.'; before != '=';) {
    text = trim(text);
    const bool quoted = text.starts_with('"') || text.starts_with('\'');
    const std::size_t end = quoted ? text.find(text[0], 1) : text.find_first_of(".[]=");
    if (end == none) throw malformed();
    parts.emplace_back(quoted ? text.substr(1, end - 1) : trim(text.substr(0, end)));
    text = trim(text.substr(quoted ? end + 1 : end));
    if (before == '[') {
      if (!text.starts_with(']')) throw malformed();
      text = trim(text.substr(1));
    }
    if (parts.back().empty() || parts.size() > most_parts || text.find_first_of(".[=") != 0) {
      throw malformed();
    }
    // The index in a parameter's name is part of that name.
    if (before == '[' &&
        std::find(parts.begin(), parts.end() - 2, "parameters") != parts.end() - 2) {
      parts.end()[-2] += "[" + parts.back() + "]";
      parts.pop_back();
    }
    before = text[0];
    text.remove_prefix(1);
  }
  return parts;
}

Node read_value(std::string_view text, const Location& where) {
  if (text.empty()) throw InputError(where, "there is no value after '='; give one");
  try {
    Node document = parse_toml("value = " + std::string(text), where.file);
    // A "#" in bare text would otherwise start a comment, and cut the text short.
    const Node& value = document.children.at(0);
    const bool scalar = value.kind != Node::Kind::table && value.kind != Node::Kind::list;
    const bool bare = scalar && value.kind != Node::Kind::text;
    if (document.children.size() == 1 && !(bare && text.find('#') != none)) {
      if (bare) document.children[0].text = text;
      return std::move(document.children[0]);
    }
  } catch (const InputError& error) {
    if (text.find_first_of("{[\"") == 0) throw InputError(where, error.message());
  }
  Node value;
  value.kind = Node::Kind::text;
  value.text = text;
  // TOML has no ".5" or "2.", but people do.
  if (const auto number = read_numeral(text).with_point;
      number && text.find_first_of(", '") == none) {
    value.kind = Node::Kind::real;
    value.number = *number;
  }
  return value;
}

void adopt(Node& node, const std::string& path, const Location& where) {
  node.path = path;
  node.where = where;
  node.overridden = true;
  for (std::size_t i = 0; i < node.children.size(); ++i) {
    Node& child = node.children[i];
    adopt(child, node.is_table() ? path + "." + child.key : fmt::format("{}[{}]", path, i), where);
  }
}

std::optional<std::size_t> as_index(const std::string& part) {
  std::size_t index = 0;
  const char* end = part.data() + part.size();
  const auto [stop, error] = std::from_chars(part.data(), end, index);
  return error == std::errc{} && stop == end ? std::optional(index) : std::nullopt;
}

// The child called `part`, which is added as an empty table if it is not there.
Node& descend(Node& node, const std::string& part, const Location& where) {
  if (node.kind == Node::Kind::list) {
    const auto index = as_index(part);
    if (index && *index < node.children.size()) return node.children[*index];
    if (!index && node.children.size() == 1) return descend(node.children[0], part, where);
    throw InputError(where, fmt::format("{} has {} entries, counted from 0; pick one, as in {}[0]",
                                        quote(node.path), node.children.size(), node.path));
  }
  if (!node.is_table()) {
    throw InputError(where, fmt::format("{} is a single value with no key {}; set it as a whole",
                                        quote(node.path), quote(part)));
  }
  if (node.path == "data" && part == "0") return node;
  const auto found = std::ranges::find(node.children, part, &Node::key);
  if (found != node.children.end()) return *found;
  Node& child = node.children.emplace_back();
  child.key = part;
  child.implied = true;
  adopt(child, node.path.empty() ? part : node.path + "." + part, where);
  return child;
}

// All that follows "parameters" is one name, but for a last part such as "min".
void join_parameter_name(std::vector<std::string>& parts) {
  const auto table = std::ranges::find(parts, "parameters");
  if (parts.end() - table < 3) return;
  const auto name = table + 1, end = parts.end() - (is_parameter_key(parts.back()) ? 1 : 0);
  for (auto part = name + 1; part != end; ++part) *name += "." + *part;
  parts.erase(name + 1, end);
}

// Turns k = 2 into k = { value = 2 }.
void make_free(Node& parameter) {
  Node value = parameter;
  value.key = "value";
  value.path += ".value";
  parameter.kind = Node::Kind::table;
  parameter.text.clear();
  parameter.children = {std::move(value)};
}

void inherit(const Node& root, const std::string& name, Node& value) {
  const Node* table = root.find("parameters");
  if (table == nullptr || !table->is_table()) return;
  const Node* old = table->find(name);
  const Node* family = table->find(name.substr(0, name.find('[')) + "[*]");
  if (old == nullptr && family != nullptr && family->is_table() && value.is_number()) {
    make_free(value);
    std::ranges::copy_if(family->children, std::back_inserter(value.children),
                         [](const Node& each) { return each.key != "value"; });
  }
  if (old != nullptr && old->is_table()) old = old->find("value");
  if (old == nullptr || !old->is_number() || !value.is_table() || value.find("value") != nullptr)
    return;
  value.children.push_back(*old);
  value.children.back().key = "value";
}

}  // namespace

void apply_override(Node& root, const std::string& assignment, bool keeps_values) {
  const Location where{"--set " + assignment};
  std::string_view text = assignment;
  std::vector<std::string> parts = take_key(text, where);
  // What [sweep.parameters] holds are ranges, not values.
  const bool is_range = parts[0] == "sweep";
  if (!is_range) join_parameter_name(parts);
  Node value = read_value(trim(text), where);

  if (keeps_values && parts.size() == 2 && parts[0] == "parameters") inherit(root, parts[1], value);

  Node* node = &root;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    node = &descend(*node, parts[i], where);
    if (i == 0 || is_range || parts[i - 1] != "parameters") continue;
    const bool last = i + 1 == parts.size();
    if (!last && node->is_number()) make_free(*node);
    const bool just_added = node->where.file == where.file && node->children.empty();
    if (last && node->is_table() && !just_added && !value.is_table()) {
      node = &descend(*node, "value", where);
    }
  }
  value.key = node->key;
  adopt(value, node->path, where);
  *node = std::move(value);
}

}  // namespace saltus::study
