#include "study/inspect.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>
#include <unordered_map>

#include "modelica/lower.hpp"
#include "ode/bindings.hpp"
#include "ode/motion.hpp"
#include "ode/sparsity.hpp"
#include "study/case.hpp"
#include "study/modelica_source.hpp"

namespace saltus::study {
namespace {

using modelica::Restriction;
using modelica::Variable;
using report::Inspection;

// With each parameter at its default. Absent for what is then no plain number.
std::vector<std::optional<double>> at_defaults(ode::System& system,
                                               std::span<const expr::Expr> roots) {
  const auto defaults =
      ode::resolve_bindings(system.graph, system, std::vector<bool>(system.parameters.size()));
  std::vector<expr::Expr> from, to;
  for (std::size_t i = 0; i < defaults.size(); ++i) {
    if (!defaults[i]) continue;
    from.push_back(system.parameters[i].symbol);
    to.push_back(*defaults[i]);
  }
  std::vector<std::optional<double>> values;
  for (const expr::Expr root : expr::substitute(system.graph, roots, from, to)) {
    values.emplace_back();
    if (system.graph[root].op == expr::Op::constant) values.back() = system.graph[root].value;
  }
  return values;
}

Inspection::Parameter describe_parameter(const Variable& variable,
                                         const modelica::Dealings& dealings) {
  using enum Restriction::Leeway;
  const auto found = dealings.restrictions.find(variable.name);
  const bool is_known = found != dealings.restrictions.end();
  Restriction restriction = is_known ? found->second : Restriction{{}, free};
  if (variable.solved) {
    restriction = {"is solved for at the start"};
  } else if (restriction.leeway == free && variable.final && !restriction.is_folded) {
    restriction = {is_known ? "follows a parameter that is solved for at the start" : "is final"};
  } else if (restriction.leeway == free && variable.type != modelica::Type::real) {
    restriction = {"is not Real", set};
  }
  constexpr std::array types = {"Real", "Integer", "Boolean", "String"};
  Inspection::Parameter parameter{.declared = {.name = variable.name,
                                               .unit = variable.unit,
                                               .description = variable.description},
                                  .type = types.at(static_cast<std::size_t>(variable.type)),
                                  .can_set = restriction.leeway >= set,
                                  .can_free = restriction.leeway == free,
                                  .reason = restriction.reason};
  if (restriction.leeway == unknown) parameter.can_set.reset();
  if (restriction.leeway == unknown && parameter.type == "Real") parameter.can_free.reset();
  return parameter;
}

void add_events(const ode::System& system, Inspection::Structure& structure) {
  std::vector<expr::Expr> moving = system.inputs;
  for (const ode::System::State& state : system.states) moving.push_back(state.symbol);
  const std::vector<ode::Motion> motion = ode::find_motion(system.graph, system.time, moving);
  std::map<std::pair<int, std::string_view>, std::size_t> places;
  for (const ode::System::Relation& relation : system.relations) {
    const ode::Motion most = std::max(motion[relation.left.id], motion[relation.right.id]);
    if (most == ode::Motion::still) continue;
    const auto [place, is_new] =
        places.try_emplace({relation.where.line, relation.text}, structure.events.size());
    if (is_new) structure.events.push_back({relation.text, relation.where, 0, true});
    ++structure.events[place->second].count;
    structure.events[place->second].timed &= most == ode::Motion::linear_in_time;
  }
}

void add_states(ode::System& system, Inspection::Structure& structure) {
  std::unordered_map<std::string_view, const march::Variable*> outputs;
  for (const march::Variable& output : system.signature.outputs) outputs[output.name] = &output;
  std::vector<expr::Expr> starts;
  starts.reserve(system.states.size());
  for (const ode::System::State& state : system.states) starts.push_back(state.start);
  const std::vector<std::optional<double>> values = at_defaults(system, starts);
  for (std::size_t i = 0; i < starts.size(); ++i) {
    const auto output = outputs.find(system.states[i].name);
    structure.states.push_back(
        {output != outputs.end() ? *output->second : march::Variable{system.states[i].name},
         values[i]});
  }
}

Inspection inspect_modelica(const ModelicaSource& source) {
  modelica::Dealings dealings{.explains = true};
  modelica::FlatModel model = source.read(dealings);
  Inspection result{.structure = Inspection::Structure{}};
  Inspection::Structure& structure = *result.structure;
  // The system does not hold final parameters, so their numbers are asked for as outputs.
  for (const Variable& variable : model.variables) {
    if (variable.role == Variable::Role::parameter) {
      result.parameters.push_back(describe_parameter(variable, dealings));
      result.parameters.back().is_bound = variable.definition != modelica::no_node;
      for (const modelica::NodeId id : {variable.definition, variable.min, variable.max}) {
        model.extras.push_back({{}, id});
      }
    }
    if (variable.role == Variable::Role::discrete) structure.discrete.push_back(variable.name);
    if (!variable.hidden && variable.role > Variable::Role::input) ++structure.unknowns;
  }
  ode::System system = modelica::lower(model);
  const auto numbers = at_defaults(system, std::span(system.outputs).last(model.extras.size()));
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    march::Parameter& declared = result.parameters[i / 3].declared;
    if (model.extras[i].value == modelica::no_node || !numbers[i]) continue;
    if (i % 3 == 0) {
      declared.value = numbers[i];
    } else if (std::abs(*numbers[i]) < std::numeric_limits<double>::max()) {
      (i % 3 == 1 ? declared.min : declared.max) = *numbers[i];
    }
  }

  add_states(system, structure);
  add_events(system, structure);
  for (const ode::System::Loop& loop : system.loops) {
    if (loop.unknowns.empty()) continue;
    structure.loops.push_back({loop.unknowns, loop.iterated, loop.linear, loop.where});
  }
  if (const auto shape = ode::jacobian_shape(system)) {
    structure.nonzeros = shape->nonzeros;
    if (shape->colours > 0) structure.colours = shape->colours;
  }
  result.signature = std::move(system.signature);
  if (source.is_flattened) result.flat_file = source.file;
  return result;
}

Inspection inspect_other(Node root, std::string_view kind, Files& files, const Supplied& supplied) {
  // Without this, a unit's inputs would show as parameters.
  if (kind == "fmu") root.children.push_back({.key = "inputs"});
  const LoadedModel loaded = load_model(root, files, 1, supplied);
  Inspection result{.signature = loaded.model->signature(), .notes = loaded.notes};
  for (const march::Parameter& declared : result.signature.parameters) {
    result.parameters.push_back({declared});
    if (declared.continuous) continue;
    result.parameters.back() = {declared, "Integer", true, false, "is not Real"};
  }
  result.notes.insert(result.notes.end(), loaded.warnings.begin(), loaded.warnings.end());
  if (kind != "plasma" && kind != "solid") return result;
  result.notes.emplace_back(
      "states, loops and events are listed for Modelica models only; this model's unknowns are "
      "fields on a grid, which each step solves for together");
  return result;
}

// The entries of one table [parameters].
void mark_changes(const Node& table, bool is_shared, Inspection& inspection) {
  std::unordered_map<std::string_view, const Node*> entries;
  for (const Node& entry : table.entries()) entries[entry.key] = &entry;
  for (Inspection::Parameter& parameter : inspection.parameters) {
    const std::string& name = parameter.declared.name;
    auto found = entries.find(name);
    if (found == entries.end() && name.ends_with(']')) {
      found = entries.find(name.substr(0, name.rfind('[')) + "[*]");
    }
    if (found == entries.end()) continue;
    const Node& entry = *found->second;
    parameter.is_free = parameter.is_free || entry.is_table();
    const auto number = [&](const char* key) {
      return entry.is_table() ? entry.find(key) : nullptr;
    };
    if (!is_shared) continue;
    if (entry.is_number() || entry.kind == Node::Kind::boolean)
      parameter.declared.value = entry.number;
    if (const Node* value = number("value")) parameter.declared.value = value->as_number();
    if (const Node* min = number("min")) parameter.declared.min = min->as_bound();
    if (const Node* max = number("max")) parameter.declared.max = max->as_bound();
  }
}

void mark_all_changes(const Node& owner, bool is_shared, Inspection& inspection) {
  for (const Node& child : owner.children) {
    if (child.key == "parameters") {
      mark_changes(child, is_shared, inspection);
    } else if (child.key == "data" || owner.kind == Node::Kind::list) {
      mark_all_changes(child, false, inspection);
    }
  }
}

}  // namespace

Inspection inspect(const std::filesystem::path& file, const std::vector<std::string>& overrides,
                   const std::filesystem::path& folder, const Supplied& supplied) {
  const Node root = read_case(file, overrides, supplied);
  const std::string_view kind = supplied.own ? "own" : kind_of_model(root);
  Files files(file.parent_path());
  Inspection result;
  if (kind == "modelica" && root.find("model")->find("surrogate") == nullptr) {
    open_modelica(root, files, {}, [&](const ModelicaSource& source) {
      result = inspect_modelica(source);
      return result.signature.name;
    });
  } else {
    result = inspect_other(root, kind, files, supplied);
  }
  result.kind = kind;
  result.signature.parameters.clear();
  mark_all_changes(root, true, result);
  if (folder.empty()) return result;
  // A bare model's table [model] stands on no line.
  if (const Node& model = *root.find("model"); model.where.line == 0 && !model.overridden) {
    write_starter(file, root, folder, result);
  } else {
    result.notes.emplace_back("this is a case already, so no starter case is written");
  }
  return result;
}

}  // namespace saltus::study
