#include "ode/bindings.hpp"

#include <cstdint>
#include <unordered_map>

namespace saltus::ode {

std::vector<std::optional<expr::Expr>> resolve_bindings(expr::Graph& graph, const System& system,
                                                        const std::vector<bool>& given) {
  const std::size_t count = system.parameters.size();
  std::unordered_map<std::uint32_t, std::size_t> by_symbol;
  for (std::size_t i = 0; i < count; ++i) by_symbol[system.parameters[i].symbol.id] = i;

  std::vector<std::vector<std::size_t>> needs(count), users(count);
  std::vector<std::size_t> waiting(count), ready;
  for (std::size_t i = 0; i < count; ++i) {
    const std::optional<expr::Expr>& binding = system.parameters[i].binding;
    if (!given[i] && !binding) continue;
    if (!given[i]) {
      for (const expr::Expr node : expr::reachable(graph, {&*binding, 1})) {
        const auto found = by_symbol.find(node.id);
        if (found == by_symbol.end()) continue;
        needs[i].push_back(found->second);
        users[found->second].push_back(i);
      }
    }
    waiting[i] = needs[i].size();
    if (waiting[i] == 0) ready.push_back(i);
  }

  std::vector<std::optional<expr::Expr>> values(count);
  while (!ready.empty()) {
    const std::size_t i = ready.back();
    ready.pop_back();
    std::vector<expr::Expr> from, to;
    for (const std::size_t need : needs[i]) {
      from.push_back(system.parameters[need].symbol);
      to.push_back(*values[need]);
    }
    const System::Parameter& parameter = system.parameters[i];
    values[i] = given[i] ? parameter.symbol
                         : expr::substitute(graph, {&*parameter.binding, 1}, from, to)[0];
    for (const std::size_t user : users[i]) {
      if (--waiting[user] == 0) ready.push_back(user);
    }
  }
  return values;
}

}  // namespace saltus::ode
