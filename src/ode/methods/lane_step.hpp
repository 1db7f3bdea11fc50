// An explicit step and its error control as one kernel, with a member of a batch in each lane.
#pragma once

#include "ode/methods/fused_step.hpp"

namespace saltus::ode {

/// What a lane carries from one attempt to the next, before its states and then their rates.
namespace lane {
enum Entry : std::size_t {
  time,
  limit,  ///< The time of the next stop.
  aim,    ///< The last step times the safety factor.
  error,  ///< Written: the squared error. Read: the factor on `aim` that it allows.
  least,  ///< Bounds on the next step, which the stop may still cut short.
  most,
  growth,  ///< The most by which the step after that may grow.
  budget,  ///< The attempts that are left.
  flag,    ///< 1 at the stop, -1 to give up, else 0. It is only written.
  entries
};
}  // namespace lane

/// Read: the entries, q, and one plain number, the largest step. Written: the entries. A lane gives
/// up when its budget is spent, or its step passes a kink, a pole or a pulse.
std::vector<expr::Buffer> fuse_lane_step(expr::Graph& graph, const Equations& equations,
                                         const Tolerance& tolerance, const ExplicitTable& table);

}  // namespace saltus::ode
