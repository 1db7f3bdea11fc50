// Writes a model out in scalars. Arrays, records, enumerations and loops disappear, and functions
// and algorithms are run on symbols, which leaves one expression for each of their results.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "modelica/syntax.hpp"
#include "saltus/modelica/load.hpp"

namespace saltus::modelica {

/// An expression over the model's names that stands outside it.
struct OuterExpression {
  NodeId value = no_node;
  bool makes_events = false;
};

/// What a case may do with a parameter.
struct Restriction {
  /// For `unknown`, only flattening the model again can tell.
  enum class Leeway : std::uint8_t { none, unknown, set, free };
  std::string reason;  ///< Why it cannot be free, such as "is final".
  Leeway leeway = Leeway::none;
  bool is_folded = false;  ///< It has become final only because the case leaves it alone.
};

/// The expansion's dealings with what lies outside the model's file.
struct Dealings {
  std::span<const ChangedParameter> changed;
  std::span<const std::filesystem::path> folders;  ///< As in Options.
  bool explains = false;                           ///< Asks for `restrictions`.
  std::span<const std::filesystem::path> copies;   ///< Stand for the `files` of an earlier reading.

  /// Those of `changed` whose values are now part of the model, in all or some of their elements.
  std::unordered_set<std::string> built_in;
  std::vector<std::filesystem::path> files;  ///< Of tables.
  /// By parameter. Empty for a file that holds only scalars, where the declarations say it all.
  std::unordered_map<std::string, Restriction> restrictions;
};

/// Takes what parse_file() gave for source 0, and returns its model with nothing but scalar
/// declarations and equations. `tree` and `outer` are replaced to match. In the new tree, a node
/// may have several users, all in one context. Throws InputError.
Class expand(Tree& tree, Class file, std::span<OuterExpression> outer, Dealings& dealings);

}  // namespace saltus::modelica
