// Solves x = H(x) at one macro step after another. The caller evaluates H.
//
// The same serves the values, each tangent, and the adjoint. The vector is made of fields, one per
// connection, and each is judged and scaled by its own size.
#pragma once

#include "couple/accelerators.hpp"
#include "couple/predictor.hpp"

namespace saltus::couple {

class FixedPoint {
 public:
  enum class Verdict { unfinished, converged, stalled, diverged };

  struct Field {
    std::size_t size = 0;
    double nominal = 0;
    /// For a derivative: its size if it is in proportion to those of the other fields. One that is
    /// far smaller than theirs, or than `least_share` of this, may be all rounding.
    double unit = 0;
  };

  /// H has a relative error of `noise`.
  FixedPoint(const Options& options, std::vector<Field> fields, double noise);

  std::size_t size() const { return fields_.size(); }
  Field& field(std::size_t f) { return fields_[f]; }
  Sums guess(std::size_t f) { return Sums(guess_).subspan(states_[f].first, fields_[f].size); }
  Sums result(std::size_t f) { return Sums(result_).subspan(states_[f].first, fields_[f].size); }
  /// The root mean square of the field at its largest, or its nominal.
  double peak(std::size_t f) const;
  /// The same with this step's first round.
  double largest(std::size_t f) const { return std::max(peak(f), states_[f].opening); }
  double least_share = 0;

  /// Forgets earlier steps, and sets the guess to 0.
  void reset();
  /// The guess is the solution at this time.
  void adopt(double time, bool is_value) {
    predictor_.remember(time, guess_, scales_);
    if (is_value) origin_ = guess_;
  }
  void begin(double time);
  /// With `result` filled in.
  Verdict judge();
  void improve() { improve(1e-14); }
  /// After H has failed: moves the guess towards where it worked. False if there is no use in that.
  bool retreat();
  /// Keeps the solution for later guesses.
  void accept();

  std::size_t rounds() const { return rounds_; }
  double residual() const { return residual_; }
  double relaxation() const { return relaxation_; }
  std::size_t worst_field() const { return worst_; }

 private:
  struct State {
    std::size_t first = 0;
    double peak = 0;     // Over accepted steps.
    double opening = 0;  // In this step's first round.
    double now = 0, miss = 0;
    double moved = 0, swing = 0;  // From the origin: now, and at most.
    double scale = 0;             // Of its rows, as the accelerator has them.
  };

  double size_of(std::size_t f) const;
  double backdrop(std::size_t f) const;
  void adopt_scales();
  void improve(double noise);

  const Options& options_;
  std::vector<Field> fields_;
  std::vector<State> states_;
  const double noise_;
  std::vector<double> guess_, result_, last_guess_, scales_, work_, origin_;
  std::unique_ptr<Accelerator> accelerator_;
  Predictor predictor_;

  double time_ = 0;
  std::size_t rounds_ = 0, retreats_ = 0, since_best_ = 0, worst_ = 0;
  double residual_ = 0, first_miss_ = 0, best_miss_ = 0, relaxation_ = 0;
};

}  // namespace saltus::couple
