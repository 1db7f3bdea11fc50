// The Modelica Standard Library's tables, whose code is external. Here they become formulas over
// their entries, which can thus be fitted like any parameter.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "modelica/expand/lookup.hpp"

namespace saltus::modelica::expansion {

struct TableHost {
  Terms& terms;
  Lookup& lookup;
  std::function<TermId(const Value&)> settle;
  /// The value of an entry of a long list, if nobody changes it; else the entry.
  std::function<TermId(TermId)> fold;
  std::function<void(TermId, const std::string&)> require;
  std::function<std::filesystem::path(const std::string&)> find_file;
};

/// The result of an external function that is defined in `owner`, if it is one of the tables'.
std::optional<Value> call_table(const TableHost& host, std::string_view function,
                                const Class& owner, std::span<const Value> inputs);

/// The same for the functions on strings, by which the tables look at their files' names.
std::optional<Value> call_on_strings(const TableHost& host, const Class& function, Sort result,
                                     std::span<const Value> inputs);

}  // namespace saltus::modelica::expansion
