#include "ode/methods/stage_solver.hpp"

#include <algorithm>
#include <cmath>

#include "ode/methods/combine.hpp"

namespace saltus::ode {
namespace {

constexpr std::size_t most_states_always_refactored = 12;

}  // namespace

StageTable single_stage(double diagonal) {
  return {1, {1}, {1 / diagonal}, 1 / diagonal, {}, {1}, {1}};
}

StageSolver::StageSolver(StageTable table, Functions& functions)
    : table_(std::move(table)),
      functions_(functions),
      n_(functions.states),
      entries_(functions.program.jacobian_pattern().size()),
      keeps_factors_(n_ > most_states_always_refactored),
      jacobian_(entries_),
      states_(table_.stages * n_),
      rates_(states_.size()),
      work_(states_.size()),
      weights_(n_) {
  const auto& pattern = functions.program.jacobian_pattern();
  blocks_.emplace_back(std::vector{table_.real_eigenvalue}, 1, n_, pattern);
  for (const auto& [real, imaginary] : table_.eigenvalue_pairs) {
    blocks_.emplace_back(std::vector{real, -imaginary, imaginary, real}, 2, n_, pattern);
  }
}

void StageSolver::restart() {
  jacobian_serves_ = false;
  for (StageMatrix& block : blocks_) block.lu().forget();
  if (exact_) exact_->lu().forget();
}

Point StageSolver::stage(std::size_t i) const {
  return {base_.time + table_.c[i] * step_, states_.data() + i * n_, base_.q};
}

void StageSolver::place_stages(const double* increments) {
  for (std::size_t k = 0; k < table_.stages; ++k) {
    for (std::size_t i = 0; i < n_; ++i) states_[k * n_ + i] = base_.x[i] + increments[k * n_ + i];
  }
}

void StageSolver::update_jacobian(const Point& at) {
  functions_.jacobian(at, jacobian_.data());
  // This matrix only steers the iteration, which an infinite slope would stop from moving.
  for (double& entry : jacobian_) entry = std::isfinite(entry) ? entry : 0;
  factored_step_ = 0;
}

bool StageSolver::factor_blocks(double step) {
  factored_step_ = 0;
  for (StageMatrix& block : blocks_) {
    if (!block.factor(step, jacobian_.data(), 0)) return false;
  }
  factored_step_ = step;
  return true;
}

bool StageSolver::prepare(const Point& near, double step) {
  if (!jacobian_serves_) update_jacobian(near);
  jacobian_serves_ = keeps_factors_;
  return std::abs(step - factored_step_) <= 1e-6 * step || factor_blocks(step);
}

// One Newton iteration. Leaves its correction in `rates_`, and returns its size in tolerances.
double StageSolver::correct(double* increments) {
  const std::size_t stages = table_.stages;
  place_stages(increments);
  for (std::size_t k = 0; k < stages; ++k) {
    functions_.value(Map::rates, stage(k), rates_.data() + k * n_);
  }
  mix(rates_.data(), rates_.data(), -1 / step_, table_.inverse.data(), stages, increments, n_);
  mix(work_.data(), nullptr, 1, table_.to_blocks.data(), stages, rates_.data(), n_);
  for (std::size_t k = 0; k < blocks_.size(); ++k) {
    blocks_[k].lu().solve(work_.data() + (k == 0 ? 0 : 2 * k - 1) * n_, 1);
  }
  mix(rates_.data(), nullptr, 1, table_.from_blocks.data(), stages, work_.data(), n_);
  double sum = 0;
  for (std::size_t i = 0; i < n_; ++i) {
    double squares = 0;
    for (std::size_t k = 0; k < stages; ++k) {
      increments[k * n_ + i] += rates_[k * n_ + i];
      squares += rates_[k * n_ + i] * rates_[k * n_ + i];
    }
    sum += squares * weights_[i];
  }
  return std::sqrt(sum / static_cast<double>(stages * n_));
}

bool StageSolver::solve(const Point& base, double step, double* increments) {
  base_ = base;
  step_ = step;
  const Tolerance& tolerance = functions_.tolerance;
  // A fixed step cannot shrink, so it gets fresh Jacobians and more iterations instead.
  const bool fixed = functions_.options.step.has_value();
  const int most_iterations = fixed ? 50 : 12;
  const double rounding = 4 * epsilon / tolerance.relative;
  const double goal = std::max(fixed ? 1e-4 : 0.02, rounding);
  const double* const last = increments + (table_.stages - 1) * n_;
  const auto weigh = [&] {
    for (std::size_t i = 0; i < n_; ++i) {
      const double allowed = tolerance.at(i, std::abs(base.x[i]) + 0.5 * std::abs(last[i]));
      weights_[i] = 1 / (allowed * allowed);
    }
  };
  weigh();

  double before = 0;
  bool refreshed = false;
  for (int iteration = 0; iteration < most_iterations; ++iteration) {
    const double size = correct(increments);
    if (!std::isfinite(size)) break;
    residual_ = size * tolerance.relative;
    const double rate = before > 0 ? size / before : 1;
    if (before > 0 && rate > 0.05) jacobian_serves_ = false;
    if (size <= std::max(0.01 * goal, rounding)) return true;
    // A correction that follows a wild one looks like fast convergence, but proves nothing.
    const double trusted = std::max(rate, fixed ? 0.3 : 1e-3);
    if (trusted < 1 && size * trusted <= goal * (1 - trusted)) return true;
    if (before > 0 && rate > 0.5 && size <= std::max(0.02, 8 * rounding)) return true;  // Noise.
    const bool stale = !std::exchange(refreshed, fixed && before > 0 && rate > 0.1);
    if (refreshed) {
      if (stale && rate >= 1) {
        for (std::size_t k = 0; k < rates_.size(); ++k) increments[k] -= rates_[k];
      }
      place_stages(increments);
      update_jacobian(stage(table_.stages - 1));
      if (!factor_blocks(step)) break;
      weigh();
    } else if (rate >= 1 && iteration >= 2) {
      break;
    }
    before = size;
  }
  jacobian_serves_ = false;
  return false;
}

bool StageSolver::linearise(const Point& base, double step, const double* increments) {
  base_ = base;
  step_ = step;
  if (!exact_) {
    exact_.emplace(table_.inverse, table_.stages, n_, functions_.program.jacobian_pattern());
    stage_jacobians_.resize(table_.stages * entries_);
  }
  place_stages(increments);
  for (std::size_t k = 0; k < table_.stages; ++k) {
    functions_.jacobian(stage(k), stage_jacobians_.data() + k * entries_);
  }
  return exact_->factor(step, stage_jacobians_.data(), entries_);
}

void StageSolver::tangents(const Direction& base, double* of_increments) {
  for (std::size_t k = 0; k < table_.stages; ++k) {
    functions_.tangent(Map::rates, stage(k), base, work_.data(),
                       of_increments + k * n_ * base.width);
  }
  exact_->lu().solve(of_increments, base.width);
}

void StageSolver::adjoint(double* of_increments, double* of_base, Costate& sums) {
  exact_->lu().solve_transposed(of_increments);
  for (std::size_t k = 0; k < table_.stages; ++k) {
    functions_.adjoint(Map::rates, stage(k), of_increments + k * n_, work_.data(), sums);
    for (std::size_t i = 0; i < n_; ++i) of_base[i] += work_[i];
  }
}

}  // namespace saltus::ode
