#include "study/coupled/parts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/words.hpp"
#include "study/fmu_kind.hpp"
#include "study/surrogates/load.hpp"

namespace saltus::study::coupled {
namespace {

// The tables [parameters] of a case and its experiments, with the part's entries under their own
// names.
Node share_of(const Node& owner, const std::string& prefix) {
  Node share{.kind = owner.kind, .key = owner.key, .path = owner.path, .where = owner.where};
  for (const Node& child : owner.children) {
    if (owner.key == "parameters") {
      if (!child.key.starts_with(prefix)) continue;
      share.children.emplace_back(child).key.erase(0, prefix.size());
    } else if (child.key == "parameters" || child.key == "data" || owner.kind == Node::Kind::list) {
      share.children.push_back(share_of(child, prefix));
    }
  }
  return share;
}

void remove_spent(Node& owner, const Node& share, const std::string& prefix) {
  if (owner.key == "parameters") {
    std::set<std::string> left;
    for (const Node& entry : share.children) left.insert(prefix + entry.key);
    std::erase_if(owner.children, [&](const Node& entry) {
      return entry.key.starts_with(prefix) && !left.contains(entry.key);
    });
    return;
  }
  auto next = share.children.begin();
  for (Node& child : owner.children) {
    if (child.key == "parameters" || child.key == "data" || owner.kind == Node::Kind::list)
      remove_spent(child, *next++, prefix);
  }
}

void read_constants(const Node& table, const std::string& stem, couple::Part& part) {
  for (const Node& entry : table.entries()) {
    if (entry.implied && entry.is_table()) {
      read_constants(entry, stem + entry.key + ".", part);
    } else if (entry.is_number() || entry.kind == Node::Kind::boolean) {
      part.constants[stem + entry.key] = entry.is_number() ? entry.as_number() : entry.number;
    } else {
      entry.fail_type("a number; a table of values goes under [inputs], as PART.NAME");
    }
  }
}

void refuse_shared_keys(const Node& table) {
  if (const Node* time = table.find("time")) {
    for (const char* key : {"start", "stop"}) {
      if (const Node* found = time->find(key))
        found->fail("all parts start and stop together; move this to [time]");
    }
  }
  if (const Node* found = table.find("parameters"))
    found->fail(fmt::format("give these under [parameters], as \"{}.NAME\"", table.key));
  for (const char* key : {"smoothing", "smoothness", "driver", "parts"}) {
    if (const Node* found = table.find(key))
      found->fail(fmt::format("a part cannot have {}; remove it", quote(key)));
  }
}

template <class Load>
LoadedPart load_as_case(const PartLoader& loader, const Node& table, const Load& load) {
  Node& root = loader.root;
  const std::string prefix = table.key + ".";
  refuse_shared_keys(table);
  LoadedPart result{{.name = table.key, .where = table.where}};
  if (const Node* inputs = table.find("inputs")) read_constants(*inputs, "", result.part);
  Node own = share_of(root, prefix);
  Node& model = own.children.emplace_back(table);
  model.key = "model";
  std::erase_if(model.children, [](const Node& entry) {
    return entry.key == "time" || entry.key == "inputs" || entry.key == "probes";
  });
  if (const Node* time = table.find("time")) own.children.push_back(*time);
  if (table.find("surrogate") != nullptr) remove_surrogate(own);
  result.loaded = load(own);
  const auto& replaces = loader.supplied.replace_part;
  if (!replaces || !replaces(table.key, own, result.loaded))
    replace_part(table, own, loader.files, result.loaded);
  result.part.model = result.loaded.model;
  remove_spent(root, own, prefix);
  return result;
}

// Profiles at a place, such as T_e(0.5), become outputs once something names them.
std::vector<std::string> probes_of(const Node& table,
                                   const std::vector<couple::Connection>& connections) {
  std::set<std::string> names;
  if (const Node* list = table.find("probes")) {
    if (list->kind != Node::Kind::list) list->fail_type("a list such as [\"T_e(0.5)\"]");
    for (const Node& name : list->children) names.insert(name.as_text());
  }
  for (const couple::Connection& connection : connections) {
    if (connection.from.starts_with(table.key + ".") && connection.from.ends_with(')'))
      names.insert(connection.from.substr(table.key.size() + 1));
  }
  return {names.begin(), names.end()};
}

// Whether the case gives an input values of its own.
bool is_named(const Node& owner, const std::string& name) {
  return std::ranges::any_of(owner.children, [&](const Node& child) {
    if (child.key == "inputs") {
      const Node* columns = child.is_table() ? child.find("columns") : nullptr;
      return columns != nullptr && columns->find(name) != nullptr;
    }
    return (child.key == "data" || owner.kind == Node::Kind::list) && is_named(child, name);
  });
}

}  // namespace

LoadedPart PartLoader::load(const Node& table) const {
  if (!table.is_table()) table.fail_type("a table such as { file = \"part.mo\" }");
  return load_as_case(*this, table, [&](Node& own) {
    if (const auto found = supplied.parts.find(table.key); found != supplied.parts.end())
      return found->second(own);
    const std::string_view kind = kind_of_model(own);
    if (kind == "coupled")
      table.fail("a part cannot be coupled itself; list its parts here, or give it as model.file");
    if (kind == "surrogate") return load_bare_surrogate(own, files, true);
    LoadedModel loaded = kind == "fmu" ? load_fmu(own, files, {.step = macro_step})
                                       : load_model(own, files, threads, {});
    const std::vector<std::string> probes = probes_of(table, connections);
    if (loaded.with_probes)
      return probes.empty() ? loaded : loaded.with_probes(probes, table.where);
    if (const Node* list = table.find("probes")) list->fail("only a plasma has these; remove them");
    return loaded;
  });
}

LoadedPart PartLoader::load(const fmi::ssp::Component& component, const Node* table) const {
  if (table != nullptr)
    table->allow({"time", "inputs", "interface", "derivatives", "surrogate", "guard"});
  const Node plain{.key = component.name, .where = component.where};
  fmi::Options options = component.options;
  options.step = macro_step;
  LoadedPart result = load_as_case(*this, table != nullptr ? *table : plain, [&](Node& own) {
    return load_unit(own, component.package, options);
  });
  for (const auto& [input, kept] : component.open_inputs) {
    const std::string name = component.name + "." + input, stem = name.substr(0, name.rfind('['));
    const auto reaches = [&](const couple::Connection& each) {
      return each.to == name || each.to == stem;
    };
    if (is_named(root, name) || std::ranges::any_of(connections, reaches) ||
        result.part.constants.contains(stem.substr(component.name.size() + 1)) ||
        !result.part.constants.emplace(input, kept.first).second || kept.second)
      continue;
    result.loaded.warnings.push_back(fmt::format(
        "the input {} is not connected, and keeps its start value {}", quote(input), kept.first));
  }
  return result;
}

}  // namespace saltus::study::coupled
