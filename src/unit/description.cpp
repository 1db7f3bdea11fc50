#include "unit/description.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <pugixml.hpp>

#include <algorithm>
#include <cmath>
#include <regex>
#include <set>
#include <sstream>
#include <unordered_map>

#include "expr/subgraph.hpp"

namespace saltus::unit {
namespace {

using modelica::Type;
using pugi::xml_node;
using Role = Entry::Role;

// XML has no way to hold most control characters.
template <class Value>
void set(xml_node node, const char* name, const Value& value) {
  std::string text = fmt::format("{}", value);
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, ' ');
  if (!text.empty()) node.append_attribute(name) = text.c_str();
}

bool is_structured(const Entry& entry) {
  const std::string part = R"([A-Za-z_]\w*(\[\d+(,\d+)*\])?)", name = part + "(\\." + part + ")*";
  static const std::regex grammar(name + "|der\\(" + name + "\\)");
  return entry.declared.name.size() < 1000 && std::regex_match(entry.declared.name, grammar);
}

void add_variable(xml_node list, const Catalogue& catalogue, std::size_t reference) {
  constexpr std::array causalities{"independent", "parameter", "input", "calculatedParameter",
                                   "output",      "local",     "local"};
  const Entry& entry = catalogue.entries[reference];
  const march::Parameter& declared = entry.declared;
  const bool is_real = entry.type == Type::real, is_boolean = entry.type == Type::boolean;
  const xml_node node = list.append_child(is_real ? "Float64" : is_boolean ? "Boolean" : "Int32");
  set(node, "name", declared.name);
  set(node, "valueReference", reference);
  set(node, "description", declared.description);
  set(node, "causality", causalities[static_cast<std::size_t>(entry.role)]);
  const bool is_fixed = entry.role == Role::parameter || entry.role == Role::calculated;
  set(node, "variability", is_fixed ? "fixed" : entry.is_discrete ? "discrete" : "continuous");
  if (is_real) set(node, "unit", declared.unit);
  if (entry.role == Role::rate) set(node, "derivative", catalogue.state_entries[*entry.state]);
  const auto set_number = [&](const char* name, double value) {
    if (is_real && std::isfinite(value)) set(node, name, value);
    if (!is_real && std::abs(value) < 0x1p31) set(node, name, std::lround(value));
  };
  if (entry.role != Role::parameter && entry.role != Role::input) return;
  if (is_boolean) return set(node, "start", declared.value != 0);
  set_number("start", declared.value.value_or(0));
  set_number("min", declared.min);
  set_number("max", declared.max);
}

class Dependencies {
 public:
  explicit Dependencies(const Catalogue& catalogue) : system_(catalogue.system) {
    knowns_[system_.time.id] = std::nullopt;
    for (const auto& parameter : system_.parameters) knowns_[parameter.symbol.id] = std::nullopt;
    for (std::size_t k = 0; k < system_.states.size(); ++k)
      knowns_[system_.states[k].symbol.id] = catalogue.state_entries[k];
    for (std::size_t e = 0; e < catalogue.entries.size(); ++e) {
      const Entry& entry = catalogue.entries[e];
      if (entry.role == Role::input) knowns_[system_.inputs[entry.place].id] = e;
    }
  }

  // Without the attribute, it may depend on all. That is so for what an event can change, and
  // serves a large model, whose lists would take long.
  void add(xml_node node, const Entry& entry) const {
    constexpr std::size_t most_outputs = 2000;
    if (system_.outputs.size() > most_outputs) return;
    std::set<std::size_t> found;
    for (const expr::Expr each :
         expr::reachable(system_.graph, {&system_.outputs[entry.place], 1})) {
      if (system_.graph[each].op != expr::Op::symbol) continue;
      const auto known = knowns_.find(each.id);
      if (known == knowns_.end()) return;
      if (known->second) found.insert(*known->second);
    }
    node.append_attribute("dependencies") = fmt::format("{}", fmt::join(found, " ")).c_str();
  }

 private:
  const ode::System& system_;
  std::unordered_map<std::uint32_t, std::optional<std::size_t>> knowns_;
};

void add_structure(xml_node structure, const Catalogue& catalogue) {
  const Dependencies dependencies(catalogue);
  const auto list = [&](const char* kind, const auto& belongs, bool with_dependencies) {
    for (std::size_t e = 0; e < catalogue.entries.size(); ++e) {
      if (!belongs(catalogue.entries[e])) continue;
      const xml_node node = structure.append_child(kind);
      set(node, "valueReference", e);
      if (with_dependencies) dependencies.add(node, catalogue.entries[e]);
    }
  };
  list("Output", [](const Entry& entry) { return entry.role == Role::output; }, true);
  list(
      "ContinuousStateDerivative", [](const Entry& entry) { return entry.role == Role::rate; },
      true);
  list("InitialUnknown", [](const Entry& entry) { return entry.is_read_from_outputs(); }, false);
}

}  // namespace

std::string describe(const Catalogue& catalogue, const std::string& identifier,
                     const std::string& token) {
  const march::Signature& model = catalogue.model->signature();
  pugi::xml_document document;
  xml_node root = document.append_child("fmiModelDescription");
  set(root, "fmiVersion", "3.0");
  set(root, "modelName", model.name);
  set(root, "instantiationToken", token);
  set(root, "description", model.description);
  set(root, "generationTool", "Saltus " SALTUS_VERSION);
  set(root, "variableNamingConvention",
      std::ranges::all_of(catalogue.entries, is_structured) ? "structured" : "flat");

  const xml_node interface = root.append_child("CoSimulation");
  set(interface, "modelIdentifier", identifier);
  for (const char* ability :
       {"canGetAndSetFMUState", "canSerializeFMUState", "providesDirectionalDerivatives",
        "providesAdjointDerivatives", "canHandleVariableCommunicationStepSize"})
    set(interface, ability, true);

  std::set<std::string> units;
  for (const Entry& entry : catalogue.entries) units.insert(entry.declared.unit);
  units.erase("");
  xml_node definitions = root.append_child("UnitDefinitions");
  for (const std::string& unit : units) set(definitions.append_child("Unit"), "name", unit);

  const xml_node experiment = root.append_child("DefaultExperiment");
  const Recipe& recipe = catalogue.recipe;
  if (recipe.start) set(experiment, "startTime", *recipe.start);
  if (recipe.stop) set(experiment, "stopTime", *recipe.stop);
  if (!recipe.time.step) set(experiment, "tolerance", recipe.time.rtol);
  if (recipe.time.step) set(experiment, "stepSize", *recipe.time.step);

  const xml_node variables = root.append_child("ModelVariables");
  for (std::size_t e = 0; e < catalogue.entries.size(); ++e) add_variable(variables, catalogue, e);
  add_structure(root.append_child("ModelStructure"), catalogue);

  xml_node declaration = document.prepend_child(pugi::node_declaration);
  set(declaration, "version", "1.0");
  set(declaration, "encoding", "UTF-8");
  std::ostringstream text;
  document.save(text, "  ");
  return std::move(text).str();
}

}  // namespace saltus::unit
