// The list at the end of a flat file, of the parameters that are final or were replaced by their
// values. OpenModelica marks both kinds alike.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace saltus::modelica {

constexpr std::string_view end_of_finals = "// End of the list.\n";

struct FinalParameter {
  std::string_view name;   ///< Of a scalar.
  std::string_view type;   ///< Such as "Real" or "enumeration(a, b)".
  std::string_view value;  ///< As Modelica. Empty unless it is a literal.

  /// Those of an enumeration.
  std::vector<std::string_view> literals() const;
};

/// From OpenModelica's ordinary flat form.
std::string list_finals(std::string_view ordinary);

std::vector<FinalParameter> read_finals(std::string_view flat);

/// Takes the first line off `text`.
std::string_view take_line(std::string_view& text);

}  // namespace saltus::modelica
