// Parameter bindings: the sets (ssv), and the mappings (ssm) that rename and transform their
// values.
#pragma once

#include <functional>

#include "fmi/archive.hpp"
#include "fmi/ssp/units.hpp"

namespace saltus::fmi::ssp {

struct Value {
  std::vector<double> numbers;
  std::optional<std::string> text;
  Line line;  ///< Still to be applied to the numbers.
  Location where;
};

struct Binder {
  const Unpacked& files;
  const Xml& structure;
  const Units& units;
  /// The unit of what has this full name, or nothing if there is no such thing.
  std::function<std::optional<NamedUnit>(const std::string&)> unit_of;

  /// Adds the bindings of an element whose names begin with `path`. They replace earlier ones.
  void bind(pugi::xml_node element, const std::string& path);

  std::map<std::string, Value> values;
  std::vector<std::string> warnings;
};

/// The file in the archive that the attribute `source` names. Throws InputError.
std::string source_of(const Xml& xml, pugi::xml_node node);

}  // namespace saltus::fmi::ssp
