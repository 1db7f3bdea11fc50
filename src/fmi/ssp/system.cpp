// Each connector has at most one feed. Following the feeds back from a unit's input ends at another
// unit's output, at a bound value, or nowhere.
#include "fmi/ssp/system.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "base/suggest.hpp"
#include "base/words.hpp"
#include "fmi/ssp/bindings.hpp"

namespace saltus::fmi::ssp {
namespace {

using pugi::xml_node;

constexpr const char* structure_name = "SystemStructure.ssd";
constexpr std::size_t most_depth = 32, most_components = 1000;

struct Connector {
  std::string kind;
  NamedUnit unit;
  const Variable* variable = nullptr;  // Null for a system's own.
  std::size_t component = 0;
  std::string feed;
  xml_node connection;

  bool gives() const { return kind != "input" && kind != "parameter"; }
};

struct Origin {
  std::string output;  // Empty for a value.
  Value value;
};

class Reader {
 public:
  explicit Reader(const std::filesystem::path& file)
      : files_(file, file.string(), [](const std::string& /*name*/) { return true; }),
        xml_(files_.find(structure_name), file.string() + "/" + structure_name,
             "SystemStructureDescription"),
        units_(xml_.units(child(xml_.root(), "Units"))),
        binder_{files_, xml_, units_, [this](const std::string& name) { return settable(name); }} {}

  System read() {
    const xml_node root = xml_.root(), experiment = child(root, "DefaultExperiment");
    system_.name = root.attribute("name").as_string("system");
    system_.description = root.attribute("description").value();
    system_.start = xml_.number(experiment, "startTime");
    system_.stop = xml_.number(experiment, "stopTime");
    add_system(child(root, "System"), "", 0);
    if (system_.components.empty()) xml_.fail(root, "the system has no components; add some");
    system_.warnings = std::move(binder_.warnings);
    for (const Component& component : system_.components) {
      for (const Variable& variable : component.package->description().variables) {
        if (variable.takes_start) supply(component.name + "." + variable.name);
      }
    }
    return std::move(system_);
  }

 private:
  std::optional<NamedUnit> settable(const std::string& name) const {
    const auto found = connectors_.find(name);
    if (found == connectors_.end()) return std::nullopt;
    const Variable* variable = found->second.variable;
    if (variable != nullptr && !variable->takes_start) return std::nullopt;
    return found->second.unit;
  }

  NamedUnit unit_in_package(const Connector& connector) const {
    return find_unit(connector.variable->unit,
                     system_.components[connector.component].package->description().units, units_);
  }

  void add_connectors(xml_node element, const std::string& path, const Description* unit) {
    for (const xml_node node : children(child(element, "Connectors"), "Connector")) {
      const std::string name = path + xml_.text(node, "name");
      // Tools list connectors that their units lack, so only a connection to one is a fault.
      if (unit != nullptr && !connectors_.contains(name)) continue;
      Connector& connector = connectors_[name];
      if (unit == nullptr) connector.kind = xml_.text(node, "kind");
      for (const xml_node type : children(node)) {
        if (*type.attribute("unit").value() == '\0') continue;
        connector.unit = find_unit(type.attribute("unit").value(), units_,
                                   unit != nullptr ? unit->units : units_);
      }
    }
  }

  void add_component(xml_node element, const std::string& name) {
    const std::string_view type = element.attribute("type").value();
    if (!type.empty() && type != "application/x-fmu-sharedlibrary") {
      xml_.fail(element, fmt::format("{} is of the type {}; only FMUs can be components, so write "
                                     "a subsystem as a System element",
                                     quote(name), quote(type)));
    }
    if (system_.components.size() == most_components)
      xml_.fail(element, "the system has over 1,000 components; join some of them");
    const std::string source = source_of(xml_, element);
    std::shared_ptr<const Package>& package = packages_[source];
    if (!package)
      package = std::make_shared<const Package>(files_.find(source), files_.label() + "/" + source);
    const std::string_view wanted = element.attribute("implementation").value();
    const Interface interface = wanted == "ModelExchange"  ? Interface::model_exchange
                                : wanted == "CoSimulation" ? Interface::co_simulation
                                                           : Interface::automatic;
    system_.components.push_back({name, package, {interface}, {}, xml_.where(element)});
    for (const Variable& variable : package->description().variables) {
      Connector& connector = connectors_[name + "." + variable.name];
      connector.kind = variable.causality > Causality::input ? "output" : "input";
      connector.variable = &variable;
      connector.component = system_.components.size() - 1;
      connector.unit = unit_in_package(connector);
    }
    add_connectors(element, name + ".", &package->description());
    binder_.bind(element, name + ".");
  }

  // Outer bindings come last, and so replace inner ones.
  void add_system(xml_node system, const std::string& path, std::size_t depth) {
    if (depth > most_depth) xml_.fail(system, "systems are nested over 32 deep; flatten them");
    add_connectors(system, path, nullptr);
    for (const xml_node element : children(child(system, "Elements"))) {
      const std::string name = path + xml_.text(element, "name");
      if (name_of(element) == "Component") {
        add_component(element, name);
      } else if (name_of(element) == "System") {
        add_system(element, name + ".", depth + 1);
      } else {
        xml_.fail(element, fmt::format("{} is not supported; connect the components directly",
                                       quote(name_of(element))));
      }
    }
    for (const xml_node connection : children(child(system, "Connections"), "Connection"))
      connect(connection, path);
    binder_.bind(system, path);
  }

  // The connector's name, and whether values come from it. Inside a system, they come from its
  // inputs.
  std::pair<std::string, bool> end_of(xml_node connection, const std::string& path,
                                      const std::string& end) const {
    const std::string element = connection.attribute((end + "Element").c_str()).value();
    const std::string name = path + (element.empty() ? "" : element + ".") +
                             xml_.text(connection, (end + "Connector").c_str());
    if (const auto found = connectors_.find(name); found != connectors_.end())
      return {name, found->second.gives() != element.empty()};
    std::vector<std::string> known;
    known.reserve(connectors_.size());
    for (const auto& entry : connectors_) known.push_back(entry.first);
    std::ranges::sort(known);
    xml_.fail(connection,
              fmt::format("there is no connector {}; {}", quote(name), suggest_name(name, known)));
  }

  // The standard gives no direction to a connection's start and end.
  void connect(xml_node connection, const std::string& path) {
    auto from = end_of(connection, path, "start"), to = end_of(connection, path, "end");
    if (from.second == to.second) {
      xml_.fail(connection,
                fmt::format("{} and {} both {} values; join an output to an input",
                            quote(from.first), quote(to.first), to.second ? "give" : "take"));
    }
    if (to.second) std::swap(from, to);
    Connector& target = connectors_[to.first];
    if (target.connection)
      xml_.fail(connection, fmt::format("{} gets a value twice; remove one", quote(to.first)));
    target.feed = from.first;
    target.connection = connection;
  }

  std::optional<Origin> origin_of(const std::string& name, std::size_t depth) const {
    const Connector& connector = connectors_.at(name);
    if (depth > 4 * most_depth)
      xml_.fail(connector.connection, "these connections form a circle; remove one");
    if (depth > 0 && connector.variable != nullptr) {
      Origin origin{name, {.line = {.unit = unit_in_package(connector)}}};
      origin.value.line.convert(connector.unit, system_.components[connector.component].where);
      return origin;
    }
    if (auto origin = connector.connection ? origin_of(connector.feed, depth + 1) : std::nullopt) {
      origin->value.line.pass(xml_, connector.connection, connector.unit);
      origin->value.where = xml_.where(connector.connection);
      return origin;
    }
    const auto bound = binder_.values.find(name);
    if (bound == binder_.values.end()) return std::nullopt;
    return Origin{"", bound->second};
  }

  static void require_fit(const std::string& name, const Variable& variable, const Value& value) {
    const std::size_t count = value.numbers.size();
    if (variable.is_number() ? count == 1 || count == variable.size : value.text.has_value())
      return;
    throw InputError(value.where,
                     fmt::format("{} takes {}; give it that", quote(name),
                                 !variable.is_number() ? "text"
                                 : variable.size == 1  ? "a number"
                                                       : fmt::format("{} numbers", variable.size)));
  }

  void supply(const std::string& name) {
    const Connector& connector = connectors_.at(name);
    const Variable& variable = *connector.variable;
    Component& component = system_.components[connector.component];
    const bool is_input = variable.causality == Causality::input;
    std::optional<Origin> origin = origin_of(name, 0);
    if (!origin) {
      for (std::size_t k = 0; k < variable.size && is_input && variable.is_number(); ++k) {
        component.open_inputs[variable.element_name(k)] = {
            variable.start.empty() ? 0 : variable.start[k], false};
      }
      return;
    }
    auto& [numbers, text, line, where] = origin->value;
    line.convert(unit_in_package(connector), where);
    if (!origin->output.empty()) {
      system_.wires.push_back({origin->output, name, line.factor, line.offset, where});
      return;
    }
    require_fit(name, variable, origin->value);
    if (!variable.is_number()) component.options.texts[variable.name] = *text;
    for (std::size_t k = 0; k < variable.size && variable.is_number(); ++k) {
      const double value = line.factor * numbers[k % numbers.size()] + line.offset;
      if (is_input) {
        component.open_inputs[variable.element_name(k)] = {value, true};
      } else {
        component.options.defaults[variable.parameter_name(k)] = value;
      }
    }
  }

  const Unpacked files_;
  const Xml xml_;
  const Units units_;
  Binder binder_;
  std::map<std::string, std::shared_ptr<const Package>> packages_;
  std::unordered_map<std::string, Connector> connectors_;
  System system_;
};

}  // namespace

System read_system(const std::filesystem::path& file) { return Reader(file).read(); }

}  // namespace saltus::fmi::ssp
