// Searching and indexing lists of numbers. The entries of a long list that are known go into a
// Column, and only the others cost time at each evaluation.
#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <vector>

#include "modelica/expand/terms.hpp"

namespace saltus::modelica::expansion {

/// A term, or a plain number. Arithmetic on plain numbers makes no terms.
class Number {
 public:
  Number(double value = 0) : value_(value) {}  // NOLINT(*-explicit-*): formulas mix both kinds
  Number(Terms& terms, TermId term);

  bool is_plain() const { return terms_ == nullptr; }
  double value() const { return value_; }
  TermId term(Terms& terms) const { return is_plain() ? terms.literal(value_) : term_; }
  bool operator==(const Number&) const = default;

  friend Number operator+(const Number& a, const Number& b);
  friend Number operator-(const Number& a, const Number& b);
  friend Number operator*(const Number& a, const Number& b);
  friend Number operator/(const Number& a, const Number& b);
  friend Number if_less(const Number& a, const Number& b, const Number& then,
                        const Number& otherwise);

 private:
  static Number apply(Kind operation, const Number& a, const Number& b, double plain);

  Terms* terms_ = nullptr;
  TermId term_ = no_term;
  double value_ = 0;
};

using Numbers = std::vector<Number>;

class Lookup {
 public:
  /// Up to this length, comparing with each entry is faster than a call.
  static constexpr std::size_t longest_chain = 16;

  explicit Lookup(Terms& terms) : terms_(terms) {}

  /// An Integer: how many of the knots, which never decrease, are at most `u`.
  TermId count(std::span<const Number> knots, TermId u);
  /// The value at an Integer `index`, counted from 0.
  Number pick(std::span<const Number> values, TermId index);

  /// The columns that the terms refer to.
  std::vector<std::shared_ptr<const Column>> columns;

 private:
  bool needs_column(std::span<const Number> list, TermId argument) const;
  TermId read(Builtin how, std::vector<double> column, TermId argument, Base result);

  Terms& terms_;
  std::map<std::vector<double>, std::size_t> known_;
};

}  // namespace saltus::modelica::expansion
