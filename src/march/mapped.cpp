#include "march/mapped.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "march/tangent_cost.hpp"
#include "march/tracer.hpp"
#include "saltus/march/detail/retunable.hpp"
#include "saltus/march/detail/step_clock.hpp"

namespace saltus::march {
namespace {

StepOptions steps_of(const MappedOptions& options, const Setup& setup) {
  StepOptions steps = options.steps;
  if (steps.step == 0) steps.step = usual_step(setup);
  return steps;
}

class MappedStepper final : public Stepper, public detail::Retunable {
 public:
  MappedStepper(const Signature& signature, const MappedOptions& options, const Setup& setup)
      : Retunable(setup),
        options_(options),
        steps_(steps_of(options, setup)),
        maps_(options.maps(setup)),
        clock_(steps_, setup),
        places_(setup.free),
        n_(options.steps.states),
        free_(setup.free.size()),
        inputs_(signature.inputs.size()),
        outputs_(signature.outputs.size()),
        point_(2 + inputs_ * (options.reads_slopes ? 2 : 1) + signature.parameters.size() + n_),
        state_(std::span(point_).last(n_)),
        parameters_(std::span(point_).first(point_.size() - n_).last(signature.parameters.size())),
        next_(n_),
        readings_(outputs_ + array_width(signature)),
        adjoint_(free_ + n_),
        pull_(adjoint_) {}

  StepReport start(std::span<const double> parameters, Sweep sweep, Journal& journal) override {
    std::ranges::copy(parameters, parameters_.begin());
    std::ranges::fill(state_, 0.0);
    std::ranges::fill(adjoint_, 0.0);
    directions_ = sweep == Sweep::tangent ? tuning.count() : 0;
    changes_.assign(directions_ * (free_ + n_), 0);
    clock_.reset();
    return advance(StepMap::start, 0, clock_.time(), journal);
  }

  StepReport step(double limit, Journal& journal, Record* record) override {
    const double now = clock_.time(), full = steps_.step;
    const bool moves = !clock_.has_reached(limit);
    double end = moves ? clock_.step_end(limit) : limit;
    if (options_.drifts) end = limit - now <= full * (1 + 1e-9) ? limit : now + full;
    const double length = !moves ? 0 : options_.drifts && end != limit ? full : end - now;
    if (record != nullptr) {
      record->push(state_);
      record->push(now);
      record->push(length);
    }
    return moves ? advance(StepMap::step, length, end, journal) : StepReport{.time = end};
  }

  void outputs(std::span<double> values) override { std::copy_n(read(), outputs_, values.begin()); }
  void arrays(std::span<double> values) override {
    std::copy_n(read() + outputs_, values.size(), values.begin());
  }

  void output_tangents(std::span<double> tangents) override {
    moved_.resize(directions_ * outputs_);
    maps_->tangent(StepMap::outputs, point(0), changes(), moved_);
    for (std::size_t j = 0; j < directions_; ++j) {
      for (std::size_t i = 0; i < outputs_; ++i)
        tangents[i * directions_ + j] = moved_[j * outputs_ + i];
    }
  }

  void save(Record& snapshot) override {
    snapshot.push(changes_);
    snapshot.push(state_);
    snapshot.push(clock_.time());
  }

  void restore(Record& snapshot) override {
    go_back(snapshot);
    snapshot.pop(changes_);
  }

  void reverse_outputs(std::span<const double> weights) override {
    pull_back(StepMap::outputs, 0, weights);
    for (std::size_t i = 0; i < pull_.size(); ++i) adjoint_[i] += pull_[i];
  }

  bool reverse_step(Record& record) override {
    const double length = record.pop();
    go_back(record);
    if (length > 0) reverse(StepMap::step, length);
    return true;
  }

  void reverse_start(std::span<double> gradient) override {
    reverse(StepMap::start, 0);
    std::copy_n(adjoint_.begin(), free_, gradient.begin());
  }

  void retune(Journal& /*journal*/, Record* /*record*/) override { is_read_ = false; }
  void reverse_retune(Record& /*record*/, std::span<double> by_ports) override {
    tuning.collect(std::span(adjoint_).first(free_), by_ports);
  }
  void save_adjoint(Record& snapshot) override {
    snapshot.push(adjoint_);
    save(snapshot);
  }
  void restore_adjoint(Record& snapshot) override {
    restore(snapshot);
    snapshot.pop(adjoint_);
  }

  std::string method() const override {
    return fmt::format("{} of {:g}", options_.method, steps_.step);
  }

 private:
  std::span<const double> point(double length) {
    point_[0] = clock_.time();
    point_[1] = length;
    std::ranges::copy(clock_.inputs(), point_.begin() + 2);
    if (options_.reads_slopes) std::ranges::copy(clock_.slopes(), point_.data() + 2 + inputs_);
    for (std::size_t k = 0; k < tuning.ports.size(); ++k) {
      const std::size_t place = places_[tuning.first_port() + k];
      if (place < parameters_.size()) parameters_[place] = tuning.ports[k];
    }
    for_input_ports([&](std::size_t entry, double elapsed) {
      const std::size_t i = (places_[entry] - parameters_.size()) / 2;
      const double* ramp = &tuning.ports[entry - tuning.first_port()];
      point_[2 + i] = ramp[0] + ramp[1] * elapsed;
      if (options_.reads_slopes) point_[2 + inputs_ + i] = ramp[1];
    });
    return point_;
  }

  // An input's slope is the entry after its value.
  template <class Visit>
  void for_input_ports(const Visit& visit) const {
    for (std::size_t e = tuning.first_port(); e < free_; ++e) {
      if (places_[e] >= parameters_.size()) visit(e++, clock_.time() - tuning.since);
    }
  }

  std::span<const double> changes() {
    for (std::size_t j = 0; j < directions_; ++j) {
      const std::span<double> row(changes_.data() + j * (free_ + n_), free_);
      tuning.write_change(j, row);
      for_input_ports([&](std::size_t e, double elapsed) { row[e] += row[e + 1] * elapsed; });
    }
    return changes_;
  }

  void pull_back(StepMap map, double length, std::span<const double> weights) {
    maps_->adjoint(map, point(length), weights, pull_);
    for_input_ports([&](std::size_t e, double elapsed) { pull_[e + 1] += pull_[e] * elapsed; });
  }

  const double* read() {
    if (!std::exchange(is_read_, true)) maps_->value(StepMap::outputs, point(0), readings_);
    return readings_.data();
  }

  StepReport advance(StepMap map, double length, double end, Journal& journal) {
    maps_->value(map, point(length), next_);
    StepReport report{.time = end};
    maps_->review(next_, report, journal);
    for (std::size_t i = 0; i < n_ && options_.requires_finite; ++i) {
      if (std::isfinite(next_[i])) continue;
      throw NumericalError(
          fmt::format("at time {:.10g}, '{}' is not finite; look for a division by zero, a root or "
                      "logarithm of a negative number, or a step that is too long",
                      end, options_.steps.state_names.at(i)));
    }
    if (!changes_.empty() && !tuning.is_trial) {
      moved_.resize(directions_ * n_);
      maps_->tangent(map, point_, changes(), moved_);
      for (std::size_t j = 0; j < directions_; ++j)
        std::copy_n(moved_.data() + j * n_, n_, changes_.data() + j * (free_ + n_) + free_);
    }
    std::ranges::copy(next_, state_.begin());
    clock_.move_to(report.time);
    is_read_ = false;
    return report;
  }

  void go_back(Record& record) {
    clock_.move_to(record.pop());
    record.pop(state_);
    is_read_ = false;
  }

  void reverse(StepMap map, double length) {
    pull_back(map, length, std::span(adjoint_).last(n_));
    for (std::size_t i = 0; i < pull_.size(); ++i)
      adjoint_[i] = pull_[i] + (i < free_ ? adjoint_[i] : 0);
  }

  const MappedOptions& options_;
  const StepOptions steps_;
  const std::unique_ptr<Maps> maps_;
  detail::StepClock clock_;
  const std::vector<std::size_t> places_;
  const std::size_t n_, free_, inputs_, outputs_;
  std::size_t directions_ = 0;
  std::vector<double> point_;
  const std::span<double> state_, parameters_;
  std::vector<double> next_, readings_, changes_, moved_, adjoint_, pull_;
  bool is_read_ = false;
};

class MappedModel final : public Model, public TangentCost, public detail::Couplable {
 public:
  MappedModel(Signature signature, MappedOptions options)
      : signature_(std::move(signature)), options_(std::move(options)) {}

  const Signature& signature() const override { return signature_; }
  std::unique_ptr<Stepper> stepper(const Setup& setup) const override {
    return std::make_unique<MappedStepper>(signature_, options_, setup);
  }
  double accuracy() const override { return options_.accuracy; }
  std::size_t cheap_tangents() const override { return 3; }

  Habits habits() const override { return {options_.steps.step, options_.steps.whole_steps}; }
  std::string refusal(std::size_t port) const override {
    return port < signature_.parameters.size() ? options_.parameter_refusal : "";
  }
  bool feeds_through(std::span<const std::size_t> ports,
                     std::span<const std::size_t> outputs) const override {
    return options_.feeds_through && options_.feeds_through(ports, outputs);
  }

 private:
  Signature signature_;
  MappedOptions options_;
};

}  // namespace

std::shared_ptr<const Model> mapped_model(Signature signature, MappedOptions options) {
  return std::make_shared<const MappedModel>(std::move(signature), std::move(options));
}

}  // namespace saltus::march
