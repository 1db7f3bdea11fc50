// A command's result. Its arrays are views, which keep it alive.
#include "binding.hpp"
#include "report/page.hpp"
#include "report/write.hpp"

namespace saltus::python {
namespace {

using report::Result;

nb::object view(const std::vector<double>& numbers, nb::handle owner) {
  return nb::cast(Made<const double>(numbers.data(), {numbers.size()}, owner));
}

nb::list outputs(const Result& result) {
  nb::list rows;
  for (const march::Variable& each : result.problem.model->signature().outputs) {
    rows.append(nb::make_tuple(to_text(each.name), to_text(each.unit), to_text(each.description),
                               each.hidden));
  }
  return rows;
}

nb::list arrays(const Result& result) {
  const march::Signature& model = result.problem.model->signature();
  nb::list rows;
  for (const march::ArrayOutput& each : model.arrays) {
    const march::Axis& axis = model.axes[each.axis];
    rows.append(nb::make_tuple(to_text(each.name), to_text(each.unit), axis.name,
                               view(axis.places, nb::find(result))));
  }
  return rows;
}

nb::list runs(const Result& result) {
  const report::Findings findings(result);
  const nb::object self = nb::find(result);
  nb::list rows;
  for (std::size_t e = 0; e < findings.runs.size(); ++e) {
    const march::Trace& trace = findings.runs[e].trace;
    rows.append(nb::make_tuple(to_text(findings.experiment_names[e]), view(trace.time, self),
                               view(trace.values, self), view(trace.arrays, self)));
  }
  return rows;
}

nb::list measurements(const Result& result) {
  const report::Findings findings(result);
  nb::list rows;
  for (const report::Comparison& each : findings.comparisons) {
    rows.append(nb::make_tuple(to_text(findings.experiment_names[each.experiment]),
                               to_text(each.name), to_array(each.time), to_array(each.radius),
                               to_array(each.measured)));
  }
  return rows;
}

}  // namespace

void bind_results(nb::module_& module) {
  const auto without_gil = nb::call_guard<nb::gil_scoped_release>();
  nb::class_<Result>(module, "Result")
      .def("json", [](const Result& result) { return report::to_json(result); })
      .def("text", [](const Result& result) { return report::to_text(result); })
      .def(
          "html", [](const Result& result) { return report::to_html(report::Findings(result)); },
          without_gil)
      .def(
          "write",
          [](const Result& result, const std::string& folder) {
            report::write_files(result, folder);
          },
          without_gil)
      .def("outputs", outputs)
      .def("arrays", arrays)
      .def("runs", runs)
      .def("measurements", measurements);
}

}  // namespace saltus::python
