// Classes, and the types that names stand for.
#include <fmt/format.h>

#include "base/suggest.hpp"
#include "modelica/expand/expander.hpp"

namespace saltus::modelica::expansion {
namespace {

// A flattened class has dots in its own name, so every dot may or may not part two names.
Scope* find_within(const Scope& scope, std::string_view name) {
  if (scope.classes.empty()) return nullptr;
  if (const auto found = scope.classes.find(name); found != scope.classes.end()) {
    return found->second;
  }
  for (auto dot = name.find('.'); dot != name.npos; dot = name.find('.', dot + 1)) {
    const auto found = scope.classes.find(name.substr(0, dot));
    if (found == scope.classes.end()) continue;
    if (Scope* inner = find_within(*found->second, name.substr(dot + 1))) return inner;
  }
  return nullptr;
}

std::optional<Base> find_base(std::string_view name) {
  if (name == "Real") return Base::real;
  if (name == "Integer") return Base::integer;
  if (name == "Boolean") return Base::boolean;
  if (name == "String") return Base::string;
  return std::nullopt;
}

}  // namespace

Scope& Expander::make_scope(const Class& syntax, Scope* parent) {
  Scope& scope = scopes_.emplace_back(Scope{&syntax, parent});
  if (syntax.form == Class::Form::model) model_ = &scope;
  for (const Class& inner : syntax.classes) {
    if (!scope.classes.emplace(inner.name, &make_scope(inner, &scope)).second) {
      tree_.fail(inner.place,
                 fmt::format("'{}' is defined twice; remove or rename one", inner.name));
    }
  }
  const bool is_package = syntax.form == Class::Form::package;
  if (!is_package && syntax.form != Class::Form::model) return scope;
  scope.members.reserve(syntax.declarations.size());
  for (const Declaration& declaration : syntax.declarations) {
    if (is_package && declaration.variability != Variability::constant) {
      tree_.fail(declaration.place,
                 fmt::format("'{}' stands in a package, so it must be 'constant'; declare it so, "
                             "or move it into the model",
                             declaration.name));
    }
    add_member(scope, {.name = declaration.name,
                       .declaration = &declaration,
                       .variability = declaration.variability,
                       .input = declaration.input,
                       .final = declaration.final,
                       .replaced = is_package});
  }
  return scope;
}

void Expander::add_member(Scope& scope, Component component) {
  const Declaration& declaration = *component.declaration;
  component.scope = &scope;
  for (const Modifier& modifier : declaration.modifiers) {
    component.settings.push_back({&modifier, {modifier.value, &scope}, modifier.each});
  }
  if (component.binding.expression == no_node) {
    component.binding = {declaration.binding, &scope};
    component.stronger = component.settings.size() - declaration.modifiers.size();
  }
  const auto [entry, added] =
      scope.members.emplace(declaration.name, &components_.emplace_back(std::move(component)));
  if (!added) {
    tree_.fail(declaration.place,
               fmt::format("'{}' is already declared on line {}; remove or rename one",
                           declaration.name, entry->second->declaration->place.line));
  }
}

Scope* Expander::find_class(std::string_view name, Scope* scope) const {
  for (const Scope* outer = scope; outer != nullptr; outer = outer->parent) {
    if (Scope* found = find_within(*outer, name)) return found;
  }
  return find_within(*root_, imported(name, scope));
}

std::string Expander::imported(std::string_view name, const Scope* scope) {
  const std::string_view head = name.substr(0, name.find('.'));
  for (; scope != nullptr; scope = scope->parent) {
    for (const Import& entry : scope->syntax->imports) {
      if (entry.alias == head) return entry.name + std::string(name.substr(head.size()));
    }
  }
  return std::string(name);
}

const ResolvedType& Expander::resolve_type(const Declaration& declaration, Scope& scope) {
  static const ResolvedType plain_real;
  if (declaration.type == "Real" && declaration.dimensions.empty()) return plain_real;
  const std::pair key(&declaration, &scope);
  if (const auto found = types_.find(key); found != types_.end()) return found->second;
  terms_.place = declaration.place;
  terms_.origin = no_node;
  const auto level = descend();
  ResolvedType type;
  if (const auto base = find_base(declaration.type)) {
    type.sort = {*base};
  } else if (Scope* named = find_class(declaration.type, &scope)) {
    const Class& syntax = *named->syntax;
    if (syntax.form == Class::Form::alias) {
      type = resolve_type(syntax.alias, *named->parent);
      std::vector<Setting> own;
      own.reserve(syntax.alias.modifiers.size());
      for (const Modifier& modifier : syntax.alias.modifiers) {
        own.push_back({&modifier, {modifier.value, named->parent}, true});
      }
      type.settings.insert(type.settings.begin(), own.begin(), own.end());
    } else if (syntax.form == Class::Form::enumeration) {
      type.sort = {Base::enumeration, &syntax};
    } else if (syntax.form == Class::Form::record || syntax.form == Class::Form::external_object) {
      type.sort = {Base::record, &syntax};
      if (syntax.form == Class::Form::record) type.record = named;
    } else {
      tree_.fail(declaration.place,
                 fmt::format("'{}' is not a type or a record; use one of those", declaration.type));
    }
  } else if (std::string full = imported(declaration.type, &scope); is_quantity(full)) {
    type.library_name = std::move(full);
  } else {
    std::vector<std::string> known = {"Real", "Integer", "Boolean", "String"};
    for (const Scope* outer = &scope; outer != nullptr; outer = outer->parent) {
      for (const Class& inner : outer->syntax->classes) known.push_back(inner.name);
    }
    tree_.fail(declaration.place,
               fmt::format("the type '{}' is not defined; {}", full, suggest_name(full, known)));
  }
  std::vector<Source> own;
  own.reserve(declaration.dimensions.size());
  for (const NodeId dimension : declaration.dimensions) own.push_back({dimension, &scope});
  type.dimensions.insert(type.dimensions.begin(), own.begin(), own.end());
  return types_.emplace(key, std::move(type)).first->second;
}

}  // namespace saltus::modelica::expansion
