#include "study/scenario.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text_file.hpp"
#include "base/words.hpp"
#include "plasma/config/read.hpp"
#include "study/toml.hpp"

namespace saltus::study {
namespace {

using Kind = Node::Kind;

bool starts_as_number(std::string_view key) {
  if (key.starts_with('-')) key.remove_prefix(1);
  return !key.empty() && is_digit(key[0]);
}

bool has_knots(const Node& node) {
  return node.is_table() && std::ranges::any_of(node.children, starts_as_number, &Node::key);
}

// TOML has no null, and takes the key 0.5 for a key 5 in a table 0.
void settle_toml(Node& node) {
  if (node.kind == Kind::text && node.text == "null") {
    node.kind = Kind::null;
    node.text.clear();
  }
  for (Node& child : node.children) {
    const bool split = node.implied && starts_as_number(node.key) && starts_as_number(child.key);
    if (split && (node.key + child.key).find('.') == std::string::npos) {
      child.fail(fmt::format("the point in {0}.{1} parts two keys; write \"{0}.{1}\" in quotes",
                             node.key, child.key));
    }
    settle_toml(child);
  }
}

void merge(Node& base, const Node& over);

// A dotted key reaches one knot, or one item of a list.
void merge_items(Node& base, const Node& over) {
  for (const Node& entry : over.children) {
    std::size_t i = 0;
    while (i < base.children.size() &&
           entry.key != (base.is_table() ? base.children[i].key : std::to_string(i))) {
      ++i;
    }
    if (i == base.children.size()) {
      entry.fail(fmt::format(
          "the configuration's {} has no entry {}; spell it as the file does, or give the whole "
          "value, as in {{ \"0\" = 1.0, \"0.5\" = 2.0 }}",
          quote(over.key), quote(entry.key)));
    }
    merge(base.children[i], entry);
  }
}

void merge_tables(Node& base, const Node& over) {
  for (const Node& entry : over.children) {
    const auto found = std::ranges::find(base.children, entry.key, &Node::key);
    if (found == base.children.end()) {
      base.children.push_back(entry);
    } else if (entry.kind == Kind::null) {
      base.children.erase(found);
    } else {
      merge(*found, entry);
    }
  }
}

void merge(Node& base, const Node& over) {
  if (has_knots(over) && over.implied) return merge_items(base, over);
  if (base.is_table() && over.is_table() && !has_knots(base) && !has_knots(over)) {
    return merge_tables(base, over);
  }
  // An integer among a profile's values would turn its radii into times.
  const bool stays_real = base.kind == Kind::real && over.kind == Kind::integer;
  base = over;
  if (stays_real) base.kind = Kind::real;
}

Node read_file(const std::filesystem::path& file) {
  if (fold(file.extension().string()) != ".toml") return plasma::read_configuration(file);
  Node root = parse_toml(read_text_file(file), file.string());
  settle_toml(root);
  return root;
}

}  // namespace

bool is_scenario_section(std::string_view key) {
  constexpr std::array<std::string_view, 13> sections{"profile_conditions",
                                                      "plasma_composition",
                                                      "numerics",
                                                      "geometry",
                                                      "sources",
                                                      "transport",
                                                      "neoclassical",
                                                      "pedestal",
                                                      "mhd",
                                                      "solver",
                                                      "time_step_calculator",
                                                      "restart",
                                                      "edge"};
  return std::ranges::find(sections, key) != sections.end();
}

Scenario read_scenario(const Node& model, Files& files) {
  Node own = model;
  std::erase_if(own.children, [](const Node& entry) {
    return entry.key == "kind" || entry.key == "config" || entry.key == "driver";
  });
  settle_toml(own);
  const Node* name = model.find("config");
  if (name == nullptr) return {std::move(own), files.folder()};

  const std::filesystem::path file = files.find(*name);
  Node configuration = read_file(file);
  if (!configuration.is_table()) {
    configuration.fail("a configuration must be a table of sections, such as {\"numerics\": {}}");
  }
  merge_tables(configuration, own);
  return {std::move(configuration), file.parent_path()};
}

}  // namespace saltus::study
