// McCormick relaxations: a convex function below a formula and a concave one above it, over a box.
//
// A value holds both at one point of the box, with subgradients. Their rounding is charged to the
// value, so for every y in the box, exactly,
//
//     convex() + convex_slope . (y - point)  <=  f(y)  <=  concave() + concave_slope . (y - point).
#pragma once

#include <array>
#include <tuple>
#include <vector>

#include "saltus/bound/detail/envelope.hpp"

namespace saltus::bound {

class McCormick {
 public:
  McCormick(double point = 0) : McCormick(Interval(point)) {}
  /// Something of which only the range is known.
  explicit McCormick(const Interval& range)
      : range_(range), planes_{{{range.lower()}, {-range.upper()}}} {}
  /// The variable `index`, at a `point` of its `range`.
  McCormick(const Interval& range, double point, std::size_t index) : McCormick(range) {
    if (range.is_empty() || range.is_point() || !std::isfinite(point)) return;
    span_ = (hull(range, point) - hull(range, point)).magnitude();
    steepness_ = 1;
    for (const int side : {0, 1}) {
      planes_[side] = {side == 0 ? point : -point, std::vector<double>(index + 1), span_};
      planes_[side].slopes[index] = side == 0 ? 1 : -1;
    }
  }

  const Interval& range() const { return range_; }
  double convex() const { return planes_[0].value; }
  double concave() const { return -planes_[1].value; }
  /// By the variable `index`.
  double convex_slope(std::size_t index) const { return planes_[0].slope(index); }
  double concave_slope(std::size_t index) const { return -planes_[1].slope(index); }

  friend McCormick operator-(McCormick a) {
    a.range_ = -a.range_;
    std::swap(a.planes_[0], a.planes_[1]);
    return a;
  }
  friend McCormick operator+(const McCormick& a, const McCormick& b) {
    return sum(a, 1, b, a.range_ + b.range_);
  }
  friend McCormick operator-(const McCormick& a, const McCormick& b) {
    return sum(a, -1, b, a.range_ - b.range_);
  }
  friend McCormick operator*(const McCormick& a, const McCormick& b) {
    const double steepness = a.scaled(b.range_.magnitude()) + b.scaled(a.range_.magnitude());
    return made(a.range_ * b.range_, steepness, a, b,
                [&](double sign) { return below_product(sign, a, b); });
  }
  friend McCormick operator/(const McCormick& a, const McCormick& b) {
    return a * apply({detail::Function::power, -1}, b);
  }

  // The envelope is least over [convex, concave] at an end, or where it is level.
  friend McCormick apply(const detail::Function& f, const McCormick& a) {
    const detail::Envelope below(f, 1, a.range_), above(f, -1, a.range_);
    const double steepest = std::max(below.steepest(), above.steepest());
    if (!(steepest <= largest)) return McCormick(detail::value(f, a.range_));
    return made(detail::value(f, a.range_), a.scaled(steepest), a, a, [&](double sign) {
      const detail::Envelope& envelope = sign > 0 ? below : above;
      detail::Line line = envelope.at(a.convex());
      if (line.slope <= 0) {
        line = envelope.at(a.concave());
        if (line.slope >= 0) return Plane{};
      }
      return mix(line.slope, a, 0, a, line.offset);
    });
  }
  /// With what else is known of its range.
  friend McCormick narrowed(McCormick a, const Interval& range) {
    a.range_ = intersection(a.range_, range);
    a.cut();
    return a;
  }

 private:
  // Past this, a plane could overflow at some points only, and what is left would not be convex.
  // So the whole box gets the constant range.
  static constexpr double largest = 1e140;

  struct Plane {
    double value = -detail::infinity;
    std::vector<double> slopes;
    double reach = 0;  // At least the sum of |slope (y - point)|, anywhere in the box.

    double slope(std::size_t index) const { return index < slopes.size() ? slopes[index] : 0; }
  };

  const Plane& below(double factor) const { return planes_[factor < 0 ? 1 : 0]; }

  double scaled(double factor) const { return steepness_ == 0 ? 0 : steepness_ * factor; }

  void cut() {
    if (!(planes_[0].value >= range_.lower())) planes_[0] = {range_.lower()};
    if (!(planes_[1].value >= -range_.upper())) planes_[1] = {-range_.upper()};
  }

  template <class Below>
  static McCormick made(const Interval& range, double steepness, const McCormick& a,
                        const McCormick& b, const Below& plane) {
    McCormick result(range);
    const double span = std::max(a.span_, b.span_);
    if (range.is_empty() || !(steepness <= largest && span <= largest)) return result;
    result.planes_ = {plane(1.0), plane(-1.0)};
    result.span_ = span;
    result.steepness_ = steepness;
    result.cut();
    return result;
  }

  static McCormick sum(const McCormick& a, double q, const McCormick& b, const Interval& range) {
    return made(range, a.steepness_ + b.steepness_, a, b,
                [&](double sign) { return mix(sign, a, sign * q, b, 0); });
  }

  // Below p a + q b + offset.
  static Plane mix(double p, const McCormick& a, double q, const McCormick& b,
                   const Interval& offset) {
    const Plane &x = a.below(p), &y = b.below(q);
    const Interval u = std::abs(p), v = std::abs(q);
    Plane plane{.slopes = std::vector<double>(std::max(x.slopes.size(), y.slopes.size()))};
    for (std::size_t i = 0; i < plane.slopes.size(); ++i) {
      plane.slopes[i] = std::abs(p) * x.slope(i) + std::abs(q) * y.slope(i);
      if (!std::isfinite(plane.slopes[i])) return {};
    }
    const Interval reach = u * x.reach + v * y.reach;
    const Interval error = reach * (2 * detail::epsilon) +
                           Interval(std::max(a.span_, b.span_)) *
                               (detail::tiny * static_cast<double>(plane.slopes.size()));
    plane.value = (u * x.value + v * y.value + offset - error).lower();
    plane.reach = (reach + error).upper();
    return std::isfinite(plane.value) ? plane : Plane{};
  }

  // The multivariate rule of Tsoukalas and Mitsos (J. Global Optim. 59, 2014), in its dual form:
  // the best mixture of the two planes is one of them, or one in which a factor has no slope.
  static Plane below_product(double sign, const McCormick& a, const McCormick& b) {
    const Interval x = sign > 0 ? a.range_ : -a.range_, &y = b.range_;
    if (!x.is_bounded() || !y.is_bounded()) return {};
    const std::array shares{0.0, 1.0, y.lower() / (y.lower() - y.upper()),
                            x.lower() / (x.lower() - x.upper())};
    double best = -detail::infinity, share = 0, p = y.lower(), q = x.lower();
    for (std::size_t k = 0; k < shares.size(); ++k) {
      const double s = shares[k];
      if (!(s >= 0 && s <= 1)) continue;
      const double by_x = k == 2 ? 0 : std::lerp(y.lower(), y.upper(), s),
                   by_y = k == 3 ? 0 : std::lerp(x.lower(), x.upper(), s);
      const double found = std::abs(by_x) * a.below(sign * by_x).value +
                           std::abs(by_y) * b.below(by_y).value -
                           std::lerp(x.lower() * y.lower(), x.upper() * y.upper(), s);
      if (found > best) std::tie(best, share, p, q) = std::tuple(found, s, by_x, by_y);
    }
    const auto mixed = [&](const Interval& low, const Interval& high) {
      return (1 - Interval(share)) * low + share * high;
    };
    return mix(sign * p, a, q, b,
               (mixed(y.lower(), y.upper()) - p) * x + (mixed(x.lower(), x.upper()) - q) * y -
                   mixed(Interval(x.lower()) * y.lower(), Interval(x.upper()) * y.upper()));
  }

  Interval range_;
  std::array<Plane, 2> planes_;  // Below it, and below its negative.
  double span_ = 0;              // The width of the widest variable.
  double steepness_ = 0;         // About the greatest sum of slopes, at any point of the box.
};

}  // namespace saltus::bound
