#include "fit/secant_memory.hpp"

#include <LBFGSB.h>

#include <algorithm>
#include <cmath>

namespace saltus::fit {
namespace {

constexpr int remembered_steps = 15;
constexpr int subspace_passes = 10;

}  // namespace

struct SecantMemory::Library {
  LBFGSpp::BFGSMat<double, true> matrix;
};

SecantMemory::SecantMemory(Vector scale)
    : scale_(std::move(scale)), library_(std::make_unique<Library>()) {
  clear();
}

SecantMemory::~SecantMemory() = default;

bool SecantMemory::empty() const { return library_->matrix.num_corrections() == 0; }

void SecantMemory::clear() {
  library_->matrix.reset(static_cast<int>(scale_.size()), remembered_steps);
}

void SecantMemory::add(const Point& from, const Point& to) {
  Eigen::VectorXd moved(scale_.size());
  Eigen::VectorXd turned(scale_.size());
  for (std::size_t j = 0; j < scale_.size(); ++j) {
    const auto k = static_cast<Eigen::Index>(j);
    moved[k] = (to.values[j] - from.values[j]) / scale_[j];
    // A parameter that a bound holds still says nothing about the curvature of the others.
    turned[k] = moved[k] == 0 ? 0 : (to.gradient[j] - from.gradient[j]) * scale_[j];
  }
  // The update does not depend on the pair's length, but the rounding in the library does.
  const double length = moved.norm();
  moved /= length;
  turned /= length;
  if (moved.dot(turned) > 1e-12 * turned.norm()) library_->matrix.add_correction(moved, turned);
}

Vector SecantMemory::step(const Vector& gradient, const Box& steps) const {
  const std::size_t n = scale_.size();
  Vector change(n);
  // The library has absolute thresholds, so it gets the problem with a gradient of size 1.
  double unit = 0;
  for (std::size_t j = 0; j < n; ++j) {
    if (steps.room(j, 0, -gradient[j]) > 0)
      unit = std::max(unit, std::abs(gradient[j]) * scale_[j]);
  }
  if (unit == 0) return change;
  Eigen::VectorXd slope(n);
  Eigen::VectorXd lower(n);
  Eigen::VectorXd upper(n);
  for (std::size_t j = 0; j < n; ++j) {
    const auto k = static_cast<Eigen::Index>(j);
    slope[k] = gradient[j] * scale_[j] / unit;
    lower[k] = steps.lower[j] / scale_[j] / unit;
    upper[k] = steps.upper[j] / scale_[j] / unit;
  }
  if (!slope.allFinite() || lower.hasNaN() || upper.hasNaN()) return change;
  const Eigen::VectorXd origin = Eigen::VectorXd::Zero(slope.size());
  Eigen::VectorXd cauchy;
  Eigen::VectorXd work;
  Eigen::VectorXd direction;
  std::vector<int> caught;
  std::vector<int> free;
  LBFGSpp::Cauchy<double>::get_cauchy_point(library_->matrix, origin, slope, lower, upper, cauchy,
                                            work, caught, free);
  LBFGSpp::SubspaceMin<double>::subspace_minimize(library_->matrix, origin, cauchy, slope, lower,
                                                  upper, work, caught, free, subspace_passes,
                                                  direction);
  // Version 0.1 of the library can end its subspace search on an uphill step.
  if (!(direction.dot(slope) < 0)) direction = cauchy;
  for (std::size_t j = 0; j < n; ++j) {
    change[j] = std::clamp(direction[static_cast<Eigen::Index>(j)] * unit * scale_[j],
                           steps.lower[j], steps.upper[j]);
  }
  return change;
}

}  // namespace saltus::fit
