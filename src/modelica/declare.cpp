#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/suggest.hpp"
#include "modelica/analysis.hpp"

namespace saltus::modelica {
namespace {

using Role = Variable::Role;

std::span<const std::string_view> attributes_of(Type type) {
  static constexpr auto all =
      std::to_array<std::string_view>({"start", "fixed", "quantity", "min", "max", "nominal",
                                       "unit", "displayUnit", "stateSelect", "unbounded"});
  return std::span(all).first(type == Type::boolean ? 3 : type == Type::integer ? 5 : all.size());
}

class Declarer {
 public:
  Declarer(FlatModel& model, const Class& syntax, const Declaration& declaration)
      : model_(model),
        syntax_(syntax),
        declaration_(declaration),
        id_(static_cast<VariableId>(model.variables.size())) {}

  Variable declare() {
    variable_.name = declaration_.name;
    variable_.place = declaration_.place;
    variable_.description = declaration_.description;
    variable_.final = declaration_.final;
    if (variable_.name == "time") fail("is built in; remove its declaration, or rename it");
    set_type();
    set_role();
    const std::vector<Modifier>& modifiers = declaration_.modifiers;
    for (auto modifier = modifiers.begin(); modifier != modifiers.end(); ++modifier) {
      if (std::any_of(modifiers.begin(), modifier,
                      [&](const Modifier& earlier) { return earlier.name == modifier->name; })) {
        fail(fmt::format("has the attribute {} twice; remove one", modifier->name));
      }
      set_attribute(*modifier);
    }
    if (is_fixed_in_time()) bind();
    return std::move(variable_);
  }

 private:
  [[noreturn]] void fail(const std::string& complaint) const {
    model_.tree.fail(declaration_.place, fmt::format("'{}' {}", declaration_.name, complaint));
  }

  bool is_fixed_in_time() const { return declaration_.variability <= Variability::parameter; }

  NodeId demand(NodeId value, Demand::Use use) {
    return model_.demand(value, {use, id_, {.literal = true}});
  }

  void set_type() {
    const std::string type = expand_imports(declaration_.type, syntax_);
    variable_.library_type = is_quantity(type);
    if (type == "Integer") {
      variable_.type = Type::integer;
    } else if (type == "Boolean") {
      variable_.type = Type::boolean;
    } else if (type != "Real" && !variable_.library_type) {
      const std::vector<std::string> known = {"Real", "Integer", "Boolean"};
      const auto nearest = nearest_name(type, known);
      fail(fmt::format("has the type '{}', which is not supported; {}", type,
                       nearest ? "did you mean '" + *nearest + "'?"
                               : "use Real, Integer or Boolean, and write components out"));
    }
  }

  void set_role() {
    const bool discrete =
        declaration_.variability == Variability::discrete || variable_.type != Type::real;
    if (is_fixed_in_time()) {
      variable_.role =
          declaration_.variability == Variability::constant ? Role::constant : Role::parameter;
    } else if (declaration_.input && declaration_.binding == no_node) {
      if (discrete) {
        fail(
            "is a discrete input, which is not supported; declare it 'input Real', and compare "
            "it with a threshold");
      }
      variable_.role = Role::input;
    } else {
      variable_.role = discrete ? Role::discrete : Role::algebraic;
    }
  }

  void set_attribute(const Modifier& modifier) {
    const std::string& name = modifier.name;
    const auto attributes = attributes_of(variable_.type);
    if (std::ranges::find(attributes, name) == attributes.end()) {
      const std::vector<std::string> known(attributes.begin(), attributes.end());
      fail(fmt::format("has no attribute '{}'; {}", name, suggest_name(name, known)));
    }
    const Node value = model_.tree[modifier.value];
    if (name == "start") {
      variable_.start = variable_.guess = demand(modifier.value, Demand::Use::value);
    } else if (name == "min") {
      variable_.min = demand(modifier.value, Demand::Use::attribute);
    } else if (name == "max") {
      variable_.max = demand(modifier.value, Demand::Use::attribute);
    } else if (name == "nominal") {
      variable_.nominal = demand(modifier.value, Demand::Use::attribute);
    } else if (name == "fixed" || name == "unbounded") {
      if (value.kind != Kind::boolean) fail(fmt::format("needs {0} = true or {0} = false", name));
      if (name == "fixed") set_fixed(value.number != 0);
    } else if (name == "stateSelect") {
      set_state_select(value.kind == Kind::name ? model_.tree.word(modifier.value) : "");
    } else {
      if (value.kind != Kind::string) fail(fmt::format("needs its {} in double quotes", name));
      if (name == "unit") variable_.unit = model_.tree.word(modifier.value);
    }
  }

  void set_state_select(const std::string& value) {
    constexpr auto names = std::to_array<std::string_view>(
        {"StateSelect.never", "StateSelect.avoid", "StateSelect.default", "StateSelect.prefer",
         "StateSelect.always"});
    const auto* const found = std::ranges::find(names, value);
    if (found == names.end()) fail("needs a value such as StateSelect.prefer for stateSelect");
    variable_.state_select = static_cast<StateSelect>(found - names.begin());
  }

  // A binding is as good as an initial equation.
  void set_fixed(bool fixed) {
    variable_.fixed = fixed;
    variable_.solved =
        !fixed && variable_.role == Role::parameter && declaration_.binding == no_node;
  }

  void bind() {
    if (variable_.solved) return;
    variable_.definition = declaration_.binding != no_node
                               ? demand(declaration_.binding, Demand::Use::value)
                               : variable_.start;
    if (variable_.definition == no_node && (variable_.role == Role::constant || variable_.final)) {
      fail(fmt::format("has no value and cannot be set; write {} = ...", variable_.name));
    }
  }

  FlatModel& model_;
  const Class& syntax_;
  const Declaration& declaration_;
  VariableId id_;
  Variable variable_;
};

}  // namespace

void declare_variables(FlatModel& model, const Class& syntax) {
  model.variables.reserve(syntax.declarations.size());
  for (const Declaration& declaration : syntax.declarations) {
    model.variables.push_back(Declarer(model, syntax, declaration).declare());
  }
}

}  // namespace saltus::modelica
