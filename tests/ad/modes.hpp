// Differentiates one function of two operands in every mode.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "saltus/ad/ad.hpp"

namespace saltus::ad::test {

template <class... T>
struct Instances;
template <>
struct Instances<> {
  template <class F>
  Instances(F /*f*/) {}
  void operator()() const {}
};
template <class T, class... Others>
struct Instances<T, Others...> : Instances<Others...> {
  template <class F>
  Instances(F f)
      : Instances<Others...>(f), call([](const T& x, const T& y) -> T { return F{}(x, y); }) {}
  using Instances<Others...>::operator();
  T operator()(const T& x, const T& y) const { return call(x, y); }

  T (*call)(const T&, const T&);
};

using Lanes = Dual<double, 2>;     // In vector registers.
using OddLanes = Dual<double, 3>;  // In scalar ones.

/// A generic lambda, compiled once for each number type.
using Function =
    Instances<double, long double, Lanes, OddLanes, Var<>, Dual<Lanes, 2>, Var<Lanes>, Traced>;

struct Outcome {
  const char* mode;
  double value;
  std::array<double, 2> first;                  // By x and y.
  std::optional<std::array<double, 4>> second;  // By xx, xy, yx and yy.
};

inline std::vector<Outcome> in_every_mode(const Function& f, double x, double y) {
  std::vector<Outcome> all;
  const Lanes lanes = f(Lanes::input(x, 0), Lanes::input(y, 1));
  all.push_back({"lanes", lanes.value(), {lanes.tangent(0), lanes.tangent(1)}});
  const OddLanes odd = f(OddLanes::input(x, 2), OddLanes::input(y, 0));
  all.push_back({"odd lanes", odd.value(), {odd.tangent(2), odd.tangent(0)}});

  const auto on_span = [&](auto v) { return f(v[0], v[1]); };
  const Gradient taped = gradient(on_span, std::array{x, y});
  all.push_back({"tape", taped.value, {taped.gradient[0], taped.gradient[1]}});
  const Hessian h = hessian<2>(on_span, std::array{x, y});
  all.push_back({"tape over dual",
                 h.value,
                 {h.gradient[0], h.gradient[1]},
                 {{h.hessian(0, 0), h.hessian(0, 1), h.hessian(1, 0), h.hessian(1, 1)}}});

  using Nested = Dual<Lanes, 2>;
  const Nested n = f(Nested::input(Lanes::input(x, 0), 0), Nested::input(Lanes::input(y, 1), 1));
  all.push_back({"dual over dual",
                 value_of(n),
                 {n.tangent(0).value(), n.tangent(1).value()},
                 {{n.tangent(0).tangent(0), n.tangent(0).tangent(1), n.tangent(1).tangent(0),
                   n.tangent(1).tangent(1)}}});
  return all;
}

}  // namespace saltus::ad::test
