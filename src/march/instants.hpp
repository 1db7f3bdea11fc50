// What a stepper adds so that its outputs can be differentiated at a time that itself moves.
#pragma once

#include <functional>
#include <span>

#include "saltus/march/model.hpp"

namespace saltus::march {

class Instants {
 public:
  virtual ~Instants() = default;

  /// Called within a step that ends in an event, while the outputs are still those before it.
  std::function<void()> before_event;

  /// Each output's derivative by time, now.
  virtual void output_rates(std::span<double> rates) = 0;
  /// In a tangent sweep, after a step that jumped: its time's derivative by each free parameter.
  virtual void event_shifts(std::span<double> shifts) = 0;
};

/// A stepper that only appends outputs to those of another.
class Extension {
 public:
  virtual ~Extension() = default;
  virtual Stepper& extended() = 0;
};

}  // namespace saltus::march
