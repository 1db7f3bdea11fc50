// Reads a flat Modelica model and compiles it. docs/models.md lists what the language may hold.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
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

/// A parameter that will be set or freed. NAME[*] stands for all elements of an array.
struct ChangedParameter {
  std::string name;
  Location where;  ///< Where that is asked for, for messages.
  /// What it is set to, if that is the same in every run. A structural parameter needs this, and
  /// then becomes part of the model, which no longer has it as a parameter.
  std::optional<double> value;
  std::optional<std::string> text;  ///< Likewise, for a String, or an enumeration's literal.
};

struct Options {
  ode::Options time;
  std::vector<ExtraOutput> extra_outputs;
  /// Loading fails, with the reason, if one of these cannot change. Of a Base Modelica file's
  /// Integer, Boolean and enumeration parameters and long tables, only these stay parameters.
  std::vector<ChangedParameter> changed;
  /// Where the files of tables are looked for. Default: the working folder.
  std::vector<std::filesystem::path> folders;
};

/// Every variable of the model is an output. Throws InputError.
std::shared_ptr<const march::Model> load(const std::filesystem::path& file,
                                         const Options& options = {});

/// The same for a model in memory.
std::shared_ptr<const march::Model> load_text(std::string_view text, const Options& options = {},
                                              const std::string& file = "model.mo");

/// A model that is built from other models.
struct Hierarchy {
  std::string name;            ///< Such as "Package.Model". If empty, the last class of `file`.
  std::filesystem::path file;  ///< Optional.
  /// Libraries, or folders that hold them. Those in MODELICAPATH follow.
  std::vector<std::filesystem::path> libraries;
  /// As in Options. OpenModelica is kept from replacing these by the model's own values.
  std::vector<ChangedParameter> changed;
};

/// Has OpenModelica flatten the model, unless the cache has it, and gives the flat file to load.
/// Throws InputError.
std::filesystem::path flatten(const Hierarchy& model);

}  // namespace saltus::modelica
