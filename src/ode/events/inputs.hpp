// Measured inputs as straight segments, whose ends are time events.
#pragma once

#include <vector>

#include "ode/equations.hpp"

namespace saltus::ode {

class Inputs {
 public:
  Inputs(const march::Setup& setup, const Equations& equations);

  /// Writes the segments that apply from `time` on into the slots.
  void apply(double time, double* q) const;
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
  std::vector<Segments> inputs_;  // The first segment of each reaches back for ever.
};

}  // namespace saltus::ode
