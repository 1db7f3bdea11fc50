// Values that must be known before the run, such as sizes. Parameters stay symbols for as long as
// they can, and become structural only when such a value rests on them.
#include <fmt/format.h>

#include <algorithm>

#include "modelica/expand/expander.hpp"

namespace saltus::modelica::expansion {

using Form = Term::Form;

TermId Expander::definition(const Scalar& scalar) {
  Component& component = *scalar.component;
  if (component.variability > Variability::parameter) return no_term;
  const Value* fixed = attribute(component, "fixed");
  if (fixed != nullptr && settle(fixed->terms[scalar.offset], "an attribute") == Terms::no) {
    return no_term;
  }
  if (const TermId given = scalar.final ? no_term : given_value(scalar); given != no_term) {
    return given;
  }
  const Value* value = binding(component);
  if (value == nullptr) value = attribute(component, "start");
  return value == nullptr ? no_term : value->terms[scalar.offset];
}

bool Expander::has_value(TermId root, bool unless_changed) {
  std::unordered_set<TermId>& valued = valued_.at(unless_changed ? 1 : 0);
  std::unordered_set<TermId> seen;
  std::vector<TermId> open = {root};
  while (!open.empty()) {
    const TermId id = open.back();
    open.pop_back();
    if (id == no_term || valued.contains(id) || !seen.insert(id).second) continue;
    const Term term = terms_[id];
    if (!term.is_fixed()) return false;
    terms_.spend(1);
    open.insert(open.end(), term.operands.begin(), term.operands.end());
    if (term.form != Form::variable) continue;
    const Scalar& scalar = scalars_[term.index];
    if (scalar.component->binding_open || (unless_changed && scalar.change != nullptr)) {
      return false;
    }
    open.push_back(definition(scalar));
    if (open.back() == no_term) return false;
  }
  valued.merge(seen);
  return true;
}

TermId Expander::settle(TermId root, std::string_view purpose) {
  if (terms_[root].is_literal() || terms_[root].form == Form::text) return root;
  const auto level = descend();
  std::vector<TermId> open = {root};
  std::unordered_set<TermId> waiting = {root};
  while (!settled_.contains(root)) {
    const TermId id = open.back();
    TermId result = settle_step(id, purpose, open);
    if (result != no_term) {
      // A conversion, such as Integer(e), changes nothing but a term's type.
      if (const Term value = terms_[result]; value.is_literal() && value.sort != terms_[id].sort) {
        result = terms_.literal(value.number, terms_[id].sort);
      }
      settled_.emplace(id, result);
      open.pop_back();
    } else if (!waiting.insert(open.back()).second) {
      terms_.fail(
          fmt::format("{} is {}, but its parameters depend on each other; break the circle "
                      "with a number",
                      terms_.quoted(), purpose));
    }
  }
  return settled_.at(root);
}

// Gives the value, or else adds one term that it needs to `open`.
TermId Expander::settle_step(TermId id, std::string_view purpose, std::vector<TermId>& open) {
  const auto known = [&](TermId needed) {
    if (const auto found = settled_.find(needed); found != settled_.end()) return found->second;
    open.push_back(needed);
    return no_term;
  };
  const auto refuse = [&](const std::string& reason) {
    terms_.fail(fmt::format("{} is {}, so it must be known before the run, but {}", terms_.quoted(),
                            purpose, reason));
  };
  const Term term = terms_[id];
  if (!term.is_fixed()) refuse("it can change during it; use only parameters and constants there");
  if (term.form == Form::literal || term.form == Form::text) return id;
  if (term.form == Form::variable) {
    Scalar& scalar = scalars_[term.index];
    const TermId defined = definition(scalar);
    if (defined == no_term) refuse(fmt::format("'{}' has no value yet; give it one", scalar.name));
    const TermId value = known(defined);
    if (value == no_term) return no_term;
    if (scalar.settled == no_term) {
      scalar.settled = terms_.convert(value, scalar.component->type->sort);
      scalar.settled_by = terms_.origin;
      scalar.settled_for = purpose;
    }
    return scalar.settled;
  }
  if (term.form != Form::operation && term.form != Form::call) refuse("it is no number; use one");
  std::vector<TermId> x;
  for (const TermId operand : term.operands) {
    if (operand == no_term) break;
    x.push_back(known(operand));
    if (x.back() == no_term) return no_term;
    if (term.operation == Kind::choose) return known(term.operands[x[0] == Terms::yes ? 1 : 2]);
  }
  if (term.form == Form::call) return terms_.call(static_cast<Builtin>(term.index), x);
  if (term.sort.base == Base::string) {
    return terms_.text(terms_.text_of(x[0]) + terms_.text_of(x[1]));
  }
  return terms_.apply(term.operation, x[0], x.size() > 1 ? x[1] : no_term);
}

TermId Expander::settle_scalar(const Value& value, std::string_view purpose) {
  if (value.rank() > 0) {
    terms_.fail(fmt::format("{} has {} as {}; give a scalar", terms_.quoted(),
                            describe(value.shape), purpose));
  }
  return settle(value.terms[0], purpose);
}

std::size_t Expander::size_from(const Value& value) {
  const TermId id = settle_scalar(value, "a size");
  terms_.require(id, {Base::integer});
  const double size = terms_[id].number;
  if (!(size >= 0)) {
    terms_.fail(fmt::format("{} gives the size {}; make it 0 or more", terms_.quoted(), size));
  }
  // Any size past the limit is refused alike.
  return static_cast<std::size_t>(std::min<double>(size, element_limit + 1));
}

// All branches that may be reached are kept. Only if that fails, as where one has an index out of
// range or another number of equations, do the parameters in the conditions decide.
void Expander::take_branches(std::span<const NodeId> conditions, const Choice& choice) {
  std::vector<TermId> undecided;
  const auto attempt = [&](bool decide) {
    const Override guard(frame_->guard, frame_->guard);
    for (std::size_t i = 0; i < conditions.size(); ++i) {
      TermId condition = conditions[i] == no_node ? Terms::yes : evaluate_scalar(conditions[i]);
      terms_.require(condition, {Base::boolean});
      if (const Term term = terms_[condition]; term.is_fixed() && !term.is_literal()) {
        if ((decide || choice.eager) && has_value(condition, !decide)) {
          condition =
              settle(condition, decide ? "a condition that selects the equations" : for_speed);
        } else {
          undecided.push_back(condition);
        }
      }
      if (condition == Terms::no) continue;
      const TermId reached = frame_->guard;
      frame_->guard = terms_.both(reached, condition);
      choice.take(i, condition);
      if (condition == Terms::yes) return;
      frame_->guard = terms_.both(reached, terms_.invert(condition));
    }
  };
  const auto can_decide = [&] {
    return std::ranges::any_of(undecided, [&](TermId id) { return has_value(id); });
  };
  const std::size_t checks = frame_->checks.size();
  try {
    attempt(false);
    if (choice.fit() || !can_decide()) return;
  } catch (const InputError&) {
    if (!can_decide()) throw;
    // Failing is slow, and nested conditions multiply it.
    constexpr std::size_t cost_of_failure = 1000;
    terms_.spend(cost_of_failure);
  }
  frame_->checks.resize(checks);
  choice.forget();
  attempt(true);
}

}  // namespace saltus::modelica::expansion
