// Interval, Affine and McCormick, with the functions of <saltus/ad/ad.hpp>. A formula that is
// written for those number types, with unqualified calls, works for these. See docs/enclosures.md.
#pragma once

#include <concepts>

#include "saltus/bound/affine.hpp"
#include "saltus/bound/mccormick.hpp"

namespace saltus::bound {

inline Interval apply(const detail::Function& f, const Interval& x) { return detail::value(f, x); }
inline Interval narrowed(const Interval& x, const Interval& range) {
  return intersection(x, range);
}

namespace detail {

template <class X>
concept Enclosure = requires(const X& x) {
  { x.range() } -> std::convertible_to<Interval>;
};
template <class A, class B>
concept Operands = Enclosure<A> || Enclosure<B>;
template <class A, class B>
using Common = std::conditional_t<Enclosure<A>, A, B>;

}  // namespace detail

#define SALTUS_BOUND_FUNCTION(name, ...)              \
  template <detail::Enclosure X>                      \
  X name(const X& x) {                                \
    return apply({detail::Function::__VA_ARGS__}, x); \
  }
SALTUS_BOUND_FUNCTION(square, power, 2)
SALTUS_BOUND_FUNCTION(sqrt, power, 0.5)
SALTUS_BOUND_FUNCTION(fabs, abs)
SALTUS_BOUND_FUNCTION(cbrt, cbrt)
SALTUS_BOUND_FUNCTION(exp, exp)
SALTUS_BOUND_FUNCTION(exp2, exp2)
SALTUS_BOUND_FUNCTION(expm1, expm1)
SALTUS_BOUND_FUNCTION(log, log)
SALTUS_BOUND_FUNCTION(log2, log2)
SALTUS_BOUND_FUNCTION(log10, log10)
SALTUS_BOUND_FUNCTION(log1p, log1p)
SALTUS_BOUND_FUNCTION(sin, sin)
SALTUS_BOUND_FUNCTION(cos, cos)
SALTUS_BOUND_FUNCTION(tan, tan)
SALTUS_BOUND_FUNCTION(asin, asin)
SALTUS_BOUND_FUNCTION(acos, acos)
SALTUS_BOUND_FUNCTION(atan, atan)
SALTUS_BOUND_FUNCTION(sinh, sinh)
SALTUS_BOUND_FUNCTION(cosh, cosh)
SALTUS_BOUND_FUNCTION(tanh, tanh)
SALTUS_BOUND_FUNCTION(asinh, asinh)
SALTUS_BOUND_FUNCTION(acosh, acosh)
SALTUS_BOUND_FUNCTION(atanh, atanh)
SALTUS_BOUND_FUNCTION(erf, erf)
SALTUS_BOUND_FUNCTION(erfc, erfc)
SALTUS_BOUND_FUNCTION(abs, abs)
SALTUS_BOUND_FUNCTION(relu, relu)
SALTUS_BOUND_FUNCTION(sign, sign)
SALTUS_BOUND_FUNCTION(floor, floor)
SALTUS_BOUND_FUNCTION(ceil, ceil)
SALTUS_BOUND_FUNCTION(round, round)
SALTUS_BOUND_FUNCTION(trunc, trunc)
#undef SALTUS_BOUND_FUNCTION

template <detail::Enclosure X>
X sigmoid(const X& x) {
  return 0.5 + 0.5 * tanh(0.5 * x);
}

#define SALTUS_BOUND_ASSIGNMENT(assignment, operation) \
  template <detail::Enclosure X, class B>              \
  X& operator assignment(X & x, const B & b) {         \
    return x = x operation b;                          \
  }
SALTUS_BOUND_ASSIGNMENT(+=, +)
SALTUS_BOUND_ASSIGNMENT(-=, -)
SALTUS_BOUND_ASSIGNMENT(*=, *)
SALTUS_BOUND_ASSIGNMENT(/=, /)
#undef SALTUS_BOUND_ASSIGNMENT

/// What a comparison may give over the box. It is no bool, so a branch needs `select`.
struct Truth {
  bool may_hold, may_fail;

  friend Truth operator!(Truth a) { return {a.may_fail, a.may_hold}; }
  friend Truth operator&&(Truth a, Truth b) {
    return {a.may_hold && b.may_hold, a.may_fail || b.may_fail};
  }
  friend Truth operator||(Truth a, Truth b) { return !(!a && !b); }
};

template <class A, class B>
  requires detail::Operands<A, B>
Truth operator<(const A& a, const B& b) {
  const Interval gap = (a - b).range();
  return {gap.lower() < 0, !(gap.upper() < 0)};
}
template <class A, class B>
  requires detail::Operands<A, B>
Truth operator>(const A& a, const B& b) {
  return b < a;
}
template <class A, class B>
  requires detail::Operands<A, B>
Truth operator<=(const A& a, const B& b) {
  return !(b < a);
}
template <class A, class B>
  requires detail::Operands<A, B>
Truth operator>=(const A& a, const B& b) {
  return !(a < b);
}

/// Encloses both branches if the test may go either way.
template <class A, class B>
  requires detail::Operands<A, B>
auto select(Truth test, const A& yes, const B& no) {
  using X = detail::Common<A, B>;
  if (test.may_hold && test.may_fail) return X(hull(X(yes).range(), X(no).range()));
  return test.may_hold ? X(yes) : X(no);
}

template <class A, class B>
  requires detail::Operands<A, B>
auto max(const A& first, const B& second) {
  const detail::Common<A, B>&a = first, &b = second;
  if (a.range().lower() >= b.range().upper()) return a;
  if (b.range().lower() >= a.range().upper()) return b;
  // The wider one would cancel, and leave its rounding behind.
  const bool is_wider = a.range().magnitude() >= b.range().magnitude();
  return narrowed(is_wider ? b + relu(a - b) : a + relu(b - a),
                  detail::maximum(a.range(), b.range()));
}
template <class A, class B>
  requires detail::Operands<A, B>
auto min(const A& a, const B& b) {
  return -max(-a, -b);
}
template <class A, class B>
  requires detail::Operands<A, B>
auto fmax(const A& a, const B& b) {
  return max(a, b);
}
template <class A, class B>
  requires detail::Operands<A, B>
auto fmin(const A& a, const B& b) {
  return min(a, b);
}
template <detail::Enclosure X, class Low, class High>
X clamp(const X& x, const Low& low, const High& high) {
  return min(max(x, low), high);
}

template <class A, class B>
  requires detail::Operands<A, B>
auto pow(const A& first, const B& second) {
  using X = detail::Common<A, B>;
  const X &base = first, &exponent = second;
  if (exponent.range().is_point())
    return apply({detail::Function::power, exponent.range().lower()}, base);
  if (base.range().lower() > 0) return exp(exponent * log(base));
  return X(detail::general_power(base.range(), exponent.range()));
}

template <class A, class B>
  requires detail::Operands<A, B>
auto atan2(const A& first, const B& second) {
  using X = detail::Common<A, B>;
  const X &rise = first, &run = second;
  const Interval range = detail::angle(rise.range(), run.range());
  return run.range().lower() > 0 ? narrowed(atan(rise / run), range) : X(range);
}

template <class A, class B>
  requires detail::Operands<A, B>
auto fmod(const A& first, const B& second) {
  const detail::Common<A, B>&a = first, &b = second;
  return narrowed(a - trunc(a / b) * b,
                  intersection(hull(a.range(), 0), hull(b.range(), -b.range())));
}

template <class A, class B>
  requires detail::Operands<A, B>
auto hypot(const A& a, const B& b) {
  using X = detail::Common<A, B>;
  return sqrt(square(X(a)) + square(X(b)));
}
template <class A, class B, class C>
  requires detail::Operands<A, B>
auto hypot(const A& a, const B& b, const C& c) {
  return hypot(hypot(a, b), c);
}
template <class Range, detail::Enclosure X = std::ranges::range_value_t<Range>>
X norm(const Range& entries) {
  X sum;
  for (const X& entry : entries) sum += square(entry);
  return sqrt(sum);
}

}  // namespace saltus::bound
