// Which parameters a case may set or free, and the values that it gives to structural ones.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/suggest.hpp"
#include "base/words.hpp"
#include "modelica/expand/expander.hpp"

namespace saltus::modelica::expansion {

TermId Expander::given_value(const Scalar& scalar) {
  const ChangedParameter* change = scalar.change;
  if (change == nullptr || scalar.component->variability != Variability::parameter) return no_term;
  const Sort sort = scalar.component->type->sort;
  if (sort.base == Base::string) return change->text ? terms_.text(*change->text) : no_term;
  std::optional<double> value = change->value;
  double least = sort.base == Base::boolean ? 0 : -HUGE_VAL;
  double most = sort.base == Base::boolean ? 1 : HUGE_VAL;
  if (sort.base == Base::enumeration) {
    const std::vector<std::string>& literals = sort.definition->literals;
    least = 1;
    most = static_cast<double>(literals.size());
    if (change->text) value = std::ranges::find(literals, *change->text) - literals.begin() + 1;
    if (change->text && value > most) {
      throw InputError(change->where,
                       fmt::format("'{}' has no choice {}; {}", scalar.name, quote(*change->text),
                                   suggest_name(*change->text, literals)));
    }
  }
  if (!value || sort.base == Base::record) return no_term;
  if (!(*value >= least && *value <= most) ||
      (sort.base != Base::real && *value != std::floor(*value))) {
    throw InputError(change->where, fmt::format("'{}' is of type {}, and cannot be {}; correct it",
                                                scalar.name, sort.name(), *value));
  }
  const TermId given = terms_.literal(*value, sort);
  return settled_[given] = given;  // Or settle() would ask for a new one without end.
}

Restriction Expander::restriction(const Scalar& scalar) {
  Component& component = *scalar.component;
  if (component.variability == Variability::constant) return {"is a constant"};
  if (scalar.final) {
    const Value* bound = binding(component);
    const Term::Form form =
        bound != nullptr ? terms_[bound->terms[scalar.offset]].form : Term::Form::unset;
    const bool may_be_evaluated = final_names_ && !component.final && form <= Term::Form::text;
    if (!may_be_evaluated) return {"is final"};
    return {"is final, or was replaced by its value when the model was flattened",
            Restriction::Leeway::unknown};
  }
  if (component.replaced) return {"is not a number", Restriction::Leeway::set};
  if (scalar.settled != no_term && scalar.settled_for != for_speed) {
    const NodeId user = scalar.settled_by;
    return {
        user == no_node
            ? "is structural"
            : fmt::format("is structural: '{}' at {} is {}, and rests on it", tree_.excerpt(user),
                          to_string(tree_.locate(tree_[user].place)), scalar.settled_for),
        Restriction::Leeway::set};
  }
  if (base_ && !final_names_ && !scalar.used) {
    return {"is used nowhere, as happens when flattening has put its value in its place"};
  }
  return {{}, Restriction::Leeway::free, scalar.settled != no_term};
}

// Flattening may have put the wanted value in place already.
bool Expander::has_given_value(const Scalar& scalar, TermId given) {
  const Value* bound = final_names_ ? binding(*scalar.component) : nullptr;
  if (bound == nullptr) return false;
  const TermId own = bound->terms[scalar.offset];
  if (terms_[own].form == Term::Form::text) return terms_.text_of(own) == terms_.text_of(given);
  return terms_[own].is_literal() && terms_[own].number == terms_[given].number;
}

void Expander::review_change(Scalar& scalar) {
  if (scalar.component->variability > Variability::parameter) return;
  if (dealings_.explains && !scalar.component->replaced) {
    dealings_.restrictions.emplace(scalar.name, restriction(scalar));
  }
  if (scalar.change == nullptr) return;
  const TermId given = given_value(scalar);
  const auto [reason, leeway, is_folded] = restriction(scalar);
  if (leeway == Restriction::Leeway::free) {
    // Only here are the names of an enumeration known.
    if (given == no_term || !scalar.change->text) return;
    scalar.settled = given;
  } else if (leeway == Restriction::Leeway::set && given == no_term) {
    throw InputError(
        scalar.change->where,
        fmt::format("'{}' cannot be free or differ between experiments, because it {}; "
                    "give it one plain value under [parameters]",
                    scalar.name, reason));
  } else if (leeway != Restriction::Leeway::set &&
             (given == no_term || !has_given_value(scalar, given))) {
    throw InputError(
        scalar.change->where,
        fmt::format("'{}' cannot be set or freed, because it {}; change it in the model",
                    scalar.name, reason));
  }
  dealings_.built_in.insert(scalar.change->name);
}

}  // namespace saltus::modelica::expansion
