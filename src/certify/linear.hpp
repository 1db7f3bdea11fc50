// Linear relaxations over a box, in coordinates that run from -1 to 1 around its middle.
//
// The LP solver only suggests multipliers. What follows from them is found with outward rounding,
// so a wrong or failed solve can weaken a bound, and never falsify it.
#pragma once

#include "certify/polynomial.hpp"

namespace saltus::certify {

struct Row {
  std::vector<double> slopes;
  double constant = -HUGE_VAL;

  /// Over the cube.
  double least() const;
  Row less(double number) const { return {slopes, (Interval(constant) - number).lower()}; }
};

/// Each is nowhere above what it is made from.
Row row_below(const bound::McCormick& f, std::span<const double> point, const Box& box);
Row row_below(const Polynomial& f, std::size_t variables);

struct Program {
  std::vector<Row> tops;    ///< Each is at most the objective.
  std::vector<Row> limits;  ///< Each is at most 0 at a feasible point.

  /// A row that is at most the objective at every feasible point; an infinite one if there is
  /// none. `point` gets the solver's solution, if it has one. Throws InputError without Clp.
  Row solve(std::vector<double>* point = nullptr) const;
};

/// Narrows `part` of `box` to where the row may be at most 0. False if it is nowhere.
bool tighten(const Row& row, const Box& box, Box& part);
std::vector<double> point_of(const Box& box, std::span<const double> coordinates);

}  // namespace saltus::certify
