// The instants at which constraints are enforced.
//
// A path constraint begins with a coarse set. After each solve, the peaks at which it still fails
// are added. An instant keeps its share of the way between two knots, or stays with its event, so
// its constraint is smooth in the free times.
#pragma once

#include <vector>

#include "fit/constraints/probe.hpp"

namespace saltus::fit {

class ReadingPlan {
 public:
  /// Both must outlive it.
  ReadingPlan(const march::Problem& problem, const Constraints& constraints, const Vector& values);

  const std::vector<Reading>& readings() const { return readings_; }
  /// Where a reading's course is in a survey.
  std::size_t course_of(const Reading& reading) const {
    return reading.experiment * constraints_.list.size() + reading.constraint;
  }
  bool is_equality(const Reading& reading) const {
    return constraints_.list[reading.constraint].sense == Constraint::Sense::equal;
  }

  /// Leaves out the equalities that repeat others at both of these points, or that nothing moves.
  void drop_repeats(const Readings& here, const Readings& beside);
  /// Appends readings where an inequality fails by more than `allowed`, which is per course.
  /// Returns whether it found any.
  bool refine(const std::vector<Course>& courses, const Vector& allowed, const Vector& values);

 private:
  /// The start, the stop and every knot, in order.
  std::vector<Moment> marks(std::size_t experiment, const Vector& values) const;
  void add_equality(std::size_t constraint, std::size_t experiment, const Moment& stop);
  void add_around(const Peak& peak, Reading reading, const Vector& values);

  const Constraints& constraints_;
  std::vector<std::pair<Moment, Moment>> spans_;  ///< Per experiment.
  std::vector<Reading> readings_;
};

}  // namespace saltus::fit
