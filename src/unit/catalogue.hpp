// A recipe's model and its variables. The exporter and the unit's binary both number them here.
#pragma once

#include "modelica/flat_model.hpp"
#include "ode/system.hpp"
#include "unit/recipe.hpp"

namespace saltus::unit {

struct Entry {
  enum class Role { time, parameter, input, calculated, output, local, rate };

  march::Parameter declared;
  Role role = Role::time;
  modelica::Type type = modelica::Type::real;
  std::size_t place = 0;  ///< Among the model's parameters, inputs, or else outputs.
  bool is_discrete = false;
  std::optional<std::size_t> state;  ///< Which one it is, or is the rate of.

  bool is_read_from_outputs() const { return role >= Role::calculated; }
};

struct Catalogue {
  /// Throws InputError.
  explicit Catalogue(Recipe source);

  Recipe recipe;
  ode::System system;          ///< With more outputs, for the entries that need them.
  std::vector<Entry> entries;  ///< By value reference.
  std::vector<std::size_t> state_entries;
  std::vector<bool> given;  ///< Per parameter: whether it is an entry that can be set.
  std::shared_ptr<const march::Model> model;
};

}  // namespace saltus::unit
