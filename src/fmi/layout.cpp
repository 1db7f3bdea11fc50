#include "fmi/layout.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/suggest.hpp"
#include "base/words.hpp"

namespace saltus::fmi {
namespace {

void add_parameter(std::size_t index, Layout& layout) {
  const Variable& variable = layout.variable(index);
  for (std::size_t k = 0; k < variable.size; ++k) {
    march::Parameter parameter{variable.parameter_name(k),
                               variable.start.empty() ? 0 : variable.start[k],
                               variable.unit,
                               variable.description,
                               variable.min,
                               variable.max,
                               variable.is_real()};
    const auto own = layout.options.defaults.find(parameter.name);
    layout.has_default.push_back(own != layout.options.defaults.end());
    if (layout.has_default.back()) parameter.value = own->second;
    layout.signature.parameters.push_back(std::move(parameter));
    layout.parameters.push_back(index);
  }
}

void add_variable(std::size_t index, Layout& layout) {
  const Variable& variable = layout.variable(index);
  const auto add = [&](Batch& batch, std::vector<std::size_t>& owners,
                       std::vector<march::Variable>& listed) {
    batch.add(variable, owners.size());
    for (std::size_t k = 0; k < variable.size; ++k) {
      owners.push_back(index);
      listed.push_back({variable.element_name(k), variable.unit, variable.description});
    }
  };
  if (variable.causality == Causality::input && !layout.options.holds_inputs) {
    add(variable.is_continuous ? layout.continuous_inputs : layout.discrete_inputs, layout.inputs,
        layout.signature.inputs);
    return;
  }
  if (variable.takes_start) add_parameter(index, layout);
  if (variable.causality == Causality::output ||
      (variable.causality == Causality::local && !variable.is_fixed)) {
    add(layout.all_outputs, layout.outputs, layout.signature.outputs);
  }
}

void require_known(const Layout& layout) {
  std::vector<std::string> numbers, texts;
  for (const march::Parameter& parameter : layout.signature.parameters)
    numbers.push_back(parameter.name);
  for (const Variable& variable : layout.description().variables) {
    if (variable.type == Type::string && variable.takes_start) texts.push_back(variable.name);
  }
  const auto require = [&](const auto& given, const std::vector<std::string>& known,
                           const char* kind) {
    for (const auto& [name, value] : given) {
      if (std::ranges::find(known, name) != known.end()) continue;
      throw InputError(fmt::format("{} has no parameter {} that takes {}; {}",
                                   layout.package->label(), quote(name), kind,
                                   suggest_name(name, known)));
    }
  };
  require(layout.options.defaults, numbers, "a number");
  require(layout.options.texts, texts, "text");
}

}  // namespace

Layout::Layout(std::shared_ptr<const Package> unit, Options chosen)
    : package(std::move(unit)), options(std::move(chosen)) {
  const Description& own = description();
  is_exchange = options.interface == Interface::model_exchange ||
                (options.interface == Interface::automatic && !own.co_simulation);
  const std::optional<Capabilities>& offered = is_exchange ? own.model_exchange : own.co_simulation;
  if (!offered) {
    throw InputError(fmt::format("{} does not offer {}; remove 'interface'", package->label(),
                                 is_exchange ? "model exchange" : "co-simulation"));
  }
  interface = *offered;
  options.interface = is_exchange ? Interface::model_exchange : Interface::co_simulation;
  if (!options.step) options.step = own.step;
  if (!options.rtol) options.rtol = is_exchange ? 1e-8 : own.tolerance;
  if (!(options.step.value_or(1) > 0) ||
      !(options.rtol.value_or(0.5) > 0 && options.rtol.value_or(0.5) < 1)) {
    throw InputError("an FMU's step must be above 0, and its rtol between 0 and 1; correct them");
  }
  package->binary(interface);

  signature = {
      .name = own.name, .description = own.description, .start = own.start, .stop = own.stop};
  for (std::size_t i = 0; i < own.variables.size(); ++i) {
    if (own.variables[i].is_number() && own.variables[i].size > 0) add_variable(i, *this);
    const auto text = options.texts.find(own.variables[i].name);
    if (text != options.texts.end()) texts.emplace_back(own.variables[i].reference, text->second);
  }
  require_known(*this);
}

double Layout::accuracy() const { return options.rtol.value_or(1e-13); }

// An array is set whole, even if only one of its elements is given.
std::unique_ptr<Instance> Layout::begin(const march::Setup& setup, Numbers parameter_values,
                                        Numbers input_values) const {
  std::unique_ptr<Instance> instance = instantiate(*package, is_exchange);
  instance->now = setup.start;
  Batch given;
  for (std::size_t first = 0; first < parameters.size();
       first += variable(parameters[first]).size) {
    bool is_given = false;
    for (std::size_t k = first; k < first + variable(parameters[first]).size; ++k) {
      is_given = is_given || setup.given[k] || has_default[k];
    }
    if (is_given) given.add(variable(parameters[first]), first);
  }
  instance->set(given, parameter_values);
  for (const auto& [reference, text] : texts) instance->set_text(reference, text);
  instance->set(continuous_inputs, input_values);
  instance->set(discrete_inputs, input_values);
  instance->initialise(setup.start, setup.stop, options.rtol);
  return instance;
}

}  // namespace saltus::fmi
