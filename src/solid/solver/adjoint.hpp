// The adjoint recursion: one solve with the transposed exact Jacobian per node, for all parameters.
#pragma once

#include "solid/solver/motion.hpp"

namespace saltus::solid {

class Adjoint {
 public:
  explicit Adjoint(Motion& motion);

  /// After Motion::start: clears the adjoint.
  void start();
  /// Pushes what the reversal of Motion's last `start`, `release` or `advance` needs.
  void record(march::Record& record) const;

  /// `weights` are those of the readings at the node that is reversed.
  void reverse_advance(march::Record& record, const Readings& weights);
  /// Reverses the release too. Returns the derivative by every parameter that is free.
  Numbers reverse_start(march::Record& record, const Readings& weights);

  /// The derivative by a load's parameter so far, which then starts from 0 again.
  double collect(std::size_t parameter) { return std::exchange(gradient_[parameter], 0); }
  void save(march::Record& snapshot) const;
  void restore(march::Record& snapshot);

 private:
  bool needs_velocity() const;
  void recall(march::Record& record);
  void spread(const Readings& weights);
  void reverse_rest(Numbers multiplier);
  void reverse_node();
  void reverse_release();

  Motion& motion_;
  Equation& equation_;
  // What the free parameters reach, and so what must be kept and worked out.
  bool by_mass_ = false, by_stiffness_ = false, by_mass_damping_ = false,
       by_stiffness_damping_ = false, by_clamps_ = false;
  History history_;
  std::vector<double> gradient_;
  Array by_values_;
  // Adjoints at this node. The multiplier is that of the residual.
  Array displacement_, velocity_, force_, multiplier_, acceleration_;
  Array work_;
};

}  // namespace saltus::solid
