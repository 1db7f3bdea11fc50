// The Stepper behind step_model: one text of physics, run on three number types.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "saltus/ad/dual.hpp"
#include "saltus/ad/tape.hpp"
#include "saltus/march/detail/retunable.hpp"
#include "saltus/march/detail/step_clock.hpp"
#include "saltus/march/model.hpp"

namespace saltus::march::detail {

using Tangent = ad::Dual<double, 4>;
using Taped = ad::Var<double>;

/// The arguments of the user's functions on one number type.
template <class T>
struct Numbers {
  Numbers(const Signature& signature, std::size_t states)
      : parameters(signature.parameters.size() + 2 * signature.inputs.size()),
        inputs(signature.inputs.size()),
        slopes(inputs),
        state(states),
        next(states),
        outputs(signature.outputs.size()) {}

  std::vector<T> parameters;  ///< With room for inputs that are ports.
  std::vector<T> inputs, slopes, state, next, outputs;
};

/// One function on a tape. A coupling reverses the same step many times, so it is kept.
struct Recording {
  Recording(const Signature& signature, std::size_t states) : numbers(signature, states) {}

  ad::Tape<double> tape;
  Numbers<Taped> numbers;
  std::vector<double> point;  ///< Where it was made.
};

template <class Physics>
class GenericStepper final : public Stepper, public Retunable {
 public:
  GenericStepper(const Physics& physics, const Signature& signature, const StepOptions& options,
                 const Setup& setup)
      : Retunable(setup),
        physics_(physics),
        signature_(signature),
        options_(options),
        free_(setup.free),
        clock_(options, setup),
        plain_(signature, options.states),
        taped_step_(signature, options.states),
        taped_outputs_(signature, options.states),
        state_adjoint_(options.states),
        free_adjoint_(free_.size()) {
    if (setup.inputs.size() != signature.inputs.size()) {
      throw InputError("model '" + signature.name + "' has " +
                       std::to_string(signature.inputs.size()) + " inputs, but " +
                       std::to_string(setup.inputs.size()) + " are given; give a table for each");
    }
  }

  StepReport start(std::span<const double> parameters, Sweep sweep, Journal& /*journal*/) override {
    directions_ = sweep == Sweep::tangent ? tuning.count() : 0;
    // Other sweeps leave the blocks alone, so that nothing is allocated once warm.
    if (const std::size_t count = (directions_ + lanes - 1) / lanes;
        count > 0 && count != blocks_.size())
      blocks_.resize(count, {signature_, options_.states});
    clock_.reset();
    std::ranges::fill(state_adjoint_, 0.0);
    std::ranges::fill(free_adjoint_, 0.0);
    std::ranges::copy(parameters, plain_.parameters.begin());
    for (Recording* recording : {&taped_step_, &taped_outputs_}) {
      std::ranges::copy(parameters, recording->numbers.parameters.begin());
      recording->point.clear();
    }
    for (auto& block : blocks_) std::ranges::copy(parameters, block.parameters.begin());
    read_ports();
    seed(0);
    advance("start", clock_.time(), [&](auto& numbers) { call_start(numbers); });
    return {.time = clock_.time()};
  }

  StepReport step(double limit, Journal& /*journal*/, Record* record) override {
    // A limit within rounding of now is no step at all. The next step makes up the difference.
    const bool moves = !clock_.has_reached(limit);
    const double end = moves ? clock_.step_end(limit) : limit;
    const double dt = moves ? end - clock_.time() : 0;
    if (record != nullptr) {
      record->push(plain_.state);
      record->push(clock_.time());
      record->push(dt);
    }
    if (moves) {
      advance("step", end, [&](auto& numbers) { call_step(numbers, dt); });
      clock_.move_to(end);
    }
    return {.time = end};
  }

  void outputs(std::span<double> values) override {
    call_outputs(plain_);
    std::ranges::copy(plain_.outputs, values.begin());
  }

  void output_tangents(std::span<double> tangents) override {
    for (std::size_t j = 0; j < directions_; ++j) {
      Numbers<Tangent>& block = blocks_[j / lanes];
      if (j % lanes == 0) call_outputs(block);
      for (std::size_t i = 0; i < block.outputs.size(); ++i) {
        tangents[i * directions_ + j] = block.outputs[i].tangent(j % lanes);
      }
    }
  }

  void save(Record& snapshot) override {
    for (std::size_t j = 0; j < directions_; ++j) {
      for (const Tangent& x : blocks_[j / lanes].state) snapshot.push(x.tangent(j % lanes));
    }
    snapshot.push(plain_.state);
    snapshot.push(clock_.time());
  }

  void restore(Record& snapshot) override {
    go_back(snapshot);
    for (auto& block : blocks_) std::ranges::copy(plain_.state, block.state.begin());
    for (std::size_t j = directions_; j-- > 0;) {
      for (std::size_t i = options_.states; i-- > 0;) {
        blocks_[j / lanes].state[i].tangent(j % lanes) = snapshot.pop();
      }
    }
  }

  void reverse_outputs(std::span<const double> weights) override {
    auto& [tape, taped, point] = taped_outputs_;
    if (begin_taping(taped_outputs_, 0)) call_outputs(taped);
    pull_back(taped_outputs_, taped.outputs, weights);
    for (std::size_t i = 0; i < options_.states; ++i) {
      state_adjoint_[i] += tape.adjoint(taped.state[i]);
    }
  }

  bool reverse_step(Record& record) override {
    const double dt = record.pop();
    go_back(record);
    if (dt == 0) return true;
    auto& [tape, taped, point] = taped_step_;
    if (begin_taping(taped_step_, dt)) call_step(taped, dt);
    pull_back(taped_step_, taped.next, state_adjoint_);
    for (std::size_t i = 0; i < options_.states; ++i) {
      state_adjoint_[i] = tape.adjoint(taped.state[i]);
    }
    return true;
  }

  void reverse_start(std::span<double> gradient) override {
    if (begin_taping(taped_step_, 0)) call_start(taped_step_.numbers);
    pull_back(taped_step_, taped_step_.numbers.next, state_adjoint_);
    std::ranges::copy(free_adjoint_, gradient.begin());
  }

  void retune(Journal& /*journal*/, Record* /*record*/) override {
    read_ports();
    if (carries_tangents()) seed(tuning.first_port());
  }

  void reverse_retune(Record& /*record*/, std::span<double> by_ports) override {
    tuning.collect(free_adjoint_, by_ports);
    read_ports();
  }

  void save_adjoint(Record& snapshot) override {
    snapshot.push(state_adjoint_);
    snapshot.push(free_adjoint_);
    snapshot.push(plain_.state);
    snapshot.push(clock_.time());
  }

  void restore_adjoint(Record& snapshot) override {
    go_back(snapshot);
    snapshot.pop(free_adjoint_);
    snapshot.pop(state_adjoint_);
    read_ports();
  }

  std::string method() const override { return "own step of " + text(options_.step); }

 private:
  static constexpr std::size_t lanes = Tangent::lanes;

  bool carries_tangents() const { return directions_ > 0 && !tuning.is_trial; }

  void read_ports() {
    for (std::size_t k = 0; k < tuning.ports.size(); ++k) {
      plain_.parameters[free_[tuning.first_port() + k]] = tuning.ports[k];
    }
  }

  void seed(std::size_t first) {
    for (std::size_t e = first; e < free_.size(); ++e) {
      for (auto& block : blocks_) block.parameters[free_[e]] = plain_.parameters[free_[e]];
      for (std::size_t j = 0; j < directions_; ++j) {
        blocks_[j / lanes].parameters[free_[e]].tangent(j % lanes) = tuning.change(j, e);
      }
    }
  }

  void go_back(Record& record) {
    clock_.move_to(record.pop());
    record.pop(plain_.state);
  }

  template <class T>
  Moment<T> moment(Numbers<T>& numbers, double dt) const {
    const std::size_t count = signature_.parameters.size();
    std::ranges::copy(clock_.inputs(), numbers.inputs.begin());
    std::ranges::copy(clock_.slopes(), numbers.slopes.begin());
    for (const std::size_t place : std::span(free_).subspan(tuning.first_port())) {
      if (place < count || (place - count) % 2 != 0) continue;
      const std::size_t i = (place - count) / 2;
      numbers.slopes[i] = numbers.parameters[place + 1];
      numbers.inputs[i] =
          numbers.parameters[place] + numbers.slopes[i] * (clock_.time() - tuning.since);
    }
    return {clock_.time(),  dt,
            numbers.state,  std::span(numbers.parameters).first(count),
            numbers.inputs, numbers.slopes};
  }
  template <class T>
  static std::span<T> blank(std::vector<T>& entries) {
    std::ranges::fill(entries, T(std::numeric_limits<double>::quiet_NaN()));
    return entries;
  }

  template <class T>
  void call_start(Numbers<T>& numbers) const {
    Moment<T> now = moment(numbers, 0);
    now.state = {};
    physics_.start(now, blank(numbers.next));
  }
  template <class T>
  void call_step(Numbers<T>& numbers, double dt) const {
    physics_.step(moment(numbers, dt), blank(numbers.next));
  }
  template <class T>
  void call_outputs(Numbers<T>& numbers) const {
    physics_.outputs(moment(numbers, 0), blank(numbers.outputs));
  }

  /// Has `compute` fill `next`, and makes that the state at `time` if it is finite.
  template <class Compute>
  void advance(const char* function, double time, Compute compute) {
    if (carries_tangents()) {
      for (auto& block : blocks_) compute(block);
      std::ranges::transform(blocks_[0].next, plain_.next.begin(), &Tangent::value);
    } else {
      compute(plain_);
    }
    for (std::size_t i = 0; i < options_.states; ++i) {
      if (!std::isfinite(plain_.next[i])) refuse_state(i, function, time);
    }
    plain_.state.swap(plain_.next);
    if (!carries_tangents()) return;
    for (auto& block : blocks_) block.state.swap(block.next);
  }

  [[noreturn]] void refuse_state(std::size_t i, const std::string& function, double time) const {
    const std::string name =
        options_.state_names.empty() ? std::to_string(i) : "'" + options_.state_names[i] + "'";
    throw NumericalError(
        "at time " + text(time) + ", state " + name +
        (std::isnan(plain_.next[i])
             ? " is not a number: `" + function + "` left a function's domain, or did not write it"
             : " is infinite: `" + function + "` overflowed or divided by zero"));
  }

  /// False if the recording is of this point already.
  bool begin_taping(Recording& recording, double dt) {
    point_.assign({clock_.time(), dt, tuning.since});
    point_.insert(point_.end(), plain_.state.begin(), plain_.state.end());
    point_.insert(point_.end(), tuning.ports.begin(), tuning.ports.end());
    if (point_ == recording.point) return false;
    point_.swap(recording.point);
    auto& [tape, taped, point] = recording;
    tape.clear();
    for (const std::size_t p : free_) taped.parameters[p] = tape.input(plain_.parameters[p]);
    for (std::size_t i = 0; i < options_.states; ++i) taped.state[i] = tape.input(plain_.state[i]);
    return true;
  }

  void pull_back(Recording& recording, std::span<const Taped> results,
                 std::span<const double> weights) {
    recording.tape.reverse(results, weights);
    for (std::size_t j = 0; j < free_.size(); ++j) {
      free_adjoint_[j] += recording.tape.adjoint(recording.numbers.parameters[free_[j]]);
    }
  }

  const Physics& physics_;
  const Signature& signature_;
  const StepOptions& options_;
  std::vector<std::size_t> free_;
  StepClock clock_;
  Numbers<double> plain_;

  std::size_t directions_ = 0;
  std::vector<Numbers<Tangent>> blocks_;  // Direction j is in block j / lanes.

  Recording taped_step_, taped_outputs_;
  std::vector<double> point_;
  std::vector<double> state_adjoint_;
  std::vector<double> free_adjoint_;
};

}  // namespace saltus::march::detail
