#include "fmi/simulation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "fmi/integrator.hpp"

namespace saltus::fmi {
namespace {

// The inputs as the instance has them, and the saved copy of what both interfaces keep.
class Common : public Simulation {
 public:
  Common(const Layout& layout, const march::Setup& setup, Numbers parameters, Numbers inputs)
      : layout_(layout), inputs_(inputs.begin(), inputs.end()), moved_(inputs_) {
    instance = layout.begin(setup, parameters, inputs);
    time = setup.start;
  }

  void save() override {
    instance->save();
    saved_time_ = time;
    saved_inputs_ = inputs_;
  }

  void restore() override {
    instance->restore();
    time = saved_time_;
    inputs_ = saved_inputs_;
    has_ended = false;
    events.clear();
  }

 protected:
  void write_inputs() {
    instance->set(layout_.continuous_inputs, inputs_);
    instance->set(layout_.discrete_inputs, inputs_);
  }

  void move_inputs(Numbers slopes, double elapsed) {
    for (std::size_t i = 0; i < slopes.size(); ++i) moved_[i] = inputs_[i] + slopes[i] * elapsed;
    instance->set(layout_.continuous_inputs, moved_);
  }

  void adopt_moved_inputs() {
    for (const Batch::OfType& inputs : layout_.continuous_inputs.types) {
      for (const std::size_t i : inputs.places) inputs_[i] = moved_[i];
    }
  }

  const Layout& layout_;
  std::vector<double> inputs_, moved_;

 private:
  double saved_time_ = 0;
  std::vector<double> saved_inputs_;
};

class CoSimulation final : public Common {
 public:
  using Common::Common;

  void set_inputs(Numbers inputs) override {
    for (std::size_t i = 0; i < inputs.size(); ++i)
      is_stale_ |= std::exchange(inputs_[i], inputs[i]) != inputs[i];
    if (std::exchange(is_stale_, false)) write_inputs();
  }

  // A unit that holds its inputs gets those of the step's middle, which is exact to second order.
  void advance(double end, Numbers slopes) override {
    const bool has_slopes = std::ranges::any_of(slopes, [](double slope) { return slope != 0; });
    if (layout_.interface.takes_slopes && (has_slopes || had_slopes_) &&
        !layout_.continuous_inputs.types.empty()) {
      had_slopes_ = true;
      const Batch::OfType& inputs = layout_.continuous_inputs.types[0];
      for (std::size_t k = 0; k < inputs.places.size(); ++k) moved_[k] = slopes[inputs.places[k]];
      instance->set_slopes(inputs.references, Numbers(moved_).first(inputs.places.size()));
    } else if (has_slopes) {
      move_inputs(slopes, (end - time) / 2);
    }
    is_stale_ = has_slopes;
    const News news = instance->step(time, end - time);
    has_ended = news.ends;
    time = news.ends ? std::clamp(news.time, time, end) : end;
  }

  // Not every unit counts its inputs among its state.
  void restore() override {
    Common::restore();
    is_stale_ = true;
  }

 private:
  bool is_stale_ = false;
  bool had_slopes_ = false;  // The unit may keep them.
};

class ModelExchange final : public Common {
 public:
  ModelExchange(const Layout& layout, const march::Setup& setup, Numbers parameters, Numbers inputs)
      : Common(layout, setup, parameters, inputs),
        span_(setup.stop - setup.start),
        states_(layout.description().state_count),
        slopes_(inputs.size()) {
    settle();
    std::vector<double> nominals(states_.size(), 1);
    if (!nominals.empty() && !has_ended) instance->get_nominals(nominals);
    integrator_.emplace(
        Integrator::Equations{.rates =
                                  [this](double at, Numbers states, Sums rates) {
                                    move_to(at, states);
                                    instance->get_rates(rates);
                                  },
                              .indicators =
                                  [this](double at, Numbers states, Sums values) {
                                    move_to(at, states);
                                    instance->get_indicators(values);
                                  },
                              .indicator_count = layout.description().indicator_count},
        nominals, *layout.options.rtol);
  }

  // The end of one line and the start of the next differ by rounding, which is no event.
  void set_inputs(Numbers inputs) override {
    const auto is_near = [](double a, double b) { return std::abs(a - b) <= 1e-14 * std::abs(a); };
    if (has_ended || std::ranges::equal(inputs, inputs_, is_near)) return;
    std::ranges::copy(inputs, inputs_.begin());
    const std::vector<bool> before = sides();
    instance->enter_event();
    write_inputs();
    settle();
    if (!has_ended && sides() != before) events.push_back({time, "state event"});
  }

  void advance(double end, Numbers slopes) override {
    needs_restart_ |= !std::ranges::equal(slopes, slopes_);
    std::ranges::copy(slopes, slopes_.begin());
    since_ = time;
    for (std::size_t steps = 0; time < end && !has_ended; ++steps) {
      if (steps == most_inner_steps) fail_too_many_steps(time);
      if (std::exchange(needs_restart_, false))
        integrator_->restart(time, (end - since_) / span_, states_);
      // A time event that only rounding puts after the end belongs to this step.
      const bool is_due = next_event_ <= end + 1e-14 * std::abs(end);
      const double limit = is_due ? std::max(next_event_, time) : end;
      const bool has_crossed = integrator_->step(limit, time, states_);
      move_to(time, states_);
      const News news = instance->complete_step();
      has_ended = news.ends;
      const bool is_timed = is_due && time >= limit;
      if (has_ended || !(has_crossed || is_timed || news.repeats)) continue;
      // An indicator that crosses back at once, as after a bounce, is no news.
      if (is_timed || (has_crossed && time - std::exchange(crossed_, time) > 1e-6 * (end - since_)))
        events.push_back({time, has_crossed ? "state event" : "time event"});
      has_crossed && !jumped.empty() ? pass_watched_event() : pass_event();
      if (next_event_ <= time) next_event_ = HUGE_VAL;
    }
    if (!has_ended) time = end;
    adopt_moved_inputs();
  }

  void save() override {
    Common::save();
    saved_states_ = states_;
    saved_event_ = next_event_;
  }

  void restore() override {
    Common::restore();
    states_ = saved_states_;
    next_event_ = saved_event_;
    crossed_ = -HUGE_VAL;
    needs_restart_ = true;
    move_to(since_ = time, states_);
  }

 private:
  void move_to(double at, Numbers states) {
    instance->move_to(at, states);
    move_inputs(slopes_, at - since_);
  }

  std::vector<bool> sides() {
    std::vector<double> indicators(layout_.description().indicator_count);
    if (!indicators.empty()) instance->get_indicators(indicators);
    std::vector<bool> above(indicators.size());
    for (std::size_t k = 0; k < above.size(); ++k) above[k] = indicators[k] > 0;
    return above;
  }

  void pass_event() {
    instance->enter_event();
    settle();
  }

  void pass_watched_event() {
    std::vector<double> before(jumped.size()), after(before);
    instance->get(layout_.all_outputs, before);
    pass_event();
    instance->get(layout_.all_outputs, after);
    for (std::size_t i = 0; i < jumped.size(); ++i) {
      if (std::abs(after[i] - before[i]) > 1e-6 * (std::abs(after[i]) + std::abs(before[i])) + 1e-9)
        jumped[i] = true;
    }
  }

  void settle() {
    const News news = settle_event(*instance);
    has_ended = news.ends;
    next_event_ = news.time;
    if (!states_.empty()) instance->get_states(states_);
    needs_restart_ = true;
  }

  const double span_;
  std::vector<double> states_, saved_states_, slopes_;
  double since_ = 0, next_event_ = HUGE_VAL, saved_event_ = 0, crossed_ = -HUGE_VAL;
  bool needs_restart_ = true;
  std::optional<Integrator> integrator_;
};

}  // namespace

void fail_too_many_steps(double time) {
  throw NumericalError(
      fmt::format("at time {:.10g}, the unit has taken {} steps and events within one time step; "
                  "it may chatter, or else shorten time.step",
                  time, most_inner_steps));
}

News settle_event(Instance& instance) {
  constexpr int most_rounds = 1000;
  for (int round = 0; round < most_rounds; ++round) {
    const News news = instance.update_event();
    if (news.repeats && !news.ends) continue;
    if (!news.ends) instance.leave_event();
    return news;
  }
  throw NumericalError(
      fmt::format("at time {:.10g}, an event of the unit does not settle in {} rounds; look for "
                  "switches that set each other off",
                  instance.now, most_rounds));
}

std::unique_ptr<Simulation> simulate(const Layout& layout, const march::Setup& setup,
                                     Numbers parameters, Numbers inputs) {
  if (layout.is_exchange) return std::make_unique<ModelExchange>(layout, setup, parameters, inputs);
  return std::make_unique<CoSimulation>(layout, setup, parameters, inputs);
}

}  // namespace saltus::fmi
