#include "study/fmu_kind.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace saltus::study {
namespace {

void take_texts(Node& root, const fmi::Description& unit, fmi::Options& options) {
  const auto table = std::ranges::find(root.children, "parameters", &Node::key);
  if (table == root.children.end()) return;
  std::erase_if(table->children, [&](const Node& entry) {
    const auto found = std::ranges::find(unit.variables, entry.key, &fmi::Variable::name);
    if (found == unit.variables.end() || found->type != fmi::Type::string) return false;
    options.texts[entry.key] = entry.as_text();
    return true;
  });
}

// An exchanged model has its error from our solver. The other kind may have it from its steps too.
Refinement refine(const std::shared_ptr<const fmi::Package>& package, const fmi::Loaded& loaded) {
  constexpr double tightest = 1e-12;
  fmi::Options options = loaded.options;
  Refinement refinement;
  double split = 1;
  if (options.rtol) {
    options.rtol = std::max(*options.rtol / 100, std::min(*options.rtol, tightest));
    refinement.description = fmt::format("rtol {:g}", *options.rtol);
  }
  if (options.interface == fmi::Interface::model_exchange) {
    refinement.quieter = true;
  } else {
    refinement.held = loaded.model;
    if (package->description().co_simulation->variable_step) {
      split = 2;
      refinement.description += options.rtol ? " and halved steps" : "halved steps";
    }
  }
  if (!refinement.description.empty())
    refinement.model = load_package(package, options, split).model;
  return refinement;
}

}  // namespace

LoadedModel load_unit(Node& root, const std::shared_ptr<const fmi::Package>& package,
                      fmi::Options options) {
  const Node& model = *root.find("model");
  if (const Node* interface = model.find("interface")) {
    using enum fmi::Interface;
    constexpr std::array interfaces{automatic, co_simulation, model_exchange};
    options.interface =
        interfaces[interface->as_choice({"auto", "co-simulation", "model-exchange"})];
  }
  if (const Node* derivatives = model.find("derivatives"))
    options.differences = derivatives->as_choice({"auto", "differences"}) == 1;
  if (const Node* time = root.find("time")) {
    time->allow({"start", "stop", "step", "rtol"});
    if (const Node* step = time->find("step")) options.step = step->as_positive();
    if (const Node* rtol = time->find("rtol")) {
      options.rtol = rtol->as_positive();
      if (rtol->number >= 1) rtol->fail_type("a fraction such as 1e-6");
    }
  }
  take_texts(root, package->description(), options);
  const fmi::Loaded loaded = model.locate([&] { return load_package(package, options); });
  LoadedModel result{.model = loaded.model, .warnings = loaded.warnings};
  const bool is_exchange = loaded.options.interface == fmi::Interface::model_exchange;
  result.settings.push_back({"model.interface", is_exchange ? "model-exchange" : "co-simulation"});
  if (loaded.options.step) result.settings.push_back({"time.step", *loaded.options.step});
  if (loaded.options.rtol) result.settings.push_back({"time.rtol", *loaded.options.rtol});
  for (const auto& [name, text] : options.texts)
    result.settings.push_back({"parameters." + name, text});
  result.refine = [package, loaded](const std::vector<double>& /*times*/) {
    return refine(package, loaded);
  };
  return result;
}

LoadedModel load_fmu(Node& root, Files& files, const fmi::Options& options) {
  const Node& model = *root.find("model");
  model.allow({"kind", "file", "interface", "derivatives"});
  const std::filesystem::path file = files.find(model.require("file", "\"model.fmu\""));
  const auto package = std::make_shared<const fmi::Package>(file, file.string());
  LoadedModel loaded = load_unit(root, package, options);
  if (options.holds_inputs &&
      std::ranges::count(package->description().variables, fmi::Causality::input,
                         &fmi::Variable::causality) > 0) {
    loaded.notes.emplace_back(
        "the unit's inputs keep their start values; change those under [parameters], or add "
        "[inputs]");
  }
  return loaded;
}

}  // namespace saltus::study
