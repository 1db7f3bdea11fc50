// OpenModelica's ordinary flat form, for the models whose Base Modelica it cannot write.
#pragma once

#include <string>
#include <string_view>

namespace saltus::modelica {

/// Whether omc's Base Modelica is missing, or has a fault that omc is known for: records that are
/// declared in pieces, or a slice inside a name.
bool is_garbled(std::string_view base);

/// `annotation` is the model's, or empty. Throws InputError if the text is not made of tokens.
std::string to_base_modelica(std::string ordinary, std::string_view annotation);

}  // namespace saltus::modelica
