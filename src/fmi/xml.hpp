// An XML file whose faults are named by line, and the units that FMI and SSP define in the same
// way.
#pragma once

#include <pugixml.hpp>

#include <array>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "saltus/base/error.hpp"

namespace saltus::fmi {

/// factor * value + offset is in SI units.
struct Unit {
  std::array<double, 7> exponents{};
  double factor = 1, offset = 0;
};
using Units = std::map<std::string, Unit>;

/// Elements go by their names without a namespace's prefix.
std::string_view name_of(pugi::xml_node node);
pugi::xml_node child(pugi::xml_node node, std::string_view name);
/// All of them, if `name` is empty.
std::vector<pugi::xml_node> children(pugi::xml_node node, std::string_view name = {});
bool flag(pugi::xml_node node, const char* attribute);

/// Every method throws InputError.
class Xml {
 public:
  Xml(const std::filesystem::path& file, std::string label, std::string_view root_name);

  pugi::xml_node root() const { return document_.document_element(); }
  Location where(pugi::xml_node node) const { return at(node.offset_debug()); }
  [[noreturn]] void fail(pugi::xml_node node, const std::string& message) const;

  std::string text(pugi::xml_node node, const char* attribute) const;
  /// Parted by spaces. True and false are 1 and 0.
  std::vector<double> numbers(pugi::xml_node node, const char* attribute) const;
  std::optional<double> number(pugi::xml_node node, const char* attribute) const;
  /// It must be there, and at most 2^32 - 1.
  std::uint32_t count(pugi::xml_node node, const char* attribute) const;
  /// The children of `list` that have a BaseUnit.
  Units units(pugi::xml_node list) const;

 private:
  Location at(std::ptrdiff_t offset) const;

  std::string label_;
  std::vector<std::ptrdiff_t> line_ends_;
  pugi::xml_document document_;
};

}  // namespace saltus::fmi
