#pragma once

#include <cstddef>
#include <vector>

#include "ode/methods/combine.hpp"
#include "saltus/ode/options.hpp"

namespace saltus::ode {

/// An explicit Runge-Kutta pair whose last rate is the next step's first.
///
/// Stage i lies at time t + c[i] h and state x + h sum(a[i] k). Stage `last` is the step's result;
/// later ones serve only the interpolant. With s the fraction of the step and r = 1 - s, that is
/// x + s (F0 + r (F1 + s (F2 + r (F3 + ...)))), where F0 to F2 make the cubic Hermite polynomial
/// and the others are h sum(dense[i] k).
struct ExplicitTable {
  Scheme scheme = Scheme::automatic;
  double error_order = 0;
  std::size_t last = 0;
  std::vector<double> c;
  std::vector<Terms> a;
  Terms error;
  Terms coarse_error;  ///< If present, of lower order; the two together estimate a higher one.
  std::vector<Terms> dense;
};

const ExplicitTable& dopri5_table();
const ExplicitTable& dop853_table();

}  // namespace saltus::ode
