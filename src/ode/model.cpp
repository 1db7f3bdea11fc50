#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>

#include "ode/bindings.hpp"
#include "ode/stepper.hpp"
#include "ode/system.hpp"

namespace saltus::ode {
namespace {

void complete_signature(System& system) {
  const auto values =
      resolve_bindings(system.graph, system, std::vector<bool>(system.parameters.size(), false));
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i]) system.signature.parameters[i].value = system.graph[*values[i]].value;
  }
  std::vector<expr::Expr> roots = system.outputs;
  for (const System::Relation& relation : system.relations) {
    roots.insert(roots.end(), {relation.left, relation.right});
  }
  const std::vector<expr::Expr> used = expr::reachable(system.graph, roots);
  system.signature.timeless = system.states.empty() && system.inputs.empty() &&
                              std::find(used.begin(), used.end(), system.time) == used.end();
}

class OdeModel final : public march::Model {
 public:
  OdeModel(System system, const Options& options) : system_(std::move(system)), options_(options) {
    options_.validate();
    complete_signature(system_);
  }

  const march::Signature& signature() const override { return system_.signature; }

  std::unique_ptr<march::Stepper> stepper(const march::Setup& setup) const override {
    Variant variant{setup.given, setup.free, {}, options_.step.has_value()};
    std::sort(variant.free.begin(), variant.free.end());
    for (const march::Input& input : setup.inputs) {
      variant.linear_inputs.push_back(input.hold == march::Hold::linear);
    }
    return make_stepper(program_for(variant), setup);
  }

  // Fixed steps define the model's answer, so only Newton's method leaves an error.
  double accuracy() const override {
    if (system_.states.empty()) return Model::accuracy();
    return options_.step ? 1e-3 * options_.rtol : options_.rtol;
  }
  double compile_seconds() const override { return compile_seconds_; }

 private:
  struct Entry {
    Variant variant;
    std::unique_ptr<Program> program;
  };

  const Program& program_for(const Variant& variant) const {
    const std::lock_guard lock(mutex_);
    for (const Entry& entry : programs_) {
      if (entry.variant == variant) return *entry.program;
    }
    programs_.push_back(
        {variant, std::make_unique<Program>(system_, variant, options_, compile_seconds_)});
    return *programs_.back().program;
  }

  System system_;
  Options options_;
  mutable std::atomic<double> compile_seconds_ = 0;
  mutable std::mutex mutex_;
  mutable std::vector<Entry> programs_;
};

}  // namespace

std::shared_ptr<const march::Model> make_model(System system, const Options& options) {
  return std::make_shared<OdeModel>(std::move(system), options);
}

}  // namespace saltus::ode
