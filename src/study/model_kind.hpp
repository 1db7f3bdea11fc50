// What each kind of model supplies to a case. To add a kind, write its loader in a file of its
// own and list it in model_kind.cpp.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/node.hpp"
#include "march/mapped.hpp"
#include "plasma/model.hpp"
#include "report/result.hpp"
#include "saltus/plasma/load.hpp"
#include "study/derived_outputs.hpp"
#include "study/markers.hpp"
#include "surrogate/surrogate.hpp"

namespace saltus::study {

/// The same model with other time steps, whose results show the error of the first.
struct Refinement {
  std::shared_ptr<const march::Model> model;  ///< Null for a static model, which has only `held`.
  std::string description;                    ///< Such as "rtol 1e-10".
  /// Its derivatives approximate the same numbers with less noise, so difference this one.
  bool quieter = false;
  /// For a model whose derivatives hold the step sizes fixed: the same with the run's own steps,
  /// solved to round-off. Only its finite differences can confirm them.
  std::shared_ptr<const march::Model> held;
  std::vector<std::string> profiles;     ///< The arrays to compare over the whole run.
  std::vector<std::string> diagnostics;  ///< Outputs that describe the solver, and have no error.
};

/// Takes the times at which the run's steps ended, if the model has profiles.
using Refiner = std::function<Refinement(const std::vector<double>&)>;

using Viewer = std::function<report::SolidView(const report::Result&)>;

struct LoadedModel;
struct ModelicaSource;
/// Runs the case's experiments on a model, and gives the traces as far as they get.
using PilotRun = std::function<std::vector<march::Trace>(std::shared_ptr<const march::Model>)>;
/// Gives the model with its switches smoothed by a width, its `refine`, and warnings that say so.
using Smoothing = std::function<LoadedModel(double, const PilotRun&)>;

struct LoadedModel {
  std::shared_ptr<const march::Model> model;
  std::vector<std::string> final_terms;   ///< The outputs that stand for [objective].
  std::vector<report::Setting> settings;  ///< Those of the time steps.
  Refiner refine;                         ///< Empty if the model takes no time steps.
  /// For a model with profiles: the same with more outputs, each one at a place: "T_e(0.5)".
  std::function<LoadedModel(const std::vector<std::string>&, const Location&)> with_probes;
  std::set<std::string> computed;  ///< Parameters that follow from others which have no default.
  std::vector<std::string> notes;
  std::vector<std::string> warnings;
  std::vector<std::filesystem::path> files;     ///< Those that the model's own file names.
  std::string configuration;                    ///< As in report::Result.
  std::optional<std::filesystem::path> stitch;  ///< Likewise.
  std::size_t threads = 1;                      ///< That each run takes.
  std::optional<std::size_t> adjoint_memory;    ///< In place of the usual default.
  Markers markers;
  Viewer view;                                   ///< Empty if the model has no body to show.
  Smoothing smooth;                              ///< Empty if the model has no equations to smooth.
  std::shared_ptr<const ModelicaSource> source;  ///< Null for the other kinds.
  std::shared_ptr<const plasma::FluxModule> flux_module;  ///< Of a plasma with QLKNN.
};

/// The files that a case names.
class Files {
 public:
  explicit Files(std::filesystem::path folder) : folder_(std::move(folder)) {}

  /// The path that `name` holds, taken from the case's folder. Throws InputError if it is no file.
  std::filesystem::path find(const Node& name);
  const std::vector<std::filesystem::path>& found() const { return found_; }
  const std::filesystem::path& folder() const { return folder_; }

 private:
  std::filesystem::path folder_;
  std::vector<std::filesystem::path> found_;
};

struct Scenario;

/// What a program around the library brings to a case.
struct Supplied {
  std::optional<Node> model;  ///< The table [model] of a case that has no file.
  bool keeps_values = false;  ///< As in apply_override().
  /// Takes the case's keys, and gives a model of the program's own.
  std::function<LoadedModel(const Node&)> own;
  std::map<std::string, std::function<LoadedModel(const Node&)>> parts;  ///< Likewise, by name.
  /// Sees each part as it is loaded, with the part's own case. Returns true if it has replaced it.
  std::function<bool(const std::string&, Node&, LoadedModel&)> replace_part;
  /// The networks that are being trained, by name.
  std::map<std::string, std::shared_ptr<const surrogate::Surrogate>> networks;
  plasma::Options plasma;  ///< Its modules and their parameters.
  /// Likewise for a scenario that asks for TORAX's own step.
  std::function<LoadedModel(const Node&, const Scenario&)> torax;
};

/// Reads [model], [objective] and all of [time] but `start` and `stop`, for the case's kind.
/// Each run may take up to `threads`. Removes the parameters whose values become part of the model.
LoadedModel load_model(Node& root, Files& files, std::size_t threads, const Supplied& supplied);

/// Such as "modelica". Throws InputError.
std::string_view kind_of_model(const Node& root);

/// The key of [model] that takes a file with this name, which is then a case by itself.
std::optional<std::string> model_file_key(const std::filesystem::path& file);

/// Whether a word that names no file is meant as a class of a library, such as Package.Model.
bool is_class_name(const std::filesystem::path& word);

/// Fixed and adaptive steps exclude each other. If both are asked for, nulls the one that --set
/// replaces, or throws InputError.
void choose_steps(const Node*& step, const Node*& adaptive);

LoadedModel load_modelica(Node& root, Files& files);
LoadedModel load_plasma(const Node& root, Files& files, const Supplied& supplied);
LoadedModel load_solid(const Node& root, Files& files, std::size_t threads);
LoadedModel load_coupled(Node& root, Files& files, std::size_t threads, const Supplied& supplied);

/// The terms of [objective], for a model that leaves them to with_derived_outputs.
std::vector<DerivedOutput> read_objective(const Node& root);
/// Reads time.step, which replaces that of `options`.
LoadedModel load_mapped(const Node& root, const march::Signature& signature,
                        march::MappedOptions options, const std::vector<DerivedOutput>& terms);

}  // namespace saltus::study
