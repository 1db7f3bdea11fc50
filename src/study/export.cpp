#include "study/export.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/words.hpp"
#include "report/staged_file.hpp"
#include "study/case.hpp"
#include "study/modelica_source.hpp"
#include "study/parameters.hpp"
#include "surrogate/store.hpp"
#include "unit/bundle.hpp"

namespace saltus::study {
namespace {

std::optional<double> time_of(const Node& root, const char* key, std::optional<double> own) {
  const Node* time = root.find("time");
  const Node* given = time != nullptr ? time->find(key) : nullptr;
  return given != nullptr ? given->as_number() : own;
}

unit::Recipe recipe_of(const Node& root, const LoadedModel& loaded) {
  const ModelicaSource& source = *loaded.source;
  const march::Signature& model = loaded.model->signature();
  unit::Recipe recipe{.text = source.text,
                      .file = std::filesystem::path(source.file).filename().string(),
                      .changed = source.options.changed,
                      .tables = loaded.files,
                      .time = source.options.time,
                      .start = time_of(root, "start", model.start),
                      .stop = time_of(root, "stop", model.stop)};
  march::Problem problem{.model = loaded.model, .experiments = {{}}};
  read_parameters(root, {nullptr}, loaded.computed, problem);
  recipe.values.insert(problem.experiments[0].parameters.begin(),
                       problem.experiments[0].parameters.end());
  for (const march::FreeParameter& free : problem.free) recipe.values[free.name] = free.value;
  return recipe;
}

void write_file(const std::filesystem::path& target, std::string_view bytes) {
  if (std::error_code error; target.has_parent_path())
    create_directories(target.parent_path(), error);
  report::write_whole(target, bytes);
}

}  // namespace

Exported export_fmu(const std::filesystem::path& file, const std::vector<std::string>& overrides,
                    const std::filesystem::path& target, const Supplied& supplied) {
  if (fold(target.extension().string()) != ".fmu")
    throw InputError({target.string()}, "the name of an FMU ends in .fmu; choose such a name");
  Node root = read_case(file, overrides, supplied);
  check_tables(root);
  if (supplied.own || kind_of_model(root) != "modelica") {
    root.find("model")->fail(
        "only a Modelica model can be exported; to use this one with FMUs, make it a part of a "
        "coupled case");
  }
  if (const Node* smoothing = root.find("model")->find("smoothing"))
    smoothing->fail("an FMU keeps the model's switches as they are; remove this");
  if (const Node* found = root.find("networks") != nullptr ? root.find("networks")
                                                           : root.find("model")->find("surrogate"))
    found->fail("an FMU cannot hold a network; remove this");
  Exported result;
  std::erase_if(root.children, [&](const Node& table) {
    if (table.key == "inputs" || table.key == "controls")
      result.notes.push_back(
          fmt::format("[{}] is left out; the FMU's importer sets its inputs", table.key));
    return table.key != "model" && table.key != "time" && table.key != "parameters";
  });
  Files files(file.parent_path());
  const LoadedModel loaded = load_modelica(root, files);
  const unit::Bundle bundle = unit::make_bundle(recipe_of(root, loaded));

  write_file(target, bundle.archive);
  result.facts = {target.string(), bundle.parameters, bundle.inputs, bundle.outputs, bundle.states};
  return result;
}

Exported export_onnx(const std::filesystem::path& file, const std::filesystem::path& target) {
  if (fold(target.extension().string()) != ".onnx")
    throw InputError({target.string()},
                     "the name of an ONNX file ends in .onnx; choose such a name");
  if (fold(file.extension().string()) != ".surrogate" && fold(file.extension().string()) != ".onnx")
    throw InputError(
        {file.string()},
        "only a surrogate can become ONNX; name the .surrogate file that 'saltus train' wrote");
  const surrogate::Surrogate network = surrogate::read_surrogate(file);
  write_file(target, surrogate::to_onnx(network));
  return {{.file = target.string(),
           .inputs = network.inputs.size(),
           .outputs = network.outputs.size(),
           .is_network = true},
          {"other programs get the ensemble's mean, without the guard"}};
}

}  // namespace saltus::study
