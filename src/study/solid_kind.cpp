// Cases of kind "solid".
#include <fmt/format.h>

#include <algorithm>

#include "solid/model.hpp"
#include "study/derived_outputs.hpp"
#include "study/model_kind.hpp"
#include "study/solid_description.hpp"
#include "study/solid_view.hpp"

namespace saltus::study {
namespace {

using solid::Scheme;

constexpr double tight_tolerance = 1e-11;

struct Recipe {
  solid::Description description;
  solid::Loaded loaded;
  std::vector<DerivedOutput> terms;

  // The steps move with release_time, so integrals get a spacing of their own.
  std::shared_ptr<const march::Model> model(double step, double tolerance) const {
    return with_derived_outputs(loaded.with_steps(step, tolerance), terms, step);
  }
};

std::vector<DerivedOutput> read_terms(const Node& root, const solid::Description& description) {
  using enum DerivedOutput::Kind;
  std::vector<DerivedOutput> terms = read_objective(root);
  for (const DerivedOutput& term : terms) {
    if (term.kind != integral || description.scheme != Scheme::equilibrium) continue;
    throw InputError(term.where,
                     "a static case has no time to integrate over; use 'final', or add [time]");
  }
  const Node* weight = root.find("model")->find("smoothness");
  if (weight == nullptr || weight->as_number() == 0) return terms;
  if (weight->number < 0) weight->fail_type("0 or more");
  if (description.per_element.empty()) {
    weight->fail("there are no factors to smooth; add a line such as per_element = [\"E\"]");
  }
  // Every experiment adds the term, and it is to count once.
  const Node* data = root.find("data");
  const std::size_t experiments = data && !data->is_table() ? data->children.size() : 1;
  terms.push_back({{.name = "objective.smoothness", .hidden = true},
                   fmt::format("{} * roughness / {}", weight->number, experiments),
                   value,
                   weight->where});
  return terms;
}

std::vector<report::Setting> settings_of(const solid::Description& description) {
  std::vector<report::Setting> settings{
      {"model.material", description.material.name},
      {"model.order", std::uint64_t{description.order}},
      {"model.formulation", description.plain ? "displacement" : "mixed"},
      {"model.mass", description.lumped_mass ? "lumped" : "consistent"},
      {"time.scheme", name_of(description.scheme)}};
  if (description.step > 0) settings.push_back({"time.step", description.step});
  if (description.scheme == Scheme::generalised_alpha) {
    settings.push_back({"time.spectral_radius", description.spectral_radius});
  }
  settings.push_back({"time.tolerance", description.tolerance});
  return settings;
}

Refinement refine(const Recipe& recipe) {
  const double step = recipe.description.step;
  const double tolerance = recipe.description.tolerance;
  Refinement refinement;
  refinement.held = recipe.model(step, std::min(tolerance, tight_tolerance));
  if (step > 0) {
    refinement.model = recipe.model(step / 2, tolerance);
    refinement.description = fmt::format("step {:g}", step / 2);
  }
  return refinement;
}

}  // namespace

LoadedModel load_solid(const Node& root, Files& files, std::size_t threads) {
  const auto recipe = std::make_shared<Recipe>(Recipe{read_description(root, files)});
  solid::Description& description = recipe->description;
  description.threads = threads;
  recipe->terms = read_terms(root, description);
  recipe->loaded = root.find("model")->locate([&] { return solid::load_solid(description); });
  const solid::Body& body = *recipe->loaded.body;

  LoadedModel result;
  result.model = recipe->model(description.step, description.tolerance);
  for (const DerivedOutput& term : recipe->terms) result.final_terms.push_back(term.variable.name);
  result.settings = settings_of(description);
  result.refine = [recipe](const std::vector<double>& /*times*/) { return refine(*recipe); };
  for (const std::string& warning : body.warnings) {
    const bool of_file =
        !body.mesh.file.empty() && std::ranges::count(body.mesh.notes, warning) > 0;
    result.warnings.push_back(of_file ? body.mesh.file + ": " + warning : warning);
  }
  result.files = body.mesh.sources;
  result.threads = threads;
  result.adjoint_memory = std::size_t{1} << 30;
  result.view = [recipe](const report::Result& found) {
    return view_of(recipe->description, *recipe->loaded.body, found);
  };

  for (const solid::Probe& probe : body.probes) {
    if (!probe.reads_reaction && !probe.variable.hidden)
      result.markers.places[probe.variable.name] = probe.offset;
  }
  result.markers.extent = body.extent;
  result.markers.is_held = std::ranges::any_of(description.clamps, [](const solid::Clamp& clamp) {
    return std::ranges::count(clamp.components, true) == 3;
  });
  result.markers.are_reference =
      description.scheme == Scheme::equilibrium ||
      (description.scheme != Scheme::quasi_static && !description.starts_in_equilibrium);
  return result;
}

}  // namespace saltus::study
