// Replaces the switches in a model's continuous equations by smooth transitions. docs/smoothing.md
// gives the formulas.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "modelica/flat_model.hpp"
#include "ode/system.hpp"
#include "saltus/march/evaluator.hpp"

namespace saltus::modelica {

/// Runs the exact model, and gives its traces as far as they get, with its outputs alone.
using Pilot = std::function<std::vector<march::Trace>(ode::System)>;

struct Smoothed {
  ode::System system;
  std::size_t count = 0;           ///< Of the switches that are now smooth.
  std::vector<std::string> exact;  ///< Those that could not be, each with its line and the reason.
};

/// `width` is a share of the range over which each guard moves in the pilot's runs.
Smoothed smooth(FlatModel model, double width, const Pilot& pilot);

}  // namespace saltus::modelica
