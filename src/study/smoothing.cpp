#include "study/smoothing.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

#include "report/format.hpp"
#include "study/commands.hpp"

namespace saltus::study {
namespace {

double read_width(const Node& node) {
  if (!node.is_number() || !(node.number >= 1e-9 && node.number <= 100)) {
    node.fail_type("a width from 1e-9 to 100, such as 0.1");
  }
  return node.number;
}

// A number is the first width of several.
std::vector<double> read_widths(const Node& node, double last) {
  constexpr double narrowest = 1e-3, shrink = 3;
  std::vector<double> widths;
  if (node.kind != Node::Kind::list) {
    if (node.is_number() && node.number == 0) return widths;
    widths = {read_width(node)};
    while (widths.back() / shrink > std::max(narrowest, last))
      widths.push_back(widths.back() / shrink);
  }
  for (const Node& each : node.children) {
    if (!widths.empty() && read_width(each) >= widths.back()) {
      each.fail("the widths must shrink from one to the next; put the widest first");
    }
    widths.push_back(read_width(each));
  }
  return widths;
}

// Whatever the case adds to a model comes after the model's own outputs.
std::vector<march::Trace> run_pilot(const Case& study, std::shared_ptr<const march::Model> model,
                                    const Control& control) {
  const std::size_t own = model->signature().outputs.size();
  march::Problem problem = study.problem;
  problem.model = study.adapt(std::move(model));
  const std::size_t all = problem.model->signature().outputs.size();
  march::Evaluator evaluator(problem, control);
  std::vector<march::Trace> traces;
  for (const march::Run& run : evaluator.evaluate(problem.start_values(), {.trace = true}).runs) {
    march::Trace& trace = traces.emplace_back(march::Trace{run.trace.time});
    for (std::size_t row = 0; row < trace.time.size(); ++row) {
      const double* values = run.trace.values.data() + row * all;
      trace.values.insert(trace.values.end(), values, values + own);
    }
  }
  return traces;
}

// Returns the smoothed model's warnings.
std::vector<std::string> smooth_case(Case& study, double width, const Control& control) {
  LoadedModel loaded = study.smooth(width, [&](std::shared_ptr<const march::Model> model) {
    return run_pilot(study, std::move(model), control);
  });
  if (!study.refine) loaded.refine = {};
  adapt_models(study.adapt, loaded);
  study.problem.model = loaded.model;
  study.refine = loaded.refine;
  return loaded.warnings;
}

}  // namespace

void read_smoothing(const Node& root, Smoothing smooth, Case& study) {
  study.smooth = std::move(smooth);
  const Node* own = root.find("model")->find("smoothing");
  const double width =
      own == nullptr || (own->is_number() && own->number == 0) ? 0 : read_width(*own);
  if (const Node* fit = root.find("fit"); fit != nullptr && fit->find("smoothing") != nullptr) {
    const Node& stages = *fit->find("smoothing");
    if (!study.smooth) stages.fail("only a Modelica model can be smoothed; remove this");
    study.widths = read_widths(stages, width);
  }
  if (width == 0) return;
  const std::vector<std::string> warnings =
      own->locate([&] { return smooth_case(study, width, {}); });
  study.warnings.insert(study.warnings.end(), warnings.begin(), warnings.end());
  study.settings.push_back({"model.smoothing", width});
}

Case fit_smoothed(Case study, const Control& control) {
  std::vector<std::string> done;
  for (const double width : std::exchange(study.widths, {})) {
    if (control.cancelled()) break;
    Case stage = study;
    const std::vector<std::string> warnings = smooth_case(stage, width, control);
    if (done.empty()) {
      study.warnings.insert(study.warnings.end(), warnings.begin() + 1, warnings.end());
    } else {
      stage.fit.starts = 1;
    }
    stage.fit.profile = false;
    const report::Result result = fit(stage, control);
    if (result.status == march::Status::failed) {
      study.warnings.push_back(
          fmt::format("the fit with the smoothing {:.3g} failed, and was passed over: {}", width,
                      result.failure));
      continue;
    }
    for (std::size_t i = 0; i < study.problem.free.size(); ++i) {
      study.problem.free[i].value = result.values[i];
    }
    done.push_back(fmt::format("{:.3g}", width));
  }
  study.settings.push_back({"fit.smoothing", fmt::format("{}", fmt::join(done, ", "))});
  return study;
}

std::vector<std::string> describe_smoothing(double width, std::size_t count,
                                            const std::vector<std::string>& exact) {
  constexpr std::size_t most_named = 3;
  std::vector<std::string> warnings = {
      count == 0
          ? "model.smoothing has no effect, as the equations have no switch to smooth"
          : fmt::format("the model is smoothed with the width {:g} at {}, so its results are "
                        "approximate; set model.smoothing = 0 for the exact ones",
                        width, report::counted(count, "place"))};
  if (exact.empty()) return warnings;
  const std::size_t named = std::min(exact.size(), most_named);
  warnings.push_back(fmt::format(
      "smoothing leaves these exact: {}{}", fmt::join(std::span(exact).first(named), "; "),
      named < exact.size() ? fmt::format("; and {} more", exact.size() - named) : ""));
  return warnings;
}

}  // namespace saltus::study
