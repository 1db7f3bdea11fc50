// A fit with what only a case can ask for: constraints, or multiple shooting.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "base/ranks.hpp"
#include "fit/constraints/constraints.hpp"
#include "fit/constraints/standing.hpp"
#include "march/segmented.hpp"
#include "saltus/fit/fit.hpp"

namespace saltus::fit {

/// Lets a fit go on from where an earlier one was stopped.
struct Trail {
  using Points = std::map<std::size_t, std::vector<double>>;  ///< By start.

  Points reached;
  /// Gets each start's newest point, from any thread.
  std::function<void(std::size_t, const std::vector<double>&)> record = [](auto&&...) {};
};

struct Task {
  Constraints constraints;
  std::optional<march::Segmented> segmented;  ///< The problem's model, with nodes.
  std::size_t segments = 1;
  Ranks* ranks = nullptr;  ///< That share the starts.
  Trail trail;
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
