#include "base/node.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/suggest.hpp"
#include "base/words.hpp"

namespace saltus {
namespace {

std::string describe(const Node& node) {
  switch (node.kind) {
    case Node::Kind::table:
      return "a table";
    case Node::Kind::list:
      return "a list";
    case Node::Kind::text:
      return "the text " + quote(node.text);
    case Node::Kind::integer:
    case Node::Kind::real:
      return fmt::format("{}", node.number);
    case Node::Kind::boolean:
      return node.number != 0 ? "true" : "false";
    case Node::Kind::null:
      return "null";
    case Node::Kind::date:
      break;
  }
  return "a date or clock time";
}

}  // namespace

void Node::fail(const std::string& message) const { throw InputError(where, message); }

void Node::fail_type(std::string_view expected) const {
  fail(fmt::format("{} must be {}, not {}", quote(path), expected, describe(*this)));
}

const std::vector<Node>& Node::entries() const {
  if (!is_table()) fail_type("a table");
  return children;
}

const Node* Node::find(std::string_view name) const {
  const auto found = std::ranges::find(entries(), name, &Node::key);
  return found == children.end() ? nullptr : &*found;
}

const Node& Node::require(std::string_view name, std::string_view example) const {
  const Node* found = find(name);
  if (found == nullptr) {
    fail(fmt::format("{} lacks the key '{}'; add a line such as {} = {}", quote(path), name, name,
                     example));
  }
  return *found;
}

void Node::allow(const std::vector<std::string>& keys) const {
  for (const Node& entry : entries()) {
    if (std::ranges::find(keys, entry.key) != keys.end()) continue;
    entry.fail(fmt::format("unknown key {}{}; {}", quote(entry.key),
                           path.empty() ? "" : " in " + quote(path),
                           suggest_name(entry.key, keys)));
  }
}

const std::string& Node::as_text() const {
  if (kind != Kind::text && text.empty()) fail_type("text in quotes");
  if (trim(text).empty()) fail(quote(path) + " is empty; fill it in or remove it");
  return text;
}

std::vector<std::string> Node::as_names() const {
  if (kind == Kind::text) return {text};
  if (kind != Kind::list || children.empty()) fail_type(R"(a list of names, such as ["x", "y"])");
  std::vector<std::string> names;
  for (const Node& child : children) {
    if (std::ranges::count(names, child.as_text()) > 0)
      child.fail(quote(child.text) + " is listed twice; remove one");
    names.push_back(child.text);
  }
  return names;
}

bool Node::as_boolean() const {
  if (kind != Kind::boolean) fail_type("true or false");
  return number != 0;
}

double Node::as_bound() const {
  if (!is_number() || std::isnan(number)) fail_type("a number such as 1.5");
  return number;
}

double Node::as_number() const {
  if (std::isinf(as_bound())) fail_type("a finite number");
  return number;
}

double Node::as_positive() const {
  if (as_number() <= 0) fail_type("greater than 0");
  return number;
}

std::uint64_t Node::as_count(std::uint64_t least) const {
  if (kind == Kind::integer && integer >= static_cast<std::int64_t>(least)) {
    return static_cast<std::uint64_t>(integer);
  }
  constexpr double largest_exact = 9e15;
  if (kind != Kind::real || number != std::floor(number) || number < static_cast<double>(least) ||
      number > largest_exact) {
    fail_type(fmt::format("a whole number of at least {}", least));
  }
  return static_cast<std::uint64_t>(number);
}

std::size_t Node::as_choice(const std::vector<std::string>& choices) const {
  const auto found = std::ranges::find(choices, fold(as_text()));
  if (found == choices.end()) {
    fail(fmt::format("{} cannot be {}; {}", quote(path), quote(text), suggest_name(text, choices)));
  }
  return static_cast<std::size_t>(found - choices.begin());
}

const Node& blame(std::initializer_list<const Node*> nodes) {
  const auto* found =
      std::ranges::find_if(nodes, [](const Node* node) { return node && node->overridden; });
  if (found == nodes.end()) {
    found = std::ranges::find_if(nodes, [](const Node* node) { return node != nullptr; });
  }
  return **found;
}

}  // namespace saltus
