#pragma once

#include <string>
#include <string_view>

namespace saltus::modelica::testing {

/// A model whose declarations start on line 2. With one line of them, equations start on line 4.
inline std::string model_text(std::string_view declarations, std::string_view equations = "") {
  return "model M\n" + std::string(declarations) + "\nequation\n" + std::string(equations) +
         "\nend M;\n";
}

inline std::string repeat(std::string_view text, int count) {
  std::string result;
  for (int i = 0; i < count; ++i) result += text;
  return result;
}

}  // namespace saltus::modelica::testing
