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
// Only an operation that joins two variables is written down. A Var carries its derivative by one
// node of the tape, so in sin(2 * x + 1) the partials just multiply as they come. That halves a
// typical tape, which is one flat array of 24 bytes per node, with 8 more for the sweep.
//
// A tape holds the partials at one point, so record again for another: `clear` keeps the memory.
// There is no global state; give each thread its own tape. For a plain gradient, see drivers.hpp.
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
    return {value, a.through(by_a), a.tape_, a.place_ & ~input_flag};
  }
  template <class ByA, class ByB>
  SALTUS_AD_INLINE static Var chain(const T& value, const Var& a, const ByA& by_a, const Var& b,
                                    const ByB& by_b) {
    if (a.tape_ == nullptr) return chain(value, b, by_b);
    if (a.tape_ != b.tape_) [[unlikely]] {
      if (b.tape_ != nullptr) Tape<T>::refuse_foreign();
      return chain(value, a, by_a);
    }
    if (a.place_ == b.place_) {
      return {value, a.through(by_a) + b.through(by_b), a.tape_, a.place_ & ~input_flag};
    }
    Tape<T>& tape = *a.tape_;
    return {
        value, T(1), &tape,
        tape.push({a.through(by_a), b.through(by_b), tape.index(a.place_), tape.index(b.place_)})};
  }
  static Var choose(const Var& taken, const Var& /*other*/) { return taken; }

 private:
  friend class Tape<T>;

  static constexpr std::uint64_t input_flag = 1;

  Var(const T& value, const T& slope, Tape<T>* tape, std::uint64_t place)
      : value_(value), slope_(slope), tape_(tape), place_(place) {}

  template <class Partial>
  SALTUS_AD_INLINE T through(const Partial& partial) const {
    return detail::times(partial, slope_);
  }

  T value_{};
  T slope_{};                // The derivative by the node.
  Tape<T>* tape_ = nullptr;  // Null for a constant.
  // Twice the node's number, plus the input flag. Nodes are numbered on through every recording,
  // so that a stale Var shows.
  std::uint64_t place_ = 0;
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
    // A node that passes nothing on, so that the sweep needs no branch for it.
    const auto self = static_cast<std::uint32_t>(size_);
    if (leading_inputs_ == size_) ++leading_inputs_;
    return {value, T(1), this, push({T(0), T(0), self, self}) | Var<T>::input_flag};
  }

  /// Finds the derivative of `output` by every input. May be called again for another.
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
      if (outputs[i].tape_ == nullptr) continue;
      adjoints_[index(outputs[i])] += outputs[i].through(weights[i]);
    }
    sweep();
  }

  /// The derivative by `input` that the last `reverse` found.
  const T& adjoint(const Var<T>& input) const {
    if ((input.place_ & Var<T>::input_flag) == 0) {
      throw std::logic_error("only a Var made by Tape::input has an adjoint; keep a copy of it");
    }
    const std::uint32_t i = index(input);
    if (i >= adjoints_.size()) throw std::logic_error("call Tape::reverse before Tape::adjoint");
    return adjoints_[i];
  }

  /// Forgets the recording and keeps its memory.
  void clear() {
    first_ += 2 * size_;
    size_ = leading_inputs_ = 0;
    adjoints_.clear();
  }

  /// The number of nodes: inputs, and operations that joined two variables.
  std::size_t size() const { return size_; }

 private:
  friend class Var<T>;

  struct Node {
    T by_a, by_b;
    std::uint32_t a, b;
  };

  [[noreturn]] static void refuse_foreign() {
    throw std::logic_error("this Var belongs to another tape; record a function on one tape");
  }
  [[noreturn]] static void refuse_stale() {
    throw std::logic_error("this Var was made before Tape::clear; make it again");
  }

  SALTUS_AD_INLINE std::uint32_t index(std::uint64_t place) const {
    const std::uint64_t i = (place - first_) / 2;
    if (i >= size_) refuse_stale();
    return static_cast<std::uint32_t>(i);
  }
  std::uint32_t index(const Var<T>& x) const {
    if (x.tape_ != this) refuse_foreign();
    return index(x.place_);
  }

  /// Returns the node's place.
  SALTUS_AD_INLINE std::uint64_t push(const Node& node) {
    const std::size_t at = size_;
    if (at == capacity_) grow();
    nodes_[at] = node;
    size_ = at + 1;
    return first_ + 2 * at;
  }

  [[gnu::cold, gnu::noinline]] void grow() {
    constexpr std::size_t most = std::numeric_limits<std::uint32_t>::max();
    if (capacity_ == most) {
      throw std::length_error("a tape holds 2^32 - 1 nodes; record the function in parts");
    }
    nodes_.resize(std::clamp<std::size_t>(2 * capacity_, 256, most));
    capacity_ = nodes_.size();
  }

  void sweep() {
    T* const adjoints = adjoints_.data();
    const Node* const nodes = nodes_.data();
    for (std::size_t i = size_; i-- > leading_inputs_;) {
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
  std::size_t leading_inputs_ = 0;
  std::vector<T> adjoints_;
};

}  // namespace saltus::ad
