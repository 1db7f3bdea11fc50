// Notices a relation whose sides stay exactly equal while the parameters would part them. It never
// switches, so the gradient is that of its present branch, yet the least change takes the other.
#pragma once

#include <span>

#include "ode/events/consequence.hpp"

namespace saltus::ode {

class Ties {
 public:
  Ties(Functions& functions, Guards& guards, Consequence& consequence, double stop);

  void reset() {
    steps_ = 0;
    doubted_ = wants_tangents_ = false;
  }
  void pass_event() { steps_ = 0; }
  /// `resting` are the relations that lay on their surfaces in the step that led to the state.
  void look(const State& state, std::span<const std::size_t> resting, march::Journal& journal);
  /// Whether a run without tangents met a tie that only tangents can judge.
  bool wants_tangents() const { return wants_tangents_; }

 private:
  Functions& functions_;
  Guards& guards_;
  Consequence& consequence_;
  double stop_;
  std::size_t steps_ = 0;
  bool doubted_ = false;
  bool wants_tangents_ = false;
  State probe_;
};

}  // namespace saltus::ode
