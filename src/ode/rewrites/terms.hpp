// Puts formulas over a model's variables in the place of some of its inputs.
#pragma once

#include "ode/system.hpp"

namespace saltus::ode {

/// An expression with the arithmetic that generic code expects. A plain number needs no graph.
class Formula {
 public:
  Formula(double number = 0) : number_(number) {}
  Formula(expr::Graph& graph, expr::Expr node) : graph_(&graph), node_(node) {}

  expr::Expr in(expr::Graph& graph) const {
    return graph_ != nullptr ? node_ : graph.constant(number_);
  }

  friend Formula operator+(const Formula& a, const Formula& b) {
    return apply(expr::Op::add, a, b);
  }
  friend Formula operator-(const Formula& a, const Formula& b) {
    return apply(expr::Op::sub, a, b);
  }
  friend Formula operator*(const Formula& a, const Formula& b) {
    return apply(expr::Op::mul, a, b);
  }
  friend Formula operator/(const Formula& a, const Formula& b) {
    return apply(expr::Op::div, a, b);
  }
  friend Formula min(const Formula& a, const Formula& b) { return apply(expr::Op::min, a, b); }
  friend Formula max(const Formula& a, const Formula& b) { return apply(expr::Op::max, a, b); }
  friend Formula exp(const Formula& a) { return apply(expr::Op::exp, a, {}); }
  friend Formula tanh(const Formula& a) { return apply(expr::Op::tanh, a, {}); }

 private:
  static Formula apply(expr::Op op, const Formula& a, const Formula& b);

  double number_ = 0;
  expr::Graph* graph_ = nullptr;
  expr::Expr node_;
};

/// `value` may use states, held values and parameters, but not the input itself. Throws InputError
/// if the start depends on the input.
void replace_input(System& system, std::size_t input, expr::Expr value);

}  // namespace saltus::ode
