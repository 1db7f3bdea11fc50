#include "fmi/ssp/units.hpp"

#include <fmt/format.h>

#include "base/words.hpp"

namespace saltus::fmi::ssp {

NamedUnit find_unit(const std::string& name, const Units& first, const Units& second) {
  for (const Units* units : {&first, &second}) {
    if (const auto found = units->find(name); found != units->end()) return {name, found->second};
  }
  return {name};
}

void Line::convert(const NamedUnit& to, const Location& where) {
  if (to.name.empty()) return;
  const std::optional<Unit>&source = unit.definition, &target = to.definition;
  if (source && target && source->exponents == target->exponents && target->factor != 0) {
    factor *= source->factor / target->factor;
    offset = (source->factor * offset + source->offset - target->offset) / target->factor;
  } else if (!unit.name.empty() && unit.name != to.name) {
    throw InputError(where,
                     fmt::format("a value in {} cannot become one in {}; {}, or set "
                                 "suppressUnitConversion=\"true\"",
                                 quote(unit.name), quote(to.name),
                                 source && target ? "correct one of the units"
                                                  : "define both with a BaseUnit under Units"));
  }
  unit = to;
}

void Line::pass(const Xml& xml, pugi::xml_node passage, const NamedUnit& to) {
  if (flag(passage, "suppressUnitConversion")) unit = {};
  convert(to, xml.where(passage));
  for (const pugi::xml_node change : children(passage)) {
    if (name_of(change) == "LinearTransformation") {
      const double by = xml.number(change, "factor").value_or(1);
      factor *= by;
      offset = by * offset + xml.number(change, "offset").value_or(0);
    } else if (name_of(change).ends_with("Transformation")) {
      xml.fail(change, fmt::format("{} is not supported; use a LinearTransformation, or map the "
                                   "values in a component",
                                   quote(name_of(change))));
    }
  }
}

}  // namespace saltus::fmi::ssp
