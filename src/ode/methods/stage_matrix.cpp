#include "ode/methods/stage_matrix.hpp"

#include <utility>

namespace saltus::ode {

StageMatrix::StageMatrix(std::vector<double> coupling, std::size_t stages, std::size_t states,
                         std::span<const linalg::Entry> pattern)
    : coupling_(std::move(coupling)), stages_(stages), states_(states), entries_(pattern.size()) {
  std::vector<linalg::Entry> whole;
  for (std::size_t k = 0; k < stages * stages; ++k) {
    for (std::size_t i = 0; i < states; ++i) {
      whole.push_back({k / stages * states + i, k % stages * states + i});
    }
  }
  for (std::size_t stage = 0; stage < stages; ++stage) {
    for (const linalg::Entry& entry : pattern) {
      whole.push_back({stage * states + entry.row, stage * states + entry.column});
    }
  }
  lu_ = linalg::make_lu(stages * states, whole);
  for (const linalg::Entry& entry : whole) places_.push_back(lu_->place(entry));
}

bool StageMatrix::factor(double step, const double* jacobians, std::size_t stride) {
  double* const values = lu_->clear().data();
  const std::size_t* place = places_.data();
  const double per_step = 1 / step;
  for (const double weight : coupling_) {
    for (std::size_t i = 0; i < states_; ++i) values[*place++] = weight * per_step;
  }
  for (std::size_t stage = 0; stage < stages_; ++stage) {
    for (std::size_t k = 0; k < entries_; ++k) values[*place++] -= jacobians[stage * stride + k];
  }
  return lu_->factor();
}

}  // namespace saltus::ode
