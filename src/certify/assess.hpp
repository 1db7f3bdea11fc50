// What can be proved of a fit's objective on one box.
#pragma once

#include "certify/course.hpp"
#include "certify/limits.hpp"
#include "certify/linear.hpp"

namespace saltus::certify {

struct Goal {
  /// The courses' first outputs are the constraints' gaps.
  struct Constraint {
    Interval allowed;
    bool is_path = false;
  };
  std::vector<Course> courses;
  std::vector<Constraint> constraints;
  Box box;
  Basis basis;
};

struct Assessment {
  /// Of the objective, over those feasible points where it is at most the cutoff.
  double floor = HUGE_VAL;
  Box box;                    ///< Holds a least one of them.
  std::vector<double> point;  ///< A promising one.
  double promise = HUGE_VAL;  ///< About the objective there; infinite if it seems infeasible.
  std::string doubt;          ///< A function whose domain may be left.
};

/// For one course without time or data: HC4, monotony, McCormick's planes and a Taylor model.
/// If `is_thorough`, each side of the box is also tightened by linear programs.
Assessment assess_algebraic(const Goal& goal, Box box, double cutoff, bool is_thorough);

/// From the Taylor models of the residuals.
Assessment assess_runs(const Goal& goal, const Box& box, double cutoff, const Limits& limits);

/// Adds the rows that keep `gap` within `allowed`. `below` makes a Row.
template <class T, class Below>
void add_limits(const T& gap, const Interval& allowed, const Below& below, Program& program) {
  if (allowed.upper() < HUGE_VAL) program.limits.push_back(below(gap));
  if (allowed.lower() > -HUGE_VAL) program.limits.push_back(below(-gap));
}

}  // namespace saltus::certify
