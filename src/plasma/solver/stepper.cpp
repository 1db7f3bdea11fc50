#include "plasma/solver/stepper.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/words.hpp"
#include "plasma/solver/health.hpp"
#include "plasma/solver/step_taker.hpp"
#include "plasma/transport/smoothing.hpp"

namespace saltus::plasma {
namespace {

using march::Convergence;
using march::Sweep;

constexpr std::size_t most_named_stalls = 8;
constexpr std::size_t most_steps = 10'000'000;

// What is built for one set of values of the parameters that are not free.
struct Workspace {
  Workspace(const Scenario& scenario, const StepOverride& steps, const march::Setup& setup,
            std::span<const double> parameters)
      : system(scenario, setup, parameters), tape(system), taker(scenario, steps, system, tape) {}

  System system;
  Tape tape;
  StepTaker taker;
};

class Stepper : public march::Stepper, public march::detail::Retunable {
 public:
  Stepper(const Scenario& scenario, const StepOverride& steps, march::Setup setup)
      : Retunable(setup),
        scenario_(scenario),
        steps_(steps),
        setup_(std::move(setup)),
        free_(setup_.free.size()) {}

  march::StepReport start(std::span<const double> parameters, Sweep sweep,
                          march::Journal& journal) override {
    require_narrow_smoothing(parameters);
    System& system = prepare(parameters, sweep);
    sweep_ = sweep;
    pace_ = {.time = setup_.start, .crashed = scenario_.restart && scenario_.restart->crashed};
    taken_ = {};
    steps_taken_ = stalls_ = 0;
    distrusted_ = {};
    oscillation_.forget();
    oscillates_ = false;
    work_->taker.start(parameters);
    state_.resize(system.state_size());
    system.evaluate(List::start, state_);
    system.evaluate(List::start_watched, pace_.watched);
    require_health(scenario_, pace_.time, state_, pace_.watched, pace_.watched);
    warn_of_masks(journal);

    scalars_.resize(system.size(List::scalars));
    tangents_.resize(sweep == Sweep::tangent ? tuning.count() * state_.size() : 0);
    for (std::size_t j = 0; j * state_.size() < tangents_.size(); ++j) {
      start_tangent(List::start, j, {&tangents_[j * state_.size()], state_.size()});
    }
    adjoint_.assign(state_.size(), 0.0);
    gradient_.assign(free_.size(), 0.0);
    weights_.clear();
    if (sweep != Sweep::value) doubt_from_the_start(journal);
    doubt_if_pure(journal);
    return {.time = pace_.time};
  }

  march::StepReport step(double limit, march::Journal& journal, march::Record* record) override {
    if (++steps_taken_ > most_steps) {
      throw NumericalError(
          fmt::format("at time {:.10g}, the run has taken {} steps; choose longer ones", pace_.time,
                      most_steps));
    }
    Tape& tape = work_->tape;
    const auto before = pace_.watched;
    taken_ = work_->taker.take(state_, limit, pace_);
    std::ranges::copy(tape.state(tape.last().result), state_.begin());
    require_health(scenario_, pace_.time, state_, pace_.watched, before);
    tell(journal);
    if (sweep_ == Sweep::tangent && !tuning.is_trial) tape.carry_tangents(tuning, tangents_);
    if (record != nullptr) tape.push(*record);
    return {.time = pace_.time, .residual = taken_.residual, .convergence = taken_.convergence};
  }

  void outputs(std::span<double> values) override {
    const bool crashed = pace_.crashed && steps_taken_ > 0;
    const std::array<double, solver_outputs.size()> solver{
        crashed ? 1 : pace_.watched[watched::crash], static_cast<double>(taken_.attempts),
        static_cast<double>(taken_.iterations), static_cast<double>(taken_.convergence),
        taken_.residual};
    std::ranges::copy(solver, values.begin());
    evaluate(List::start_scalars, List::scalars, values.subspan(solver.size()));
  }

  void arrays(std::span<double> values) override {
    evaluate(List::start_arrays, List::arrays, values);
  }

  void output_tangents(std::span<double> tangents) override {
    std::ranges::fill(tangents, 0.0);
    for (std::size_t j = 0; j < tuning.count(); ++j) {
      if (steps_taken_ == 0) {
        start_tangent(List::start_scalars, j, scalars_);
      } else {
        work_->tape.scalar_tangent(j, scalars_);
      }
      for (std::size_t i = 0; i < scalars_.size(); ++i) {
        tangents[(solver_outputs.size() + i) * tuning.count() + j] = scalars_[i];
      }
    }
  }

  void save(march::Record& snapshot) override {
    snapshot.push(tangents_);
    snapshot.push(state_);
    snapshot.push(pace_.watched);
    for (const double number : {pace_.time, pace_.proposal, pace_.crashed ? 1.0 : 0.0,
                                static_cast<double>(steps_taken_)}) {
      snapshot.push(number);
    }
  }

  void restore(march::Record& snapshot) override {
    steps_taken_ = static_cast<std::size_t>(snapshot.pop());
    pace_.crashed = snapshot.pop() != 0;
    pace_.proposal = snapshot.pop();
    pace_.time = snapshot.pop();
    snapshot.pop(pace_.watched);
    snapshot.pop(state_);
    snapshot.pop(tangents_);
    oscillation_.forget();
  }

  // Outputs depend on both ends of their step, so the weights wait until that step is reversed.
  void reverse_outputs(std::span<const double> weights) override {
    weights_.resize(scalars_.size());
    std::ranges::transform(weights_, weights.subspan(solver_outputs.size()), weights_.begin(),
                           std::plus());
  }

  bool reverse_step(march::Record& record) override {
    work_->tape.pop(record);
    work_->tape.carry_adjoint(weights_, adjoint_, gradient_);
    weights_.clear();
    return true;
  }

  void reverse_start(std::span<double> gradient) override {
    work_->system.add_adjoint(List::start, adjoint_, {gradient_});
    if (!weights_.empty()) work_->system.add_adjoint(List::start_scalars, weights_, {gradient_});
    std::ranges::copy(gradient_, gradient.begin());
  }

  void retune(march::Journal& /*journal*/, march::Record* /*record*/) override { read_ports(); }
  void reverse_retune(march::Record& /*record*/, std::span<double> by_ports) override {
    tuning.collect(gradient_, by_ports);
    read_ports();
  }
  void save_adjoint(march::Record& snapshot) override {
    snapshot.push(adjoint_);
    snapshot.push(gradient_);
  }
  void restore_adjoint(march::Record& snapshot) override {
    snapshot.pop(gradient_);
    snapshot.pop(adjoint_);
    weights_.clear();
    read_ports();
  }

  std::string method() const override { return describe_method(scenario_, steps_); }

 private:
  // A wider one would be cut off, and the run would differ from that with the width written down.
  void require_narrow_smoothing(std::span<const double> parameters) const {
    for (const std::size_t k : setup_.free) {
      const march::Parameter& parameter = scenario_.findings.parameters[k];
      if (parameter.name != "transport.smoothing_width") continue;
      const double widest = widest_free_width(parameter.value.value_or(0));
      if (parameters[k] <= widest) continue;
      throw NumericalError(fmt::format(
          "transport.smoothing_width is {:g}, but as a free parameter it may grow only to {:g}; "
          "write at least half of its largest value in the configuration",
          parameters[k], widest));
    }
  }

  System& prepare(std::span<const double> parameters, Sweep sweep) {
    for (std::size_t j = 0; j < free_.size(); ++j) {
      free_[j] = parameters[setup_.free[j]];
      if (work_) built_for_[setup_.free[j]] = free_[j];
    }
    if (!work_ || !std::ranges::equal(parameters, built_for_)) {
      work_ = std::make_unique<Workspace>(scenario_, steps_, setup_, parameters);
      built_for_.assign(parameters.begin(), parameters.end());
    }
    work_->system.prepare(sweep, free_);
    return work_->system;
  }

  void read_ports() {
    std::ranges::copy(tuning.ports, free_.data() + tuning.first_port());
    work_->system.prepare(sweep_, free_);
  }

  void evaluate(List at_start, List later, std::span<double> values) {
    if (steps_taken_ > 0) work_->tape.move_to(work_->tape.last());
    work_->system.evaluate(steps_taken_ > 0 ? later : at_start, values);
  }

  void start_tangent(List list, std::size_t direction, std::span<double> result) {
    std::vector<double> change(free_.size());
    tuning.write_change(direction, change);
    work_->system.tangent(list, {change}, result);
  }

  void doubt_from_the_start(march::Journal& journal) const {
    for (const std::size_t j : work_->system.idle()) {
      journal.doubts.push_back(fmt::format(
          "the derivative by {} is 0 by construction: this scenario does not use it, or it only "
          "picks cells of the grid",
          quote(scenario_.findings.parameters[setup_.free[j]].name)));
    }
    if (scenario_.settings.steps.rule == StepSettings::Rule::chi && !scenario_.rtol &&
        !steps_.fixed && steps_.times.empty()) {
      journal.doubts.emplace_back(
          "the steps follow the heat conductivity, and the gradient holds their lengths fixed; "
          "for a fit, set [time] step or rtol");
    }
  }

  void doubt_if_pure(march::Journal& journal) const {
    constexpr double rounding = 1e-12;
    if (sweep_ == Sweep::value || pace_.watched[watched::least_n_impurity] > rounding) return;
    const auto sets_impurities = [&](std::size_t k) {
      const std::string& name = scenario_.findings.parameters[k].name;
      return name.starts_with("plasma_composition.Z_eff") ||
             name.starts_with("plasma_composition.impurity");
    };
    if (std::ranges::none_of(setup_.free, sets_impurities)) return;
    journal.doubts.emplace_back(
        "where the plasma has no impurity at all, a mixture of them and some neoclassical fits "
        "have no derivative by Z_eff or an impurity's amount; start from a small amount");
  }

  void warn_of_masks(march::Journal& journal) {
    if (pace_.watched[watched::halt] >= 0) {
      throw NumericalError(fmt::format(
          "at time {:.6g} and rho {:.3g}, the transport's network is outside what it was trained "
          "on, "
          "and its guard stops the run; train it there, or choose another transport.guard",
          pace_.time, pace_.watched[watched::halt]));
    }
    constexpr std::array modules{"equilibrium", "transport", "sources", "sawtooth"};
    for (std::size_t k = 0; k < modules.size(); ++k) {
      if (distrusted_[k] || pace_.watched[watched::ok_equilibrium + k] != 0) continue;
      distrusted_[k] = true;
      journal.warnings.push_back(fmt::format(
          "at time {:.6g}, the {} module is first used outside its range of validity; ok_{} in "
          "trace.nc shows where and when",
          pace_.time, modules[k], modules[k]));
    }
  }

  void warn_of_oscillation(march::Journal& journal) {
    if (pace_.crashed) oscillation_.forget();
    if (pace_.crashed || oscillates_ || scenario_.rtol) return;
    const auto warning = oscillation_.watch(scenario_, work_->tape.state(0), state_);
    oscillates_ = warning.has_value();
    if (warning)
      journal.warnings.push_back(fmt::format("at time {:.6g}, {}", pace_.time, *warning));
  }

  void tell(march::Journal& journal) {
    warn_of_masks(journal);
    warn_of_oscillation(journal);
    doubt_if_pure(journal);
    if (pace_.crashed) {
      journal.events.push_back({work_->tape.last().interval.began, "sawtooth crash"});
      journal.doubts.emplace_back(
          "the gradient holds the times of the sawtooth crashes fixed; the \"smooth\" trigger lets "
          "them move");
    }
    if (taken_.convergence == Convergence::converged || ++stalls_ > most_named_stalls) return;
    journal.warnings.push_back(fmt::format(
        "the step to time {:.6g} stalled with a residual of {:.2g}{}; shorten the steps or allow "
        "more iterations",
        pace_.time, taken_.residual,
        taken_.convergence == Convergence::coarse ? ", within the coarse tolerance only" : ""));
  }

  const Scenario& scenario_;
  const StepOverride& steps_;
  const march::Setup setup_;
  std::vector<double> free_, built_for_;
  std::unique_ptr<Workspace> work_;

  Sweep sweep_ = Sweep::value;
  Pace pace_;
  Taken taken_;
  std::size_t steps_taken_ = 0;
  std::size_t stalls_ = 0;
  std::array<bool, 4> distrusted_{};
  Oscillation oscillation_;
  bool oscillates_ = false;
  std::vector<double> state_, scalars_;
  std::vector<double> tangents_;  ///< [direction][number of the state]
  std::vector<double> adjoint_, gradient_, weights_;
};

}  // namespace

std::unique_ptr<march::Stepper> make_stepper(const Scenario& scenario, const StepOverride& steps,
                                             const march::Setup& setup) {
  return std::make_unique<Stepper>(scenario, steps, setup);
}

std::string describe_method(const Scenario& scenario, const StepOverride& steps) {
  constexpr std::array solvers{"linear", "newton_raphson", "picard", "newton"};
  constexpr std::array rules{"steps from the heat conductivity", "fixed steps", "growing steps"};
  const Settings& settings = scenario.settings;
  const std::string rule = scenario.rtol
                               ? fmt::format("second-order steps to rtol {:g}", *scenario.rtol)
                           : steps.fixed ? fmt::format("fixed steps of {:g} s", *steps.fixed)
                                         : rules[static_cast<std::size_t>(settings.steps.rule)];
  return fmt::format("{}, {}", solvers[static_cast<std::size_t>(settings.solver.type)], rule);
}

}  // namespace saltus::plasma
