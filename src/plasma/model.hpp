// A scenario from a tree, with what a case needs beyond <saltus/plasma/load.hpp>.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/node.hpp"
#include "saltus/plasma/load.hpp"

namespace saltus::plasma {

struct FluxModule;

/// Changes to the time steps, for checks.
struct StepOverride {
  std::optional<double> fixed;  ///< This step, in place of the configuration's.
  /// If not empty, steps end at these times and no others. A run's trace has them.
  std::vector<double> times;
  std::size_t split = 1;  ///< Each step is this many times shorter.
  bool tight = false;     ///< Nonlinear solvers iterate to round-off.
};

struct Loaded {
  std::shared_ptr<const march::Model> model;
  /// The model with other steps. It reads no file again.
  std::function<std::shared_ptr<const march::Model>(const StepOverride&)> with_steps;
  std::string steps;               ///< Such as "fixed steps of 2 s".
  std::vector<std::string> notes;  ///< Such as the conventions found in an equilibrium file.
  std::vector<std::string> warnings;
  std::vector<std::filesystem::path> files;       ///< All that were read.
  std::optional<std::filesystem::path> stitch;    ///< The result that this run continues.
  std::shared_ptr<const FluxModule> flux_module;  ///< Null without QLKNN.
};

/// Paths in the configuration are taken from `folder`.
Loaded load_tree(const Node& configuration, const std::filesystem::path& folder,
                 const Options& options);

}  // namespace saltus::plasma
