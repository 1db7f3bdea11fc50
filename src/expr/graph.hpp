// A graph of scalar operations, shared and simplified as it is built.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

namespace saltus::expr {

class Routine;

/// Truth values are the numbers 0 and 1, and any operand other than 0 counts as true. Comparisons
/// with NaN are false. `min`, `max` and `sign` pass NaN on.
// clang-format off
enum class Op : std::uint8_t {
  constant, symbol,
  // One operand.
  neg, abs, sign, floor, ceil, sqrt, exp, log, log10, sin, cos, tan, asin, acos, atan,
  sinh, cosh, tanh, logical_not,
  // Two operands.
  add, sub, mul, div, pow, atan2, hypot, min, max,
  less, less_equal, equal, logical_and, logical_or,
  strong_mul,  ///< A product that is 0 if either factor is, even against infinity or NaN.
  // Three operands.
  select,  ///< a != 0 ? b : c. Nothing of the other branch shows, in values or derivatives.
  // Two operands again.
  follow,  ///< The value of a, with the derivatives of b.
  pack, call, result,  ///< Made by Graph::call and Graph::result.
  // Vectors, whose entries `result` takes. The constant 0 is a vector too.
  solve, solve_transposed,  ///< The vector a, divided by the matrix of b, a call of an Inverter.
  feed,  ///< Three operands: the vector a, with b at the place c, where a has 0.
};
// clang-format on

int operand_count(Op op);

/// A node of a Graph. Operands have smaller ids than their users. The default is the constant 0.
struct Expr {
  std::uint32_t id = 0;
  bool operator==(const Expr&) const = default;
};

struct Node {
  Op op = Op::constant;
  Expr a, b, c;      ///< Unused operands are the constant 0.
  double value = 0;  ///< Of a constant.
};

/// Equal expressions are one node, and constants fold. Copies keep their ids.
class Graph {
 public:
  Graph();

  Expr constant(double value);
  /// A new unknown.
  Expr symbol();
  Expr apply(Op op, Expr a, Expr b = {}, Expr c = {});

  Expr add(Expr a, Expr b) { return apply(Op::add, a, b); }
  Expr sub(Expr a, Expr b) { return apply(Op::sub, a, b); }
  Expr mul(Expr a, Expr b) { return apply(Op::mul, a, b); }
  Expr div(Expr a, Expr b) { return apply(Op::div, a, b); }
  Expr select(Expr test, Expr yes, Expr no) { return apply(Op::select, test, yes, no); }

  /// A node with no value of its own, for `result`.
  Expr call(const std::shared_ptr<const Routine>& routine, std::span<const Expr> arguments);
  /// The same, from the first operand of another call.
  Expr call_packed(const std::shared_ptr<const Routine>& routine, Expr arguments);
  Expr result(Expr call, std::size_t index) {
    return apply(Op::result, call, constant(static_cast<double>(index)));
  }
  const std::shared_ptr<const Routine>& routine(Expr call) const {
    return routines_[static_cast<std::size_t>((*this)[(*this)[call].b].value)];
  }

  const Node& operator[](Expr e) const { return nodes_[e.id]; }
  std::size_t size() const { return nodes_.size(); }
  /// Whether `e` is finite for all finite symbols, unless a sum or a product overflows.
  bool is_finite(Expr e) const { return finite_[e.id]; }

 private:
  std::optional<Expr> simplify(Op op, Expr a, Expr b, Expr c);
  std::optional<Expr> simplify_power(Expr base, double exponent);
  Expr sum(Expr a, Expr b);
  Expr product(Expr a, Expr b);
  Expr negative(Expr a);
  Expr intern(Node node);
  Expr append(const Node& node);
  std::uint32_t& bucket(const Node& node);

  std::vector<Node> nodes_;
  std::vector<bool> finite_;
  std::vector<std::uint32_t> table_;  ///< Ids by hash, with linear probing; 0 is an empty bucket.
  std::vector<std::shared_ptr<const Routine>> routines_;
  std::unordered_map<const Routine*, std::size_t> routine_numbers_;
};

/// The nodes that `roots` need, themselves included, in increasing order.
std::vector<Expr> reachable(const Graph& graph, std::span<const Expr> roots);

/// `roots` with each node of `from` replaced by its partner in `to`, all at once.
std::vector<Expr> substitute(Graph& graph, std::span<const Expr> roots, std::span<const Expr> from,
                             std::span<const Expr> to);

}  // namespace saltus::expr
