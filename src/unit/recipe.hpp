// What an exported unit keeps in its resources, to build its model from.
#pragma once

#include <map>

#include "base/text_file.hpp"
#include "saltus/modelica/load.hpp"

namespace saltus::unit {

struct Recipe {
  std::string text;  ///< Flat Modelica.
  std::string file;  ///< Its name in messages.
  std::vector<modelica::ChangedParameter> changed;
  std::vector<std::filesystem::path> tables;  ///< As in modelica::Dealings::files.
  std::map<std::string, double> values;       ///< In place of the model's own, by parameter.
  ode::Options time;
  std::optional<double> start, stop;
};

/// By name in the folder of resources. Both throw InputError.
std::map<std::string, std::string> to_resources(const Recipe& recipe);
Recipe read_recipe(const std::filesystem::path& resources);

}  // namespace saltus::unit
