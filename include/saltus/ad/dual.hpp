// Forward mode: numbers that carry their own derivatives.
//
// A dual number is a + b e, where e is so small that e^2 = 0. Put 3 + e into f(x) = x^2:
//
//     (3 + e)^2 = 9 + 6 e + e^2 = 9 + 6 e
//
// The value is 9, and the coefficient of e, the tangent, is f'(3) = 6. With N independent e's, the
// lanes, one pass gives N derivatives, and the lanes are computed side by side in vector registers:
//
//     using D = saltus::ad::Dual<double, 2>;
//     const D x = D::input(3, 0), y = D::input(4, 1);
//     const D r = hypot(x, y);   // r.value() is 5, r.tangent(0) is 0.6, r.tangent(1) is 0.8
//
// Formally, f(a + b e) = f(a) + f'(a) b e, lane by lane. The value may be a Dual itself: in
// Dual<Dual<double, N>, N>, tangent(i).tangent(j) is a second derivative.
//
// The cost grows with the number of inputs, and not with that of outputs. For many inputs and one
// output use tape.hpp. If you only want a Jacobian, drivers.hpp does the seeding for you.
#pragma once

#include <array>
#include <cstddef>
#include <stdexcept>

#include "saltus/ad/detail/lanes.hpp"
#include "saltus/ad/functions.hpp"

namespace saltus::ad {

template <class T, std::size_t N>
class Dual;

template <class T, std::size_t N>
inline constexpr bool detail::is_active<Dual<T, N>> = true;

/// An even N vectorises; 4 suits most machines.
template <class T = double, std::size_t N = 1>
class Dual {
  static_assert(std::is_floating_point_v<T> || Active<T>,
                "The value of a Dual must be a floating-point number or another Dual.");
  static_assert(N > 0, "A Dual needs at least one lane.");

 public:
  using Value = T;
  using Real = detail::RealOf<T>;
  using Truth = decltype(T() < T());
  static constexpr std::size_t lanes = N;

  Dual() = default;
  /// A constant.
  Dual(const T& value) : value_(value) {}
  template <Plain P>
  Dual(P value) : value_(static_cast<Real>(value)) {}
  Dual(const T& value, const std::array<T, N>& tangents) : tangents_(tangents), value_(value) {}

  /// The variable that `lane` differentiates by.
  static Dual input(const T& value, std::size_t lane = 0) {
    if (lane >= N) throw std::out_of_range("this Dual has too few lanes; raise its N");
    Dual result(value);
    result.tangents_[lane] = 1;
    return result;
  }

  const T& value() const { return value_; }
  const T& tangent(std::size_t lane = 0) const { return tangents_[lane]; }
  T& tangent(std::size_t lane = 0) { return tangents_[lane]; }

  /// The result of a function, given its value and its partial by each operand.
  template <class ByA>
  SALTUS_AD_INLINE static Dual chain(const T& value, const Dual& a, const ByA& by_a) {
    Dual result(value);
#pragma GCC unroll 8
    for (std::size_t i = 0; i < N; i += width) {
      Pack::store(&result.tangents_[i], Pack::scaled(by_a, &a.tangents_[i]));
    }
    return result;
  }
  template <class ByA, class ByB>
  SALTUS_AD_INLINE static Dual chain(const T& value, const Dual& a, const ByA& by_a, const Dual& b,
                                     const ByB& by_b) {
    Dual result(value);
#pragma GCC unroll 8
    for (std::size_t i = 0; i < N; i += width) {
      Pack::store(&result.tangents_[i],
                  Pack::scaled(by_a, &a.tangents_[i]) + Pack::scaled(by_b, &b.tangents_[i]));
    }
    return result;
  }
  static Dual choose(const Dual& taken, const Dual& /*other*/) { return taken; }

 private:
  static constexpr std::size_t width = detail::pack_width<T, N>();
  using Pack = detail::Pack<T, width>;

  std::array<T, N> tangents_{};
  T value_{};
};

}  // namespace saltus::ad
