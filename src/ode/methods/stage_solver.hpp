// The equations of implicit stages, and their derivatives.
//
// The increments Z of stages that lie at base + Z solve
//
//     inverse Z / h = f(t + c h, base + Z).
//
// Newton's method uses one Jacobian for all stages. In the eigenvectors of `inverse`, the system
// then falls into one real block and a block per complex pair (Hairer and Wanner, Solving Ordinary
// Differential Equations II, section IV.8). Tangents and adjoints differentiate the solution, not
// the iterations: they share one factorisation of the exact matrix, with each stage's own Jacobian.
// For a large model that would cost over five times all the rest, so there they solve the same
// exact equations by iterating with Newton's factors; see stage_refinement.cpp.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "ode/jacobian.hpp"
#include "ode/methods/stage_matrix.hpp"

namespace saltus::ode {

/// Matrices are square, by rows.
struct StageTable {
  std::size_t stages = 0;
  std::vector<double> c;
  std::vector<double> inverse;  ///< Of the Runge-Kutta matrix.
  double real_eigenvalue = 0;
  std::vector<std::pair<double, double>> eigenvalue_pairs;  ///< Real and imaginary part.
  std::vector<double> to_blocks;
  std::vector<double> from_blocks;
};

/// The stage Z = diagonal h f(t + h, base + Z).
StageTable single_stage(double diagonal);

class StageSolver {
 public:
  StageSolver(StageTable table, Functions& functions);

  void restart();
  bool keeps_factors() const { return keeps_factors_; }
  /// Whether derivatives are found by iteration.
  bool refines() const { return n_ > most_small_states; }

  /// Factors Newton's matrix, with the Jacobian at `near` unless the last one still serves.
  bool prepare(const Point& near, double step);
  /// The same, with a new Jacobian in any case.
  bool refresh(const Point& near, double step);
  /// Whether Newton's matrix is far stiffer than the model is at a point, as when a diode blocks
  /// there. It then shrinks every correction and error estimate, so that any guess would pass.
  bool is_too_stiff_for(const Point& at);
  /// Improves the guess in `increments`. False if it does not converge.
  bool solve(const Point& base, double step, double* increments);
  /// The last correction of the last solve, relative to the states.
  double residual() const { return residual_; }
  /// Multiplies by (real_eigenvalue / h - J)^-1, which damps an error estimate's stiff part.
  void filter(double* numbers, std::size_t width) { blocks_[0].solve(numbers, width); }

  /// The squared error, in tolerances, of an interpolant that passes `at` with the given `slope`.
  /// A stiff state is right at the stages whatever the step, but not between them.
  double defect(const Point& at, double* slope, const Carried& from, const Carried& to);

  /// Takes a solution for the two calls below. False if its matrix is found singular.
  bool linearise(const Point& base, double step, const double* increments);
  /// The increments' tangents, as [stage][state][lane]. If it `refines`, they hold a guess.
  void tangents(const Direction& base, double* of_increments);
  /// Takes the increments' adjoint, which it overwrites. Adds to `of_base` and `sums.q`.
  void adjoint(double* of_increments, double* of_base, Costate& sums);

 private:
  Point stage(std::size_t i) const;
  void place_stages(const double* increments);
  bool factor_blocks(double step);
  void find_residual(const double* increments);
  double apply_correction(double* increments);
  double correct(double* increments);
  void weigh(const double* increments);
  bool iterate(double* increments, double goal);
  bool iterate_exactly(double* increments, double goal);
  bool factor_exactly();

  // stage_refinement.cpp
  void correct_linear(double* solution, std::size_t width, bool transposed);
  template <class Residual>
  bool refine(double* solution, std::size_t width, bool transposed, const Residual& residual);
  bool refine_tangents(const Direction& base, double* of_increments);
  bool refine_adjoint(const double* of_increments, double* of_base, Costate& sums);

  const StageTable table_;
  Functions& functions_;
  Jacobian slopes_;
  const std::size_t n_;
  const std::size_t entries_;
  const bool keeps_factors_;
  const double noise_;  // In tolerances: a correction this small may stall on rounding.
  std::vector<StageMatrix> blocks_;
  std::optional<StageMatrix> exact_;

  Point base_;
  double step_ = 0;
  double factored_step_ = 0;
  bool jacobian_serves_ = false;
  bool exact_is_factored_ = false;
  double residual_ = 0;
  Array jacobian_;
  Array stage_jacobians_;
  Array states_;  // [stage][state], as are the next two.
  Array rates_;
  Array work_;
  Array weights_;
  Array guess_;
  struct {
    Array solution, residual, work;  // [stage][state][lane]
    Array sizes;                     // Per state.
    Costate sums;
  } linear_;
  std::vector<std::size_t> diagonal_;  // Places in the Jacobian.
};

}  // namespace saltus::ode
