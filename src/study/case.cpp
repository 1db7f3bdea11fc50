#include "study/case.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <unordered_set>

#include "base/team.hpp"
#include "base/text_file.hpp"
#include "base/words.hpp"
#include "plasma/config/read.hpp"
#include "report/write.hpp"
#include "study/experiments.hpp"
#include "study/parameters.hpp"
#include "study/scenario.hpp"
#include "study/smoothing.hpp"
#include "study/steering.hpp"
#include "study/stopwatch.hpp"
#include "study/toml.hpp"

namespace saltus::study {
namespace {

constexpr std::uint64_t newest_format = 1;

Node read_tree(const std::filesystem::path& file) {
  if (const std::string type = fold(file.extension().string());
      type == ".csv" || type == ".tsv" || type == ".xlsx") {
    throw InputError({file.string()},
                     "this is a table, not a case; give a TOML case that names the model under "
                     "[model] and this file under [data]");
  }
  if (const std::string type = fold(file.extension().string()); type == ".msh" || type == ".vtu" ||
                                                                type == ".inp" || type == ".mesh" ||
                                                                type == ".node" || type == ".ele") {
    throw InputError({file.string()},
                     "this is a mesh, not a case; give a TOML case that names it as 'mesh' under "
                     "[model], with its clamps and parameters");
  }
  const std::optional<std::string> key = is_class_name(file) ? "name" : model_file_key(file);
  if (!key) {
    Node root = parse_toml(read_text_file(file), file.string());
    const bool is_scenario = root.find("model") == nullptr &&
                             fold(file.extension().string()) == ".toml" &&
                             std::ranges::any_of(root.children, is_scenario_section, &Node::key);
    if (!is_scenario) return root;
  }
  const Location where{file.string()};
  std::error_code error;
  if (key != "name" && !std::filesystem::exists(file, error)) {
    throw InputError(where, "there is no such file; check the name and the folder");
  }
  const Node name{.kind = Node::Kind::text,
                  .key = key.value_or("config"),
                  .path = "model." + key.value_or("config"),
                  .where = where,
                  .text = file.filename().string()};
  const Node model{.key = "model", .path = "model", .where = where, .children = {name}};
  return {.where = where, .children = {model}};
}

void read_fit(const Node& table, Case& study) {
  table.allow({"method", "loss", "loss_scale", "starts", "seed", "max_iterations", "profile",
               "confidence", "segments", "absolute_sigma", "smoothing", "gap", "absolute_gap",
               "time_limit"});
  fit::Options& options = study.fit;
  for (const Node& node : table.entries()) {
    if (node.key == "method") {
      constexpr std::array methods{fit::Method::automatic, fit::Method::least_squares,
                                   fit::Method::lbfgsb};
      options.method = methods[node.as_choice({"auto", "least-squares", "lbfgsb"})];
    } else if (node.key == "loss") {
      using enum march::Loss::Kind;
      constexpr std::array losses{squares, huber, soft_l1, cauchy};
      study.problem.loss.kind = losses[node.as_choice({"squares", "huber", "soft-l1", "cauchy"})];
    } else if (node.key == "loss_scale") {
      study.problem.loss.scale = node.as_positive();
    } else if (node.key == "gap" || node.key == "absolute_gap" || node.key == "time_limit") {
      (node.key == "gap"          ? study.gap
       : node.key == "time_limit" ? study.time_limit
                                  : study.absolute_gap) = node.as_positive();
    } else if (node.key == "starts") {
      options.starts = node.as_count(1);
    } else if (node.key == "seed") {
      options.seed = node.as_count(0);
    } else if (node.key == "max_iterations") {
      options.max_iterations = node.as_count(1);
    } else if (node.key == "segments") {
      study.segments = node.as_count(1);
    } else if (node.key == "profile") {
      options.profile = node.as_boolean();
    } else if (node.key == "confidence") {
      options.confidence = node.as_positive();
      if (options.confidence >= 1) node.fail_type("a fraction below 1, such as 0.95");
    } else if (node.key == "absolute_sigma") {
      options.absolute_sigma = node.as_boolean();
    }
    node.locate([&] { options.validate(); });
  }
}

// Constraints and segments each bring a method of their own.
void require_one_method(const Node& table, const Case& study) {
  const bool constrained = constraints_of(study).any();
  if (constrained && study.fit.method != fit::Method::automatic) {
    table.find("method")->fail("constraints and free times need Ipopt; remove 'method'");
  }
  if (study.segments == 1) return;
  const Node& segments = *table.find("segments");
  const march::Experiment& first = study.problem.experiments[0];
  if (constrained || first.measurements.empty() || !first.final_terms.empty() ||
      study.fit.method == fit::Method::lbfgsb) {
    segments.fail(
        "multiple shooting is least squares on [data], without an [objective], constraints or free "
        "times; remove those, or 'segments'");
  }
}

void read_settings(const Node& root, Case& study) {
  if (const Node* fit = root.find("fit")) {
    read_fit(*fit, study);
    require_one_method(*fit, study);
  }
  if (const Node* output = root.find("output")) {
    output->allow({"interval"});
    if (const Node* interval = output->find("interval")) {
      study.trace_interval = interval->as_positive();
      constexpr double most_rows = 1e7;
      for (const march::Experiment& run : study.problem.experiments) {
        const double rows = run.stop ? (*run.stop - *run.start) / *study.trace_interval : 0;
        if (rows > most_rows) {
          interval->fail(fmt::format(
              "this interval would give a trace of {:.2g} rows; choose a longer one", rows));
        }
      }
    }
  }
  if (const Node* gradient = root.find("gradient")) {
    gradient->allow({"memory_mb"});
    if (const Node* memory = gradient->find("memory_mb")) {
      constexpr double most_mb = 1e9;
      study.problem.adjoint_memory =
          static_cast<std::size_t>(std::min(memory->as_positive(), most_mb) * (1U << 20U));
    }
  }
}

std::size_t threads_per_run(const Node& root, const Workload& workload) {
  const std::size_t threads = thread_count(workload.threads);
  if (!workload.fits) return workload.sweeps ? 1 : threads;
  const Node* fit = root.find("fit");
  const Node* starts = fit != nullptr ? fit->find("starts") : nullptr;
  const std::size_t in_case = starts != nullptr ? starts->as_count(1) : 1;
  return std::max<std::size_t>(threads / (workload.starts > 0 ? workload.starts : in_case), 1);
}

// The measured outputs that the model still lacks: its profiles at given places.
std::vector<std::string> probes_of(const march::Problem& problem,
                                   const std::vector<DerivedOutput>& changes) {
  std::unordered_set<std::string> known;
  for (const DerivedOutput& change : changes) known.insert(change.variable.name);
  for (const march::Variable& output : problem.model->signature().outputs)
    known.insert(output.name);
  std::vector<std::string> probes;
  for (const march::Experiment& experiment : problem.experiments) {
    for (const march::Measurement& measurement : experiment.measurements) {
      if (known.insert(measurement.output).second) probes.push_back(measurement.output);
    }
  }
  return probes;
}

// Files count by their contents, since they may move.
Node without_files(Node node) {
  if (node.key == "file" && node.kind == Node::Kind::text) node.text.clear();
  for (Node& child : node.children) child = without_files(std::move(child));
  return node;
}

}  // namespace

bool Case::has_objective() const {
  return std::ranges::any_of(problem.experiments, [](const march::Experiment& experiment) {
    return !experiment.measurements.empty() || !experiment.final_terms.empty();
  });
}

void check_tables(const Node& root) {
  root.allow({"format", "model", "time", "parameters", "data", "inputs", "controls", "objective",
              "constraints", "fit", "output", "gradient", "sweep", "networks", "train", "bound",
              "prove"});
}

void adapt_models(const Adapter& adapt, LoadedModel& loaded) {
  loaded.model = adapt(loaded.model);
  if (!loaded.refine) return;
  loaded.refine = [refine = loaded.refine, adapt](const std::vector<double>& times) {
    Refinement refinement = refine(times);
    for (auto* model : {&refinement.model, &refinement.held}) {
      if (*model) *model = adapt(*model);
    }
    return refinement;
  };
}

Node read_case(const std::filesystem::path& file, const std::vector<std::string>& overrides,
               const Supplied& supplied) {
  Node root = supplied.model ? Node{.where = {file.string()}, .children = {*supplied.model}}
                             : read_tree(file);
  join_parameter_names(root);
  for (const std::string& assignment : overrides)
    apply_override(root, assignment, supplied.keeps_values);
  join_parameter_names(root);

  // A newer format or another kind of model explains unknown keys, so those come first.
  if (const Node* format = root.find("format"); format && format->as_count(1) > newest_format) {
    format->fail(fmt::format(
        "this case has format {}, but this version of Saltus reads format {}; use a newer Saltus",
        format->number, newest_format));
  }
  return root;
}

Case load_case(const std::filesystem::path& file, const std::vector<std::string>& overrides,
               const Workload& workload, const Supplied& supplied) {
  const Stopwatch stopwatch;
  Node root = read_case(file, overrides, supplied);
  const double seconds = stopwatch.seconds();
  Case study = build_case(std::move(root), file, overrides, workload, supplied);
  study.load_seconds += seconds;
  return study;
}

std::uint64_t identity_of(const Case& study) {
  uLong crc = 0, adler = 1;
  const auto add = [&](std::string_view bytes) {
    const auto* start = reinterpret_cast<const Bytef*>(bytes.data());
    crc = crc32_z(crc, start, bytes.size());
    adler = adler32_z(adler, start, bytes.size());
  };
  add(study.keys);
  add(study.configuration);
  std::string piece(std::size_t{1} << 16, '\0');
  for (const std::filesystem::path& source : study.sources) {
    std::ifstream stream(source, std::ios::binary);
    while (stream.read(piece.data(), std::ssize(piece)).gcount() > 0)
      add({piece.data(), static_cast<std::size_t>(stream.gcount())});
  }
  return std::uint64_t{crc} << 32U | adler;
}

Case build_case(Node root, const std::filesystem::path& file,
                const std::vector<std::string>& overrides, const Workload& workload,
                const Supplied& supplied) {
  const Stopwatch stopwatch;
  Case study;
  if (workload.sweeps || workload.fits) study.keys = plasma::to_json(without_files(root));
  if (root.find("model") == nullptr) check_tables(root);
  Files files(file.parent_path());
  LoadedModel loaded = load_model(root, files, threads_per_run(root, workload), supplied);
  for (const Node& entry : root.entries()) {
    const auto& declared = loaded.model->signature().parameters;
    if (entry.overridden && !entry.is_table() && entry.key != "format" &&
        std::ranges::find(declared, entry.key, &march::Parameter::name) != declared.end()) {
      entry.fail(
          fmt::format("{} is a parameter; write parameters.{}=VALUE", quote(entry.key), entry.key));
    }
  }
  check_tables(root);

  study.file = file;
  study.is_supplied = supplied.own || !supplied.parts.empty() ||
                      supplied.plasma.modules.transport || !supplied.plasma.modules.sources.empty();
  study.threads = thread_count(workload.threads);
  study.ranks = workload.ranks;
  study.problem.model = loaded.model;
  study.overrides = overrides;
  study.warnings = std::move(loaded.warnings);
  const std::vector<DerivedOutput> changes =
      read_experiments(root, files, loaded.markers, study.problem, study.warnings);
  std::vector<std::string> probes = probes_of(study.problem, changes);
  Location where = probes.empty() ? Location{} : root.find("data")->where;
  for (const Node& name : workload.probes) {
    if (!loaded.with_probes || !name.as_text().ends_with(')') ||
        std::ranges::count(probes, name.text) > 0)
      continue;
    probes.push_back(name.text);
    where = name.where;
  }
  if (!probes.empty()) loaded = loaded.with_probes(probes, where);
  study.steering = read_steering(root, study.problem);
  study.adapt = [changes, steering = study.steering](std::shared_ptr<const march::Model> model) {
    if (steering) model = steering->adapt(std::move(model));
    return with_derived_outputs(std::move(model), changes);
  };
  adapt_models(study.adapt, loaded);
  study.problem.model = loaded.model;
  read_all_parameters(root, loaded, study.problem, study.warnings);
  if (study.steering) study.steering->complete(study.problem);
  study.problem.adjoint_memory = loaded.adjoint_memory.value_or(study.problem.adjoint_memory);
  study.flux_module = loaded.flux_module;
  study.markers = std::move(loaded.markers);
  study.view = std::move(loaded.view);
  study.settings = std::move(loaded.settings);
  study.refine = std::move(loaded.refine);
  study.notes = std::move(loaded.notes);
  study.configuration = std::move(loaded.configuration);
  study.stitch = std::move(loaded.stitch);
  for (march::Experiment& experiment : study.problem.experiments) {
    experiment.final_terms = loaded.final_terms;
  }
  read_settings(root, study);
  if (workload.starts > 0) study.fit.starts = workload.starts;
  study.fit.threads = thread_count(workload.threads) / loaded.threads;
  study.sources = files.found();
  study.sources.insert(study.sources.end(), loaded.files.begin(), loaded.files.end());
  read_smoothing(root, loaded.smooth, study);
  study.load_seconds = std::max(0.0, stopwatch.seconds() - loaded.model->compile_seconds());
  return study;
}

void require_output_folder(const Case& study, const std::filesystem::path& folder) {
  for (const std::filesystem::path& source : study.sources) {
    for (const std::string result : {"trace.csv", "trace.nc", "result.json", "controls.csv"}) {
      if (result == "controls.csv" && !(study.steering && study.steering->controls)) continue;
      std::error_code error;
      if (!std::filesystem::equivalent(source, folder / result, error)) continue;
      throw InputError({source.string()},
                       "the case reads this file, and the results would replace it; choose "
                       "another folder with --out");
    }
  }
  report::require_writable(folder);
}

}  // namespace saltus::study
