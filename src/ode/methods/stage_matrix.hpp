#pragma once

#include <memory>
#include <span>
#include <vector>

#include "linalg/lu.hpp"

namespace saltus::ode {

/// The matrix of several coupled stages: coupling (x) identity / h - diag(J_1, J_2, ...).
class StageMatrix {
 public:
  /// `coupling` is square, by rows. `pattern` is that of one Jacobian.
  StageMatrix(std::vector<double> coupling, std::size_t stages, std::size_t states,
              std::span<const linalg::Entry> pattern);

  /// Stage i's Jacobian starts at `jacobians + i * stride`. False if the matrix is singular.
  bool factor(double step, const double* jacobians, std::size_t stride);

  linalg::Lu& lu() { return *lu_; }

 private:
  std::vector<double> coupling_;
  std::size_t stages_;
  std::size_t states_;
  std::size_t entries_;
  std::unique_ptr<linalg::Lu> lu_;
  std::vector<std::size_t> places_;  // Of the coupling, then of the Jacobians.
};

}  // namespace saltus::ode
