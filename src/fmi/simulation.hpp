// One run of one instance, under either interface.
#pragma once

#include "fmi/layout.hpp"

namespace saltus::fmi {

constexpr std::size_t most_inner_steps = 2'000'000;
[[noreturn]] void fail_too_many_steps(double time);

/// Every method may throw NumericalError.
class Simulation {
 public:
  virtual ~Simulation() = default;

  /// The inputs take these values now.
  virtual void set_inputs(Numbers inputs) = 0;
  /// They go on from there with these slopes. Stops early if the unit ends the run.
  virtual void advance(double end, Numbers slopes) = 0;
  /// There is room for one saved state.
  virtual void save() = 0;
  virtual void restore() = 0;

  std::unique_ptr<Instance> instance;
  double time = 0;
  bool has_ended = false;
  std::vector<march::Event> events;  ///< The caller clears them.
  std::vector<bool> jumped;  ///< Per output, at a state event. Likewise. Empty if not wanted.
};

std::unique_ptr<Simulation> simulate(const Layout& layout, const march::Setup& setup,
                                     Numbers parameters, Numbers inputs);

/// Runs the rounds of an event, and leaves it unless it ends the run.
News settle_event(Instance& instance);

}  // namespace saltus::fmi
