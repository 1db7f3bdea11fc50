// Makes the gradient of a fixed-step run exact where an event moves.
//
// Saltation assumes that the state approaches and leaves an event at its true rates. Under error
// control it does, to within the tolerance. With fixed steps, moving an event lengthens the step
// before it and shortens the one after, and a coarse step responds to that at other rates. Those
// come from differentiating the step by its own timing. For this the rates f(t) are written as
//
//     (1 + stretch) f(t + delay + stretch (t - origin)),
//
// where stretch and delay are slots that are 0 but carry tangents.
#pragma once

#include <memory>

#include "ode/methods/method.hpp"

namespace saltus::ode {

class Retiming {
 public:
  explicit Retiming(Functions& functions);

  bool needed() const { return functions_.equations.timing_slot.has_value(); }
  /// Call when the functions have changed.
  void forget_method() { method_.reset(); }

  /// The derivative of a step's result by its length.
  const Array& approach(const State& from, double step, Scheme scheme);
  /// Takes the step again, with its start moving by the state's `lag`.
  void leave(State& from, double step, Method& method);
  /// Reverses a step, and adds the derivative by its start to `costate.lag` if it `lagged`.
  void reverse(march::Record& record, State& from, double step, bool lagged, Method& method,
               Costate& costate);

 private:
  Functions& functions_;
  std::size_t stretch_;
  std::size_t delay_;
  std::size_t origin_;
  std::unique_ptr<Method> method_;
  State probe_;
  Array approach_;
  Array rates_;
};

}  // namespace saltus::ode
