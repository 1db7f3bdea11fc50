#include "linalg/frontal/substitute.hpp"

#include <algorithm>

namespace saltus::linalg {
namespace {

using Strip = FrontTree::Strip;

template <std::size_t Parts, std::size_t Width>
struct [[gnu::may_alias]] Number {
  typename Packed<Width>::type part[Parts];

  static Number& at(double* x, std::size_t row) {
    return *reinterpret_cast<Number*>(x + row * Parts * Width);
  }
  void add(const double* factor, const Number& other) {
    for (std::size_t k = 0; k < Parts; ++k) part[k] += factor[0] * other.part[k];
    if constexpr (Parts == 2) {
      part[0] -= factor[1] * other.part[1];
      part[1] += factor[1] * other.part[0];
    }
  }
};

// Calls `work` with the strip's count as a constant, so that its numbers stay in registers.
template <class Work>
void with_count(const Strip& strip, const Work& work) {
  if (strip.count == 1) return work.template operator()<1>();
  if (strip.count == 2) return work.template operator()<2>();
  if (strip.count == 4) return work.template operator()<4>();
  work.template operator()<8>();
}

template <std::size_t Parts, std::size_t Width, bool Transposed>
void sweep_strips(const FrontTree& tree, const FrontFactors& factors, double* x) {
  using Lanes = Number<Parts, Width>;
  const std::size_t n = tree.order.size();
  const std::uint32_t* const order = tree.order.data();
  const std::uint32_t* const all_rows = tree.rows.data();
  const double* lower = factors.lower.data();
  const double* upper = factors.upper.data() + factors.upper.size();
  if (Transposed) std::fill_n(x + n * Parts * Width, n * Parts * Width, 0.0);

  for (const Strip strip : tree.strips) {
    const std::size_t side = strip.width + strip.height;
    upper -= Parts * strip.count * side;
    const double* factor = Transposed ? upper : lower;
    lower += Parts * strip.count * strip.height;
    with_count(strip, [&]<std::size_t Count>() {
      Lanes own[Count];
#pragma GCC unroll 8
      for (std::size_t k = 0; k < Count; ++k) {
        own[k] = Lanes::at(x, order[strip.first + k]);
        if (!Transposed) Lanes::at(x, n + strip.first + k) = own[k];
      }
      for (std::size_t i = Transposed ? 0 : strip.width; i < side; ++i) {
        Lanes& target = Lanes::at(x, all_rows[strip.rows + i]);
        Lanes sum = target;
#pragma GCC unroll 8
        for (std::size_t k = 0; k < Count; ++k, factor += Parts) sum.add(factor, own[k]);
        target = sum;
      }
    });
  }

  for (auto next = tree.strips.rbegin(); next != tree.strips.rend(); ++next) {
    const Strip strip = *next;
    const std::size_t side = strip.width + strip.height;
    lower -= Parts * strip.count * strip.height;
    const double* factor = Transposed ? lower : upper;
    upper += Parts * strip.count * side;
    with_count(strip, [&]<std::size_t Count>() {
      Lanes own[Count];
#pragma GCC unroll 8
      for (std::size_t k = 0; k < Count; ++k) {
        own[k] = Transposed ? Lanes::at(x, n + strip.first + k) : Lanes{};
      }
      for (std::size_t i = Transposed ? strip.width : 0; i < side; ++i) {
        const Lanes source = Lanes::at(x, all_rows[strip.rows + i]);
#pragma GCC unroll 8
        for (std::size_t k = 0; k < Count; ++k, factor += Parts) own[k].add(factor, source);
      }
#pragma GCC unroll 8
      for (std::size_t k = 0; k < Count; ++k) Lanes::at(x, order[strip.first + k]) = own[k];
    });
  }
}

template <std::size_t Parts>
void sweep_lanes(const FrontTree& tree, const FrontFactors& factors, double* x, std::size_t width,
                 bool transposed) {
  if (transposed) return sweep_strips<Parts, 1, true>(tree, factors, x);
  if (width == 8) return sweep_strips<Parts, 8, false>(tree, factors, x);
  if (width == 4) return sweep_strips<Parts, 4, false>(tree, factors, x);
  sweep_strips<Parts, 1, false>(tree, factors, x);
}

}  // namespace

SALTUS_VECTORISED void substitute(const FrontTree& tree, const FrontFactors& factors, double* x,
                                  std::size_t width, bool transposed) {
  if (factors.is_complex) return sweep_lanes<2>(tree, factors, x, width, transposed);
  sweep_lanes<1>(tree, factors, x, width, transposed);
}

}  // namespace saltus::linalg
