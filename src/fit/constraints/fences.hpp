// Keeps an event on one side of a control's jump.
//
// The objective has a kink where the two meet, and an optimum often lies on it, since the best
// control jumps at a switch. On either side the program is smooth. So it is solved behind a fence,
// and if it leans on that, from the other side too.
#pragma once

#include <map>
#include <utility>
#include <vector>

#include "fit/constraints/scaled.hpp"

namespace saltus::fit {

class Fences {
 public:
  /// `margin` is the share of the run that stays between an event and its knot.
  Fences(const Constraints& constraints, double margin);

  /// Takes note of an iterate. True if an event has kept to a knot, and needs a fence.
  bool notice(const Vector& values, const std::vector<Timing>& events);
  /// Fences in the events that are at a knot now. False if there is none.
  bool raise();
  /// One per fence.
  std::vector<Order> orders() const;
  /// Moves the fences on which an optimum leans to their other side, unless it has just come from
  /// there and gained no more than `noise`. False if none moves.
  bool cross(const std::vector<bool>& leans, double objective, double noise);

 private:
  using Pair = std::pair<std::size_t, std::size_t>;  // An event and a knot.

  struct Meeting {
    double side = 0;  // 1 if the event comes later, and else -1.
    int count = 0;
    bool is_close = false;
    bool is_fenced = false;
  };

  struct Fence {
    Pair pair;
    double side = 0;
    double crossed_at = HUGE_VAL;  // The objective then.
  };

  const Constraints& constraints_;
  double margin_;
  double span_ = 1;
  std::vector<const Moment*> knots_;  // Each has a neighbour on both sides.
  std::map<Pair, Meeting> meetings_;
  std::vector<Fence> fences_;
};

}  // namespace saltus::fit
