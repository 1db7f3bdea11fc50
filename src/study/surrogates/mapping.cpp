#include "study/surrogates/mapping.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/suggest.hpp"
#include "base/words.hpp"
#include "saltus/base/error.hpp"
#include "saltus/march/detail/retunable.hpp"

namespace saltus::study {
namespace {

template <class Item>
std::size_t place_of(const std::vector<Item>& items, const std::string& name) {
  return std::ranges::find(items, name, &Item::name) - items.begin();
}

void require_unit(const std::string& name, const std::string& own, const std::string& models) {
  if (own.empty() || models.empty() || own == models) return;
  throw InputError(
      fmt::format("the surrogate has {} in {}, and the model in {}; train it in the model's units",
                  quote(name), quote(own), quote(models)));
}

}  // namespace

Mapping::Mapping(const march::Problem& problem, const surrogate::Surrogate& surrogate)
    : model(problem.model) {
  std::vector<march::Cell> cells;
  plan = march::make_plan(problem, 0, cells);
  const march::Signature& own = model->signature();
  parameters = plan.setup.free.size();
  for (const std::size_t place : plan.setup.free) {
    const march::Parameter& parameter = own.parameters[place];
    const std::size_t i = directions.emplace_back(place_of(surrogate.inputs, parameter.name));
    if (i == surrogate.inputs.size()) {
      throw InputError(
          fmt::format("{} is free, but the surrogate was not trained over it; fix it, or train "
                      "again with it under [train.parameters]",
                      quote(parameter.name)));
    }
    require_unit(parameter.name, surrogate.inputs[i].unit, parameter.unit);
  }
  for (std::size_t i = 0; i < surrogate.inputs.size(); ++i) {
    const surrogate::Input& input = surrogate.inputs[i];
    if (std::ranges::count(directions, i) > 0) continue;
    const std::size_t k = place_of(own.inputs, input.name);
    if (k == own.inputs.size() ||
        dynamic_cast<const march::detail::Couplable*>(model.get()) == nullptr)
      throw InputError(
          fmt::format("the surrogate takes {}, which the model does not; use one that was trained "
                      "on this model",
                      quote(input.name)));
    require_unit(input.name, input.unit, own.inputs[k].unit);
    directions.push_back(i);
    plan.setup.inputs[k].hold = march::Hold::linear;
    plan.setup.free.insert(plan.setup.free.end(),
                           {own.parameters.size() + 2 * k, own.parameters.size() + 2 * k + 1});
  }
  plan.setup.scale.resize(plan.setup.free.size(), 1);
  for (const surrogate::Output& output : surrogate.outputs) {
    const std::size_t place = outputs.emplace_back(place_of(own.outputs, output.name));
    if (place == own.outputs.size()) {
      std::vector<std::string> names;
      names.reserve(own.outputs.size());
      for (const march::Variable& each : own.outputs) names.push_back(each.name);
      throw InputError(fmt::format("the model has no output {}; {}", quote(output.name),
                                   suggest_name(output.name, names)));
    }
    require_unit(output.name, output.unit, own.outputs[place].unit);
    const double time =
        readings.emplace_back(output.time.value_or(plan.setup.start), outputs.size() - 1).first;
    if (time < plan.setup.start || time > plan.setup.stop)
      throw InputError(fmt::format(
          "the surrogate has the time {}, and the run goes from {} to {}; correct one of them",
          time, plan.setup.start, plan.setup.stop));
  }
  std::ranges::sort(readings);
}

Mapper::Mapper(const Mapping& mapping)
    : mapping_(mapping),
      stepper_(mapping.model->stepper(mapping.plan.setup)),
      values_(mapping.model->signature().outputs.size()) {}

// The stepper's directions are in the order of Mapping::directions.
void Mapper::start(std::span<const double> inputs, bool with_slopes) {
  const march::Setup& setup = mapping_.plan.setup;
  const std::size_t first = mapping_.parameters, count = mapping_.directions.size(),
                    ports = 2 * (count - first);
  std::vector<double> parameters = mapping_.plan.parameters;
  for (std::size_t e = 0; e < first; ++e)
    parameters[setup.free[e]] = inputs[mapping_.directions[e]];
  if (ports > 0) {
    march::detail::Tuning& tuning = dynamic_cast<march::detail::Retunable&>(*stepper_).tuning;
    tuning.directions.resize(first);
    tuning.sizes.resize(count);
    tuning.ports.assign(ports, 0);
    tuning.port_changes.assign(with_slopes ? count * ports : 0, 0);
    tuning.since = setup.start;
    for (std::size_t e = first; e < count; ++e) {
      const double value = tuning.ports[2 * (e - first)] = inputs[mapping_.directions[e]];
      tuning.sizes[e] = value != 0 ? std::abs(value) : 1;
      if (with_slopes) tuning.port_changes[e * ports + 2 * (e - first)] = 1;
    }
  }
  journal_ = {};
  last_ = stepper_->start(parameters, with_slopes ? march::Sweep::tangent : march::Sweep::value,
                          journal_);
}

void Mapper::advance(double time) {
  while (last_.time < time && !last_.finished) {
    last_ = stepper_->step(time, journal_, nullptr);
    if (last_.convergence == march::Convergence::failed)
      throw NumericalError(fmt::format("the step to time {:.10g} stalls", last_.time));
  }
}

void Mapper::evaluate(std::span<const double> inputs, std::span<double> outputs,
                      std::span<double> slopes) {
  const std::size_t count = inputs.size();
  start(inputs, !slopes.empty());
  double known = NAN;
  for (const auto& [time, j] : mapping_.readings) {
    if (std::exchange(known, time) != time) {
      advance(time);
      stepper_->outputs(values_);
      tangents_.resize(slopes.empty() ? 0 : values_.size() * count);
      if (!slopes.empty()) stepper_->output_tangents(tangents_);
    }
    outputs[j] = values_[mapping_.outputs[j]];
    for (std::size_t e = 0; e < count && !slopes.empty(); ++e)
      slopes[j * count + mapping_.directions[e]] = tangents_[mapping_.outputs[j] * count + e];
  }
}

bool Mapper::has_memory(std::span<const double> inputs) {
  const march::Setup& setup = mapping_.plan.setup;
  start(inputs, false);
  std::vector<double> first(values_.size());
  stepper_->outputs(first);
  const auto* part = dynamic_cast<const march::detail::Couplable*>(mapping_.model.get());
  const bool is_whole = part != nullptr && part->habits().whole_steps;
  constexpr int looks = 97;
  for (int look = 1; look <= looks; ++look) {
    const double share = static_cast<double>(look) / looks;
    if (!is_whole || share == 1) advance(std::lerp(setup.start, setup.stop, share));
    stepper_->outputs(values_);
    const auto differs = [&](std::size_t i) {
      return std::abs(values_[i] - first[i]) > 1e-9 * std::abs(first[i]);
    };
    if (std::ranges::any_of(mapping_.outputs, differs)) return true;
  }
  return false;
}

}  // namespace saltus::study
