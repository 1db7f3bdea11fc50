#include "ode/methods/stage_matrix.hpp"

#include <algorithm>
#include <utility>

namespace saltus::ode {

StageMatrix::StageMatrix(std::vector<double> coupling, std::size_t stages, std::size_t states,
                         std::span<const linalg::Entry> pattern,
                         const std::shared_ptr<const linalg::FrontTree>& fronts)
    : coupling_(std::move(coupling)),
      stages_(stages),
      states_(states),
      border_(pattern.empty() ? 0 : std::max(pattern.back().row + 1, states) - states),
      pattern_(pattern) {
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
    const auto place = [&](std::size_t i) {
      return i < states_ ? stage * states_ + i : (stages_ - 1) * states_ + stage * border_ + i;
    };
    for (const linalg::Entry& entry : pattern_)
      whole.push_back({place(entry.row), place(entry.column)});
  }
  lu_ = linalg::make_lu(stages_ * (states_ + border_), whole);
  for (const linalg::Entry& entry : whole) places_.push_back(lu_->place(entry));
}

void StageMatrix::solve_bordered(double* sides, std::size_t width, bool transposed) {
  const std::size_t count = stages_ * states_ * width;
  padded_.assign(sides, sides + count);
  padded_.resize(count + stages_ * border_ * width);
  transposed ? lu_->solve_transposed(padded_.data()) : lu_->solve(padded_.data(), width);
  std::copy_n(padded_.data(), count, sides);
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
