#include "solid/model.hpp"

#include <numeric>

#include "march/tangent_cost.hpp"
#include "solid/solver/constants.hpp"
#include "solid/solver/stepper.hpp"

namespace saltus::solid {
namespace {

// Beyond this, multigrid's many cheap iterations beat a factorisation, if that fits at all.
constexpr std::size_t most_factor_bytes = 2'500'000'000;
constexpr std::size_t most_analysed_unknowns = 2'000'000;

void choose_solver(Assembly& assembly) {
  const Body& body = *assembly.body;
  using enum Description::Solver;
  const Description::Solver asked = assembly.description.solver;
  assembly.is_direct =
      asked == direct || (asked == automatic && body.fixed.size() <= most_analysed_unknowns);
  if (assembly.is_direct) {
    assembly.plan = linalg::plan_cholesky(body.pattern);
    assembly.is_direct = asked == direct || assembly.plan->cost().peak_bytes <= most_factor_bytes;
  }
  if (!assembly.is_direct)
    assembly.plan = linalg::plan_multigrid(body.pattern, body.mesh.nodes, body.fixed);
}

march::Axis counting(const std::string& name, std::size_t size) {
  march::Axis axis{name, std::vector<double>(size)};
  std::iota(axis.places.begin(), axis.places.end(), 0.0);
  return axis;
}

class Model : public march::Model, public march::TangentCost, public march::detail::Couplable {
 public:
  explicit Model(Assembly assembly) : assembly_(std::move(assembly)) {
    const Body& body = *assembly_.body;
    const bool is_static = assembly_.description.scheme == Scheme::equilibrium;
    if (is_static) assembly_.description.step = 0;
    signature_ = {
        .name = "solid",
        .description = "A soft body of " + assembly_.description.material.name + " material",
        .parameters = body.parameters,
        .inputs = body.input_variables,
        .timeless = is_static,
        .axes = {counting("unknown", body.fixed.size()), counting("element", body.mesh.size())},
        .arrays = {{"displacement", "m", 0}, {"von_mises", "Pa", 1}}};
    for (const Probe& probe : body.probes) signature_.outputs.push_back(probe.variable);
    for (const march::Variable& output : constant_outputs(assembly_.description)) {
      signature_.outputs.push_back(output);
    }
  }

  const march::Signature& signature() const override { return signature_; }
  std::unique_ptr<march::Stepper> stepper(const march::Setup& setup) const override {
    return make_stepper(assembly_, setup);
  }
  double accuracy() const override { return assembly_.description.tolerance; }
  // Each is a linear solve per step, as the whole adjoint is.
  std::size_t cheap_tangents() const override { return 1; }

  Habits habits() const override { return {assembly_.description.step, true}; }
  std::vector<march::detail::Boundary> boundaries() const override {
    return assembly_.body->boundaries;
  }
  std::string refusal(std::size_t port) const override {
    if (signature_.timeless)
      return "a static solid cannot follow a load; give it time = { scheme = \"quasi-static\", "
             "step = ... }";
    if (port < signature_.parameters.size() && assembly_.body->is_load[port]) return {};
    return "a solid is driven by the parameters of its loads, clamps and interfaces; connect one, "
           "such as NAME.z or NAME.pressure";
  }

 private:
  Assembly assembly_;
  march::Signature signature_;
};

}  // namespace

Loaded load_solid(const Description& description) {
  Assembly assembly{.description = description, .body = make_body(description)};
  assembly.elastic = make_elastic_body(assembly.body->mesh, assembly.body->pattern,
                                       description.material, description.plain);
  choose_solver(assembly);
  const auto with_steps = [assembly](double step, double tolerance) {
    Assembly changed = assembly;
    changed.description.step = step;
    changed.description.tolerance = tolerance;
    return std::make_shared<const Model>(std::move(changed));
  };
  return {with_steps(description.step, description.tolerance), assembly.body, with_steps};
}

std::shared_ptr<const march::Model> load(const Description& description) {
  return load_solid(description).model;
}

}  // namespace saltus::solid
