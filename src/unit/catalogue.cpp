#include "unit/catalogue.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "expr/subgraph.hpp"
#include "modelica/expand/expand.hpp"
#include "modelica/lower.hpp"
#include "modelica/read.hpp"
#include "ode/bindings.hpp"

namespace saltus::unit {
namespace {

using Role = Entry::Role;

class Lister {
 public:
  Lister(const modelica::FlatModel& flat, Catalogue& catalogue)
      : catalogue_(catalogue), system_(catalogue.system) {
    for (const modelica::Variable& variable : flat.variables) declared_[variable.name] = &variable;
  }

  void list() {
    add({"time", "s"}, Role::time, 0);
    const march::Signature own = system_.signature;
    for (std::size_t i = 0; i < own.inputs.size(); ++i) {
      const expr::Node& start =
          system_.graph[system_.outputs[own.outputs.size() - own.inputs.size() + i]];
      add(own.inputs[i], Role::input, i).declared.value =
          start.op == expr::Op::constant ? start.value : 0;
    }
    for (std::size_t i = 0; i < own.outputs.size(); ++i) {
      if (!own.outputs[i].hidden && !taken_.contains(own.outputs[i].name))
        add(own.outputs[i], Role::output, i);
    }
    add_states();
    add_parameters();
  }

 private:
  Entry& add(const march::Variable& variable, Role role, std::size_t place) {
    std::string name = variable.name;
    while (taken_.contains(name)) name += '_';
    taken_[name] = catalogue_.entries.size();
    Entry entry{{.name = name, .unit = variable.unit, .description = variable.description}, role};
    entry.place = place;
    if (const auto found = declared_.find(name); found != declared_.end()) {
      entry.type = found->second->type;
      entry.is_discrete = found->second->role == modelica::Variable::Role::discrete;
    }
    return catalogue_.entries.emplace_back(std::move(entry));
  }

  Entry& add_output(const march::Variable& variable, Role role, expr::Expr value) {
    system_.signature.outputs.push_back(variable);
    system_.outputs.push_back(value);
    return add(variable, role, system_.outputs.size() - 1);
  }

  void add_states() {
    std::vector<Entry>& entries = catalogue_.entries;
    for (std::size_t k = 0; k < system_.states.size(); ++k) {
      const ode::System::State& state = system_.states[k];
      const auto found = taken_.find(state.name);
      const bool is_output = found != taken_.end() && entries[found->second].role == Role::output &&
                             system_.outputs[entries[found->second].place] == state.symbol;
      const std::size_t place = is_output ? found->second : entries.size();
      if (!is_output) add_output({state.name}, Role::local, state.symbol);
      entries[place].state = k;
      catalogue_.state_entries.push_back(place);
      add_output({"der(" + entries[place].declared.name + ")"}, Role::rate, state.derivative)
          .state = k;
    }
  }

  // One that follows others is only shown, since importers tend to set all that they can.
  void add_parameters() {
    const auto& values = catalogue_.recipe.values;
    std::vector<bool>& given = catalogue_.given;
    given.assign(system_.parameters.size(), false);
    const auto defaults = ode::resolve_bindings(system_.graph, system_, given);
    for (std::size_t i = 0; i < given.size(); ++i) {
      march::Parameter parameter = system_.signature.parameters[i];
      const march::Variable variable{parameter.name, parameter.unit, parameter.description};
      const auto& [symbol, binding] = system_.parameters[i];
      if (const auto own = values.find(parameter.name); own != values.end()) {
        parameter.value = own->second;
      } else if (defaults[i] && binding && system_.graph[*binding].op == expr::Op::constant) {
        parameter.value = system_.graph[*binding].value;
      } else {
        add_output(variable, Role::calculated, symbol);
        continue;
      }
      given[i] = true;
      Entry& entry = add(variable, Role::parameter, i);
      parameter.name = entry.declared.name;
      entry.declared = std::move(parameter);
    }
  }

  Catalogue& catalogue_;
  ode::System& system_;
  std::unordered_map<std::string, const modelica::Variable*> declared_;
  std::unordered_map<std::string, std::size_t> taken_;
};

}  // namespace

Catalogue::Catalogue(Recipe source) : recipe(std::move(source)) {
  modelica::Dealings dealings{.changed = recipe.changed, .copies = recipe.tables};
  modelica::FlatModel flat = modelica::read_model(recipe.text, recipe.file, {}, dealings);
  // The inputs' start values are asked for as the last outputs.
  for (const modelica::Variable& variable : flat.variables) {
    if (variable.role == modelica::Variable::Role::input)
      flat.extras.push_back({{}, variable.guess});
  }
  system = modelica::lower(flat);
  Lister(flat, *this).list();
  model = ode::make_model(system, recipe.time);
}

}  // namespace saltus::unit
