#include <algorithm>
#include <atomic>
#include <mutex>
#include <utility>

#include "expr/subgraph.hpp"
#include "ode/bindings.hpp"
#include "ode/delay/past.hpp"
#include "ode/lanes.hpp"
#include "ode/rewrites/rewritable.hpp"
#include "ode/stepper.hpp"
#include "ode/system.hpp"
#include "ode/watchers.hpp"
#include "saltus/march/detail/retunable.hpp"

namespace saltus::ode {
namespace {

// A state that starts at 1e-12 would otherwise lie wholly below the absolute tolerance.
void scale_by_starts(System& system, const std::vector<std::optional<expr::Expr>>& values) {
  std::vector<expr::Expr> from, to, starts;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!values[i]) continue;
    from.push_back(system.parameters[i].symbol);
    to.push_back(*values[i]);
  }
  for (const System::State& state : system.states) starts.push_back(state.start);
  starts = expr::substitute(system.graph, starts, from, to);
  for (std::size_t i = 0; i < starts.size(); ++i) {
    const expr::Node& start = system.graph[starts[i]];
    double& nominal = system.states[i].nominal;
    if (nominal == 1 && start.op == expr::Op::constant && start.value != 0) {
      nominal = std::clamp(100 * std::abs(start.value), 1e-30, 1.0);
    }
  }
}

void complete_signature(System& system) {
  const auto values =
      resolve_bindings(system.graph, system, std::vector<bool>(system.parameters.size(), false));
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (values[i]) system.signature.parameters[i].value = system.graph[*values[i]].value;
  }
  scale_by_starts(system, values);
  std::vector<expr::Expr> roots = system.outputs;
  for (const System::Relation& relation : system.relations) {
    roots.insert(roots.end(), {relation.left, relation.right});
  }
  const std::vector<expr::Expr> used = expr::reachable(system.graph, roots);
  system.signature.timeless = system.states.empty() && system.inputs.empty() &&
                              std::find(used.begin(), used.end(), system.time) == used.end();
}

class OdeModel final : public march::Model,
                       public march::Batchable,
                       public HasJacobian,
                       public march::detail::Couplable,
                       public Rewritable {
 public:
  OdeModel(System system, const Options& options) : system_(std::move(system)), options_(options) {
    options_.validate();
    complete_signature(system_);
    prepare_delays(system_, options_);
    if (!options_.step) add_watchers(system_);
  }

  const march::Signature& signature() const override { return system_.signature; }

  std::unique_ptr<march::Stepper> stepper(const march::Setup& setup) const override {
    const Variant variant = variant_of(setup);
    const auto sliding = [this, variant](std::span<const Surface> surfaces) {
      return sliding_program(variant, {surfaces.begin(), surfaces.end()});
    };
    return make_stepper(program_for(variant), sliding, setup);
  }

  bool has_batches(const march::Setup& setup) const override {
    return suits_lanes(program_for(variant_of(setup)));
  }

  std::unique_ptr<march::Batch> batch(const march::Setup& setup, std::vector<double> stops,
                                      std::size_t most_steps,
                                      const std::string& method) const override {
    return make_lanes(program_for(variant_of(setup)), setup, std::move(stops), most_steps, method);
  }

  std::shared_ptr<const march::Model> rewritten(const Rewrite& change) const override {
    System system = system_;
    std::erase_if(system.relations, [](const System::Relation& relation) {
      return relation.role != System::Relation::Role::event;
    });
    change(system);
    return make_model(std::move(system), options_);
  }

  Habits habits() const override {
    return {.step = options_.step.value_or(0), .repeats_adjoint = system_.delays.empty()};
  }

  std::string refusal(std::size_t port) const override {
    if (port >= system_.parameters.size()) return {};
    return "a parameter of a Modelica model cannot change in a run; declare it as an input";
  }

  bool feeds_through(std::span<const std::size_t> ports,
                     std::span<const std::size_t> outputs) const override {
    std::vector<expr::Expr> roots, symbols;
    for (const std::size_t i : outputs) roots.push_back(system_.outputs[i]);
    for (const std::size_t port : ports)
      symbols.push_back(system_.inputs[(port - system_.parameters.size()) / 2]);
    return expr::uses_any(system_.graph, roots, symbols);
  }

  // Fixed steps define the model's answer, so only Newton's method leaves an error.
  double accuracy() const override {
    if (system_.states.empty()) return Model::accuracy();
    return options_.step ? 1e-3 * options_.rtol : options_.rtol;
  }
  double compile_seconds() const override { return compile_seconds_; }

  std::optional<JacobianShape> used_jacobian() const override {
    const std::lock_guard lock(mutex_);
    for (const Entry& entry : programs_) {
      if (const auto shape = entry.program->used_jacobian()) return shape;
    }
    return std::nullopt;
  }

 private:
  struct Entry {
    Variant variant;
    std::unique_ptr<Program> program;
  };

  struct SlidingEntry {
    Variant variant;
    std::vector<Surface> surfaces;
    System system;
    std::optional<Program> program;
  };

  Variant variant_of(const march::Setup& setup) const {
    Variant variant{setup.given, setup.free, {}, options_.step.has_value()};
    std::sort(variant.free.begin(), variant.free.end());
    for (const march::Input& input : setup.inputs) {
      variant.linear_inputs.push_back(input.hold == march::Hold::linear);
    }
    return variant;
  }

  // A fit may meet the surfaces in ever new orders, so only the latest programs are kept.
  std::shared_ptr<const Program> sliding_program(const Variant& variant,
                                                 std::vector<Surface> surfaces) const {
    constexpr std::size_t most_kept = 48;
    std::sort(surfaces.begin(), surfaces.end());
    const std::lock_guard lock(mutex_);
    auto found = std::ranges::find_if(sliding_, [&](const auto& entry) {
      return entry->variant == variant && entry->surfaces == surfaces;
    });
    if (found == sliding_.end()) {
      auto entry = std::make_shared<SlidingEntry>();
      entry->system = with_sliding(system_, surfaces);
      entry->variant = variant;
      entry->surfaces = std::move(surfaces);
      entry->program.emplace(entry->system, variant, options_, compile_seconds_);
      if (sliding_.size() == most_kept) sliding_.pop_back();
      found = sliding_.insert(sliding_.end(), std::move(entry));
    }
    std::rotate(sliding_.begin(), found, found + 1);
    return {sliding_.front(), &*sliding_.front()->program};
  }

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
  mutable std::vector<std::shared_ptr<SlidingEntry>> sliding_;  // Last used first.
};

}  // namespace

std::shared_ptr<const march::Model> make_model(System system, const Options& options) {
  return std::make_shared<OdeModel>(std::move(system), options);
}

}  // namespace saltus::ode
