// Tests whether steps that were chosen for the state are also fine enough for its adjoint.
//
// They need not be. A state at rest allows any step, while its sensitivity to a push decays at the
// model's own rate. So some steps are reversed twice, whole and as two halves: one between any two
// events, each whose length is far from that of the last one tested, those around a rejection, and
// a regular sample.
#pragma once

#include "ode/methods/method.hpp"

namespace saltus::ode {

class AdjointAudit {
 public:
  AdjointAudit(Functions& functions, const march::Setup& setup);

  void reset();
  void pass_event() { new_regime_ = true; }
  bool due(double step, bool cut_short);
  /// Does what Method::reverse does. False if the step is too coarse. `from` has no tangents.
  bool reverse(Method& method, march::Record& record, const State& from, double step,
               Costate& costate);

 private:
  bool reverse_halves(Method& method, const State& from, double step);

  Functions& functions_;
  const march::Setup& setup_;
  double longest_ = 0;
  double last_ = 0;
  bool new_regime_ = false;
  std::size_t since_last_ = 0;
  State half_;
  march::Record record_;
  Costate fine_;
  Array state_sizes_;
  Array slot_sizes_;
  Array rates_;
};

}  // namespace saltus::ode
