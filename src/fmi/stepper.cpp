// A unit's state is hidden, so it cannot be nudged. For each direction of a tangent sweep, two more
// instances run beside the first from the start, with parameters and inputs moved up and down that
// direction. Their difference passes through the unit's own solver and events.
#include "fmi/stepper.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "fmi/simulation.hpp"
#include "march/mapped.hpp"
#include "saltus/march/detail/retunable.hpp"
#include "saltus/march/detail/step_clock.hpp"

namespace saltus::fmi {
namespace {

using march::Record;

class Stepper final : public march::Stepper, public march::detail::Retunable {
 public:
  Stepper(const Layout& layout, const march::Setup& setup)
      : Retunable(setup),
        layout_(layout),
        setup_(setup),
        step_(layout.options.step.value_or(march::usual_step(setup)) / layout.split),
        clock_({.step = step_, .whole_steps = !layout.interface.variable_step}, setup),
        inputs_(layout.inputs.size()),
        slopes_(inputs_),
        middle_(layout.outputs.size()),
        up_(middle_),
        down_(middle_) {}

  march::StepReport start(Numbers parameters, march::Sweep sweep,
                          march::Journal& journal) override {
    clock_.reset();
    runs_.clear();
    const std::size_t directions = sweep == march::Sweep::tangent ? tuning.count() : 0;
    for (std::size_t run = 0; run < 1 + 2 * directions; ++run) {
      std::vector<double> moved(parameters.begin(), parameters.end());
      for (std::size_t e = 0; e < tuning.first_port(); ++e) moved[setup_.free[e]] += shift(run, e);
      find_inputs(run);
      runs_.push_back(simulate(layout_, setup_, moved, inputs_));
    }
    if (directions > 0) runs_[0]->jumped.resize(middle_.size());
    if (directions > 0 && !layout_.is_exchange && layout_.description().indicator_count > 0) {
      journal.doubts.push_back(fmt::format(
          "{} has events, which in co-simulation may fall on its own steps, where differences do "
          "not see them move; use interface = \"model-exchange\" if it has that",
          layout_.package->label()));
    }
    spread_.assign(directions * middle_.size(), 0);
    is_rough_.assign(middle_.size(), false);
    if (directions > 0) {
      journal.warnings.push_back(
          fmt::format("the derivatives through {} are central differences of that unit alone, with "
                      "a relative step of {:.1g}{}",
                      layout_.package->label(), difference_step(layout_),
                      !layout_.is_exchange && layout_.description().model_exchange &&
                              layout_.description().model_exchange->directional
                          ? "; interface = \"model-exchange\" may use its own"
                          : ""));
    }
    return report(journal);
  }

  march::StepReport step(double limit, march::Journal& journal, Record* /*record*/) override {
    if (clock_.has_reached(limit)) return {.time = limit};
    const double end = clock_.step_end(limit);
    if (runs_.size() > 1) std::fill(runs_[0]->jumped.begin(), runs_[0]->jumped.end(), false);
    // In explicit exchange, nothing moves that the last `retune` has not set.
    const bool is_still = runs_.size() == 1 && tuning.ports.size() == 2 * inputs_.size() &&
                          std::ranges::all_of(slopes_, [](double slope) { return slope == 0; });
    for (std::size_t run = 0; run < active(); ++run) {
      if (runs_[run]->has_ended) continue;
      if (!is_still) find_inputs(run);
      runs_[run]->advance(end, slopes_);
    }
    clock_.move_to(runs_[0]->time);
    if (!is_still) set_inputs();
    const std::vector<march::Event>& events = runs_[0]->events;
    has_moving_events_ = !tuning.is_trial && std::ranges::any_of(runs_, [&](const auto& run) {
      return !std::ranges::equal(run->events, events,
                                 [&](const march::Event& a, const march::Event& b) {
                                   return std::abs(a.time - b.time) <= 1e-9 * step_;
                                 });
    });
    return report(journal);
  }

  void outputs(Sums values) override { runs_[0]->instance->get(layout_.all_outputs, values); }

  void output_tangents(Sums tangents) override {
    outputs(middle_);
    const double relative = difference_step(layout_);
    const std::size_t count = tuning.count();
    std::fill(is_rough_.begin(), is_rough_.end(), false);
    for (std::size_t j = 0; j < count; ++j) {
      runs_[1 + 2 * j]->instance->get(layout_.all_outputs, up_);
      runs_[2 + 2 * j]->instance->get(layout_.all_outputs, down_);
      for (std::size_t i = 0; i < middle_.size(); ++i) {
        tangents[i * count + j] = (up_[i] - down_[i]) / (2 * relative * tuning.sizes[j]);
        double& spread = spread_[i * count + j];
        spread = std::max(spread, std::abs(up_[i] - down_[i]));
        const double bend = std::abs(up_[i] + down_[i] - 2 * middle_[i]);
        if (bend > 0.1 * spread + 100 * relative * relative * std::abs(middle_[i]))
          is_rough_[i] = true;
      }
    }
  }

  bool on_moving_edge(std::size_t output) override { return is_rough_[output]; }

  // Without an adjoint there are no checkpoints, so only the last saved state is ever wanted.
  void save(Record& snapshot) override {
    for (const auto& run : runs_) run->save();
    snapshot.push(clock_.time());
  }
  void restore(Record& snapshot) override {
    clock_.move_to(snapshot.pop());
    for (const auto& run : runs_) {
      if (run->time != clock_.time() || run == runs_[0]) run->restore();
    }
  }

  void retune(march::Journal& journal, Record* /*record*/) override {
    set_inputs();
    if (!runs_[0]->events.empty()) report(journal);
  }
  bool has_jumped_within(std::size_t output) const override {
    return has_moving_events_ && runs_[0]->jumped[output];
  }

  void reverse_outputs(Numbers /*weights*/) override { refuse_adjoint(); }
  bool reverse_step(Record& /*record*/) override { refuse_adjoint(); }
  void reverse_start(Sums /*gradient*/) override { refuse_adjoint(); }
  void reverse_retune(Record& /*record*/, Sums /*by_ports*/) override { refuse_adjoint(); }
  void save_adjoint(Record& /*snapshot*/) override { refuse_adjoint(); }
  void restore_adjoint(Record& /*snapshot*/) override { refuse_adjoint(); }

  std::string method() const override {
    return fmt::format("FMI {} {}, steps of {:g}", layout_.description().version,
                       layout_.is_exchange ? "model exchange by CVODES" : "co-simulation", step_);
  }

 private:
  [[noreturn]] static void refuse_adjoint() {
    throw std::logic_error("a differenced unit has no adjoint");
  }

  std::size_t active() const { return tuning.is_trial ? 1 : runs_.size(); }

  // Of an entry of Setup::free, in one of the runs.
  double shift(std::size_t run, std::size_t entry) const {
    if (run == 0) return 0;
    const std::size_t j = (run - 1) / 2;
    return (run % 2 == 1 ? 1 : -1) * difference_step(layout_) * tuning.sizes[j] *
           tuning.change(j, entry);
  }

  void find_inputs(std::size_t run) {
    if (tuning.ports.size() < 2 * inputs_.size()) {
      std::ranges::copy(clock_.inputs(), inputs_.begin());
      std::ranges::copy(clock_.slopes(), slopes_.begin());
    }
    for (std::size_t k = 0; k < tuning.ports.size(); k += 2) {
      const std::size_t e = tuning.first_port() + k,
                        i = (setup_.free[e] - layout_.parameters.size()) / 2;
      slopes_[i] = tuning.ports[k + 1] + shift(run, e + 1);
      inputs_[i] = tuning.ports[k] + shift(run, e) + slopes_[i] * (clock_.time() - tuning.since);
    }
  }

  void set_inputs() {
    for (std::size_t run = 0; run < active() && !inputs_.empty(); ++run) {
      find_inputs(run);
      if (!runs_[run]->has_ended) runs_[run]->set_inputs(inputs_);
    }
  }

  march::StepReport report(march::Journal& journal) {
    Simulation& first = *runs_[0];
    std::ranges::move(first.events, std::back_inserter(journal.events));
    first.instance->pass_warnings(journal.warnings);
    for (const auto& run : runs_) run->events.clear();
    if (first.has_ended) journal.events.emplace_back(first.time, "the unit ends the run");
    if (first.has_ended && runs_.size() > 1) {
      journal.doubts.emplace_back(
          "the unit ends the run, and differences miss part of how the parameters move that end");
    }
    return {.time = first.time, .finished = first.has_ended};
  }

  const Layout& layout_;
  const march::Setup setup_;
  const double step_;
  march::detail::StepClock clock_;
  std::vector<std::unique_ptr<Simulation>> runs_;
  std::vector<double> inputs_, slopes_, middle_, up_, down_;
  std::vector<double> spread_;      // The largest difference so far, [output][direction].
  bool has_moving_events_ = false;  // In the last step.
  std::vector<bool> is_rough_;      // The three runs are far from lying on a line.
};

}  // namespace

double difference_step(const Layout& layout) { return layout.accuracy() > 1e-10 ? 1e-3 : 1e-4; }

std::unique_ptr<march::Stepper> make_stepper(const Layout& layout, const march::Setup& setup) {
  return std::make_unique<Stepper>(layout, setup);
}

}  // namespace saltus::fmi
