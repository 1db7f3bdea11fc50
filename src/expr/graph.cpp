#include "expr/graph.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <utility>

#include "expr/evaluate.hpp"

namespace saltus::expr {
namespace {

constexpr Expr zero{};

// Beyond this, repeated products lose more digits than pow does.
constexpr double largest_expanded_power = 8;

std::uint64_t bits(double value) { return std::bit_cast<std::uint64_t>(value); }

std::uint64_t hash(const Node& node) {
  std::uint64_t state = bits(node.value) ^ (std::uint64_t{node.a.id} << 32 | node.b.id);
  for (const std::uint64_t word : {std::uint64_t{node.c.id}, static_cast<std::uint64_t>(node.op)}) {
    state = (state ^ state >> 32) * 0x9e3779b97f4a7c15 + word;
  }
  return state ^ state >> 32;
}

bool same(const Node& x, const Node& y) {
  return x.op == y.op && x.a == y.a && x.b == y.b && x.c == y.c && bits(x.value) == bits(y.value);
}

// Not min and max, whose derivative follows the first operand at a tie.
bool commutes(Op op) {
  return op == Op::add || op == Op::mul || op == Op::strong_mul || op == Op::equal ||
         op == Op::logical_and || op == Op::logical_or;
}

bool is_truth(Op op) { return op == Op::logical_not || (op >= Op::less && op <= Op::logical_or); }

bool has_exact_reciprocal(double value) {
  int exponent = 0;
  return std::abs(std::frexp(value, &exponent)) == 0.5 && std::isnormal(1 / value);
}

bool stays_finite(const Graph& graph, const Node& node) {
  if (is_truth(node.op)) return true;
  switch (node.op) {
    case Op::constant:
      return std::isfinite(node.value);
    case Op::div:
      return graph.is_finite(node.a) && std::isnormal(graph[node.b].value);
    case Op::select:
      return graph.is_finite(node.b) && graph.is_finite(node.c);
    case Op::sqrt:
    case Op::log:
    case Op::log10:
    case Op::asin:
    case Op::acos:
    case Op::pow:
    case Op::result:
    case Op::exp:  // These three overflow for quite ordinary arguments.
    case Op::sinh:
    case Op::cosh:
      return false;
    default:
      return graph.is_finite(node.a) && graph.is_finite(node.b);
  }
}

}  // namespace

int operand_count(Op op) {
  if (op <= Op::symbol) return 0;
  if (op <= Op::logical_not) return 1;
  return op == Op::select || op == Op::feed ? 3 : 2;
}

Graph::Graph() : nodes_(1), finite_(1, true), table_(std::size_t{3} * 32) {}

Expr Graph::constant(double value) {
  return value == 0 ? zero : intern({.op = Op::constant, .value = value});
}

Expr Graph::symbol() { return append({.op = Op::symbol}); }

Expr Graph::apply(Op op, Expr a, Expr b, Expr c) {
  const int count = operand_count(op);
  if (count == 0) throw std::logic_error("Graph::apply needs an operation that has operands");
  if (count < 3) c = zero;
  if (count < 2) b = zero;
  if (a.id >= size() || b.id >= size() || c.id >= size()) {
    throw std::logic_error("an operand belongs to another graph");
  }
  if (op == Op::feed ? b == zero : op >= Op::result && a == zero) return a;
  if (op >= Op::pack) return intern({op, a, b, c});
  const Node &x = (*this)[a], &y = (*this)[b], &z = (*this)[c];
  if (x.op == Op::constant && y.op == Op::constant && z.op == Op::constant) {
    return constant(evaluate(op, x.value, y.value, z.value));
  }
  if (const auto simpler = simplify(op, a, b, c)) return *simpler;
  return intern({op, a, b, c});
}

Expr Graph::call(const std::shared_ptr<const Routine>& routine, std::span<const Expr> arguments) {
  Expr packed;
  for (const Expr argument : arguments) packed = apply(Op::pack, packed, argument);
  return call_packed(routine, packed);
}

Expr Graph::call_packed(const std::shared_ptr<const Routine>& routine, Expr arguments) {
  const auto [entry, added] = routine_numbers_.try_emplace(routine.get(), routines_.size());
  if (added) routines_.push_back(routine);
  return apply(Op::call, arguments, constant(static_cast<double>(entry->second)));
}

std::optional<Expr> Graph::simplify(Op op, Expr a, Expr b, Expr c) {
  // Copies, since making a node may move the others. Only constants have a value other than 0.
  const Node x = (*this)[a], y = (*this)[b];
  switch (op) {
    case Op::neg:
      return negative(a);
    case Op::add:
      return sum(a, b);
    case Op::sub:
      if (b == zero) return a;
      if (y.op == Op::neg) return sum(a, y.a);
      break;
    case Op::mul:
      return product(a, b);
    case Op::strong_mul:
      if (a == zero || b == zero || std::isnormal(x.value) || std::isnormal(y.value)) {
        return product(a, b);
      }
      break;
    case Op::div:
      if (has_exact_reciprocal(y.value)) return product(a, constant(1 / y.value));
      break;
    case Op::pow:
      if (y.op == Op::constant) return simplify_power(a, y.value);
      break;
    case Op::abs:
      if (x.op == Op::abs) return a;
      break;
    case Op::min:
    case Op::max:
      if (a == b) return a;
      break;
    case Op::logical_not:
      if (x.op == Op::logical_not && is_truth((*this)[x.a].op)) return x.a;
      break;
    case Op::logical_and:
      if (a == zero || b == zero) return zero;
      if (x.value != 0 && is_truth(y.op)) return b;
      if (y.value != 0 && is_truth(x.op)) return a;
      break;
    case Op::logical_or:
      if (x.value != 0 || y.value != 0) return constant(1);
      if (a == zero && is_truth(y.op)) return b;
      if (b == zero && is_truth(x.op)) return a;
      break;
    case Op::select:
      if (x.op == Op::constant) return a == zero ? c : b;
      if (b == c) return b;
      if (x.op == Op::logical_not) return intern({Op::select, x.a, c, b});
      break;
    default:
      break;
  }
  return std::nullopt;
}

std::optional<Expr> Graph::simplify_power(Expr base, double exponent) {
  if (exponent == 0.5) return intern({Op::sqrt, base});
  if (exponent != std::floor(exponent) || std::abs(exponent) > largest_expanded_power) {
    return std::nullopt;
  }
  const Expr one = constant(1);
  Expr result = one;
  for (auto rest = static_cast<unsigned>(std::abs(exponent)); rest != 0; rest /= 2) {
    if (rest % 2 == 1) result = product(result, base);
    if (rest > 1) base = product(base, base);
  }
  return exponent < 0 ? intern({Op::div, one, result}) : result;
}

Expr Graph::sum(Expr a, Expr b) {
  if (a == zero) return b;
  if (b == zero) return a;
  if ((*this)[b].op == Op::neg) return intern({Op::sub, a, (*this)[b].a});
  if ((*this)[a].op == Op::neg) return intern({Op::sub, b, (*this)[a].a});
  return intern({Op::add, a, b});
}

Expr Graph::product(Expr a, Expr b) {
  if (a == zero || b == zero) return zero;
  if ((*this)[b].op == Op::constant) std::swap(a, b);
  if ((*this)[a].value == 1) return b;
  if ((*this)[a].value == -1) return negative(b);
  return intern({Op::mul, a, b});
}

Expr Graph::negative(Expr a) {
  return (*this)[a].op == Op::neg ? (*this)[a].a : intern({Op::neg, a});
}

Expr Graph::intern(Node node) {
  if (commutes(node.op) && node.b.id < node.a.id) std::swap(node.a, node.b);
  if (3 * size() >= table_.size()) {
    table_.assign(3 * std::bit_ceil(size() + 1), 0);
    for (std::uint32_t id = 1; id < size(); ++id) {
      if (nodes_[id].op != Op::symbol) bucket(nodes_[id]) = id;
    }
  }
  std::uint32_t& id = bucket(node);
  if (id == 0) id = append(node).id;
  return {id};
}

Expr Graph::append(const Node& node) {
  if (size() >= std::numeric_limits<std::int32_t>::max()) {
    throw std::length_error("the expression graph has more than two billion nodes");
  }
  finite_.push_back(stays_finite(*this, node));
  nodes_.push_back(node);
  return {static_cast<std::uint32_t>(size() - 1)};
}

// The first third of the table has a bucket per node, for the first user whose newest operand it
// is. Most nodes land there, and so a large graph is built with few misses of the cache.
std::uint32_t& Graph::bucket(const Node& node) {
  const auto fits = [&](std::uint32_t id) { return id == 0 || same(nodes_[id], node); };
  std::uint32_t& first_user = table_[std::max({node.a.id, node.b.id, node.c.id})];
  if (fits(first_user)) return first_user;
  const std::size_t third = table_.size() / 3, mask = 2 * third - 1;
  std::size_t at = hash(node) & mask;
  while (!fits(table_[third + at])) at = (at + 1) & mask;
  return table_[third + at];
}

}  // namespace saltus::expr
