#include "study/steering.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/words.hpp"
#include "fit/constraints/judge.hpp"
#include "study/constraints.hpp"

namespace saltus::study {
namespace {

/// The schedule's parameters, free or not.
class Settings {
 public:
  Settings(const ode::Schedule& schedule, const march::Problem& problem) : schedule_(schedule) {
    for (const auto& [name, value] : problem.experiments[0].parameters) known_[name] = {value};
    for (std::size_t j = 0; j < problem.free.size(); ++j) {
      known_[problem.free[j].name] = {0, {{j, 1.0}}};
    }
  }

  fit::Moment get(const std::string& name, double otherwise) const {
    const auto found = known_.find(name);
    return found != known_.end() ? found->second : fit::Moment{otherwise};
  }

  fit::Moment stop() const {
    return schedule_.latest_stop ? get(ode::Schedule::stop_name, schedule_.stop)
                                 : fit::Moment{schedule_.stop};
  }

  std::vector<fit::Moment> knots(const ode::Curve& curve) const {
    std::vector<fit::Moment> all{{schedule_.start}};
    for (std::size_t k = 0; k < curve.times.size(); ++k) {
      const double time = curve.times[k];
      all.push_back(curve.free_times        ? get(curve.time_name(k), time)
                    : schedule_.latest_stop ? between(all[0], stop(), schedule_.share(time))
                                            : fit::Moment{time});
    }
    all.push_back(stop());
    return all;
  }

 private:
  const ode::Schedule& schedule_;
  std::map<std::string, fit::Moment> known_;
};

}  // namespace

std::shared_ptr<const march::Model> Steering::adapt(
    std::shared_ptr<const march::Model> model) const {
  if (controls) {
    model = ode::rewrite(*model,
                         [&](ode::System& system) { add_schedule(system, controls->schedule); });
  }
  return with_derived_outputs(std::move(model), outputs);
}

void Steering::complete(march::Problem& problem) const {
  if (!controls) return;
  free_controls(*controls, problem);
  const Settings settings(controls->schedule, problem);
  const std::vector<double> values = problem.start_values();
  for (const ode::Curve& curve : controls->schedule.curves) {
    const auto time = [&](const fit::Moment& knot) { return knot.at(values); };
    if (std::ranges::is_sorted(settings.knots(curve), {}, time)) continue;
    throw InputError(curve.where, fmt::format("the times of {} that [parameters] gives are out of "
                                              "order, or after the stop; correct them",
                                              quote(curve.input)));
  }
}

std::shared_ptr<const Steering> read_steering(const Node& root, const march::Problem& problem) {
  Steering steering{read_controls(root, problem), read_constraints(root), constraint_outputs(root)};
  if (!steering.controls && steering.constraints.empty()) return nullptr;
  const march::Signature& model = problem.model->signature();
  std::erase_if(steering.outputs, [&](const DerivedOutput& output) {
    return std::ranges::find(model.outputs, output.variable.name, &march::Variable::name) !=
           model.outputs.end();
  });
  if (!model.arrays.empty() && std::ranges::any_of(steering.constraints, &fit::Constraint::path)) {
    root.find("constraints")
        ->find("path")
        ->fail(
            "only a Modelica model can have path constraints; use 'final', or add a penalty "
            "to the integral under [objective]");
  }
  return std::make_shared<const Steering>(std::move(steering));
}

fit::Constraints constraints_of(const Case& study) {
  if (!study.steering) return {};
  fit::Constraints constraints{study.steering->constraints};
  if (!study.steering->controls) return constraints;
  const ode::Schedule& schedule = study.steering->controls->schedule;
  const Settings settings(schedule, study.problem);
  if (schedule.latest_stop) constraints.stop = settings.stop();
  for (const ode::Curve& curve : schedule.curves) {
    constraints.grids.push_back(
        {settings.knots(curve), curve.hold == march::Hold::linear, curve.free_times});
  }
  return constraints;
}

void add_steering(const Case& study, const Control& control, report::Result& result) {
  if (!study.steering || (result.fit && !result.fit->objective)) return;
  if (!study.steering->constraints.empty() && result.constraints.empty() &&
      result.evaluation.usable()) {
    result.constraints = fit::judge(study.problem, constraints_of(study), result.values, control);
  }
  if (!study.steering->controls) return;
  const ode::Schedule& schedule = study.steering->controls->schedule;
  const Settings settings(schedule, study.problem);
  for (const ode::Curve& curve : schedule.curves) {
    report::ControlCurve shown{curve.input, curve.hold, {}, {}, curve.min, curve.max};
    for (const fit::Moment& knot : settings.knots(curve)) {
      // As in the model, a piece begins no sooner than the one before it.
      const double time = std::min(knot.at(result.values), settings.stop().at(result.values));
      shown.time.push_back(shown.time.empty() ? time : std::max(time, shown.time.back()));
    }
    for (std::size_t k = 0; k < curve.values.size(); ++k) {
      shown.value.push_back(settings.get(curve.value_name(k), curve.values[k]).at(result.values));
    }
    result.controls.push_back(std::move(shown));
  }
}

}  // namespace saltus::study
