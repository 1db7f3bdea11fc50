// Closed intervals whose ends are rounded outward, in the processor's usual rounding mode.
//
// A result holds the exact value for all points of the operands where that is defined, so it is
// empty if there are none. An infinite end means "unbounded". <saltus/bound/bound.hpp> adds the
// functions.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#ifdef __FAST_MATH__
#error "Saltus's bounds need IEEE arithmetic; compile without -ffast-math"
#endif

namespace saltus::bound {
namespace detail {

constexpr double epsilon = 0x1p-52;
constexpr double tiny = 0x1p-960;  ///< Above all that underflows.
constexpr double largest = std::numeric_limits<double>::max();
constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// At least one place lower, unless `x` is 0 or subnormal, as only an exact sum is.
inline double down(double x, double share = epsilon) {
  return std::min(std::min(x * (1 - share), x * (1 + share)), largest);
}
inline double up(double x, double share = epsilon) { return -down(-x, share); }

inline double product_down(double a, double b) {
  if (a == 0 || b == 0) return 0;
  if (std::abs(a * b) >= tiny) return down(a * b);
  return (a > 0) == (b > 0) ? 0 : -2 * tiny;
}

}  // namespace detail

class Interval {
 public:
  Interval(double point = 0) : Interval(point, point) {}
  /// Empty if an end is NaN, or they are out of order.
  Interval(double lower, double upper)
      : lower_(lower <= upper ? std::min(lower, detail::largest) : detail::not_a_number),
        upper_(lower <= upper ? std::max(upper, -detail::largest) : detail::not_a_number) {}

  static Interval empty() { return detail::not_a_number; }
  static Interval whole() { return {-detail::infinity, detail::infinity}; }

  double lower() const { return lower_; }
  double upper() const { return upper_; }
  const Interval& range() const { return *this; }

  bool is_empty() const { return std::isnan(lower_); }
  bool is_point() const { return lower_ == upper_; }
  bool is_bounded() const { return lower_ >= -detail::largest && upper_ <= detail::largest; }
  bool contains(double x) const { return lower_ <= x && x <= upper_; }

  /// A finite point inside.
  double middle() const {
    const double low = std::max(lower_, -detail::largest), high = std::min(upper_, detail::largest);
    return std::min(std::max(low / 2 + high / 2, low), high);
  }
  /// Around middle(). Both are rounded up.
  double radius() const { return (*this - middle()).magnitude(); }
  double width() const { return detail::up(upper_ - lower_); }
  /// The largest absolute value.
  double magnitude() const { return std::max(std::abs(lower_), std::abs(upper_)); }

  friend Interval operator-(const Interval& a) { return {Raw{}, -a.upper_, -a.lower_}; }
  friend Interval operator+(const Interval& a, const Interval& b) {
    return {Raw{}, detail::down(a.lower_ + b.lower_), detail::up(a.upper_ + b.upper_)};
  }
  friend Interval operator-(const Interval& a, const Interval& b) { return a + -b; }
  friend Interval operator*(const Interval& a, const Interval& b) {
    const double p = a.lower_ * b.lower_, q = a.lower_ * b.upper_, r = a.upper_ * b.lower_,
                 s = a.upper_ * b.upper_;
    const double low = std::min(std::min(p, q), std::min(r, s)),
                 high = std::max(std::max(p, q), std::max(r, s));
    if (std::min(std::abs(low), std::abs(high)) >= detail::tiny && !std::isnan((p + q) + (r + s)))
      return {Raw{}, detail::down(low), detail::up(high)};
    return a.is_empty() || b.is_empty()
               ? empty()
               : Interval(Raw{}, least_product(a, b), -least_product(-a, b));
  }
  friend Interval operator/(const Interval& a, const Interval& b) { return a * inverse(b); }

  friend Interval inverse(const Interval& a) {
    if (a.upper_ <= 0 && a.lower_ < 0) return -inverse(-a);
    if (!(a.upper_ > 0)) return empty();
    if (a.lower_ < 0) return whole();
    const double low = 1 / a.upper_;
    return {Raw{}, low < detail::tiny ? 0 : detail::down(low),
            detail::up(std::max(1 / std::abs(a.lower_), detail::tiny))};
  }

 private:
  struct Raw {};
  Interval(Raw /*unchecked*/, double lower, double upper) : lower_(lower), upper_(upper) {}

  static double least_product(const Interval& a, const Interval& b) {
    using detail::product_down;
    return std::min({product_down(a.lower_, b.lower_), product_down(a.lower_, b.upper_),
                     product_down(a.upper_, b.lower_), product_down(a.upper_, b.upper_)});
  }

  double lower_, upper_;
};

Interval inverse(const Interval& a);

inline Interval intersection(const Interval& a, const Interval& b) {
  return b.is_empty() ? b
                      : Interval(std::max(a.lower(), b.lower()), std::min(a.upper(), b.upper()));
}

inline Interval hull(const Interval& a, const Interval& b) {
  return a.is_empty() ? b
                      : Interval(std::min(a.lower(), b.lower()), std::max(a.upper(), b.upper()));
}

}  // namespace saltus::bound
