// What some of a model's expressions do during a run, which gives smoothing its scales.
#pragma once

#include <cmath>
#include <span>
#include <unordered_map>
#include <vector>

#include "modelica/smoothing.hpp"

namespace saltus::modelica {

class Survey {
 public:
  struct Range {
    double low = HUGE_VAL, high = -HUGE_VAL;

    double length() const { return high > low ? high - low : 0; }
    double size() const { return high >= low ? std::max(-low, high) : 0; }
    bool holds_zero() const { return low <= 0 && high >= 0; }
  };

  /// Adds `nodes` to the model as outputs while the pilot runs it.
  Survey(FlatModel& model, std::span<const NodeId> nodes, const Pilot& pilot);

  /// Of a - b, where `b` may be no_node. NaN is passed over.
  Range range(NodeId a, NodeId b = no_node) const;
  /// If the two sides of a relation are equal at the start, or for a while: 1 if it is true then,
  /// and -1 if it is false. Else 0.
  int lean(NodeId relation, NodeId a, NodeId b) const;
  /// Whether the relation's sides depend on its own truth through an algebraic loop.
  bool is_in_loop(NodeId a, NodeId b) const;

 private:
  double at(const march::Trace& trace, std::size_t row, NodeId id) const;

  std::unordered_map<NodeId, std::size_t> places_;  // Among the outputs.
  std::vector<expr::Expr> outputs_;
  std::vector<std::pair<std::uint32_t, std::uint32_t>> looped_;  // Sorted pairs of sides.
  std::vector<march::Trace> traces_;
};

}  // namespace saltus::modelica
