// Branch and bound. The result does not depend on the threads, unless a limit ends the search.
#pragma once

#include "certify/limits.hpp"
#include "fit/constraints/constraints.hpp"
#include "saltus/fit/fit.hpp"

namespace saltus::certify {

struct Gaps {
  double relative = 1e-4, absolute = 1e-9;
  double allowed(double objective) const;
};

struct Search {
  struct Mark {
    double seconds, floor, best;
  };

  std::vector<double> point;  ///< Empty if no feasible one was found.
  double floor = 0;           ///< Infinite if there is none.
  std::size_t boxes = 0, open = 0;
  std::vector<Mark> history;
  std::string doubt;  ///< A function whose domain may be left.
};

/// Throws InputError for a problem that cannot be enclosed.
Search search_globally(const march::Problem& problem, const fit::Options& local,
                       const fit::Constraints& constraints, const Gaps& gaps, const Limits& limits);

}  // namespace saltus::certify
