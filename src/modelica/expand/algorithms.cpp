// A model's algorithm section, as one equation for each scalar that it assigns.
#include <fmt/format.h>

#include <algorithm>

#include "modelica/expand/expander.hpp"

namespace saltus::modelica::expansion {

using Form = Equation::Form;

namespace {

// The names that a when-statement assigns, if each branch does nothing but give them numbers.
std::vector<std::string> names_set_to_numbers(const Tree& tree, const Equation& statement) {
  std::vector<std::string> names;
  if (statement.form != Form::when_equation) return names;
  for (const Equation::Branch& branch : statement.branches) {
    std::vector<std::string> own;
    for (const Equation& line : branch.body) {
      if (line.form != Form::equality || tree[line.left].kind != Kind::name) return {};
      const Kind kind = tree[line.right].kind;
      if (kind != Kind::boolean && kind != Kind::integer && kind != Kind::real) return {};
      own.push_back(tree.word(line.left));
    }
    if (&branch != &statement.branches.front() && own != names) return {};
    names = std::move(own);
  }
  return names;
}

// Of two neighbours that set and reset the same variables, the later wins, as a first branch does.
std::vector<Equation> join_whens(const Tree& tree, std::span<const Equation> statements) {
  std::vector<Equation> joined;
  for (const Equation& statement : statements) {
    const std::vector<std::string> names = names_set_to_numbers(tree, statement);
    if (names.empty() || joined.empty() || names != names_set_to_numbers(tree, joined.back())) {
      joined.push_back(statement);
      continue;
    }
    std::vector<Equation::Branch>& branches = joined.back().branches;
    branches.insert(branches.begin(), statement.branches.begin(), statement.branches.end());
  }
  return joined;
}

}  // namespace

// A when-statement becomes a when-equation, so it parts the section: the variables before it get
// their equations first, and it reads them by name.
void Expander::expand_algorithm(std::span<const Equation> statements, bool initial, Lines& lines) {
  const std::vector<Equation> joined = join_whens(tree_, statements);
  statements = joined;
  Activation frame{model_};
  const Override active(frame_, &frame);
  std::vector<std::span<const Equation>> parts;
  for (auto first = statements.begin(); first != statements.end();) {
    const auto when =
        std::ranges::find(first, statements.end(), Form::when_equation, &Equation::form);
    const auto last = when == first ? first + 1 : when;
    parts.emplace_back(first, last);
    first = last;
  }

  std::vector<std::size_t> ends;  // Of each part's locals.
  std::unordered_map<const Component*, std::size_t> owners;
  for (const std::span<const Equation> part : parts) {
    const bool is_when = part[0].form == Form::when_equation;
    if (is_when && initial) {
      tree_.fail(part[0].place, "'when' cannot stand in an initial algorithm; use 'if'");
    }
    Targets targets;
    for (const Equation& statement : part) find_targets(statement, targets);
    for (Component* target : targets) {
      const auto [owner, added] = owners.emplace(target, ends.size());
      if (added) shadow(*target, initial, is_when);
      if (owner->second == ends.size()) continue;
      tree_.fail(part[0].place,
                 fmt::format("'{}' is assigned both in or before a when-statement and after it, "
                             "which is not supported; assign it in one, joining cases by elsewhen",
                             target->name));
    }
    ends.push_back(frame.locals.size());
  }

  for (std::size_t i = 0; i < parts.size(); ++i) {
    const std::size_t first = i == 0 ? 0 : ends[i - 1];
    const Equation& opener = parts[i][0];
    if (opener.form == Form::when_equation) {
      lines.push_back(expand_when_statement(opener, first, ends[i]));
    } else {
      execute(parts[i]);
      conclude(first, ends[i], opener.place, lines);
    }
    for (std::size_t k = first; k < ends[i]; ++k) frame.locals[k].name = {};
    flush_checks(lines);
  }
}

Line Expander::expand_when_statement(const Equation& statement, std::size_t first,
                                     std::size_t last) {
  Line line{Form::when_equation, statement.place};
  for (const Equation::Branch& branch : statement.branches) {
    line.branches.push_back({when_condition(branch.condition), branch.place});
    Lines& body = line.branches.back().body;
    const Override checks(frame_->checks, {});
    const Override open(frame_->open_branches, 1);
    execute(branch.body);
    conclude(first, last, branch.place, body);
    flush_checks(body);
    rewind(0);
  }
  return line;
}

void Expander::find_targets(const Equation& statement, Targets& targets) {
  for (const Equation::Branch& branch : statement.branches) {
    for (const Equation& inner : branch.body) find_targets(inner, targets);
  }
  if (statement.form != Form::equality) return;
  const bool is_tuple = tree_[statement.left].kind == Kind::tuple;
  for (const NodeId id :
       is_tuple ? tree_.operands(statement.left) : std::span(&statement.left, 1)) {
    Reference reference = split(id);
    if (tree_[reference.head].kind != Kind::name) continue;
    Component* target = find_member(tree_.word(reference.head), reference);
    if (target == nullptr) refuse_name(reference.head);
    targets.push_back(target);
  }
}

void Expander::shadow(Component& component, bool initial, bool in_when) {
  Value value = lay_out(component);
  terms_.origin = no_node;
  terms_.place = component.declaration->place;
  for (TermId& term : value.terms) term = first_value(term, initial, in_when);
  frame_->locals.push_back({.name = component.name,
                            .value = std::move(value),
                            .sort = component.type->sort,
                            .writable = true,
                            .shadows = &component});
}

// Each run of the section starts a discrete variable at pre(), and any other at its start value.
TermId Expander::first_value(TermId declared, bool initial, bool in_when) {
  const Term term = terms_[declared];
  if (term.form == Term::Form::record) {
    std::vector<Value> fields = terms_.fields(declared);
    for (Value& field : fields) {
      for (TermId& element : field.terms) element = first_value(element, initial, in_when);
    }
    return terms_.record(*term.sort.definition, std::move(fields));
  }
  const Scalar& scalar = scalars_[term.index];
  Component& component = *scalar.component;
  if (component.replaced || (!initial && component.variability <= Variability::parameter)) {
    terms_.fail(
        fmt::format("'{}' is fixed in time, so an algorithm cannot assign it; give it a "
                    "value in its declaration",
                    scalar.name));
  }
  const bool discrete =
      in_when || term.sort.base != Base::real || component.variability == Variability::discrete;
  if (discrete && !initial) return terms_.call(Builtin::pre, read(declared));
  if (const Value* start = attribute(component, "start")) {
    return terms_.convert(start->terms[scalar.offset], term.sort);
  }
  if (!component.type->library_name.empty()) {
    return terms_.add({.form = Term::Form::unset});  // The type's own start is not known.
  }
  return terms_.literal(term.sort.base == Base::enumeration ? 1 : 0, term.sort);
}

void Expander::conclude(std::size_t first, std::size_t last, Place place, Lines& lines) {
  for (std::size_t i = first; i < last; ++i) {
    const Local& local = frame_->locals[i];
    terms_.origin = local.assigned_at;
    terms_.place = place;
    equate(lay_out(*local.shadows), local.value, terms_.here(), lines);
  }
}

}  // namespace saltus::modelica::expansion
