// Reverse mode: the derivatives of one result by all inputs, for the price of a few evaluations.
//
// Going forward, each operation writes its partials on a tape. Going backward, each passes its
// adjoint, the derivative of the result by it, on to its operands. For y = a * b + a at (2, 3):
//
//     forward    c = a * b   partials 3, 2       backward   y' = 1
//                y = c + a   partials 1, 1                  c' = 1, a' = 1
//                                                           a' += 3 c', b' = 2 c'   so (4, 2)
//
//     saltus::ad::Tape<> tape;
//     const auto a = tape.input(2), b = tape.input(3);
//     tape.reverse(a * b + a);   // tape.adjoint(a) is 4, tape.adjoint(b) is 2
//
// Formally, a reverse sweep computes w' J for output weights w. On a Tape<Dual<double, N>> it is
// itself differentiated, and the adjoints' tangents are N Hessian-vector products.
//
// The tape is one flat array of 24 bytes per operation, with 8 more for the sweep. It holds
// partials at one point, so record again for another: `clear` keeps the memory. There is no global
// state; give each thread its own tape. If you only want a gradient, see drivers.hpp.
//
// Two mistakes throw std::logic_error: using a Var after its tape was cleared, and combining Vars
// of two tapes. A third cannot be caught: a Var must not be used after its tape is destroyed.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <stdexcept>
#include <vector>

#include "saltus/ad/functions.hpp"

namespace saltus::ad {

template <class T>
class Tape;
template <class T>
class Var;

template <class T>
inline constexpr bool detail::is_active<Var<T>> = true;

/// A value and its place on a tape. Copies are free, and constants are not recorded.
template <class T = double>
class Var {
 public:
  using Value = T;
  using Real = detail::RealOf<T>;
  using Truth = bool;

  Var() = default;
  /// A constant. Variables come from Tape::input.
  Var(const T& value) : value_(value) {}
  template <Plain P>
  Var(P value) : value_(static_cast<Real>(value)) {}

  const T& value() const { return value_; }

  /// The result of a function, given its value and its partial by each operand.
  template <class ByA>
  SALTUS_AD_INLINE static Var chain(const T& value, const Var& a, const ByA& by_a) {
    if (a.tape_ == nullptr) return Var(value);
    return a.tape_->record(value, a.place_, partial(by_a));
  }
  template <class ByA, class ByB>
  SALTUS_AD_INLINE static Var chain(const T& value, const Var& a, const ByA& by_a, const Var& b,
                                    const ByB& by_b) {
    if (a.tape_ != b.tape_) [[unlikely]] {
      return chain_with_constant(value, a, partial(by_a), b, partial(by_b));
    }
    if (a.tape_ == nullptr) return Var(value);
    return a.tape_->record(value, a.place_, partial(by_a), b.place_, partial(by_b));
  }
  static Var choose(const Var& taken, const Var& /*other*/) { return taken; }

 private:
  friend class Tape<T>;

  Var(const T& value, Tape<T>* tape, std::uint64_t place)
      : value_(value), tape_(tape), place_(place) {}

  static T partial(const T& number) { return number; }
  template <int Sign>
  static T partial(detail::Unit<Sign> /*unit*/) {
    return Sign;
  }

  SALTUS_AD_INLINE static Var chain_with_constant(const T& value, const Var& a, const T& by_a,
                                                  const Var& b, const T& by_b) {
    if (a.tape_ != nullptr && b.tape_ != nullptr) Tape<T>::refuse_foreign();
    const bool first = a.tape_ != nullptr;
    return (first ? a.tape_ : b.tape_)
        ->record(value, first ? a.place_ : b.place_, first ? by_a : by_b);
  }

  T value_{};
  Tape<T>* tape_ = nullptr;
  std::uint64_t place_ = 0;  // Counts on through every recording, so that a stale one shows.
};

template <class T = double>
class Tape {
  static_assert(std::is_floating_point_v<T> || Active<T>,
                "A Tape holds floating-point numbers, or Duals for second derivatives.");

 public:
  Tape() = default;
  // Vars point at their tape.
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;

  /// A variable to differentiate by.
  Var<T> input(const T& value) {
    const std::uint32_t self = next();
    return push(value, {T(0), T(0), self, self});
  }

  /// Finds the derivative of `output` by everything recorded. May be called again for another.
  void reverse(const Var<T>& output) {
    const T weight = 1;
    reverse({&output, 1}, {&weight, 1});
  }

  /// The same for the sum of weight times output.
  void reverse(std::span<const Var<T>> outputs, std::span<const T> weights) {
    if (outputs.size() != weights.size()) {
      throw std::invalid_argument("Tape::reverse needs one weight for each output");
    }
    adjoints_.assign(size_, T(0));
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i].tape_ != nullptr) adjoints_[index(outputs[i])] += weights[i];
    }
    sweep();
  }

  /// The derivative by `input` that the last `reverse` found.
  const T& adjoint(const Var<T>& input) const {
    const std::uint32_t i = index(input);
    if (i >= adjoints_.size()) throw std::logic_error("call Tape::reverse before Tape::adjoint");
    return adjoints_[i];
  }

  /// Forgets the recording and keeps its memory.
  void clear() {
    first_ += size_;
    size_ = 0;
    adjoints_.clear();
  }

  /// The number of inputs and operations recorded.
  std::size_t size() const { return size_; }

 private:
  friend class Var<T>;

  // A missing operand is the node itself with partial 0. That needs no branch in the sweep, and
  // unlike a shared dummy it does not make every node wait for the one before.
  struct Node {
    T by_a, by_b;
    std::uint32_t a, b;
  };

  [[noreturn]] static void refuse_foreign() {
    throw std::logic_error("this Var is a constant or belongs to another tape; see Tape::input");
  }
  [[noreturn]] static void refuse_stale() {
    throw std::logic_error("this Var was made before Tape::clear; make it again");
  }

  SALTUS_AD_INLINE std::uint32_t index(std::uint64_t place) const {
    if (place < first_) refuse_stale();
    return static_cast<std::uint32_t>(place - first_);
  }
  std::uint32_t index(const Var<T>& x) const {
    if (x.tape_ != this) refuse_foreign();
    return index(x.place_);
  }
  std::uint32_t next() const { return static_cast<std::uint32_t>(size_); }

  SALTUS_AD_INLINE Var<T> record(const T& value, std::uint64_t a, const T& by_a) {
    return push(value, {by_a, T(0), index(a), next()});
  }
  SALTUS_AD_INLINE Var<T> record(const T& value, std::uint64_t a, const T& by_a, std::uint64_t b,
                                 const T& by_b) {
    return push(value, {by_a, by_b, index(a), index(b)});
  }
  SALTUS_AD_INLINE Var<T> push(const T& value, const Node& node) {
    const std::size_t at = size_;
    if (at == capacity_) grow();
    nodes_[at] = node;
    size_ = at + 1;
    return {value, this, first_ + at};
  }

  [[gnu::cold, gnu::noinline]] void grow() {
    constexpr std::size_t most = std::numeric_limits<std::uint32_t>::max();
    if (capacity_ == most) {
      throw std::length_error("a tape holds 2^32 - 1 operations; record the function in parts");
    }
    nodes_.resize(std::clamp<std::size_t>(2 * capacity_, 256, most));
    capacity_ = nodes_.size();
  }

  void sweep() {
    T* const adjoints = adjoints_.data();
    const Node* const nodes = nodes_.data();
    for (std::size_t i = size_; i-- > 0;) {
      const T weight = adjoints[i];
      const Node& node = nodes[i];
      adjoints[node.b] += detail::times(node.by_b, weight);
      adjoints[node.a] += detail::times(node.by_a, weight);
    }
  }

  std::vector<Node> nodes_;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;  // nodes_.size(), without its division.
  std::uint64_t first_ = 0;   // The place of nodes_[0].
  std::vector<T> adjoints_;
};

}  // namespace saltus::ad
