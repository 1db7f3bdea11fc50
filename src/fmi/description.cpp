#include "fmi/description.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "base/words.hpp"

namespace saltus::fmi {
namespace {

using pugi::xml_node;

constexpr double most_elements = 1e7;

Type type_of(std::string_view name, int version) {
  constexpr std::array<std::string_view, 12> names{"Float64", "Float32", "Int8",    "UInt8",
                                                   "Int16",   "UInt16",  "Int32",   "UInt32",
                                                   "Int64",   "UInt64",  "Boolean", "String"};
  if (name == "Real") return Type::float64;
  if (name == "Integer") return Type::int32;
  if (name == "Enumeration") return version == 2 ? Type::int32 : Type::int64;
  return static_cast<Type>(std::ranges::find(names, name) - names.begin());
}

class Reader {
 public:
  Reader(const std::filesystem::path& file, const std::string& label)
      : xml_(file, label, "fmiModelDescription") {}

  Description read() {
    const xml_node root = xml_.root();
    const std::string version = xml_.text(root, "fmiVersion");
    if (!version.starts_with("2.") && !version.starts_with("3.")) {
      xml_.fail(root,
                fmt::format("this unit follows FMI {}; export it for FMI 2 or 3", quote(version)));
    }
    result_.version = version[0] - '0';
    result_.name = xml_.text(root, "modelName");
    result_.description = root.attribute("description").value();
    result_.token = xml_.text(root, is_old() ? "guid" : "instantiationToken");
    result_.co_simulation = read_capabilities(child(root, "CoSimulation"));
    result_.model_exchange = read_capabilities(child(root, "ModelExchange"));
    if (!result_.co_simulation && !result_.model_exchange) {
      xml_.fail(
          root,
          "this unit offers neither co-simulation nor model exchange; export it with one of them");
    }
    result_.units = xml_.units(child(root, "UnitDefinitions"));
    for (const xml_node type : children(child(root, "TypeDefinitions"))) {
      types_[type.attribute("name").value()] = is_old() ? type.first_child() : type;
    }
    nodes_ = children(child(root, "ModelVariables"));
    for (const xml_node node : nodes_) add_variable(node);
    for (std::size_t i = 0; i < nodes_.size(); ++i) read_shape(i);
    read_structure(child(root, "ModelStructure"));
    read_experiment(child(root, "DefaultExperiment"));
    return std::move(result_);
  }

 private:
  bool is_old() const { return result_.version == 2; }
  xml_node typed(xml_node variable) const { return is_old() ? variable.first_child() : variable; }

  std::optional<Capabilities> read_capabilities(xml_node node) const {
    if (!node) return std::nullopt;
    const std::string identifier = xml_.text(node, "modelIdentifier");
    if (identifier.find('/') != std::string::npos)
      xml_.fail(node, "the modelIdentifier is no plain name");
    return Capabilities{
        .identifier = identifier,
        .once_per_process = flag(node, "canBeInstantiatedOnlyOncePerProcess"),
        .saves_state = flag(node, is_old() ? "canGetAndSetFMUstate" : "canGetAndSetFMUState"),
        .directional = flag(
            node, is_old() ? "providesDirectionalDerivative" : "providesDirectionalDerivatives"),
        .adjoint = flag(node, "providesAdjointDerivatives"),
        .variable_step = name_of(node) == "ModelExchange" ||
                         flag(node, "canHandleVariableCommunicationStepSize"),
        .takes_slopes = flag(node, "canInterpolateInputs")};
  }

  void add_variable(xml_node node) {
    const xml_node own = typed(node);
    Variable variable{.name = xml_.text(node, "name"),
                      .description = node.attribute("description").value(),
                      .reference = xml_.count(node, "valueReference"),
                      .type = type_of(name_of(own), result_.version)};
    constexpr std::array<std::string_view, 4> causalities{"parameter", "input", "output", "local"};
    const std::string_view causality = node.attribute("causality").as_string("local");
    variable.causality =
        static_cast<Causality>(std::ranges::find(causalities, causality) - causalities.begin());
    const bool is_parameter = variable.causality == Causality::parameter;
    const std::string_view variability =
        node.attribute("variability").as_string(is_parameter ? "fixed" : "continuous");
    variable.is_continuous = variable.is_real() && variability == "continuous";
    variable.is_fixed = variability != "continuous" && variability != "discrete";
    const std::string_view initial = node.attribute("initial").value();
    variable.takes_start =
        variability != "constant" && variable.causality != Causality::other &&
        (is_parameter || variable.causality == Causality::input || initial == "exact");
    const auto declared = types_.find(own.attribute("declaredType").value());
    for (const xml_node source : {declared == types_.end() ? xml_node() : declared->second, own}) {
      if (!variable.is_number()) break;
      variable.unit = source.attribute("unit").as_string(variable.unit.c_str());
      variable.min = xml_.number(source, "min").value_or(variable.min);
      variable.max = xml_.number(source, "max").value_or(variable.max);
    }
    if (variable.is_number()) variable.start = xml_.numbers(own, "start");
    // FMI 2 points at variables by their position, and FMI 3 by their reference.
    places_[is_old() ? result_.variables.size() + 1 : variable.reference] =
        result_.variables.size();
    result_.variables.push_back(std::move(variable));
  }

  std::size_t find(xml_node node, double key) const {
    const auto found =
        key >= 0 && key < 0x1p32 ? places_.find(static_cast<std::size_t>(key)) : places_.end();
    if (found == places_.end())
      xml_.fail(node, fmt::format("{} points at the variable {}, which does not exist",
                                  quote(node.name()), key));
    return found->second;
  }

  void read_shape(std::size_t i) {
    Variable& variable = result_.variables[i];
    double size = 1;
    for (const xml_node dimension : children(nodes_[i], "Dimension")) {
      const xml_node source =
          dimension.attribute("start")
              ? dimension
              : nodes_[find(dimension, xml_.count(dimension, "valueReference"))];
      size *= static_cast<double>(variable.shape.emplace_back(xml_.count(source, "start")));
    }
    elements_ += size;
    if (!(elements_ <= most_elements))
      xml_.fail(nodes_[i], "the unit's variables hold over 10 million values; export fewer");
    variable.size = static_cast<std::size_t>(size);
    if (variable.start.size() == 1) variable.start.resize(variable.size, variable.start[0]);
    if (!variable.start.empty() && variable.start.size() != variable.size) {
      xml_.fail(nodes_[i], fmt::format("{} has {} start values for {} elements",
                                       quote(variable.name), variable.start.size(), variable.size));
    }
  }

  void read_structure(xml_node structure) {
    const auto list = [&](const char* old_name, const char* name) {
      return is_old() ? children(child(structure, old_name)) : children(structure, name);
    };
    const auto variable_at = [&](xml_node node) {
      return find(node, xml_.count(node, is_old() ? "index" : "valueReference"));
    };
    for (const xml_node node : list("Outputs", "Output")) {
      if (!node.attribute("dependencies")) continue;
      std::vector<std::size_t>& needs = result_.variables[variable_at(node)].dependencies.emplace();
      for (const double key : xml_.numbers(node, "dependencies")) needs.push_back(find(node, key));
    }
    if (xml_.root().attribute("numberOfEventIndicators") && is_old()) {
      result_.indicator_count = xml_.count(xml_.root(), "numberOfEventIndicators");
    }
    for (const xml_node node : children(structure, "EventIndicator")) {
      result_.indicator_count += result_.variables[variable_at(node)].size;
    }
    if (!result_.model_exchange) return;
    for (const xml_node node : list("Derivatives", "ContinuousStateDerivative")) {
      const xml_node rate = typed(nodes_[result_.rates.emplace_back(variable_at(node))]);
      result_.states.push_back(find(rate, xml_.count(rate, "derivative")));
      result_.state_count += result_.variables[result_.rates.back()].size;
    }
  }

  void read_experiment(xml_node node) {
    const auto above = [&](const char* attribute, double least) {
      const std::optional<double> value = xml_.number(node, attribute);
      return value && *value > least && std::isfinite(*value) ? value : std::nullopt;
    };
    result_.start = above("startTime", -HUGE_VAL);
    result_.stop = above("stopTime", result_.start.value_or(0));
    result_.step = above("stepSize", 0);
    result_.tolerance = above("tolerance", 0);
  }

  Xml xml_;
  Description result_;
  std::unordered_map<std::string, xml_node> types_;
  std::vector<xml_node> nodes_;
  std::unordered_map<std::size_t, std::size_t> places_;
  double elements_ = 0;
};

}  // namespace

std::string Variable::element_name(std::size_t k) const {
  std::string indices;
  for (std::size_t axis = shape.size(); axis-- > 0; k /= shape[axis]) {
    indices = fmt::format("{}{}{}", axis == 0 ? '[' : ',', k % shape[axis] + 1, indices);
  }
  return shape.empty() ? name : name + indices + "]";
}

Description read_description(const std::filesystem::path& file, const std::string& label) {
  return Reader(file, label).read();
}

}  // namespace saltus::fmi
