// Minimises a Problem's objective within the bounds, and says how well the data fix the answer.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "saltus/base/control.hpp"
#include "saltus/march/problem.hpp"

namespace saltus::fit {

enum class Method {
  automatic,      ///< Least squares where the objective is a sum over cells, else L-BFGS-B.
  least_squares,  ///< Bounded Gauss-Newton in a trust region, on tangent sweeps.
  lbfgsb,         ///< On the gradient alone.
  ipopt,          ///< Only reported: a case with constraints takes it.
  shooting,       ///< Only reported: a case with segments takes multiple shooting.
};

struct Options {
  Method method = Method::automatic;
  std::size_t starts = 1;  ///< The first is the problem's own; the others are drawn from `seed`.
  std::uint64_t seed = 1;
  std::size_t threads = 0;  ///< 0 uses every core. The result does not depend on it.
  std::size_t max_iterations = 500;
  /// The measurements' sigmas are true noise levels. Otherwise they are relative weights, and the
  /// noise level is estimated from the residuals.
  bool absolute_sigma = false;
  bool profile = false;  ///< Also find profile-likelihood intervals.
  double confidence = 0.95;
  Control control;

  /// Throws InputError, naming the option.
  void validate() const;
};

enum class Outcome {
  converged,
  stalled,      ///< Out of iterations, or no progress short of a minimum.
  interrupted,  ///< Cancelled; the best point so far is kept.
  failed,       ///< No start could be simulated.
  infeasible,   ///< A case's constraints were not met; the values are those reached.
};

/// An end is absent where the data set no limit on that side, within the bounds.
struct Interval {
  std::optional<double> lower;
  std::optional<double> upper;
};

struct Estimate {
  std::string name;  ///< Problem::label.
  double value = 0;
  std::optional<double> std_error;  ///< Absent if undetermined, at a bound, or without data.
  std::optional<Interval> profile;
  bool at_bound = false;
};

struct Start {
  Outcome outcome = Outcome::failed;
  std::optional<double> objective;  ///< Absent if it could not be simulated.
  std::vector<double> values;
};

struct Summary {
  Outcome outcome = Outcome::failed;
  std::string reason;                 ///< Why it stopped, as a sentence for the user.
  Method method = Method::automatic;  ///< The one that was used.
  std::optional<double> objective;    ///< Absent if nothing was simulated.
  std::vector<Estimate> estimates;    ///< One per free parameter.
  std::vector<double> correlation;    ///< [i * free + j]; NaN without both errors; may be empty.
  /// Groups of parameters of which the data fix only some combination, or nothing.
  std::vector<std::vector<std::string>> unidentifiable;
  std::optional<double> noise_scale;  ///< The residuals' standard deviation, in units of sigma.
  std::vector<double> history;        ///< The best start's objective after each iteration, from 0.
  std::vector<Start> starts;
  std::size_t evaluations = 0;
  std::size_t failed_evaluations = 0;
  std::vector<std::string> warnings;

  std::vector<double> values() const;
};

/// Throws InputError for a problem or options that make no sense.
Summary fit(const march::Problem& problem, const Options& options = {});

}  // namespace saltus::fit
