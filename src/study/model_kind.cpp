#include "study/model_kind.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/words.hpp"
#include "study/case.hpp"
#include "study/fmu_kind.hpp"
#include "study/scenario.hpp"
#include "study/surrogates/load.hpp"
#include "study/surrogates/networks.hpp"

namespace saltus::study {
namespace {

struct Kind {
  std::string_view name;
  std::string_view extension;
};

constexpr std::array<Kind, 6> kinds{{{"modelica", ".mo"},
                                     {"fmu", ".fmu"},
                                     {"coupled", ".ssp"},
                                     {"plasma", ""},
                                     {"solid", ""},
                                     {"surrogate", ".surrogate"}}};

const Kind* kind_of(const std::filesystem::path& file) {
  const std::string extension = fold(file.extension().string());
  if (extension == ".onnx") return &kinds.back();
  const auto* found = std::ranges::find(kinds, extension, &Kind::extension);
  return extension.empty() || found == kinds.end() ? nullptr : found;
}

bool is_scenario_file(const std::filesystem::path& file) {
  const std::string extension = fold(file.extension().string());
  return extension == ".py" || extension == ".json";
}

bool holds_scenario(const Node& model) {
  const Node* file = model.find("file");
  if (file != nullptr) return is_scenario_file(file->as_text());
  return model.find("config") != nullptr ||
         std::ranges::any_of(model.children, is_scenario_section, &Node::key);
}

bool has_inputs(const Node& owner) {
  return std::ranges::any_of(owner.children, [&](const Node& child) {
    return child.key == "inputs" || child.key == "controls" ||
           ((child.key == "data" || owner.kind == Node::Kind::list) && has_inputs(child));
  });
}

LoadedModel with_objective(const Node& root, LoadedModel loaded) {
  const std::vector<DerivedOutput> terms = read_objective(root);
  for (const DerivedOutput& term : terms) loaded.final_terms.push_back(term.variable.name);
  adapt_models([terms](auto model) { return with_derived_outputs(std::move(model), terms); },
               loaded);
  return loaded;
}

}  // namespace

std::filesystem::path Files::find(const Node& name) {
  std::string text = name.as_text();
  std::error_code error;
  // A case written on Windows may part folders with backslashes.
  if (!std::filesystem::exists(folder_ / text, error)) std::ranges::replace(text, '\\', '/');
  std::filesystem::path path = folder_ / text;
  if (std::filesystem::is_directory(path, error)) {
    name.fail(fmt::format("'{}' is a folder; name a file", path.string()));
  }
  if (!std::filesystem::exists(path, error)) {
    name.fail(fmt::format("there is no file '{}'; paths start from the folder of the case",
                          path.string()));
  }
  found_.push_back(path);
  return path;
}

std::optional<std::string> model_file_key(const std::filesystem::path& file) {
  if (kind_of(file) != nullptr) return "file";
  if (is_scenario_file(file)) return "config";
  return std::nullopt;
}

// A file's extension is in lower case, and a class begins with a capital.
bool is_class_name(const std::filesystem::path& word) {
  const std::string last = word.extension().string();
  std::error_code error;
  return !word.has_parent_path() && last.size() > 1 && last[1] >= 'A' && last[1] <= 'Z' &&
         fold(last) != ".toml" && !model_file_key(word) && !std::filesystem::exists(word, error);
}

// --set cannot remove a key, so it replaces the file's choice.
void choose_steps(const Node*& step, const Node*& adaptive) {
  if (step == nullptr || adaptive == nullptr) return;
  if (step->overridden == adaptive->overridden) {
    step->fail(fmt::format("'step' asks for fixed steps and '{}' for adaptive ones; remove one",
                           adaptive->key));
  }
  (step->overridden ? adaptive : step) = nullptr;
}

std::string_view kind_of_model(const Node& root) {
  const Node* model = root.find("model");
  if (model == nullptr) {
    root.fail(
        "the case names no model; add a table [model] with file = \"NAME.mo\", with "
        "config = \"NAME.json\" for a plasma, or with mesh = \"NAME.msh\" for a solid");
  }
  const Node* name = model->find("kind");
  const Node* file = model->find("file");
  const Kind* kind = file != nullptr ? kind_of(file->as_text()) : nullptr;
  if (name != nullptr) {
    std::vector<std::string> names;
    names.reserve(kinds.size());
    for (const Kind& each : kinds) names.emplace_back(each.name);
    kind = &kinds[name->as_choice(names)];
  }
  if (kind == nullptr && model->find("mesh") != nullptr) return "solid";
  if (kind == nullptr && holds_scenario(*model)) return "plasma";
  if (kind == nullptr && model->find("parts") != nullptr) return "coupled";
  return (kind != nullptr ? kind : kinds.data())->name;
}

LoadedModel load_model(Node& root, Files& files, std::size_t threads, const Supplied& supplied) {
  const Node* table = root.find("model");
  if (table != nullptr && table->is_table() && table->find("surrogate") != nullptr)
    return load_with_surrogate(root, files, threads, supplied);
  const std::string_view kind = supplied.own ? "own" : kind_of_model(root);
  if (const Node* networks = root.find("networks");
      networks && kind != "modelica" && kind != "plasma")
    networks->fail("only a Modelica model or a plasma can have networks as terms; remove them");
  if (supplied.own) return supplied.own(root);
  const plasma::Modules& modules = supplied.plasma.modules;
  if (modules.transport || !modules.sources.empty()) {
    const Node& model = *root.find("model");
    if (kind != "plasma" || model.find("driver") != nullptr) {
      model.fail("modules belong to Saltus's own plasma model, and this is another; remove them");
    }
  }
  if (kind == "fmu")
    return with_objective(root, load_fmu(root, files, {.holds_inputs = !has_inputs(root)}));
  if (kind == "coupled") return with_objective(root, load_coupled(root, files, threads, supplied));
  if (kind == "solid") return load_solid(root, files, threads);
  if (kind == "surrogate") return with_objective(root, load_bare_surrogate(root, files, false));
  std::vector<std::string> notes;
  const std::vector<NetworkTerm> terms = read_networks(root, files, supplied, notes);
  Supplied with_sources = supplied;
  if (kind == "plasma") add_as_sources(terms, with_sources.plasma);
  LoadedModel loaded =
      kind == "plasma" ? load_plasma(root, files, with_sources) : load_modelica(root, files);
  if (kind == "modelica") add_to_equations(terms, loaded);
  loaded.notes.insert(loaded.notes.end(), notes.begin(), notes.end());
  return loaded;
}

}  // namespace saltus::study
