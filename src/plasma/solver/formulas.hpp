// A scenario, written down as the fields that a run evaluates.
//
// A step is the equation H(y, q) = 0 at y = q. The iterate q sets every coefficient, and H is
// linear in the solution y, so solving for y at a given q is one implicit transport solve, G(q).
#pragma once

#include <span>
#include <vector>

#include "plasma/outputs/outputs.hpp"
#include "plasma/solver/state.hpp"

namespace saltus::plasma {

/// The groups of inputs.
namespace group {
enum : std::size_t { parameters, began, state, clock, iterate, solution, count };
}

/// The scalars that a stepper watches, in this order.
namespace watched {
// clang-format off
enum : std::size_t {
  fixed_step, diffusion_time, crash, least_n_i, least_n_impurity, net_heating,
  ok_equilibrium, ok_transport, ok_sources, ok_sawtooth,
  halt,  // The radius at which a guard ends the run, or -1.
  count
};
// clang-format on
}  // namespace watched

/// The end of a step, or the start of the run.
struct Conclusion {
  State state;
  std::vector<Output> scalars;  ///< The extra outputs come last.
  std::vector<Output> arrays;
  std::vector<Field> watched;
};

struct Formulas {
  // Inputs. The clock holds the time at the step's end, and its length.
  std::vector<Field> state, iterate, solution;

  Conclusion start;
  std::vector<Field> residual;   ///< H.
  std::vector<Field> predictor;  ///< H with Pereverzev's terms, if they are on.
  Field trigger;                 ///< Whether the state calls for a crash step,
  std::vector<Field> crash;      ///< and the solution of that step.
  Conclusion end;
};

/// These write into the current graph, with the parameters of the current Binding.
Conclusion write_start(const Scenario& scenario, double time);
Formulas write_formulas(const Scenario& scenario, double start_time);

}  // namespace saltus::plasma
