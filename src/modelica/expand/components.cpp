// The model's variables: their sizes, scalars, bindings and attributes.
#include <fmt/format.h>

#include <algorithm>

#include "base/suggest.hpp"
#include "modelica/expand/arrays.hpp"
#include "modelica/expand/expander.hpp"

namespace saltus::modelica::expansion {
namespace {

// Such as "x[2,1]".
std::string element_name(const std::string& name, const Shape& shape, std::size_t offset) {
  if (shape.empty()) return name;
  std::string indices;
  for (auto size = shape.rbegin(); size != shape.rend(); offset /= *size, ++size) {
    indices.insert(0, std::to_string(offset % *size + 1) + (indices.empty() ? "]" : ","));
  }
  return name + "[" + indices;
}

[[noreturn]] void fail(const Tree& tree, const Component& component, const std::string& complaint) {
  tree.fail(component.declaration->place, fmt::format("'{}' {}", component.name, complaint));
}

void check_settings(const Tree& tree, const Component& component) {
  const std::vector<Modifier>& own = component.declaration->modifiers;
  for (auto modifier = own.begin(); modifier != own.end(); ++modifier) {
    if (std::ranges::find(own.begin(), modifier, modifier->name, &Modifier::name) != modifier) {
      fail(tree, component, fmt::format("sets '{}' twice; remove one", modifier->name));
    }
  }
  const Scope* record = component.type->record;
  for (const Setting& setting : component.settings) {
    const std::string& name = setting.modifier->name;
    if (record == nullptr) {
      if (setting.modifier->modifiers.empty()) continue;
      fail(tree, component, fmt::format("has no field '{0}'; write {0} = ...", name));
    }
    const std::vector<Declaration>& fields = record->syntax->declarations;
    if (std::ranges::find(fields, name, &Declaration::name) != fields.end()) continue;
    std::vector<std::string> known;
    known.reserve(fields.size());
    for (const Declaration& field : fields) known.push_back(field.name);
    fail(tree, component, fmt::format("has no field '{}'; {}", name, suggest_name(name, known)));
  }
}

}  // namespace

const Value& Expander::lay_out(Component& component) {
  if (component.value) return *component.value;
  if (component.laying_out) {
    fail(tree_, component, "has a size that depends on itself; give the size as a number");
  }
  const Override open(component.laying_out, true);
  const Override origin(terms_.origin, no_node);
  const Override place(terms_.place, component.declaration->place);
  const auto level = descend();
  if (component.type == nullptr) {
    component.type = &resolve_type(*component.declaration, *component.scope);
    component.settings.insert(component.settings.end(), component.type->settings.begin(),
                              component.type->settings.end());
  }
  const ResolvedType& type = *component.type;
  check_settings(tree_, component);
  const Shape shape = shape_of(type, [&] {
    if (component.binding.expression == no_node) {
      fail(tree_, component, "has the size ':', but no value to take it from; give one of them");
    }
    return evaluate_source(component.binding, component.variability > Variability::parameter).shape;
  });
  terms_.origin = type.dimensions.empty() ? no_node : type.dimensions[0].expression;
  terms_.place = component.declaration->place;
  const std::size_t count = terms_.count(shape);
  if (std::max(scalars_.size(), components_.size()) + count > element_limit) {
    fail(
        tree_, component,
        fmt::format("takes the model past {} scalar variables, which is the limit; make it smaller",
                    element_limit));
  }
  if (type.record != nullptr) return component.value.emplace(lay_out_records(component, shape));

  if (type.sort.base == Base::string || type.sort.base == Base::record) component.replaced = true;
  Value value{shape, {}};
  const auto wildcard = changed_names_.find(component.name + "[*]");
  for (std::size_t offset = 0; offset < count; ++offset) {
    value.terms.push_back(terms_.add({.form = Term::Form::variable,
                                      .declared = true,
                                      .index = static_cast<std::uint32_t>(scalars_.size()),
                                      .sort = type.sort}));
    Scalar& scalar = scalars_.emplace_back(
        Scalar{element_name(component.name, shape, offset), &component, offset});
    scalar.final = component.final || (final_names_ && (final_names_->contains(scalar.name) ||
                                                        final_names_->contains(component.name)));
    if (wildcard != changed_names_.end()) scalar.change = wildcard->second;
    if (const auto found = changed_names_.find(scalar.name); found != changed_names_.end()) {
      scalar.change = found->second;
    }
  }
  return component.value.emplace(std::move(value));
}

Value Expander::lay_out_records(Component& component, const Shape& shape) {
  Scope& record = *component.type->record;
  const std::vector<Declaration>& declarations = record.syntax->declarations;
  for (const Scope* outer = component.scope; outer->owner != nullptr; outer = outer->owner->scope) {
    if (outer->syntax == record.syntax) {
      fail(tree_, component, "is a record that holds itself; remove the field");
    }
  }
  component.fields.clear();
  Value value{shape, {}};
  const std::size_t count = terms_.count(shape);
  for (std::size_t offset = 0; offset < count; ++offset) {
    Scope& instance = scopes_.emplace_back(Scope{record.syntax, &record, &component});
    for (const Declaration& field : declarations) {
      add_member(instance, make_field(component, shape, offset, field));
    }
    std::vector<Value> fields;
    for (const Declaration& field : declarations) {
      component.fields.push_back(instance.members.at(field.name));
      fields.push_back(lay_out(*component.fields.back()));
    }
    value.terms.push_back(terms_.record(*record.syntax, std::move(fields), true));
  }
  return value;
}

Component Expander::make_field(const Component& owner, const Shape& shape, std::size_t offset,
                               const Declaration& field) {
  Component result{.name = element_name(owner.name, shape, offset) + "." + field.name,
                   .declaration = &field,
                   .variability = std::min(owner.variability, field.variability),
                   .input = owner.input,
                   .final = owner.final || field.final,
                   .replaced = owner.replaced};
  const auto narrow = [&](Source source, bool each) {
    if (!shape.empty() && !each) source.path.push_back({shape, offset});
    return source;
  };
  const auto bind = [&](Source source) {
    if (result.binding.expression != no_node || source.expression == no_node) return;
    result.binding = std::move(source);
    result.stronger = result.settings.size();
  };
  for (std::size_t i = 0; i <= owner.settings.size(); ++i) {
    if (i == owner.stronger) {
      Source whole = narrow(owner.binding, false);
      whole.path.push_back({.field = field.name});
      bind(std::move(whole));
    }
    if (i == owner.settings.size() || owner.settings[i].modifier->name != field.name) continue;
    const Setting& setting = owner.settings[i];
    const Source source = narrow(setting.source, setting.each);
    result.final = result.final || setting.modifier->final;
    bind(source);
    for (const Modifier& inner : setting.modifier->modifiers) {
      Source part = inner.each ? Source{inner.value, source.scope} : source;
      part.expression = inner.value;
      result.settings.push_back({&inner, std::move(part), inner.each});
    }
  }
  return result;
}

Shape Expander::shape_of(const ResolvedType& type, const std::function<Shape()>& given) {
  Shape shape;
  for (const Source& dimension : type.dimensions) {
    if (tree_[dimension.expression].kind == Kind::colon) {
      const Shape found = given();
      shape.push_back(shape.size() < found.size() ? found[shape.size()] : 0);
      continue;
    }
    const bool local = frame_->in_function && frame_->scope == dimension.scope;
    const Value size = local ? evaluate(dimension.expression) : evaluate_source(dimension, false);
    terms_.origin = dimension.expression;
    // The name of an enumeration, or Boolean, gives its values.
    const bool is_type = size.rank() == 1 && !size.terms.empty() &&
                         terms_[size.terms[0]].is_literal() &&
                         !terms_[size.terms[0]].sort.is_number();
    shape.push_back(is_type ? size.shape[0] : size_from(size));
  }
  return shape;
}

Value Expander::evaluate_source(const Source& source, bool varies) {
  const Override origin(terms_.origin, source.expression);
  // Most attributes are literals, which are quicker to read again than to remember.
  if (tree_[source.expression].kind <= Kind::string && source.path.empty()) {
    return evaluate(source.expression);
  }
  const std::pair key(source.expression, source.scope);
  auto found = sources_.find(key);
  if (found == sources_.end()) {
    Activation frame{source.scope};
    const Override active(frame_, &frame);
    const Override quiet(terms_.quiet, false);
    Value whole = evaluate(source.expression);
    flush_checks(varies ? binding_checks_ : initial_checks_);
    found = sources_.emplace(key, std::move(whole)).first;
  }
  terms_.origin = source.expression;
  const Value* value = &found->second;
  Value element;
  for (const Source::Step& step : source.path) {
    const std::size_t rank = step.shape.size();
    if (value->rank() < rank || (rank == 0 && value->rank() > 0) ||
        !std::equal(step.shape.begin(), step.shape.end(), value->shape.begin())) {
      terms_.fail(fmt::format("{} gives {} to {} of records; make the sizes agree, or write 'each'",
                              terms_.quoted(), describe(value->shape), describe(step.shape)));
    }
    if (rank == 0) {
      const std::size_t place = find_field(value->terms[0], step.field);
      value = &terms_.fields(value->terms[0])[place];
    } else {
      element = slice(*value, rank, step.offset);
      value = &element;
    }
  }
  return *value;
}

const Value* Expander::binding(Component& component) {
  if (component.bound) return &*component.bound;
  if (component.binding.expression == no_node) return nullptr;
  if (component.binding_open) {
    fail(tree_, component, "is needed to work out its own value; break the circle with a number");
  }
  const Shape& shape = lay_out(component).shape;
  const Override open(component.binding_open, true);
  Value value = evaluate_source(component.binding, component.variability > Variability::parameter);
  const Override origin(terms_.origin, component.binding.expression);
  if (value.shape != shape) {
    fail(tree_, component,
         fmt::format("is {}, but its value {} is {}; make the sizes agree", describe(shape),
                     terms_.quoted(), describe(value.shape)));
  }
  for (const TermId term : value.terms) terms_.require(term, component.type->sort);
  return &component.bound.emplace(std::move(value));
}

const Value* Expander::attribute(Component& component, std::string_view name) {
  for (Setting& setting : component.settings) {
    if (setting.modifier->name != name) continue;
    if (setting.value) return &*setting.value;
    const Value& whole = lay_out(component);
    const Value given = evaluate_source(setting.source, false);
    const bool repeats = (setting.each || given.rank() == 0) && given.rank() <= whole.rank() &&
                         std::equal(given.shape.rbegin(), given.shape.rend(), whole.shape.rbegin());
    if (!repeats && given.shape != whole.shape) {
      fail(tree_, component,
           fmt::format("is {}, but its {} is {}; make the sizes agree", describe(whole.shape), name,
                       describe(given.shape)));
    }
    Value value = whole;
    for (std::size_t i = 0; i < value.terms.size(); ++i) {
      value.terms[i] = given.terms[i % given.terms.size()];
    }
    return &setting.value.emplace(std::move(value));
  }
  return nullptr;
}

}  // namespace saltus::modelica::expansion
