// TORAX's step as a model. saltus._torax has the functions; the loop and checkpoints are ours.
#include <algorithm>

#include "binding.hpp"
#include "plasma/config/read.hpp"
#include "study/scenario.hpp"

namespace saltus::python {
namespace {

using march::StepMap;
using Names = std::vector<std::string>;

class ToraxMaps final : public march::Maps {
 public:
  explicit ToraxMaps(Shared maps) : maps_(std::move(maps)) {}

  void value(StepMap map, In point, Out result) override { call("value", map, point, {}, result); }
  void tangent(StepMap map, In point, In changes, Out result) override {
    call("tangent", map, point, changes, result);
  }
  void adjoint(StepMap map, In point, In weights, Out result) override {
    call("adjoint", map, point, weights, result);
  }

  // A state begins with its time, and TORAX's status. A sawtooth crash takes less than a step.
  void review(In state, march::StepReport& report, march::Journal& journal) override {
    if (state[0] < report.time - 1e-7 * state[2]) report.time = state[0];
    report.convergence = static_cast<march::Convergence>(static_cast<int>(state[1]));
    if (report.convergence == march::Convergence::converged) return;
    journal.warnings.emplace_back(
        "TORAX's solver stalled; solver_error_state in the trace shows when. Its line search often "
        "gives up at solver.tau_min, so try a lower one, such as 1e-3");
  }

 private:
  void call(const char* function, StepMap map, In point, In seeds, Out result) const {
    call_python([&] {
      const auto copy = [](In numbers) {
        return to_array(std::vector(numbers.begin(), numbers.end()));
      };
      const auto found = nb::cast<Given<double>>(
          maps_->attr(function)(static_cast<int>(map), copy(point), copy(seeds)));
      if (found.size() != result.size())
        throw std::logic_error("the driver gave a result of the wrong size");
      std::ranges::copy(span_of(found), result.begin());
    });
  }

  Shared maps_;
};

march::Signature signature_of(nb::handle driver) {
  march::Signature model{.name = "Tokamak",
                         .description = "TORAX's own step",
                         .start = nb::cast<double>(driver.attr("start")),
                         .stop = nb::cast<double>(driver.attr("stop"))};
  for (const auto& [name, value] :
       nb::cast<std::vector<std::pair<std::string, double>>>(driver.attr("parameters"))) {
    model.parameters.push_back({name, value});
  }
  for (const std::string& name : nb::cast<Names>(driver.attr("outputs")))
    model.outputs.push_back({.name = name, .hidden = name.ends_with(')')});
  for (const auto& [name, places] :
       nb::cast<std::vector<std::pair<std::string, std::vector<double>>>>(driver.attr("axes"))) {
    model.axes.push_back({name, places});
  }
  for (const auto& [name, unit, axis] :
       nb::cast<std::vector<std::tuple<std::string, std::string, std::size_t>>>(
           driver.attr("arrays"))) {
    model.arrays.push_back({name, unit, axis});
  }
  return model;
}

study::LoadedModel load(const Shared& make, const Node& root, const study::Scenario& scenario,
                        const Names& probes) {
  const auto time = [&](const char* key) -> std::optional<double> {
    const Node* table = root.find("time");
    const Node* entry = table != nullptr ? table->find(key) : nullptr;
    if (entry == nullptr) return std::nullopt;
    return entry->key == "step" ? entry->as_positive() : entry->as_number();
  };
  const std::string configuration = plasma::to_json(scenario.configuration);
  std::vector<study::DerivedOutput> terms = study::read_objective(root);
  Names expressions(terms.size());
  std::ranges::transform(terms, expressions.begin(), &study::DerivedOutput::expression);
  march::Signature signature;
  march::MappedOptions options{.drifts = true, .requires_finite = false, .method = "TORAX's step"};
  call_python([&] {
    const Shared driver = share((*make)(configuration, scenario.folder.string(), time("start"),
                                        time("step"), expressions, probes));
    signature = signature_of(*driver);
    expressions = nb::cast<Names>(driver->attr("expressions"));
    options.steps = {.states = nb::cast<std::size_t>(driver->attr("states")),
                     .step = nb::cast<double>(driver->attr("step"))};
    options.accuracy = nb::cast<double>(driver->attr("accuracy"));
    options.maps = [driver](const march::Setup& setup) {
      std::vector<std::size_t> given;
      for (std::size_t i = 0; i < setup.given.size(); ++i) {
        if (setup.given[i]) given.push_back(i);
      }
      return std::make_unique<ToraxMaps>(
          call_python([&] { return share(driver->attr("maps")(given, setup.free)); }));
    };
  });
  for (std::size_t k = 0; k < terms.size(); ++k) terms[k].expression = expressions[k];
  study::LoadedModel loaded = study::load_mapped(root, signature, options, terms);
  loaded.configuration = configuration;
  loaded.settings.push_back({"model.driver", "torax"});
  loaded.with_probes = [=](const Names& names, const Location& where) {
    return Node{.where = where}.locate([&] { return load(make, root, scenario, names); });
  };
  loaded.refine = [refine = loaded.refine](const std::vector<double>& times) {
    study::Refinement refinement = refine(times);
    refinement.profiles = {"T_e", "T_i", "n_e"};
    refinement.diagnostics = {"solver_error_state", "inner_solver_iterations",
                              "outer_solver_iterations", "sawtooth_crash"};
    return refinement;
  };
  return loaded;
}

}  // namespace

void supply_torax(study::Supplied& supplied, nb::object make) {
  supplied.torax = [kept = share(std::move(make))](const Node& root,
                                                   const study::Scenario& scenario) {
    return load(kept, root, scenario, {});
  };
}

}  // namespace saltus::python
