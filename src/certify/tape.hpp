// Part of an expression graph as a list of few kinds of operation, for every type of enclosure.
#pragma once

#include <map>
#include <string>
#include <tuple>
#include <unordered_map>

#include "expr/graph.hpp"
#include "saltus/bound/bound.hpp"

namespace saltus::certify {

using bound::Interval;
using bound::detail::Function;
using Box = std::vector<Interval>;
using Place = std::uint32_t;
constexpr Place nowhere = ~Place{0};

struct Instruction {
  // clang-format off
  enum Op {
    constant, variable, neg, add, sub, mul, function,
    negative, at_most_zero, zero,  ///< Tests of a.
    max,     ///< c is a - b.
    select,  ///< c != 0 ? a : b
    pow,     ///< c is exp(b log a).
    atan2,   ///< c is atan(a / b).
  };
  // clang-format on
  Op op = constant;
  Place a = 0, b = 0, c = 0;
  Function f;
  Interval value;
  std::size_t index = 0;  ///< Of a variable; for the rest, its own place.
  Place slope = nowhere;  ///< Of a function, by its operand. It may come later.
  bool moves = false;     ///< It depends on a variable that changes with time.
  bool drifts = false;    ///< On one that does so between steps too.
};

/// Its first instruction is the constant 0.
struct Tape {
  std::vector<Instruction> code;
  std::vector<Place> results;
};

class TapeWriter {
 public:
  /// Variables from `first_moving` on change with time.
  TapeWriter(const expr::Graph& graph, std::size_t first_moving);

  Place constant(const Interval& value);
  Place variable(std::size_t index, bool is_stepwise = false);
  Place apply(Function f, Place a);

  /// Says what a symbol stands for.
  void set(expr::Expr symbol, Place place) { places_[symbol.id] = place; }
  void define(expr::Expr symbol, expr::Expr value) { definitions_[symbol.id] = {value}; }
  void define_relation(expr::Expr symbol, expr::Expr left, expr::Expr right, bool is_strict) {
    definitions_[symbol.id] = {left, right, true, is_strict};
  }

  /// Throws InputError for what cannot be enclosed.
  Place write(expr::Expr root);
  Tape finish(std::vector<Place> results, bool with_slopes = false);

 private:
  struct Definition {
    expr::Expr left, right;
    bool is_relation = false, is_strict = false;
  };

  Place add(Instruction::Op op, Place a, Place b = 0, Place c = 0);
  Place append(Instruction instruction);
  Place product(Place a, Place b);
  Place translate(expr::Expr e);
  Place gap_of(Place left, Place right);
  Place slope_of(Place place);

  const expr::Graph& graph_;
  const std::size_t first_moving_;
  std::vector<Instruction> code_;
  std::unordered_map<std::uint32_t, Place> places_;
  std::unordered_map<std::uint32_t, Definition> definitions_;
  std::map<std::tuple<int, Place, Place, Place, int, double, double, double, std::size_t>, Place>
      known_;
};

/// Such as "sqrt" or "a division".
std::string name_of(const Instruction& instruction);

}  // namespace saltus::certify
