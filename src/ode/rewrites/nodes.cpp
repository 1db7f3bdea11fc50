#include "ode/rewrites/nodes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "ode/rewrites/rewritable.hpp"
#include "ode/system.hpp"

namespace saltus::ode {
namespace {

using expr::Expr;
using expr::Op;

// Each is a tangent, and a row and column of dense blocks.
constexpr std::size_t most_node_values = 200;

[[noreturn]] void refuse_segments(const std::string& cause) {
  throw InputError("the run cannot be cut into segments, as " + cause + "; remove 'segments'");
}

class NodeMaker {
 public:
  NodeMaker(System& system, march::Segmented& result)
      : system_(system), graph_(system.graph), result_(result) {}

  void run() {
    require_restartable();
    const std::size_t held = system_.held.size();
    result_.counter = "(node)";
    const Expr counter = input(result_.counter), seen = graph_.symbol();
    at_node_ = graph_.apply(Op::less, seen, counter);
    system_.held.push_back({{}, seen, {}, counter, false});
    for (System::State& state : system_.states) {
      state.after_event = restart(state.name, state.nominal, state.start, state.after_event, true);
      find_outputs(state.symbol);
    }
    for (std::size_t i = 0; i < held; ++i) {
      const System::Held value = system_.held[i];
      if (!value.real) continue;
      const Expr next = restart(value.name, 1, value.start, value.after_event, false);
      system_.held[i].after_event = next;
    }
  }

 private:
  void require_restartable() const {
    if (system_.states.empty()) refuse_segments("the model has no states");
    if (!system_.endings.empty()) refuse_segments("the model may end it with terminate()");
    if (system_.reselects != Expr{}) refuse_segments("the model chooses its states as it runs");
    const std::size_t count =
        system_.states.size() + std::ranges::count(system_.held, true, &System::Held::real);
    if (count > most_node_values) {
      refuse_segments(fmt::format(
          "the model has {} states and discrete Real variables, and at most {} can be restarted",
          count, most_node_values));
    }
  }

  Expr input(const std::string& name) {
    system_.signature.inputs.push_back({.name = name, .hidden = true});
    return system_.inputs.emplace_back(graph_.symbol());
  }

  // The node acts on the outcome of its pass, so an event at the same instant is not lost.
  Expr restart(const std::string& name, double nominal, Expr start, Expr next, bool continuous) {
    const auto tag = [&, index = result_.states.size()](const char* role) {
      return fmt::format("({} {})", role, index);
    };
    march::Segmented::State& state = result_.states.emplace_back();
    state = {name, std::abs(nominal), tag("seed"), tag("arrived")};
    const Expr seed = graph_.symbol(), arrived = graph_.symbol();
    system_.signature.parameters.push_back({.name = state.seed});
    system_.parameters.push_back({seed, Expr{}});
    system_.held.push_back({{}, arrived, start, graph_.select(at_node_, next, arrived)});
    // A discrete time may be infinite, and an output may not.
    const Expr finite =
        graph_.apply(Op::less, graph_.apply(Op::abs, arrived), graph_.constant(1e100));
    system_.signature.outputs.push_back({.name = state.arrived, .hidden = true});
    system_.outputs.push_back(graph_.select(finite, arrived, {}));

    // Watchers take the first operand of `follow` for a loop's root, so it is a node of its own.
    Expr value = graph_.select(at_node_, next, {});
    if (continuous) {
      state.target = tag("target");
      state.takes_target = tag("takes target");
      const Expr target = input(state.target);
      value = graph_.select(input(state.takes_target), target, next);
    }
    return graph_.select(at_node_, graph_.apply(Op::follow, value, seed), next);
  }

  void find_outputs(Expr state) {
    const Expr negated = graph_.apply(Op::neg, state);
    for (std::size_t i = 0; i < system_.outputs.size(); ++i) {
      if (system_.outputs[i] != state && system_.outputs[i] != negated) continue;
      result_.states.back().shown_by.emplace_back(system_.signature.outputs[i].name,
                                                  system_.outputs[i] == state ? 1 : -1);
    }
  }

  System& system_;
  expr::Graph& graph_;
  march::Segmented& result_;
  Expr at_node_;
};

}  // namespace

march::Segmented with_nodes(const march::Model& model) {
  march::Segmented result;
  result.model = rewrite(model, [&](System& system) { NodeMaker(system, result).run(); });
  if (!result.model) refuse_segments("only a Modelica model can be restarted from its states");
  return result;
}

}  // namespace saltus::ode
