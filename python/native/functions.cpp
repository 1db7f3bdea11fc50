// A case as a function of its free parameters, for callers that evaluate it many times.
#include <mutex>

#include "binding.hpp"
#include "interrupts.hpp"
#include "march/plan.hpp"
#include "study/commands.hpp"

namespace saltus::python {
namespace {

// A measured 0 with a sigma of 1 makes each residual the output itself.
march::Problem reading(march::Problem problem, const std::vector<std::string>& outputs,
                       std::vector<double> times) {
  if (problem.experiments.size() > 1)
    throw InputError("outputs as a function need a case with one experiment; give it one");
  std::vector<march::Cell> cells;
  march::Experiment& experiment = problem.experiments[0];
  if (times.empty() || experiment.stop || !experiment.measurements.empty()) {
    experiment.stop = march::make_plan(problem, 0, cells).setup.stop;
  }
  if (times.empty()) times = {*experiment.stop};
  experiment.final_terms.clear();
  experiment.measurements.clear();
  for (const std::string& name : outputs)
    experiment.measurements.push_back({name, times, std::vector<double>(times.size())});
  return problem;
}

class Function {
 public:
  /// Without outputs, it gives the objective.
  Function(const study::Case& study, const std::vector<std::string>& outputs,
           const std::vector<double>& times)
      : has_outputs_(!outputs.empty()),
        evaluator_(has_outputs_ ? reading(study.problem, outputs, times) : study.problem,
                   Interrupts::control()) {
    study::require_free(study);
    if (!has_outputs_) study::require_objective(study);
    const nb::gil_scoped_acquire gil;
    for (const std::string& text : study.warnings) warn(text);
  }

  nb::list free() const {
    const march::Problem& problem = evaluator_.problem();
    nb::list rows;
    for (std::size_t j = 0; j < problem.free.size(); ++j) {
      const march::FreeParameter& each = problem.free[j];
      rows.append(nb::make_tuple(to_text(problem.label(j)), each.value, each.min, each.max));
    }
    return rows;
  }

  /// The objective and its gradient, or the outputs and their Jacobian.
  nb::tuple evaluate(const Given<double>& values, bool differentiates) {
    using enum march::Derivative;
    if (values.ndim() != 1)
      throw InputError("the parameters must be a vector; give one number for each");
    Interrupts interrupts;
    march::Evaluation found;
    {
      const nb::gil_scoped_release release;
      const std::lock_guard lock(mutex_);
      const march::Evaluation& own =
          evaluator_.evaluate(span_of(values), {!differentiates ? none
                                                : has_outputs_  ? tangent
                                                                : cheapest});
      found = {.status = own.status,
               .failure = own.failure,
               .objective = own.objective,
               .gradient = has_outputs_ ? own.jacobian : own.gradient,
               .warnings = own.warnings,
               .doubts = own.doubts};
      if (has_outputs_) found.residuals = own.residuals;
    }
    if (found.status == march::Status::interrupted) {
      interrupts.report();
      PyErr_SetNone(PyExc_KeyboardInterrupt);
      throw nb::python_error();
    }
    if (!found.usable()) throw NumericalError(found.failure);
    for (const std::string& text : found.warnings) warn(text);
    for (const std::string& text : found.doubts) warn(text);
    if (!has_outputs_) return nb::make_tuple(found.objective, to_array(std::move(found.gradient)));
    return nb::make_tuple(to_array(std::move(found.residuals)),
                          to_array(std::move(found.gradient)));
  }

 private:
  static void warn(const std::string& text) { error_class("warn")(to_text(text)); }

  const bool has_outputs_;
  march::Evaluator evaluator_;
  std::mutex mutex_;
};

}  // namespace

void bind_functions(nb::module_& module) {
  nb::class_<Function>(module, "Function")
      .def("free", &Function::free)
      .def("evaluate", &Function::evaluate);
  module.def(
      "make_function",
      [](const study::Case& study, const std::vector<std::string>& outputs,
         const std::vector<double>& times) { return new Function(study, outputs, times); },
      nb::rv_policy::take_ownership, nb::call_guard<nb::gil_scoped_release>());
}

}  // namespace saltus::python
