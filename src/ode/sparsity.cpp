#include "ode/sparsity.hpp"

#include <utility>

#include "expr/sparsity.hpp"
#include "saltus/ad/sparse.hpp"

namespace saltus::ode {
namespace {

// Past these, a formula for each entry is cheaper than the passes.
constexpr std::size_t most_colours = 64;
constexpr std::size_t most_full_rows = 16;
constexpr std::size_t longest_coloured_row = 48;

}  // namespace

std::optional<Sparsity> find_sparsity(const expr::Graph& graph, std::span<const expr::Expr> rates,
                                      std::span<const expr::Expr> states) {
  const auto rows = expr::sparsity(graph, rates, states, most_jacobian_entries);
  if (!rows) return std::nullopt;
  Sparsity result;
  ad::Pattern short_rows{.columns = states.size()};
  std::vector<Sparsity::FullRow> full_rows;
  for (std::size_t i = 0; i < rows->size(); ++i) {
    const expr::Columns& row = (*rows)[i];
    if (row.size() > longest_coloured_row) {
      full_rows.push_back({result.pattern.size(), result.pattern.size() + row.size()});
    } else {
      short_rows.column.insert(short_rows.column.end(), row.begin(), row.end());
      short_rows.row_start.push_back(short_rows.column.size());
    }
    for (const std::size_t column : row) result.pattern.push_back({i, column});
  }
  if (full_rows.size() > most_full_rows) return result;
  ad::Colouring colouring = ad::colour_columns(std::move(short_rows));
  if (colouring.colours > most_colours) return result;
  result.colour = std::move(colouring.colour);
  result.colours = colouring.colours;
  result.full_rows = std::move(full_rows);
  return result;
}

std::optional<JacobianShape> jacobian_shape(const System& system) {
  std::vector<expr::Expr> rates, states;
  for (const System::State& state : system.states) {
    rates.push_back(state.derivative);
    states.push_back(state.symbol);
  }
  const std::optional<Sparsity> sparsity = find_sparsity(system.graph, rates, states);
  return sparsity ? std::optional(sparsity->shape()) : std::nullopt;
}

}  // namespace saltus::ode
