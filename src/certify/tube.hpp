// A course's outputs over time, for all parameters in a box.
#pragma once

#include "certify/course.hpp"
#include "certify/limits.hpp"

namespace saltus::certify {

struct Tube {
  std::vector<Box> rows;  ///< At as many of the times as were reached.
  Box extremes;           ///< Over all times until the last of those.
  double reached = 0;
  std::size_t pieces = 1;
  std::string doubt;  ///< A function whose domain may be left.
};

/// Halves all pieces of the box until `is_tight`, there are `most_pieces`, or the limits are
/// reached.
Tube enclose_outputs(const Course& course, const Box& box, std::span<const double> times,
                     std::size_t most_pieces, const Limits& limits,
                     const std::function<bool(const Tube&)>& is_tight);

}  // namespace saltus::certify
