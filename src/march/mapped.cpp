#include "march/mapped.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "march/tangent_cost.hpp"
#include "march/tracer.hpp"
#include "saltus/march/detail/step_clock.hpp"

namespace saltus::march {
namespace {

class MappedStepper final : public Stepper {
 public:
  MappedStepper(const Signature& signature, const MappedOptions& options, const Setup& setup)
      : options_(options),
        maps_(options.maps(setup)),
        clock_(options.steps, setup),
        n_(options.steps.states),
        free_(setup.free.size()),
        outputs_(signature.outputs.size()),
        point_(2 + signature.inputs.size() + signature.parameters.size() + n_),
        state_(std::span(point_).last(n_)),
        next_(n_),
        readings_(outputs_ + array_width(signature)),
        adjoint_(free_ + n_),
        pull_(adjoint_) {}

  StepReport start(std::span<const double> parameters, Sweep sweep, Journal& journal) override {
    std::ranges::copy(parameters, state_.begin() - std::ssize(parameters));
    std::ranges::fill(state_, 0.0);
    std::ranges::fill(adjoint_, 0.0);
    changes_.assign(sweep == Sweep::tangent ? free_ * (free_ + n_) : 0, 0);
    for (std::size_t j = 0; j < free_ && !changes_.empty(); ++j) changes_[j * (free_ + n_) + j] = 1;
    clock_.reset();
    return advance(StepMap::start, 0, clock_.time(), journal);
  }

  StepReport step(double limit, Journal& journal, Record* record) override {
    const double now = clock_.time(), full = options_.steps.step;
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
    moved_.resize(free_ * outputs_);
    maps_->tangent(StepMap::outputs, point(0), changes_, moved_);
    for (std::size_t j = 0; j < free_; ++j) {
      for (std::size_t i = 0; i < outputs_; ++i) tangents[i * free_ + j] = moved_[j * outputs_ + i];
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
    maps_->adjoint(StepMap::outputs, point(0), weights, pull_);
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

  std::string method() const override {
    return fmt::format("{} of {:g}", options_.method, options_.steps.step);
  }

 private:
  std::span<const double> point(double length) {
    point_[0] = clock_.time();
    point_[1] = length;
    std::ranges::copy(clock_.inputs(), point_.begin() + 2);
    return point_;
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
    if (!changes_.empty()) {
      moved_.resize(free_ * n_);
      maps_->tangent(map, point_, changes_, moved_);
      for (std::size_t j = 0; j < free_; ++j)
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
    maps_->adjoint(map, point(length), std::span(adjoint_).last(n_), pull_);
    for (std::size_t i = 0; i < pull_.size(); ++i)
      adjoint_[i] = pull_[i] + (i < free_ ? adjoint_[i] : 0);
  }

  const MappedOptions& options_;
  const std::unique_ptr<Maps> maps_;
  detail::StepClock clock_;
  const std::size_t n_, free_, outputs_;
  std::vector<double> point_;
  const std::span<double> state_;
  std::vector<double> next_, readings_, changes_, moved_, adjoint_, pull_;
  bool is_read_ = false;
};

class MappedModel final : public Model, public TangentCost {
 public:
  MappedModel(Signature signature, MappedOptions options)
      : signature_(std::move(signature)), options_(std::move(options)) {}

  const Signature& signature() const override { return signature_; }
  std::unique_ptr<Stepper> stepper(const Setup& setup) const override {
    return std::make_unique<MappedStepper>(signature_, options_, setup);
  }
  double accuracy() const override { return options_.accuracy; }
  std::size_t cheap_tangents() const override { return 3; }

 private:
  Signature signature_;
  MappedOptions options_;
};

}  // namespace

std::shared_ptr<const Model> mapped_model(Signature signature, MappedOptions options) {
  return std::make_shared<const MappedModel>(std::move(signature), std::move(options));
}

}  // namespace saltus::march
