// Gives the variables of an implicit model their meanings in each frame of the draft, and the
// system its states and loops.
#pragma once

#include <optional>
#include <vector>

#include "modelica/drafted.hpp"
#include "modelica/starter.hpp"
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
  /// States that stand for different unknowns as the run goes on. All is in the draft.
  struct Turning {
    std::vector<expr::Expr> states, starts, rates, nexts;
    expr::Expr is_due, barrier;
  };

  void gather();
  structure::Switcher switcher();
  /// Returns, by unknown, whether one of the symbols reaches it.
  std::vector<bool> solve_flow(std::span<const expr::Expr> switching);
  Turning prepare_choice(const structure::Choice& choice, structure::Dae& flow);
  void add_states();
  void add_choice(const structure::Choice& choice, const Turning& turning);

  Drafted d_;
  expr::Graph& graph_;  // The draft's.
  structure::Dae dae_;
  Starter starter_;
  structure::Selection selection_;
  std::vector<Turning> turnings_;  // By choice.
  std::vector<ode::System::Loop> loops_;
  std::vector<Starter::Guess> guesses_;
  std::vector<std::optional<std::size_t>> state_of_;
  std::vector<Trial> trials_;
};

}  // namespace saltus::modelica
