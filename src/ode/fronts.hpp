// Keeps a step from leaping over a smooth pulse, which none of its stages would see.
//
// A front is a number u such that some term of the rates changes only while |u| is near 1 or less,
// as tanh(u) does. Error control notices a leap over one front, since the rates differ afterwards.
// Two can cancel. A bell such as exp(-u^2) counts as two.
#pragma once

#include <optional>

#include "ode/methods/method.hpp"
#include "ode/motion.hpp"

namespace saltus::ode {

/// For Map::fronts. Empty unless there are two.
std::vector<expr::Expr> find_fronts(Equations& equations, std::span<const Motion> motion);

/// Whether a step that takes the fronts from `before` to `after` leaps over two of them.
expr::Expr leaps(expr::Graph& graph, std::span<const expr::Expr> before,
                 std::span<const expr::Expr> after);

class Fronts {
 public:
  explicit Fronts(Functions& functions) : functions_(functions) {}

  /// If a step to the states `end` leaps over two fronts: the part of it that reaches the
  /// flank of the first.
  std::optional<double> first_leap(const State& from, double step, const double* end);

 private:
  Functions& functions_;
  Array before_, after_;
};

}  // namespace saltus::ode
