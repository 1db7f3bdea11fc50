// Arithmetic and comparisons. Either operand may be a built-in number.
#pragma once

#include "saltus/ad/detail/chain.hpp"

namespace saltus::ad {

template <Active X>
SALTUS_AD_INLINE X operator+(const X& x) {
  return x;
}

template <Active X>
SALTUS_AD_INLINE X operator-(const X& x) {
  return X::chain(-x.value(), x, detail::Unit<-1>{});
}

template <class A, class B>
  requires detail::Operands<A, B>
SALTUS_AD_INLINE detail::Common<A, B> operator+(const A& a, const B& b) {
  using X = detail::Common<A, B>;
  const auto one = [] { return detail::Unit<1>{}; };
  return detail::binary(a, b, detail::inner<X>(a) + detail::inner<X>(b), one, one);
}

template <class A, class B>
  requires detail::Operands<A, B>
SALTUS_AD_INLINE detail::Common<A, B> operator-(const A& a, const B& b) {
  using X = detail::Common<A, B>;
  return detail::binary(
      a, b, detail::inner<X>(a) - detail::inner<X>(b), [] { return detail::Unit<1>{}; },
      [] { return detail::Unit<-1>{}; });
}

template <class A, class B>
  requires detail::Operands<A, B>
SALTUS_AD_INLINE detail::Common<A, B> operator*(const A& a, const B& b) {
  using X = detail::Common<A, B>;
  const auto x = detail::inner<X>(a);
  const auto y = detail::inner<X>(b);
  return detail::binary(a, b, x * y, [&] { return y; }, [&] { return x; });
}

template <class A, class B>
  requires detail::Operands<A, B>
SALTUS_AD_INLINE detail::Common<A, B> operator/(const A& a, const B& b) {
  using X = detail::Common<A, B>;
  const auto y = detail::inner<X>(b);
  const auto quotient = detail::inner<X>(a) / y;
  return detail::binary(a, b, quotient, [&] { return 1 / y; }, [&] { return -quotient / y; });
}

#define SALTUS_AD_ASSIGNMENT(assign, op)                    \
  template <Active X, class B>                              \
    requires detail::Operands<X, B>                         \
  SALTUS_AD_INLINE X& operator assign(X & a, const B & b) { \
    return a = a op b;                                      \
  }
SALTUS_AD_ASSIGNMENT(+=, +)
SALTUS_AD_ASSIGNMENT(-=, -)
SALTUS_AD_ASSIGNMENT(*=, *)
SALTUS_AD_ASSIGNMENT(/=, /)
#undef SALTUS_AD_ASSIGNMENT

// Comparisons see values only, so that a function takes the same branches on every number type.
#define SALTUS_AD_COMPARISON(op)                                                              \
  template <class A, class B>                                                                 \
    requires detail::Operands<A, B>                                                           \
  SALTUS_AD_INLINE typename detail::Common<A, B>::Truth operator op(const A& a, const B& b) { \
    return typename detail::Common<A, B>::Truth(detail::plain(a) op detail::plain(b));        \
  }
SALTUS_AD_COMPARISON(==)
SALTUS_AD_COMPARISON(!=)
SALTUS_AD_COMPARISON(<)
SALTUS_AD_COMPARISON(<=)
SALTUS_AD_COMPARISON(>)
SALTUS_AD_COMPARISON(>=)
#undef SALTUS_AD_COMPARISON

}  // namespace saltus::ad
