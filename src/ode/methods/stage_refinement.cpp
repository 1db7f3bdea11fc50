// The derivatives of a large model's stages. Their equations are linear, with each stage's own
// Jacobian, so Newton's factors nearly solve them, and a few corrections do the rest.
//
// The test is on the residual, which comes from the rates' own tangent or adjoint. So stale factors
// can slow the iteration, but cannot pass off a wrong answer.
#include <algorithm>
#include <array>
#include <cmath>

#include "ode/methods/combine.hpp"
#include "ode/methods/stage_solver.hpp"

namespace saltus::ode {
namespace {

std::vector<double> transpose(const std::vector<double>& matrix, std::size_t side) {
  std::vector<double> result(matrix.size());
  for (std::size_t k = 0; k < matrix.size(); ++k) result[k] = matrix[k % side * side + k / side];
  return result;
}

using LaneSums = std::array<double, 8>;

template <std::size_t Width>
void add_lanes(const double* numbers, std::size_t stages, const Array& weights, LaneSums& sums) {
  typename Packed<Width>::type sum{};
  for (std::size_t k = 0; k < stages; ++k) {
    for (const double weight : weights) {
      const auto term = weight * pack_at<Width>(numbers);
      sum += term * term;
      numbers += Width;
    }
  }
  pack_at<Width>(sums.data()) = sum;
}

// Per lane, the sum of the weighted squares of [stage][state][lane].
SALTUS_VECTORISED LaneSums squares(const double* numbers, std::size_t stages, std::size_t width,
                                   const Array& weights) {
  LaneSums sums{};
  if (width == 8) add_lanes<8>(numbers, stages, weights, sums);
  if (width == 4) add_lanes<4>(numbers, stages, weights, sums);
  if (width == 1) add_lanes<1>(numbers, stages, weights, sums);
  return sums;
}

// The largest relative size over the lanes.
double ratio(const LaneSums& part, const LaneSums& whole) {
  double largest = 0;
  for (std::size_t lane = 0; lane < part.size(); ++lane) {
    if (part[lane] != 0) largest = worse(largest, part[lane] / whole[lane]);
  }
  return std::sqrt(largest);
}

}  // namespace

void StageSolver::correct_linear(double* solution, std::size_t width, bool transposed) {
  const std::size_t stages = table_.stages, length = n_ * width;
  const auto in = transposed ? transpose(table_.from_blocks, stages) : table_.to_blocks;
  const auto out = transposed ? transpose(table_.to_blocks, stages) : table_.from_blocks;
  mix(linear_.work.data(), nullptr, 1, in.data(), stages, linear_.residual.data(), length);
  for (std::size_t k = 0; k < blocks_.size(); ++k) {
    double* const sides = linear_.work.data() + (k == 0 ? 0 : 2 * k - 1) * length;
    transposed ? blocks_[k].solve_transposed(sides) : blocks_[k].solve(sides, width);
  }
  mix(solution, solution, 1, out.data(), stages, linear_.work.data(), length);
}

// `residual` fills `linear_.residual` for the solution so far, and returns its relative size.
template <class Residual>
bool StageSolver::refine(double* solution, std::size_t width, bool transposed,
                         const Residual& residual) {
  constexpr int most_iterations = 40, slow = 8;
  // Rounding leaves a residual of epsilon times the stiffness, as it does after a direct solve.
  constexpr double highest_floor = 1e-7;
  const double goal = (functions_.options.step ? 1e-4 : 0.05) * functions_.tolerance.relative;
  const std::size_t count = states_.size() * width;
  for (Array* each : {&linear_.residual, &linear_.work}) {
    each->resize(std::max(each->size(), count));
  }
  for (const bool fresh : {false, true}) {
    if (fresh && !refresh(stage(table_.stages / 2), step_)) return false;
    if (fresh) std::fill_n(solution, count, 0.0);
    double before = infinity;
    for (int iteration = 0; iteration < most_iterations; ++iteration) {
      const double size = residual();
      const bool stalls = iteration > 1 && !(size < 0.7 * before);
      if (size <= std::max(goal, 4 * epsilon) || (stalls && size <= highest_floor)) return true;
      if (stalls || std::isnan(size)) break;
      if (iteration == slow) jacobian_serves_ = false;
      before = size;
      correct_linear(solution, width, transposed);
    }
  }
  return false;
}

bool StageSolver::refine_tangents(const Direction& base, double* of_increments) {
  const std::size_t stages = table_.stages, length = n_ * base.width;
  linear_.sizes.resize(n_);
  for (std::size_t i = 0; i < n_; ++i) {
    linear_.sizes[i] = 1 / functions_.tolerance.size(i, stage(stages - 1).x[i]);
  }
  return refine(of_increments, base.width, false, [&] {
    double* const residual = linear_.residual.data();
    for (std::size_t k = 0; k < stages; ++k) {
      const Term own{k, 1};
      double* const moved = linear_.work.data() + k * length;
      combine(moved, base.x, 1, {&own, 1}, of_increments, length);
      functions_.tangent(Map::rates, stage(k), {base.width, nullptr, moved, base.q}, work_.data(),
                         residual + k * length);
    }
    mix(residual, residual, -1 / step_, table_.inverse.data(), stages, of_increments, length);
    return step_ / table_.real_eigenvalue *
           ratio(squares(residual, stages, base.width, linear_.sizes),
                 squares(linear_.work.data(), stages, base.width, linear_.sizes));
  });
}

bool StageSolver::refine_adjoint(const double* of_increments, double* of_base, Costate& sums) {
  const std::size_t stages = table_.stages;
  if (!prepare(stage(stages / 2), step_)) return false;
  linear_.sizes.resize(n_);
  for (std::size_t i = 0; i < n_; ++i) {
    linear_.sizes[i] = functions_.tolerance.size(i, stage(stages - 1).x[i]);
  }
  const LaneSums whole = squares(of_increments, stages, 1, linear_.sizes);
  const std::vector<double> inverse = transpose(table_.inverse, stages);
  Array& pulls = linear_.solution;
  pulls.assign(states_.size(), 0);
  const bool converged = refine(pulls.data(), 1, true, [&] {
    double* const residual = linear_.residual.data();
    linear_.sums.q.assign(functions_.slots, 0);
    mix(rates_.data(), of_increments, -1 / step_, inverse.data(), stages, pulls.data(), n_);
    for (std::size_t k = 0; k < stages; ++k) {
      functions_.adjoint(Map::rates, stage(k), pulls.data() + k * n_, residual + k * n_,
                         linear_.sums);
    }
    for (std::size_t i = 0; i < rates_.size(); ++i) residual[i] += rates_[i];
    return ratio(squares(residual, stages, 1, linear_.sizes), whole);
  });
  if (!converged) return false;
  // At the solution, -rates_ is the rates' adjoint. It has less of the error, which they magnify.
  for (std::size_t k = 0; k < stages; ++k) {
    for (std::size_t i = 0; i < n_; ++i) of_base[i] -= rates_[k * n_ + i];
  }
  for (std::size_t i = 0; i < functions_.slots; ++i) sums.q[i] += linear_.sums.q[i];
  return true;
}

}  // namespace saltus::ode
