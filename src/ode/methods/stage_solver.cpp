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
      slopes_(functions),
      n_(functions.states),
      entries_(slopes_.pattern().size()),
      keeps_factors_(n_ > most_states_always_refactored),
      noise_(std::max(0.02, 32 * epsilon / functions.tolerance.relative)),
      jacobian_(entries_),
      states_(table_.stages * n_),
      rates_(states_.size()),
      work_(states_.size()),
      weights_(n_) {
  const auto& pattern = slopes_.pattern();
  const auto fronts = refines() ? linalg::plan_fronts(n_, pattern) : nullptr;
  stage_jacobians_.resize(table_.stages * entries_);
  for (std::size_t k = 0; k < entries_; ++k) {
    if (pattern[k].row == pattern[k].column) diagonal_.push_back(k);
  }
  blocks_.emplace_back(std::vector{table_.real_eigenvalue}, 1, n_, pattern, fronts);
  for (const auto& [real, imaginary] : table_.eigenvalue_pairs) {
    blocks_.emplace_back(std::vector{real, -imaginary, imaginary, real}, 2, n_, pattern, fronts);
  }
}

void StageSolver::restart() {
  jacobian_serves_ = false;
  for (StageMatrix& block : blocks_) block.forget();
  if (exact_) exact_->forget();
}

Point StageSolver::stage(std::size_t i) const {
  return {base_.time + table_.c[i] * step_, states_.data() + i * n_, base_.q};
}

void StageSolver::place_stages(const double* increments) {
  for (std::size_t k = 0; k < table_.stages; ++k) {
    for (std::size_t i = 0; i < n_; ++i) states_[k * n_ + i] = base_.x[i] + increments[k * n_ + i];
  }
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
  const bool same_step = std::abs(step - factored_step_) <= 1e-6 * step;
  // Beside a large factorisation, a new Jacobian costs nothing.
  if (!jacobian_serves_ || (refines() && !same_step)) return refresh(near, step);
  return same_step || factor_blocks(step);
}

bool StageSolver::refresh(const Point& near, double step) {
  slopes_.evaluate(near, jacobian_.data());
  // This matrix only steers the iteration, which an infinite slope would stop from moving.
  for (double& entry : jacobian_) entry = std::isfinite(entry) ? entry : 0;
  jacobian_serves_ = keeps_factors_;
  return factor_blocks(step);
}

void StageSolver::find_residual(const double* increments) {
  place_stages(increments);
  for (std::size_t k = 0; k < table_.stages; ++k) {
    functions_.value(Map::rates, stage(k), rates_.data() + k * n_);
  }
  mix(rates_.data(), rates_.data(), -1 / step_, table_.inverse.data(), table_.stages, increments,
      n_);
}

// Adds the correction in `rates_`, and returns its size in tolerances.
double StageSolver::apply_correction(double* increments) {
  double sum = 0;
  for (std::size_t i = 0; i < n_; ++i) {
    double squares = 0;
    for (std::size_t k = 0; k < table_.stages; ++k) {
      increments[k * n_ + i] += rates_[k * n_ + i];
      squares += rates_[k * n_ + i] * rates_[k * n_ + i];
    }
    sum += squares * weights_[i];
  }
  const double size = std::sqrt(sum / static_cast<double>(table_.stages * n_));
  residual_ = size * functions_.tolerance.relative;
  return size;
}

double StageSolver::correct(double* increments) {
  find_residual(increments);
  mix(work_.data(), nullptr, 1, table_.to_blocks.data(), table_.stages, rates_.data(), n_);
  for (std::size_t k = 0; k < blocks_.size(); ++k) {
    blocks_[k].solve(work_.data() + (k == 0 ? 0 : 2 * k - 1) * n_, 1);
  }
  mix(rates_.data(), nullptr, 1, table_.from_blocks.data(), table_.stages, work_.data(), n_);
  return apply_correction(increments);
}

void StageSolver::weigh(const double* increments) {
  const double* const last = increments + (table_.stages - 1) * n_;
  for (std::size_t i = 0; i < n_; ++i) {
    const double allowed =
        functions_.tolerance.at(i, std::abs(base_.x[i]) + 0.5 * std::abs(last[i]));
    weights_[i] = 1 / (allowed * allowed);
  }
}

bool StageSolver::iterate(double* increments, double goal) {
  constexpr int most_iterations = 12;
  // A correction that follows a wild one looks like fast convergence, but proves nothing.
  const double best_rate = functions_.options.step ? 0.3 : 1e-3;
  double before = 0;
  for (int iteration = 0; iteration < most_iterations; ++iteration) {
    const double size = correct(increments);
    if (size <= 0.01 * goal) return true;
    if (!std::isfinite(size)) return false;
    if (iteration > 0) {
      const double rate = std::max(size / before, best_rate);
      if (size > 0.05 * before) jacobian_serves_ = false;
      if (rate < 1 && size * rate <= goal * (1 - rate)) return true;
      if (rate > 0.5 && size <= noise_) return true;
      if (rate >= 1 && iteration >= 2) return false;
    }
    before = size;
  }
  return false;
}

bool StageSolver::iterate_exactly(double* increments, double goal) {
  constexpr int most_iterations = 50;
  double before = infinity;
  for (int iteration = 0; iteration < most_iterations; ++iteration) {
    place_stages(increments);
    if (!factor_exactly()) return false;
    weigh(increments);
    find_residual(increments);
    exact_->solve(rates_.data(), 1);
    const double size = apply_correction(increments);
    if (size <= goal || (size <= noise_ && size > 0.5 * before)) return true;
    before = size;
  }
  return false;
}

bool StageSolver::is_too_stiff_for(const Point& at) {
  const double slow = table_.real_eigenvalue / factored_step_;
  const auto stiffer_than = [&](const double* other) {
    return std::any_of(diagonal_.begin(), diagonal_.end(), [&](std::size_t k) {
      return std::abs(jacobian_[k]) > 4 * (slow + (other != nullptr ? std::abs(other[k]) : 0));
    });
  };
  if (!stiffer_than(nullptr)) return false;
  slopes_.evaluate(at, stage_jacobians_.data());
  return stiffer_than(stage_jacobians_.data());
}

bool StageSolver::solve(const Point& base, double step, double* increments) {
  base_ = base;
  step_ = step;
  const bool fixed = functions_.options.step.has_value();
  const double goal = std::max(fixed ? 1e-4 : 0.02, 4 * epsilon / functions_.tolerance.relative);
  if (fixed) guess_.assign(increments, increments + states_.size());
  weigh(increments);
  bool solved = iterate(increments, goal);
  for (std::size_t k = 0; solved && k < table_.stages; ++k) solved = !is_too_stiff_for(stage(k));
  if (solved) return true;
  jacobian_serves_ = false;
  if (!fixed) return false;
  // A fixed step cannot shrink, so it gets Newton's method in full instead.
  std::copy(guess_.begin(), guess_.end(), increments);
  return iterate_exactly(increments, goal);
}

double StageSolver::defect(const Point& at, double* slope, const Carried& from, const Carried& to) {
  if (functions_.options.step) return 0;
  functions_.value(Map::rates, at, rates_.data());
  for (std::size_t i = 0; i < n_; ++i) slope[i] -= rates_[i];
  filter(slope, 1);
  return value_norm(slope, from, to, functions_.tolerance) / static_cast<double>(n_);
}

bool StageSolver::factor_exactly() {
  if (!exact_) exact_.emplace(table_.inverse, table_.stages, n_, slopes_.pattern());
  for (std::size_t k = 0; k < table_.stages; ++k) {
    slopes_.evaluate(stage(k), stage_jacobians_.data() + k * entries_);
  }
  return exact_is_factored_ = exact_->factor(step_, stage_jacobians_.data(), entries_);
}

bool StageSolver::linearise(const Point& base, double step, const double* increments) {
  base_ = base;
  step_ = step;
  place_stages(increments);
  exact_is_factored_ = false;
  return refines() || factor_exactly();
}

void StageSolver::tangents(const Direction& base, double* of_increments) {
  if (!exact_is_factored_) {
    if (refine_tangents(base, of_increments)) return;
    std::fill_n(of_increments, states_.size() * base.width, std::nan(""));
    if (!factor_exactly()) return;
  }
  for (std::size_t k = 0; k < table_.stages; ++k) {
    functions_.tangent(Map::rates, stage(k), base, work_.data(),
                       of_increments + k * n_ * base.width);
  }
  exact_->solve(of_increments, base.width);
}

void StageSolver::adjoint(double* of_increments, double* of_base, Costate& sums) {
  if (!exact_is_factored_ && refine_adjoint(of_increments, of_base, sums)) return;
  if (!exact_is_factored_ && !factor_exactly()) {
    std::fill_n(of_base, n_, std::nan(""));
    return;
  }
  exact_->solve_transposed(of_increments);
  for (std::size_t k = 0; k < table_.stages; ++k) {
    functions_.adjoint(Map::rates, stage(k), of_increments + k * n_, work_.data(), sums);
    for (std::size_t i = 0; i < n_; ++i) of_base[i] += work_[i];
  }
}

}  // namespace saltus::ode
