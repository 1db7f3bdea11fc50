// The tree's expressions as nodes of a draft.
#pragma once

#include <span>
#include <vector>

#include "modelica/flat_model.hpp"
#include "modelica/switches.hpp"

namespace saltus::modelica {

/// A variable's draft symbols.
struct Symbols {
  expr::Expr now;  ///< Unused where the variable is replaced by its definition.
  expr::Expr pre;
  expr::Expr der;  ///< In an implicit model.
};

/// Whether a variable is replaced by its definition wherever it is named.
bool is_inlined(const Variable& variable);

/// The draft expression of each node in use. `symbols` is by variable.
std::vector<expr::Expr> translate(const FlatModel& model, std::span<const Symbols> symbols,
                                  expr::Graph& draft, Switches& switches);

/// The same from that result, with each homotopy() simplified at `lambda` = 0 and actual at 1.
std::vector<expr::Expr> blend_homotopies(const FlatModel& model, std::span<const Symbols> symbols,
                                         expr::Graph& draft, Switches& switches,
                                         std::span<const expr::Expr> actual, expr::Expr lambda);

}  // namespace saltus::modelica
