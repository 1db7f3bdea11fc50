// Ways to run and to invent graphs, for the tests of this module.
#pragma once

#include <limits>
#include <random>
#include <span>
#include <vector>

#include "base/vector.hpp"
#include "expr/graph.hpp"
#include "expr/kernel.hpp"

namespace saltus::expr::test {

using Numbers = std::vector<double>;
using Exprs = std::vector<Expr>;

constexpr double infinity = std::numeric_limits<double>::infinity();

inline Exprs make_symbols(Graph& graph, std::size_t count) {
  Exprs symbols(count);
  for (Expr& symbol : symbols) symbol = graph.symbol();
  return symbols;
}

/// Each buffer, and scratch, is exactly as long as it has to be, so a sanitizer sees any overrun.
inline void call(const Kernel& kernel, std::vector<Numbers>& data) {
  std::vector<const double*> pointers;
  pointers.reserve(data.size());
  for (Numbers& numbers : data) pointers.push_back(numbers.data());
  Array scratch(kernel.scratch_size());
  kernel(pointers.data(), scratch.data());
}

inline Numbers values(const Graph& graph, const Exprs& roots, const Exprs& symbols,
                      const Numbers& point, Backend backend = Backend::best) {
  const Buffer buffers[] = {{Buffer::Use::read, symbols}, {Buffer::Use::write, roots}};
  std::vector<Numbers> data{point, Numbers(roots.size())};
  call(Kernel(graph, buffers, 1, backend), data);
  return data[1];
}

inline std::size_t count(const Graph& graph, const Exprs& roots, Op op) {
  std::size_t found = 0;
  for (const Expr e : reachable(graph, roots)) found += graph[e].op == op ? 1 : 0;
  return found;
}

inline std::vector<Op> all_operations() {
  std::vector<Op> ops;
  for (auto op = static_cast<int>(Op::neg); op <= static_cast<int>(Op::select); ++op) {
    ops.push_back(static_cast<Op>(op));
  }
  return ops;
}

class Dice {
 public:
  explicit Dice(unsigned seed) : engine_(seed) {}
  std::size_t below(std::size_t limit) { return engine_() % limit; }
  double between(double low, double high) {
    return low + (high - low) * (static_cast<double>(engine_()) + 0.5) / 0x1p32;
  }
  template <class T>
  T pick(const std::vector<T>& from) {
    return from[below(from.size())];
  }
  Numbers numbers(std::size_t size, double low = -2, double high = 2) {
    Numbers result(size);
    for (double& x : result) x = between(low, high);
    return result;
  }

 private:
  std::mt19937 engine_;
};

/// Adds `size` nodes to `pool`, built from those in it. Half are sums and products. Operands are
/// mapped into each function's domain and results are kept small, so that an error anywhere shows
/// in the results, and no NaN covers it.
inline void grow(Graph& graph, Exprs& pool, std::size_t size, Dice& dice,
                 const std::vector<Op>& ops = all_operations()) {
  const Expr one = graph.constant(1);
  const auto positive = [&](Expr x) { return graph.add(one, graph.mul(x, x)); };
  const auto small = [&](Expr x) { return graph.div(x, positive(x)); };
  for (std::size_t made = 0; made < size; ++made) {
    const Op op =
        dice.below(2) == 0 ? dice.pick(ops) : dice.pick(std::vector{Op::add, Op::sub, Op::mul});
    Expr a = dice.pick(pool);
    Expr b = dice.below(5) == 0 ? graph.constant(dice.between(-2, 2)) : dice.pick(pool);
    const Expr c = dice.pick(pool);
    if (op == Op::sqrt || op == Op::log || op == Op::log10 || op == Op::pow) a = positive(a);
    if (op == Op::asin || op == Op::acos || op == Op::tan || op == Op::exp || op == Op::sinh ||
        op == Op::cosh) {
      a = small(a);
    }
    if (op == Op::div || op == Op::atan2) b = positive(b);
    if (op == Op::pow) b = small(b);
    if (op == Op::select && dice.below(4) != 0) a = graph.apply(Op::less, a, dice.pick(pool));
    Expr e = graph.apply(op, a, b, c);
    if (op == Op::mul && dice.below(2) == 0) {
      e = dice.below(2) == 0 ? graph.add(e, c) : graph.sub(e, c);
      if (dice.below(2) == 0) e = graph.sub(dice.pick(pool), graph.mul(e, dice.pick(pool)));
    }
    pool.push_back(op == Op::mul || op == Op::strong_mul || op == Op::pow ? small(e) : e);
  }
}

}  // namespace saltus::expr::test
