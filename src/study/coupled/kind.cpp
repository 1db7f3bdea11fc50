// Cases of kind "coupled".
#include <fmt/format.h>

#include <algorithm>

#include "couple/model.hpp"
#include "couple/wiring.hpp"
#include "study/coupled/keys.hpp"
#include "study/coupled/parts.hpp"

namespace saltus::study {
namespace {

using Shared = std::shared_ptr<const march::Model>;

struct Recipe {
  march::Signature heading;
  std::vector<coupled::LoadedPart> parts;
  std::vector<couple::Connection> connections;
  couple::Options options;

  /// A null among `models` leaves that part as it is.
  Shared make(const couple::Options& own, const std::vector<Shared>& models = {}) const {
    std::vector<couple::Part> list;
    list.reserve(parts.size());
    for (std::size_t p = 0; p < parts.size(); ++p) {
      list.push_back(parts[p].part);
      if (p < models.size() && models[p]) list.back().model = models[p];
    }
    return couple::load_under(heading, std::move(list), connections, own);
  }
};

Refinement refine(const Recipe& recipe) {
  constexpr double tight_tolerance = 1e-11, tightest_rtol = 1e-10;
  Refinement whole{.diagnostics = {couple::diagnostics.begin(), couple::diagnostics.end()}};
  std::vector<Shared> finer, quieter;
  for (const auto& [part, loaded] : recipe.parts) {
    const Refinement own = loaded.refine ? loaded.refine({}) : Refinement{};
    finer.push_back(own.model);
    quieter.push_back(own.quieter ? own.model : own.held);
    for (const std::string& name : own.diagnostics)
      whole.diagnostics.push_back(part.name + "." + name);
  }
  couple::Options options = recipe.options;
  if (options.rtol) {
    options.rtol = std::max(*options.rtol / 100, tightest_rtol);
    options.atol /= 100;
    options.step /= 2;
    whole.description = fmt::format("rtol {:g} and finer parts", *options.rtol);
    whole.quieter = true;
    whole.model = recipe.make(options, finer);
    return whole;
  }
  couple::Options tight = options;
  tight.tolerance = std::min(options.tolerance, tight_tolerance);
  tight.max_iterations *= 3;
  whole.held = recipe.make(tight, quieter);
  if (options.step == 0) return whole;
  options.step /= 2;
  try {
    whole.model = recipe.make(options, finer);
    whole.description = fmt::format("macro step {:g} and finer parts", options.step);
  } catch (const InputError&) {
    // A part's whole steps do not fit into half.
    whole.model = recipe.make(recipe.options, finer);
    whole.description = "finer parts";
  }
  return whole;
}

// SSP has no macro step, so the shortest that a unit suggests stands in.
double usual_step(const Node& root, const fmi::ssp::System& system) {
  constexpr double usual_count = 500;
  double step = HUGE_VAL;
  for (const fmi::ssp::Component& component : system.components)
    step = std::min(step, component.package->description().step.value_or(step));
  if (std::isfinite(step)) return step;
  const auto given = [&](const char* key, std::optional<double> own) {
    const Node* time = root.find("time");
    return time != nullptr && time->find(key) != nullptr ? time->find(key)->as_number() : own;
  };
  const double start = given("start", system.start).value_or(0);
  return std::max(given("stop", system.stop).value_or(start) - start, 0.0) / usual_count;
}

void adopt(const coupled::LoadedPart& each, LoadedModel& whole) {
  const auto& [part, loaded] = each;
  for (const auto& [key, value] : loaded.settings) {
    const std::size_t dot = key.find('.');
    whole.settings.push_back(
        {key.starts_with("parameters.") ? "parameters." + part.name + key.substr(dot)
         : key.starts_with("model.")    ? "model.parts." + part.name + key.substr(dot)
                                        : "model.parts." + part.name + "." + key,
         value});
  }
  for (const auto list : {&LoadedModel::notes, &LoadedModel::warnings}) {
    for (const std::string& text : loaded.*list)
      (whole.*list).push_back(fmt::format("in the part '{}', {}", part.name, text));
  }
  for (const std::string& name : loaded.computed) whole.computed.insert(part.name + "." + name);
  whole.files.insert(whole.files.end(), loaded.files.begin(), loaded.files.end());
  whole.threads = std::max(whole.threads, loaded.threads);
  whole.adjoint_memory = std::max(whole.adjoint_memory, loaded.adjoint_memory);
}

}  // namespace

LoadedModel load_coupled(Node& root, Files& files, std::size_t threads, const Supplied& supplied) {
  const Node model = *root.find("model");
  const auto recipe = std::make_shared<Recipe>();
  couple::Options& options = recipe->options = coupled::read_options(root);
  recipe->connections = coupled::read_connections(model);
  fmi::ssp::System system;
  if (const Node* file = model.find("file")) {
    system = fmi::ssp::read_system(files.find(*file));
    recipe->heading = {.name = system.name,
                       .description = system.description,
                       .start = system.start,
                       .stop = system.stop};
    if (options.step == 0 && !options.rtol) options.step = usual_step(root, system);
  } else {
    model.require("parts", "{ a = { file = \"a.mo\" }, b = { file = \"b.fmu\" } }");
  }

  if (const Node* objective = root.find("objective");
      options.rtol && objective && objective->find("integral")) {
    objective->find("integral")
        ->fail(
            "an integral is summed over the macro steps, and time.rtol does not watch it; give "
            "time.step, or "
            "integrate it as a state of a part and name that under 'final'");
  }

  coupled::PartLoader loader{root, files, threads, supplied, recipe->connections};
  if (options.step > 0 && !options.rtol) loader.macro_step = options.step;
  const Node tables = model.find("parts") != nullptr ? *model.find("parts") : Node{};
  for (const fmi::ssp::Component& component : system.components)
    recipe->parts.push_back(loader.load(component, tables.find(component.name)));
  for (const Node& table : tables.entries()) {
    if (std::ranges::count(system.components, table.key, &fmi::ssp::Component::name) == 0)
      recipe->parts.push_back(loader.load(table));
  }
  for (const auto& [part, own] : recipe->parts) {
    for (const march::Variable& output : part.model->signature().outputs) {
      if (output.hidden && output.name.ends_with(')'))
        recipe->heading.outputs.push_back({part.name + "." + output.name});
    }
  }
  for (const auto& [from, to, factor, offset, where] : system.wires)
    recipe->connections.push_back(
        {from, to, factor, offset, march::Hold::linear, {}, 0, {}, where});

  const auto changes = [](const coupled::LoadedPart& each) {
    return !each.part.model->signature().timeless;
  };
  if (options.step == 0 && !options.rtol && std::ranges::any_of(recipe->parts, changes)) {
    blame({root.find("time"), &model})
        .fail(
            "the parts need a macro step at which they meet; set 'step' under [time], or 'rtol' "
            "to have it chosen");
  }
  LoadedModel loaded{.model = model.locate([&] { return recipe->make(options); }),
                     .settings = coupled::settings_of(options),
                     .warnings = system.warnings};
  loaded.refine = [recipe](const std::vector<double>& /*times*/) { return refine(*recipe); };
  for (const coupled::LoadedPart& part : recipe->parts) adopt(part, loaded);
  return loaded;
}

}  // namespace saltus::study
