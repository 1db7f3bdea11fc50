// What is known about each relation's guard, left - right.
#pragma once

#include <vector>

#include "ode/functions.hpp"
#include "saltus/march/record.hpp"

namespace saltus::ode {

struct Guard {
  // From the last survey.
  double gap = 0;        ///< left - right.
  double rate = 0;       ///< Of the gap, in time.
  double tolerance = 0;  ///< How far the integration's error can move the gap.
  double noise = 0;      ///< How far rounding in the states can.
  double band = 0;       ///< The same with rounding in the time: the surface's thickness.

  /// A guard that rests on its surface must pass it by this much to cross.
  double slack = 0;
  /// More of that, for a guard that would flicker in the integration's error to no effect.
  double hysteresis = 0;
  double peak = 0;  ///< The farthest it has been from its surface since it last fired.
  /// Whether it has since come back to within tolerance, and if so, whether firing would matter.
  enum class Skim { none, harmless, telling } skim = Skim::none;

  /// When its endless switching was cut short, to see whether the model then comes to rest.
  double pinned_at = infinity;

  double curvature = infinity;  ///< That of its Firing, while that is being settled.

  bool decided = false;    ///< Sliding has settled its truth at this instant.
  bool redundant = false;  ///< Sliding along other surfaces keeps it on its own.

  /// For a gap that has taken on another meaning.
  void forget() {
    slack = hysteresis = peak = 0;
    skim = Skim::none;
    pinned_at = infinity;
  }
  bool pinned() const { return pinned_at != infinity; }
  /// Changes below this mean nothing, even where the states are exactly 0.
  double resolution() const { return noise + 1e-8 * tolerance; }
};

struct Firing {
  std::size_t guard = 0;
  bool leapt = false;           ///< The guard is discontinuous here, and passed over its surface.
  double curvature = infinity;  ///< The gap's second derivative, if it is known.
};

class Guards {
 public:
  Guards(Functions& functions, double start);

  std::size_t size() const { return guards_.size(); }
  Guard& operator[](std::size_t i) { return guards_[i]; }
  const Guard& operator[](std::size_t i) const { return guards_[i]; }
  /// The sign that the gap has while relation i keeps its truth.
  double side(const double* q, std::size_t i) const { return q[first_relation_ + i] != 0 ? 1 : -1; }
  /// Whether its truth is the tag of a surface; see sliding/filippov.hpp.
  bool slides(const double* q, std::size_t i) const { return q[first_relation_ + i] > 1; }
  bool any_slides(const double* q) const {
    return std::any_of(q + first_relation_, q + first_relation_ + size(),
                       [](double truth) { return truth > 1; });
  }
  /// How far a gap is from firing its relation. It is negative once it has crossed.
  double distance(const double* q, std::size_t i, double gap) const {
    const double sign = side(q, i);
    const double distance = sign * gap + guards_[i].slack + guards_[i].hysteresis;
    // A gap that comes to rest at 0, as max(a, 0) does, has crossed if equality says so.
    // So has one that turns undefined, since no relation holds then.
    const bool crossed = (distance == 0 && (sign > 0) == functions_.system.relations[i].strict) ||
                         (std::isnan(gap) && sign > 0);
    return crossed ? -std::numeric_limits<double>::min() : distance;
  }
  bool is_watcher(std::size_t i) const {
    return functions_.system.relations[i].role != System::Relation::Role::event;
  }
  /// The failure of a relation that switches ever faster.
  NumericalError zeno(std::size_t i, double time) const;
  /// Its text and place, for messages.
  std::string describe(std::size_t i) const;

  void reset();
  /// Every gap, then every |left| + |right|. The result lasts until the next call.
  const double* gaps(const Point& at);
  /// One guard's gap and rate.
  std::pair<double, double> gap_and_rate(const Point& at, std::size_t i);
  /// Updates what each Guard says about this point.
  void survey(const Point& at);
  /// Of one gap, at the point of the last `survey` or `gap_and_rate`.
  double rounding(std::size_t i) const;
  /// dx/dt at the point of the last `survey` or `gap_and_rate`.
  const Array& rates() const { return rates_; }

  void save(march::Record& snapshot) const;
  void restore(march::Record& snapshot);

 private:
  void differentiate(const Point& at);

  Functions& functions_;
  double start_;
  std::size_t first_relation_;
  std::vector<Guard> guards_;
  Array rates_;
  Array gaps_;
  Array changes_;  // [guard][lane]
  Array along_x_;
  Array along_q_;  // Zeros.
};

}  // namespace saltus::ode
