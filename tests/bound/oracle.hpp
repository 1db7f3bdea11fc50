// Seeded random formulas on awkward boxes, held against MPFR. The benchmark draws many more.
#pragma once

#include <fmt/format.h>
#include <mpfr.h>

#include <random>

#include "saltus/bound/bound.hpp"

namespace saltus::bound::oracle {

/// Sums of doubles are exact, and the functions' rounding is far below a double's.
class Exact {
 public:
  Exact(double x = 0, mpfr_prec_t bits = 53) {
    mpfr_init2(number_, bits);
    mpfr_set_d(number_, x, MPFR_RNDN);
  }
  Exact(const Exact& other) : Exact(0, mpfr_get_prec(other.number_)) {
    mpfr_set(number_, other.number_, MPFR_RNDN);
  }
  Exact& operator=(const Exact&) = delete;
  ~Exact() { mpfr_clear(number_); }

  template <class F, class... Operands>
  static Exact by(F f, mpfr_prec_t bits, const Operands&... operands) {
    Exact result(0, bits);
    f(result.number_, operands.number_..., MPFR_RNDN);
    return result;
  }
  bool is_finite() const { return mpfr_number_p(number_) != 0; }
  bool is_below(const Exact& other) const { return mpfr_less_p(number_, other.number_) != 0; }

 private:
  mpfr_t number_;
};

#define EXACT_2(name, call, bits) \
  inline Exact name(const Exact& a, const Exact& b) { return Exact::by(mpfr_##call, bits, a, b); }
#define EXACT_1(name, call) \
  inline Exact name(const Exact& a) { return Exact::by(mpfr_##call, 192, a); }
// clang-format off
EXACT_2(operator+, add, 3300) EXACT_2(operator-, sub, 3300) EXACT_2(operator*, mul, 3300) EXACT_2(operator/, div, 192)
EXACT_2(pow, pow, 192) EXACT_2(atan2, atan2, 192) EXACT_2(fmod, fmod, 3300) EXACT_2(hypot, hypot, 192) EXACT_2(min, min, 3300)
EXACT_2(max, max, 3300) EXACT_1(square, sqr) EXACT_1(floor, rint_floor) EXACT_1(ceil, rint_ceil)
EXACT_1(round, rint_round) EXACT_1(trunc, rint_trunc)
#define SHARED(DO) DO(sqrt) DO(cbrt) DO(exp) DO(exp2) DO(expm1) DO(log) DO(log2) DO(log10) DO(log1p) \
  DO(sin) DO(cos) DO(tan) DO(asin) DO(acos) DO(atan) DO(sinh) DO(cosh) DO(tanh) DO(asinh) DO(acosh)  \
  DO(atanh) DO(erf) DO(erfc)
#define SAME(name) EXACT_1(name, name)
SHARED(SAME)
inline Exact abs(const Exact& a) { return max(a, 0 - a); }
inline Exact sign(const Exact& a) { return a.is_below(0) ? -1 : Exact().is_below(a) ? 1 : 0; }
inline Exact relu(const Exact& a) { return max(a, 0); }
inline Exact sigmoid(const Exact& a) { return 1 / (1 + exp(0 - a)); }

constexpr int operations = 50;
template <class X>
X operate(int which, const X& a, const X& b) {
#define TRY(formula) if (which-- == 0) return formula;
#define TRY_1(name) TRY(name(a))
  SHARED(TRY_1) TRY_1(abs) TRY_1(square) TRY_1(floor) TRY_1(ceil) TRY_1(round) TRY_1(trunc) TRY_1(sign) TRY_1(relu)
  TRY_1(sigmoid) TRY(a + b) TRY(a - b) TRY(a / b) TRY(pow(a, b)) TRY(atan2(a, b)) TRY(fmod(a, b))
  TRY(hypot(a, b)) TRY(min(a, b)) TRY(max(a, b)) TRY(pow(a, 3.0)) TRY(pow(a, -2.0)) TRY(pow(a, -3.0))
  TRY(pow(a, 1.7)) TRY(pow(a, 0.3)) TRY(a)
  return a * b;
}
// clang-format on

struct Tally {
  std::size_t samples = 0, violations = 0;
  std::string first;
};

class Sampler {
 public:
  explicit Sampler(std::uint64_t seed) : random_(seed) {}

  /// Three points of one box, under one formula.
  void draw(Tally& tally) {
    box_ = {interval(), interval()};
    inner_ = static_cast<int>(random_() % operations);
    outer_ = static_cast<int>(random_() % operations);
    const Point p{inside(box_[0]), inside(box_[1])}, q{inside(box_[0]), inside(box_[1])};
    const Point half{hull(p[0], q[0]).middle(), hull(p[1], q[1]).middle()};
    const std::array<Point, 3> points{p, q, half};
    const Interval plain = formula(box_[0], box_[1]),
                   affine = formula(Affine<3>(box_[0]), Affine<3>(box_[1])).range();
    const std::array<McCormick, 3> relaxed{relax(p), relax(q), relax(half)};
    const auto require = [&](bool holds, const char* what) {
      if (holds || ++tally.violations > 1) return;
      tally.first =
          fmt::format("{}: operations {} of {} on [{}, {}] x [{}, {}] at ({}, {}) and ({}, {})",
                      what, outer_, inner_, box_[0].lower(), box_[0].upper(), box_[1].lower(),
                      box_[1].upper(), p[0], p[1], q[0], q[1]);
    };
    int defined = 0;
    for (const Point& point : points) {
      const auto inner = operate<Exact>(inner_, point[0], point[1]);
      // MPFR would need hours for the sine of something far beyond the doubles.
      if (!abs(inner).is_below(Exact(1e300) * 1e300)) continue;
      const auto truth = operate<Exact>(outer_, inner, point[1]);
      if (!inner.is_finite() || !truth.is_finite()) continue;
      ++tally.samples;
      ++defined;
      const auto holds = [&](const Interval& range) {
        return !range.is_empty() && !truth.is_below(range.lower()) &&
               !Exact(range.upper()).is_below(truth);
      };
      require(holds(plain), "interval");
      require(holds(affine), "affine");
      for (std::size_t k = 0; k < points.size(); ++k) {
        const McCormick& m = relaxed[k];
        const Exact dx = Exact(point[0]) - points[k][0], dy = Exact(point[1]) - points[k][1];
        require(holds(m.range()), "McCormick's range");
        require(!truth.is_below(m.convex() + (m.convex_slope(0) * dx + m.convex_slope(1) * dy)),
                "lower subgradient");
        require(
            !(m.concave() + (m.concave_slope(0) * dx + m.concave_slope(1) * dy)).is_below(truth),
            "upper subgradient");
      }
    }
    if (defined == 3)
      require(is_convex(relaxed, points, 1) && is_convex(relaxed, points, -1), "convexity");
  }

 private:
  using Point = std::array<double, 2>;

  template <class X>
  X formula(const X& x, const X& y) const {
    return operate(outer_, operate(inner_, x, y), y);
  }
  McCormick relax(const Point& p) const {
    return formula(McCormick(box_[0], p[0], 0), McCormick(box_[1], p[1], 1));
  }

  // Rounded values are convex only to within rounding, which goes by the range and the slopes.
  bool is_convex(const std::array<McCormick, 3>& relaxed, const std::array<Point, 3>& points,
                 double sign) const {
    const Point& p = points[0];
    const Interval inner =
        operate(inner_, McCormick(box_[0], p[0], 0), McCormick(box_[1], p[1], 1)).range();
    double size = std::max({relaxed[0].range().magnitude(), inner.magnitude(), box_[0].magnitude(),
                            box_[1].magnitude(), 1.0});
    std::array<double, 3> values{};
    for (std::size_t k = 0; k < 3; ++k) {
      const McCormick m = sign > 0 ? relaxed[k] : -relaxed[k];
      values[k] = m.convex();
      size += std::abs(m.convex_slope(0)) * box_[0].magnitude() +
              std::abs(m.convex_slope(1)) * box_[1].magnitude();
    }
    return !(values[2] > values[0] / 2 + values[1] / 2 + 1e-9 * size);
  }

  double share() { return std::uniform_real_distribution<double>()(random_); }
  double number() {
    const auto kind = random_() % 12;
    const double sign = random_() % 3 == 0 ? -1 : 1;
    if (kind < 2) return static_cast<double>(random_() % 5) - 1;
    if (kind == 2) return sign * std::exp2(1023 - 2097 * share());
    return sign * share() * (kind == 3 ? 1000 : kind < 8 ? 1 : 7);
  }
  Interval interval() {
    const auto kind = random_() % 8;
    const double a = number();
    return hull(a, kind == 0   ? a
                   : kind == 1 ? a * (1 - std::exp2(-52 * share()))
                   : kind == 2 ? -a
                               : number());
  }
  double inside(const Interval& x) {
    const auto kind = random_() % 8;
    const double point = kind < 2    ? (kind == 0 ? x.lower() : x.upper())
                         : kind == 2 ? 0
                                     : std::lerp(x.lower(), x.upper(), share());
    return std::clamp(point, x.lower(), x.upper()) + 0.0;
  }

  std::mt19937_64 random_;
  std::array<Interval, 2> box_;
  int inner_ = 0, outer_ = 0;
};

}  // namespace saltus::bound::oracle
