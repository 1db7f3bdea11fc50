// Splits a box, the largest parts first, until a property is decided on each.
#pragma once

#include "certify/course.hpp"
#include "certify/limits.hpp"

namespace saltus::certify {

struct Paving {
  std::vector<Box> holding, failing, open;
  std::size_t boxes = 0;
  std::string doubt;  ///< A function whose domain may be left in a box that stays open.
};

/// The courses' first output is 1 while a claim about all times holds, and the second likewise for
/// one about the stop. `refutes` is shown a point of each box that is not proved, and ends the
/// search if it returns true.
Paving prove(const std::vector<Course>& courses, const Box& box, const Limits& limits,
             const std::function<bool(std::span<const double>)>& refutes);

/// Where no residual exceeds `error`. No side is split below `resolution` of the box's.
Paving find_consistent(const std::vector<Course>& courses, const Box& box, double error,
                       double resolution, const Limits& limits);

/// The share of `whole` that they fill.
double share_of(const std::vector<Box>& boxes, const Box& whole);

}  // namespace saltus::certify
