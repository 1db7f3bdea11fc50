#include "plasma/solver/conclude.hpp"

#include <algorithm>
#include <stdexcept>

#include "plasma/grid.hpp"

namespace saltus::plasma {
namespace {

using Place = Output::Place;

class Collector : public Outputs {
 public:
  explicit Collector(const std::map<std::string, Field>& previous) : previous_(previous) {}

  void add(Output output) override { all.push_back(std::move(output)); }

  Field previous(const std::string& name) override {
    asked.emplace(name, 0);
    const auto found = previous_.find(name);
    return found == previous_.end() ? 0 : found->second;
  }

  std::vector<Output> all;
  std::map<std::string, Field> asked;

 private:
  const std::map<std::string, Field>& previous_;
};

void add_balances(const Ending& ending, Outputs& outputs) {
  const Physics& physics = ending.physics;
  const auto add = [&](std::size_t k, const char* flux, const char* source, bool is_heat) {
    const Balance& balance = ending.balances[k];
    outputs.add({flux, is_heat ? "W" : "1/s", Place::face, balance.flux});
    outputs.add({source, is_heat ? "W/m^3" : "1/(m^3 s)", Place::cell,
                 balance.source / ending.now.geometry.volume_slope.cell});
  };
  add(channel::T_i, "heat_flux_i", "heat_source_i", true);
  add(channel::T_e, "heat_flux_e", "heat_source_e", true);
  add(channel::n_e, "particle_flux", "particle_source", false);
  outputs.add({"flux_std", "", Place::face, physics.turbulence.total.flux_std});
  for (const auto& [name, value] : physics.turbulence.extras)
    outputs.add({name, "", Place::face, value});
  outputs.add({"ok_equilibrium", "", Place::face, ending.stage.ok});
  outputs.add({"ok_transport", "", Place::face, physics.turbulence.total.ok});
  outputs.add({"ok_sources", "", Place::cell, physics.sources.total.ok});
  outputs.add({"ok_sawtooth", "", Place::scalar, smallest(ending.sawtooth.ok)});
}

// Integrals are by the trapezoidal rule, so they remember their integrand too.
std::vector<Output> extra_outputs(const Scenario& scenario, const Ending& ending,
                                  Collector& outputs) {
  const std::vector<march::Parameter>& parameters = scenario.findings.parameters;
  const auto parameter = [&](const std::string& name) -> std::optional<Field> {
    const auto found = std::ranges::find(parameters, name, &march::Parameter::name);
    if (found == parameters.end()) return std::nullopt;
    return Number(found - parameters.begin(), 1)();
  };
  std::vector<Output> extra;
  for (const ExtraOutput& output : scenario.extra_outputs) {
    Field value =
        evaluate_expression(output.expression, output.where, ending.now, outputs.all, parameter);
    if (output.integrate) {
      const std::string integrand = "integrand of " + output.name;
      const Field mean = (outputs.previous(integrand) + value) / 2;
      outputs.asked[integrand] = value;
      value = outputs.previous(output.name) + ending.step * mean;
    }
    extra.push_back({output.name, "", Place::scalar, value});
  }
  return extra;
}

std::vector<Field> watch(const Scenario& scenario, const Ending& ending) {
  const Physics& physics = ending.physics;
  const Plasma& now = ending.now;
  std::vector<Field> values(watched::count);
  values[watched::fixed_step] = scenario.settings.steps.fixed(now.time);
  if (scenario.settings.steps.rule == StepSettings::Rule::chi) {
    const Transport& turbulent = physics.turbulence.total;
    const Field chi = max(turbulent.chi_i + physics.neoclassical.chi_i,
                          turbulent.chi_e + physics.neoclassical.chi_e);
    values[watched::diffusion_time] = 0.75 * pow(smallest(now.grid.width), 2) /
                                      largest(chi * g1_over_slope_squared(now.geometry));
  }
  values[watched::crash] = largest(ending.sawtooth.crash);
  values[watched::least_n_i] = smallest(now.ions.n_i.cell);
  values[watched::least_n_impurity] = smallest(now.ions.n_impurity.cell / now.n_e.cell);
  values[watched::net_heating] = smallest(physics.sources.total.electron_heat);
  values[watched::ok_equilibrium] = smallest(ending.stage.ok);
  values[watched::ok_transport] = smallest(physics.turbulence.total.ok);
  values[watched::ok_sources] = smallest(physics.sources.total.ok);
  values[watched::ok_sawtooth] = smallest(ending.sawtooth.ok);
  const Field& halts = physics.turbulence.halts;
  values[watched::halt] =
      halts.is_constant() && halts.size() == 1 ? -1 : largest(select(halts, now.grid.rho.face, -1));
  return values;
}

}  // namespace

Conclusion conclude(const Scenario& scenario, const Ending& ending) {
  const Physics& physics = ending.physics;
  const Plasma& now = ending.now;
  Collector outputs(ending.previous);
  observe(
      {now, ending.before, ending.stage.shape, physics.neoclassical, physics.turbulence,
       physics.sources, physics.pedestal, ending.step, ending.loop_voltage,
       ending.loop_voltage.face.back(), scenario.settings.smoothing_time(), scenario.settings.core},
      outputs);
  add_balances(ending, outputs);
  if (scenario.has_crash_steps()) outputs.previous("dW_thermal_dt");
  for (Output& extra : extra_outputs(scenario, ending, outputs)) outputs.add(std::move(extra));

  Conclusion result{.watched = watch(scenario, ending)};
  for (Output& output : outputs.all) {
    const std::size_t more = output.place == Place::closed ? 2
                             : output.place == Place::face ? 1
                                                           : 0;
    const bool is_scalar = output.place == Place::scalar;
    output.value = spread(output.value, is_scalar ? 1 : now.grid.cells + more);
    if (is_scalar && outputs.asked.contains(output.name)) outputs.asked[output.name] = output.value;
    (is_scalar ? result.scalars : result.arrays).push_back(std::move(output));
  }
  result.state = {.cells = {now.T_i.cell, now.T_e.cell, now.psi.cell, now.n_e.cell},
                  .edge = ending.edge,
                  .content = capacities(now),
                  .loop_voltage = ending.loop_voltage.cell,
                  .edge_voltage = ending.loop_voltage.face.back(),
                  .memory = outputs.asked};
  for (std::size_t k = 0; k < channel::count; ++k) result.state.content[k] *= result.state.cells[k];
  return result;
}

}  // namespace saltus::plasma
