// The functions of one variable on intervals: their domains, values and slopes.
#pragma once

#include <numbers>

#include "saltus/bound/interval.hpp"

namespace saltus::bound::detail {

struct Function {
  // clang-format off
  enum Kind {
    power, cbrt, exp, exp2, expm1, log, log2, log10, log1p, sin, cos, tan, asin, acos, atan,
    sinh, cosh, tanh, asinh, acosh, atanh, erf, erfc, abs, relu,
    sign, floor, ceil, round, trunc,
  };
  // clang-format on
  Kind kind = power;
  double exponent = 1;

  bool is_stepped() const { return kind >= sign; }
  bool is_whole_power() const { return kind == power && exponent == std::floor(exponent); }
  bool is_odd_power() const { return is_whole_power() && std::fmod(exponent, 2) != 0; }
};

inline const Interval positive{0, infinity}, unit{-1, 1};

inline Interval around(double x) { return {down(x), up(x)}; }

/// glibc's manual lists errors of at most 5 places for these functions.
inline Interval loosened(double x) {
  return {down(down(x, 8 * epsilon) - tiny), up(up(x, 8 * epsilon) + tiny)};
}

template <class F>
Interval monotone(const F& f, const Interval& x, const Interval& image = Interval::whole()) {
  const auto at = [&](double point) {
    const double y = f(point);
    return y == 0 && (point == 0 || point == 1) ? Interval(0) : loosened(y);
  };
  return intersection(x.is_point() ? at(x.lower()) : hull(at(x.lower()), at(x.upper())), image);
}

inline Interval absolute(const Interval& x) {
  return intersection(hull(x, -x), {std::max({x.lower(), -x.upper(), 0.0}), infinity});
}

/// With its ends, even where those are left out.
inline Interval domain(const Function& f) {
  using F = Function;
  if (f.kind == F::power) return f.is_whole_power() ? Interval::whole() : positive;
  if (f.kind == F::log || f.kind == F::log2 || f.kind == F::log10) return positive;
  if (f.kind == F::asin || f.kind == F::acos || f.kind == F::atanh) return unit;
  return {f.kind == F::log1p ? -1 : f.kind == F::acosh ? 1 : -infinity, infinity};
}

inline Interval half_turns(const Interval& x, double shift) {
  return x * around(std::numbers::inv_pi) - shift;
}

inline bool has_pole(const Function& f, const Interval& x) {
  using F = Function;
  if (f.kind == F::tan) {
    const Interval turns = half_turns(x, 0.5);
    return std::ceil(turns.lower()) <= turns.upper();
  }
  if (f.kind == F::atanh) return x.contains(-1) || x.contains(1);
  if (f.kind == F::log1p) return x.contains(-1);
  return x.contains(0) &&
         (f.kind == F::power ? f.exponent < 0 : f.kind >= F::log && f.kind <= F::log10);
}

inline bool is_defined(const Function& f, const Interval& x) {
  return domain(f).contains(x.lower()) && domain(f).contains(x.upper()) && !has_pole(f, x);
}

/// Whether it has all derivatives on `x`.
inline bool is_smooth(const Function& f, const Interval& x) {
  const bool has_kink =
      f.kind == Function::cbrt || f.kind == Function::abs || f.kind == Function::relu;
  return x.is_bounded() && x.lower() > domain(f).lower() && x.upper() < domain(f).upper() &&
         !has_pole(f, x) && !f.is_stepped() && !(has_kink && x.contains(0));
}

inline Interval power_of(const Function& f, const Interval& x) {
  if (f.exponent == 0 || f.exponent == 1) return f.exponent == 0 ? 1 : x;
  if (f.exponent == -1) return inverse(x);
  if (f.exponent == 2) return absolute(x) * absolute(x);
  if (f.exponent == 0.5) return {down(std::sqrt(x.lower())), up(std::sqrt(x.upper()))};
  const auto of_size = [&](const Interval& size) {
    if (size.is_empty() || (f.exponent < 0 && size.upper() == 0)) return Interval::empty();
    return monotone([&](double y) { return std::pow(std::abs(y), f.exponent); }, size, positive);
  };
  if (!f.is_odd_power()) return of_size(absolute(x));
  return hull(of_size(intersection(x, positive)), -of_size(intersection(-x, positive)));
}

inline Interval wave(const Interval& x, bool is_sine) {
  const Interval turns = half_turns(x, is_sine ? 0.5 : 0);
  const double peak = std::ceil(turns.lower());
  if (!(peak + 1 > turns.upper())) return unit;
  const Interval ends =
      monotone([&](double y) { return is_sine ? std::sin(y) : std::cos(y); }, x, unit);
  return peak > turns.upper() ? ends : hull(ends, std::fmod(peak, 2) == 0 ? 1 : -1);
}

// clang-format off
#define SALTUS_BOUND_CALL(name) [](double y) { return std::name(y); }
inline Interval value(const Function& f, const Interval& given) {
  using F = Function;
  const Interval x = intersection(given, domain(f));
  if (x.is_empty() || (x.is_point() && f.kind != F::tan && has_pole(f, x))) return Interval::empty();
  const auto exact = [&](const auto& g) { return Interval(g(x.lower()), g(x.upper())); };
  switch (f.kind) {
    case F::power: return power_of(f, x);
    case F::cbrt: return monotone(SALTUS_BOUND_CALL(cbrt), x);
    case F::exp: return monotone(SALTUS_BOUND_CALL(exp), x, positive);
    case F::exp2: return monotone(SALTUS_BOUND_CALL(exp2), x, positive);
    case F::expm1: return monotone(SALTUS_BOUND_CALL(expm1), x, {-1, infinity});
    case F::log: return monotone(SALTUS_BOUND_CALL(log), x);
    case F::log2: return monotone(SALTUS_BOUND_CALL(log2), x);
    case F::log10: return monotone(SALTUS_BOUND_CALL(log10), x);
    case F::log1p: return monotone(SALTUS_BOUND_CALL(log1p), x);
    case F::sin: return wave(x, true);
    case F::cos: return wave(x, false);
    case F::tan: return has_pole(f, x) ? Interval::whole() : monotone(SALTUS_BOUND_CALL(tan), x);
    case F::asin: return monotone(SALTUS_BOUND_CALL(asin), x);
    case F::acos: return monotone(SALTUS_BOUND_CALL(acos), x, positive);
    case F::atan: return monotone(SALTUS_BOUND_CALL(atan), x);
    case F::sinh: return monotone(SALTUS_BOUND_CALL(sinh), x);
    case F::cosh: return monotone(SALTUS_BOUND_CALL(cosh), absolute(x), {1, infinity});
    case F::tanh: return monotone(SALTUS_BOUND_CALL(tanh), x, unit);
    case F::asinh: return monotone(SALTUS_BOUND_CALL(asinh), x);
    case F::acosh: return monotone(SALTUS_BOUND_CALL(acosh), x, positive);
    case F::atanh: return monotone(SALTUS_BOUND_CALL(atanh), x);
    case F::erf: return monotone(SALTUS_BOUND_CALL(erf), x, unit);
    case F::erfc: return monotone(SALTUS_BOUND_CALL(erfc), x, {0, 2});
    case F::abs: return absolute(x);
    case F::relu: return exact([](double y) { return std::max(y, 0.0); });
    case F::sign: return exact([](double y) { return y > 0 ? 1.0 : y < 0 ? -1.0 : 0.0; });
    case F::floor: return exact(SALTUS_BOUND_CALL(floor));
    case F::ceil: return exact(SALTUS_BOUND_CALL(ceil));
    case F::round: return exact(SALTUS_BOUND_CALL(round));
    case F::trunc: return exact(SALTUS_BOUND_CALL(trunc));
  }
  return Interval::whole();
}
#undef SALTUS_BOUND_CALL

/// At a kink it is a subgradient. It may be empty where the slope is infinite.
inline Interval slope(const Function& f, const Interval& x) {
  using F = Function;
  namespace numbers = std::numbers;
  const auto of = [&](F::Kind kind) { return value({kind}, x); };
  const auto raised = [](const Interval& y, double exponent) { return value({F::power, exponent}, y); };
  const auto bell = [&] { return 2 * around(numbers::inv_sqrtpi) * value({F::exp}, -raised(x, 2)); };
  switch (f.kind) {
    case F::power:
      // The exponent less 1 may be no double.
      return f.exponent * (f.is_whole_power() && std::abs(f.exponent) < 1e15 ? raised(x, f.exponent - 1) : value(f, x) / x);
    case F::cbrt: return raised(of(F::cbrt), -2) / 3;
    case F::exp: case F::expm1: return of(F::exp);
    case F::exp2: return around(numbers::ln2) * of(F::exp2);
    case F::log: return inverse(x);
    case F::log2: return around(numbers::log2e) / x;
    case F::log10: return around(numbers::log10e) / x;
    case F::log1p: return inverse(1 + x);
    case F::sin: return of(F::cos);
    case F::cos: return -of(F::sin);
    case F::tan: return 1 + raised(of(F::tan), 2);
    case F::asin: return raised((1 - x) * (1 + x), -0.5);
    case F::acos: return -raised((1 - x) * (1 + x), -0.5);
    case F::atan: return inverse(1 + raised(x, 2));
    case F::sinh: return of(F::cosh);
    case F::cosh: return of(F::sinh);
    case F::tanh: return raised(of(F::cosh), -2);
    case F::asinh: return raised(1 + raised(x, 2), -0.5);
    case F::acosh: return raised(x - 1, -0.5) * raised(x + 1, -0.5);
    case F::atanh: return inverse((1 - x) * (1 + x));
    case F::erf: return bell();
    case F::erfc: return -bell();
    case F::abs: return of(F::sign);
    case F::relu: return value({F::relu}, of(F::sign));
    default: return Interval::whole();
  }
}
// clang-format on

inline Interval maximum(const Interval& a, const Interval& b) {
  return b.is_empty() ? b
                      : Interval(std::max(a.lower(), b.lower()), std::max(a.upper(), b.upper()));
}

inline Interval general_power(const Interval& base, const Interval& exponent) {
  if (exponent.is_point()) return value({Function::power, exponent.lower()}, base);
  if (base.is_empty() || exponent.is_empty()) return Interval::empty();
  const auto of_size = [&](const Interval& size) {
    return value({Function::exp}, exponent * value({Function::log}, size));
  };
  Interval all = of_size(base);
  if (base.contains(0) && exponent.upper() > 0) all = hull(all, 0);
  if (base.contains(0) && exponent.contains(0)) all = hull(all, 1);
  const bool holds_whole = std::ceil(exponent.lower()) <= exponent.upper();
  return base.lower() < 0 && holds_whole ? hull(all, unit * of_size(-base)) : all;
}

inline Interval angle(const Interval& rise, const Interval& run) {
  if (rise.is_empty() || run.is_empty()) return Interval::empty();
  if (run.lower() <= 0 && rise.contains(0)) return unit * around(std::numbers::pi);
  Interval all = Interval::empty();
  for (const double y : {rise.lower(), rise.upper()}) {
    for (const double x : {run.lower(), run.upper()}) all = hull(all, loosened(std::atan2(y, x)));
  }
  return all;
}

}  // namespace saltus::bound::detail
