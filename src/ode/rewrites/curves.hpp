// Inputs as piecewise curves over new parameters, and a stop time that is a parameter too.
//
// Each piece begins with a time event, so the saltation gives the derivatives by the times.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "ode/rewrites/rewritable.hpp"
#include "saltus/base/error.hpp"

namespace saltus::ode {

struct Curve {
  std::string input;
  Location where;
  march::Hold hold = march::Hold::step;
  std::vector<double> values;  ///< One per piece, and one more if it is linear.
  double min = 0;
  double max = 0;
  std::vector<double> times;  ///< Where the pieces meet, without the start and the stop.
  /// The times are parameters. Otherwise they keep their shares of the run.
  bool free_times = false;

  /// The parameters' names, by an index from 0.
  std::string value_name(std::size_t k) const;
  std::string time_name(std::size_t k) const;
};

struct Schedule {
  static constexpr const char* stop_name = "time.stop";

  std::vector<Curve> curves;
  double start = 0;
  double stop = 0;
  /// If given, the stop is a parameter up to this, and the model ends the run by itself.
  std::optional<double> latest_stop;
  double earliest_stop = 0;
  Location where;  ///< Of the stop.

  double share(double time) const { return (time - start) / (stop - start); }
};

/// The curves' inputs must exist. They remain as outputs. Throws InputError if a name is taken.
void add_schedule(System& system, const Schedule& schedule);

}  // namespace saltus::ode
