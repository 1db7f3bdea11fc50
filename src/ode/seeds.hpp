// Small tools for building kernels from Equations.
#pragma once

#include <span>
#include <vector>

#include "expr/derivatives.hpp"
#include "ode/state.hpp"
#include "ode/system.hpp"

namespace saltus::ode {

inline std::vector<expr::Expr> new_symbols(expr::Graph& graph, std::size_t count) {
  std::vector<expr::Expr> symbols(count);
  for (expr::Expr& symbol : symbols) symbol = graph.symbol();
  return symbols;
}

/// Pairs symbols with new ones that stand for their tangents.
class Seeds {
 public:
  explicit Seeds(expr::Graph& graph) : graph_(graph) {}

  /// Returns a tangent per symbol, or Expr{} where `varying`, if given, is false.
  std::vector<expr::Expr> add(std::span<const expr::Expr> symbols,
                              const std::vector<bool>& varying = {}) {
    std::vector<expr::Expr> added(symbols.size());
    for (std::size_t i = 0; i < symbols.size(); ++i) {
      if (!varying.empty() && !varying[i]) continue;
      symbols_.push_back(symbols[i]);
      seeds_.push_back(added[i] = graph_.symbol());
    }
    return added;
  }

  std::vector<expr::Expr> tangents(std::span<const expr::Expr> roots) {
    return expr::tangents(graph_, roots, symbols_, seeds_);
  }

 private:
  expr::Graph& graph_;
  std::vector<expr::Expr> symbols_;
  std::vector<expr::Expr> seeds_;
};

inline Tolerance tolerance_of(const System& system, const Options& options) {
  Tolerance tolerance{options.rtol, {}};
  for (const System::State& state : system.states) {
    tolerance.absolute.push_back(options.atol * std::abs(state.nominal));
  }
  return tolerance;
}

}  // namespace saltus::ode
