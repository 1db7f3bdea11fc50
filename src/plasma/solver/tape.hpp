// The operations that made up one step, and how derivatives pass through them.
//
// Solvers leave only what the result depends on: each solve of the predictor-corrector, but for
// an iteration to convergence only its root. Step lengths count as constants.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "plasma/solver/system.hpp"
#include "saltus/march/detail/retunable.hpp"

namespace saltus::plasma {

struct Interval {
  double began = 0;
  double ends = 0;
  double length = 0;
};

/// Where a vector starts on the tape. The state before the step is at 0, and since a state begins
/// with its unknowns, it also serves as a first iterate.
using Slot = std::size_t;

struct Operation {
  enum class Kind {
    linear,       ///< solution = G(iterate), with the predictor's coefficients.
    root,         ///< iterate and solution are the root of the step's equation.
    crash,        ///< solution is the state after a sawtooth crash.
    extrapolate,  ///< result = 2 solution - iterate.
    finish,       ///< result is the next state.
  };
  Kind kind = Kind::finish;
  Interval interval;
  Slot state = 0;
  Slot iterate = 0;
  Slot solution = 0;
  Slot result = 0;
};

class Tape {
 public:
  explicit Tape(System& system) : system_(system) {}

  /// Forgets all but this state.
  void begin(std::span<const double> state);
  /// These invalidate spans into the tape.
  Slot add_unknowns() { return add(system_.unknowns()); }
  Slot add_state() { return add(system_.state_size()); }
  void record(const Operation& operation) { operations_.push_back(operation); }

  std::span<double> unknowns(Slot slot) { return {numbers_.data() + slot, system_.unknowns()}; }
  std::span<double> state(Slot slot) { return {numbers_.data() + slot, system_.state_size()}; }
  const Operation& last() const { return operations_.back(); }
  void move_to(const Operation& operation);

  void push(march::Record& record) const;
  void pop(march::Record& record);

  /// Replaces the tangents of the first state, [direction][number], by those of the last.
  void carry_tangents(const march::detail::Tuning& tuning, std::span<double> tangents);
  /// After that: the tangent of the scalar outputs in one direction.
  void scalar_tangent(std::size_t direction, std::span<double> result);
  /// Replaces the adjoint of the last state by that of the first, with that of `weights . scalars`.
  void carry_adjoint(std::span<const double> weights, std::span<double> adjoint,
                     std::span<double> gradient);

 private:
  Slot add(std::size_t size);
  void linearise(const Operation& operation);
  Direction<double> parts(const Operation& operation, std::span<double> parameters, double* base);
  Direction<const double> change(const Operation& operation, std::size_t direction);

  System& system_;
  std::vector<Operation> operations_;
  std::vector<double> numbers_;
  std::vector<double> tangents_;  ///< One copy of the tape's layout per direction.
  std::vector<double> adjoints_;
  const march::detail::Tuning* tuning_ = nullptr;
  std::vector<double> change_, work_;
};

}  // namespace saltus::plasma
