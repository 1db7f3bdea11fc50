#include "ode/methods/stage_matrix.hpp"

#include <utility>

namespace saltus::ode {

StageMatrix::StageMatrix(std::vector<double> coupling, std::size_t stages, std::size_t states,
                         std::span<const linalg::Entry> pattern,
                         const std::shared_ptr<const linalg::FrontTree>& fronts)
    : coupling_(std::move(coupling)), stages_(stages), states_(states), pattern_(pattern) {
  if (fronts) frontal_ = std::make_unique<linalg::FrontalLu>(fronts, stages == 2);
}

void StageMatrix::analyse() {
  std::vector<linalg::Entry> whole;
  for (std::size_t k = 0; k < stages_ * stages_; ++k) {
    for (std::size_t i = 0; i < states_; ++i) {
      whole.push_back({k / stages_ * states_ + i, k % stages_ * states_ + i});
    }
  }
  for (std::size_t stage = 0; stage < stages_; ++stage) {
    for (const linalg::Entry& entry : pattern_) {
      whole.push_back({stage * states_ + entry.row, stage * states_ + entry.column});
    }
  }
  lu_ = linalg::make_lu(stages_ * states_, whole);
  for (const linalg::Entry& entry : whole) places_.push_back(lu_->place(entry));
}

bool StageMatrix::factor(double step, const double* jacobians, std::size_t stride) {
  const double per_step = 1 / step;
  if (frontal_) {
    const std::complex<double> shift(coupling_[0], stages_ == 2 ? coupling_[2] : 0);
    is_frontal_ = frontal_->factor(shift * per_step, jacobians);
    if (is_frontal_) return true;
  }
  if (!lu_) analyse();
  double* const values = lu_->clear().data();
  const std::size_t* place = places_.data();
  for (const double weight : coupling_) {
    for (std::size_t i = 0; i < states_; ++i) values[*place++] = weight * per_step;
  }
  for (std::size_t stage = 0; stage < stages_; ++stage) {
    const double* const entries = jacobians + stage * stride;
    for (std::size_t k = 0; k < pattern_.size(); ++k) values[*place++] -= entries[k];
  }
  return lu_->factor();
}

}  // namespace saltus::ode
