// The states that stand for different unknowns as the run goes on.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "modelica/drafted.hpp"
#include "modelica/structure/selection.hpp"

namespace saltus::modelica {

class Choices {
 public:
  Choices(const Drafted& drafted, const structure::Dae& dae) : d_(drafted), dae_(dae) {}

  /// Adds the equations that tie its candidates to states. `flow` is a system in the draft.
  void add(const structure::Choice& choice, structure::Dae& flow);
  /// Adds the states, and the ways in which they can fail, to the system.
  void finish();
  /// To be added to the rate of an unknown that always is a state.
  expr::Expr barrier(structure::Index state) const;

 private:
  void add_turning(const structure::Choice& choice, structure::Dae& flow);
  void add_projection(const structure::Choice& choice, structure::Dae& flow);
  void add_failure(const structure::Choice& choice, expr::Expr barrier);
  ode::System::State& add_state(structure::Index named, expr::Expr residual, expr::Expr symbol,
                                structure::Dae& flow);

  Drafted d_;
  const structure::Dae& dae_;
  // Their expressions are in the draft.
  std::vector<ode::System::State> states_;
  std::vector<ode::System::Loop> failures_;
  std::unordered_map<structure::Index, expr::Expr> barriers_;
  expr::Expr is_due_;
};

}  // namespace saltus::modelica
