#include "unit/recipe.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "fmi/xml.hpp"

namespace saltus::unit {
namespace {

constexpr int format = 1;

void write_number(pugi::xml_node node, const char* name, std::optional<double> value) {
  if (value) node.append_attribute(name) = fmt::format("{}", *value).c_str();
}

pugi::xml_node add_named(pugi::xml_node parent, const char* kind, const std::string& name) {
  pugi::xml_node node = parent.append_child(kind);
  node.append_attribute("name") = name.c_str();
  return node;
}

}  // namespace

std::map<std::string, std::string> to_resources(const Recipe& recipe) {
  std::map<std::string, std::string> files{{"model.mo", recipe.text}};
  pugi::xml_document document;
  pugi::xml_node root = add_named(document, "Saltus", recipe.file);
  root.append_attribute("format") = format;
  pugi::xml_node time = add_named(root, "Time", std::string(to_string(recipe.time.scheme)));
  write_number(time, "start", recipe.start);
  write_number(time, "stop", recipe.stop);
  write_number(time, "rtol", recipe.time.rtol);
  write_number(time, "atol", recipe.time.atol);
  write_number(time, "step", recipe.time.step);
  write_number(time, "maxStep", recipe.time.max_step);
  write_number(time, "maxSteps", std::min(static_cast<double>(recipe.time.max_steps), 1e18));
  for (const modelica::ChangedParameter& change : recipe.changed) {
    pugi::xml_node node = add_named(root, "Changed", change.name);
    write_number(node, "value", change.value);
    if (change.text) node.append_attribute("text") = change.text->c_str();
  }
  for (const auto& [name, value] : recipe.values)
    write_number(add_named(root, "Value", name), "value", value);
  for (const std::filesystem::path& table : recipe.tables) {
    const auto first = std::ranges::find(recipe.tables, table) - recipe.tables.begin();
    const std::string name = fmt::format("tables/{}{}", first + 1, table.extension().string());
    add_named(root, "Table", name);
    if (!files.contains(name)) files[name] = read_bytes(table);
  }
  std::ostringstream text;
  document.save(text, "  ");
  files["saltus.xml"] = std::move(text).str();
  return files;
}

Recipe read_recipe(const std::filesystem::path& resources) {
  const fmi::Xml xml(resources / "saltus.xml", "resources/saltus.xml", "Saltus");
  const pugi::xml_node root = xml.root(), time = root.child("Time");
  if (xml.count(root, "format") != format)
    xml.fail(root, "these resources belong to another binary; export the unit again");
  Recipe recipe{
      .text = read_bytes(resources / "model.mo"),
      .file = xml.text(root, "name"),
      .time = {.scheme = ode::parse_scheme(xml.text(time, "name")),
               .rtol = xml.number(time, "rtol").value_or(0),
               .atol = xml.number(time, "atol").value_or(0),
               .step = xml.number(time, "step"),
               .max_step = xml.number(time, "maxStep"),
               .max_steps = static_cast<std::size_t>(xml.number(time, "maxSteps").value_or(0))},
      .start = xml.number(time, "start"),
      .stop = xml.number(time, "stop")};
  for (const pugi::xml_node node : root.children("Changed")) {
    auto& change = recipe.changed.emplace_back(xml.text(node, "name"), xml.where(node),
                                               xml.number(node, "value"));
    if (node.attribute("text")) change.text = xml.text(node, "text");
  }
  for (const pugi::xml_node node : root.children("Value"))
    recipe.values[xml.text(node, "name")] = xml.number(node, "value").value_or(0);
  for (const pugi::xml_node node : root.children("Table"))
    recipe.tables.push_back(resources / xml.text(node, "name"));
  return recipe;
}

}  // namespace saltus::unit
