// An SSP archive's system, with its subsystems dissolved and its parameter bindings applied.
#pragma once

#include "fmi/package.hpp"
#include "saltus/fmi/load.hpp"

namespace saltus::fmi::ssp {

struct Component {
  std::string name;  ///< With those of its subsystems, as in "drive.motor".
  std::shared_ptr<const Package> package;
  Options options;
  /// The inputs that no output drives, and whether the system gives them their value.
  std::map<std::string, std::pair<double, bool>> open_inputs;
  Location where;
};

struct Wire {
  std::string from, to;
  double factor = 1, offset = 0;
  Location where;
};

struct System {
  std::string name, description;
  std::optional<double> start, stop;
  std::vector<Component> components;
  std::vector<Wire> wires;
  std::vector<std::string> warnings;
};

/// Throws InputError.
System read_system(const std::filesystem::path& file);

}  // namespace saltus::fmi::ssp
