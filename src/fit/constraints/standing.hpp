#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace saltus::fit {

/// How one constraint fares in one experiment's run.
struct Standing {
  std::string text;  ///< As the user wrote it.
  bool path = false;
  std::size_t experiment = 0;
  std::size_t left_output = 0;  ///< The hidden outputs that hold its sides.
  std::size_t right_output = 0;

  /// Where it comes closest to failing, or fails most, and its sides there.
  double time = 0;
  double left = 0;
  double right = 0;
  double violation = 0;  ///< Never negative.
  bool met = false;      ///< The violation is within the tolerance.
  bool active = false;   ///< It is met, and its sides are equal there.
  /// At an optimum: the objective's change per unit that is added to the right side.
  std::optional<double> multiplier;
};

}  // namespace saltus::fit
