// Cases of kind "modelica".
#include <fmt/format.h>

#include <algorithm>

#include "modelica/lower.hpp"
#include "modelica/smoothing.hpp"
#include "study/constraints.hpp"
#include "study/modelica_source.hpp"
#include "study/smoothing.hpp"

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

Refinement refine(ode::System system, ode::Options time) {
  constexpr double loosest_reference = 1e-8;
  constexpr double tightest = 1e-13;
  Refinement refinement;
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
  refinement.model = ode::make_model(std::move(system), time);
  return refinement;
}

LoadedModel load_smoothed(const ModelicaSource& source, double width, const PilotRun& run) {
  const ode::Options time = source.options.time;
  modelica::Dealings dealings;
  const auto smoothed = std::make_shared<const modelica::Smoothed>(modelica::smooth(
      source.read(dealings), width,
      [&](ode::System system) { return run(ode::make_model(std::move(system), time)); }));
  LoadedModel loaded{.model = ode::make_model(smoothed->system, time)};
  loaded.refine = [smoothed, time](const std::vector<double>& /*times*/) {
    return refine(smoothed->system, time);
  };
  loaded.warnings = describe_smoothing(width, smoothed->count, smoothed->exact);
  return loaded;
}

// Takes the entries that are now part of the model out of the case, and lists them as settings.
void remove_built_in(Node& owner, const std::unordered_set<std::string>& names,
                     LoadedModel& loaded) {
  const std::vector<march::Parameter>& left = loaded.model->signature().parameters;
  const auto is_spent = [&](const Node& entry) {
    if (!names.contains(entry.key)) return false;
    const std::string key = "parameters." + entry.key;
    if (std::ranges::find(loaded.settings, key, &report::Setting::key) == loaded.settings.end()) {
      loaded.settings.push_back({key, entry.number});
      if (entry.kind == Node::Kind::text) loaded.settings.back().value = entry.text;
    }
    const std::string stem = entry.key.substr(0, entry.key.size() - 2);
    return !entry.key.ends_with("[*]") || std::ranges::none_of(left, [&](const auto& parameter) {
      return parameter.name.starts_with(stem);
    });
  };
  for (Node& child : owner.children) {
    if (child.key == "parameters") {
      std::erase_if(child.children, is_spent);
    } else if (child.key == "data" || owner.kind == Node::Kind::list) {
      remove_built_in(child, names, loaded);
    }
  }
}

}  // namespace

LoadedModel load_modelica(Node& root, Files& files) {
  LoadedModel loaded;
  modelica::Options options;
  if (const Node* time = root.find("time")) options.time = read_time(*time);
  for (const DerivedOutput& term : read_objective(root)) {
    options.extra_outputs.push_back({term.variable.name, term.expression,
                                     term.kind == DerivedOutput::Kind::integral, term.where});
    loaded.final_terms.push_back(term.variable.name);
  }
  for (const DerivedOutput& side : constraint_outputs(root)) {
    options.extra_outputs.push_back({side.variable.name, side.expression, false, side.where});
  }

  modelica::Dealings dealings;
  const auto source = std::make_shared<const ModelicaSource>(
      open_modelica(root, files, options, [&](const ModelicaSource& each) {
        ode::System system = modelica::lower(each.read(dealings));
        std::vector<bool> is_bound;
        is_bound.reserve(system.parameters.size());
        for (const auto& parameter : system.parameters) is_bound.push_back(!!parameter.binding);
        loaded.model = ode::make_model(std::move(system), options.time);
        const march::Signature& model = loaded.model->signature();
        for (std::size_t i = 0; i < is_bound.size(); ++i) {
          const march::Parameter& parameter = model.parameters[i];
          if (is_bound[i] && !parameter.value) loaded.computed.insert(parameter.name);
        }
        return model.name;
      }));
  loaded.files = dealings.files;
  loaded.source = source;
  loaded.smooth = [source](double width, const PilotRun& run) {
    return load_smoothed(*source, width, run);
  };
  if (!loaded.model->signature().timeless) {
    loaded.settings = settings_of(options.time);
    loaded.refine = [source](const std::vector<double>& /*times*/) {
      modelica::Dealings again;
      return refine(modelica::lower(source->read(again)), source->options.time);
    };
  }
  remove_built_in(root, dealings.built_in, loaded);
  return loaded;
}

}  // namespace saltus::study
