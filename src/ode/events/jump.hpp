// One discrete change of the state, and its derivative: the saltation.
//
// Let a change dz of the state move the event by dtau = -(g_z dz) / gdot, where g is the guard that
// caused it. Seen at the moved time, the state has changed by dz + f- dtau. That goes through each
// pass of the event by the chain rule, with dtau as the change of time. Subtracting f+ dtau then
// brings it back to the old time. The adjoint is the same chain transposed. A running cost is just
// another state, so its jump needs no term of its own.
#pragma once

#include <optional>
#include <vector>

#include "ode/functions.hpp"
#include "saltus/march/record.hpp"

namespace saltus::ode {

struct Jump {
  double time = 0;
  std::vector<double> before;         ///< x, then q.
  std::vector<double> passes;         ///< The same, as each pass found them.
  bool starts = false;                ///< The first pass is Map::start.
  bool projects = false;              ///< The last is Map::projection.
  std::optional<std::size_t> ending;  ///< The run stops at the moved time, not the old one.

  std::optional<std::size_t> cause;  ///< The guard, if free parameters move it. Then also:
  double guard_rate = 0;
  std::vector<double> rates_before;
  std::vector<double> rates_after;

  std::vector<std::size_t> violated;  ///< Assertions that failed in a pass.
};

class Past;

class Saltation {
 public:
  Saltation(Functions& functions, Past& past);

  /// Takes the state's tangents through the jump. Its values are not used.
  void forward(const Jump& jump, State& state);
  /// The same, where the clock's tangents already say how the event moves, and the past has none.
  void carry(const Jump& jump, State& state) { take_passes(jump, state, false); }

  void push(const Jump& jump, march::Record& record) const;
  /// Pops a jump, takes the costate back through it, and restores the state's values before it.
  void reverse(march::Record& record, State& state, Costate& costate);

 private:
  Point point(double time, const double* x_and_q) const { return {time, x_and_q, x_and_q + n_}; }
  void take_passes(const Jump& jump, State& state, bool with_past);
  void reverse_pass(Map map, const Point& at, Costate& costate);

  Functions& functions_;
  Past& past_;
  const std::size_t n_;
  const std::size_t size_;  // Of x and q together.
  Array values_;
  Array changes_;
  Array of_x_;
};

}  // namespace saltus::ode
