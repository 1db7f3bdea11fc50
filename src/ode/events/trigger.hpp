// Fires relations that cross at one instant, and decides how their event is differentiated.
//
// The values always follow Modelica: all flip together. But if the free parameters would pull them
// apart, each needs its own shift in time. They are then tried one after another, in both orders.
// If that gives the same values and derivatives, it is used; if not, the run has no derivative
// here. All such decisions are made on a probe tangent, so that both sweeps make the same ones.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "ode/sliding/sliding.hpp"

namespace saltus::ode {

class Trigger {
 public:
  /// Is given each jump after the state has taken it, with the relations that were flipped first.
  using Listener = std::function<void(const Jump&, std::span<const std::size_t>)>;

  Trigger(Functions& functions, const march::Setup& setup, Guards& guards, Sliding& sliding,
          Past& past, Saltation& saltation, Listener listener);

  /// Begins a run with the jump that started it.
  void begin(const Jump& start, bool differentiating);
  /// `approach`, if given, replaces the rates before the instant's first jump.
  void next_instant(const Array* approach);
  /// The guards must have been surveyed at this state.
  void fire(State& state, std::span<const std::size_t> causes, bool new_inputs);
  /// Gives the instant's doubts, but for the relations whose crossing was an entry into sliding.
  void close_instant(march::Journal& journal);
  /// Just after the start: per guard, a change that is 0 unless the free parameters move it.
  const Array& movements(const State& state);

  /// x and q around the jumps of this instant that free parameters move; empty if there are none.
  struct Edge {
    std::vector<double> before;
    std::vector<double> after;
  };
  const Edge& edge() const { return edge_; }

 private:
  struct Group {
    double shift = 0;  // In time, under the probe.
    std::vector<std::size_t> causes;
    bool new_inputs = false;
  };
  struct Doubt {
    enum class Kind { grazing, at_start, coincident } kind = Kind::grazing;
    std::size_t guard = 0;
    double time = 0;
  };

  void form_groups(const State& state, std::span<const std::size_t> causes, bool new_inputs);
  bool orders_agree(const State& state, std::span<const std::size_t> causes, bool new_inputs);
  bool make_jump(State& state, const Group& group, bool surveyed);
  void commit(State& state, const Group& group);
  bool grazes(const State& state, std::size_t guard);
  bool matters(const State& state, double shift);

  Functions& functions_;
  const march::Setup& setup_;
  Guards& guards_;
  Sliding& sliding_;
  Past& past_;
  Saltation& saltation_;
  Listener listener_;

  bool differentiating_ = false;
  bool seeded_ = false;
  const Array* approach_ = nullptr;
  Edge edge_;
  bool grazing_ = false;  // Of jump_.
  State probe_;
  State spare_;
  Jump jump_;
  std::vector<Group> groups_;
  std::size_t group_count_ = 0;
  std::vector<std::size_t> flips_;
  std::vector<bool> doubted_;
  std::vector<Doubt> doubts_;  // Of this instant.
  Array values_;
  Array changes_;
};

}  // namespace saltus::ode
