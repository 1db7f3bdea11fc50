// Cases of kind "plasma".
#include <fmt/format.h>

#include "base/words.hpp"
#include "plasma/config/read.hpp"
#include "plasma/model.hpp"
#include "plasma/solver/stepper.hpp"
#include "study/constraints.hpp"
#include "study/model_kind.hpp"
#include "study/scenario.hpp"

namespace saltus::study {
namespace {

constexpr double tightest_rtol = 1e-10;
constexpr double loosest_rtol = 0.1;

struct Recipe {
  std::shared_ptr<const Scenario> scenario;
  plasma::Options options;
  std::optional<double> step;
  std::vector<std::string> final_terms;

  plasma::Loaded load() const {
    return plasma::load_tree(scenario->configuration, scenario->folder, options);
  }
};

void read_time(const Node& time, Recipe& recipe) {
  time.allow({"start", "stop", "step", "rtol"});
  const Node* step = time.find("step");
  const Node* rtol = time.find("rtol");
  choose_steps(step, rtol);
  if (step != nullptr) recipe.step = step->as_positive();
  if (rtol == nullptr) return;
  recipe.options.rtol = rtol->as_positive();
  if (rtol->number < tightest_rtol || rtol->number > loosest_rtol) {
    rtol->fail_type(fmt::format("between {} and {}", tightest_rtol, loosest_rtol));
  }
}

void refuse_misplaced(const Node& root) {
  for (const Node& entry : root.entries()) {
    if (!is_scenario_section(entry.key)) continue;
    entry.fail(fmt::format("{} belongs to the model; write model.{}", quote(entry.key), entry.key));
  }
  if (const Node* file = root.find("model")->find("file")) {
    file->fail("a plasma model names its file with the key 'config'; rename 'file'");
  }
}

Refinement refine(Recipe recipe, const plasma::Loaded& loaded, const std::vector<double>& times) {
  Refinement refinement;
  refinement.held = loaded.with_steps({.times = times, .tight = true});
  refinement.profiles = {"T_e", "T_i", "n_e"};
  refinement.diagnostics.assign(plasma::solver_outputs.begin(), plasma::solver_outputs.end());
  for (const march::Variable& output : loaded.model->signature().outputs) {
    if (output.name.starts_with("ok_")) refinement.diagnostics.push_back(output.name);
  }
  if (recipe.options.rtol) {
    *recipe.options.rtol /= 10;
    refinement.model = recipe.load().model;
    refinement.description = fmt::format("rtol {:g}", *recipe.options.rtol);
  } else {
    refinement.model = loaded.with_steps({.times = times, .split = 2});
    refinement.description = "halved steps";
  }
  return refinement;
}

LoadedModel load(const Recipe& recipe) {
  const plasma::Loaded loaded = recipe.load();
  LoadedModel result;
  result.model = recipe.step ? loaded.with_steps({.fixed = recipe.step}) : loaded.model;
  result.final_terms = recipe.final_terms;
  if (recipe.step) {
    result.settings.push_back({"time.step", *recipe.step});
  } else if (recipe.options.rtol) {
    result.settings.push_back({"time.rtol", *recipe.options.rtol});
  } else {
    result.settings.push_back({"time.steps", loaded.steps});
  }
  for (std::size_t i = 0; i < loaded.notes.size(); ++i) {
    result.settings.push_back({fmt::format("note.{}", i + 1), loaded.notes[i]});
  }
  result.notes = loaded.notes;
  result.warnings = loaded.warnings;
  result.files = loaded.files;
  result.flux_module = loaded.flux_module;
  result.stitch = loaded.stitch;
  result.configuration = plasma::to_json(recipe.scenario->configuration);
  result.refine = [recipe, loaded](const std::vector<double>& times) {
    return refine(recipe, loaded, times);
  };
  result.with_probes = [recipe](const std::vector<std::string>& names, const Location& where) {
    Recipe probed = recipe;
    for (const std::string& name : names) {
      probed.options.extra_outputs.push_back({name, name, false, where});
    }
    return load(probed);
  };
  return result;
}

}  // namespace

LoadedModel load_plasma(const Node& root, Files& files, const Supplied& supplied) {
  refuse_misplaced(root);
  if (const Node* driver = root.find("model")->find("driver");
      driver != nullptr && driver->as_choice({"saltus", "torax"}) == 1) {
    if (root.find("networks") != nullptr)
      driver->fail("TORAX's own step cannot have networks; remove one of them");
    if (!supplied.torax)
      driver->fail(
          "TORAX's own step runs in Python; install Saltus with pip beside TORAX, and use that "
          "'saltus' command");
    return driver->locate(
        [&] { return supplied.torax(root, read_scenario(*root.find("model"), files)); });
  }
  Recipe recipe{.options = supplied.plasma};
  if (const Node* time = root.find("time")) read_time(*time, recipe);
  for (const DerivedOutput& term : read_objective(root)) {
    recipe.options.extra_outputs.push_back({term.variable.name, term.expression,
                                            term.kind == DerivedOutput::Kind::integral,
                                            term.where});
    recipe.final_terms.push_back(term.variable.name);
  }
  for (const DerivedOutput& side : constraint_outputs(root)) {
    recipe.options.extra_outputs.push_back(
        {side.variable.name, side.expression, false, side.where});
  }
  recipe.scenario = std::make_shared<Scenario>(read_scenario(*root.find("model"), files));
  return recipe.scenario->configuration.locate([&] { return load(recipe); });
}

}  // namespace saltus::study
