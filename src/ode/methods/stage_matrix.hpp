#pragma once

#include <memory>
#include <span>
#include <vector>

#include "linalg/frontal/frontal_lu.hpp"
#include "linalg/lu.hpp"

namespace saltus::ode {

/// The matrix of several coupled stages: coupling (x) identity / h - diag(J_1, J_2, ...).
class StageMatrix {
 public:
  /// `coupling` is square, by rows. `pattern` is that of one Jacobian, and must outlive this.
  /// With `fronts`, the stages are one real number or the parts of a complex one, they share their
  /// Jacobian, and solutions may have as few as six digits.
  StageMatrix(std::vector<double> coupling, std::size_t stages, std::size_t states,
              std::span<const linalg::Entry> pattern,
              const std::shared_ptr<const linalg::FrontTree>& fronts = nullptr);

  /// Stage i's Jacobian starts at `jacobians + i * stride`. False if the matrix is singular.
  bool factor(double step, const double* jacobians, std::size_t stride);

  // As those of linalg::Lu.
  void solve(double* sides, std::size_t width) {
    is_frontal_ ? frontal_->solve(sides, width) : lu_->solve(sides, width);
  }
  void solve_transposed(double* side) {
    is_frontal_ ? frontal_->solve_transposed(side) : lu_->solve_transposed(side);
  }
  void forget() {
    if (lu_) lu_->forget();
  }

 private:
  void analyse();

  std::vector<double> coupling_;
  std::size_t stages_;
  std::size_t states_;
  std::span<const linalg::Entry> pattern_;
  std::unique_ptr<linalg::FrontalLu> frontal_;
  bool is_frontal_ = false;  // Of the last factorisation.
  std::unique_ptr<linalg::Lu> lu_;
  std::vector<std::size_t> places_;  // Of the coupling, then of the Jacobians.
};

}  // namespace saltus::ode
