// Chooses the rows of a trace, without touching the steps.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "saltus/march/evaluator.hpp"

namespace saltus::march {

/// The numbers that the arrays have together.
std::size_t array_width(const Signature& signature);

class Tracer {
 public:
  Tracer(Stepper& stepper, const Setup& setup, const Signature& signature,
         std::optional<double> interval, Trace& trace);

  /// Adds a row for the stepper's current state, unless the trace ends with it.
  void add_current(double time);
  /// Adds the rows of the step just taken. `required` forces one at its end.
  void add_step(const StepReport& step, bool required);

 private:
  double grid_time() const;
  bool worth_a_row(double time, double step) const;
  void fill_early_gap(double time);
  void add_row(double time);
  void add_row_with_arrays(double time);
  void add_whole_step(const StepReport& step, bool required);

  Stepper& stepper_;
  Trace& trace_;
  double start_;
  double span_;
  double interval_;
  bool follow_steps_;
  std::size_t next_grid_point_ = 1;
  std::size_t jumps_ = 0;
  double last_time_;        // Of the last step.
  double traced_step_ = 0;  // The length of the last step that got a row.
  std::vector<double> row_;
  std::vector<double> arrays_;  // Of one row; empty for a model without any.
};

}  // namespace saltus::march
