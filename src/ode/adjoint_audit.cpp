#include "ode/adjoint_audit.hpp"

#include <algorithm>
#include <cmath>

namespace saltus::ode {

AdjointAudit::AdjointAudit(Functions& functions, const march::Setup& setup)
    : functions_(functions), setup_(setup), slot_sizes_(functions.slots) {}

void AdjointAudit::reset() {
  longest_ = 0;
  since_last_ = 0;
}

bool AdjointAudit::due(double step) {
  constexpr std::size_t spacing = 32;
  if (++since_last_ < spacing && step <= 2 * longest_) return false;
  since_last_ = 0;
  longest_ = std::max(longest_, step);
  return true;
}

bool AdjointAudit::reverse_halves(Method& method, const State& from, double step) {
  const double middle = from.time() + 0.5 * step;
  half_ = from;
  record_.clear();
  method.restart();
  if (!method.attempt(half_, 0.5 * step).solved) return false;
  method.record(record_);
  method.accept(half_);
  half_.clock[0] = middle;
  if (!method.attempt(half_, 0.5 * step).solved) return false;
  method.record(record_);
  method.reverse(record_, point_of(half_), 0.5 * step, fine_);
  method.reverse(record_, point_of(from), 0.5 * step, fine_);
  return true;
}

bool AdjointAudit::reverse(Method& method, march::Record& record, const State& from, double step,
                           Costate& costate) {
  fine_ = costate;
  method.reverse(record, point_of(from), step, costate);
  if (!reverse_halves(method, from, step)) return false;

  // Each entry counts by what a relative change of its variable does to the objective.
  double error = 0, total = 0;
  const auto compare = [&](double coarse, double fine, double size) {
    if (!std::isfinite(fine * size)) return;
    error += std::abs(coarse - fine) * size;
    total += std::abs(fine) * size;
  };
  const Tolerance& tolerance = functions_.tolerance;
  for (std::size_t i = 0; i < functions_.states; ++i) {
    if (!functions_.equations.varying_states[i]) continue;
    compare(costate.x[i], fine_.x[i], tolerance.at(i, from.x[i]) / tolerance.relative);
  }
  for (std::size_t i = 0; i < functions_.slots; ++i) slot_sizes_[i] = std::abs(from.q[i]);
  for (std::size_t j = 0; j < setup_.free.size(); ++j) {
    double& size = slot_sizes_[functions_.equations.parameter_slots[setup_.free[j]]];
    size = std::max(size, setup_.scale[j]);
  }
  for (std::size_t i = 0; i < functions_.slots; ++i)
    compare(costate.q[i], fine_.q[i], slot_sizes_[i]);
  return error <= std::min(30 * tolerance.relative + 1e-13, 1e-2) * total;
}

}  // namespace saltus::ode
