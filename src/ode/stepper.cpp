// A step of a switching ODE: integrate, stop at the first crossing, and settle the event there.
#include "ode/stepper.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "ode/adjoint_audit.hpp"
#include "ode/events/events.hpp"
#include "ode/events/hidden_jumps.hpp"
#include "ode/events/retiming.hpp"
#include "ode/events/scanner.hpp"
#include "ode/integrator.hpp"

namespace saltus::ode {
namespace {

using march::Journal;
using march::Record;
using march::Sweep;

class OdeStepper final : public march::Stepper {
 public:
  OdeStepper(const Program& program, march::Setup setup)
      : setup_(std::move(setup)),
        functions_(program),
        n_(functions_.states),
        guards_(functions_, setup_.start),
        events_(functions_, setup_, guards_),
        scanner_(functions_, guards_, events_.consequence(), setup_.start),
        retiming_(functions_),
        hidden_jumps_(functions_),
        integrator_(functions_, setup_),
        audit_(functions_, setup_),
        x_(n_),
        outputs_(program.system().outputs.size()) {
    // Powers of two, so that dividing by them again is exact.
    for (const double scale : setup_.scale)
      seeds_.push_back(std::exp2(std::round(std::log2(scale))));
  }

  march::StepReport start(std::span<const double> parameters, Sweep sweep,
                          Journal& journal) override {
    sweep_ = sweep;
    state_.reshape(n_, functions_.slots, lanes_for(sweep));
    state_.clock[0] = setup_.start;
    seed(parameters);
    const bool recording = sweep == Sweep::adjoint || sweep == Sweep::careful_adjoint;
    if (recording) {
      costate_.time = costate_.lag = 0;
      costate_.x.assign(n_, 0);
      costate_.q.assign(functions_.slots, 0);
      start_record_.clear();
      audit_.reset();
    }
    scanner_.reset();
    hidden_jumps_.reset();
    jumped_ = false;
    events_.start(state_, sweep != Sweep::value, journal, recording ? &start_record_ : nullptr);
    integrator_.begin(state_);
    return {.time = setup_.start, .finished = events_.ended()};
  }

  march::StepReport step(double limit, Journal& journal, Record* record) override {
    const double due = events_.next_time();
    const double time = state_.time();
    // An event within rounding of a measurement happens at the measurement.
    const bool early = due < limit - time_rounding(limit, setup_.start);
    const Arrival arrival =
        integrate(early ? std::max(due, next_after(time)) : limit, limit, journal);

    Method& method = integrator_.method();
    if (sweep_ != Sweep::value && hidden_jumps_.watching()) {
      hidden_jumps_.inspect(state_, step_, method, journal);
    }
    jumped_ = arrival.guard || due <= arrival.time + time_rounding(arrival.time, setup_.start);
    const bool lagged = state_.lag[0] != 0, retimed = retiming_.needed() && sweep_ != Sweep::value;
    const Array* const approach =
        retimed && jumped_ ? &retiming_.approach(state_, step_, integrator_.scheme()) : nullptr;
    if (lagged && sweep_ == Sweep::tangent) retiming_.leave(state_, step_, method);
    if (record != nullptr) {
      method.record(*record);
      record->push({state_.x.values(), n_});
    }
    method.accept(state_);
    step_start_ = time;
    state_.clock[0] = arrival.time;
    if (arrival.drift != 0) {
      for (std::size_t i = 0; i < n_; ++i) state_.x[i] += arrival.drift * guards_.rates()[i];
    }

    if (retimed) std::fill(state_.lag.all().begin(), state_.lag.all().end(), 0.0);
    if (lagged) integrator_.restart();
    if (jumped_) {
      x_before_.assign(state_.x.values(), state_.x.values() + n_);
      q_before_.assign(state_.q.values(), state_.q.values() + functions_.slots);
      events_.settle(state_, arrival.guard, approach, journal, record);
      // An event on a point where the steps stop anyway counts as coming just before it.
      if (retimed && arrival.time != limit && !integrator_.on_grid(arrival.time)) state_.lag[0] = 1;
      integrator_.restart();
    } else if (functions_.equations.assertions_vary) {
      events_.check_assertions(state_, journal);
    }
    if (record != nullptr) {
      record->push(std::array{time, step_, static_cast<double>(integrator_.scheme()),
                              jumped_ ? 1.0 : 0.0, lagged ? 1.0 : 0.0});
    }
    return {.time = arrival.time,
            .residual = integrator_.residual(),
            .jumped = jumped_,
            .finished = events_.ended()};
  }

  void outputs(std::span<double> values) override {
    functions_.value(Map::outputs, point_of(state_), values.data());
  }

  bool interpolate(double time, std::span<double> values) override {
    const double* const q = jumped_ ? q_before_.data() : state_.q.values();
    const double* x = jumped_ ? x_before_.data() : state_.x.values();
    if (time < state_.time()) {
      integrator_.method().interpolate((time - step_start_) / step_, q, x_.data());
      x = x_.data();
    }
    functions_.value(Map::outputs, {time, x, q}, values.data());
    return true;
  }

  bool on_moving_edge(std::size_t output) override {
    const Trigger::Edge& edge = events_.edge();
    if (!jumped_ || edge.before.empty() || events_.ended()) return false;
    const double time = state_.time();
    const auto before = value_and_rate({time, edge.before.data(), edge.before.data() + n_}, output);
    const auto after = value_and_rate({time, edge.after.data(), edge.after.data() + n_}, output);
    const auto differ = [](double a, double b) {
      return std::abs(a - b) > 1e-9 * (std::abs(a) + std::abs(b));
    };
    return differ(before.first, after.first) || differ(before.second, after.second);
  }

  void output_tangents(std::span<double> tangents) override {
    const std::size_t width = state_.lanes.width, free = seeds_.size();
    changes_.resize(outputs_.size() * width);
    for (std::size_t b = 0; b < state_.lanes.blocks; ++b) {
      functions_.tangent(Map::outputs, point_of(state_), direction_of(state_, b), outputs_.data(),
                         changes_.data());
      for (std::size_t j = b * width; j < std::min(free, (b + 1) * width); ++j) {
        const double per_seed = 1 / seeds_[j];
        for (std::size_t i = 0; i < outputs_.size(); ++i) {
          tangents[i * free + j] = changes_[i * width + j - b * width] * per_seed;
        }
      }
    }
  }

  void save(Record& snapshot) override {
    for (const Carried* part : {&state_.clock, &state_.x, &state_.q, &state_.lag})
      snapshot.push(part->all());
    events_.save(snapshot);
    scanner_.save(snapshot);
    integrator_.save(snapshot);
  }

  void restore(Record& snapshot) override {
    integrator_.restore(snapshot);
    scanner_.restore(snapshot);
    events_.restore(snapshot);
    for (Carried* part : {&state_.lag, &state_.q, &state_.x, &state_.clock})
      snapshot.pop(part->all());
  }

  void reverse_outputs(std::span<const double> weights) override {
    functions_.adjoint(Map::outputs, point_of(state_), weights.data(), x_.data(), costate_);
    for (std::size_t i = 0; i < n_; ++i) costate_.x[i] += x_[i];
  }

  bool reverse_step(Record& record) override {
    const auto header = record.pop_view(5);
    if (header[3] != 0) events_.reverse(record, state_, costate_);
    state_.clock[0] = header[0];
    record.pop({state_.x.values(), n_});
    const double step = header[1];
    Method& method = integrator_.method_for(static_cast<Scheme>(static_cast<int>(header[2])));
    if (state_.lanes.blocks == 0 && !functions_.options.step && audit_.due(step)) {
      return audit_.reverse(method, record, state_, step, costate_);
    }
    if (retiming_.needed()) {
      retiming_.reverse(record, state_, step, header[4] != 0, method, costate_);
    } else {
      method.reverse(record, point_of(state_), step, costate_);
    }
    return true;
  }

  void reverse_start(std::span<double> gradient) override {
    events_.reverse(start_record_, state_, costate_);
    for (std::size_t j = 0; j < gradient.size(); ++j) gradient[j] = costate_.q[slot_of_free(j)];
  }

  std::string method() const override { return integrator_.description(); }

 private:
  struct Arrival {
    double time = 0;
    std::optional<std::size_t> guard;  // That crosses there.
    double drift = 0;                  // From the step's end to `time`.
  };

  std::size_t slot_of_free(std::size_t j) const {
    return functions_.equations.parameter_slots[setup_.free[j]];
  }

  static double next_after(double time) {
    return std::max(std::nextafter(time, infinity), time + 1e-200);
  }

  // An adjoint sweep carries one mixed tangent if the steps must resolve more than the state.
  Lanes lanes_for(Sweep sweep) const {
    const std::size_t free = setup_.free.size();
    if (sweep == Sweep::tangent) {
      const std::size_t width = free == 1 ? 1 : free <= 4 ? 4 : expr::native_lanes();
      return {width, (free + width - 1) / width};
    }
    const bool careful = sweep == Sweep::careful_adjoint ||
                         (sweep == Sweep::adjoint && functions_.equations.rates_have_kinks);
    return careful && !functions_.options.step ? Lanes{1, 1} : Lanes{};
  }

  void seed(std::span<const double> parameters) {
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      if (setup_.given[i]) state_.q[functions_.equations.parameter_slots[i]] = parameters[i];
    }
    const std::size_t width = state_.lanes.width;
    for (std::size_t j = 0; j < seeds_.size() && state_.lanes.blocks > 0; ++j) {
      if (sweep_ == Sweep::tangent) {
        state_.q.block(j / width)[slot_of_free(j) * width + j % width] = seeds_[j];
      } else {
        state_.q.block(0)[slot_of_free(j)] = seeds_[j] * irregular(j);
      }
    }
  }

  // Leaves the step as the method's last attempt, and its length in `step_`.
  Arrival integrate(double target, double limit, Journal& journal) {
    while (true) {  // Each turn counts against max_steps.
      const double end = integrator_.find_step(state_, target, journal);
      step_ = end - state_.time();
      if (!scanner_.needed()) return {end};
      const auto crossing = scanner_.scan(state_, step_, integrator_.method(), journal);
      if (!crossing) return {end};
      if (const auto arrival = stop_at(*crossing, target, limit)) return *arrival;
    }
  }

  // The interpolant is less exact than a step, so the crossing is refined on real steps.
  std::optional<Arrival> stop_at(const Crossing& crossing, double target, double limit) {
    const bool fixed = functions_.options.step.has_value();
    const int most_refinements = fixed ? 30 : 4;
    const double start = state_.time(), whole = step_;
    if (fixed) target = std::min(target, start + whole);
    const auto allowed = [&](double time) {
      if (time >= limit - time_rounding(limit, setup_.start)) return limit;
      return std::max(std::min(time, target), next_after(start));
    };
    double end = allowed(start + crossing.offset), last_end = 0, last_gap = 0;
    for (int refinement = 0;; ++refinement) {
      step_ = end - start;
      if (!integrator_.retake(state_, step_)) return std::nullopt;
      if (!crossing.guard || guards_[*crossing.guard].hysteresis > 0) {
        return Arrival{end, crossing.guard};
      }
      const std::size_t guard = *crossing.guard;
      const auto [gap, rate] = guards_.gap_and_rate(
          {end, integrator_.method().end().values(), state_.q.values()}, guard);
      const double side = guards_.side(state_.q.values(), guard);
      // A coarse step does not move the guard at its true rate, so the secant takes over.
      const double slope = refinement > 0 ? (gap - last_gap) / (end - last_end) : rate;
      const double shift = -gap / (side * slope < 0 ? slope : rate);
      if (!(side * rate < 0 && std::abs(shift) < (fixed ? 1 : 0.1) * step_)) {
        return Arrival{end, guard};
      }
      const double better = allowed(end + shift);
      if (std::abs(shift) <= 1e-10 * whole + time_rounding(end, setup_.start) ||
          refinement == most_refinements) {
        return Arrival{better, guard, -gap / rate};
      }
      if (better == end) return Arrival{end};  // It crosses only after the target.
      last_end = std::exchange(end, better);
      last_gap = gap;
    }
  }

  std::pair<double, double> value_and_rate(const Point& at, std::size_t output) {
    const double one = 1;
    const Array still(functions_.slots);
    changes_.resize(std::max(changes_.size(), outputs_.size()));
    functions_.value(Map::rates, at, x_.data());
    functions_.tangent(Map::outputs, at, {1, &one, x_.data(), still.data()}, outputs_.data(),
                       changes_.data());
    return {outputs_[output], changes_[output]};
  }

  const march::Setup setup_;
  Functions functions_;
  const std::size_t n_;
  Guards guards_;
  Events events_;
  Scanner scanner_;
  Retiming retiming_;
  HiddenJumps hidden_jumps_;
  Integrator integrator_;
  AdjointAudit audit_;
  std::vector<double> seeds_;  // Per free parameter: the size of its tangent.

  Sweep sweep_ = Sweep::value;
  State state_;
  Costate costate_;
  Record start_record_;

  // Of the last step.
  double step_start_ = 0;
  double step_ = 0;
  bool jumped_ = false;
  Array x_before_;
  Array q_before_;

  Array x_;
  Array outputs_;
  Array changes_;
};

}  // namespace

std::unique_ptr<march::Stepper> make_stepper(const Program& program, const march::Setup& setup) {
  return std::make_unique<OdeStepper>(program, setup);
}

}  // namespace saltus::ode
