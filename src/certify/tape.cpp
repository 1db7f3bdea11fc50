#include "certify/tape.hpp"

#include "certify/ranges.hpp"
#include "saltus/base/error.hpp"

namespace saltus::certify {
namespace {

using expr::Op;
using I = Instruction;
using F = Function;

struct Named {
  Op op;
  F::Kind kind;
  const char* name;
};
#define NAMED(name) \
  Named { Op::name, F::name, #name }
constexpr std::array functions{NAMED(sign),  NAMED(floor), NAMED(ceil), NAMED(exp),  NAMED(log),
                               NAMED(log10), NAMED(sin),   NAMED(cos),  NAMED(tan),  NAMED(asin),
                               NAMED(acos),  NAMED(atan),  NAMED(sinh), NAMED(cosh), NAMED(tanh)};

// Whole numbers must stay exact, since they may be exponents.
bool is_small_whole(const Interval& x) {
  return x.is_point() && x.magnitude() < 1e7 && x.lower() == std::floor(x.lower());
}

}  // namespace

std::string name_of(const Instruction& instruction) {
  const auto found = std::ranges::find(functions, instruction.f.kind, &Named::kind);
  if (instruction.op == I::function && found != functions.end()) return found->name;
  return instruction.f.exponent == 0.5  ? "sqrt"
         : instruction.f.exponent == -1 ? "a division"
                                        : "a power";
}

TapeWriter::TapeWriter(const expr::Graph& graph, std::size_t first_moving)
    : graph_(graph), first_moving_(first_moving) {
  constant(0);
}

Place TapeWriter::append(Instruction own) {
  if (own.op > I::variable) {
    const I &a = code_[own.a], &b = code_[own.b], &c = code_[own.c];
    own.moves = a.moves || b.moves || c.moves;
    own.drifts = a.drifts || b.drifts || c.drifts;
    if (a.op == I::constant && b.op == I::constant && c.op == I::constant &&
        !is_doubtful(own, a.value, b.value)) {
      const Interval value = range_of(own, a.value, b.value, c.value);
      const bool is_whole = own.op <= I::mul && is_small_whole(a.value) && is_small_whole(b.value);
      return constant(is_whole ? std::round(value.middle()) : value);
    }
  }
  const auto [found, is_new] =
      known_.try_emplace({own.op, own.a, own.b, own.c, own.f.kind, own.f.exponent,
                          own.value.lower(), own.value.upper(), own.index},
                         static_cast<Place>(code_.size()));
  if (own.op != I::variable) own.index = code_.size();
  if (is_new) code_.push_back(own);
  return found->second;
}

Place TapeWriter::constant(const Interval& value) {
  if (!value.is_bounded()) throw InputError("one of its constants is not finite");
  return append({.value = value});
}
Place TapeWriter::variable(std::size_t index, bool is_stepwise) {
  const bool moves = index >= first_moving_;
  return append(
      {.op = I::variable, .index = index, .moves = moves, .drifts = moves && !is_stepwise});
}
Place TapeWriter::add(I::Op op, Place a, Place b, Place c) { return append({op, a, b, c}); }
Place TapeWriter::apply(Function f, Place a) {
  return f.kind == F::power && f.exponent == 1 ? a : append({.op = I::function, .a = a, .f = f});
}

// The graph spells powers as products, whose intervals would be wider.
Place TapeWriter::product(Place a, Place b) {
  const auto as_power = [&](Place place) {
    const I& own = code_[place];
    return own.op == I::function && own.f.is_whole_power() && own.f.exponent > 0 &&
                   own.f.exponent < 1e3
               ? std::pair(own.a, own.f.exponent)
               : std::pair(place, 1.0);
  };
  const auto [x, m] = as_power(a);
  const auto [y, n] = as_power(b);
  return x == y ? apply({F::power, m + n}, x) : add(I::mul, a, b);
}

// Within rounding of an event, a run gives the value after it. So there both count.
Place TapeWriter::gap_of(Place left, Place right) {
  const Place gap = add(I::sub, right, left);
  if (!code_[gap].drifts) return gap;
  const Place blur =
      add(I::add, add(I::mul, constant({-1e-12, 1e-12}), left), constant({-1e-150, 1e-150}));
  return add(I::add, gap, blur);
}

Place TapeWriter::write(expr::Expr root) {
  if (const auto found = places_.find(root.id); found != places_.end()) return found->second;
  for (const expr::Expr e : reachable(graph_, {&root, 1})) {
    if (graph_[e].op >= Op::pack)
      throw InputError(
          "it has an algebraic loop, a table or a choice of states that is solved as it runs");
    if (places_.contains(e.id)) continue;
    const Place place = translate(e);
    places_[e.id] = place;
  }
  return places_.at(root.id);
}

Place TapeWriter::translate(expr::Expr e) {
  const expr::Node& node = graph_[e];
  if (node.op == Op::constant) return constant(node.value);
  if (node.op == Op::symbol) {
    // Taken out, so that a relation that depends on itself is not found again.
    const auto found = definitions_.extract(e.id);
    if (!found)
      throw InputError("it has values that are set at events, or a switch that depends on itself");
    const Definition& own = found.mapped();
    const Place left = write(own.left);
    return own.is_relation
               ? add(own.is_strict ? I::negative : I::at_most_zero, gap_of(left, write(own.right)))
               : left;
  }
  const Place a = write(node.a), b = write(node.b), one = constant(1);
  if (const auto found = std::ranges::find(functions, node.op, &Named::op);
      found != functions.end())
    return apply({found->kind}, a);
  const auto larger = [&](Place x, Place y) { return add(I::max, x, y, add(I::sub, x, y)); };
  const auto quotient = [&] {
    return a == one ? apply({F::power, -1}, b) : add(I::mul, a, apply({F::power, -1}, b));
  };
  // clang-format off
  switch (node.op) {
    case Op::neg: return add(I::neg, a);
    case Op::abs: return append({.op = I::function, .a = a, .b = add(I::neg, a), .f = {F::abs}});
    case Op::sqrt: return apply({F::power, 0.5}, a);
    case Op::add: return add(I::add, a, b);
    case Op::sub: return add(I::sub, a, b);
    case Op::mul: case Op::strong_mul: return product(a, b);
    case Op::div: return quotient();
    case Op::pow:
      if (code_[b].op == I::constant && code_[b].value.is_point()) return apply({F::power, code_[b].value.lower()}, a);
      return add(I::pow, a, b, apply({F::exp}, add(I::mul, b, apply({F::log}, a))));
    case Op::atan2: return add(I::atan2, a, b, apply({F::atan}, quotient()));
    case Op::hypot: return apply({F::power, 0.5}, add(I::add, product(a, a), product(b, b)));
    case Op::min: return add(I::neg, larger(add(I::neg, a), add(I::neg, b)));
    case Op::max: return larger(a, b);
    case Op::less: return add(I::negative, add(I::sub, a, b));
    case Op::less_equal: return add(I::at_most_zero, add(I::sub, a, b));
    case Op::equal: return add(I::zero, add(I::sub, a, b));
    case Op::logical_not: return add(I::select, 0, one, a);
    case Op::logical_and: return add(I::select, add(I::select, one, 0, b), 0, a);
    case Op::logical_or: return add(I::select, one, add(I::select, one, 0, b), a);
    case Op::select: return add(I::select, b, write(node.c), a);
    default: return a;
  }
  // clang-format on
}

Place TapeWriter::slope_of(Place v) {
  const F f = code_[v].f;
  const Place u = code_[v].a, one = constant(1);
  const auto raised = [&](Place x, double exponent) { return apply({F::power, exponent}, x); };
  const auto arcsine = [&] { return raised(add(I::sub, one, raised(u, 2)), -0.5); };
  // clang-format off
  switch (f.kind) {
    case F::power:
      if (f.exponent == -1) return add(I::neg, raised(v, 2));
      if (f.exponent == 0) return 0;
      return add(I::mul, constant(f.exponent), f.is_whole_power() && f.exponent > 0 && f.exponent < 100 ? raised(u, f.exponent - 1) : add(I::mul, v, raised(u, -1)));
    case F::exp: return v;
    case F::log: return raised(u, -1);
    case F::log10: return add(I::mul, constant(bound::detail::around(std::numbers::log10e)), raised(u, -1));
    case F::sin: return apply({F::cos}, u);
    case F::cos: return add(I::neg, apply({F::sin}, u));
    case F::tan: return add(I::add, one, raised(v, 2));
    case F::asin: return arcsine();
    case F::acos: return add(I::neg, arcsine());
    case F::atan: return raised(add(I::add, one, raised(u, 2)), -1);
    case F::sinh: return apply({F::cosh}, u);
    case F::cosh: return apply({F::sinh}, u);
    case F::tanh: return add(I::sub, one, raised(v, 2));
    default: return nowhere;
  }
  // clang-format on
}

Tape TapeWriter::finish(std::vector<Place> results, bool with_slopes) {
  for (Place place = 0; with_slopes && place < code_.size(); ++place) {
    if (code_[place].op != I::function || !code_[place].moves) continue;
    const Place slope = slope_of(place);
    code_[place].slope = slope;
  }
  return {std::move(code_), std::move(results)};
}

}  // namespace saltus::certify
