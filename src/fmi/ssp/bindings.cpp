#include "fmi/ssp/bindings.hpp"

#include <fmt/format.h>

#include <charconv>
#include <memory>

#include "base/words.hpp"

namespace saltus::fmi::ssp {
namespace {

using pugi::xml_node;

// What an element holds itself, or names as its source.
class Content {
 public:
  Content(const Binder& binder, xml_node owner, xml_node inline_root, std::string_view root_name)
      : xml(&binder.structure), root(inline_root) {
    if (*owner.attribute("source").value() == '\0') return;
    if (std::string_view(owner.attribute("sourceBase").value()) == "component") {
      xml->fail(owner, "a source inside a component is not supported; move it to resources/");
    }
    const std::string name = source_of(*xml, owner);
    file_ = std::make_unique<Xml>(binder.files.find(name), binder.files.label() + "/" + name,
                                  root_name);
    xml = file_.get();
    root = xml->root();
  }

  const Xml* xml;
  xml_node root;

 private:
  std::unique_ptr<Xml> file_;
};

std::map<std::string, Value> read_set(const Content& set, const std::string& prefix,
                                      const Units& shared) {
  const Xml& xml = *set.xml;
  const Units units = xml.units(child(set.root, "Units"));
  std::map<std::string, Value> values;
  for (const xml_node parameter : children(child(set.root, "Parameters"), "Parameter")) {
    const xml_node typed =
        parameter.find_child([](xml_node each) { return !each.attribute("value").empty(); });
    const std::string name = xml.text(parameter, "name");
    if (!typed || name_of(typed) == "Binary") {
      xml.fail(parameter, fmt::format("{} has no number or text as its 'value'", quote(name)));
    }
    Value& value = values[prefix + name] = {.where = xml.where(parameter)};
    if (name_of(typed) == "String" || name_of(typed) == "Enumeration") {
      value.text = typed.attribute("value").value();
    } else {
      value.numbers = xml.numbers(typed, "value");
      value.line.unit = find_unit(typed.attribute("unit").value(), units, shared);
    }
  }
  return values;
}

}  // namespace

std::string source_of(const Xml& xml, xml_node node) {
  const std::string uri = xml.text(node, "source");
  if (uri.find(':') < uri.find('/') || uri.starts_with('/')) {
    xml.fail(node,
             fmt::format("{} lies outside the archive; pack it under resources/", quote(uri)));
  }
  std::string name;
  for (std::size_t i = 0; i < uri.size(); ++i) {
    unsigned char code = 0;
    const char* const digits = &uri[i + 1];
    const bool is_escaped = uri[i] == '%' && i + 2 < uri.size() &&
                            std::from_chars(digits, digits + 2, code, 16).ptr == digits + 2;
    name += is_escaped ? static_cast<char>(code) : uri[i];
    i += is_escaped ? 2 : 0;
  }
  return name;
}

void Binder::bind(xml_node element, const std::string& path) {
  for (const xml_node binding : children(child(element, "ParameterBindings"))) {
    const std::string_view type = binding.attribute("type").value();
    if (!type.empty() && type != "application/x-ssp-parameter-set") {
      structure.fail(binding, fmt::format("parameters of the type {} are not supported; give them "
                                          "as an SSP parameter set",
                                          quote(type)));
    }
    const Content set(*this, binding, child(child(binding, "ParameterValues"), "ParameterSet"),
                      "ParameterSet");
    const auto given = read_set(set, binding.attribute("prefix").value(), units);
    const auto assign = [&](const std::string& name, Value value, const Xml& xml, xml_node entry) {
      if (const std::optional<NamedUnit> unit = unit_of(path + name)) {
        if (entry) value.line.pass(xml, entry, *unit);
        value.line.convert(*unit, value.where);
        values[path + name] = std::move(value);
      } else {
        warnings.push_back(fmt::format("{}: the system has no {} to set, so the value is not used",
                                       to_string(value.where), quote(path + name)));
      }
    };
    const xml_node owner = child(binding, "ParameterMapping");
    if (!owner) {
      for (const auto& [name, value] : given) assign(name, value, structure, {});
      continue;
    }
    const Content mapping(*this, owner, child(owner, "ParameterMapping"), "ParameterMapping");
    for (const xml_node entry : children(mapping.root, "MappingEntry")) {
      const std::string source = mapping.xml->text(entry, "source");
      if (const auto found = given.find(source); found != given.end()) {
        assign(mapping.xml->text(entry, "target"), found->second, *mapping.xml, entry);
      } else {
        warnings.push_back(fmt::format("{}: the parameter set has no {} to map",
                                       to_string(mapping.xml->where(entry)), quote(source)));
      }
    }
  }
}

}  // namespace saltus::fmi::ssp
