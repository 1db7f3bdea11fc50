// The part of a graph that some roots need, numbered densely, so that a pass over it costs nothing
// for the rest of the graph.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "expr/graph.hpp"

namespace saltus::expr {

class Subgraph {
 public:
  /// A place in the subgraph. Places keep the order of ids, and place 0 is the constant 0.
  using Place = std::uint32_t;
  /// Unused operands are place 0.
  using Operands = std::array<Place, 3>;

  /// Nodes among `leaves` are taken to have no operands.
  Subgraph(const Graph& graph, std::span<const Expr> roots, std::span<const Expr> leaves = {});

  Place size() const { return static_cast<Place>(nodes_.size()); }
  Expr operator[](Place place) const { return nodes_[place]; }
  const Operands& operands(Place place) const { return operands_[place]; }
  /// Gives 0 for a node that the roots do not need.
  Place find(Expr e) const {
    if (places_.empty()) return table_[bucket(e)].place;
    return e.id < places_.size() ? places_[e.id] : 0;
  }

 private:
  struct Entry {
    Expr node;
    Place place = 0;
    bool is_leaf = false;
    bool is_reached = false;
  };

  bool search(const Graph& graph, std::span<const Expr> roots, std::span<const Expr> leaves);
  void sweep(const Graph& graph, std::span<const Expr> roots, std::span<const Expr> leaves);
  std::size_t bucket(Expr e) const;
  Entry& insert(Expr e);

  std::vector<Expr> nodes_;
  std::vector<Operands> operands_;
  std::vector<Place> places_;  // By id, after a sweep.
  std::vector<Entry> table_;   // By hash, after a search.
  std::size_t entries_ = 0;
};

bool uses_any(const Graph& graph, std::span<const Expr> roots, std::span<const Expr> symbols);

}  // namespace saltus::expr
