// A unit's variables as a model's parameters, inputs and outputs. Threads share it.
#pragma once

#include "fmi/instance.hpp"
#include "saltus/fmi/load.hpp"

namespace saltus::fmi {

struct Layout {
  /// Throws InputError.
  Layout(std::shared_ptr<const Package> unit, Options chosen);

  const Description& description() const { return package->description(); }
  const Variable& variable(std::size_t i) const { return description().variables[i]; }
  /// The relative error to expect in outputs.
  double accuracy() const;

  /// An instance with its start behind it. For model exchange, the first event is still to come.
  std::unique_ptr<Instance> begin(const march::Setup& setup, Numbers parameter_values,
                                  Numbers input_values) const;

  std::shared_ptr<const Package> package;
  Options options;
  bool is_exchange = false;
  double split = 1;  ///< Divides the step.
  Capabilities interface;
  march::Signature signature;
  /// Per entry of the signature: its variable.
  std::vector<std::size_t> parameters, inputs, outputs;
  Batch continuous_inputs, discrete_inputs, all_outputs;
  std::vector<std::pair<std::uint32_t, std::string>> texts;
  std::vector<bool> has_default;  ///< Per parameter: from the options.
};

}  // namespace saltus::fmi
