#include "study/sweep/read_design.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/words.hpp"
#include "study/sweep/parameter_table.hpp"

namespace saltus::study::sweep {
namespace {

using Kind = Design::Kind;

const std::vector<std::string> factor_keys{"min", "max", "count", "log", "mean", "std"};

// TOML takes an unquoted a.b for a key b in a table a.
void gather(const Node& table, const std::string& prefix, std::vector<Node>& entries) {
  for (Node entry : table.entries()) {
    entry.key = prefix + entry.key;
    const auto is_own = [](const Node& child) {
      return std::ranges::count(factor_keys, child.key) > 0;
    };
    if (entry.is_table() && entry.implied && std::ranges::none_of(entry.children, is_own)) {
      gather(entry, entry.key + ".", entries);
    } else {
      entries.push_back(std::move(entry));
    }
  }
}

std::vector<Node> bounded_parameters(const Node& root) {
  std::vector<Node> entries;
  const Node* table = root.find("parameters");
  for (Node entry : table != nullptr ? table->entries() : std::vector<Node>()) {
    if (!entry.is_table()) continue;
    std::erase_if(entry.children, [](const Node& child) { return child.key == "value"; });
    entries.push_back(std::move(entry));
  }
  return entries;
}

Factor read_factor(const Node& entry, Kind kind) {
  Factor factor{entry};
  if (entry.is_number()) return {entry, {entry.as_number()}};
  if (entry.kind == Node::Kind::list && !entry.children.empty()) {
    for (const Node& level : entry.children) factor.levels.push_back(level.as_number());
    return factor;
  }
  if (!entry.is_table())
    entry.fail_type("a list of values, or a range such as { min = 0, max = 1 }");
  entry.allow(factor_keys);
  const Node *min = entry.find("min"), *max = entry.find("max"), *count = entry.find("count"),
             *log = entry.find("log");
  if (min != nullptr) factor.min = min->as_bound();
  if (max != nullptr) factor.max = max->as_bound();
  if (factor.min >= factor.max)
    entry.fail("the min of " + quote(entry.key) + " is not below its max; correct them");
  if (entry.find("mean") != nullptr || entry.find("std") != nullptr) {
    factor.mean = entry.require("mean", "1.0").as_number();
    factor.deviation = entry.require("std", "0.1").as_positive();
    if (kind == Kind::grid || count != nullptr || log != nullptr) {
      entry.fail(
          "a normal distribution takes no 'count' or 'log', and no grid; choose the design "
          "\"sobol\" or \"random\"");
    }
    return factor;
  }
  if (!std::isfinite(factor.max - factor.min)) {
    entry.fail(quote(entry.key) +
               " has no range to sweep; give it a finite min and max, or name "
               "the parameters to sweep under [sweep.parameters]");
  }
  factor.logarithmic = log != nullptr && log->as_boolean();
  if (factor.logarithmic && factor.min <= 0)
    log->fail("a logarithmic range must be positive; raise its min");
  if (count == nullptr && kind != Kind::grid) return factor;
  constexpr std::uint64_t usual = 5, most = 10'000'000;
  const std::uint64_t size = count != nullptr ? count->as_count(2) : usual;
  if (size > most) count->fail_type(fmt::format("at most {}", most));
  std::vector<double> levels(size);
  for (std::size_t k = 0; k < size; ++k)
    levels[k] = factor.at(static_cast<double>(k) / static_cast<double>(size - 1));
  factor.levels = std::move(levels);
  return factor;
}

void inherit_bounds(const Node& root, Factor& factor) {
  const Node* table = root.find("parameters");
  const Node* own = table != nullptr ? table->find(factor.entry.key) : nullptr;
  if (!factor.mean || own == nullptr || !own->is_table()) return;
  if (const Node* min = own->find("min"); min && std::isinf(factor.min))
    factor.min = min->as_bound();
  if (const Node* max = own->find("max"); max && std::isinf(factor.max))
    factor.max = max->as_bound();
  if (factor.min >= factor.max)
    factor.entry.fail("this range lies outside the parameter's bounds; correct one of them");
}

Kind choose_kind(const Node& section, const std::vector<Node>& entries) {
  if (const Node* name = section.find("design"))
    return static_cast<Kind>(name->as_choice({"grid", "table", "random", "sobol"}));
  if (section.find("file") != nullptr) return Kind::table;
  const auto has_levels = [](const Node& entry) {
    return !entry.is_table() || entry.find("count") != nullptr;
  };
  const Node* indices = section.find("indices");
  const bool is_drawn =
      section.find("samples") != nullptr || (indices != nullptr && indices->as_boolean());
  return !is_drawn && std::ranges::all_of(entries, has_levels) ? Kind::grid : Kind::sobol;
}

void read_sampling(const Node& section, Design& design) {
  const bool is_drawn = design.kind == Kind::random || design.kind == Kind::sobol;
  for (const Node& entry : section.entries()) {
    if (entry.key == "file" && design.kind != Kind::table)
      entry.fail("only the design \"table\" reads a file; remove one of them");
    if (entry.key != "samples" && entry.key != "seed" && entry.key != "indices") continue;
    if (entry.key == "indices" && !entry.as_boolean()) continue;
    if (!is_drawn)
      entry.fail(quote(entry.key) +
                 " belongs to the designs \"sobol\" and \"random\"; choose one, or remove it");
    if (entry.key == "samples") design.samples = entry.as_count(1);
    if (entry.key == "seed") design.seed = entry.as_count(0);
    if (entry.key == "indices") design.indices = entry.as_boolean();
  }
  constexpr double most_members = 2e9;
  if (design.members() > most_members) {
    section.fail(fmt::format("this sweep has {:.3g} members, and the limit is {:g}; take fewer",
                             design.members(), most_members));
  }
  if (design.kind == Kind::sobol && design.factors.size() > Design::most_sobol_factors) {
    section.fail(
        fmt::format("Sobol's sequence serves up to {} parameters; choose the design \"random\"",
                    Design::most_sobol_factors));
  }
}

}  // namespace

Design read_design(const Node& root, const Node& section, Files& files,
                   std::vector<std::string>& warnings) {
  std::vector<Node> entries;
  if (const Node* table = section.find("parameters")) gather(*table, "", entries);
  if (entries.empty() && section.find("file") == nullptr) entries = bounded_parameters(root);
  Design design{choose_kind(section, entries)};
  if (design.kind == Kind::table) {
    design.factors = read_parameter_table(section, std::move(entries), files, warnings);
  } else {
    for (const Node& entry : entries) design.factors.push_back(read_factor(entry, design.kind));
  }
  if (design.factors.empty()) {
    section.fail(
        "there is nothing to sweep; add a table [sweep.parameters], with a line such as k = { min "
        "= 0, max = 1 }");
  }
  std::set<std::string> names;
  for (const Factor& factor : design.factors) {
    if (!names.insert(factor.entry.key).second)
      factor.entry.fail(quote(factor.entry.key) + " is swept twice; remove one");
  }
  for (Factor& factor : design.factors) inherit_bounds(root, factor);
  read_sampling(section, design);
  return design;
}

void free_factors(const Design& design, Node& root) {
  auto table = std::ranges::find(root.children, "parameters", &Node::key);
  if (table == root.children.end())
    table = root.children.insert(table,
                                 {.key = "parameters", .path = "parameters", .where = root.where});
  if (!table->is_table()) table->fail_type("a table");
  for (const Factor& factor : design.factors) {
    const Node& entry = factor.entry;
    auto own = std::ranges::find(table->children, entry.key, &Node::key);
    if (own == table->children.end()) own = table->children.emplace(own);
    const Node value{.kind = Node::Kind::real,
                     .key = "value",
                     .path = entry.path,
                     .where = entry.where,
                     .number = factor.at(0.5)};
    *own = {.key = entry.key, .path = entry.path, .where = entry.where, .children = {value}};
  }
}

void confine(Factor& factor, const march::Parameter& declared) {
  if (factor.mean) {
    factor.min = std::max(factor.min, declared.min);
    factor.max = std::min(factor.max, declared.max);
    return;
  }
  const auto [low, high] = std::ranges::minmax(
      factor.levels.empty() ? std::vector{factor.min, factor.max} : factor.levels);
  if (low >= declared.min && high <= declared.max) return;
  factor.entry.fail(
      fmt::format("{} is swept from {} to {}, but the model allows {} to {}; keep within that",
                  quote(declared.name), low, high, declared.min, declared.max));
}

}  // namespace saltus::study::sweep
