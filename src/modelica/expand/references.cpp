// Names, subscripts and fields.
#include <fmt/format.h>

#include <algorithm>

#include "base/suggest.hpp"
#include "modelica/expand/arrays.hpp"
#include "modelica/expand/expander.hpp"

namespace saltus::modelica::expansion {
namespace {

using Form = Term::Form;

// "a.b.c" may be a variable of that name, or a field of a.b or of a. Tries them in this order.
template <class Find>
std::optional<std::string_view> find_prefix(std::string_view name, const Find& find) {
  for (std::size_t end = name.size(); end != name.npos && end > 0; end = name.rfind('.', end - 1)) {
    if (find(name.substr(0, end))) return name.substr(std::min(end + 1, name.size()));
  }
  return std::nullopt;
}

template <class Selector>
void insert_fields(std::string_view fields, std::vector<Selector>& selectors) {
  auto at = selectors.begin();
  while (!fields.empty()) {
    const std::string_view field = fields.substr(0, fields.find('.'));
    at = selectors.insert(at, {.field = field}) + 1;
    fields.remove_prefix(std::min(field.size() + 1, fields.size()));
  }
}

}  // namespace

Expander::Reference Expander::split(NodeId id) const {
  std::vector<Selector> reversed;
  for (; tree_[id].kind == Kind::subscript || tree_[id].kind == Kind::member;
       id = tree_.operands(id)[0]) {
    std::vector<Selector> own;
    if (tree_[id].kind == Kind::subscript) {
      own.push_back({id});
    } else {
      insert_fields(tree_.word(id), own);
    }
    reversed.insert(reversed.end(), own.rbegin(), own.rend());
  }
  return {id, {reversed.rbegin(), reversed.rend()}};
}

std::optional<std::size_t> Expander::find_local(std::string_view name, Reference& reference) {
  std::deque<Local>& locals = frame_->locals;
  if (locals.empty()) return std::nullopt;
  std::size_t index = 0;
  const auto fields = find_prefix(name, [&](std::string_view prefix) {
    for (index = locals.size(); index-- > 0;) {
      Local& local = locals[index];
      if (local.name != prefix || (local.shadows != nullptr && frame_->looks_back)) continue;
      initialise(local);
      if (prefix.size() == name.size() || local.sort.base == Base::record) return true;
    }
    return false;
  });
  if (!fields) return std::nullopt;
  insert_fields(*fields, reference.selectors);
  return index;
}

Component* Expander::find_member(std::string_view name, Reference& reference) {
  Component* found = nullptr;
  const auto find_in = [&](const Scope& scope, std::string_view rest) {
    const auto fields = find_prefix(rest, [&](std::string_view prefix) {
      const auto member = scope.members.find(prefix);
      if (member != scope.members.end()) found = member->second;
      return found != nullptr;
    });
    if (fields) insert_fields(*fields, reference.selectors);
    return fields.has_value();
  };
  for (const Scope* scope = frame_->scope; scope != nullptr; scope = scope->parent) {
    if (find_in(*scope, name)) return found;
  }
  find_prefix(name, [&](std::string_view prefix) {
    if (prefix.size() == name.size()) return false;
    const Scope* package = find_class(prefix, frame_->scope);
    return package != nullptr && find_in(*package, name.substr(prefix.size() + 1));
  });
  if (found != nullptr) return found;
  // One that is imported by its own name.
  const std::string full = imported(name.substr(0, name.find('.')), frame_->scope);
  const std::size_t dot = full.rfind('.');
  const Scope* package = dot == full.npos ? nullptr : find_class(full.substr(0, dot), root_);
  if (package == nullptr || !package->members.contains(full.substr(dot + 1))) return nullptr;
  insert_fields(name.substr(std::min(name.find('.'), name.size() - 1) + 1), reference.selectors);
  return package->members.at(full.substr(dot + 1));
}

const Value& Expander::find_head(Reference& reference, Value& storage) {
  const NodeId id = reference.head;
  if (tree_[id].kind != Kind::name) return storage = evaluate(id);
  const std::string& name = tree_.word(id);
  if (const auto local = find_local(name, reference)) {
    const Value& value = frame_->locals[*local].value;
    return value.lender != nullptr ? *value.lender : value;
  }
  Component* member = find_member(name, reference);
  if (member == nullptr && base_) member = find_bracketed(reference);
  terms_.origin = id;
  if (member != nullptr) {
    if (frame_->in_function && member->variability != Variability::constant) {
      terms_.fail(fmt::format("a function cannot see the model's '{}'; pass it as an input", name));
    }
    return lay_out(*member);
  }
  if (name == "time" && !frame_->in_function) {
    return storage =
               Value::of(terms_.add({.form = Form::time, .variability = Variability::continuous}));
  }
  if (name == "Boolean") return storage = {{2}, {Terms::no, Terms::yes}};
  if (const auto constant = find_constant(imported(name, frame_->scope))) {
    return storage = Value::of(
               terms_.literal(constant->value, {constant->integer ? Base::integer : Base::real}));
  }
  const Class* enumeration = nullptr;
  const auto literal = find_prefix(name, [&](std::string_view prefix) {
    const Scope* scope = find_class(prefix, frame_->scope);
    if (scope == nullptr) return false;
    if (scope->syntax->form == Class::Form::enumeration) enumeration = scope->syntax;
    if (scope->syntax->form == Class::Form::alias) {
      const Sort sort = resolve_type(scope->syntax->alias, *scope->parent).sort;
      if (sort.base == Base::enumeration) enumeration = sort.definition;
    }
    return enumeration != nullptr;
  });
  terms_.origin = id;
  if (!literal) {
    const bool whole = base_ && reference.selectors.empty();
    std::optional<Value> elements = whole ? gather_elements(name) : std::nullopt;
    if (!elements) refuse_name(id);
    return storage = std::move(*elements);
  }
  storage = {};
  const std::vector<std::string>& literals = enumeration->literals;
  for (std::size_t i = 0; i < literals.size(); ++i) {
    if (!literal->empty() && literals[i] != *literal) continue;
    storage.terms.push_back(
        terms_.literal(static_cast<double>(i + 1), {Base::enumeration, enumeration}));
  }
  if (storage.terms.empty()) {
    terms_.fail(fmt::format("'{}' is not a literal of {}; {}", *literal, enumeration->name,
                            suggest_name(*literal, literals)));
  }
  if (literal->empty()) storage.shape = {literals.size()};
  return storage;
}

void Expander::refuse_name(NodeId id) {
  const std::string name = imported(tree_.word(id), frame_->scope);
  std::vector<std::string> known;
  if (name.starts_with("Modelica.")) {
    known = constant_names();
  } else {
    for (const Local& local : frame_->locals) known.emplace_back(local.name);
    if (!frame_->in_function) {
      for (const Declaration& each : frame_->scope->syntax->declarations)
        known.push_back(each.name);
      known.emplace_back("time");
    }
  }
  tree_.fail(id, fmt::format("'{}' is not declared; {}", name,
                             name == "pi"     ? "write Modelica.Constants.pi"
                             : name == "time" ? "pass it to the function as an input"
                                              : suggest_name(name, known)));
}

const Value& Expander::locate(NodeId id, Value& storage) {
  Reference reference = split(id);
  const Value* value = &find_head(reference, storage);
  std::size_t outer = 0;  // In r.a[1], the subscript passes over the dimensions of r.
  for (const Selector& selector : reference.selectors) {
    terms_.origin = id;
    if (selector.subscript != no_node) {
      const NodeId array = tree_.operands(selector.subscript)[0];
      const bool in_parentheses = tree_[array].text.data() != tree_[selector.subscript].text.data();
      const std::size_t skipped = in_parentheses ? 0 : outer;
      storage = pick(*value, select(value->shape, selector.subscript, skipped));
      outer = 0;
      value = &storage;
      continue;
    }
    const auto field = [&](TermId record) -> const Value& {
      const std::size_t place = find_field(record, selector.field);  // Refuses a non-record.
      return terms_.fields(record)[place];
    };
    outer = value->rank();
    if (outer == 0) {
      value = &field(value->terms[0]);
      continue;
    }
    std::vector<Value> parts;
    parts.reserve(value->terms.size());
    for (const TermId record : value->terms) parts.push_back(field(record));
    storage = stack(terms_, value->shape, parts);
    value = &storage;
  }
  terms_.origin = id;
  return *value;
}

Expander::Selection Expander::select(const Shape& shape, NodeId subscript, std::size_t skipped) {
  const std::span<const NodeId> given = tree_.operands(subscript).subspan(1);
  if (skipped + given.size() > shape.size()) {
    tree_.fail(subscript, fmt::format("'{}' has too many subscripts for {}; remove some",
                                      tree_.excerpt(subscript), describe(shape)));
  }
  Selection selection{{}, {{Terms::yes, {0}}}};
  for (std::size_t d = 0; d < shape.size(); ++d) {
    const bool whole =
        d < skipped || d >= skipped + given.size() || tree_[given[d - skipped]].kind == Kind::colon;
    Cases choices = {{Terms::yes, {}}};
    if (whole) {
      selection.shape.push_back(shape[d]);
      for (std::size_t i = 0; i < shape[d]; ++i) choices[0].second.push_back(i);
    } else {
      const Override end(frame_->end, shape[d]);
      const Value index = evaluate(given[d - skipped]);
      terms_.origin = subscript;
      if (index.rank() > 1) terms_.fail(terms_.quoted() + " has a matrix as index; use a vector");
      if (index.rank() == 1) selection.shape.push_back(index.shape[0]);
      choices = positions(index, shape[d]);
    }
    terms_.count(selection.shape);
    Selection next{selection.shape, {}};
    for (const auto& [before, offsets] : selection.cases) {
      for (const auto& [condition, indices] : choices) {
        terms_.spend(1 + offsets.size() * indices.size());
        auto& found = next.cases.emplace_back(terms_.both(before, condition), Shape{}).second;
        for (const std::size_t offset : offsets) {
          for (const std::size_t i : indices) found.push_back(offset * shape[d] + i);
        }
      }
    }
    selection = std::move(next);
  }
  return selection;
}

Expander::Cases Expander::positions(const Value& index, std::size_t size) {
  Cases cases = {{Terms::yes, {}}};
  for (const TermId id : index.terms) {
    const Sort sort = terms_[id].sort;
    const double first = sort.base == Base::boolean ? 0 : 1;
    if (sort.base != Base::boolean && sort.base != Base::enumeration) {
      terms_.require(id, {Base::integer});
    }
    if (index.rank() == 0 && size > 0 && !terms_[id].is_literal() && !has_value(id)) {
      cases.clear();
      for (std::size_t i = 0; i < size; ++i) {
        const TermId position = terms_.literal(first + static_cast<double>(i), sort);
        cases.emplace_back(terms_.apply(Kind::equal, id, position), Shape{i});
      }
      const Override quiet(terms_.quiet, true);
      const TermId last = terms_.literal(first + static_cast<double>(size - 1), sort);
      const TermId low = terms_.apply(Kind::less_equal, terms_.literal(first, sort), id);
      require(terms_.both(low, terms_.apply(Kind::less_equal, id, last)),
              fmt::format("an index of {} is outside 1:{}", terms_.quoted(), size));
      break;
    }
    const double position = terms_[settle(id, "subscripted")].number - first;
    if (!(position >= 0 && position < static_cast<double>(size))) {
      terms_.fail(fmt::format("{} has the index {}, but the size is {}; keep it within 1:{}",
                              terms_.quoted(), position + 1, size, size));
    }
    cases[0].second.push_back(static_cast<std::size_t>(position));
  }
  return cases;
}

Value Expander::pick(const Value& array, const Selection& selection) {
  Value result{selection.shape, {}};
  const Cases& cases = selection.cases;
  for (const std::size_t offset : cases.back().second) result.terms.push_back(array.terms[offset]);
  if (cases.size() == 1) return result;
  if (auto found = pick_from_column(array, selection)) return std::move(*found);
  const auto use = [&](TermId id) { return terms_[id].declared ? read(id) : id; };
  for (std::size_t i = 0; i < result.terms.size(); ++i) {
    TermId& term = result.terms[i];
    term = use(term);
    for (auto each = cases.rbegin() + 1; each != cases.rend(); ++each) {
      term = terms_.choose(each->first, use(array.terms[each->second[i]]), term);
    }
  }
  return result;
}

std::size_t Expander::find_field(TermId record, std::string_view name) {
  const Term term = terms_[record];
  std::vector<std::string> known;
  if (term.form == Form::record && term.sort.definition->form == Class::Form::record) {
    const std::vector<Declaration>& fields = term.sort.definition->declarations;
    const auto found = std::ranges::find(fields, name, &Declaration::name);
    if (found != fields.end()) return static_cast<std::size_t>(found - fields.begin());
    for (const Declaration& field : fields) known.push_back(field.name);
  }
  terms_.fail(fmt::format("in {}, a value of type {} has no field '{}'; {}", terms_.quoted(),
                          term.sort.name(), name,
                          known.empty() ? "use a record" : suggest_name(name, known)));
}

TermId Expander::read(TermId id) {
  const Term term = terms_[id];
  if (term.form == Form::unset) {
    terms_.fail(terms_.quoted() + " uses a value that was never set; assign it first");
  }
  if (term.form == Form::partial) {
    require(term.operands[0], terms_.quoted() + " uses a value that was never set");
    return term.operands[1];
  }
  if (!term.declared) return id;
  if (term.form == Form::variable) return read_variable(term);
  std::vector<Value> fields = terms_.fields(id);
  for (Value& field : fields) {
    for (TermId& element : field.terms) element = read(element);
  }
  return terms_.record(*term.sort.definition, std::move(fields));
}

TermId Expander::read_variable(Term term) {
  Scalar& scalar = scalars_[term.index];
  Component& component = *scalar.component;
  scalar.used = true;
  if (component.replaced) {
    if (const TermId given = given_value(scalar); given != no_term) return given;
    const Value* value = binding(component);
    if (value == nullptr) {
      terms_.fail(
          fmt::format("'{0}' has no value; write {0} = ... in its declaration", scalar.name));
    }
    return terms_.convert(value->terms[scalar.offset], term.sort);
  }
  term.declared = false;
  term.variability = Variability::continuous;
  if (component.variability > Variability::parameter) return terms_.add(term);
  term.variability = Variability::parameter;
  // Folding is optional, so it gives way before a long chain of parameters fills the stack.
  if (scalar.settled == no_term && !component.binding_open && depth_ < depth_limit / 4) {
    const bool final = scalar.final || component.variability == Variability::constant;
    const TermId defined = final ? definition(scalar) : no_term;
    if (defined != no_term && terms_[defined].is_literal()) {
      return terms_.literal(terms_[defined].number, term.sort);
    }
    // A library's many switches would otherwise keep all their branches alive.
    if (base_ && term.sort.base != Base::real) {
      const TermId symbol = terms_.add(term);
      return has_value(symbol, true) ? settle(symbol, for_speed) : symbol;
    }
  }
  return scalar.settled == no_term ? terms_.add(term)
                                   : terms_.literal(terms_[scalar.settled].number, term.sort);
}

// A function need not set every field of a record, as long as nobody uses the others.
TermId Expander::read_result(TermId id) {
  const Term term = terms_[id];
  if (term.form != Form::record) return read(id);
  std::vector<Value> fields = terms_.fields(id);
  for (Value& field : fields) {
    for (TermId& element : field.terms) {
      if (terms_[element].form != Form::unset) element = read_result(element);
    }
  }
  return terms_.record(*term.sort.definition, std::move(fields));
}

}  // namespace saltus::modelica::expansion
