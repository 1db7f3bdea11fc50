#include "ode/events/locator.hpp"

#include <algorithm>
#include <cmath>

namespace saltus::ode {

Locator::Locator(Functions& functions, Guards& guards, Integrator& integrator, double start)
    : functions_(functions),
      guards_(guards),
      integrator_(integrator),
      start_(start),
      rates_(functions.states),
      x_(functions.states) {}

double Locator::allowed(double time) const {
  if (time >= limit_ - time_rounding(limit_, start_)) return limit_;
  return std::max(std::min(time, target_), next_time_after(from_->time()));
}

std::optional<Locator::Sample> Locator::sample(double time, std::size_t guard) {
  return sample(time, time - from_->time(), guard);
}

std::optional<Locator::Sample> Locator::sample(double time, double step, std::size_t guard) {
  if (!integrator_.retake(*from_, step)) return std::nullopt;
  const double* const q = from_->q.values();
  const auto [gap, rate] =
      guards_.gap_and_rate({time, integrator_.method().end().values(), q}, guard);
  return Sample{time, guards_.distance(q, guard, gap), guards_.side(q, guard) * rate, step};
}

// From the scanned step's interpolant, since a stiff model's rates magnify every error in its
// state.
double Locator::curvature_at(double offset, std::size_t guard) {
  constexpr double reach = 0.02;
  const double middle = std::clamp(offset / whole_, reach, 1 - reach);
  const auto gap = [&](double fraction) {
    integrator_.method().interpolate(fraction, from_->q.values(), x_.data());
    return guards_.gaps({from_->time() + fraction * whole_, x_.data(), from_->q.values()})[guard];
  };
  return (gap(middle - reach) - 2 * gap(middle) + gap(middle + reach)) /
         (reach * whole_ * reach * whole_);
}

// `near` is the last sample. The tangents do not follow the drift. So where the rates change within
// the clock's rounding, as in a neuron's spike, the step itself must reach the surface.
std::optional<Arrival> Locator::land(Sample near, std::size_t guard) {
  constexpr int most_corrections = 8;
  for (int count = 0; count < most_corrections && near.slope < 0; ++count) {
    const double shift = -near.distance / near.slope;
    const double bend = std::abs(curvature_ * shift / near.slope);
    if (!(bend > 1e-10 && std::abs(shift) <= time_rounding(near.time, start_)) ||
        std::abs(shift) < 1e-10 * whole_ || near.step + shift <= 0) {
      break;
    }
    const std::optional<Sample> nearer = sample(near.time, near.step + shift, guard);
    if (!nearer) return std::nullopt;
    if (std::abs(nearer->distance) < 0.5 * std::abs(near.distance)) {
      near = *nearer;
    } else {  // The guard goes by the time itself.
      if (!sample(near.time, near.step, guard)) return std::nullopt;
      break;
    }
  }
  return drift_to_surface(near, guard);
}

Arrival Locator::drift_to_surface(const Sample& near, std::size_t guard) {
  Arrival arrival{allowed(near.time), near.step, Firing{.guard = guard, .curvature = curvature_}};
  if (!(near.slope < 0)) return arrival;
  rates_ = guards_.rates();
  const double shift = -near.distance / near.slope;
  const double nudge =
      std::min(guards_.rounding(guard) / -near.slope, 1e-6 * whole_) + epsilon * whole_;
  if (std::abs(shift) > 1e-3 * whole_ + time_rounding(near.time, start_)) return arrival;

  const double* const end = integrator_.method().end().values();
  for (std::size_t i = 0; i < x_.size(); ++i) x_[i] = end[i] + (shift + nudge) * rates_[i];
  const Point past{near.time + shift + nudge, x_.data(), from_->q.values()};
  // A guard that goes flat on its surface, or whose branch ends there, has a rate only before it.
  const bool goes_on = guards_.side(past.q, guard) * guards_.gap_and_rate(past, guard).second < 0 &&
                       all_finite(guards_.rates().data(), x_.size());
  arrival.nudge = nudge;
  arrival.drift = goes_on ? shift + nudge : shift - nudge;
  arrival.time = allowed(near.time + arrival.drift);
  return arrival;
}

std::optional<Arrival> Locator::close_bracket(const Sample& low, const Sample& high,
                                              std::size_t guard) {
  const double explained = 100 * (guards_[guard].tolerance + guards_[guard].band) +
                           10 * std::max(0.0, -low.slope) * (high.time - low.time);
  const bool pole = low.distance > 1 && low.slope * (high.time - low.time) > 1e-3 * low.distance;
  const bool leapt = pole || !(low.distance - high.distance <= explained);
  const auto last = sample(leapt || !(low.slope < 0) ? high.time : low.time, guard);
  if (!last) return std::nullopt;
  if (!leapt) return land(*last, guard);
  return Arrival{allowed(last->time), last->time - from_->time(), Firing{guard, true}};
}

// A coarse step's interpolant can cross where no real step does. The step then stays whole, unless
// some guard has crossed at its end.
std::optional<Arrival> Locator::keep_fixed_step(double unconfirmed) {
  const double start = from_->time();
  if (!integrator_.retake(*from_, target_ - start)) return std::nullopt;
  const double* const q = from_->q.values();
  const double* const gaps = guards_.gaps({target_, integrator_.method().end().values(), q});
  const auto& scanned = functions_.equations.scanned_guards;
  const auto crossed = [&](std::size_t i) { return guards_.distance(q, i, gaps[i]) < 0; };
  if (std::none_of(scanned.begin(), scanned.end(), crossed))
    return Arrival{target_, target_ - start};
  if (!integrator_.retake(*from_, unconfirmed - start)) return std::nullopt;
  return Arrival{unconfirmed, unconfirmed - start};
}

std::optional<Arrival> Locator::stop_short(const Crossing& crossing) {
  double step = 0.9 * crossing.offset;
  for (int halvings = 0;; ++halvings, step /= 2) {
    const auto end = sample(allowed(from_->time() + step), *crossing.guard);
    if (!end) return std::nullopt;
    if (end->distance > 0 || halvings == 20) return Arrival{end->time, end->time - from_->time()};
  }
}

std::optional<Arrival> Locator::locate(const State& from, const Crossing& crossing, double whole,
                                       double target, double limit) {
  const bool fixed = functions_.options.step.has_value();
  const double start = from.time();
  from_ = &from;
  target_ = fixed && whole != target - start ? start + whole : target;
  limit_ = limit;
  whole_ = whole;
  if (crossing.is_pole) return stop_short(crossing);
  double time = allowed(start + crossing.offset);
  if (!crossing.guard || crossing.passed ||
      (guards_.is_watcher(*crossing.guard) && guards_[*crossing.guard].hysteresis > 0)) {
    if (time - start != whole && !integrator_.retake(from, time - start)) return std::nullopt;
    return Arrival{time, time - start,
                   crossing.guard ? std::optional(Firing{*crossing.guard}) : std::nullopt};
  }

  const std::size_t guard = *crossing.guard;
  curvature_ = curvature_at(crossing.offset, guard);
  const double close = 1e-10 * whole + time_rounding(time, start_);
  Sample low{start, guards_.distance(from.q.values(), guard, guards_.gaps(point_of(from))[guard])};
  Sample last;
  std::optional<Sample> high;
  for (int count = 0;; ++count) {
    const std::optional<Sample> here = sample(time, guard);
    if (!here) return std::nullopt;
    const double size = std::abs(here->distance);
    // An implicit step's own noise can keep Newton's method from getting any closer.
    const double noise =
        count < 4 ? 0.5 * guards_.rounding(guard) : 1e-3 * guards_[guard].tolerance;
    const bool receding = here->slope > 0 && size < 1;  // Next to a pole, all is noise.
    if (size <= -here->slope * close || (size <= noise && (here->slope < 0 || receding)))
      return land(*here, guard);

    if (here->distance < 0) {
      high = here;
    } else {
      low = *here;
    }
    // A coarse step does not move the guard at its true rate, so the secant takes over.
    const double secant = (here->distance - last.distance) / (here->time - last.time);
    const double slope = count > 0 && secant < 0 ? secant : here->slope;
    last = *here;
    const double next = time - here->distance / slope;
    if (!high) {
      const bool promising = slope < 0 && next - time < (fixed ? whole : 0.3 * (time - start));
      if (!promising || count >= 30 || allowed(next) == time) {
        return fixed ? keep_fixed_step(time) : Arrival{time, time - start};
      }
      time = allowed(next);
      continue;
    }
    const double middle = 0.5 * (low.time + high->time);
    if (count >= 200 || !(middle > low.time && middle < high->time) ||
        high->time - low.time < epsilon * whole) {
      return close_bracket(low, *high, guard);
    }
    const bool trusted =
        slope < 0 && next > low.time && next < high->time && (count < 8 || count % 2 == 0);
    time = trusted ? next : middle;
  }
}

std::optional<Arrival> Locator::imminent(const State& from) {
  guards_.survey(point_of(from));
  rates_ = guards_.rates();
  for (const std::size_t i : functions_.equations.scanned_guards) {
    const Guard& guard = guards_[i];
    const double side = guards_.side(from.q.values(), i);
    if (guards_.is_watcher(i) || !(side * guard.rate < 0)) continue;
    const double wait = -guard.gap / guard.rate;
    if (std::abs(guard.gap) <= guard.tolerance) return Arrival{from.time(), 0, Firing{i}};
    if (std::abs(wait) <= 100 * time_rounding(from.time(), start_)) {
      return Arrival{from.time(), 0, Firing{i}, wait};
    }
  }
  return std::nullopt;
}

}  // namespace saltus::ode
