// Ways to the next guess for x = H(x). All see the residual H(x) - x with its rows scaled.
#pragma once

#include <memory>

#include "couple/sparse_map.hpp"
#include "saltus/couple/load.hpp"

namespace saltus::couple {

class Accelerator {
 public:
  virtual ~Accelerator() = default;
  /// Forgets earlier steps.
  virtual void reset() {}
  /// H is about to change.
  virtual void next_step() {}
  /// Rows of the residual are from now on this many times larger.
  virtual void rescale(Numbers /*ratios*/) {}
  /// `result` is H(guess). A residual that changed by less than `noise` teaches nothing.
  virtual void improve(Sums guess, Numbers result, Numbers residual, double noise) = 0;
};

std::unique_ptr<Accelerator> make_accelerator(const Options& options, std::size_t size);
std::unique_ptr<Accelerator> make_quasi_newton(const Options& options, std::size_t size);

inline void relax(Sums guess, Numbers result, double factor) {
  for (std::size_t i = 0; i < guess.size(); ++i) guess[i] += factor * (result[i] - guess[i]);
}

/// Before anything is known of H, only a small change is safe.
inline double first_relaxation(const Options& options) { return options.relaxation.value_or(0.01); }

}  // namespace saltus::couple
