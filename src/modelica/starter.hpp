// The first values of an implicit model.
#pragma once

#include <span>
#include <vector>

#include "modelica/drafted.hpp"
#include "modelica/mixed.hpp"
#include "modelica/structure/start.hpp"

namespace saltus::modelica {

/// A variable's value as an unknown, with its attributes.
structure::Unknown make_unknown(const Drafted& drafted, VariableId id, expr::Expr symbol);

class Starter {
 public:
  /// A draft symbol from which a loop of the run begins to search for an unknown.
  struct Guess {
    expr::Expr symbol;
    structure::Unknown unknown;
  };

  /// Nothing may have been read yet.
  explicit Starter(const Drafted& drafted);

  /// Until `solve`, each unknown of the start is a symbol of the system's graph.
  void open(const structure::Dae& dae);
  /// Call it when all else is in the system. Throws InputError.
  void solve(const structure::Dae& dae, std::span<const Trial> trials,
             std::span<const Guess> guesses);

 private:
  expr::Expr read(expr::Expr e) { return d_.draft.read(Frame::start, e); }
  expr::Expr residual(expr::Expr left, expr::Expr right);
  void add_conditions(structure::Dae& start);
  void blend(structure::Balance& equation);
  std::vector<structure::Range> ranges();
  void start_switches(std::span<const Trial> trials, structure::Rewriter& solved,
                      expr::Expr is_found);

  Drafted d_;
  std::vector<structure::Unknown> unknowns_;  // Those of the equations, then held values.
  expr::Expr lambda_;
  std::vector<expr::Expr> blended_;  // By node; empty without homotopy().
};

}  // namespace saltus::modelica
