#include "study/modelica_source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "base/text_file.hpp"
#include "base/words.hpp"
#include "modelica/library/flatten.hpp"
#include "modelica/read.hpp"

namespace saltus::study {
namespace {

modelica::ChangedParameter change_of(const Node& entry) {
  modelica::ChangedParameter change{entry.key, entry.where};
  if (entry.is_number() || entry.kind == Node::Kind::boolean) change.value = entry.number;
  if (entry.kind == Node::Kind::text) change.text = entry.text;
  return change;
}

// A parameter has one value if [parameters] or every experiment gives it, and none gives another.
std::vector<modelica::ChangedParameter> changed_parameters(const Node& root) {
  std::vector<const Node*> owners = {&root};
  if (const Node* data = root.find("data"); data != nullptr && data->kind == Node::Kind::list) {
    for (const Node& experiment : data->children) owners.push_back(&experiment);
  } else if (data != nullptr) {
    owners.push_back(data);
  }
  struct Mentions {
    std::size_t place = 0, in_experiments = 0;
    bool is_shared = false, differ = false;
  };
  std::unordered_map<std::string, Mentions> mentions;
  std::vector<modelica::ChangedParameter> changed;
  for (const Node* owner : owners) {
    const Node* table = owner->is_table() ? owner->find("parameters") : nullptr;
    if (table == nullptr) continue;
    for (const Node& entry : table->entries()) {
      const modelica::ChangedParameter change = change_of(entry);
      Mentions& own = mentions.try_emplace(entry.key, Mentions{changed.size()}).first->second;
      if (own.place == changed.size()) changed.push_back(change);
      own.differ |=
          changed[own.place].value != change.value || changed[own.place].text != change.text;
      own.is_shared |= owner == &root;
      own.in_experiments += owner == &root ? 0 : 1;
    }
  }
  for (modelica::ChangedParameter& change : changed) {
    const Mentions& own = mentions.at(change.name);
    const auto all = mentions.find(change.name.substr(0, change.name.rfind('[')) + "[*]");
    const bool is_overruled =
        all != mentions.end() && all->first != change.name && all->second.in_experiments > 0;
    if (own.differ || is_overruled || (!own.is_shared && own.in_experiments + 1 < owners.size())) {
      change = {change.name, change.where};
    }
  }
  return changed;
}

std::vector<std::filesystem::path> read_libraries(const Node& model, const Files& files) {
  std::vector<std::filesystem::path> paths;
  const Node* libraries = model.find("libraries");
  if (libraries == nullptr) return paths;
  if (libraries->kind != Node::Kind::list) libraries->fail_type("a list such as [\"FOLDER\"]");
  for (const Node& library : libraries->children) {
    paths.push_back(files.folder() / library.as_text());
    if (std::error_code error; !std::filesystem::exists(paths.back(), error)) {
      library.fail(fmt::format("there is no library '{}'; paths start from the folder of the case",
                               paths.back().string()));
    }
  }
  return paths;
}

}  // namespace

modelica::FlatModel ModelicaSource::read(modelica::Dealings& dealings) const {
  dealings = {options.changed, options.folders, dealings.explains};
  return modelica::read_model(text, file, options.extra_outputs, dealings);
}

ModelicaSource open_modelica(const Node& root, Files& files, modelica::Options options,
                             const std::function<std::string(const ModelicaSource&)>& use) {
  const Node& model = *root.find("model");
  model.allow({"kind", "file", "name", "libraries", "smoothing"});
  const Node* name = model.find("name");
  ModelicaSource source{.options = std::move(options)};
  source.options.changed = changed_parameters(root);
  source.options.folders = {files.folder()};
  if (name == nullptr || model.find("file") != nullptr) {
    const std::filesystem::path file = files.find(model.require("file", "\"model.mo\""));
    source.file = file.string();
    source.options.folders.push_back(file.parent_path());
  }
  const modelica::Hierarchy hierarchy{name != nullptr ? name->as_text() : "", source.file,
                                      read_libraries(model, files), source.options.changed};

  // A flat file needs no OpenModelica, so that is asked only where reading fails for want of it.
  Location where = name != nullptr ? name->where : model.where;
  std::string cause, found;
  if (!source.file.empty()) {
    source.text = read_text_file(source.file);
    try {
      found = use(source);
    } catch (const InputError& error) {
      if (hierarchy.libraries.empty() && !modelica::is_hierarchical(source.text)) throw;
      where = error.where();
      cause = error.message().substr(0, error.message().find(';')) + ", and ";
    }
  }
  if (!found.empty()) {
    if (name == nullptr || name->text == found || name->text.ends_with("." + found)) return source;
    name->fail(fmt::format("{} holds the model {}, not {}; correct or remove 'name'", source.file,
                           quote(found), quote(name->text)));
  }
  modelica::FlatFile flat;
  try {
    flat = modelica::flatten_to_text(hierarchy);
    source.file = flat.file.string();
    source.text = flat.text;
    source.is_flattened = true;
    use(source);
  } catch (const InputError& error) {
    if (error.where().file.empty()) throw InputError(where, cause + error.message());
    throw modelica::with_origin(error, flat);
  }
  return source;
}

}  // namespace saltus::study
