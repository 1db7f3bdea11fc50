// Forces, pressures and the motion of clamps. Each is a fixed shape times an amount.
#pragma once

#include "solid/body/builder.hpp"

namespace saltus::solid::parts {

/// A parameter or a constant, times the factor of its schedule.
struct Amount {
  std::optional<std::size_t> parameter;
  double constant = 0;
  Schedule::When when = Schedule::When::always;
  march::Input curve;                ///< Empty means 1.
  std::optional<std::size_t> input;  ///< In place of the curve.
  bool is_motion = false;
};

struct LoadPlan {
  /// One component of a force.
  struct Push {
    std::size_t amount = 0;
    std::size_t axis = 0;
    Stencil shares;
  };
  struct Surface {
    std::size_t amount = 0;
    std::vector<std::uint32_t> nodes;  ///< Face by face.
  };
  /// One component of a clamp. Each fixed unknown is in exactly one.
  struct Motion {
    std::size_t amount = 0;
    std::vector<std::uint32_t> unknowns;
  };

  std::vector<Amount> amounts;
  std::vector<Push> pushes;
  std::vector<Surface> surfaces;
  std::vector<Motion> motions;
  Rule rule;  ///< For a face.
};

/// Adds the parts' parameters and inputs, the fixed unknowns, and the probes of reactions.
LoadPlan plan_loads(Builder& builder);
/// Adds the boundaries, with their probes and the forces on their nodes.
void add_interfaces(Builder& builder, LoadPlan& plan);
/// The body and the plan must outlive it.
std::unique_ptr<Loads> make_loads(const Body& body, const LoadPlan& plan,
                                  const std::vector<march::Input>& inputs);

}  // namespace saltus::solid::parts
