#include "plasma/model.hpp"

#include "field/graph.hpp"
#include "plasma/config/read.hpp"
#include "plasma/grid.hpp"
#include "plasma/solver/formulas.hpp"
#include "plasma/solver/stepper.hpp"
#include "saltus/march/detail/retunable.hpp"

namespace saltus::plasma {
namespace {

// Writing the start down finds the outputs, and any fault in an expression or a user's module.
march::Signature find_signature(const Scenario& scenario) {
  march::Signature signature{.name = "plasma",
                             .description = "Tokamak core transport",
                             .parameters = scenario.findings.parameters,
                             .start = scenario.settings.steps.start,
                             .stop = scenario.settings.steps.stop};
  field::Graph graph;
  const field::Scope scope(graph);
  std::vector<Field> values;
  values.reserve(signature.parameters.size());
  for (const march::Parameter& parameter : signature.parameters) {
    values.emplace_back(parameter.value.value_or(1));
  }
  const Binding binding(values);
  const Conclusion start = write_start(scenario, *signature.start);

  for (const char* name : solver_outputs) signature.outputs.push_back({name});
  std::size_t left = start.scalars.size();
  for (const Output& output : start.scalars) {
    signature.outputs.push_back(
        {output.name, output.unit, "", left-- <= scenario.extra_outputs.size()});
  }
  const Grid grid = make_grid(scenario.surfaces.faces);
  signature.axes = {{"rho_cell_norm", grid.rho.cell.numbers()},
                    {"rho_face_norm", grid.rho.face.numbers()},
                    {"rho_norm", field::join({0, grid.rho.cell, 1}).numbers()}};
  for (const Output& output : start.arrays) {
    signature.arrays.push_back(
        {output.name, output.unit, static_cast<std::size_t>(output.place) - 1});
  }
  return signature;
}

struct Shared {
  Scenario scenario;
  march::Signature signature;
};

class Model : public march::Model, public march::detail::Couplable {
 public:
  Model(std::shared_ptr<const Shared> shared, StepOverride steps)
      : shared_(std::move(shared)), steps_(std::move(steps)) {}

  const march::Signature& signature() const override { return shared_->signature; }

  std::unique_ptr<march::Stepper> stepper(const march::Setup& setup) const override {
    return make_stepper(shared_->scenario, steps_, setup);
  }

  Habits habits() const override {
    return {steps_.fixed.value_or(0) / static_cast<double>(steps_.split)};
  }
  std::string refusal(std::size_t port) const override {
    if (!signature().parameters[port].name.ends_with(".time")) return {};
    return "the time of a knot cannot change in a run; connect a value";
  }

  // Iterations that stop at a tolerance, and steps that follow an error, both leave noise.
  double accuracy() const override {
    const Scenario& scenario = shared_->scenario;
    const SolverSettings& solver = scenario.settings.solver;
    if (scenario.rtol && steps_.times.empty()) return *scenario.rtol / 10;
    const bool stops = solver.type == SolverSettings::Type::newton_raphson && !steps_.tight;
    return std::max(1e-12, stops ? solver.tolerance / 100 : 0);
  }

 private:
  std::shared_ptr<const Shared> shared_;
  StepOverride steps_;
};

}  // namespace

Loaded load_tree(const Node& configuration, const std::filesystem::path& folder,
                 const Options& options) {
  auto shared = std::make_shared<Shared>();
  const Scenario& scenario = shared->scenario = read_scenario({configuration, folder}, options);
  shared->signature = find_signature(scenario);
  Loaded loaded{.with_steps =
                    [shared](const StepOverride& steps) {
                      return std::make_shared<const Model>(shared, steps);
                    },
                .steps = describe_method(scenario, {}),
                .notes = scenario.findings.notes,
                .warnings = scenario.findings.warnings,
                .files = scenario.findings.files,
                .flux_module = scenario.findings.flux_module};
  loaded.model = loaded.with_steps({});
  if (scenario.restart && scenario.restart->stitch) loaded.stitch = scenario.restart->file;
  return loaded;
}

std::shared_ptr<const march::Model> load(const std::filesystem::path& file,
                                         const Options& options) {
  return load_tree(read_configuration(file), file.parent_path(), options).model;
}

std::shared_ptr<const march::Model> load_text(std::string_view json, const Options& options,
                                              const std::string& file) {
  return load_tree(parse_json(json, file), std::filesystem::path(file).parent_path(), options)
      .model;
}

}  // namespace saltus::plasma
