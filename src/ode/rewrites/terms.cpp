#include "ode/rewrites/terms.hpp"

#include <fmt/format.h>

#include "base/words.hpp"
#include "expr/subgraph.hpp"
#include "ode/rewrites/places.hpp"

namespace saltus::ode {

Formula Formula::apply(expr::Op op, const Formula& a, const Formula& b) {
  if (expr::Graph* graph = a.graph_ != nullptr ? a.graph_ : b.graph_)
    return {*graph, graph->apply(op, a.in(*graph), b.in(*graph))};
  expr::Graph folding;
  const expr::Expr result = folding.apply(op, a.in(folding), b.in(folding));
  return folding[result].value;
}

void replace_input(System& system, std::size_t input, expr::Expr value) {
  const expr::Expr symbol = system.inputs[input];
  const auto refuse_if = [&](std::span<const expr::Expr> roots, expr::Expr used,
                             const char* message) {
    if (expr::uses_any(system.graph, roots, {&used, 1}))
      throw InputError(
          fmt::format(fmt::runtime(message), quote(system.signature.inputs[input].name)));
  };
  refuse_if({&value, 1}, symbol,
            "the network's inputs follow at once from its own output {}; give it states instead");
  std::vector<expr::Expr> starts;
  starts.reserve(system.states.size());
  for (const System::State& state : system.states) starts.push_back(state.start);
  for (const System::Held& held : system.held) starts.push_back(held.start);
  refuse_if(starts, symbol,
            "the model's start values depend on {}; give the states starts of their own");
  // What is left there are first guesses.
  replace_in(system.graph, start_expressions(system), symbol, {});
  const std::vector<expr::Expr*> places = running_expressions(system);
  if (!system.input_slopes.empty()) {
    std::vector<expr::Expr> roots;
    roots.reserve(places.size());
    for (const expr::Expr* place : places) roots.push_back(*place);
    refuse_if(roots, system.input_slopes[input],
              "the model needs the rate of {}; let that input drive a state instead");
    system.input_slopes.erase(system.input_slopes.begin() + static_cast<std::ptrdiff_t>(input));
  }
  replace_in(system.graph, places, symbol, value);
  system.inputs.erase(system.inputs.begin() + static_cast<std::ptrdiff_t>(input));
  system.signature.inputs.erase(system.signature.inputs.begin() +
                                static_cast<std::ptrdiff_t>(input));
}

}  // namespace saltus::ode
