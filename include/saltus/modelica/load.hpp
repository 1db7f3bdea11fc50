// Reads a flat Modelica model and compiles it. docs/models.md lists what the language may hold.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "saltus/base/error.hpp"
#include "saltus/march/model.hpp"
#include "saltus/ode/options.hpp"

namespace saltus::modelica {

/// An added, hidden output: a Modelica expression over the model's variables and parameters.
struct ExtraOutput {
  std::string name;
  std::string expression;
  bool integrate = false;  ///< The output is the expression's integral from the start time.
  Location where;          ///< Where the expression was written, for messages.
};

struct Options {
  ode::Options time;
  std::vector<ExtraOutput> extra_outputs;
};

/// Every variable of the model is an output. Throws InputError.
std::shared_ptr<const march::Model> load(const std::filesystem::path& file,
                                         const Options& options = {});

/// The same for a model in memory.
std::shared_ptr<const march::Model> load_text(std::string_view text, const Options& options = {},
                                              const std::string& file = "model.mo");

}  // namespace saltus::modelica
