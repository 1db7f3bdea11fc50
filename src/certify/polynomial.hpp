// Taylor models: a polynomial in variables that each run from -1 to 1, and a bound on its error.
#pragma once

#include <optional>

#include "certify/tape.hpp"

namespace saltus::certify {

/// The monomials up to an order, by degree. So the constant is first, and then the variables.
struct Basis {
  static constexpr std::size_t capacity = 64;

  /// The order is lowered until they fit. There must be fewer variables than the capacity.
  Basis(std::size_t count, std::size_t wanted);

  std::size_t variables, order = 0;
  std::vector<std::size_t> degrees;
  std::vector<bool> is_even;
  std::vector<std::vector<std::uint8_t>> products;  ///< Of two, for those within the order.
};

class Polynomial {
 public:
  Polynomial(double point = 0) { terms_[0] = point; }
  explicit Polynomial(const Interval& range);
  /// range.middle() + range.radius() times the variable `index`. The basis must outlive it.
  Polynomial(const Basis& basis, std::size_t index, const Interval& range);

  Interval range() const { return beyond_constant() + terms_[0]; }
  double term(std::size_t k) const { return terms_[k]; }
  double error() const { return error_; }
  Polynomial with_error(double error) const;
  /// Of all but the linear terms.
  Interval without_linear() const;
  /// This less a sum of squares, which is so nowhere above it, and has no convex part left.
  Polynomial flattened() const;

  friend Polynomial operator-(Polynomial a);
  friend Polynomial operator+(const Polynomial& a, const Polynomial& b) { return sum(a, 1, b); }
  friend Polynomial operator-(const Polynomial& a, const Polynomial& b) { return sum(a, -1, b); }
  friend Polynomial operator*(const Polynomial& a, const Polynomial& b);
  /// `range` holds the values of `x` that matter.
  friend Polynomial apply_within(const Function& f, const Polynomial& x, const Interval& range);
  friend Polynomial narrowed(const Polynomial& x, const Interval& range) {
    return range.radius() < x.error_ || !std::isfinite(x.error_) ? Polynomial(range) : x;
  }

 private:
  static Polynomial sum(const Polynomial& a, double sign, const Polynomial& b);
  std::size_t size() const { return basis_ != nullptr ? basis_->degrees.size() : 1; }
  Interval from(std::size_t first) const;
  Interval beyond_constant() const { return from(1); }

  const Basis* basis_ = nullptr;  // None for a constant.
  std::array<double, Basis::capacity> terms_{};
  double error_ = 0;
};

/// The point of the cube from -1 to 1 where g.x + x.H.x / 2 is about least. H is semidefinite.
std::vector<double> minimise_on_cube(std::span<const double> g, std::span<const double> h);

}  // namespace saltus::certify
