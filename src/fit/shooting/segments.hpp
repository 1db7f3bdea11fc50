// A problem's runs, cut into segments that start from states of their own.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "fit/objective.hpp"
#include "fit/shooting/chain.hpp"
#include "march/segmented.hpp"

namespace saltus::fit {

/// The runs for some parameters and first states. Arrays by node are [node * states + state].
struct Shot {
  Point point;            ///< Its Jacobian holds the first states fixed.
  Vector nodes;           ///< The first states of every segment but each experiment's first.
  Vector arrived;         ///< What the segment before ends with.
  Vector cell_slopes;     ///< [cell * states + state], by its segment's first states.
  Vector arrival_slopes;  ///< Per entry of `arrived`: by the parameters, then the first states.
};

struct Weights {
  Vector cells;  ///< Multiply the residuals.
  Vector gaps;   ///< Per state.
  Vector steps;  ///< Per state: damps its change.
};

class Segments {
 public:
  /// `plain` is the uncut problem. Nodes lie at measured times, so there may be fewer than `count`.
  Segments(const Objective& plain, const march::Segmented& model, std::size_t count,
           const Control& control);

  std::size_t states() const { return model_.states.size(); }
  std::size_t nodes() const { return nodes_.size(); }
  const march::Segmented::State& state(std::size_t i) const { return model_.states[i]; }
  double time_of(std::size_t node) const { return nodes_[node].time; }

  /// The states at the nodes as far as they are measured, and else NaN.
  Vector measured_nodes() const;
  /// Each node's experiment's first states. Empty if they cannot be found.
  Vector start_nodes(const Vector& values);
  /// Whether every measured output is a state.
  bool measures_states() const;

  /// A state that is NaN in `nodes` runs on. Empty if a run fails. Throws Interrupted.
  std::optional<Shot> shoot(const Vector& values, Vector nodes);
  const std::string& failure() const { return failure_; }
  std::size_t evaluations() const { return evaluations_; }
  std::size_t failures() const { return failures_; }

  std::vector<Link> links(const Shot& shot, const Weights& weights) const;
  /// The residuals' change under a step, to first order.
  Vector response(const Shot& shot, const Vector& step, const Vector& node_steps) const;
  /// The same runs, as a problem with the plain one's measurements and free parameters.
  march::Problem problem_at(const Vector& nodes) const;

 private:
  struct Node {
    std::size_t experiment = 0;
    double time = 0;
  };

  void place_nodes(std::size_t experiment, std::size_t count);
  std::optional<std::size_t> node_before(std::size_t experiment, double time) const;

  const Objective& plain_;
  const march::Problem& problem_;
  const march::Segmented& model_;
  Control control_;
  std::vector<Node> nodes_;
  std::vector<std::size_t> first_node_;              ///< Per experiment, and one more.
  std::vector<std::optional<std::size_t>> node_of_;  ///< Per cell: where its segment starts.
  std::string failure_;
  std::size_t evaluations_ = 0;
  std::size_t failures_ = 0;
};

}  // namespace saltus::fit
