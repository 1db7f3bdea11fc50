#include "march/plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string_view>
#include <unordered_map>

#include "base/suggest.hpp"
#include "saltus/base/error.hpp"

namespace saltus::march {
namespace {

class Names {
 public:
  template <class Named>
  Names(const std::vector<Named>& items, const char* kind) : kind_(kind) {
    for (const Named& item : items) places_.emplace(item.name, count_++);
  }

  std::size_t find(const std::string& name) const {
    if (const auto place = places_.find(name); place != places_.end()) return place->second;
    std::vector<std::string> known(count_);
    for (const auto& [text, place] : places_) known[place] = text;
    throw InputError(
        fmt::format("the model has no {} '{}'; {}", kind_, name, suggest_name(name, known)));
  }

 private:
  const char* kind_;
  std::size_t count_ = 0;
  std::unordered_map<std::string_view, std::size_t> places_;
};

bool all_finite(const std::vector<double>& numbers) {
  return std::all_of(numbers.begin(), numbers.end(), [](double x) { return std::isfinite(x); });
}

// Sensitivities are error-controlled per relative change of their parameter.
double typical_size(const FreeParameter& free, const Parameter& declared) {
  if (free.value != 0) return std::abs(free.value);
  if (declared.value.value_or(0) != 0) return std::abs(*declared.value);
  const double range = free.max - free.min;
  return range > 0 ? std::min(range, 1.0) : 1;
}

void plan_parameters(const Problem& problem, std::size_t index, Plan& plan) {
  const std::vector<Parameter>& declared = problem.model->signature().parameters;
  const Names names(declared, "parameter");
  for (const Parameter& parameter : declared)
    plan.parameters.push_back(parameter.value.value_or(0));
  std::vector<bool>& given = plan.setup.given;
  given.assign(declared.size(), false);

  for (const auto& [name, value] : problem.experiments[index].parameters) {
    const std::size_t place = names.find(name);
    if (!std::isfinite(value)) {
      throw InputError(fmt::format("parameter '{}' is {}; give it a finite value", name, value));
    }
    plan.parameters[place] = value;
    given[place] = true;
  }
  // An experiment's own free parameters go first, since they hide shared ones of the same name.
  for (const bool own : {true, false}) {
    std::vector<bool> seen(declared.size(), false);
    for (std::size_t column = 0; column < problem.free.size(); ++column) {
      const FreeParameter& free = problem.free[column];
      if (own ? free.experiment != index : free.experiment.has_value()) continue;
      const std::size_t place = names.find(free.name);
      if (!declared[place].continuous) {
        throw InputError(fmt::format(
            "parameter '{}' takes whole values, so it cannot be free; set it to a number",
            free.name));
      }
      if (seen[place] || (own && given[place])) {
        throw InputError(fmt::format("parameter '{}' is given twice; remove one", free.name));
      }
      seen[place] = true;
      if (given[place]) continue;
      given[place] = true;
      plan.setup.free.push_back(place);
      // It multiplies the tangents, and Modelica's infinity is the largest finite number.
      plan.setup.scale.push_back(std::clamp(typical_size(free, declared[place]), 1e-150, 1e150));
      plan.columns.push_back(column);
    }
  }
}

void plan_inputs(const Signature& signature, const Experiment& experiment, Plan& plan) {
  const Names names(signature.inputs, "input");
  plan.setup.inputs.resize(signature.inputs.size());
  for (const Input& input : experiment.inputs) {
    Input& slot = plan.setup.inputs[names.find(input.name)];
    if (!slot.time.empty()) {
      throw InputError(fmt::format("input '{}' is given twice; remove one", input.name));
    }
    if (input.time.empty() || input.time.size() != input.value.size() || !all_finite(input.time) ||
        !all_finite(input.value) || !std::is_sorted(input.time.begin(), input.time.end())) {
      throw InputError(fmt::format(
          "input '{}' is malformed; give it one finite value per time, with the times in order",
          input.name));
    }
    slot = input;
  }
  for (std::size_t i = 0; i < signature.inputs.size(); ++i) {
    if (!plan.setup.inputs[i].time.empty()) continue;
    throw InputError(fmt::format("input '{}' has no values; drive it from a table under [inputs]",
                                 signature.inputs[i].name));
  }
}

void plan_readings(const Problem& problem, std::size_t index, std::vector<Cell>& cells,
                   Plan& plan) {
  const Experiment& experiment = problem.experiments[index];
  const Names names(problem.model->signature().outputs, "output");
  for (std::size_t m = 0; m < experiment.measurements.size(); ++m) {
    const Measurement& series = experiment.measurements[m];
    const std::size_t output = names.find(series.output);
    if (!(series.sigma > 0 && std::isfinite(series.sigma))) {
      throw InputError(fmt::format("the sigma of '{}' is {}; make it positive and finite",
                                   series.output, series.sigma));
    }
    const auto infinite = [](double x) { return std::isinf(x); };
    if (series.time.size() != series.value.size() || !all_finite(series.time) ||
        std::any_of(series.value.begin(), series.value.end(), infinite)) {
      throw InputError(fmt::format(
          "the measurements of '{}' are malformed; give one finite or missing value per time",
          series.output));
    }
    for (std::size_t row = 0; row < series.time.size(); ++row) {
      if (std::isnan(series.value[row])) continue;
      plan.readings.push_back(
          {series.time[row], output, series.value[row], series.sigma, cells.size()});
      cells.push_back({index, m, row});
    }
  }
  std::stable_sort(plan.readings.begin(), plan.readings.end(),
                   [](const Reading& a, const Reading& b) { return a.time < b.time; });
  for (const std::string& name : experiment.final_terms) {
    plan.final_terms.push_back(names.find(name));
  }
}

void plan_times(const Signature& signature, const Experiment& experiment, Plan& plan) {
  const double start = experiment.start.value_or(signature.start.value_or(0));
  std::optional<double> stop = experiment.stop;
  if (!stop && !plan.readings.empty()) stop = std::max(start, plan.readings.back().time);
  if (!stop) stop = signature.stop;
  if (!stop && signature.timeless) stop = start;
  if (!stop) {
    throw InputError("there is no stop time; set time.stop, or StopTime in the model's experiment");
  }
  if (!std::isfinite(*stop - start) || *stop < start) {
    throw InputError(
        fmt::format("the run goes from {} to {}; give finite times, with the stop after the start",
                    start, *stop));
  }
  for (const Reading& reading : plan.readings) {
    if (reading.time >= start && reading.time <= *stop) continue;
    throw InputError(
        fmt::format("'{}' is measured at time {}, outside the run from {} to {}; change time.{}",
                    signature.outputs[reading.output].name, reading.time, start, *stop,
                    reading.time < start ? "start" : "stop"));
  }
  plan.setup.start = start;
  plan.setup.stop = *stop;
}

}  // namespace

Plan make_plan(const Problem& problem, std::size_t experiment, std::vector<Cell>& cells) {
  const Signature& signature = problem.model->signature();
  Plan plan;
  plan_parameters(problem, experiment, plan);
  plan_inputs(signature, problem.experiments[experiment], plan);
  plan_readings(problem, experiment, cells, plan);
  plan_times(signature, problem.experiments[experiment], plan);
  return plan;
}

}  // namespace saltus::march
