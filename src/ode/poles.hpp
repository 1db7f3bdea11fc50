// Warns of an output that passes through infinity. Nothing else looks at a divisor that the rates
// do not use, and the trace may show only harmless values on both sides of its zero.
#pragma once

#include "ode/methods/method.hpp"
#include "ode/motion.hpp"

namespace saltus::ode {

/// For Map::divisors: the factors of the divisors in the outputs that move between events.
std::vector<expr::Expr> find_divisors(const Equations& equations, std::span<const Motion> motion);

/// For Map::quotients. Per relation that watches a divisor: the size of the rates' quotients by it,
/// where the divisor counts as no less than its rounding.
std::vector<expr::Expr> find_quotients(const System& system, Equations& equations);

class Poles {
 public:
  Poles(Functions& functions, const march::Setup& setup);

  /// Begins a run, which is watched only if `wanted`.
  void reset(bool wanted);
  /// Looks at the method's last attempt, a step from `from`.
  void scan(const State& from, double step, Method& method, march::Journal& journal);

 private:
  Point point_at(double fraction);
  std::optional<std::size_t> unbounded_output(double zero, double side);

  Functions& functions_;
  double spacing_;  // Of the samples.
  bool is_watching_ = false;
  const State* from_ = nullptr;
  Method* method_ = nullptr;
  double step_ = 0;
  Array x_, before_, after_, between_;
};

}  // namespace saltus::ode
