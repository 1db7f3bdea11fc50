// A number that knows which inputs it depends on.
//
// Input j starts with the set {j}, and each operation takes the union of its operands' sets. So
// x0 * x1 + sin(x3) has {0, 1, 3}: the entries of its gradient that can be non-zero. Unlike a
// derivative, the set does not lose x0 just because x1 happens to be 0.
//
// A Traced also carries its value, so that the function's own branches work. `select`, `min`, `max`
// and `clamp` unite both sides, and their sets hold everywhere. A C++ branch shows only the side
// that was taken, and that is noted: see Pattern::local in sparse.hpp, where most users start.
#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "saltus/ad/functions.hpp"

namespace saltus::ad {

class Traced;

template <>
inline constexpr bool detail::is_active<Traced> = true;

class Traced {
 public:
  using Value = double;
  using Real = double;

  /// A comparison. Using it as a bool counts as a branch; giving it to `select` does not.
  class Truth {
   public:
    explicit Truth(bool holds) : holds_(holds) {}
    operator bool() const {
      note_branch();
      return holds_;
    }
    bool holds_here() const { return holds_; }

   private:
    bool holds_;
  };

  Traced() = default;
  /// A constant.
  template <Plain P>
  Traced(P value) : value_(static_cast<double>(value)) {}

  static Traced input(double value, std::size_t index) {
    return {value, std::make_shared<const Set>(1, index)};
  }

  const double& value() const { return value_; }
  /// In increasing order.
  std::span<const std::size_t> inputs() const {
    return inputs_ ? std::span<const std::size_t>(*inputs_) : std::span<const std::size_t>();
  }

  /// How often this thread's control flow has depended on a Traced.
  static std::size_t branches() { return branches_; }
  static void note_branch() { ++branches_; }

  template <class ByA>
  static Traced chain(double value, const Traced& a, const ByA& /*by_a*/) {
    return {value, a.inputs_};
  }
  template <class ByA, class ByB>
  static Traced chain(double value, const Traced& a, const ByA& /*by_a*/, const Traced& b,
                      const ByB& /*by_b*/) {
    return {value, unite(a.inputs_, b.inputs_)};
  }
  static Traced choose(const Traced& taken, const Traced& other) {
    return {taken.value_, unite(taken.inputs_, other.inputs_)};
  }

 private:
  using Set = std::vector<std::size_t>;
  using Shared = std::shared_ptr<const Set>;  // Most operations leave a set as it is.

  Traced(double value, Shared inputs) : value_(value), inputs_(std::move(inputs)) {}

  static Shared unite(const Shared& a, const Shared& b) {
    if (!b || a == b) return a;
    if (!a || std::ranges::includes(*b, *a)) return b;
    if (std::ranges::includes(*a, *b)) return a;
    Set both;
    both.reserve(a->size() + b->size());
    std::ranges::set_union(*a, *b, std::back_inserter(both));
    return std::make_shared<const Set>(std::move(both));
  }

  static inline thread_local std::size_t branches_ = 0;
  double value_ = 0;
  Shared inputs_;
};

}  // namespace saltus::ad
