// The chain rule, for every number type.
//
// An active type X is a value with something attached. It supplies
//
//     X::Value, x.value()               what it wraps, which may itself be active
//     X::Real                           the built-in type at the bottom
//     X::Truth                          what comparing it gives
//     X::chain(value, a, by_a)          the result of a function of one operand, given its partial
//     X::chain(value, a, by_a, b, by_b) likewise, of two
//     X::choose(taken, other)           the result of a branch
//
// and gets every elementary function. A partial is a Value, a Real or a Unit.
#pragma once

#include <cmath>
#include <concepts>
#include <type_traits>
#include <utility>

#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
#error "saltus::ad relies on infinity and NaN. Remove -ffast-math, or add -fno-finite-math-only."
#endif

// An operation is a few instructions, but compilers stop inlining in the long functions of a model.
#if defined(__GNUC__) && defined(__OPTIMIZE__)
#define SALTUS_AD_INLINE [[gnu::always_inline]] inline
#else
#define SALTUS_AD_INLINE inline
#endif

namespace saltus::ad {
namespace detail {

template <class X>
inline constexpr bool is_active = false;

}  // namespace detail

/// A Dual, Var or Traced.
template <class X>
concept Active = detail::is_active<X>;

/// A built-in number, which counts as a constant.
template <class X>
concept Plain = std::is_arithmetic_v<X>;

template <class X>
concept Number = Active<X> || Plain<X>;

namespace detail {

template <class X, class... Others>
struct CommonOf {
  using Type = std::conditional_t<std::is_integral_v<X>, double, X>;
};
template <class A, class B, class... Others>
struct CommonOf<A, B, Others...>
    : CommonOf<typename std::conditional_t<Plain<A> && Plain<B>, std::common_type<A, B>,
                                           std::conditional<Active<A>, A, B>>::type,
               Others...> {};

/// The active type among X, or else a floating-point type that holds them all.
template <class... X>
using Common = typename CommonOf<X...>::Type;

/// Numbers with at most one active type among them. Mixing two would confuse their derivatives.
template <class... X>
concept Compatible = (Number<X> && ...) && ((Plain<X> || std::same_as<X, Common<X...>>) && ...);

/// The same, with at least one active.
template <class... X>
concept Operands = (Active<X> || ...) && Compatible<X...>;

/// The built-in number at the bottom of x.
template <Number X>
SALTUS_AD_INLINE auto plain(const X& x) {
  if constexpr (Active<X>) {
    return plain(x.value());
  } else {
    return x;
  }
}

template <class X>
using RealOf = decltype(plain(std::declval<X>()));

/// An operand of an operation on X, one level down.
template <class X, class A>
SALTUS_AD_INLINE decltype(auto) inner(const A& a) {
  if constexpr (Active<A>) {
    return a.value();
  } else {
    return static_cast<typename X::Real>(a);
  }
}

/// A partial of 1 or -1, known at compile time, so that sums multiply nothing.
template <int Sign>
struct Unit {};

/// A product that is 0 if either factor is, even against infinity or NaN. Every term of the chain
/// rule is one of these. Being symmetric, it gives the same in forward and reverse order.
template <Number A, Number B>
SALTUS_AD_INLINE Common<A, B> times(const A& a, const B& b) {
  using X = Common<A, B>;
  if constexpr (Plain<X>) {
    const X product = static_cast<X>(a) * static_cast<X>(b);
    if (!std::isnan(product)) [[likely]]
      return product;
    return a == 0 || b == 0 ? X(0) : product;
  } else if constexpr (Plain<A>) {
    return X::chain(times(inner<X>(a), b.value()), b, inner<X>(a));
  } else if constexpr (Plain<B>) {
    return times(b, a);
  } else {
    return X::chain(times(a.value(), b.value()), a, b.value(), b, a.value());
  }
}

template <int Sign, class B>
SALTUS_AD_INLINE B times(Unit<Sign> /*partial*/, const B& b) {
  if constexpr (Sign > 0) {
    return b;
  } else {
    return -b;
  }
}

/// f(x), where `slope(x, f)` is the derivative.
template <class X, class Slope>
SALTUS_AD_INLINE X unary(const X& x, const typename X::Value& value, Slope slope) {
  return X::chain(value, x, static_cast<typename X::Value>(slope(x.value(), value)));
}

/// f(a, b), where `by_a()` and `by_b()` are the partials. That by a constant is never computed.
template <class A, class B, class ByA, class ByB>
SALTUS_AD_INLINE Common<A, B> binary(const A& a, const B& b,
                                     const typename Common<A, B>::Value& value, ByA by_a,
                                     ByB by_b) {
  if constexpr (Plain<B>) {
    return A::chain(value, a, by_a());
  } else if constexpr (Plain<A>) {
    return B::chain(value, b, by_b());
  } else {
    return A::chain(value, a, by_a(), b, by_b());
  }
}

}  // namespace detail
}  // namespace saltus::ad
