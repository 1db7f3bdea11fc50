// The inner loops of every field. Highway compiles this file once per instruction set, and picks
// the best at run time.
#include <algorithm>
#include <limits>

#include "base/instruction_sets.hpp"
#include "field/instruction.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "field/interpreter.cpp"
// clang-format off
#include <hwy/foreach_target.h>  // NOLINT(bugprone-suspicious-include)
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace saltus::field::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<double, lanes>;
using Vector = hn::Vec<Tag>;
constexpr Tag d;
constexpr double infinity = std::numeric_limits<double>::infinity();

HWY_INLINE std::int32_t width() { return static_cast<std::int32_t>(hn::Lanes(d)); }
HWY_INLINE Vector all(double number) { return hn::Set(d, number); }
HWY_INLINE Vector load(const double* memory, Operand operand, std::int32_t i) {
  return hn::LoadU(d, memory + operand.address + (i & operand.mask));
}

// Highway's functions are defined for ordinary arguments only.
HWY_INLINE Vector exponential(Vector x) {
  const Vector inside = hn::Exp(d, hn::Min(hn::Max(x, all(-1000)), all(709)));
  return hn::IfThenElse(hn::Le(x, all(709)), inside, hn::Mul(x, all(infinity)));
}

HWY_INLINE Vector logarithm(Vector x) {
  const Vector special = hn::IfThenElse(hn::Eq(x, all(0)), all(-infinity), hn::Sqrt(x));
  return hn::IfThenElse(hn::And(hn::Gt(x, all(0)), hn::Lt(x, all(infinity))), hn::Log(d, x),
                        special);
}

HWY_INLINE Vector keep_nan(Vector x, Vector result) {
  return hn::IfThenElse(hn::Eq(x, x), result, x);
}

// A lambda would not inherit the instruction set on every compiler.
template <Op op>
HWY_INLINE Vector compute(Vector a, Vector b) {
  if constexpr (op == Op::frozen) return a;
  if constexpr (op == Op::neg) return hn::Neg(a);
  if constexpr (op == Op::abs) return hn::Abs(a);
  if constexpr (op == Op::sqrt) return hn::Sqrt(a);
  if constexpr (op == Op::exp) return exponential(a);
  if constexpr (op == Op::log) return logarithm(a);
  if constexpr (op == Op::tanh) return keep_nan(a, hn::Tanh(d, a));
  if constexpr (op == Op::atan) return keep_nan(a, hn::Atan(d, a));
  if constexpr (op == Op::add) return hn::Add(a, b);
  if constexpr (op == Op::sub) return hn::Sub(a, b);
  if constexpr (op == Op::mul) return hn::Mul(a, b);
  if constexpr (op == Op::div) return hn::Div(a, b);
  if constexpr (op == Op::min) return keep_nan(b, hn::IfThenElse(hn::Lt(b, a), b, a));
  if constexpr (op == Op::max) return keep_nan(b, hn::IfThenElse(hn::Gt(b, a), b, a));
  if constexpr (op == Op::less) return hn::IfThenElseZero(hn::Lt(a, b), all(1));
  if constexpr (op == Op::less_equal) return hn::IfThenElseZero(hn::Le(a, b), all(1));
  if constexpr (op == Op::equal) return hn::IfThenElseZero(hn::Eq(a, b), all(1));
}

template <Op op>
HWY_INLINE void each(const Instruction step, double* memory) {
  const double *a = memory + step.a.address, *b = op >= Op::add ? memory + step.b.address : a;
  const std::ptrdiff_t a_stride = width() & step.a.mask,
                       b_stride = op >= Op::add ? width() & step.b.mask : a_stride;
  double* result = memory + step.result;
  for (const double* end = result + step.size; result < end;
       result += width(), a += a_stride, b += b_stride)
    hn::Store(compute<op>(hn::LoadU(d, a), hn::LoadU(d, b)), d, result);
}

HWY_INLINE void select(const Instruction step, double* memory) {
  for (std::int32_t i = 0; i < step.size; i += width()) {
    hn::Store(hn::IfThenElse(hn::Eq(load(memory, step.a, i), all(0)), load(memory, step.c, i),
                             load(memory, step.b, i)),
              d, memory + step.result + i);
  }
}

template <bool careful>
HWY_INLINE Vector add_product(Vector sum, Vector a, Vector b) {
  if constexpr (!careful) return hn::MulAdd(a, b, sum);
  return hn::IfThenElse(hn::Or(hn::Eq(a, all(0)), hn::Eq(b, all(0))), sum, hn::MulAdd(a, b, sum));
}

// The sums of `count` vectors from element `start` on stay in registers through all terms. Zero
// times anything counts as zero, which needs care only where a plain sum is NaN.
template <int count, bool careful = false>
HWY_INLINE void add_terms(const Instruction step, const PlacedTerm* terms, double* memory,
                          std::int32_t start) {
  const std::int32_t end = std::min(start + count * width(), step.size);
  Vector sums[count];
  SALTUS_UNROLLED(int k = 0; k < count; ++k) sums[k] = all(0);
  for (const PlacedTerm *term = terms + step.a.address, *last = terms + step.b.address;
       term != last; ++term) {
    if (term->first >= end || term->end <= start) continue;
    const double* a = memory + term->a.address + (start & term->a.mask);
    const double* b = memory + term->b.address + (start & term->b.mask);
    const std::ptrdiff_t a_stride = width() & term->a.mask, b_stride = width() & term->b.mask;
    if (term->first <= start && term->end >= end) {
      if (a_stride == 0 && *a == 0) continue;
      SALTUS_UNROLLED(int k = 0; k < count; ++k) {
        sums[k] = add_product<careful>(sums[k], hn::LoadU(d, a + k * a_stride),
                                       hn::LoadU(d, b + k * b_stride));
      }
    } else {
      const Vector low = all(term->first - start), high = all(term->end - start);
      SALTUS_UNROLLED(int k = 0; k < count; ++k) {
        const Vector index = hn::Add(hn::Iota(d, 0), all(k * width()));
        sums[k] = hn::IfThenElse(hn::Or(hn::Lt(index, low), hn::Ge(index, high)), sums[k],
                                 add_product<careful>(sums[k], hn::LoadU(d, a + k * a_stride),
                                                      hn::LoadU(d, b + k * b_stride)));
      }
    }
  }
  if constexpr (!careful) {
    Vector total =
        hn::IfThenElseZero(hn::FirstN(d, end - start - (count - 1) * width()), sums[count - 1]);
    SALTUS_UNROLLED(int k = 0; k + 1 < count; ++k) total = hn::Add(total, sums[k]);
    if (!hn::AllTrue(d, hn::Eq(total, total)))
      return add_terms<count, true>(step, terms, memory, start);
  }
  SALTUS_UNROLLED(std::ptrdiff_t k = 0; k < count; ++k)
  hn::Store(sums[k], d, memory + step.result + start + k * width());
}

HWY_INLINE void add_terms(const Instruction& step, const PlacedTerm* terms, double* memory) {
  std::int32_t start = 0;
  for (; step.size - start > 7 * width(); start += 8 * width())
    add_terms<8>(step, terms, memory, start);
  if (step.size - start > 6 * width()) return add_terms<7>(step, terms, memory, start);
  for (; step.size - start > 3 * width(); start += 4 * width())
    add_terms<4>(step, terms, memory, start);
  if (step.size - start > 2 * width()) {
    add_terms<3>(step, terms, memory, start);
  } else if (step.size - start > width()) {
    add_terms<2>(step, terms, memory, start);
  } else if (step.size > start) {
    add_terms<1>(step, terms, memory, start);
  }
}

HWY_INLINE double total(const double* numbers, std::int32_t size) {
  Vector sums = all(0);
  for (std::int32_t i = 0; i < size; i += width()) {
    sums = hn::Add(sums, hn::IfThenElseZero(hn::FirstN(d, std::min(size - i, width())),
                                            hn::Load(d, numbers + i)));
  }
  return hn::GetLane(hn::SumOfLanes(d, sums));
}

HWY_INLINE double greatest(const double* numbers, std::int32_t size) {
  double best = numbers[0];
  for (std::int32_t i = 1; i < size; ++i) {
    if (numbers[i] > best || std::isnan(numbers[i])) best = numbers[i];
  }
  return best;
}

}  // namespace

std::size_t run(std::span<const Instruction> code, const PlacedTerm* terms, double* memory) {
  for (const Instruction& step : code) {
    double* result = memory + step.result;
    const double* operand = memory + step.a.address;
    // clang-format off
    switch (step.op) {
      case Op::frozen: each<Op::frozen>(step, memory); break;
      case Op::neg: each<Op::neg>(step, memory); break;
      case Op::abs: each<Op::abs>(step, memory); break;
      case Op::sqrt: each<Op::sqrt>(step, memory); break;
      case Op::exp: each<Op::exp>(step, memory); break;
      case Op::log: each<Op::log>(step, memory); break;
      case Op::tanh: each<Op::tanh>(step, memory); break;
      case Op::atan: each<Op::atan>(step, memory); break;
      case Op::add: each<Op::add>(step, memory); break;
      case Op::sub: each<Op::sub>(step, memory); break;
      case Op::mul: each<Op::mul>(step, memory); break;
      case Op::div: each<Op::div>(step, memory); break;
      case Op::min: each<Op::min>(step, memory); break;
      case Op::max: each<Op::max>(step, memory); break;
      case Op::less: each<Op::less>(step, memory); break;
      case Op::less_equal: each<Op::less_equal>(step, memory); break;
      case Op::equal: each<Op::equal>(step, memory); break;
      case Op::select: select(step, memory); break;
      case Op::terms: add_terms(step, terms, memory); break;
      case Op::sum: hn::Store(all(total(operand, step.size)), d, result); break;
      case Op::largest: hn::Store(all(greatest(operand, step.size)), d, result); break;
      case Op::pick: hn::Store(all(*operand), d, result); break;
      default: return static_cast<std::size_t>(&step - code.data());
    }
    // clang-format on
  }
  return code.size();
}

}  // namespace saltus::field::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace saltus::field {

std::size_t run_vectorised(std::span<const Instruction> code, const PlacedTerm* terms,
                           double* memory) {
  static const auto fastest = SALTUS_SUPPORTED_VERSIONS(run).front();
  return fastest(code, terms, memory);
}

}  // namespace saltus::field
#endif
