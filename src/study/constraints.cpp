#include "study/constraints.hpp"

#include <fmt/format.h>

#include <span>

#include "base/words.hpp"

namespace saltus::study {
namespace {

struct Written {
  fit::Constraint constraint;
  std::string left;
  std::string right;
  Location where;
};

/// The places of the runs of <, > and = that stand outside all brackets and quotes.
std::vector<std::string_view> find_relations(const Node& node) {
  const std::string_view text = node.text;
  std::vector<std::string_view> relations;
  int depth = 0;
  for (std::size_t at = 0; at < text.size() && depth >= 0; ++at) {
    const char c = text[at];
    if (c == '\'' || c == '"') {
      for (++at; at < text.size() && text[at] != c; ++at) at += text[at] == '\\' ? 1 : 0;
    } else if (c == '(' || c == '[' || c == '{') {
      ++depth;
    } else if (c == ')' || c == ']' || c == '}') {
      --depth;
    } else if (depth == 0 && (c == '<' || c == '>' || c == '=')) {
      relations.push_back(text.substr(at, text.find_first_not_of("<>=", at) - at));
      at += relations.back().size() - 1;
    }
  }
  if (depth != 0) node.fail(fmt::format("the brackets of {} do not match; pair them", quote(text)));
  return relations;
}

Written split(const Node& node, bool path) {
  const std::string_view text = node.as_text();
  const std::vector<std::string_view> relations = find_relations(node);
  if (relations.size() > 1) {
    node.fail(fmt::format(
        "{} has {} relations; write each constraint as an entry of its own, as in [\"x >= 0\", "
        "\"x <= 1\"], and put an if-expression in parentheses",
        quote(text), relations.size()));
  }
  const std::string_view relation = relations.empty() ? "" : relations[0];
  if (relation != "<=" && relation != ">=" && relation != "==") {
    node.fail(
        fmt::format("{} is not a constraint; join two expressions by <=, >= or ==", quote(text)));
  }
  const auto at = static_cast<std::size_t>(relation.data() - text.data());
  using enum fit::Constraint::Sense;
  Written written{{std::string(trim(text)), path,
                   relation == "=="   ? equal
                   : relation == "<=" ? at_most
                                      : at_least,
                   node.path + ".left", node.path + ".right", node.path + ".gap"},
                  std::string(trim(text.substr(0, at))),
                  std::string(trim(text.substr(at + 2))),
                  node.where};
  if (written.left.empty() || written.right.empty()) {
    node.fail(fmt::format("{} lacks a side; write it as in \"x {} 1\"", quote(text), relation));
  }
  return written;
}

std::vector<Written> read_all(const Node& root) {
  std::vector<Written> all;
  const Node* table = root.find("constraints");
  if (table == nullptr) return all;
  table->allow({"final", "path"});
  for (const Node& entry : table->entries()) {
    const bool list = entry.kind == Node::Kind::list;
    for (const Node& node : list ? std::span(entry.children) : std::span(&entry, 1)) {
      all.push_back(split(node, entry.key == "path"));
    }
  }
  return all;
}

}  // namespace

std::vector<fit::Constraint> read_constraints(const Node& root) {
  std::vector<fit::Constraint> constraints;
  for (Written& written : read_all(root)) constraints.push_back(std::move(written.constraint));
  return constraints;
}

std::vector<DerivedOutput> constraint_outputs(const Node& root) {
  std::vector<DerivedOutput> outputs;
  for (const Written& written : read_all(root)) {
    const auto add = [&](const std::string& name, const std::string& expression) {
      DerivedOutput& output = outputs.emplace_back();
      output.variable.name = name;
      output.variable.hidden = true;
      output.expression = expression;
      output.where = written.where;
    };
    add(written.constraint.left, written.left);
    add(written.constraint.right, written.right);
    add(written.constraint.gap, fmt::format("({}) - ({})", written.left, written.right));
  }
  return outputs;
}

}  // namespace saltus::study
