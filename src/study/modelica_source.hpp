// Finds the flat text of a case's Modelica model.
#pragma once

#include <functional>
#include <string>

#include "modelica/expand/expand.hpp"
#include "modelica/flat_model.hpp"
#include "study/model_kind.hpp"

namespace saltus::study {

struct ModelicaSource {
  std::string text;
  std::string file;
  modelica::Options options;
  bool is_flattened = false;  ///< By OpenModelica.

  /// Fills in the inputs of `dealings` but for `explains`.
  modelica::FlatModel read(modelica::Dealings& dealings) const;
};

/// Reads [model] and the names of the changed parameters, and passes the source to `use`, which
/// returns the model's name. If it throws InputError for a file that only OpenModelica can read, it
/// is called again.
ModelicaSource open_modelica(const Node& root, Files& files, modelica::Options options,
                             const std::function<std::string(const ModelicaSource&)>& use);

}  // namespace saltus::study
