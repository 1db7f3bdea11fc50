// A long list of numbers that stays outside the expression graph, so that reading it takes no
// time in proportion to its length.
#pragma once

#include <memory>
#include <vector>

#include "expr/graph.hpp"

namespace saltus::modelica {

class Column {
 public:
  explicit Column(std::vector<double> values);

  /// The value at `index`, counted from 0, or at the nearest end.
  expr::Expr cell(expr::Graph& graph, expr::Expr index) const;
  /// For increasing values: the index of the last one that `x` reaches, but never that of the end.
  expr::Expr rank(expr::Graph& graph, expr::Expr x) const;

 private:
  std::shared_ptr<const expr::Routine> cell_, rank_;
};

}  // namespace saltus::modelica
