// Everything that happens at one instant: which relations switch, until none is left to.
#pragma once

#include <optional>
#include <vector>

#include "ode/events/causes.hpp"
#include "ode/events/trigger.hpp"

namespace saltus::ode {

class Events {
 public:
  Events(Functions& functions, const march::Setup& setup, Guards& guards, Past& past,
         Sliding::Switcher switcher);

  /// Sets the start values and settles them. Pushes onto `record` what `reverse` needs.
  void start(State& state, bool differentiating, march::Journal& journal, march::Record* record);
  /// The next `start` or `settle` gives the ports these values.
  void retune(const march::detail::Tuning& tuning) {
    inputs_.follow(&tuning);
    next_input_ = -infinity;
  }
  /// Call after each step. Whether the state needs `settle` even if nothing has crossed.
  bool wants_settling(const State& state, march::Journal& journal) {
    return (!quiet_ || !functions_.system.projection.empty()) && review(state, journal);
  }
  /// Settles an instant at which `crossed` has crossed, or `next_time` has come.
  /// `approach` is the state's derivative by the time of that instant, if not its rates.
  void settle(State& state, std::optional<Firing> crossed, const Array* approach,
              march::Journal& journal, march::Record* record);
  /// Gives a guard that flickers within tolerance more hysteresis, or none if it decides anything.
  void calm(std::size_t guard, const State& state);
  /// Takes back one `start` or `settle`.
  void reverse(march::Record& record, State& state, Costate& costate);
  /// Throws NumericalError, or warns, if an assertion fails at this state.
  void check_assertions(const State& state, march::Journal& journal);

  /// Of the next time event or input segment, or infinity.
  double next_time() const { return std::min(next_input_, next_deadline_); }
  bool ended() const { return ended_; }
  /// Of the last instant that was settled.
  const Trigger::Edge& edge() const { return trigger_.edge(); }
  Consequence& consequence() { return consequence_; }

  void save(march::Record& snapshot) const;
  void restore(march::Record& snapshot);

 private:
  struct History {
    double last_time = -infinity;
    int at_this_instant = 0;
    int streak = 0;  // Of instants too close together to tell apart.
    bool stuck = false;
    bool warned = false;
    bool doubted = false;
  };

  bool review(const State& state, march::Journal& journal);
  void open(State& state, march::Journal& journal, march::Record* record);
  void run_rounds(State& state, std::optional<Firing> crossed, bool new_inputs);
  void require_settled(const State& state) const;
  void close_guards(const State& state);
  void slide_from_rest(State& state);
  void reselect(State& state);
  void steady(State& state);
  void conclude(State& state);
  void find_next_deadline(const State& state);
  void close(State& state);
  void find_causes(const State& state, std::optional<std::size_t> crossed, bool new_inputs);
  void review_hysteresis(const State& state);
  void warn_uncertain(std::size_t guard, double time);
  void note_firing(std::size_t guard, const State& state);
  void warn_if_uncertain(std::size_t guard, const State& state);
  void doubt_near_starts(const State& state);
  void doubt_leap(std::size_t guard, double time);
  void log(const Jump& jump);
  void take(const Jump& jump, std::span<const std::size_t> flips);
  void announce(const Jump& jump, std::span<const std::size_t> flips);
  void announce_sliding(double time);
  void violate(std::size_t assertion, double time, march::Journal& journal);

  Functions& functions_;
  const march::Setup& setup_;
  Guards& guards_;
  Past& past_;
  Inputs inputs_;
  Passes passes_;
  Sliding sliding_;
  Consequence consequence_;
  Causes judge_;
  Saltation saltation_;
  Trigger trigger_;
  const bool
      quiet_;  // Nothing but crossings and deadlines needs settling, unless the state slides.

  double next_input_ = infinity;
  double next_deadline_ = infinity;
  bool ended_ = false;
  bool drifted_ = false;
  bool differentiating_ = false;
  std::vector<History> history_;
  std::vector<bool> warned_;  // Per assertion.

  // Of the instant being settled.
  State* state_ = nullptr;
  march::Journal* journal_ = nullptr;
  march::Record* record_ = nullptr;
  std::size_t jumps_ = 0;
  std::vector<std::size_t> causes_;
  Jump jump_;
  Array values_;
};

}  // namespace saltus::ode
