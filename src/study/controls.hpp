// The table [controls] of a case, and a stop time that is free.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/node.hpp"
#include "ode/rewrites/curves.hpp"
#include "saltus/march/problem.hpp"

namespace saltus::study {

/// The model as the tables of [data] and [inputs] see it, if the case has controls.
std::optional<march::Signature> without_controls(const Node& root, const march::Signature& model);

struct Controls {
  ode::Schedule schedule;
  std::vector<std::string> free;  ///< Those of its parameters that a fit moves.
};

/// Empty if there are no controls and the stop is fixed. The experiments must have their times.
std::optional<Controls> read_controls(const Node& root, const march::Problem& problem);

/// Frees the parameters of the controls that [parameters] has not set or freed.
void free_controls(const Controls& controls, march::Problem& problem);

}  // namespace saltus::study
