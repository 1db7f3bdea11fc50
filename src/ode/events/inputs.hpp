// Measured inputs as straight segments, whose ends are time events.
#pragma once

#include <vector>

#include "ode/equations.hpp"
#include "saltus/march/detail/retunable.hpp"

namespace saltus::ode {

class Inputs {
 public:
  Inputs(const march::Setup& setup, const Equations& equations);

  /// Writes the segments that apply from `time` on into the slots.
  void apply(double time, double* q) const;
  /// While `tuning` is not null, `apply` writes its ports too. Otherwise it leaves them as they
  /// are.
  void follow(const march::detail::Tuning* tuning) { tuning_ = tuning; }
  /// When the next segment after those begins, or infinity.
  double next_change(double time) const;

 private:
  struct Segment {
    double since = 0;
    double value = 0;
    double slope = 0;
  };
  using Segments = std::vector<Segment>;

  Segments::const_iterator following(const Segments& segments, double time) const;

  double start_;
  std::size_t first_slot_;
  std::vector<Segments> inputs_;         // The first segment of each reaches back for ever.
  std::vector<std::size_t> tables_;      // The inputs that are no ports.
  std::vector<std::size_t> port_slots_;  // Of those that are, in the order of the ports.
  const march::detail::Tuning* tuning_ = nullptr;
};

}  // namespace saltus::ode
