#include "ode/adjoint_audit.hpp"

#include <algorithm>
#include <cmath>

namespace saltus::ode {

AdjointAudit::AdjointAudit(Functions& functions, const march::Setup& setup)
    : functions_(functions),
      setup_(setup),
      slot_sizes_(functions.slots),
      rates_(functions.states) {}

void AdjointAudit::reset() {
  longest_ = last_ = 0;
  state_sizes_.assign(functions_.states, 0);
  new_regime_ = false;
  since_last_ = 0;
}

bool AdjointAudit::due(double step, bool cut_short) {
  constexpr std::size_t spacing = 32;
  const bool new_scale =
      step > 2 * longest_ || (!cut_short && (new_regime_ || step < last_ / 3 || step > 3 * last_));
  if (++since_last_ < spacing && !new_scale) return false;
  since_last_ = 0;
  longest_ = std::max(longest_, step);
  if (!cut_short) {
    last_ = step;
    new_regime_ = false;
  }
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
    // A state that passes through 0 is no less sensitive there.
    state_sizes_[i] = std::max(state_sizes_[i], tolerance.size(i, from.x[i]));
    compare(costate.x[i], fine_.x[i], state_sizes_[i]);
  }
  for (std::size_t i = 0; i < functions_.slots; ++i) slot_sizes_[i] = std::abs(from.q[i]);
  for (std::size_t j = 0; j < setup_.free.size(); ++j) {
    double& size = slot_sizes_[functions_.equations.parameter_slots[setup_.free[j]]];
    size = std::max(size, setup_.scale[j]);
  }
  for (std::size_t i = 0; i < functions_.slots; ++i)
    compare(costate.q[i], fine_.q[i], slot_sizes_[i]);
  // Parameters tend to shift a run in time, which makes the direction of the rates count for more.
  functions_.value(Map::rates, point_of(from), rates_.data());
  double along_rates = 0;
  for (std::size_t i = 0; i < functions_.states; ++i) {
    if (functions_.equations.varying_states[i])
      along_rates += (costate.x[i] - fine_.x[i]) * rates_[i];
  }
  if (std::isfinite(along_rates)) {
    error += std::abs(along_rates) * (from.time() - setup_.start) / Tolerance::tangent_cap;
  }
  return error <= std::min(30 * tolerance.relative + 1e-13, 1e-2) * total;
}

}  // namespace saltus::ode
