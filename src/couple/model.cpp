#include "couple/model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "couple/stepper.hpp"
#include "march/tangent_cost.hpp"

namespace saltus::couple {
namespace {

void validate(const Options& options, bool is_timeless) {
  const auto require = [&](bool holds, const char* name, double value, const char* range) {
    if (holds && std::isfinite(value)) return;
    throw InputError(options.where,
                     fmt::format("the coupling's {} is {}; it must be {}", name, value, range));
  };
  require(options.step > 0 || (options.step == 0 && (options.rtol || is_timeless)), "step",
          options.step, "above 0");
  const double rtol = options.rtol.value_or(1e-3), relaxation = options.relaxation.value_or(1);
  require(rtol >= 1e-10 && rtol < 1, "rtol", rtol, "from 1e-10 to below 1");
  require(options.atol > 0, "atol", options.atol, "above 0");
  require(options.tolerance > 0 && options.tolerance < 1, "tolerance", options.tolerance,
          "above 0 and below 1");
  require(options.max_iterations > 0, "max_iterations", 0, "1 or more");
  require(relaxation > 0, "relaxation", relaxation, "above 0");
  require(options.relaxation_min <= options.relaxation_max, "relaxation_min",
          options.relaxation_min, "at most relaxation_max");
  require(options.relaxation_max > 0, "relaxation_max", options.relaxation_max, "above 0");
  require(options.filter > 0 && options.filter < 1, "filter", options.filter,
          "above 0 and below 1");
}

class Model final : public march::Model, public march::TangentCost {
 public:
  explicit Model(Plan plan) : plan_(std::move(plan)) {}

  const march::Signature& signature() const override { return plan_.wiring.signature; }
  std::unique_ptr<march::Stepper> stepper(const march::Setup& setup) const override {
    return make_stepper(plan_, setup);
  }

  double accuracy() const override {
    const bool iterates = std::ranges::count(plan_.steps.roles, Role::guessed) > 0;
    double error = std::max(plan_.options.rtol.value_or(0), iterates ? plan_.options.tolerance : 0);
    for (const WiredPart& part : plan_.wiring.parts)
      error = std::max(error, part.model->accuracy());
    return error;
  }

  double compile_seconds() const override {
    double seconds = 0;
    for (const WiredPart& part : plan_.wiring.parts) seconds += part.model->compile_seconds();
    return seconds;
  }

  // Tangents take rounds of their own, as the adjoint does. But only they can steer chosen steps.
  std::size_t cheap_tangents() const override { return plan_.options.rtol ? 16 : 1; }

  std::string lack_of_adjoint() const override {
    for (const WiredPart& part : plan_.wiring.parts) {
      if (const std::string own = march::lack_of_adjoint(*part.model); !own.empty()) return own;
      if (!part.habits.repeats_adjoint && !part.ports.empty()) {
        return fmt::format("the part '{}' has a delay and is driven by another", part.name);
      }
    }
    return {};
  }

 private:
  Plan plan_;
};

}  // namespace

std::shared_ptr<const march::Model> load(std::vector<Part> parts,
                                         const std::vector<Connection>& connections,
                                         const Options& options) {
  return load_under({}, std::move(parts), connections, options);
}

std::shared_ptr<const march::Model> load_under(const march::Signature& heading,
                                               std::vector<Part> parts,
                                               const std::vector<Connection>& connections,
                                               const Options& options) {
  Plan plan{wire(std::move(parts), connections), options};
  march::Signature& whole = plan.wiring.signature;
  if (!heading.name.empty()) whole.name = heading.name;
  if (!heading.description.empty()) whole.description = heading.description;
  for (const march::Variable& shown : heading.outputs)
    std::ranges::find(whole.outputs, shown.name, &march::Variable::name)->hidden = false;
  whole.start = heading.start;
  whole.stop = heading.stop;
  validate(options, plan.wiring.signature.timeless);
  plan.start = schedule_start(plan.wiring);
  plan.steps = schedule_steps(plan.wiring, options);
  return std::make_shared<const Model>(std::move(plan));
}

}  // namespace saltus::couple
