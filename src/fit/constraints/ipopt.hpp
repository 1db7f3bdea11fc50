// Ipopt, on a small dense program:  minimise f(x)  with x and g(x) within bounds.
//
// The library and its BLAS are loaded on first use, so no other command pays for their start-up.
#pragma once

#include <cstddef>

#include "fit/objective.hpp"

namespace saltus::fit {

struct Linearisation {
  double objective = 0;
  Vector gradient;
  Vector rows;
  Matrix slopes;  ///< Column i is the gradient of rows[i].
};

/// An exception from a method ends the solve, and is thrown from there.
class DenseProgram {
 public:
  virtual ~DenseProgram() = default;
  /// Null if x cannot be evaluated. It is asked for the same x several times in a row.
  virtual const Linearisation* at(const Vector& x) = 0;
  /// The second derivatives of f + multipliers . g.
  virtual const Matrix& curvature(const Vector& x, const Vector& multipliers) = 0;
  /// After each iteration. Returns whether to go on.
  virtual bool stepped() = 0;
};

struct Iterate {
  Vector x;
  Vector multipliers;  ///< Of the rows; positive on an upper bound.
  Vector lower;        ///< Those of the bounds on x; never negative.
  Vector upper;
};

struct IpoptSettings {
  double tolerance = 0;  ///< Of the Lagrangian's gradient.
  double feasibility = 0;
  double barrier = 0;  ///< Its first weight.
  double last_barrier = 0;
  bool warm = false;  ///< The multipliers are given too.
};

enum class IpoptExit { solved, infeasible, unbounded, overdetermined, stuck };

/// Throws InputError if the library is not installed.
void require_ipopt();

/// Leaves the last iterate in `iterate`. Safe to call from several threads.
IpoptExit run_ipopt(DenseProgram& program, Box bounds, Box rows, const IpoptSettings& settings,
                    Iterate& iterate);

}  // namespace saltus::fit
