// The module, its errors, and the commands.
#include <functional>

#include "binding.hpp"
#include "cli/program.hpp"
#include "interrupts.hpp"
#include "plasma/config/read.hpp"
#include "report/write.hpp"
#include "study/commands.hpp"
#include "study/export.hpp"
#include "study/guarantees/guarantees.hpp"
#include "study/inspect.hpp"
#include "study/sweep/sweep.hpp"
#include "study/train/train.hpp"

namespace saltus::python {
namespace {

using Texts = std::vector<std::string>;

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const InputError& error) {
    PyErr_SetObject(error_class("InputError").ptr(), to_text(error.what()).ptr());
  } catch (const NumericalError& error) {
    PyErr_SetObject(error_class("NumericalError").ptr(), to_text(error.what()).ptr());
  }
}

template <class Work>
auto interruptibly(const Work& work) {
  Interrupts interrupts;
  const nb::gil_scoped_release release;
  auto result = work(Interrupts::control());
  if (result.status == march::Status::interrupted) interrupts.report();
  return result;
}

void set_model(study::Supplied& supplied, const std::string& json) {
  Node model = plasma::parse_json(json, "configuration");
  const std::function<void(Node&)> forget_lines = [&](Node& node) {
    node.where.line = 0;
    for (Node& child : node.children) forget_lines(child);
  };
  forget_lines(model);
  model.key = model.path = "model";
  supplied.model = std::move(model);
}

study::Case load(const std::string& file, const Texts& overrides, const study::Supplied& supplied,
                 std::size_t threads, bool fits, const Texts& probes) {
  study::Workload workload{.threads = threads, .fits = fits};
  for (const std::string& name : probes)
    workload.probes.push_back({.kind = Node::Kind::text, .text = name});
  return study::load_case(file, overrides, workload, supplied);
}

report::Result perform(const study::Case& study, const std::string& command) {
  return interruptibly([&](const Control& control) {
    using enum march::Derivative;
    if (command == "run") return study::run(study, control);
    if (command == "fit") return study::fit(study, control);
    if (command == "global") return study::fit_globally(study, control);
    if (command == "check") return study::check(study, control);
    return study::grad(study,
                       command == "adjoint"   ? adjoint
                       : command == "tangent" ? tangent
                                              : cheapest,
                       control);
  });
}

nb::str sweep(const std::string& file, const Texts& overrides, const study::Supplied& supplied,
              std::size_t threads, const std::string& folder) {
  return to_text(report::to_text(interruptibly([&](const Control& control) {
    const auto plan = study::sweep::load_plan(file, overrides, {.threads = threads}, supplied);
    study::require_output_folder(plan.study, folder);
    return study::sweep::run(plan, folder, control);
  })));
}

nb::str train(const std::string& file, const Texts& overrides, const study::Supplied& supplied,
              std::size_t threads, const std::string& folder) {
  return to_text(report::to_text(interruptibly([&](const Control& control) {
    return study::train::run(file, overrides, folder, threads, supplied, control);
  })));
}

nb::str guarantee(const std::string& command, const std::string& file, const Texts& overrides,
                  const study::Supplied& supplied, std::size_t threads, const std::string& folder) {
  return to_text(report::to_text(interruptibly([&](const Control& control) {
    return study::guarantee(command, file, overrides, folder, threads, supplied, control);
  })));
}

void export_onnx(const std::string& file, const std::string& target) {
  study::export_onnx(file, target);
}

std::string inspect(const std::string& file, const Texts& overrides,
                    const study::Supplied& supplied) {
  return report::to_json(study::inspect(file, overrides, {}, supplied));
}

void export_fmu(const std::string& file, const Texts& overrides, const study::Supplied& supplied,
                const std::string& target) {
  study::export_fmu(file, overrides, target, supplied);
}

int run_program(const std::vector<nb::bytes>& words, const study::Supplied& supplied) {
  std::vector<const char*> starts;
  starts.reserve(words.size());
  for (const nb::bytes& word : words) starts.push_back(word.c_str());
  const nb::gil_scoped_release release;
  return cli::run_program(static_cast<int>(starts.size()), starts.data(), supplied);
}

}  // namespace

nb::str to_text(std::string_view text) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size follows.
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

nb::object error_class(const char* name) {
  return nb::module_::import_("saltus._errors").attr(name);
}

}  // namespace saltus::python

NB_MODULE(_native, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace saltus;
  using namespace saltus::python;
  const auto without_gil = nb::call_guard<nb::gil_scoped_release>();
  // A user's model and its case often refer to each other, through C++, until the process ends.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  Interrupts::set_main_thread(nb::cast<unsigned long>(
      nb::module_::import_("threading").attr("main_thread")().attr("ident")));
  module.attr("version") = SALTUS_VERSION;

  nb::class_<study::Supplied>(module, "Supplied")
      .def(nb::init<>())
      .def_rw("keeps_values", &study::Supplied::keeps_values);
  nb::class_<study::Case>(module, "Case")
      .def("sources",
           [](const study::Case& study) {
             return Texts(study.sources.begin(), study.sources.end());
           })
      .def("require_output_folder", [](const study::Case& study, const std::string& folder) {
        study::require_output_folder(study, folder);
      });
  module.def("set_model", set_model);
  module.def("supply_torax", supply_torax);
  module.def("load", load, without_gil);
  module.def("inspect", inspect, without_gil);
  module.def("export_fmu", export_fmu, without_gil);
  module.def("perform", perform);
  module.def("sweep", sweep);
  module.def("train", train);
  module.def("guarantee", guarantee);
  module.def("export_onnx", export_onnx, without_gil);
  module.def("run_program", run_program);
  bind_results(module);
  bind_functions(module);
  bind_step_models(module);
  bind_plasma_modules(module);
}
