// The limited-memory BFGS matrix and the L-BFGS-B step on it, from LBFGS++.
#pragma once

#include <memory>

#include "fit/objective.hpp"

namespace saltus::fit {

class SecantMemory {
 public:
  /// Begins as the diagonal Hessian 1 / scale^2. Every scale is positive.
  explicit SecantMemory(Vector scale);
  ~SecantMemory();

  bool empty() const;
  void clear();
  /// Learns from a step, unless it showed no positive curvature.
  void add(const Point& from, const Point& to);
  /// The generalised Cauchy point, improved over the parameters that it leaves free.
  Vector step(const Vector& gradient, const Box& steps) const;

 private:
  struct Library;
  Vector scale_;
  std::unique_ptr<Library> library_;
};

}  // namespace saltus::fit
