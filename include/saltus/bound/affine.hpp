// Affine forms: a centre plus multiples of shared noise symbols, each from -1 to 1.
//
// The symbols remember where a value came from, so x - x is 0. Each operation puts its rounding and
// its nonlinear part into a new one. Beyond `Symbols`, the smallest are merged into that.
#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "saltus/bound/detail/envelope.hpp"

namespace saltus::bound {
namespace detail {

inline std::uint64_t new_symbol() {
  static std::atomic<std::uint64_t> count;
  return count.fetch_add(1, std::memory_order_relaxed);
}

}  // namespace detail

template <std::size_t Symbols = 32>
class Affine {
  static_assert(Symbols > 0);

 public:
  Affine(double point = 0) : Affine(Interval(point)) {}
  /// An unknown of its own.
  explicit Affine(const Interval& range) : range_(range), centre_(range.middle()) {
    if (range.is_bounded() && !range.is_point()) terms_ = {{detail::new_symbol(), range.radius()}};
    is_form_ = range.is_bounded() && std::isfinite(range.radius());
  }

  /// No wider than interval arithmetic would give.
  const Interval& range() const { return range_; }
  std::size_t symbols() const { return terms_.size(); }

  friend Affine operator-(Affine a) {
    a.range_ = -a.range_;
    a.centre_ = -a.centre_;
    for (Term& term : a.terms_) term.size = -term.size;
    return a;
  }
  friend Affine operator+(const Affine& a, const Affine& b) {
    return mix(1, a, 1, b, 0, a.range_ + b.range_);
  }
  friend Affine operator-(const Affine& a, const Affine& b) {
    return mix(1, a, -1, b, 0, a.range_ - b.range_);
  }
  friend Affine operator*(const Affine& a, const Affine& b) {
    const Interval rest =
        (a.range_ - a.centre_) * (b.range_ - b.centre_) - Interval(a.centre_) * b.centre_;
    return mix(b.centre_, a, a.centre_, b, rest, a.range_ * b.range_);
  }
  friend Affine operator/(const Affine& a, const Affine& b) {
    return a * apply({detail::Function::power, -1}, b);
  }

  /// By the line of least greatest error.
  friend Affine apply(const detail::Function& f, const Affine& a) {
    const detail::Envelope below(f, 1, a.range_), above(f, -1, a.range_);
    const double slope = below.secant();
    const Interval rest(below.with_slope(slope).offset, -above.with_slope(-slope).offset);
    return mix(slope, a, 0, Affine(), rest, detail::value(f, a.range_));
  }
  /// With what else is known of its range.
  friend Affine narrowed(Affine a, const Interval& range) {
    a.range_ = intersection(a.range_, range);
    return a;
  }

 private:
  struct Term {
    std::uint64_t symbol;
    double size;
  };

  // p a + q b + rest, which is known to lie in `range`.
  static Affine mix(double p, const Affine& a, double q, const Affine& b, const Interval& rest,
                    const Interval& range) {
    if (!a.is_form_ || !b.is_form_ || !rest.is_bounded() || !std::isfinite(p) || range.is_empty())
      return Affine(range);
    Affine sum;
    Interval error, spread;
    const auto settle = [&](double x, double y, const Interval& more) {
      const Interval exact =
          (std::abs(p) == 1 && std::abs(q) == 1 ? Interval(p * x) + q * y
                                                : Interval(p) * x + Interval(q) * y) +
          more;
      error = error + exact.radius();
      return exact.middle();
    };
    sum.centre_ = settle(a.centre_, b.centre_, rest);
    for (auto x = a.terms_.begin(), y = b.terms_.begin();
         x != a.terms_.end() || y != b.terms_.end();) {
      const bool in_a = y == b.terms_.end() || (x != a.terms_.end() && x->symbol <= y->symbol);
      const bool in_b = x == a.terms_.end() || (y != b.terms_.end() && y->symbol <= x->symbol);
      const Term term{in_a ? x->symbol : y->symbol,
                      settle(in_a ? x->size : 0, in_b ? y->size : 0, 0)};
      if (term.size != 0) sum.terms_.push_back(term);
      x += in_a ? 1 : 0;
      y += in_b ? 1 : 0;
    }
    while (sum.terms_.size() >= Symbols) {
      const auto least = std::ranges::min_element(
          sum.terms_, {}, [](const Term& term) { return std::abs(term.size); });
      error = error + std::abs(least->size);
      sum.terms_.erase(least);
    }
    if (error.upper() > 0) sum.terms_.push_back({detail::new_symbol(), error.upper()});
    for (const Term& term : sum.terms_) spread = spread + std::abs(term.size);
    if (!spread.is_bounded()) return Affine(range);
    sum.range_ = intersection(range, sum.centre_ + hull(-spread, spread));
    return sum;
  }

  Interval range_;
  double centre_;
  std::vector<Term> terms_;  // By symbol.
  bool is_form_ = true;      // Otherwise only the range is known.
};

}  // namespace saltus::bound
