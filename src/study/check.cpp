// A gradient is judged against what can honestly be expected of it: the finite difference's own
// error, the change that finer time steps make, and the noise of the terms that it sums. The last
// matters at an optimum, where those terms cancel and a relative test would always fail.
#include "study/check.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/words.hpp"
#include "study/differences.hpp"
#include "study/profiles.hpp"

namespace saltus::study {
namespace {

using march::Derivative;
using march::Evaluation;
using march::Status;

constexpr double agreement = 1e-6;         // Relative; closer than this is always a pass.
constexpr double large_step_error = 1e-2;  // Relative; beyond this the steps are too coarse.
constexpr double round_off = 4 * std::numeric_limits<double>::epsilon();

// Ends the check early.
struct Halt {
  Status status;
  std::string failure;
};

// The furthest that an output gets from `origin` in a run.
double peak(const march::Run& run, std::size_t output, double origin = 0) {
  double largest = 0;
  for (std::size_t i = output; i < run.trace.values.size(); i += run.final.size()) {
    if (std::isfinite(run.trace.values[i]))
      largest = std::max(largest, std::abs(run.trace.values[i] - origin));
  }
  return largest;
}

class Checker {
 public:
  Checker(const Case& study, const Control& control, report::Result& result)
      : study_(study),
        problem_(study.problem),
        control_(control),
        result_(result),
        base_(result.evaluation),
        derivatives_(base_.derivative != Derivative::none) {
    const auto& outputs = problem_.model->signature().outputs;
    for (std::size_t e = 0; e < problem_.experiments.size(); ++e) {
      for (const std::string& term : problem_.experiments[e].final_terms) {
        const auto output = static_cast<std::size_t>(
            std::ranges::find(outputs, term, &march::Variable::name) - outputs.begin());
        terms_.emplace_back(e, output);
        // A term that ends near 0 still carries errors from when it was large.
        least_size_ += 1e-3 * peak(base_.runs[e], output);
      }
    }
  }

  void run() {
    march::Evaluator own(problem_, {control_.cancel});

    if (study_.refine) run_refined(own);
    if (derivatives_ && refinement_.held) {
      check_with_held_steps();
    } else if (derivatives_) {
      tangent_ = base_.gradient;
      adjoint_ = sweep(own, Derivative::adjoint, "the adjoint sweep").gradient;
      fine_tangent_ = fine_ ? fine_->gradient : tangent_;
      fine_adjoint_ = refined_ ? sweep(*refined_, Derivative::adjoint,
                                       "the adjoint sweep with " + check_.refinement)
                                     .gradient
                               : adjoint_;
      for (std::size_t j = 0; j < problem_.free.size(); ++j) {
        compare_derivatives(j, refinement_.quieter ? *refined_ : own);
      }
    }
    conclude();
  }

  double compile_seconds() const {
    return refinement_.model ? refinement_.model->compile_seconds() : 0;
  }

 private:
  void announce(const std::string& activity, double fraction) const {
    if (control_.progress) control_.progress({activity, fraction});
  }

  void run_refined(march::Evaluator& own) {
    const bool arrays = !profile_names(problem_.model->signature()).empty();
    // An output interval leaves steps out of the trace.
    std::vector<march::Run> resampled;
    if (arrays && study_.trace_interval)
      resampled = sweep(own, Derivative::none, "the run", true).runs;
    const std::vector<march::Run>& runs = resampled.empty() ? base_.runs : resampled;

    refinement_ = study_.refine(arrays ? step_times(runs) : std::vector<double>{});
    if (!refinement_.model) return;
    check_.refinement = refinement_.description;
    march::Problem problem = problem_;
    problem.model = refinement_.model;
    if (arrays) stop_at_times_of(runs, problem);
    refined_.emplace(std::move(problem), Control{control_.cancel});
    const std::string name = "the run with " + check_.refinement;
    fine_ = sweep(*refined_, base_.derivative, name, arrays);
    if (fine_->status == Status::stalled) {
      result_.warnings.push_back(name + " has stalled steps, which add to the changes shown");
    }
    compare_objectives();
    for (std::size_t e = 0; e < runs.size(); ++e) compare_runs(e, runs[e]);
  }

  // All three derivatives are of one discrete function, so the error of the steps excuses nothing.
  void check_with_held_steps() {
    march::Problem problem = problem_;
    problem.model = refinement_.held;
    march::Evaluator held(std::move(problem), Control{control_.cancel});
    const Evaluation tangent = sweep(held, Derivative::tangent, "the tangent sweep");
    tangent_ = fine_tangent_ = tangent.gradient;
    if (tangent.status == Status::stalled) {
      result_.warnings.emplace_back(
          "some steps cannot be solved to round-off, so the derivatives may miss the finite "
          "differences; take smaller steps");
    }
    adjoint_ = fine_adjoint_ = sweep(held, Derivative::adjoint, "the adjoint sweep").gradient;
    bool warned = false;
    for (std::size_t j = 0; j < problem_.free.size(); ++j) {
      // A derivative that is 0 but for noise changes by all of its size.
      const double noise = compare_derivatives(j, held);
      const double change = std::abs(base_.gradient[j] - tangent_[j]) - noise;
      if (warned || change <= large_step_error * gradient_size(j, std::nullopt)) continue;
      warned = true;
      result_.warnings.push_back(fmt::format(
          "the derivative by {} goes from {:.6g} to {:.6g} when each step is solved to round-off; "
          "tighten the solver's tolerances",
          quote(problem_.label(j)), base_.gradient[j], tangent_[j]));
    }
  }

  Evaluation sweep(march::Evaluator& evaluator, Derivative derivative, const std::string& name,
                   bool trace = false) {
    announce("checking " + name, 0);
    const Evaluation& found = evaluator.evaluate(result_.values, {derivative, trace});
    if (found.status == Status::interrupted) throw Halt{found.status};
    if (!found.usable()) throw Halt{found.status, name + " failed: " + found.failure};
    if (found.derivative != derivative) result_.warnings.push_back(found.warnings.front());
    if (derivatives_ && evaluator.problem().model == problem_.model) {
      result_.warnings.insert(result_.warnings.end(), found.doubts.begin(), found.doubts.end());
    }
    return found;
  }

  // The size of cell i's output, in units of its sigma.
  double output_size(const Evaluation& at, std::size_t i) const {
    const march::Cell& cell = result_.cells[i];
    const auto& measured = problem_.experiments[cell.experiment].measurements[cell.measurement];
    return std::abs(at.residuals[i] + measured.value[cell.row] / measured.sigma);
  }

  // How far the objective moves per unit of relative error in the outputs.
  double objective_size(const Evaluation& at) const {
    double size = least_size_;
    for (std::size_t i = 0; i < at.residuals.size(); ++i) {
      size += std::abs(problem_.loss.slope(at.residuals[i])) * output_size(at, i);
    }
    for (const auto& [run, output] : terms_) size += std::abs(at.runs[run].final[output]);
    return size;
  }

  // The same for the derivative by parameter j.
  double gradient_size(std::size_t j, const std::optional<Difference>& difference) const {
    double size = std::abs(base_.gradient[j]);
    for (std::size_t i = 0; i < base_.residuals.size(); ++i) {
      const double residual = base_.residuals[i];
      size += (std::abs(problem_.loss.slope(residual)) +
               std::abs(problem_.loss.curvature(residual)) * output_size(base_, i)) *
              std::abs(base_.jacobian[i * problem_.free.size() + j]);
    }
    // A difference's step is a hundredth of the parameter's scale.
    if (difference) {
      size += 100 * difference->secant + objective_size(base_) / (100 * difference->step);
    }
    return size;
  }

  // `floor` is the least change worth a warning.
  void add_step_error(std::string name, double value, double refined, double floor) {
    const double change = std::abs(value - refined);
    const double relative = change / std::max(std::abs(value), std::abs(refined));
    if (change > floor && relative > worst_step_error_) {
      worst_step_error_ = relative;
      worst_step_ = check_.step_errors.size();
    }
    check_.step_errors.push_back({std::move(name), value, refined});
  }

  void compare_objectives() {
    if (!study_.has_objective()) return;
    double floor = agreement * objective_size(base_);
    for (std::size_t i = 0; i < base_.residuals.size(); ++i) {
      floor += std::pow(1e-4 * output_size(base_, i), 2);
    }
    add_step_error("objective", base_.objective, fine_->objective, floor);
  }

  double largest_motion(const march::Run& run) const {
    const auto& outputs = problem_.model->signature().outputs;
    double motion = 0;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const auto place = study_.markers.places.find(outputs[i].name);
      if (place != study_.markers.places.end())
        motion = std::max(motion, peak(run, i, place->second));
    }
    return motion;
  }

  // Symmetry can keep one component of a solid's vector at 0, so its like set the scale.
  double scale_of(const march::Run& run, std::size_t output) const {
    if (!study_.view) return peak(run, output);
    const auto& outputs = problem_.model->signature().outputs;
    double scale = 0;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i].hidden || outputs[i].unit != outputs[output].unit) continue;
      const auto place = study_.markers.places.find(outputs[i].name);
      scale =
          std::max(scale, peak(run, i, place != study_.markers.places.end() ? place->second : 0));
    }
    return scale;
  }

  void compare_runs(std::size_t e, const march::Run& run) {
    const march::Signature& model = problem_.model->signature();
    const march::Run& fine = fine_->runs[e];
    const std::string prefix = base_.runs.size() > 1 ? problem_.experiments[e].name + "." : "";
    for (const std::string& name : refinement_.profiles) {
      const auto worst = worst_change(model, name, run.trace, fine.trace);
      if (!worst) continue;
      add_step_error(fmt::format("worst {}{} (time {:.6g}, rho {:.3g})", prefix, name, worst->time,
                                 worst->place),
                     worst->value, worst->refined, 0);
    }
    const auto& places = study_.markers.places;
    const double motion = largest_motion(run);
    for (std::size_t i = 0; i < model.outputs.size(); ++i) {
      if (model.outputs[i].hidden) continue;
      // The size of a position says where the origin is, and nothing of the motion.
      if (const auto place = places.find(model.outputs[i].name); place != places.end()) {
        add_step_error("final displacement of " + prefix + place->first,
                       run.final[i] - place->second, fine.final[i] - place->second,
                       large_step_error * motion + round_off);
        continue;
      }
      if (std::ranges::count(refinement_.diagnostics, model.outputs[i].name) > 0) continue;
      add_step_error("final " + prefix + model.outputs[i].name, run.final[i], fine.final[i],
                     1e-3 * scale_of(run, i) + round_off);
    }
    if (fine.events.size() != run.events.size()) {
      result_.warnings.push_back(
          fmt::format("the number of events goes from {} to {} with {}; refine the time steps "
                      "until it stays the same",
                      run.events.size(), fine.events.size(), check_.refinement));
    }
  }

  std::optional<Difference> difference_by(std::size_t j, march::Evaluator& evaluator,
                                          int side = 0) const {
    const double accuracy = evaluator.problem().model->accuracy();
    std::vector<double> values = result_.values;
    const auto sample = [&](double value) -> std::optional<Sample> {
      announce("differences for " + problem_.label(j),
               static_cast<double>(j) / static_cast<double>(values.size()));
      values[j] = value;
      const Evaluation& found = evaluator.evaluate(values);
      if (found.status == Status::interrupted) throw Halt{found.status};
      if (!found.usable()) return std::nullopt;
      return Sample{found.objective,
                    accuracy * objective_size(found) + round_off * std::abs(found.objective)};
    };
    const double here = result_.values[j];
    return differentiate(sample, here, side > 0 ? here : problem_.free[j].min,
                         side < 0 ? here : problem_.free[j].max);
  }

  // A central difference gives the mean of a kink's two slopes, and a sweep gives one of them.
  template <class Excess>
  void seek_kink(std::size_t j, march::Evaluator& evaluator, const Excess& excess_over,
                 report::DerivativeCheck& row) {
    const auto below = difference_by(j, evaluator, -1), above = difference_by(j, evaluator, 1);
    if (!below || !above || !below->settled || !above->settled) return;
    const auto confirms = [&](const Difference& each) {
      return excess_over(each) <= 3 * each.error;
    };
    if (confirms(*below) == confirms(*above) ||
        std::abs(below->value - above->value) <= 30 * (below->error + above->error)) {
      return;
    }
    const Difference& own = confirms(*below) ? *below : *above;
    row.difference = own.value;
    row.difference_error = own.error;
    row.agrees = row.one_sided = true;
    result_.warnings.push_back(fmt::format(
        "the objective has a kink at this value of {}: its slope is {:.6g} below and {:.6g} above, "
        "and the gradient is that {}",
        quote(row.name), below->value, above->value, confirms(*below) ? "below" : "above"));
  }

  // Returns the noise to expect in the derivative.
  double compare_derivatives(std::size_t j, march::Evaluator& quietest) {
    const std::optional<Difference> difference = difference_by(j, quietest);
    report::DerivativeCheck row{problem_.label(j), tangent_[j], adjoint_[j]};
    const double size = gradient_size(j, difference);
    if (fine_) {
      add_step_error("gradient " + row.name, base_.gradient[j], fine_->gradient[j], 1e-4 * size);
    }

    const double noise = 10 * std::max(quietest.problem().model->accuracy(), round_off) * size;
    const auto step_error = [&](double value, double refined) {
      return std::min(2 * std::abs(value - refined),
                      large_step_error * std::abs(value) + 1e3 * problem_.model->accuracy() * size);
    };
    const auto allowance = [&](double value, double refined) {
      return agreement * std::abs(value) + noise + step_error(value, refined);
    };
    const double for_tangent = allowance(row.tangent, fine_tangent_[j]);
    const double for_adjoint = allowance(row.adjoint, fine_adjoint_[j]);
    row.agrees = std::abs(row.tangent - row.adjoint) <= for_tangent + for_adjoint;
    if (difference) {
      row.difference = difference->value;
      row.difference_error = difference->error;
      const auto excess_over = [&](const Difference& each) {
        return std::max(std::abs(row.tangent - each.value) - for_tangent,
                        std::abs(row.adjoint - each.value) - for_adjoint);
      };
      const double excess = excess_over(*difference);
      // An event on the grid of fixed steps puts a kink of the step error's size into the
      // objective.
      const auto has_events = [](const march::Run& run) { return !run.events.empty(); };
      if (excess > 3 * row.difference_error && refined_ && !refinement_.quieter &&
          !refinement_.held && std::ranges::any_of(base_.runs, has_events)) {
        if (const auto finer = difference_by(j, *refined_); finer && finer->settled) {
          row.difference_error += step_error(difference->value, finer->value) / 2;
        }
      }
      const bool is_confirmed = difference->settled && excess <= 3 * row.difference_error;
      if (row.agrees && !is_confirmed) {
        row.agrees = false;
        seek_kink(j, quietest, excess_over, row);
      }
    } else {
      result_.warnings.push_back(
          fmt::format("the model cannot be simulated beside this value of {}, so no finite "
                      "difference confirms its derivative",
                      quote(row.name)));
    }
    check_.derivatives.push_back(std::move(row));
    // A slope too small to show in the objective is noise too.
    return noise + (difference && difference->settled ? difference->error : 0);
  }

  void conclude() {
    check_.too_coarse = worst_step_error_ > large_step_error;
    if (check_.too_coarse) {
      const report::StepCheck& worst = check_.step_errors[worst_step_];
      result_.warnings.push_back(
          fmt::format("the time steps are too coarse: {} goes from {:.6g} to {:.6g} with {}; lower "
                      "time.step{}, in the case or with --set",
                      worst.name, worst.value, worst.refined, check_.refinement,
                      study_.view ? "" : " or time.rtol"));
    }
    // A plasma has more outputs than a terminal shows, so those that change most come first.
    if (!refinement_.profiles.empty()) {
      std::ranges::stable_sort(
          check_.step_errors, std::greater(), [](const report::StepCheck& row) {
            const double size = std::max(std::abs(row.value), std::abs(row.refined));
            if (!row.name.starts_with("final ")) return HUGE_VAL;
            return size > 0 ? std::abs(row.value - row.refined) / size : 0;
          });
    }
    const auto& rows = check_.derivatives;
    const auto wrong = std::ranges::find(rows, false, &report::DerivativeCheck::agrees);
    check_.passed = wrong == rows.end();
    if (!check_.passed) {
      const auto others = std::ranges::count(rows, false, &report::DerivativeCheck::agrees) - 1;
      result_.status = Status::failed;
      result_.failure = fmt::format(
          "the derivatives by {}{} disagree: tangent {:.8g}, adjoint {:.8g}{}; the objective may "
          "have a jump at this point, or {}",
          quote(wrong->name), others > 0 ? fmt::format(" (and by {} more)", others) : "",
          wrong->tangent, wrong->adjoint,
          wrong->difference ? fmt::format(", finite difference {:.8g} +/- {:.2g}",
                                          *wrong->difference, wrong->difference_error)
                            : "",
          study_.view ? "time.tolerance may have to be below 1e-11"
                      : "the time steps may be too coarse");
    }
    result_.check = std::move(check_);
  }

  const Case& study_;
  const march::Problem& problem_;
  const Control& control_;
  report::Result& result_;
  const Evaluation& base_;
  bool derivatives_;
  std::vector<std::pair<std::size_t, std::size_t>> terms_;  ///< Experiment and output.
  double least_size_ = 0;
  Refinement refinement_;
  std::optional<march::Evaluator> refined_;
  std::optional<Evaluation> fine_;
  std::vector<double> tangent_;
  std::vector<double> adjoint_;
  std::vector<double> fine_tangent_;
  std::vector<double> fine_adjoint_;
  report::Check check_;
  double worst_step_error_ = 0;
  std::size_t worst_step_ = 0;
};

}  // namespace

void complete_check(const Case& study, const Control& control, report::Result& result) {
  Checker checker(study, control, result);
  try {
    checker.run();
  } catch (const Halt& halt) {
    result.status = halt.status;
    result.failure = halt.failure;
  }
  result.seconds.compile += checker.compile_seconds();
}

}  // namespace saltus::study
