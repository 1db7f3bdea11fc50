#include "modelica/structure/start.hpp"

#include "modelica/analysis.hpp"

namespace saltus::modelica::structure {
namespace {

using expr::Expr;
using Role = Variable::Role;

// The higher, the sooner an unknown keeps its guess. At 0 it never does.
Index claim(const Dae& dae, Index i) {
  constexpr Index ranks = Dae::reset_rank + 1;
  const Unknown& unknown = dae.unknowns[i];
  const Variable& variable = dae.model.variables[unknown.variable];
  if (variable.role == Role::discrete) return 1 + 4 * ranks;
  if (unknown.derivative == none) return 0;
  const bool is_meant = unknown.guess != Expr{} && variable.role == Role::state;
  return 1 + 2 * (dae.rank(i) + (is_meant ? ranks : 0)) + (unknown.has_guess ? 1 : 0);
}

void keep_guesses(Dae& dae, const Lists& edges) {
  const Lists columns = transposed(edges, dae.unknowns.size());
  std::vector<Index> keys(columns.size());
  for (Index i = 0; i < keys.size(); ++i) keys[i] = claim(dae, i);
  Matching matching(columns, edges.size());
  matching.extend_by(keys);
  for (Index i = 0; i < keys.size(); ++i) {
    if (keys[i] == 0 || matching.of_source[i] != none) continue;
    const Unknown& unknown = dae.unknowns[i];
    const Variable& variable = dae.model.variables[unknown.variable];
    if (variable.library_type && variable.role == Role::state && unknown.order == 0 &&
        !unknown.has_guess) {
      refuse_unknown_start(dae.model, variable);
    }
    dae.equations.push_back({.residual = dae.graph.sub(unknown.symbol, unknown.guess),
                             .place = variable.place,
                             .variable = unknown.variable});
  }
}

// A redundant condition may still say which root is meant.
void take_hints(Dae& dae, const Dae& redundant) {
  if (redundant.equations.empty()) return;
  const std::vector<Row> rows = find_rows(dae.graph, redundant.residuals(), dae.symbols());
  for (Index i = 0; i < rows.size(); ++i) {
    if (rows[i].size() != 1) continue;
    Unknown& unknown = dae.unknowns[rows[i][0].unknown];
    if (const auto line = as_line(dae.graph, redundant.equations[i].residual, unknown.symbol)) {
      unknown.guess = finite_or(dae.graph, root_of(dae.graph, *line), unknown.guess);
    }
  }
}

}  // namespace

Start find_start(Dae dae, Index first_condition, std::span<const Range> ranges) {
  std::vector<Row> rows = dae.rows();
  const Dae redundant = split_off_redundant(dae, rows, first_condition);
  keep_guesses(dae, solvable(rows));
  rows = {};
  // A start value may name other variables, which are not known while they are being guessed.
  const std::vector<bool> is_open = find_users(dae.graph, dae.symbols());
  for (Unknown& unknown : dae.unknowns) {
    if (is_open[unknown.guess.id]) unknown.guess = {};
  }
  take_hints(dae, redundant);
  Start start{search_start(dae, ranges)};
  start.checks = check_redundant(dae, redundant, start.solution);
  return start;
}

}  // namespace saltus::modelica::structure
