// The elementary functions, for every number type.
//
// Each function states its calculus once: its value, and its partials in terms of the other
// functions. Because the partials are ordinary code on the type one level down, nesting a number
// type gives higher derivatives with no further rules.
//
// Call them as `ad::sqrt(x)`, which works for double too, or unqualified. `std::sqrt(x)` does not
// compile for an active x.
//
// Zero times infinity
// -------------------
// Take sqrt(x) + y at x = 0. Its derivative by y is 1, but the chain rule says inf * 0 + 1 = NaN.
// So here every term of the chain rule is zero when either factor is: a zero tangent, adjoint or
// partial beats infinity and NaN. A result that is computed and not used leaks nothing.
//
// The price is that a limit which needs both factors is lost: sqrt(x) * sqrt(x) has slope 0 at 0.
// Simplify such formulas first. Values are never touched: 0 * inf is still NaN.
//
// Singular points
// ---------------
//      Where                             Derivative
//   1. sqrt, log, log2, log10 at 0       +inf, at -0.0 too; likewise log1p at -1
//   2. cbrt at 0                         +inf
//   3. asin, acos, atanh at 1 and -1     +inf, -inf, +inf; acosh at 1 has +inf
//   4. a / 0                             infinite, as the value is
//   5. pow(0, y) by x                    0 for y > 1; 1 for y = 1; +inf for 0 < y < 1; -inf for y <
//   0
//   6. pow(x, 0) by x                    0 everywhere
//   7. pow(0, y) by y                    0 for y > 0, else -inf
//   8. pow(x, y), x < 0, y whole         the usual by x; NaN by y, which shows only if y varies
//   9. abs, hypot, norm, atan2 at 0      0, to every order
//  10. min, max, fmin, fmax at a tie     that of the first argument
//  11. clamp(x, lo, hi) on a limit       that of x
//  12. sign, floor, ceil, round, trunc   0 everywhere, on the jumps too
//  13. fmod on a jump                    that of the piece which the value lies on
//  14. far out                           no overflow in hypot, norm, atan2, asinh or acosh, and no
//                                        cancellation in tanh or expm1
//
// Outside a function's domain the value is NaN, and the derivative means nothing.
#pragma once

// The C names of these headers put the overloads for double in the global namespace. Without them
// an unqualified abs(-0.5) in generic code calls abs(int), and gives 0.
#include <math.h>
#include <stdlib.h>

#include <array>
#include <cmath>
#include <cstddef>
#include <iterator>
#include <limits>
#include <numbers>
#include <ranges>

#include "saltus/ad/detail/operators.hpp"

namespace saltus::ad {

using std::abs, std::fabs, std::floor, std::ceil, std::round, std::trunc, std::fmod, std::fmin,
    std::fmax, std::sqrt, std::cbrt, std::exp, std::exp2, std::expm1, std::log, std::log2,
    std::log10, std::log1p, std::pow, std::sin, std::cos, std::tan, std::asin, std::acos, std::atan,
    std::atan2, std::sinh, std::cosh, std::tanh, std::asinh, std::acosh, std::atanh, std::erf,
    std::erfc, std::hypot, std::isfinite, std::isinf, std::isnan;

/// The built-in number in x. Whatever is computed from it counts as constant.
template <Number X>
auto value_of(const X& x) {
  if constexpr (requires { X::note_branch(); }) X::note_branch();
  if constexpr (Active<X>) {
    return value_of(x.value());
  } else {
    return x;
  }
}

template <Active X>
typename X::Truth isfinite(const X& x) {
  return typename X::Truth(std::isfinite(detail::plain(x)));
}
template <Active X>
typename X::Truth isinf(const X& x) {
  return typename X::Truth(std::isinf(detail::plain(x)));
}
template <Active X>
typename X::Truth isnan(const X& x) {
  return typename X::Truth(std::isnan(detail::plain(x)));
}

// ---- Branches

/// `test ? yes : no`. Unlike a C++ branch, it gives a sparsity pattern that covers both sides.
template <class Test, class A, class B>
  requires detail::Compatible<A, B>
SALTUS_AD_INLINE detail::Common<A, B> select(const Test& test, const A& yes, const B& no) {
  using X = detail::Common<A, B>;
  bool holds = false;
  if constexpr (requires { test.holds_here(); }) {
    holds = test.holds_here();
  } else {
    holds = static_cast<bool>(test);
  }
  if constexpr (Active<X>) {
    return holds ? X::choose(X(yes), X(no)) : X::choose(X(no), X(yes));
  } else {
    return holds ? static_cast<X>(yes) : static_cast<X>(no);
  }
}

/// NaN if either is.
template <class A, class B>
  requires detail::Compatible<A, B>
detail::Common<A, B> min(const A& a, const B& b) {
  return ad::select(detail::plain(b) < detail::plain(a) || std::isnan(detail::plain(b)), b, a);
}
template <class A, class B>
  requires detail::Compatible<A, B>
detail::Common<A, B> max(const A& a, const B& b) {
  return ad::select(detail::plain(b) > detail::plain(a) || std::isnan(detail::plain(b)), b, a);
}

/// Passes over a NaN.
template <class A, class B>
  requires detail::Operands<A, B>
detail::Common<A, B> fmin(const A& a, const B& b) {
  return ad::select(detail::plain(b) < detail::plain(a) || std::isnan(detail::plain(a)), b, a);
}
template <class A, class B>
  requires detail::Operands<A, B>
detail::Common<A, B> fmax(const A& a, const B& b) {
  return ad::select(detail::plain(b) > detail::plain(a) || std::isnan(detail::plain(a)), b, a);
}

template <class X, class Low, class High>
  requires detail::Compatible<X, Low, High>
detail::Common<X, Low, High> clamp(const X& x, const Low& low, const High& high) {
  return ad::min(ad::max(x, low), high);
}

// ---- Functions that are constant between their jumps

/// -1, 0 or 1; NaN for NaN.
template <Number X>
detail::Common<X> sign(const X& x) {
  const detail::RealOf<detail::Common<X>> value = detail::plain(x);
  return detail::Common<X>(value > 0 ? 1 : value < 0 ? -1 : value);
}
template <Active X>
X floor(const X& x) {
  return X(std::floor(detail::plain(x)));
}
template <Active X>
X ceil(const X& x) {
  return X(std::ceil(detail::plain(x)));
}
template <Active X>
X round(const X& x) {
  return X(std::round(detail::plain(x)));
}
template <Active X>
X trunc(const X& x) {
  return X(std::trunc(detail::plain(x)));
}

// ---- Functions of one operand: the name, then the derivative in terms of x and the value f

template <Number X>
SALTUS_AD_INLINE X square(const X& x) {
  if constexpr (Active<X>) {
    return X::chain(square(x.value()), x, 2 * x.value());
  } else {
    return x * x;
  }
}

#define SALTUS_AD_FUNCTION(name, derivative)                                                  \
  template <Active X>                                                                         \
  X name(const X& operand) {                                                                  \
    return detail::unary(operand, name(operand.value()),                                      \
                         []([[maybe_unused]] const auto& x, [[maybe_unused]] const auto& f) { \
                           return derivative;                                                 \
                         });                                                                  \
  }

// Adding 0 turns -0.0 into 0.0, which keeps an infinite slope on the side where the function lives.
SALTUS_AD_FUNCTION(abs, sign(x))
SALTUS_AD_FUNCTION(fabs, sign(x))
SALTUS_AD_FUNCTION(sqrt, 0.5 / (f + 0))
SALTUS_AD_FUNCTION(cbrt, square(1 / f) / 3)
SALTUS_AD_FUNCTION(exp, f)
SALTUS_AD_FUNCTION(exp2, (std::numbers::ln2 * f))
SALTUS_AD_FUNCTION(expm1, exp(x))
SALTUS_AD_FUNCTION(log, 1 / (x + 0))
SALTUS_AD_FUNCTION(log2, std::numbers::log2e / (x + 0))
SALTUS_AD_FUNCTION(log10, std::numbers::log10e / (x + 0))
SALTUS_AD_FUNCTION(log1p, 1 / (1 + x))
SALTUS_AD_FUNCTION(sin, cos(x))
SALTUS_AD_FUNCTION(cos, -sin(x))
SALTUS_AD_FUNCTION(tan, 1 + square(f))
SALTUS_AD_FUNCTION(asin, 1 / sqrt((1 - x) * (1 + x)))
SALTUS_AD_FUNCTION(acos, -1 / sqrt((1 - x) * (1 + x)))
SALTUS_AD_FUNCTION(atan, 1 / (1 + square(x)))
SALTUS_AD_FUNCTION(sinh, cosh(x))
SALTUS_AD_FUNCTION(cosh, sinh(x))
SALTUS_AD_FUNCTION(tanh, square(1 / cosh(x)))
SALTUS_AD_FUNCTION(asinh, 1 / hypot(x, 1))
SALTUS_AD_FUNCTION(acosh, 1 / (sqrt(x - 1) * sqrt(x + 1)))
SALTUS_AD_FUNCTION(atanh, 1 / ((1 - x) * (1 + x)))
SALTUS_AD_FUNCTION(erf, 2 * std::numbers::inv_sqrtpi * exp(-square(x)))
SALTUS_AD_FUNCTION(erfc, -2 * std::numbers::inv_sqrtpi * exp(-square(x)))
#undef SALTUS_AD_FUNCTION

// ---- Functions of several operands

template <class A, class B>
  requires detail::Operands<A, B>
detail::Common<A, B> pow(const A& base, const B& exponent) {
  using X = detail::Common<A, B>;
  if constexpr (Plain<B>) {
    if (exponent == 2) return square(base);
  }
  const auto x = detail::inner<X>(base);
  const auto y = detail::inner<X>(exponent);
  const auto f = pow(x, y);
  const auto by_base = [&] {
    const auto lower = pow(x, y - 1);
    // Against infinity a positive y changes nothing, but its own derivative would add inf - inf.
    return detail::plain(y) > 0 && std::isinf(detail::plain(lower)) ? lower
                                                                    : detail::times(y, lower);
  };
  return detail::binary(base, exponent, f, by_base, [&] { return detail::times(f, log(x)); });
}

template <class A, class B>
  requires detail::Operands<A, B>
detail::Common<A, B> fmod(const A& a, const B& b) {
  using X = detail::Common<A, B>;
  const auto x = detail::inner<X>(a);
  const auto y = detail::inner<X>(b);
  const auto f = fmod(x, y);
  // Not trunc(x / y): that quotient can round up to a whole number that fmod did not subtract.
  return detail::binary(
      a, b, f, [] { return detail::Unit<1>{}; },
      [&] { return std::round((detail::plain(f) - detail::plain(x)) / detail::plain(y)); });
}

namespace detail {

/// x / length, and 0 at the origin.
template <class X, class Length>
Length per_length(const X& x, const Length& length) {
  return plain(length) == 0 ? Length(0) : x / length;
}

/// The Euclidean length of entry(0) to entry(count - 1).
template <class Entry>
auto length(std::size_t count, const Entry& entry) {
  using X = std::remove_cvref_t<decltype(entry(count))>;
  if constexpr (Active<X>) {
    // Folding hypot over the entries would lose the curvature wherever the first two are zero.
    const auto f = length(count, [&](std::size_t i) { return entry(i).value(); });
    X result(f);
    for (std::size_t i = 0; i < count; ++i) {
      result = X::chain(f, result, Unit<1>{}, entry(i), per_length(entry(i).value(), f));
    }
    return result;
  } else {
    using Real = Common<X>;
    Real sum = 0;
    for (std::size_t i = 0; i < count; ++i) sum += square(static_cast<Real>(entry(i)));
    using Limits = std::numeric_limits<Real>;
    if (sum > Limits::min() / Limits::epsilon() && sum <= Limits::max()) return std::sqrt(sum);
    Real careful = 0;
    for (std::size_t i = 0; i < count; ++i) {
      careful = std::hypot(careful, static_cast<Real>(entry(i)));
    }
    return careful;
  }
}

}  // namespace detail

template <class A, class B>
  requires detail::Operands<A, B>
detail::Common<A, B> hypot(const A& a, const B& b) {
  using X = detail::Common<A, B>;
  const auto x = detail::inner<X>(a);
  const auto y = detail::inner<X>(b);
  const auto f = hypot(x, y);
  return detail::binary(
      a, b, f, [&] { return detail::per_length(x, f); }, [&] { return detail::per_length(y, f); });
}

template <class A, class B, class C>
  requires detail::Operands<A, B, C>
detail::Common<A, B, C> hypot(const A& a, const B& b, const C& c) {
  using X = detail::Common<A, B, C>;
  const std::array<X, 3> sides{X(a), X(b), X(c)};
  const auto f = hypot(sides[0].value(), sides[1].value(), sides[2].value());
  const auto by = [&](std::size_t i) { return detail::per_length(sides[i].value(), f); };
  return X::chain(f, X::chain(f, sides[0], by(0), sides[1], by(1)), detail::Unit<1>{}, sides[2],
                  by(2));
}

/// The Euclidean length of a span, vector or array.
template <std::ranges::random_access_range Range>
  requires Number<std::ranges::range_value_t<Range>>
auto norm(const Range& entries) {
  return detail::length(std::size(entries), [&](std::size_t i) { return entries[i]; });
}

template <class A, class B>
  requires detail::Operands<A, B>
detail::Common<A, B> atan2(const A& rise, const B& run) {
  using X = detail::Common<A, B>;
  using detail::per_length;
  const auto y = detail::inner<X>(rise);
  const auto x = detail::inner<X>(run);
  const auto radius = hypot(x, y);
  return detail::binary(
      rise, run, atan2(y, x), [&] { return per_length(per_length(x, radius), radius); },
      [&] { return per_length(per_length(-y, radius), radius); });
}

}  // namespace saltus::ad
