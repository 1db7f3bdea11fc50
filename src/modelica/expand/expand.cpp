#include "modelica/expand/expand.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "modelica/expand/arrays.hpp"
#include "modelica/expand/emitter.hpp"
#include "modelica/expand/expander.hpp"
#include "modelica/library/flatten.hpp"
#include "modelica/token_stream.hpp"

namespace saltus::modelica {
namespace expansion {
namespace {

using Use = Emitter::Use;

constexpr auto state_selects = std::to_array<std::string_view>(
    {"StateSelect.never", "StateSelect.avoid", "StateSelect.default", "StateSelect.prefer",
     "StateSelect.always"});

bool is_scalar(const std::vector<Equation>& equations, const Tree& tree, std::size_t& lists) {
  return std::ranges::all_of(equations, [&](const Equation& equation) {
    const std::vector<Equation::Branch>& branches = equation.branches;
    if (equation.form > Equation::Form::when_equation) return false;
    if (equation.form == Equation::Form::if_equation &&
        !is_balanced(branches, branches.back().condition == no_node)) {
      return false;
    }
    return std::ranges::all_of(branches, [&](const Equation::Branch& branch) {
      if (equation.form == Equation::Form::when_equation) {
        lists += tree[branch.condition].kind == Kind::list ? 1 : 0;
      }
      return is_scalar(branch.body, tree, lists);
    });
  });
}

bool is_scalar(const Declaration& declaration) {
  return declaration.dimensions.empty() && declaration.type != "String" &&
         declaration.type != "StateSelect" &&
         std::ranges::all_of(declaration.modifiers,
                             [](const Modifier& modifier) { return modifier.modifiers.empty(); });
}

// Such a file, which may be very long, goes on as it is.
bool is_scalar(const Class& file, const Tree& tree) {
  const Class& model = file.classes[0];
  std::size_t lists = 0;
  if (file.classes.size() > 1 || model.form != Class::Form::model || !model.classes.empty() ||
      !model.algorithms.empty() || !model.initial_algorithms.empty() ||
      is_base_modelica(tree.source(0)) || !is_scalar(model.equations, tree, lists) ||
      !is_scalar(model.initial_equations, tree, lists) ||
      !std::ranges::all_of(model.declarations, [](const auto& each) { return is_scalar(each); })) {
    return false;
  }
  for (NodeId id = 0; id < tree.size(); ++id) {
    const Kind kind = tree[id].kind;
    if (kind > Kind::choose || (kind == Kind::list && lists-- == 0) ||
        (kind == Kind::call && is_array_function(tree.word(id), tree.operands(id).size()))) {
      return false;
    }
  }
  return true;
}

}  // namespace

Expander::Expander(const Tree& tree, const Class& file, Dealings& dealings)
    : tree_(tree),
      dealings_(dealings),
      base_(is_base_modelica(tree.source(0))),
      final_names_(read_final_names(tree.source(0))),
      state_select_{.name = "StateSelect",
                    .form = Class::Form::enumeration,
                    .literals = {"never", "avoid", "default", "prefer", "always"}},
      assertion_level_{.name = "AssertionLevel",
                       .form = Class::Form::enumeration,
                       .literals = {"warning", "error"}},
      terms_(tree) {
  for (const ChangedParameter& each : dealings.changed) changed_names_.emplace(each.name, &each);
  root_ = &make_scope(file, nullptr);
  for (const Class* builtin : {&state_select_, &assertion_level_}) {
    root_->classes.emplace(builtin->name, &make_scope(*builtin, root_));
  }
}

Override<int> Expander::descend() {
  if (depth_ == depth_limit) {
    terms_.fail(
        fmt::format("expressions, calls, types and sizes nest more than {} levels deep "
                    "here, which is the limit; look for a circle, or simplify them",
                    depth_limit));
  }
  return {depth_, depth_ + 1};
}

Class Expander::run(Tree& target, std::span<OuterExpression> outer) {
  const Class& model = *model_->syntax;
  Activation frame{model_};
  const Override active(frame_, &frame);
  Emitter emitter(tree_, terms_, scalars_, target);
  Class result{.name = model.name, .description = model.description};
  for (const Declaration& each : model.declarations) lay_out(*model_->members.at(each.name));

  Lines lines = expand_equations(model.equations);
  Lines initial = expand_equations(model.initial_equations);
  for (const auto& statements : model.algorithms) expand_algorithm(statements, false, lines);
  for (const auto& statements : model.initial_algorithms)
    expand_algorithm(statements, true, initial);
  const auto outside = [&](NodeId id, bool makes_events) {
    if (id == no_node) return no_node;
    const TermId term = evaluate_scalar(id);
    flush_checks(lines);
    return emitter.expression(term, makes_events ? Use::equation : Use::literal, tree_[id].place);
  };
  result.start_time = outside(model.start_time, false);
  result.stop_time = outside(model.stop_time, false);
  std::vector<const Scalar*> declared;
  for (const Declaration& each : model.declarations) {
    declare(*model_->members.at(each.name), emitter, result.declarations, declared);
  }
  std::ranges::move(binding_checks_, std::back_inserter(lines));
  std::ranges::move(initial_checks_, std::back_inserter(initial));
  for (OuterExpression& each : outer) each.value = outside(each.value, each.makes_events);
  result.equations = emitter.equations(lines, Use::equation);
  result.initial_equations = emitter.equations(initial, Use::initial);

  // Only now is it known which parameters are structural.
  for (std::size_t i = 0; i < scalars_.size(); ++i) review_change(scalars_[i]);
  for (std::size_t i = 0; i < declared.size(); ++i) {
    Declaration& declaration = result.declarations[i];
    if (declared[i]->settled != no_term) {
      declaration.final = true;
      declaration.binding =
          emitter.expression(declared[i]->settled, Use::literal, declaration.place);
    }
  }
  target.columns = std::move(lookup_.columns);
  return result;
}

void Expander::declare(Component& component, Emitter& emitter,
                       std::vector<Declaration>& declarations,
                       std::vector<const Scalar*>& scalars) {
  for (Component* field : component.fields) declare(*field, emitter, declarations, scalars);
  const Value& value = lay_out(component);
  if (component.type->record != nullptr || value.terms.empty()) return;
  // Nothing of a string reaches the run, so one that nobody reads need not have a value.
  if (component.replaced) return;
  const Value* bound = binding(component);
  const Sort sort = component.type->sort;
  const Declaration& written = *component.declaration;
  const std::string& library_name = component.type->library_name;
  const Use use = component.variability > Variability::parameter ? Use::equation : Use::literal;
  for (const TermId term : value.terms) {
    const Scalar& scalar = scalars_[terms_[term].index];
    scalars.push_back(&scalar);
    declarations.push_back(
        {.name = scalar.name,
         .place = written.place,
         .type = !library_name.empty()            ? library_name
                 : sort.base == Base::enumeration ? "Integer"
                                                  : sort.name(),
         .variability = component.variability,
         .input = component.input,
         .final = scalar.final,
         .binding = bound != nullptr
                        ? emitter.expression(bound->terms[scalar.offset], use, written.place)
                        : no_node,
         .description = written.description});
  }
  add_attributes(component, emitter, std::span(declarations).last(value.terms.size()));
}

void Expander::add_attributes(Component& component, Emitter& emitter,
                              std::span<Declaration> declarations) {
  const Place place = component.declaration->place;
  const Sort sort = component.type->sort;
  const auto is_new = [&](const std::string& name) {
    const std::vector<Modifier>& present = declarations[0].modifiers;
    return std::ranges::find(present, name, &Modifier::name) == present.end();
  };
  for (const Setting& setting : component.settings) {
    const std::string& name = setting.modifier->name;
    if (name == "quantity" || name == "displayUnit" || !is_new(name)) continue;
    const Value& value = *attribute(component, name);
    for (std::size_t i = 0; i < declarations.size(); ++i) {
      terms_.origin = setting.source.expression;
      TermId term = value.terms[i];
      if (name == "start" || name == "min" || name == "max") terms_.require(term, sort);
      if (name == "fixed" || name == "unbounded" || name == "unit" || name == "stateSelect") {
        term = settle(term, "an attribute");
      }
      NodeId node = no_node;
      if (name == "stateSelect") {
        terms_.require(term, {Base::enumeration, &state_select_});
        const auto index = static_cast<std::size_t>(std::clamp(terms_[term].number, 1.0, 5.0));
        const std::string_view text = state_selects.at(index - 1);
        node = emitter.word(Kind::name, std::string(text), place, text);
      } else {
        node = emitter.expression(term, Use::literal, place);
      }
      declarations[i].modifiers.push_back({name, node});
    }
  }
  if (sort.base != Base::enumeration) return;
  const auto add_default = [&](const std::string& name, std::size_t number) {
    if (!is_new(name)) return;
    const NodeId node = emitter.integer(static_cast<double>(number), place);
    for (Declaration& declaration : declarations) declaration.modifiers.push_back({name, node});
  };
  if (component.variability > Variability::parameter) return add_default("start", 1);
  add_default("min", 1);
  add_default("max", sort.definition->literals.size());
}

}  // namespace expansion

Class expand(Tree& tree, Class file, std::span<OuterExpression> outer, Dealings& dealings) {
  if (expansion::is_scalar(file, tree)) return std::move(file.classes[0]);
  Tree target;
  Class model = expansion::Expander(tree, file, dealings).run(target, outer);
  target.take_sources(tree);
  tree = std::move(target);
  return model;
}

}  // namespace saltus::modelica
