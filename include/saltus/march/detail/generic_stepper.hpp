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
#include "saltus/march/detail/step_clock.hpp"
#include "saltus/march/model.hpp"

namespace saltus::march::detail {

using Tangent = ad::Dual<double, 4>;
using Taped = ad::Var<double>;

/// The arguments of the user's functions on one number type.
template <class T>
struct Numbers {
  Numbers(const Signature& signature, std::size_t states)
      : parameters(signature.parameters.size()),
        state(states),
        next(states),
        outputs(signature.outputs.size()) {}

  std::vector<T> parameters, state, next, outputs;
};

template <class Physics>
class GenericStepper final : public Stepper {
 public:
  GenericStepper(const Physics& physics, const Signature& signature, const StepOptions& options,
                 const Setup& setup)
      : physics_(physics),
        options_(options),
        free_(setup.free),
        clock_(options, setup),
        plain_(signature, options.states),
        blocks_((free_.size() + lanes - 1) / lanes, {signature, options.states}),
        taped_(signature, options.states),
        state_adjoint_(options.states),
        free_adjoint_(free_.size()) {
    if (setup.inputs.size() != signature.inputs.size()) {
      throw InputError("model '" + signature.name + "' has " +
                       std::to_string(signature.inputs.size()) + " inputs, but " +
                       std::to_string(setup.inputs.size()) + " are given; give a table for each");
    }
  }

  StepReport start(std::span<const double> parameters, Sweep sweep, Journal& /*journal*/) override {
    tangents_ = sweep == Sweep::tangent && !free_.empty();
    clock_.reset();
    std::ranges::fill(state_adjoint_, 0.0);
    std::ranges::fill(free_adjoint_, 0.0);
    std::ranges::copy(parameters, plain_.parameters.begin());
    std::ranges::copy(parameters, taped_.parameters.begin());
    if (tangents_) {
      for (auto& block : blocks_) std::ranges::copy(parameters, block.parameters.begin());
      for (std::size_t j = 0; j < free_.size(); ++j) {
        blocks_[j / lanes].parameters[free_[j]].tangent(j % lanes) = 1;
      }
    }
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
    for (std::size_t j = 0; j < free_.size(); ++j) {
      Numbers<Tangent>& block = blocks_[j / lanes];
      if (j % lanes == 0) call_outputs(block);
      for (std::size_t i = 0; i < block.outputs.size(); ++i) {
        tangents[i * free_.size() + j] = block.outputs[i].tangent(j % lanes);
      }
    }
  }

  void save(Record& snapshot) override {
    for (std::size_t j = 0; tangents_ && j < free_.size(); ++j) {
      for (const Tangent& x : blocks_[j / lanes].state) snapshot.push(x.tangent(j % lanes));
    }
    snapshot.push(plain_.state);
    snapshot.push(clock_.time());
  }

  void restore(Record& snapshot) override {
    clock_.move_to(snapshot.pop());
    snapshot.pop(plain_.state);
    if (!tangents_) return;
    for (auto& block : blocks_) std::ranges::copy(plain_.state, block.state.begin());
    for (std::size_t j = free_.size(); j-- > 0;) {
      for (std::size_t i = options_.states; i-- > 0;) {
        blocks_[j / lanes].state[i].tangent(j % lanes) = snapshot.pop();
      }
    }
  }

  void reverse_outputs(std::span<const double> weights) override {
    begin_taping();
    call_outputs(taped_);
    pull_back(taped_.outputs, weights);
    for (std::size_t i = 0; i < options_.states; ++i) {
      state_adjoint_[i] += tape_.adjoint(taped_.state[i]);
    }
  }

  bool reverse_step(Record& record) override {
    const double dt = record.pop();
    clock_.move_to(record.pop());
    record.pop(plain_.state);
    if (dt == 0) return true;
    begin_taping();
    call_step(taped_, dt);
    pull_back(taped_.next, state_adjoint_);
    for (std::size_t i = 0; i < options_.states; ++i) {
      state_adjoint_[i] = tape_.adjoint(taped_.state[i]);
    }
    return true;
  }

  void reverse_start(std::span<double> gradient) override {
    begin_taping();
    call_start(taped_);
    pull_back(taped_.next, state_adjoint_);
    std::ranges::copy(free_adjoint_, gradient.begin());
  }

  std::string method() const override { return "own step of " + text(options_.step); }

 private:
  static constexpr std::size_t lanes = Tangent::lanes;

  template <class T>
  Moment<T> moment(const Numbers<T>& numbers, double dt) const {
    return {clock_.time(), dt, numbers.state, numbers.parameters, clock_.inputs(), clock_.slopes()};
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
    if (tangents_) {
      for (auto& block : blocks_) compute(block);
      std::ranges::transform(blocks_[0].next, plain_.next.begin(), &Tangent::value);
    } else {
      compute(plain_);
    }
    for (std::size_t i = 0; i < options_.states; ++i) {
      if (!std::isfinite(plain_.next[i])) refuse_state(i, function, time);
    }
    plain_.state.swap(plain_.next);
    if (!tangents_) return;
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

  void begin_taping() {
    tape_.clear();
    for (const std::size_t p : free_) taped_.parameters[p] = tape_.input(plain_.parameters[p]);
    for (std::size_t i = 0; i < options_.states; ++i) {
      taped_.state[i] = tape_.input(plain_.state[i]);
    }
  }

  void pull_back(std::span<const Taped> results, std::span<const double> weights) {
    tape_.reverse(results, weights);
    for (std::size_t j = 0; j < free_.size(); ++j) {
      free_adjoint_[j] += tape_.adjoint(taped_.parameters[free_[j]]);
    }
  }

  const Physics& physics_;
  const StepOptions& options_;
  std::vector<std::size_t> free_;
  StepClock clock_;
  Numbers<double> plain_;

  bool tangents_ = false;
  std::vector<Numbers<Tangent>> blocks_;  // Free parameter j is in block j / lanes.

  ad::Tape<double> tape_;
  Numbers<Taped> taped_;
  std::vector<double> state_adjoint_;
  std::vector<double> free_adjoint_;
};

}  // namespace saltus::march::detail
