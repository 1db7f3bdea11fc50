// A model that extends the user's, so that OpenModelica lets a case change more parameters.
//
// OpenModelica replaces a parameter by its value for annotation(Evaluate = true), or where the
// structure rests on it. With the modifier fixed = false it spares the first kind, and all that is
// bound to it. The second kind gets the case's value as a modifier.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>

#include "modelica/library/finals.hpp"
#include "saltus/modelica/load.hpp"

namespace saltus::modelica {

class Variant {
 public:
  /// At first it is the model itself.
  Variant(std::string model, std::span<const ChangedParameter> changed);

  std::string name() const;
  /// Empty for the model itself.
  std::string text() const;

  /// Modifies the changed parameters that `flat` has lost. False if there is nothing left to try.
  bool grow(std::string_view flat);
  /// Gives up sparing those that have a value. False if there are none.
  bool give_values(std::string_view flat);
  /// Blames OpenModelica's failure on a parameter.
  [[noreturn]] void refuse(const InputError& failure) const;
  /// Takes fixed = false out of its Base Modelica again.
  std::string restore(std::string_view base) const;

 private:
  struct Modification {
    const ChangedParameter* change = nullptr;
    bool is_array = false;
    std::string value;  // Empty to spare it.
  };
  using Family = std::vector<FinalParameter>;

  const ChangedParameter* find(std::string_view name) const;
  /// The changed ones with all their fellow elements, by their names without subscripts.
  std::map<std::string, Family> lost(std::string_view flat) const;
  std::string value_of(const Family& family, bool is_alone) const;

  std::string model_;
  std::unordered_map<std::string_view, const ChangedParameter*> changed_;
  std::string description_, experiment_;  // Of the model, which a variant does not inherit.
  std::map<std::string, Modification> modifications_;
};

}  // namespace saltus::modelica
