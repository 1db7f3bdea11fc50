// For libFuzzer. Whatever the bytes, a reader must return or throw InputError. SALTUS_READER names
// the reader, and files go into the working folder.
#include <fstream>
#include <functional>
#include <map>

#include "base/text_file.hpp"
#include "field/expression.hpp"
#include "field/graph.hpp"
#include "fmi/archive.hpp"
#include "fmi/description.hpp"
#include "fmi/ssp/system.hpp"
#include "modelica/library/finals.hpp"
#include "modelica/library/ordinary.hpp"
#include "modelica/library/table_file.hpp"
#include "plasma/geometry/chease.hpp"
#include "plasma/geometry/geqdsk_file.hpp"
#include "plasma/transport/qlknn_file.hpp"
#include "saltus/modelica/load.hpp"
#include "saltus/plasma/load.hpp"
#include "solid/mesh/draft.hpp"
#include "solid/mesh/mesh.hpp"
#include "study/table/table.hpp"
#include "study/table/workbook.hpp"
#include "study/toml.hpp"
#include "surrogate/store.hpp"

namespace saltus {
namespace {

using Bytes = std::string_view;

std::filesystem::path saved(const std::string& name, Bytes bytes) {
  std::ofstream(name, std::ios::binary) << bytes;
  return name;
}

// An input that stands for several files parts them with form feeds.
std::string next_part(Bytes& bytes) {
  const std::string part(bytes.substr(0, bytes.find('\f')));
  bytes.remove_prefix(std::min(part.size() + 1, bytes.size()));
  return part;
}

void mesh(const std::string& name, Bytes bytes) {
  solid::finish(solid::read_draft(saved(name, bytes)), 1 + bytes.size() % 2);
}

void table(Bytes bytes) {
  study::read_table(decode_text(bytes, "d.csv"), "d.csv",
                    {.columns = {"x", "tip.x"},
                     .take_those_present = true,
                     .is_timeless = bytes.size() % 4 == 0,
                     .has_gaps = bytes.size() % 8 == 0});
}

void workbook(Bytes bytes) {
  std::map<std::string, std::string> files;
  for (const char* name : {"worksheets/sheet1.xml", "sharedStrings.xml", "styles.xml",
                           "workbook.xml", "_rels/workbook.xml.rels"})
    files[std::string("xl/") + name] = next_part(bytes);
  table(study::read_workbook(saved("d.xlsx", fmi::pack(files)), {}, '.'));
}

void ssp(Bytes bytes) {
  static const std::string unit = fmi::pack({{"modelDescription.xml", R"(
    <fmiModelDescription fmiVersion="3.0" modelName="U" instantiationToken="u">
      <CoSimulation modelIdentifier="u"/>
      <ModelVariables>
        <Float64 name="tau" valueReference="1" causality="parameter" start="1" unit="s"/>
        <Float64 name="first" valueReference="2" causality="parameter" start="1" unit="K"/>
        <Float64 name="gain" valueReference="3" causality="parameter" start="1"/>
        <Float64 name="outside" valueReference="4" causality="input" start="1" unit="K"/>
        <Float64 name="reading" valueReference="5" causality="input" start="1" unit="degC"/>
        <Float64 name="T" valueReference="6" causality="output" unit="K"/>
      </ModelVariables>
      <ModelStructure/>
    </fmiModelDescription>)"}});
  std::map<std::string, std::string> files{{"resources/tank.fmu", unit},
                                           {"resources/gauge.fmu", unit}};
  for (const char* name : {"SystemStructure.ssd", "resources/my values.ssv",
                           "resources/catalogue.ssv", "resources/names.ssm"})
    files[name] = next_part(bytes);
  fmi::ssp::read_system(saved("s.ssp", fmi::pack(files)));
}

class Formula : public field::ExpressionParser {
  using ExpressionParser::ExpressionParser;
  std::optional<field::Field> value_of(const std::string& name, bool /*is_quoted*/) override {
    return name.size() > 9 ? std::nullopt : std::optional(field::Field(2.0));
  }
  std::vector<std::string> known_names() const override { return {"x"}; }
};

// A case's keys, then one --set, then a formula.
void keys(Bytes bytes) {
  Node root = study::parse_toml(next_part(bytes), "case.toml");
  if (const std::string set = next_part(bytes); !set.empty()) study::apply_override(root, set);
  field::Graph graph;
  const field::Scope scope(graph);
  const Location where;
  Formula(bytes, where).whole();
}

const std::map<std::string, std::function<void(Bytes)>>& readers() {
  static const std::map<std::string, std::function<void(Bytes)>> all{
      {"modelica", [](Bytes bytes) { modelica::load_text(decode_text(bytes, "m.mo")); }},
      {"flat",
       [](Bytes bytes) {
         modelica::read_finals(modelica::list_finals(bytes));
         modelica::is_garbled(bytes);
         modelica::to_base_modelica(std::string(bytes), "");
       }},
      {"matrix",
       [](Bytes bytes) {
         const std::array names{"m.txt", "m.csv", "m.mat"};
         if (!bytes.empty())
           modelica::read_matrix(
               saved(names[static_cast<unsigned char>(bytes[0]) % 3], bytes.substr(1)), {"a"});
       }},
      {"table", table},
      {"workbook", workbook},
      {"keys", keys},
      {"gmsh", [](Bytes bytes) { mesh("m.msh", bytes); }},
      {"vtu", [](Bytes bytes) { mesh("m.vtu", bytes); }},
      {"abaqus", [](Bytes bytes) { mesh("m.inp", bytes); }},
      {"medit", [](Bytes bytes) { mesh("m.mesh", bytes); }},
      {"tetgen",
       [](Bytes bytes) {
         saved("m.ele", next_part(bytes));
         saved("m.face", next_part(bytes));
         mesh("m.node", bytes);
       }},
      {"geqdsk", [](Bytes bytes) { plasma::parse_geqdsk(decode_text(bytes, "g"), "g"); }},
      {"chease", [](Bytes bytes) { plasma::read_chease(saved("c.mat2cols", bytes)); }},
      {"onnx", [](Bytes bytes) { surrogate::from_onnx(bytes, "."); }},
      {"fmu", [](Bytes bytes) { fmi::read_description(saved("d.xml", bytes), "d.xml"); }},
      {"ssp", ssp},
      {"scenario", [](Bytes bytes) { plasma::load_text(decode_text(bytes, "s.json")); }},
      {"qlknn", [](Bytes bytes) { plasma::read_qlknn_file(saved("m.qlknn", bytes)); }},
  };
  return all;
}

}  // namespace
}  // namespace saltus

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* const name = std::getenv("SALTUS_READER");
  static const auto& read = saltus::readers().at(name != nullptr ? name : "");
  try {
    read({reinterpret_cast<const char*>(data), size});
  } catch (const saltus::InputError& error) {
    if (error.message().empty()) std::abort();
  }
  return 0;
}
