// The pattern of the rates' Jacobian, and its colours.
//
// Columns that share no row share a colour, and so one lane of the rates' tangent. A row that is
// nearly full would need a colour for each entry, so it comes from one adjoint instead.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "linalg/lu.hpp"
#include "ode/system.hpp"

namespace saltus::ode {

constexpr std::size_t most_jacobian_entries = 10'000'000;

struct JacobianShape {
  std::size_t nonzeros = 0;
  std::size_t colours = 0;  ///< Those of the columns, and one per full row. 0 if it has none.
};

struct Sparsity {
  std::vector<linalg::Entry> pattern;  ///< By row, then column.
  std::vector<std::size_t> colour;     ///< Per column. Empty if too many colours would be needed.
  std::size_t colours = 0;
  struct FullRow {
    std::size_t first = 0, end = 0;  ///< In `pattern`.
  };
  std::vector<FullRow> full_rows;

  JacobianShape shape() const { return {pattern.size(), colours + full_rows.size()}; }
};

/// Gives nothing beyond `most_jacobian_entries`.
std::optional<Sparsity> find_sparsity(const expr::Graph& graph, std::span<const expr::Expr> rates,
                                      std::span<const expr::Expr> states);

/// With every parameter as a symbol. A run may find fewer entries, where one is 0.
std::optional<JacobianShape> jacobian_shape(const System& system);

/// A march::Model that tells of the Jacobian that its runs have used.
class HasJacobian {
 public:
  virtual ~HasJacobian() = default;
  /// Nothing if no run has needed one.
  virtual std::optional<JacobianShape> used_jacobian() const = 0;
};

}  // namespace saltus::ode
