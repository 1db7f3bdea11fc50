#include "study/parameters.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "base/suggest.hpp"
#include "base/words.hpp"

namespace saltus::study {
namespace {

// What one entry says about a parameter, with defaults filled in.
struct Setting {
  const Node* node = nullptr;
  bool free = false;
  march::Parameter parameter;
};

// Settings in the order of writing, and by name, since there may be tens of thousands.
class Settings {
 public:
  void add(Setting setting) {
    places_.emplace(setting.parameter.name, all_.size());
    all_.push_back(std::move(setting));
  }
  const Setting* find(const std::string& name) const {
    const auto place = places_.find(name);
    return place == places_.end() ? nullptr : &all_[place->second];
  }
  auto begin() const { return all_.begin(); }
  auto end() const { return all_.end(); }

 private:
  std::vector<Setting> all_;
  std::unordered_map<std::string, std::size_t> places_;
};

void lift(Node entry, Node& table, std::unordered_map<std::string, std::size_t>& places) {
  std::vector<Node> inner;
  if (entry.is_table()) {
    const auto others = std::ranges::stable_partition(entry.children, is_parameter_key, &Node::key);
    inner.assign(others.begin(), others.end());
    entry.children.erase(others.begin(), others.end());
  }
  const std::string name = entry.key;
  if (inner.empty() || !entry.children.empty()) {
    const auto [place, is_new] = places.emplace(name, table.children.size());
    if (!is_new && !entry.overridden) entry.fail(quote(name) + " is given twice; remove one");
    (is_new ? table.children.emplace_back() : table.children[place->second]) = std::move(entry);
  }
  for (Node& child : inner) {
    child.key = name + "." + child.key;
    lift(std::move(child), table, places);
  }
}

void join_names_in(Node& owner) {
  for (Node& table : owner.children) {
    if (table.key == "inputs") join_names_in(table);
    const bool by_output =
        owner.key == "inputs"
            ? table.key == "columns"
            : owner.path.starts_with("data") &&
                  (table.key == "columns" || table.key == "sigma" || table.key == "scale");
    if ((table.key != "parameters" && !by_output) || !table.is_table()) continue;
    std::unordered_map<std::string, std::size_t> places;
    for (Node& entry : std::exchange(table.children, {})) lift(std::move(entry), table, places);
  }
}

// The names that hold all of `part` between their dots.
std::vector<std::string> names_with(const std::string& part, std::vector<std::string> names) {
  const std::string wanted = "." + part + ".";
  std::erase_if(names, [&](const std::string& name) {
    return ("." + name + ".").find(wanted) == std::string::npos;
  });
  return names;
}

std::string list_some(std::vector<std::string> names) {
  constexpr std::size_t most_listed = 4;
  const std::size_t more = names.size() - std::min(names.size(), most_listed);
  names.resize(names.size() - more);
  return fmt::format("it has '{}'{}", fmt::join(names, "', '"),
                     more > 0 ? fmt::format(" and {} more like them", more) : "");
}

// Among thousands of dotted names, only those around the wrong one are of use.
std::string suggest_parameter(const std::string& name, const std::vector<std::string>& names) {
  if (const auto longer = names_with(name, names); !longer.empty()) return list_some(longer);
  std::string stem = name;
  for (std::size_t dot = stem.rfind('.'); dot != std::string::npos; dot = stem.rfind('.')) {
    stem.resize(dot);
    const std::vector<std::string> siblings = names_with(stem, names);
    if (siblings.empty()) continue;
    const bool knot = is_digit(name[dot + 1]);
    return !knot && nearest_name(name, siblings) ? suggest_name(name, siblings)
                                                 : list_some(siblings);
  }
  return suggest_name(name, names);
}

// For "k.mn", where k is a parameter and the start of no other's name.
void refuse_unknown_key(const Node& entry, const std::vector<std::string>& names) {
  const std::size_t dot = entry.key.rfind('.');
  if (dot == std::string::npos || is_digit(entry.key[dot + 1])) return;
  const std::string owner = entry.key.substr(0, dot);
  if (names_with(owner, names) != std::vector{owner}) return;
  Node table;
  table.path = "parameters." + owner;
  table.children.push_back(entry);
  table.children[0].key = entry.key.substr(dot + 1);
  table.allow({"value", "min", "max"});
}

[[noreturn]] void refuse_name(const Node& entry, const march::Signature& model) {
  if (const std::size_t end = entry.key.find(".factor[");
      end != std::string::npos &&
      std::ranges::none_of(model.parameters, [&](const march::Parameter& parameter) {
        return parameter.name.starts_with(entry.key.substr(0, entry.key.find('[') + 1));
      })) {
    entry.fail(
        fmt::format("the model has no parameter {}; a solid gets such factors from "
                    "per_element = [\"{}\"] under [model]",
                    quote(entry.key), entry.key.substr(0, end)));
  }
  std::vector<std::string> names;
  names.reserve(model.parameters.size());
  for (const march::Parameter& parameter : model.parameters) names.push_back(parameter.name);
  refuse_unknown_key(entry, names);
  const char* settings = model.arrays.empty() ? "" : " (settings belong under [model])";
  const bool variable =
      std::ranges::find(model.outputs, entry.key, &march::Variable::name) != model.outputs.end();
  entry.fail((variable ? quote(entry.key) + " is a variable of the model, not a parameter"
                       : "the model has no parameter " + quote(entry.key)) +
             "; " + suggest_parameter(entry.key, names) + settings);
}

void require_within_bounds(const march::Parameter& parameter, const Node& place,
                           std::string_view owner) {
  const bool low = *parameter.value < parameter.min;
  if (!low && *parameter.value <= parameter.max) return;
  place.fail(fmt::format("the value {} of {} is {} {} {} of {}; change one of them",
                         *parameter.value, quote(parameter.name), low ? "below" : "above", owner,
                         low ? "min" : "max", low ? parameter.min : parameter.max));
}

Setting read_fixed(const Node& entry, march::Parameter parameter) {
  if (!parameter.continuous && entry.kind == Node::Kind::boolean) {
    parameter.value = entry.number;
  } else if (!entry.is_number()) {
    entry.fail_type("a number such as 1.5, or a table such as { value = 1.5 } to free it");
  } else {
    parameter.value = entry.as_number();
  }
  if (!parameter.continuous && *parameter.value != std::floor(*parameter.value)) {
    entry.fail_type("a whole number, true or false, as the model declares it");
  }
  require_within_bounds(parameter, entry, "the model's");
  return {&entry, false, std::move(parameter)};
}

Setting read_free(const Node& entry, march::Parameter parameter) {
  entry.allow({"value", "min", "max"});
  const std::string name = quote(parameter.name);
  if (!parameter.continuous) {
    entry.fail(name + " is an integer or Boolean, so it cannot be free; give it a plain value");
  }
  const Node* value = entry.find("value");
  const Node* min = entry.find("min");
  const Node* max = entry.find("max");
  if (value != nullptr) parameter.value = value->as_number();
  if (min != nullptr) parameter.min = min->as_bound();
  if (max != nullptr) parameter.max = max->as_bound();
  if (parameter.min >= parameter.max) {
    blame({min, max, &entry})
        .fail(fmt::format("the min of {}, {}, is not below its max, {}; correct them, or give a "
                          "plain number to fix it",
                          name, parameter.min, parameter.max));
  }
  if (!parameter.value) {
    entry.fail(name + " has no default in the model; give it one here, as in { value = 1.0 }");
  }
  const Node* bound = *parameter.value < parameter.min ? min : max;
  require_within_bounds(parameter, blame({value, bound, &entry}), "its");
  return {&entry, true, std::move(parameter)};
}

// A free parameter's defaults come from `shared`, and then from the model. NAME[*] stands for every
// NAME[...] that has no entry of its own.
Settings read_table(const Node* owner, const march::Signature& model, const Settings& shared) {
  Settings settings;
  const Node* table = owner != nullptr ? owner->find("parameters") : nullptr;
  if (table == nullptr) return settings;
  const auto add = [&](const Node& entry, const march::Parameter& declared) {
    const Setting* inherited = shared.find(declared.name);
    settings.add(entry.is_table() ? read_free(entry, inherited ? inherited->parameter : declared)
                                  : read_fixed(entry, declared));
  };
  std::unordered_map<std::string_view, const march::Parameter*> named;
  for (const Node& entry : table->entries()) named[entry.key] = nullptr;
  for (const march::Parameter& declared : model.parameters) {
    if (const auto found = named.find(declared.name); found != named.end())
      found->second = &declared;
  }
  for (const Node& entry : table->entries()) {
    bool is_known = named[entry.key] != nullptr;
    if (is_known) {
      add(entry, *named[entry.key]);
    } else if (entry.key.ends_with("[*]")) {
      const std::string stem = entry.key.substr(0, entry.key.size() - 2);
      for (const march::Parameter& declared : model.parameters) {
        if (!declared.name.starts_with(stem)) continue;
        is_known = true;
        if (!named.contains(declared.name)) add(entry, declared);
      }
    }
    if (!is_known) refuse_name(entry, model);
  }
  return settings;
}

// Such as " (Young's modulus, in Pa)".
std::string meaning_of(const march::Parameter& parameter) {
  if (parameter.description.empty()) return {};
  return fmt::format(" ({}{}{})", parameter.description, parameter.unit.empty() ? "" : ", in ",
                     parameter.unit);
}

march::FreeParameter as_free(const march::Parameter& parameter,
                             std::optional<std::size_t> experiment) {
  return {parameter.name, *parameter.value, parameter.min, parameter.max, experiment};
}

}  // namespace

bool is_parameter_key(std::string_view key) {
  return key == "value" || key == "min" || key == "max";
}

void join_parameter_names(Node& root) {
  join_names_in(root);
  for (Node& data : root.children) {
    if (data.key != "data") continue;
    join_names_in(data);
    if (data.kind != Node::Kind::list) continue;
    for (Node& experiment : data.children) join_names_in(experiment);
  }
}

void read_parameters(const Node& root, const std::vector<const Node*>& tables,
                     const std::set<std::string>& computed, march::Problem& problem) {
  const march::Signature& model = problem.model->signature();
  const Settings shared = read_table(&root, model, {});
  std::vector<Settings> own;
  own.reserve(tables.size());
  for (const Node* table : tables) own.push_back(read_table(table, model, shared));

  for (const Setting& setting : shared) {
    const std::string& name = setting.parameter.name;
    bool used = false;
    for (std::size_t e = 0; e < own.size(); ++e) {
      const Setting* replacement = own[e].find(name);
      if (replacement == nullptr && !setting.free) {
        problem.experiments[e].parameters[name] = *setting.parameter.value;
      }
      used = used || replacement == nullptr;
    }
    const auto is_free_in = [&](const auto& each) { return each.find(name)->free; };
    if (used && setting.free) problem.free.push_back(as_free(setting.parameter, std::nullopt));
    if (!used && (setting.free || setting.node->overridden) &&
        std::ranges::none_of(own, is_free_in)) {
      setting.node->fail(quote(name) +
                         " has no effect here, as every experiment sets its own; remove one");
    }
  }

  for (std::size_t e = 0; e < own.size(); ++e) {
    for (const Setting& setting : own[e]) {
      if (setting.free) {
        problem.free.push_back(as_free(setting.parameter, e));
      } else {
        problem.experiments[e].parameters[setting.parameter.name] = *setting.parameter.value;
      }
    }
    for (const march::Parameter& parameter : model.parameters) {
      const std::string& name = parameter.name;
      if (parameter.value || computed.contains(name) || shared.find(name) || own[e].find(name))
        continue;
      const Node* place = own.size() > 1 ? tables[e] : root.find("parameters");
      (place != nullptr ? *place : root)
          .fail(fmt::format("the parameter {0}{1} has no value; add the line {2} = VALUE under "
                            "[parameters], or pass --set parameters.{2}=VALUE",
                            quote(name), meaning_of(parameter), name));
    }
  }
}

}  // namespace saltus::study
