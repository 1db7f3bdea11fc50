// Loads a Functional Mock-up Unit of FMI 2 or 3. See docs/fmi.md.
//
// An FMU is native code, which runs in this process. Trust it as you would a program.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "saltus/march/model.hpp"

namespace saltus::fmi {

enum class Interface {
  automatic,  ///< Co-simulation if the unit has it.
  co_simulation,
  model_exchange,
};

struct Options {
  Interface interface = Interface::automatic;
  /// Between the points where inputs are set and outputs read. Default: the unit's own.
  std::optional<double> step;
  /// Default: 1e-8 for model exchange, and the unit's own for co-simulation.
  std::optional<double> rtol;
  bool differences = false;                  ///< Never use the unit's own derivatives.
  bool holds_inputs = false;                 ///< Inputs become parameters.
  std::map<std::string, double> defaults;    ///< In place of the unit's own, by parameter.
  std::map<std::string, std::string> texts;  ///< For parameters that are strings.
};

/// Outputs are the unit's outputs and local variables. Parameters are its parameters, and
/// NAME.start for each other variable whose start value can be set. Throws InputError.
std::shared_ptr<const march::Model> load(const std::filesystem::path& file,
                                         const Options& options = {});

}  // namespace saltus::fmi
