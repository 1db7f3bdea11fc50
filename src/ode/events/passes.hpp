// The values through an event: the passes that system.hpp describes. Tangents are not touched.
#pragma once

#include <span>

#include "ode/delay/past.hpp"
#include "ode/events/guards.hpp"
#include "ode/events/inputs.hpp"
#include "ode/events/jump.hpp"

namespace saltus::ode {

class Passes {
 public:
  Passes(Functions& functions, Guards& guards, const Inputs& inputs, Past& past);

  /// Begins a run, from a state whose slots hold the given parameters.
  void start(State& state, Jump& jump);
  /// Flips the relations `flips`, moves the inputs on if asked, and runs the passes.
  void fire(State& state, std::span<const std::size_t> flips, bool new_inputs, Jump& jump);
  /// Moves the inputs on, in a model whose events do not depend on them.
  void feed(State& state, Jump& jump);

 private:
  void open(const State& state, Jump& jump) const;
  /// True if it flips.
  bool refresh(State& state, std::size_t i, double gap, bool always);
  void refresh_relations(State& state, bool all);
  bool is_tied(const State& state, std::size_t i);
  bool refresh_one_relation(State& state, bool in_turn);
  bool pass(Map map, State& state, Jump& jump);
  void iterate(State& state, Jump& jump);
  void flip(State& state, std::span<const std::size_t> flips, bool new_inputs, Jump& jump);
  bool turns_back(const State& state, std::size_t i);
  void leap(State& state, std::span<const std::size_t> flips, std::size_t ended, bool new_inputs,
            Jump& jump);
  void check(const State& state, Jump& jump);
  std::string name_of(std::size_t place) const;

  Functions& functions_;
  Guards& guards_;
  const Inputs& inputs_;
  Past& past_;
  bool sliding_ = false;  // The entangled relations are then left to Sliding.
  Array seen_;            // Each gap when its relation was last decided.
  Array next_;
  Array checks_;
  std::size_t turn_ = 0;
  std::size_t last_changed_ = 0;
};

}  // namespace saltus::ode
