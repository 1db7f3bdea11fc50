// The functions and constants that a model may use without declaring them.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "expr/graph.hpp"

namespace saltus::modelica {

// clang-format off
enum class Builtin {
  // Smooth functions of Real numbers.
  sqrt, exp, log, log10, sin, cos, tan, asin, acos, atan, atan2, sinh, cosh, tanh, asinh, acosh,
  // With kinks, but no events.
  abs, min, max,
  // These make events.
  sign, floor, ceil, integer, div, mod, rem, semi_linear,
  // These read a Column, and only the expansion writes them. The first makes events.
  rank, cell,
  // Operators.
  der, pre, edge, change, initial, terminal, delay, sample, no_event, smooth, homotopy, string,
  // Equations.
  reinit, assertion, terminate,
};
// clang-format on

struct BuiltinInfo {
  Builtin builtin = Builtin::sqrt;
  std::string_view name;
  std::size_t arguments = 1;
  std::optional<expr::Op> op;  ///< The one operation that computes it, if there is one.
  std::array<std::string_view, 3> argument_names;  ///< Of those that can be given by name.
  std::size_t optional_arguments = 0;
};

const BuiltinInfo& info(Builtin builtin);
/// Knows the aliases in Modelica.Math too.
std::optional<Builtin> find_builtin(std::string_view name);
std::vector<std::string> builtin_names();
/// What to do instead of a Modelica function that is not supported. Empty for other names.
std::string_view remedy_for_unsupported(std::string_view name);

/// Whether a full name is one of the library's types that count as Real.
bool is_quantity(std::string_view type);

struct Constant {
  double value = 0;
  bool integer = false;
};

/// Takes a full name, such as Modelica.Constants.pi.
std::optional<Constant> find_constant(std::string_view name);
std::vector<std::string> constant_names();

}  // namespace saltus::modelica
