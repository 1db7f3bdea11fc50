#include "modelica/library/variant.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "modelica/library/omc.hpp"

namespace saltus::modelica {
namespace {

// "a[2].b[1,3]" gives "a.b", and "2", "1", "3".
std::pair<std::string, std::vector<std::string>> split_subscripts(std::string_view name) {
  std::pair<std::string, std::vector<std::string>> result;
  bool inside = false;
  for (const char c : name) {
    if (c == '[' || (inside && c == ',')) {
      result.second.emplace_back();
    } else if (c != ']') {
      (inside ? result.second.back() : result.first) += c;
    }
    inside = c == '[' || (inside && c != ']');
  }
  return result;
}

// The case's value as Modelica. Empty if it has none of this type.
std::string spell(const ChangedParameter& change, const FinalParameter& parameter) {
  if (parameter.type == "String") return change.text ? as_string(*change.text) : "";
  const std::vector<std::string_view> literals = parameter.literals();
  for (std::size_t i = 0; i < literals.size(); ++i) {
    if (change.text != literals[i] && change.value != static_cast<double>(i + 1)) continue;
    return fmt::format(".{}.{}", parameter.value.substr(0, parameter.value.rfind('.')),
                       literals[i]);
  }
  if (!change.value || !literals.empty()) return {};
  const double value = *change.value;
  if (parameter.type == "Real") return fmt::format("{:.17e}", value);
  if (parameter.type == "Boolean") return value == 0 ? "false" : value == 1 ? "true" : "";
  return value == std::floor(value) && std::abs(value) < 1e9 ? fmt::format("{:.0f}", value) : "";
}

}  // namespace

Variant::Variant(std::string model, std::span<const ChangedParameter> changed)
    : model_(std::move(model)) {
  for (const ChangedParameter& each : changed) changed_.emplace(each.name, &each);
}

std::string Variant::name() const {
  return modifications_.empty() ? model_ : "SaltusVariant." + model_.substr(model_.rfind('.') + 1);
}

// All names here come from OpenModelica's own output, and none from the case.
std::string Variant::text() const {
  if (modifications_.empty()) return {};
  std::vector<std::string> modifiers;
  modifiers.reserve(modifications_.size());
  for (const auto& [name, each] : modifications_) {
    modifiers.push_back(each.value.empty()
                            ? fmt::format("{}({}fixed = false)", name, each.is_array ? "each " : "")
                            : fmt::format("{} = {}", name, each.value));
  }
  return fmt::format(
      "package SaltusVariant model {0} {1} extends .{2}({3}); {4} end {0}; "
      "end SaltusVariant;",
      model_.substr(model_.rfind('.') + 1), description_, model_, fmt::join(modifiers, ", "),
      experiment_);
}

const ChangedParameter* Variant::find(std::string_view name) const {
  auto found = changed_.find(name);
  if (found == changed_.end() && name.ends_with(']')) {
    found = changed_.find(fmt::format("{}[*]", name.substr(0, name.rfind('['))));
  }
  return found == changed_.end() ? nullptr : found->second;
}

std::map<std::string, Variant::Family> Variant::lost(std::string_view flat) const {
  std::map<std::string, Family> families;
  const std::vector<FinalParameter> finals = read_finals(flat);
  for (const FinalParameter& each : finals) {
    // One that is bound to a formula has not been evaluated, so it is truly final.
    if (!each.value.empty() && find(each.name) != nullptr)
      families[split_subscripts(each.name).first];
  }
  for (std::size_t i = 0; i < finals.size() && !families.empty(); ++i) {
    const auto family = families.find(split_subscripts(finals[i].name).first);
    if (family != families.end()) family->second.push_back(finals[i]);
  }
  return families;
}

// A modifier gives a whole array, so the elements that the case leaves alone keep their present
// values. Those could be out of date if it changes anything else that they may be bound to.
std::string Variant::value_of(const Family& family, bool is_alone) const {
  std::string text;
  std::vector<std::string> before;
  for (const FinalParameter& element : family) {
    const ChangedParameter* change = find(element.name);
    const std::string value =
        change != nullptr ? spell(*change, element) : std::string(is_alone ? element.value : "");
    if (value.empty()) return {};
    const std::vector<std::string> indices = split_subscripts(element.name).second;
    const auto differs = std::ranges::mismatch(indices, before).in1;
    const auto inner = static_cast<std::size_t>(indices.end() - differs);
    text += text.empty() || inner == 0
                ? std::string(inner, '{')
                : std::string(inner - 1, '}') + ", " + std::string(inner - 1, '{');
    text += value;
    before = indices;
  }
  return text + std::string(before.size(), '}');
}

bool Variant::grow(std::string_view flat) {
  const std::map<std::string, Family> families = lost(flat);
  for (auto rest = modifications_.empty() && !families.empty() ? flat : ""; !rest.empty();) {
    const std::string_view line = take_line(rest);
    if (line.starts_with("  model "))
      description_ = line.substr(std::min(line.find('"'), line.size()));
    if (line.starts_with("    annotation(experiment(")) experiment_ = line;
  }
  bool grew = false;
  for (const auto& [name, family] : families) {
    const auto [entry, is_new] = modifications_.try_emplace(name);
    Modification& modification = entry->second;
    for (const FinalParameter& element : family) {
      if (modification.change == nullptr) modification.change = find(element.name);
    }
    modification.is_array = family[0].name != name;
    grew = grew || is_new;
    // A Real is spared first, so that other values need no new flattening.
    if (!modification.value.empty() || (is_new && family[0].type == "Real")) continue;
    modification.value = value_of(family, families.size() == 1 && modifications_.size() == 1);
    grew = grew || !modification.value.empty();
  }
  return grew;
}

bool Variant::give_values(std::string_view flat) {
  bool gave = false;
  for (const auto& [name, family] : lost(flat)) {
    std::string& value = modifications_.at(name).value;
    if (!value.empty()) continue;
    value = value_of(family, modifications_.size() == 1);
    gave = gave || !value.empty();
  }
  return gave;
}

void Variant::refuse(const InputError& failure) const {
  const auto is_named = [&](const auto& entry) {
    const std::string last = entry.first.substr(entry.first.rfind('.') + 1);
    return std::ranges::any_of(
        std::array{" " + last + " ", "'" + last + "'"},
        [&](const auto& word) { return failure.message().find(word) != std::string::npos; });
  };
  const auto named = std::ranges::find_if(modifications_, is_named);
  const ChangedParameter& change =
      *(named != modifications_.end() ? named : modifications_.begin())->second.change;
  const auto says = [&](std::string_view words) {
    return failure.message().find(words) != std::string::npos;
  };
  if (says("override final") || says("Protected element")) {
    throw InputError(change.where,
                     fmt::format("'{}' cannot be set or freed, because it is {}; change the "
                                 "parameters that it follows from, or the model",
                                 change.name, says("override final") ? "final" : "protected"));
  }
  throw InputError(change.where,
                   fmt::format("'{}' cannot be changed in this way; give it one plain value that "
                               "the model allows. {}",
                               change.name, failure.what()));
}

std::string Variant::restore(std::string_view base) const {
  constexpr std::string_view marker = "fixed = false";
  std::string result;
  result.reserve(base.size());
  while (!base.empty()) {
    std::string line(take_line(base));
    const std::size_t end = line.find("'("), at = line.find(marker);
    if (line.starts_with("    parameter ") && end < at && at != line.npos) {
      const std::size_t begin = line.rfind(" '", end) + 2;
      const auto found =
          modifications_.find(split_subscripts(line.substr(begin, end - begin)).first);
      if (found != modifications_.end()) line.replace(at, marker.size(), "fixed = true");
    }
    result.append(line).append("\n");
  }
  return result;
}

}  // namespace saltus::modelica
