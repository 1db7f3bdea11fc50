// A case file, read and checked. docs/cases.md describes every key.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "base/ranks.hpp"
#include "saltus/fit/fit.hpp"
#include "saltus/march/problem.hpp"
#include "study/model_kind.hpp"

namespace saltus::study {

class Bookmark;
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
  double gap = 1e-4, absolute_gap = 1e-9, time_limit = 60;  ///< Of a global fit.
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
  std::shared_ptr<const plasma::FluxModule> flux_module;
  Markers markers;
  Viewer view;
  Smoothing smooth;
  std::vector<double> widths;    ///< Of the smoothed models that a fit passes through first.
  std::string keys;              ///< As JSON, without the names of files.
  bool is_supplied = false;      ///< Part of the model is in no file.
  std::size_t threads = 1;       ///< In all.
  Ranks* ranks = nullptr;        ///< That share a fit's starts, or a sweep.
  Bookmark* bookmark = nullptr;  ///< From which a fit resumes.
  double load_seconds = 0;       ///< Without generating code.

  /// Whether there are measurements or an [objective].
  bool has_objective() const;
};

/// What the case is loaded for.
struct Workload {
  std::size_t threads = 0;   ///< In all; 0 is one per core.
  bool fits = false;         ///< Then the starts get threads first, and their runs what is left.
  std::size_t starts = 0;    ///< 0 leaves it to the case.
  bool sweeps = false;       ///< Then each run gets one thread.
  std::vector<Node> probes;  ///< Outputs that are wanted, which may be profiles at a place.
  Ranks* ranks = nullptr;
};

/// The keys of a case, with the overrides. Throws InputError.
Node read_case(const std::filesystem::path& file, const std::vector<std::string>& overrides,
               const Supplied& supplied = {});

/// Throws InputError for a table that no case has.
void check_tables(const Node& root);

/// Passes the model, and those of its refinements, through `adapt`.
void adapt_models(const Adapter& adapt, LoadedModel& loaded);

/// Reads a TOML case or a bare model. Each override is a "KEY=VALUE". Throws InputError.
Case load_case(const std::filesystem::path& file, const std::vector<std::string>& overrides = {},
               const Workload& workload = {}, const Supplied& supplied = {});
/// The same from the keys that read_case() gave.
Case build_case(Node root, const std::filesystem::path& file,
                const std::vector<std::string>& overrides, const Workload& workload,
                const Supplied& supplied);

/// A checksum of the keys and of the files that were read. Journals hold it, so it must not change.
std::uint64_t identity_of(const Case& study);

/// Throws InputError if results cannot be written to `folder`, or would replace the case's data.
void require_output_folder(const Case& study, const std::filesystem::path& folder);

}  // namespace saltus::study
