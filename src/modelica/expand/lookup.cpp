#include "modelica/expand/lookup.hpp"

#include <algorithm>
#include <utility>

#include "modelica/column.hpp"

namespace saltus::modelica::expansion {

Number::Number(Terms& terms, TermId term) : value_(terms[term].number) {
  if (terms[term].is_literal()) return;
  terms_ = &terms;
  term_ = term;
}

Number Number::apply(Kind operation, const Number& a, const Number& b, double plain) {
  Terms* const terms = a.is_plain() ? b.terms_ : a.terms_;
  if (terms == nullptr) return plain;
  const TermId left = a.term(*terms);
  return {*terms, terms->apply(operation, left, b.term(*terms))};
}

Number operator+(const Number& a, const Number& b) {
  return Number::apply(Kind::add, a, b, a.value_ + b.value_);
}
Number operator-(const Number& a, const Number& b) {
  return Number::apply(Kind::subtract, a, b, a.value_ - b.value_);
}
Number operator*(const Number& a, const Number& b) {
  return Number::apply(Kind::multiply, a, b, a.value_ * b.value_);
}
Number operator/(const Number& a, const Number& b) {
  return Number::apply(Kind::divide, a, b, a.value_ / b.value_);
}

Number if_less(const Number& a, const Number& b, const Number& then, const Number& otherwise) {
  const Number test = Number::apply(Kind::less, a, b, a.value_ < b.value_ ? 1 : 0);
  if (test.is_plain()) return test.value_ != 0 ? then : otherwise;
  Terms& terms = *test.terms_;
  const TermId first = then.term(terms);
  return {terms, terms.choose(test.term_, first, otherwise.term(terms))};
}

// What is fixed in time must fold to a number, which a call does not.
bool Lookup::needs_column(std::span<const Number> list, TermId argument) const {
  return !terms_[argument].is_fixed() &&
         std::cmp_greater(std::ranges::count_if(list, &Number::is_plain), longest_chain);
}

TermId Lookup::read(Builtin how, std::vector<double> column, TermId argument, Base result) {
  terms_.spend(column.size() / 4);
  const auto [entry, added] = known_.try_emplace(std::move(column), columns.size());
  if (added) columns.push_back(std::make_shared<const Column>(entry->first));
  const TermId which = terms_.integer(static_cast<double>(entry->second));
  return terms_.add({.form = Term::Form::call,
                     .variability = Variability::continuous,
                     .quiet = terms_.quiet,
                     .index = static_cast<std::uint32_t>(how),
                     .operands = {which, argument, no_term},
                     .sort = {result}});
}

TermId Lookup::count(std::span<const Number> knots, TermId u) {
  constexpr double far = 1e300;  // Finite, since the bounds become guards.
  const bool is_long = needs_column(knots, u);
  std::vector<double> bounds = {-far}, counts = {0};
  const TermId zero = terms_.integer(0), one = terms_.integer(1);
  TermId total = zero;
  for (const Number& knot : knots) {
    if (!is_long || !knot.is_plain()) {
      const TermId reached = terms_.apply(Kind::greater_equal, u, knot.term(terms_));
      total = terms_.apply(Kind::add, total, terms_.choose(reached, one, zero));
    } else if (knot.value() > bounds.back()) {
      bounds.push_back(knot.value());
      counts.push_back(counts.back() + 1);
    } else {
      ++counts.back();
    }
  }
  if (!is_long) return total;
  bounds.push_back(far);
  TermId found = read(Builtin::rank, std::move(bounds), u, Base::integer);
  if (counts.back() >= static_cast<double>(counts.size())) {
    found =
        terms_.call(Builtin::integer, read(Builtin::cell, std::move(counts), found, Base::real));
  }
  return terms_.apply(Kind::add, total, found);
}

Number Lookup::pick(std::span<const Number> values, TermId index) {
  if (std::ranges::adjacent_find(values, std::not_equal_to()) == values.end()) return values[0];
  const bool is_long = needs_column(values, index);
  TermId result = values.back().term(terms_);
  if (is_long) {
    std::vector<double> column(values.size());
    std::ranges::transform(values, column.begin(), &Number::value);
    result = read(Builtin::cell, std::move(column), index, Base::real);
  }
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (is_long ? values[i].is_plain() : values[i] == values.back()) continue;
    const TermId is_it = terms_.apply(Kind::equal, index, terms_.integer(static_cast<double>(i)));
    result = terms_.choose(is_it, values[i].term(terms_), result);
  }
  return {terms_, result};
}

}  // namespace saltus::modelica::expansion
