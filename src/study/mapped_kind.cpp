// Cases whose model a program supplies as maps.
#include <fmt/format.h>

#include "study/model_kind.hpp"

namespace saltus::study {

std::vector<DerivedOutput> read_objective(const Node& root) {
  using enum DerivedOutput::Kind;
  std::vector<DerivedOutput> terms;
  const Node* objective = root.find("objective");
  if (objective == nullptr) return terms;
  objective->allow({"final", "integral"});
  for (const Node& term : objective->entries()) {
    terms.push_back({{.name = term.path, .hidden = true},
                     term.as_text(),
                     term.key == "integral" ? integral : value,
                     term.where});
  }
  return terms;
}

LoadedModel load_mapped(const Node& root, const march::Signature& signature,
                        march::MappedOptions options, const std::vector<DerivedOutput>& terms) {
  if (const Node* time = root.find("time")) {
    time->allow({"start", "stop", "step"});
    if (const Node* step = time->find("step")) options.steps.step = step->as_positive();
  }
  const auto make = [=](double step) {
    march::MappedOptions own = options;
    own.steps.step = step;
    return with_derived_outputs(march::mapped_model(signature, std::move(own)), terms);
  };
  const double step = options.steps.step;
  LoadedModel loaded{.model = make(step), .settings = {{"time.step", step}}};
  for (const DerivedOutput& term : terms) loaded.final_terms.push_back(term.variable.name);
  loaded.refine = [make, step,
                   is_discrete = options.steps.whole_steps](const std::vector<double>& /*times*/) {
    if (is_discrete) return Refinement{.held = make(step)};
    return Refinement{.model = make(step / 2),
                      .description = fmt::format("step {:g}", step / 2),
                      .held = make(step)};
  };
  return loaded;
}

}  // namespace saltus::study
