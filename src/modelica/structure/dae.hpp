// Equations in any form over scalar unknowns, and the stages that make them explicit.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "expr/graph.hpp"
#include "modelica/flat_model.hpp"
#include "modelica/structure/linear.hpp"
#include "ode/system.hpp"

namespace saltus::modelica::structure {

/// A variable, or one of its derivatives.
struct Unknown {
  expr::Expr symbol;
  VariableId variable = no_variable;
  int order = 0;
  Index derivative = none;
  expr::Expr guess;
  bool has_guess = false;
  double nominal = 1;
  bool is_rate = false;    ///< Of a state.
  bool is_needed = false;  ///< A derivative that must stay even if no equation uses it.
};

/// An equation, or one of its derivatives.
struct Balance {
  expr::Expr residual;
  Place place;
  /// As written. Without them, it ties `variable` to its start value or to a state.
  NodeId left = no_node, right = no_node;
  VariableId variable = no_variable;
  int order = 0;
  Index derivative = none;
  expr::Expr blended;  ///< At the start: the residual over Dae::lambda, if it has a homotopy().
};

struct Dae {
  const FlatModel& model;
  expr::Graph& graph;
  std::vector<Unknown> unknowns;
  std::vector<Balance> equations;
  expr::Expr lambda;  ///< From 0 for the simplified equations to 1 for the actual ones.

  std::vector<expr::Expr> symbols() const;
  std::vector<expr::Expr> residuals() const;
  std::vector<Row> rows() const { return find_rows(graph, residuals(), symbols()); }

  /// "'x'" or "der(x)".
  std::string name(Index unknown) const;
  /// Its text and line.
  std::string text(Index equation) const;
  std::string names(std::span<const Index> listed) const;
  std::string texts(std::span<const Index> listed) const;

  /// The higher, the more it should be a state, and the more its start value should hold.
  Index rank(Index unknown) const;
  static constexpr Index never_rank = 0, preferred_rank = 5, always_rank = 6, reset_rank = 7;
};

/// Throws InputError, naming what is over- and under-determined, unless the matching pairs every
/// equation and unknown. `edges` lists the unknowns of each equation. `ignored`, unless it is
/// empty, marks unknowns that need no equation.
void require_perfect(const Dae& dae, const Lists& edges, const Matching& matching,
                     const std::vector<bool>& ignored, const std::string& what);
/// The same, with each variable and its derivatives counted as one.
void require_balance(const Dae& dae);

struct Replacement {
  expr::Expr symbol, value;
};

/// Removes the unknowns that equal a number, another unknown or its negative. A value may use
/// symbols that later ones replace. A derivative takes the start of a variable that equals it.
/// One that is left in no equation goes too, lest index reduction work to find it.
std::vector<Replacement> remove_aliases(Dae& dae);

/// Replaces each equation that only seems to determine one of its block's unknowns, because a sum
/// of multiples of the block's equations has none of them, by that sum. True if there was one.
bool expose_constraints(Dae& dae, std::span<const Index> equations, std::span<const Row> rows,
                        const Lists& edges, const Matching& matching);

/// Gives the truth of left >= right in an equation, with an event at each change.
using Switcher = std::function<expr::Expr(expr::Expr left, expr::Expr right, Index equation)>;

/// Where a loop is linear but for a few kinks and relations without events, gives them events. It
/// can then be solved without a guess, and leap where its branch ends. True if there was one.
bool switch_kinks(Dae& dae, const Switcher& switcher);

/// Adds derivatives of equations until they determine the highest derivative of each variable.
void reduce_index(Dae& dae, expr::Expr time, std::span<const expr::Expr> inputs,
                  const Switcher& switcher);

}  // namespace saltus::modelica::structure
