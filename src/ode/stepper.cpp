// A switching ODE as a march::Stepper: each step integrates, and settles any event at its end.
#include "ode/stepper.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "march/instants.hpp"
#include "ode/adjoint_audit.hpp"
#include "ode/delay/recorder.hpp"
#include "ode/events/retiming.hpp"
#include "ode/loops.hpp"
#include "ode/poles.hpp"
#include "ode/step_control.hpp"
#include "ode/step_finder.hpp"
#include "ode/thresholds.hpp"

namespace saltus::ode {
namespace {

using march::Journal;
using march::Record;
using march::Sweep;

// A power of two, so that dividing by it again is exact.
double seed_for(double size) { return std::exp2(std::round(std::log2(size))); }

// What a step's record ends with.
struct Header {
  double start = 0;
  double step = 0;
  Scheme scheme = Scheme::automatic;
  bool jumped = false;
  bool lagged = false;
  bool cut_short = false;
  bool wary = false;

  void push(Record& record) const {
    const int flags = (jumped ? 1 : 0) | (lagged ? 2 : 0) | (cut_short ? 4 : 0) | (wary ? 8 : 0);
    record.push(std::array{start, step, static_cast<double>(scheme), static_cast<double>(flags)});
  }
  static Header pop(Record& record) {
    const auto saved = record.pop_view(4);
    const auto flag = [&](int bit) { return (static_cast<int>(saved[3]) & bit) != 0; };
    return {saved[0], saved[1], static_cast<Scheme>(static_cast<int>(saved[2])), flag(1), flag(2),
            flag(4),  flag(8)};
  }
};

class OdeStepper final : public march::Stepper,
                         public march::Instants,
                         public march::detail::Retunable,
                         public Linearised {
 public:
  OdeStepper(const Program& program, SlidingPrograms sliding, march::Setup setup)
      : Retunable(setup),
        setup_(std::move(setup)),
        plain_program_(program),
        sliding_programs_(std::move(sliding)),
        functions_(program),
        n_(functions_.states),
        guards_(functions_, setup_.start),
        past_(functions_, setup_),
        recorder_(functions_, setup_, past_),
        events_(functions_, setup_, guards_, past_,
                [this](std::span<const Surface> surfaces) { switch_program(surfaces); }),
        retiming_(functions_),
        integrator_(functions_, setup_),
        finder_(functions_, setup_, guards_, events_, integrator_),
        audit_(functions_, setup_),
        poles_(functions_, setup_),
        x_(n_),
        outputs_(program.system().outputs.size()) {}

  march::StepReport start(std::span<const double> parameters, Sweep sweep,
                          Journal& journal) override {
    sweep_ = sweep;
    switch_program({});
    seeds_.resize(tuning.count());
    std::ranges::transform(tuning.sizes, seeds_.begin(), seed_for);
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
    finder_.reset(sweep != Sweep::value);
    poles_.reset(sweep == Sweep::value);
    past_.reset(state_.lanes, recording);
    recorder_.reset();
    jumped_ = warned_of_loop_ = false;
    size_seen_ = 0;
    events_.retune(tuning);
    events_.start(state_, sweep != Sweep::value, journal, recording ? &start_record_ : nullptr);
    if (sweep != Sweep::value) doubt_thresholds(functions_, state_, changes_, journal);
    watch_loops(journal);
    renew_methods();
    integrator_.begin(state_);
    return {.time = setup_.start, .finished = events_.ended()};
  }

  march::StepReport step(double limit, Journal& journal, Record* record) override {
    renew_methods();
    const double due = events_.next_time();
    step_start_ = state_.time();
    const Arrival arrival = recorder_.needed() ? find_within_windows(limit, journal, record)
                                               : finder_.find(state_, limit, journal);
    step_ = arrival.step;
    poles_.scan(state_, step_, integrator_.method(), journal);
    jumped_ = arrival.firing || due <= arrival.time + time_rounding(arrival.time, setup_.start);

    const bool lagged = state_.lag[0] != 0, retimed = retiming_.needed() && sweep_ != Sweep::value;
    if (recorder_.needed() && step_ > 0) recorder_.enter(state_, arrival.time, journal);
    const Array* approach = step_ > 0 ? commit_step(retimed, lagged, record) : nullptr;
    // The tangents stay behind in a runaway that outruns the clock, and so must its rates.
    if (step_ == 0 && arrival.drift != 0) approach = &finder_.drift_rates();
    if (step_ == 0 && record != nullptr) record->push({state_.x.values(), n_});
    finder_.arrive(arrival, state_, journal);
    jumped_ = events_.wants_settling(state_, journal) || jumped_;
    if (jumped_) {
      x_before_.assign(state_.x.values(), state_.x.values() + n_);
      q_before_.assign(state_.q.values(), state_.q.values() + functions_.slots);
      if (before_event) announce_event();
      events_.settle(state_, arrival.firing, approach, journal, record);
      // An event on a point where the steps stop anyway counts as coming just before it.
      if (retimed && arrival.time != limit && !integrator_.on_grid(arrival.time)) state_.lag[0] = 1;
      integrator_.restart();
      finder_.pass_event();
    } else if (functions_.equations.assertions_vary) {
      events_.check_assertions(state_, journal);
    }
    if (size_seen_ < resolved_size) watch_size(journal);
    if (sweep_ != Sweep::tangent && state_.lanes.blocks > 0) stir_guide();
    if (record != nullptr && !guesses().empty()) record->push(guesses());
    if (jumped_ || functions_.equations.loops_vary) watch_loops(journal);
    if (record != nullptr) {
      Header{step_start_,
             step_,
             integrator_.scheme(),
             jumped_,
             lagged,
             jumped_ || arrival.time == limit,
             integrator_.wary_at(step_start_)}
          .push(*record);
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

  void output_rates(std::span<double> rates) override {
    functions_.value(Map::rates, point_of(state_), x_.data());
    functions_.along(Map::outputs, point_of(state_), x_.data(), outputs_.data(), rates.data());
  }

  void event_shifts(std::span<double> shifts) override {
    const std::size_t width = state_.lanes.width;
    for (std::size_t j = 0; j < seeds_.size(); ++j) {
      shifts[j] = state_.lag.block(j / width)[j % width] / seeds_[j];
    }
  }

  void save(Record& snapshot) override {
    for (const Carried* part : {&state_.clock, &state_.x, &state_.q, &state_.lag})
      snapshot.push(part->all());
    events_.save(snapshot);
    past_.save(snapshot);
    recorder_.save(snapshot);
    finder_.save(snapshot);
    integrator_.save(snapshot);
  }

  void restore(Record& snapshot) override {
    integrator_.restore(snapshot);
    finder_.restore(snapshot);
    recorder_.restore(snapshot);
    past_.restore(snapshot);
    events_.restore(snapshot);
    for (Carried* part : {&state_.lag, &state_.q, &state_.x, &state_.clock})
      snapshot.pop(part->all());
  }

  void reverse_outputs(std::span<const double> weights) override {
    functions_.adjoint(Map::outputs, point_of(state_), weights.data(), x_.data(), costate_);
    for (std::size_t i = 0; i < n_; ++i) costate_.x[i] += x_[i];
  }

  bool reverse_step(Record& record) override {
    const bool unguided = state_.lanes.blocks == 0 && !functions_.options.step;
    if (unguided && (finder_.wants_tangents() || !all_finite(costate_.x.data(), n_))) return false;
    renew_methods();
    const Header header = Header::pop(record);
    if (!guesses().empty()) record.pop(guesses());
    if (header.jumped) {
      events_.reverse(record, state_, costate_);
      audit_.pass_event();
    }
    state_.clock[0] = header.start;
    record.pop({state_.x.values(), n_});
    const bool fine = header.step == 0 || reverse_motion(header, unguided, record);
    if (recorder_.needed()) recorder_.reverse_aim(record, state_, costate_);
    return fine;
  }

  void reverse_start(std::span<double> gradient) override {
    spare_record_ = start_record_;
    events_.reverse(spare_record_, state_, costate_);
    for (std::size_t j = 0; j < gradient.size(); ++j) gradient[j] = costate_.q[slot_of_free(j)];
  }

  std::string method() const override { return integrator_.description(); }

  void retune(Journal& journal, Record* record) override {
    renew_methods();
    seed_free(tuning.first_port());
    events_.retune(tuning);
    events_.settle(state_, std::nullopt, nullptr, journal, record);
    integrator_.restart();
    finder_.pass_event();
    watch_loops(journal);
  }

  void reverse_retune(Record& record, std::span<double> by_ports) override {
    events_.reverse(record, state_, costate_);
    for (std::size_t k = 0; k < by_ports.size(); ++k) {
      by_ports[k] = std::exchange(costate_.q[slot_of_free(tuning.first_port() + k)], 0);
    }
  }

  void save_adjoint(Record& snapshot) override {
    snapshot.push({state_.x.values(), n_});
    snapshot.push({state_.q.values(), functions_.slots});
    snapshot.push(costate_.x);
    snapshot.push(costate_.q);
    snapshot.push(std::array{state_.time(), costate_.time, costate_.lag});
  }

  void restore_adjoint(Record& snapshot) override {
    for (double* number : {&costate_.lag, &costate_.time, &state_.clock[0]})
      *number = snapshot.pop();
    snapshot.pop(costate_.q);
    snapshot.pop(costate_.x);
    snapshot.pop({state_.q.values(), functions_.slots});
    snapshot.pop({state_.x.values(), n_});
  }

  void output_changes(Numbers of_states, Numbers of_inputs, Sums changes) override {
    const double still = 0;
    Array x(n_), q(functions_.slots);
    std::ranges::copy(of_states, x.begin());
    for (std::size_t i = 0; i < of_inputs.size(); ++i) q[slot_of_input(i)] = of_inputs[i];
    functions_.tangent(Map::outputs, point_of(state_), {1, &still, x.data(), q.data()},
                       outputs_.data(), changes.data());
  }

  void output_gradient(Numbers weights, Sums by_states, Sums by_inputs) override {
    Costate sums{.q = Array(functions_.slots)};
    functions_.adjoint(Map::outputs, point_of(state_), weights.data(), x_.data(), sums);
    std::copy_n(x_.begin(), by_states.size(), by_states.begin());
    for (std::size_t i = 0; i < by_inputs.size(); ++i) by_inputs[i] = sums.q[slot_of_input(i)];
  }

 private:
  // All parts hold on to the one Functions, so it is made anew in its place. The methods are tied
  // to the old program, and stay until the next step, for the sake of the last one's interpolant.
  void switch_program(std::span<const Surface> surfaces) {
    if (surfaces.empty() && !sliding_program_) return;
    retired_.push_back(
        std::exchange(sliding_program_, surfaces.empty() ? nullptr : sliding_programs_(surfaces)));
    Functions next(sliding_program_ ? *sliding_program_ : plain_program_);
    std::destroy_at(&functions_);
    std::construct_at(&functions_, std::move(next));
  }

  void renew_methods() {
    if (retired_.empty()) return;
    integrator_.renew();
    retiming_.forget_method();
    recorder_.forget_method();
    retired_.clear();
  }

  Arrival find_within_windows(double limit, Journal& journal, Record* record) {
    // Other methods start each step from the rates as they are.
    const Scheme scheme = integrator_.scheme();
    const bool reuses_rates = scheme == Scheme::dopri5 || scheme == Scheme::dop853 || n_ == 0 ||
                              functions_.options.scheme == Scheme::bdf;
    if (recorder_.aim(state_, record) && reuses_rates) integrator_.restart();
    for (double end = recorder_.bound(state_, limit);;) {
      const Arrival arrival = finder_.find(state_, end, journal);
      if (arrival.step == 0) return arrival;
      const std::optional<double> earlier = recorder_.review(
          state_, arrival.step, integrator_.method(), integrator_.scheme(), record != nullptr);
      if (!earlier) return arrival;
      end = *earlier;
    }
  }

  bool reverse_motion(const Header& header, bool unguided, Record& record) {
    const double step = header.step;
    Method& method = integrator_.method_for(header.scheme);
    if (recorder_.needed()) {
      recorder_.reverse_entry(record, point_of(state_), step, header.scheme, costate_);
    }
    if (unguided && (audit_.due(step, header.cut_short) || header.wary)) {
      return audit_.reverse(method, record, state_, step, costate_);
    }
    if (retiming_.needed()) {
      retiming_.reverse(record, state_, step, header.lagged, method, costate_);
    } else {
      method.reverse(record, point_of(state_), step, costate_);
    }
    return true;
  }

  std::size_t slot_of_free(std::size_t j) const {
    return functions_.equations.parameter_slots[setup_.free[j]];
  }

  std::size_t slot_of_input(std::size_t i) const {
    return slot_of_free(tuning.first_port() + 2 * i);
  }

  // An event that does not move leaves the lag alone, so that of the last one is cleared.
  void announce_event() {
    if (state_.lag[0] == 0) std::ranges::fill(state_.lag.all(), 0.0);
    before_event();
  }

  std::span<double> guesses() {
    return {state_.q.values() + functions_.equations.first_guess, functions_.system.guesses.size()};
  }

  // An adjoint sweep carries one mixed tangent if the steps must resolve more than the state.
  Lanes lanes_for(Sweep sweep) const {
    const std::size_t free = tuning.count();
    if (sweep == Sweep::tangent) {
      const std::size_t width = free == 1 ? 1 : free <= 4 ? 4 : expr::native_lanes();
      return {width, (free + width - 1) / width};
    }
    const bool hard = functions_.equations.rates_have_kinks || recorder_.needed();
    const bool careful = sweep == Sweep::careful_adjoint || (sweep == Sweep::adjoint && hard);
    return careful && !functions_.options.step ? Lanes{1, 1} : Lanes{};
  }

  void seed(std::span<const double> parameters) {
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      if (setup_.given[i]) state_.q[functions_.equations.parameter_slots[i]] = parameters[i];
    }
    seed_free(0);
  }

  void seed_free(std::size_t first) {
    const std::size_t width = state_.lanes.width;
    for (std::size_t e = first; e < setup_.free.size() && state_.lanes.blocks > 0; ++e) {
      const bool is_port = e >= tuning.first_port();
      if (sweep_ != Sweep::tangent) {
        const double size =
            is_port ? tuning.ports[e - tuning.first_port()] : seed_for(setup_.scale[e]);
        state_.q.block(0)[slot_of_free(e)] = size * irregular(e);
        continue;
      }
      for (std::size_t j = 0; j < seeds_.size(); ++j) {
        state_.q.block(j / width)[slot_of_free(e) * width + j % width] =
            seeds_[j] * tuning.change(j, e);
      }
    }
  }

  // Moves the state to the end of the method's last attempt. Returns what Events::settle takes as
  // the approach.
  const Array* commit_step(bool retimed, bool lagged, Record* record) {
    Method& method = integrator_.method();
    const Array* const approach =
        retimed && jumped_ ? &retiming_.approach(state_, step_, integrator_.scheme()) : nullptr;
    if (lagged && sweep_ == Sweep::tangent) retiming_.leave(state_, step_, method);
    if (record != nullptr) {
      method.record(*record);
      if (recorder_.needed()) recorder_.record(*record);
      record->push({state_.x.values(), n_});
    }
    method.accept(state_);
    if (retimed) std::fill(state_.lag.all().begin(), state_.lag.all().end(), 0.0);
    if (lagged) integrator_.restart();
    return approach;
  }

  // A fast mode that is exactly at rest would let explicit steps grow far past their stability. The
  // adjoint does not rest in it, and would be lost to rounding. So the guiding tangent is kept
  // astir.
  void stir_guide() {
    for (std::size_t i = 0; i < n_; ++i) {
      if (!functions_.equations.varying_states[i] || state_.x[i] == 0) continue;
      state_.x.block(0)[i] += 1e-3 * irregular(i) * functions_.tolerance.at(i, state_.x[i]);
    }
  }

  void watch_loops(Journal& journal) {
    const System::Loop* const open = follow_loops(functions_, state_, solutions_);
    if (open == nullptr || std::exchange(warned_of_loop_, true)) return;
    journal.warnings.push_back(describe_open_loop(*open, state_.time()));
  }

  void watch_size(Journal& journal) {
    for (std::size_t i = 0; i < n_; ++i) {
      size_seen_ = std::max(size_seen_, std::abs(state_.x[i]) / functions_.tolerance.absolute[i]);
    }
    const bool last = events_.ended() || state_.time() >= setup_.stop;
    if (!last || size_seen_ == 0 || size_seen_ >= resolved_size || functions_.options.step) return;
    journal.warnings.emplace_back(
        "no state grows much beyond the absolute tolerance, so the results have few correct "
        "digits; give the states nominal values, or lower atol");
  }

  std::pair<double, double> value_and_rate(const Point& at, std::size_t output) {
    changes_.resize(std::max(changes_.size(), outputs_.size()));
    functions_.value(Map::rates, at, x_.data());
    functions_.along(Map::outputs, at, x_.data(), outputs_.data(), changes_.data());
    return {outputs_[output], changes_[output]};
  }

  const march::Setup setup_;
  const Program& plain_program_;
  SlidingPrograms sliding_programs_;
  std::shared_ptr<const Program> sliding_program_;  // In use, unless it is null.
  std::vector<std::shared_ptr<const Program>> retired_;
  Functions functions_;
  const std::size_t n_;
  Guards guards_;
  Past past_;
  Recorder recorder_;
  Events events_;
  Retiming retiming_;
  Integrator integrator_;
  StepFinder finder_;
  AdjointAudit audit_;
  Poles poles_;
  std::vector<double> seeds_;  // Per direction: the size of its tangent.

  Sweep sweep_ = Sweep::value;
  State state_;
  Costate costate_;
  Record start_record_, spare_record_;
  double size_seen_ = 0;  // The largest state so far, in absolute tolerances.

  bool warned_of_loop_ = false;

  // Of the last step.
  double step_start_ = 0;
  double step_ = 0;
  bool jumped_ = false;
  Array x_before_;
  Array q_before_;

  Array x_;
  Array outputs_;
  Array changes_;
  Array solutions_;
};

}  // namespace

std::unique_ptr<march::Stepper> make_stepper(const Program& program, SlidingPrograms sliding,
                                             const march::Setup& setup) {
  return std::make_unique<OdeStepper>(program, std::move(sliding), setup);
}

}  // namespace saltus::ode
