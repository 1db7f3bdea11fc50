// Gives the variables of an implicit model their meanings in each frame of the draft, and the
// system its states and loops.
#pragma once

#include <optional>
#include <vector>

#include "modelica/choices.hpp"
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
  void gather();
  structure::Switcher switcher();
  /// Returns, by unknown, whether one of the symbols reaches it.
  std::vector<bool> solve_flow(std::span<const expr::Expr> switching);
  void add_states();

  Drafted d_;
  expr::Graph& graph_;  // The draft's.
  structure::Dae dae_;
  Starter starter_;
  structure::Selection selection_;
  Choices choices_;
  std::vector<ode::System::Loop> loops_;
  std::vector<Starter::Guess> guesses_;
  std::vector<std::optional<std::size_t>> state_of_;
  std::vector<Trial> trials_;
};

}  // namespace saltus::modelica
