// What a Result amounts to. Every format reads it from here, so they agree on which numbers mean
// something.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/history.hpp"
#include "report/result.hpp"

namespace saltus::report {

/// Of result.json and trace.nc. It rises only when something is removed or changes its meaning.
constexpr int format_version = 1;

/// A step of a smooth sawtooth counts as a crash if it applies this much of one.
constexpr double least_crash_share = 0.5;

struct ParameterFinding {
  std::string label;
  std::string unit;
  std::string description;
  double value = 0;
  double start = 0;
  double min = 0;
  double max = 0;
  std::optional<double> gradient;
  std::optional<double> std_error;
  std::optional<fit::Interval> profile;
  bool at_bound = false;
  bool unidentifiable = false;

  /// "at a bound", "not determined", both, or nothing.
  std::string flags() const;
};

/// The measurements of one output or profile in one experiment, in order of time.
struct Comparison {
  std::size_t experiment = 0;
  std::size_t output = 0;  ///< For a profile, the first of its points.
  std::string name;        ///< For a profile, without a radius.
  std::string unit;
  std::vector<double> time;
  std::vector<double> radius;  ///< Empty unless it is a profile. In order within each time.
  std::vector<double> measured;
  std::vector<double> residual;  ///< Model minus measured; empty if the evaluation is not usable.
};

/// The root mean square of an output's residuals, in its own unit.
struct Misfit {
  std::string name;
  std::string unit;
  double rms = 0;
  std::size_t points = 0;
};

/// What every result file says first.
struct Heading {
  std::string command;
  std::string case_name;
  std::string title;
  std::string description;
};

struct Verdict {
  enum class Tone { good, caution, bad };
  Tone tone = Tone::good;
  std::string headline;
};

/// The Result must outlive it.
struct Findings {
  explicit Findings(const Result& source);

  const Result& result;
  const march::Signature& signature;
  const std::vector<march::Run>& runs;
  std::vector<std::size_t> outputs;           ///< Those that are not hidden.
  std::vector<std::string> experiment_names;  ///< Distinct and not empty.
  std::optional<double> objective;
  std::vector<ParameterFinding> parameters;
  std::vector<Comparison> comparisons;  ///< By experiment, and then by output.
  march::StepCounts steps;              ///< Over all runs.
  std::size_t event_count = 0;
  std::string method;  ///< The distinct methods of all runs.

  bool plasma() const { return !result.configuration.empty(); }
  bool several_experiments() const { return experiment_names.size() > 1; }
  bool has_gradient() const { return !parameters.empty() && parameters.front().gradient; }
  bool interrupted() const;
  /// A fit without measurements.
  bool optimisation() const;
  /// Whether `parameters` are estimates, as opposed to the values that the user gave.
  bool fitted() const { return result.fit && result.fit->objective; }
  /// "ok", "stalled" or "failed".
  std::string_view status() const;
  Verdict verdict() const;
  /// Null if the output was not measured in that experiment.
  const Comparison* comparison(std::size_t experiment, std::size_t output) const;
  /// Over one experiment, or all of them.
  std::vector<Misfit> misfits(std::optional<std::size_t> experiment = {}) const;
  /// One output's column of one run's trace.
  std::vector<double> column(std::size_t run, std::size_t output) const;
  /// One run's trace, without the hidden outputs.
  History history(std::size_t run) const;
};

/// Does not overflow where the squares would.
double root_mean_square(const std::vector<double>& values);

/// The difference over the larger magnitude; 0 for equal numbers.
double relative_difference(double a, double b);

std::string_view name_of(fit::Outcome outcome);
std::string_view name_of(fit::Method method);
std::string_view name_of(march::Derivative derivative);
std::string_view name_of(march::Loss::Kind loss);

}  // namespace saltus::report
