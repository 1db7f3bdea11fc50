// Everything that one command found out: the input of every result file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "fit/constraints/standing.hpp"
#include "report/solid_view.hpp"
#include "saltus/fit/fit.hpp"
#include "saltus/march/evaluator.hpp"

namespace saltus::report {

/// One free parameter's derivative, three ways.
struct DerivativeCheck {
  std::string name;
  double tangent = 0;
  double adjoint = 0;
  std::optional<double> difference;  ///< Absent if the neighbouring points cannot be simulated.
  double difference_error = 0;       ///< The finite difference's own estimated error.
  bool agrees = false;
  bool one_sided = false;  ///< The objective has a kink, and the difference is that of one side.
};

/// One quantity, as computed and with finer time steps.
struct StepCheck {
  std::string name;  ///< Such as "objective", "final h" or "gradient e".
  double value = 0;
  double refined = 0;
};

struct Check {
  std::vector<DerivativeCheck> derivatives;
  std::vector<StepCheck> step_errors;
  std::string refinement;  ///< Such as "rtol 1e-10" or "step 0.005".
  bool passed = false;
  bool too_coarse = false;  ///< Refining the steps changes a result by much.
};

struct Seconds {
  double load = 0;
  double compile = 0;
  double solve = 0;
};

/// A choice that shaped the numbers, whether it was given or is the default.
struct Setting {
  std::string key;  ///< As in a case, such as "time.rtol".
  std::variant<double, std::uint64_t, bool, std::string> value;
};

/// Of the derivative of the rates by the states.
struct Sparsity {
  std::size_t nonzeros = 0;
  std::size_t colours = 0;  ///< 0 if it is not coloured.
};

/// An input that the case shapes, at the result's values.
struct ControlCurve {
  std::string name;
  march::Hold hold = march::Hold::step;
  std::vector<double> time;   ///< Where its pieces meet, with the start and the stop.
  std::vector<double> value;  ///< One per piece, or if it is linear, per time.
  double min = 0;
  double max = 0;
};

/// What a global fit has proved.
struct Certificate {
  double floor = 0;  ///< Of the objective, over the box.
  bool is_closed = false;
  std::size_t boxes = 0;
  std::vector<double> seconds, gaps;
};

struct Result {
  std::string command;                       ///< "run", "grad", "fit" or "check".
  std::string case_name;                     ///< The case's file name, without its folder.
  march::Status status = march::Status::ok;  ///< Of the command as a whole.
  std::string failure;
  std::vector<Setting> settings;
  std::vector<std::string> overrides;  ///< Each a "KEY=VALUE".
  march::Problem problem;
  std::vector<double> values;      ///< Of the free parameters, where `evaluation` was made.
  std::vector<march::Cell> cells;  ///< One per residual.
  march::Evaluation evaluation;    ///< With traces.
  std::optional<fit::Summary> fit;
  std::optional<Certificate> certificate;
  double confidence = 0.95;  ///< Of the profile intervals.
  std::vector<ControlCurve> controls;
  std::vector<fit::Standing> constraints;
  std::optional<Check> check;
  std::optional<Sparsity> jacobian;
  Seconds seconds;
  std::vector<std::string> warnings;  ///< All of them, doubts about derivatives included.
  std::string configuration;          ///< As JSON. A plasma run has one, and no other does.
  std::optional<std::filesystem::path> stitch;  ///< The plasma result that this run continues.
  std::optional<SolidView> solid;               ///< A solid's run has one, and no other does.
};

}  // namespace saltus::report
