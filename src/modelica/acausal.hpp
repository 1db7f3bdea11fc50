// Gives the variables of an implicit model their meanings in each frame of the draft, and the
// system its states and loops.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "modelica/choices.hpp"
#include "modelica/drafted.hpp"
#include "modelica/mixed.hpp"
#include "modelica/structure/selection.hpp"

namespace saltus::modelica {

class Acausal {
 public:
  /// Parameters and discrete variables must have their meanings, and nothing else have been read.
  /// Throws InputError.
  explicit Acausal(const Drafted& drafted);

  /// The variable's place among the system's states, if it is always one.
  std::optional<std::size_t> state_of(VariableId id) const { return state_of_[id]; }
  /// Call it when all else is in the system.
  void finish();

 private:
  void gather();
  double nominal(const Variable& variable);
  void open_start();
  /// Returns, by unknown, whether one of the symbols reaches it.
  std::vector<bool> solve_flow(std::span<const expr::Expr> switching);
  void add_states();
  void warn_of_jumps(const std::vector<bool>& switches);
  void add_conditions(structure::Dae& start);
  std::vector<expr::Expr> solve_simplified(structure::Dae start);
  void start_switches(structure::Rewriter& solved, expr::Expr is_found);
  void solve_start();

  Drafted d_;
  expr::Graph& graph_;  // The draft's.
  structure::Dae dae_;
  structure::Selection selection_;
  Choices choices_;
  std::vector<ode::System::Loop> loops_;
  std::vector<std::pair<expr::Expr, structure::Unknown>> guesses_;
  std::vector<structure::Unknown> start_unknowns_;  // Those of `dae_`, then held values.
  std::vector<std::optional<std::size_t>> state_of_;
  std::vector<Trial> trials_;
  std::vector<expr::Expr> simplified_;  // By node; empty without homotopy().
};

}  // namespace saltus::modelica
