#include "report/export.hpp"

#include <fmt/format.h>

#include "report/format.hpp"
#include "report/json_object.hpp"

namespace saltus::report {

std::string to_text(const Export& made) {
  if (made.is_network)
    return fmt::format("Wrote {}, with {} and {}.\n", made.file, counted(made.inputs, "input"),
                       counted(made.outputs, "output"));
  return fmt::format("Wrote {} for FMI 3 co-simulation, with {}, {}, {} and {}.\n", made.file,
                     counted(made.parameters, "parameter"), counted(made.inputs, "input"),
                     counted(made.outputs, "output"), counted(made.states, "state"));
}

std::string to_json(const Export& made) {
  const Json json{{"format", 1},
                  {"status", "ok"},
                  {made.is_network ? "onnx" : "fmu", made.file},
                  {"counts",
                   {{"parameters", made.parameters},
                    {"inputs", made.inputs},
                    {"outputs", made.outputs},
                    {"states", made.states}}}};
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace saltus::report
