// One thread's way to evaluate the rates' Jacobian by the states.
#pragma once

#include <vector>

#include "ode/functions.hpp"

namespace saltus::ode {

class Jacobian {
 public:
  /// Throws InputError if it has too many entries.
  explicit Jacobian(Functions& functions);

  const std::vector<linalg::Entry>& pattern() const { return sparsity_.pattern; }

  void evaluate(const Point& at, double* entries) {
    if (kernel_ == nullptr) return evaluate_by_colours(at, entries);
    functions_.call(*kernel_, &at.time, at.x, at.q, entries);
  }

 private:
  /// One tangent of the rates, with a colour in each lane.
  struct Pass {
    struct Move {
      std::uint32_t entry = 0, source = 0;
    };
    Array seeds;
    std::vector<Move> moves;
  };

  void evaluate_by_colours(const Point& at, double* entries);

  Functions& functions_;
  const Sparsity& sparsity_;
  const expr::Kernel* kernel_ = nullptr;
  std::size_t width_ = 0;
  std::vector<Pass> passes_;
  Array still_slots_;  // Zeros.
  Array rates_;
  Array changes_;
  Costate unused_;
};

}  // namespace saltus::ode
