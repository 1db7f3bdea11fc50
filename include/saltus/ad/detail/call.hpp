// Calls a user's function on active numbers, and explains a wrong signature in a sentence.
#pragma once

#include <ranges>
#include <span>
#include <type_traits>
#include <vector>

namespace saltus::ad::detail {

template <class F, class X>
auto call(F& f, const std::vector<X>& x) {
  static_assert(std::is_invocable_v<F&, std::span<const X>>,
                "The function must take a std::span<const T> for any number type T. Write it as a "
                "generic lambda, such as [](auto x) { return x[0] * x[1]; }.");
  return f(std::span<const X>(x));
}

template <class F, class X>
X call_scalar(F& f, const std::vector<X>& x) {
  static_assert(std::is_same_v<decltype(call(f, x)), X>,
                "The function must return one number of the type it was given. A double would "
                "carry no derivative; for several results, use jacobian.");
  return call(f, x);
}

template <class F, class X>
auto call_vector(F& f, const std::vector<X>& x) {
  using Result = decltype(call(f, x));
  static_assert(
      requires { requires std::is_same_v<std::ranges::range_value_t<Result>, X>; },
      "The function must return a std::vector or std::array of the number type it was given. For "
      "a single result, use gradient.");
  return call(f, x);
}

}  // namespace saltus::ad::detail
