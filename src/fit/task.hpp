// A fit with what only a case can ask for: constraints, or multiple shooting.
#pragma once

#include <optional>
#include <vector>

#include "base/ranks.hpp"
#include "fit/constraints/constraints.hpp"
#include "fit/constraints/standing.hpp"
#include "march/segmented.hpp"
#include "saltus/fit/fit.hpp"

namespace saltus::fit {

struct Task {
  Constraints constraints;
  std::optional<march::Segmented> segmented;  ///< The problem's model, with nodes.
  std::size_t segments = 1;
  Ranks* ranks = nullptr;  ///< That share the starts.
};

struct Solution {
  Summary summary;
  std::vector<Standing> standings;  ///< Empty if the search did not get to judge its last point.
  /// The runs that were fitted, if they are in segments that one run would not follow.
  std::optional<march::Problem> joined;
  bool lost = false;  ///< It ended far from the measurements, or could not begin.
};

Solution solve(const march::Problem& problem, const Options& options, const Task& task);

}  // namespace saltus::fit
