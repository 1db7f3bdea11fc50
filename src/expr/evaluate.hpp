// What each operation means: the one definition behind constant folding and the interpreter.
#pragma once

#include <cmath>

#include "expr/graph.hpp"

namespace saltus::expr {

// clang-format off
inline double evaluate(Op op, double a, double b, double c) {
  switch (op) {
    case Op::constant:
    case Op::symbol:
    case Op::follow:
    case Op::pack:
    case Op::call:
    case Op::result:
    case Op::solve:
    case Op::solve_transposed:
    case Op::feed: break;
    case Op::neg: return -a;
    case Op::abs: return std::abs(a);
    case Op::sign: return a > 0 ? 1 : a < 0 ? -1 : a;
    case Op::floor: return std::floor(a);
    case Op::ceil: return std::ceil(a);
    case Op::sqrt: return std::sqrt(a);
    case Op::exp: return std::exp(a);
    case Op::log: return std::log(a);
    case Op::log10: return std::log10(a);
    case Op::sin: return std::sin(a);
    case Op::cos: return std::cos(a);
    case Op::tan: return std::tan(a);
    case Op::asin: return std::asin(a);
    case Op::acos: return std::acos(a);
    case Op::atan: return std::atan(a);
    case Op::sinh: return std::sinh(a);
    case Op::cosh: return std::cosh(a);
    case Op::tanh: return std::tanh(a);
    case Op::logical_not: return a == 0 ? 1 : 0;
    case Op::add: return a + b;
    case Op::sub: return a - b;
    case Op::mul: return a * b;
    case Op::div: return a / b;
    case Op::pow: return std::pow(a, b);
    case Op::atan2: return std::atan2(a, b);
    case Op::hypot: return std::hypot(a, b);
    case Op::min: return b < a || std::isnan(b) ? b : a;
    case Op::max: return b > a || std::isnan(b) ? b : a;
    case Op::less: return a < b ? 1 : 0;
    case Op::less_equal: return a <= b ? 1 : 0;
    case Op::equal: return a == b ? 1 : 0;
    case Op::logical_and: return a != 0 && b != 0 ? 1 : 0;
    case Op::logical_or: return a != 0 || b != 0 ? 1 : 0;
    case Op::strong_mul: return a == 0 || b == 0 ? 0 : a * b;
    case Op::select: return a != 0 ? b : c;
  }
  return a;
}
// clang-format on

}  // namespace saltus::expr
