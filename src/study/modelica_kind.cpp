// Cases of kind "modelica".
#include <fmt/format.h>

#include <algorithm>

#include "base/text_file.hpp"
#include "base/words.hpp"
#include "modelica/library/flatten.hpp"
#include "saltus/modelica/load.hpp"
#include "study/constraints.hpp"
#include "study/model_kind.hpp"

namespace saltus::study {
namespace {

ode::Options read_time(const Node& time) {
  time.allow({"start", "stop", "rtol", "atol", "step", "scheme", "max_step", "max_steps"});
  const Node* step = time.find("step");
  const Node* rtol = time.find("rtol");
  const Node* atol = time.find("atol");
  const Node* max_step = time.find("max_step");
  for (const Node** adaptive : {&rtol, &atol, &max_step}) choose_steps(step, *adaptive);

  // Validating after each key shows which one is at fault.
  ode::Options options;
  const auto read = [&](const Node* node, const auto& assign) {
    if (node == nullptr) return;
    node->locate([&] {
      assign();
      options.validate();
    });
  };
  read(rtol, [&] {
    options.rtol = rtol->as_positive();
    options.atol = options.rtol / 100;
  });
  read(atol, [&] { options.atol = atol->as_positive(); });
  read(step, [&] { options.step = step->as_positive(); });
  read(max_step, [&] { options.max_step = max_step->as_positive(); });
  const Node* max_steps = time.find("max_steps");
  read(max_steps, [&] { options.max_steps = max_steps->as_count(1); });
  const Node* scheme = time.find("scheme");
  read(scheme, [&] { options.scheme = ode::parse_scheme(scheme->as_text()); });
  return options;
}

std::vector<report::Setting> settings_of(const ode::Options& time) {
  std::vector<report::Setting> settings{{"time.scheme", std::string(ode::to_string(time.scheme))}};
  if (time.step) {
    settings.push_back({"time.step", *time.step});
  } else {
    settings.push_back({"time.rtol", time.rtol});
    settings.push_back({"time.atol", time.atol});
  }
  if (time.max_step) settings.push_back({"time.max_step", *time.max_step});
  return settings;
}

Refinement refine(const std::string& text, modelica::Options options, const std::string& file) {
  constexpr double loosest_reference = 1e-8;
  constexpr double tightest = 1e-13;
  Refinement refinement;
  ode::Options& time = options.time;
  if (time.step) {
    *time.step /= 2;
    refinement.description = fmt::format("step {:g}", *time.step);
  } else {
    // Near round-off nothing is tighter, and a looser run bounds the error from above.
    refinement.quieter = time.rtol > 2 * tightest;
    const double rtol = refinement.quieter
                            ? std::clamp(time.rtol / 100, tightest, loosest_reference)
                            : time.rtol * 10;
    time.atol *= rtol / time.rtol;
    time.rtol = rtol;
    refinement.description = fmt::format("rtol {:g}", rtol);
  }
  time.max_steps = std::max({time.max_steps, 2 * time.max_steps, ode::Options{}.max_steps});
  refinement.model = modelica::load_text(text, options, file);
  return refinement;
}

std::vector<modelica::ChangedParameter> changed_parameters(const Node& root) {
  std::vector<const Node*> owners = {&root};
  if (const Node* data = root.find("data"); data != nullptr && data->kind == Node::Kind::list) {
    for (const Node& experiment : data->children) owners.push_back(&experiment);
  } else if (data != nullptr) {
    owners.push_back(data);
  }
  std::vector<modelica::ChangedParameter> changed;
  for (const Node* owner : owners) {
    const Node* table = owner->is_table() ? owner->find("parameters") : nullptr;
    if (table == nullptr) continue;
    for (const Node& entry : table->entries()) changed.push_back({entry.key, entry.where});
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

LoadedModel load_modelica(const Node& root, Files& files) {
  const Node& model = *root.find("model");
  model.allow({"kind", "file", "name", "libraries"});
  const Node* name = model.find("name");
  std::string file;
  if (name == nullptr || model.find("file") != nullptr) {
    file = files.find(model.require("file", "\"model.mo\"")).string();
  }

  LoadedModel loaded;
  modelica::Options options;
  if (const Node* time = root.find("time")) options.time = read_time(*time);
  if (const Node* objective = root.find("objective")) {
    objective->allow({"final", "integral"});
    for (const Node& term : objective->entries()) {
      options.extra_outputs.push_back(
          {term.path, term.as_text(), term.key == "integral", term.where});
      loaded.final_terms.push_back(term.path);
    }
  }
  for (const DerivedOutput& side : constraint_outputs(root)) {
    options.extra_outputs.push_back({side.variable.name, side.expression, false, side.where});
  }

  options.changed = changed_parameters(root);

  // A flat file needs no OpenModelica, so that is asked only where reading fails for want of it.
  const modelica::Hierarchy hierarchy{name != nullptr ? name->as_text() : "", file,
                                      read_libraries(model, files)};
  std::string text;
  Location where = name != nullptr ? name->where : model.where;
  std::string cause;
  if (!file.empty()) {
    text = read_text_file(file);
    try {
      loaded.model = modelica::load_text(text, options, file);
    } catch (const InputError& error) {
      if (hierarchy.libraries.empty() && !modelica::is_hierarchical(text)) throw;
      where = error.where();
      cause = error.message().substr(0, error.message().find(';')) + ", and ";
    }
  }
  if (loaded.model == nullptr) {
    try {
      file = modelica::flatten(hierarchy).string();
    } catch (const InputError& error) {
      if (!error.where().file.empty()) throw;
      throw InputError(where, cause + error.message());
    }
    text = read_text_file(file);
    loaded.model = modelica::load_text(text, options, file);
  } else if (const std::string& found = loaded.model->signature().name;
             name != nullptr && name->as_text() != found &&
             !name->text.ends_with(fmt::format(".{}", found))) {
    name->fail(fmt::format("{} holds the model {}, not {}; correct or remove 'name'", file,
                           quote(found), quote(name->text)));
  }
  const march::Signature& signature = loaded.model->signature();
  if (!signature.timeless) {
    loaded.settings = settings_of(options.time);
    loaded.refine = [text = std::move(text), options, file](const std::vector<double>& /*times*/) {
      return refine(text, options, file);
    };
  }
  return loaded;
}

}  // namespace saltus::study
