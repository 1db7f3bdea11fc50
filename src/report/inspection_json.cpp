#include <nlohmann/json.hpp>

#include "report/inspection.hpp"

namespace saltus::report {
namespace {

using Document = nlohmann::ordered_json;

template <class T>
void put(Document& object, const char* key, const std::optional<T>& value) {
  if (value) object[key] = *value;
}

void put(Document& object, const char* key, const std::string& text) {
  if (!text.empty()) object[key] = text;
}

template <class Described>
Document describe(const Described& variable) {
  Document object = {{"name", variable.name}};
  put(object, "unit", variable.unit);
  put(object, "description", variable.description);
  return object;
}

Document list_variables(const std::vector<march::Variable>& variables) {
  Document list = Document::array();
  for (const march::Variable& each : variables) {
    if (!each.hidden) list.push_back(describe(each));
  }
  return list;
}

Document describe_parameter(const Inspection::Parameter& parameter) {
  Document object = describe(parameter.declared);
  object["type"] = parameter.type;
  put(object, "value", parameter.declared.value);
  if (std::isfinite(parameter.declared.min)) object["min"] = parameter.declared.min;
  if (std::isfinite(parameter.declared.max)) object["max"] = parameter.declared.max;
  object["can_set"] = parameter.can_set ? Document(*parameter.can_set) : Document();
  object["can_free"] = parameter.can_free ? Document(*parameter.can_free) : Document();
  put(object, "reason", parameter.reason);
  object["free"] = parameter.is_free;
  return object;
}

void add_structure(const Inspection::Structure& structure, Document& out) {
  out["unknowns"] = structure.unknowns;
  for (const char* key : {"states", "discrete", "loops", "events"}) out[key] = Document::array();
  for (const Inspection::State& state : structure.states) {
    out["states"].push_back(describe(state.variable));
    put(out["states"].back(), "start", state.start);
  }
  out["discrete"] = structure.discrete;
  for (const Inspection::Loop& loop : structure.loops) {
    out["loops"].push_back({{"unknowns", loop.unknowns},
                            {"iterated", loop.iterated},
                            {"linear", loop.linear},
                            {"where", to_string(loop.where)}});
  }
  for (const Inspection::Event& event : structure.events) {
    out["events"].push_back({{"condition", event.condition},
                             {"kind", event.timed ? "time" : "state"},
                             {"count", event.count},
                             {"where", to_string(event.where)}});
  }
  Document& jacobian = out["jacobian"] = {{"size", structure.states.size()}};
  put(jacobian, "nonzeros", structure.nonzeros);
  put(jacobian, "colours", structure.colours);
}

}  // namespace

std::string to_json(const Inspection& inspection) {
  const march::Signature& model = inspection.signature;
  Document out = {{"format", 1}, {"kind", inspection.kind}, {"name", model.name}};
  put(out, "description", model.description);
  put(out, "start", model.start);
  put(out, "stop", model.stop);
  put(out, "flat_file", inspection.flat_file);
  put(out, "starter", inspection.starter);
  Document& parameters = out["parameters"] = Document::array();
  for (const auto& each : inspection.parameters) parameters.push_back(describe_parameter(each));
  out["inputs"] = list_variables(model.inputs);
  out["outputs"] = list_variables(model.outputs);
  for (const march::ArrayOutput& array : model.arrays) {
    out["profiles"].push_back(describe(march::Variable{array.name, array.unit}));
  }
  if (inspection.structure) add_structure(*inspection.structure, out);
  out["notes"] = inspection.notes;
  return out.dump(2, ' ', false, Document::error_handler_t::replace) + "\n";
}

}  // namespace saltus::report
