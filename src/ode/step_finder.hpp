// Finds where the next step ends: where error control allows, or at the first crossing before that.
#pragma once

#include "ode/events/events.hpp"
#include "ode/events/hidden_jumps.hpp"
#include "ode/events/locator.hpp"
#include "ode/events/ties.hpp"
#include "ode/fronts.hpp"
#include "ode/sharp_features.hpp"

namespace saltus::ode {

class StepFinder {
 public:
  StepFinder(Functions& functions, const march::Setup& setup, Guards& guards, Events& events,
             Integrator& integrator);

  void reset(bool differentiating);
  /// Goes no further than `limit` or the next time event. Leaves the step as the method's last
  /// attempt. Throws NumericalError if there is none.
  Arrival find(const State& from, double limit, march::Journal& journal);
  /// Moves a state that has taken the step on to the arrival itself.
  void arrive(const Arrival& arrival, State& state, march::Journal& journal);
  const Array& drift_rates() const { return locator_.rates(); }
  void pass_event() { ties_.pass_event(); }
  /// Whether the run since `reset` has met what only tangents can resolve, such as rates that
  /// change within a small part of a step.
  bool wants_tangents() const { return met_sharp_feature_ || ties_.wants_tangents(); }

  void save(march::Record& snapshot) const { scanner_.save(snapshot); }
  void restore(march::Record& snapshot) { scanner_.restore(snapshot); }

 private:
  Arrival integrate(const State& from, double target, double limit, march::Journal& journal);
  void doubt_jump(std::size_t state, double time, march::Journal& journal);
  bool too_coarse(const State& from, double step, march::Journal& journal);

  Functions& functions_;
  double start_;
  Guards& guards_;
  Events& events_;
  Integrator& integrator_;
  Scanner scanner_;
  Locator locator_;
  HiddenJumps hidden_jumps_;
  SharpFeatures sharp_features_;
  Fronts fronts_;
  Ties ties_;
  bool differentiating_ = false;
  bool met_sharp_feature_ = false;
  bool doubted_jump_ = false;
};

}  // namespace saltus::ode
