// Lines that stay below a function of one variable over an interval.
//
// A slope is chosen in plain arithmetic. Its offset is then found with intervals, so the line is
// valid whatever the slope is.
#pragma once

#include "saltus/bound/detail/elementary.hpp"

namespace saltus::bound::detail {

struct Line {
  double slope = 0;
  double offset = -infinity;
};

/// Of `sign` times a function.
class Envelope {
 public:
  Envelope(const Function& f, double sign, const Interval& range)
      : f_(f), sign_(sign), x_(intersection(range, domain(f))) {
    const bool is_cut =
        has_pole(f, x_) && (f.kind == Function::tan ||
                            (f.kind == Function::power && x_.lower() < 0 && x_.upper() > 0));
    if (!x_.is_bounded() || x_.is_point() || f.is_stepped() || is_cut) return;
    const auto [turn, bend] = inflection();
    if (bend == 0) return;
    const Interval left =
        x_.lower() < turn.lower() ? intersection(x_, {-infinity, turn.lower()}) : Interval::empty();
    const Interval right =
        x_.upper() > turn.upper() ? intersection(x_, {turn.upper(), infinity}) : Interval::empty();
    convex_ = bend * sign > 0 ? left : right;
    concave_ = bend * sign > 0 ? right : left;
    if (!turn.is_point()) between_ = intersection(x_, turn);
    is_known_ = true;
    if (!convex_.is_empty()) find_tangents();
  }

  /// The tangent at `point` of a convex function below this one, which is its envelope wherever
  /// that is not too steep.
  Line at(double point) const {
    if (!is_known_) return {};
    if (tangents_.is_empty()) return with_slope(secant());
    point = std::clamp(point, tangents_.lower(), tangents_.upper());
    return line(slope_at(point).middle(), point);
  }

  /// Of the lines that `at` gives.
  double steepest() const {
    if (!is_known_) return 0;
    if (tangents_.is_empty()) return std::isfinite(secant()) ? std::abs(secant()) : 0;
    return std::max(slope_at(tangents_.lower()).magnitude(),
                    slope_at(tangents_.upper()).magnitude());
  }

  double secant() const {
    return (value_at(x_.upper()).middle() - value_at(x_.lower()).middle()) /
           (x_.upper() - x_.lower());
  }

  Line with_slope(double wanted) const {
    if (!is_known_ || convex_.is_empty()) return line(wanted, 0);
    const Interval open = gentle_part();
    return line(wanted, bisect(open.lower(), open.upper(),
                               [&](double t) { return slope_at(t).middle() <= wanted; }));
  }

 private:
  struct Inflection {
    Interval turn;
    double bend;  // The sign of the curvature to its left; 0 if there may be several turns.
  };

  Inflection inflection() const {
    using F = Function;
    const auto none = [&](double bend) { return Inflection{infinity, bend}; };
    const auto is_among = [&](std::initializer_list<F::Kind> kinds) {
      return std::ranges::find(kinds, f_.kind) != kinds.end();
    };
    if (is_among({F::sin, F::cos, F::tan})) {
      const double shift = f_.kind == F::cos ? 0.5 : 0;
      const Interval turns = half_turns(x_, shift);
      const double n = f_.kind == F::tan ? std::round(turns.middle()) : std::ceil(turns.lower());
      const bool is_convex = f_.kind != F::tan && (std::fmod(n, 2) == 0) == (f_.kind == F::sin);
      return {(Interval(n) + shift) * around(std::numbers::pi), n + 1 <= turns.upper() ? 0.0
                                                                : is_convex            ? 1
                                                                                       : -1};
    }
    if (f_.is_odd_power() || is_among({F::asin, F::sinh, F::atanh, F::erfc})) return {0, -1};
    if (is_among({F::cbrt, F::acos, F::atan, F::tanh, F::asinh, F::erf})) return {0, 1};
    if (f_.kind == F::power) return none(f_.exponent > 0 && f_.exponent < 1 ? -1 : 1);
    return none(is_among({F::log, F::log2, F::log10, F::log1p, F::acosh}) ? -1 : 1);
  }

  Interval value_at(const Interval& x) const { return sign_ > 0 ? value(f_, x) : -value(f_, x); }
  Interval slope_at(double x) const { return sign_ > 0 ? slope(f_, x) : -slope(f_, x); }

  // The last point, from `holds_at` on, where the test holds.
  template <class Test>
  static double bisect(double holds_at, double fails_at, const Test& test) {
    for (int halvings = 0; halvings < 32; ++halvings) {
      const double middle = holds_at / 2 + fails_at / 2;
      (test(middle) ? holds_at : fails_at) = middle;
    }
    return holds_at;
  }

  // The convex part, less a millionth at an end where the slope shoots up.
  Interval gentle_part() const {
    const auto moved = [&](double end, double other) {
      const double inner = std::lerp(end, other, 1e-6);
      return slope_at(end).magnitude() <= 10 * slope_at(inner).magnitude() ? end : inner;
    };
    return {moved(convex_.lower(), convex_.upper()), moved(convex_.upper(), convex_.lower())};
  }

  // Those points whose tangents pass below the far end of the concave part.
  void find_tangents() {
    tangents_ = gentle_part();
    if (concave_.is_empty()) return;
    const bool is_left = convex_.lower() < concave_.lower();
    const double end = is_left ? x_.upper() : x_.lower(), height = value_at(end).middle();
    const auto passes = [&](double t) {
      return value_at(t).middle() + slope_at(t).middle() * (end - t) <= height;
    };
    const double far = is_left ? tangents_.lower() : tangents_.upper(),
                 near = is_left ? tangents_.upper() : tangents_.lower();
    tangents_ = passes(far) ? hull(far, bisect(far, near, passes)) : Interval::empty();
  }

  Line line(double rise, double point) const {
    if (!is_known_ || !std::isfinite(rise)) return {};
    double offset = infinity;
    const auto lower_to = [&](const Interval& gap) {
      offset = gap.is_empty() ? -infinity : std::min(offset, gap.lower());
    };
    const auto gap_at = [&](const Interval& x) { return value_at(x) - rise * x; };
    if (!convex_.is_empty()) {
      point = std::clamp(point, convex_.lower(), convex_.upper());
      lower_to(gap_at(point) + (slope_at(point) - rise) * (convex_ - point));
    }
    if (!between_.is_empty()) lower_to(gap_at(between_));
    if (!concave_.is_empty()) {
      lower_to(gap_at(concave_.lower()));
      lower_to(gap_at(concave_.upper()));
    }
    return std::isfinite(offset) ? Line{rise, offset} : Line{};
  }

  Function f_;
  double sign_;
  Interval x_;
  Interval convex_ = Interval::empty(), between_ = convex_, concave_ = convex_, tangents_ = convex_;
  bool is_known_ = false;
};

}  // namespace saltus::bound::detail
