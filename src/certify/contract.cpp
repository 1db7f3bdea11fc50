#include "certify/contract.hpp"

namespace saltus::certify {
namespace {

using I = Instruction;
using F = Function;
using bound::detail::positive;

Interval root(const Interval& y, double exponent) {
  return exponent == 2     ? sqrt(y)
         : exponent == 0.5 ? square(intersection(y, positive))
                           : pow(intersection(y, positive), inverse(Interval(exponent)));
}

// The part of x that f may take into y.
Interval preimage(const F& f, const Interval& x, const Interval& y) {
  const auto both = [&](const Interval& right, const Interval& left) {
    return hull(intersection(x, right), intersection(x, -left));
  };
  // clang-format off
  switch (f.kind) {
    case F::power: {
      if (f.exponent == 0) return x;
      if (f.exponent == -1) return inverse(y);
      const Interval right = root(y, f.exponent);
      return both(right, f.is_odd_power() ? root(-y, f.exponent) : f.is_whole_power() ? right : Interval::empty());
    }
    case F::abs: return both(y, y);
    case F::cosh: return both(acosh(y), acosh(y));
    case F::exp: return log(y);
    case F::log: return exp(y);
    case F::log10: return exp(y * log(Interval(10)));
    case F::sinh: return asinh(y);
    case F::tanh: return atanh(y);
    case F::asin: return sin(y);
    case F::acos: return cos(y);
    case F::atan: return tan(y);
    default: return x;
  }
  // clang-format on
}

// Of a product and its other factor.
Interval factor(const Interval& product, const Interval& other) {
  return product.contains(0) && other.contains(0) ? Interval::whole() : product / other;
}

}  // namespace

bool contract(const Tape& tape, std::span<const Interval> allowed, Box& box, Ranges& ranges) {
  ranges.find(tape, box);
  // A branch that may not be taken demands nothing of its operands.
  std::vector<char> is_narrowed(tape.code.size());
  bool is_possible = true;
  const auto narrow = [&](Place place, const Interval& range) {
    Interval& own = ranges.entries[place].range;
    const Interval found = intersection(own, range);
    is_possible = is_possible && !found.is_empty();
    if (found.lower() > own.lower() || found.upper() < own.upper()) is_narrowed[place] = 1;
    own = found;
  };
  for (std::size_t k = 0; k < allowed.size(); ++k) narrow(tape.results[k], allowed[k]);
  for (auto k = static_cast<Place>(tape.code.size()); k-- > 0 && is_possible;) {
    if (is_narrowed[k] == 0) continue;
    const I& own = tape.code[k];
    const Interval y = ranges[k], &a = ranges[own.a], &b = ranges[own.b];
    if (const Place same = ranges.entries[k].same; same != nowhere) {
      narrow(same, y);
    } else if (own.op == I::variable) {
      box[own.index] = y;
    } else if (own.op == I::neg || own.op == I::function) {
      narrow(own.a, own.op == I::neg ? -y : preimage(own.f, a, y));
    } else if (own.op == I::add || own.op == I::sub) {
      narrow(own.a, own.op == I::add ? y - b : y + b);
      narrow(own.b, own.op == I::add ? y - a : a - y);
    } else if (own.op == I::mul) {
      narrow(own.a, factor(y, b));
      narrow(own.b, factor(y, a));
    } else if (own.op == I::max) {
      for (const Place operand : {own.a, own.b}) narrow(operand, {-HUGE_VAL, y.upper()});
    }
  }
  return is_possible;
}

Box gradient(const Tape& tape, const Ranges& ranges, Place result, std::size_t variables) {
  Box weights(result + 1), found(variables);
  weights[result] = 1;
  for (Place k = result; k > 0; --k) {
    const I& own = tape.code[k];
    const Interval weight = weights[k];
    if (weight.magnitude() == 0 || ranges.entries[k].is_flat) continue;
    if (const Place same = ranges.entries[k].same; same != nowhere) {
      weights[same] += weight;
    } else if (own.op == I::variable) {
      found[own.index] = weight;
    } else if (own.op == I::function) {
      weights[own.a] += weight * slope(own.f, ranges[own.a]);
    } else if (own.op != I::constant) {
      weights[own.a] += own.op == I::mul   ? weight * ranges[own.b]
                        : own.op == I::neg ? -weight
                                           : weight;
      weights[own.b] += own.op == I::mul   ? weight * ranges[own.a]
                        : own.op == I::sub ? -weight
                                           : weight;
    }
  }
  return found;
}

}  // namespace saltus::certify
