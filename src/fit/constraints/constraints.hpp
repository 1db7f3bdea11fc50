// What a fit must keep to besides its bounds.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace saltus::fit {

/// A time that is linear in the free parameters.
struct Moment {
  double constant = 0;
  std::vector<std::pair<std::size_t, double>> terms;  ///< Free parameter and weight.

  double at(std::span<const double> values) const {
    double time = constant;
    for (const auto& [j, weight] : terms) time += weight * values[j];
    return time;
  }
};

inline Moment between(const Moment& from, const Moment& to, double share) {
  if (share == 0 || share == 1) return share == 0 ? from : to;
  Moment moment{from.constant + share * (to.constant - from.constant)};
  for (const auto& [j, weight] : from.terms) moment.terms.emplace_back(j, (1 - share) * weight);
  for (const auto& [j, weight] : to.terms) moment.terms.emplace_back(j, share * weight);
  return moment;
}

struct Constraint {
  enum class Sense { at_most, at_least, equal };

  std::string text;
  bool path = false;  ///< It holds throughout the run, and not only at its end.
  Sense sense = Sense::equal;
  /// The outputs that hold its sides, and left - right.
  std::string left;
  std::string right;
  std::string gap;

  /// Positive where it fails.
  double excess(double gap_value) const {
    return sense == Sense::at_least || (sense == Sense::equal && gap_value < 0) ? -gap_value
                                                                                : gap_value;
  }
};

/// Where the pieces of one control meet, from the start to the stop.
struct Grid {
  std::vector<Moment> knots;
  bool linear = false;
  bool free_times = false;  ///< The fit must keep them in order.
};

struct Constraints {
  std::vector<Constraint> list;
  std::vector<Grid> grids;
  std::optional<Moment> stop;  ///< If the model ends the run at a parameter.

  bool any() const {
    for (const Grid& grid : grids) {
      if (grid.free_times) return true;
    }
    return !list.empty();
  }
};

}  // namespace saltus::fit
