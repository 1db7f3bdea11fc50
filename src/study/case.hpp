// A case file, read and checked. docs/cases.md describes every key.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "saltus/fit/fit.hpp"
#include "saltus/march/problem.hpp"
#include "study/model_kind.hpp"

namespace saltus::study {

struct Steering;

using Adapter =
    std::function<std::shared_ptr<const march::Model>(std::shared_ptr<const march::Model>)>;

struct Case {
  std::filesystem::path file;
  march::Problem problem;
  /// Makes `problem.model` out of the model as it was loaded, or out of a variant of that.
  Adapter adapt;
  std::shared_ptr<const Steering> steering;  ///< The controls and constraints; null without any.
  fit::Options fit;
  std::size_t segments = 1;  ///< Of multiple shooting, in each experiment.
  std::optional<double> trace_interval;
  std::vector<report::Setting> settings;  ///< Those of the time steps.
  std::vector<std::string> overrides;
  Refiner refine;                              ///< Empty if the model takes no time steps.
  std::vector<std::filesystem::path> sources;  ///< The model and tables that were read.
  std::vector<std::string> notes;              ///< What the user should know of every run.
  std::vector<std::string> warnings;
  std::string configuration;                    ///< As in report::Result.
  std::optional<std::filesystem::path> stitch;  ///< Likewise.
  Markers markers;
  Viewer view;
  double load_seconds = 0;  ///< Without generating code.

  /// Whether there are measurements or an [objective].
  bool has_objective() const;
};

/// What the case is loaded for.
struct Workload {
  std::size_t threads = 0;  ///< In all; 0 is one per core.
  bool fits = false;        ///< Then the starts get threads first, and their runs what is left.
  std::size_t starts = 0;   ///< 0 leaves it to the case.
};

/// Reads a TOML case or a bare model. Each override is a "KEY=VALUE". Throws InputError.
Case load_case(const std::filesystem::path& file, const std::vector<std::string>& overrides = {},
               const Workload& workload = {});

/// Throws InputError if results cannot be written to `folder`, or would replace the case's data.
void require_output_folder(const Case& study, const std::filesystem::path& folder);

}  // namespace saltus::study
