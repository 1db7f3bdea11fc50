#include "ode/fronts.hpp"

#include <algorithm>
#include <cmath>

namespace saltus::ode {
namespace {

using expr::Expr;
using expr::Op;

// A step leaps if it comes this near to u = 0, and changes u by more than the stride.
constexpr double core = 0.5, widest_stride = 3;

class FrontFinder {
 public:
  FrontFinder(expr::Graph& graph, std::span<const Motion> motion)
      : graph_(graph), motion_(motion) {}

  std::vector<Expr> find(std::span<const Expr> rates) && {
    for (const Expr id : expr::reachable(graph_, rates)) {
      if (is_still(id)) continue;
      const expr::Node node = graph_[id];
      if (node.op == Op::tanh) add(node.a, 1);
      if (node.op == Op::cosh) add(node.a, 2);
      if (node.op == Op::exp) add_bells(node.a, graph_.constant(1), 0);
      // As in 1 - tanh(u)^2.
      if (node.op == Op::mul && node.a == node.b && graph_[node.a].op == Op::tanh)
        add(graph_[node.a].a, 1);
      if (node.op == Op::add) {
        add_logistic(node.a, node.b);
        add_logistic(node.b, node.a);
      }
    }
    return std::move(fronts_);
  }

 private:
  bool is_still(Expr e) const { return motion_[e.id] == Motion::still; }
  void add(Expr front, std::size_t times) { fronts_.insert(fronts_.end(), times, front); }

  void add_logistic(Expr one, Expr power) {
    if (is_still(one) && !is_still(power) && graph_[power].op == Op::exp)
      add(graph_.mul(graph_.constant(0.5), graph_[power].a), 1);
  }

  // Multiplies `scale` by all but the moving factors, which it lists.
  void split(Expr product, int depth, std::vector<Expr>& factors, Expr& scale) {
    const expr::Node node = graph_[product];
    if (is_still(product)) {
      scale = graph_.mul(scale, product);
    } else if (depth < most_depth &&
               (node.op == Op::mul || node.op == Op::div || node.op == Op::neg)) {
      split(node.a, depth + 1, factors, scale);
      if (node.op == Op::mul) split(node.b, depth + 1, factors, scale);
      if (node.op == Op::div) scale = graph_.div(scale, node.b);
    } else {
      factors.push_back(product);
    }
  }

  // The bases of the powers among the terms of an exponent.
  void add_bells(Expr term, Expr scale, int depth) {
    std::vector<Expr> factors;
    split(term, depth, factors, scale);
    for (auto base = factors.begin(); base != factors.end(); ++base) {
      const expr::Node node = graph_[*base];
      const auto power = static_cast<double>(std::ranges::count(factors, *base));
      const bool is_sum = (node.op == Op::add || node.op == Op::sub) && depth < most_depth;
      if (std::ranges::find(factors, *base) != base || (power == 1 && !is_sum)) continue;
      Expr rest = scale;
      for (const Expr other : factors) rest = other == *base ? rest : graph_.mul(rest, other);
      if (power == 1) {
        for (const Expr part : {node.a, node.b}) add_bells(part, rest, depth + 2);
      } else {
        const Expr size = graph_.apply(Op::abs, rest);
        add(graph_.mul(*base, graph_.apply(Op::pow, size, graph_.constant(1 / power))), 2);
      }
    }
  }

  static constexpr int most_depth = 6;
  expr::Graph& graph_;
  std::span<const Motion> motion_;  // Lacks the nodes that are made here.
  std::vector<Expr> fronts_;
};

}  // namespace

std::vector<Expr> find_fronts(Equations& equations, std::span<const Motion> motion) {
  std::vector<Expr> fronts = FrontFinder(equations.graph, motion).find(equations[Map::rates]);
  if (fronts.size() < 2) fronts.clear();
  return fronts;
}

Expr leaps(expr::Graph& graph, std::span<const Expr> before, std::span<const Expr> after) {
  const auto less = [&](Expr a, Expr b) { return graph.apply(Op::less, a, b); };
  Expr count;
  for (std::size_t k = 0; k < before.size(); ++k) {
    const Expr a = before[k], b = after[k];
    const Expr is_near = graph.mul(less(graph.apply(Op::min, a, b), graph.constant(core)),
                                   less(graph.constant(-core), graph.apply(Op::max, a, b)));
    const Expr is_wide = less(graph.constant(widest_stride), graph.apply(Op::abs, graph.sub(a, b)));
    count = graph.add(count, graph.mul(is_near, is_wide));
  }
  return less(graph.constant(1), count);
}

std::optional<double> Fronts::first_leap(const State& from, double step, const double* end) {
  const std::size_t count = functions_.equations[Map::fronts].size();
  before_.resize(count);
  after_.resize(count);
  functions_.value(Map::fronts, point_of(from), before_.data());
  functions_.value(Map::fronts, {from.time() + step, end, from.q.values()}, after_.data());
  std::size_t leapt = 0;
  double first = 0.999;
  for (std::size_t k = 0; k < count; ++k) {
    const double a = before_[k], b = after_[k];
    if (!(std::min(a, b) < core && -core < std::max(a, b) && widest_stride < std::abs(a - b)))
      continue;
    ++leapt;
    // An odd pulse shows on its flanks alone. The secant would creep where u grows exponentially.
    const double flank = std::copysign(1.0, std::abs(a) > 1.5 ? a : b);
    first = std::min(first, std::max(0.01, (flank - a) / (b - a)));
  }
  return leapt > 1 ? std::optional(first * step) : std::nullopt;
}

}  // namespace saltus::ode
