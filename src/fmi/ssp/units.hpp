// How a value changes on its way through a system: by units, and by transformations.
#pragma once

#include "fmi/xml.hpp"

namespace saltus::fmi::ssp {

struct NamedUnit {
  std::string name;  ///< Empty if there is no unit.
  std::optional<Unit> definition;
};

NamedUnit find_unit(const std::string& name, const Units& first, const Units& second);

/// factor * x + offset, in `unit`.
struct Line {
  double factor = 1, offset = 0;
  NamedUnit unit;

  /// Throws InputError at `where` if the units do not fit.
  void convert(const NamedUnit& to, const Location& where);
  /// What a connection or a mapping's entry does: it converts, and then transforms.
  void pass(const Xml& xml, pugi::xml_node passage, const NamedUnit& to);
};

}  // namespace saltus::fmi::ssp
