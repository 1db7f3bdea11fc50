#include "ode/delay/recorder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "ode/motion.hpp"

namespace saltus::ode {
namespace {

using window::fractions;
using window::Nodal;
using window::nodes;

// From the last two Chebyshev coefficients, since one of them vanishes by symmetry.
double tail_of(const double* values) {
  double last = 0, previous = 0;
  for (std::size_t k = 1; k < nodes; ++k) {
    const double term =
        (k % 2 == 0 ? 1 : -1) * (k + 1 == nodes ? 0.5 : 1) * (values[k] - values[0]);
    last += term;
    previous += 2 * term * (1 - 2 * fractions[k]);
  }
  return (std::abs(last) + 0.02 * std::abs(previous)) / (nodes - 1);
}

// What is not a number is kept as it is, and fails the run only if it is read.
void raise_error(double& error, double miss, double allowed) {
  if (std::isfinite(miss) && miss > error * allowed) error = miss / allowed;
}

}  // namespace

Recorder::Recorder(Functions& functions, const march::Setup& setup, Past& past)
    : functions_(functions), setup_(setup), past_(past), readers_(past.size()) {
  if (!needed()) return;
  const System& system = functions.system;
  std::vector<expr::Expr> moving;
  moving.reserve(system.states.size());
  for (const System::State& state : system.states) moving.push_back(state.symbol);
  // An unused symbol in place of the time leaves only what the states move.
  const std::vector<Motion> by_states = find_motion(system.graph, system.initial, moving);
  moving.insert(moving.end(), system.inputs.begin(), system.inputs.end());
  const std::vector<Motion> motion = find_motion(system.graph, system.time, moving);
  for (std::size_t d = 0; d < readers_.size(); ++d) {
    uses_states_ |= by_states[system.delays[d].value.id] == Motion::general;
    all_steady_ &= readers_[d].steady = motion[system.delays[d].lag.id] == Motion::still;
  }
  last_.resize(2 * readers_.size());
  weights_.resize(nodes * last_.size());
  pull_.resize(functions.states);
  x_.resize(functions.states);
}

void Recorder::reset() {
  reach_ = lead_ = infinity;
  doubted_ = false;
  forget_method();
  // The last node's tangents are then CVODES', which stops iterating at the absolute tolerance.
  if (uses_states_ && functions_.options.scheme == Scheme::bdf)
    tangent_noise_ = std::ranges::min(functions_.tolerance.absolute);
  std::ranges::fill(pull_, 0.0);
  numbers_.resize(past_.size() * past_.columns() * nodes);
}

// An error that lasts no longer than this has no effect.
double Recorder::shortest(double time) const {
  const double share = std::min(1e-3 * functions_.options.rtol, 1e-11);
  return std::max(100 * time_rounding(time, setup_.start), share * (setup_.stop - setup_.start));
}

bool Recorder::aim(State& state, march::Record* record) {
  const std::size_t count = readers_.size();
  if (!all_steady_) {
    functions_.value(Map::rates, point_of(state), x_.data());
    functions_.along(Map::past, point_of(state), x_.data(), last_.data(), weights_.data());
  }
  const double* const moments = past_.evaluate(point_of(state)) + count;
  double touched = 0;
  bool moved = false;
  for (std::size_t d = 0; d < count; ++d) {
    Reader& reader = readers_[d];
    const double* const slots = state.q.values() + past_.slot(d);
    reader.moment = moments[d];
    reader.margin = 2 * time_rounding(std::abs(state.time()) + std::abs(moments[d]), setup_.start);
    if (!reader.steady) {
      reader.speed = weights_[count + d];
      const double length = slots[window::end] - slots[window::begin];
      reader.margin +=
          0.1 * functions_.options.rtol * std::min(length, 0.01 * (setup_.stop - setup_.start));
    }
    const bool forward = !(reader.speed < 0);
    const double ahead = reader.moment + (forward ? 2 : -2) * reader.margin;
    const bool inside = ahead >= slots[window::begin] && ahead < slots[window::end];
    if (!inside || (forward && ahead >= slots[window::renewal])) {
      if (record != nullptr) {
        record->push({slots, window::slot_count});
        record->push(static_cast<double>(d));
      }
      ++touched;
      moved |= past_.move(state, d, ahead, forward, inside);
    }
    set_range(state, d);
  }
  if (record != nullptr) record->push(touched);
  return moved;
}

// Where a window ends at a jump, the relations stop the step.
void Recorder::set_range(const State& state, std::size_t d) {
  Reader& reader = readers_[d];
  const Track& track = past_.track(d);
  const double* const slots = state.q.values() + past_.slot(d);
  const auto n = static_cast<std::size_t>(slots[window::stretch]);
  const double begin = slots[window::begin], end = slots[window::end];
  const bool at_jump = n + 1 < track.stretches() && end >= track.time_of(n + 1);
  reader.low = begin <= track.time_of(n) ? -infinity : std::min(begin, reader.moment);
  reader.high = at_jump ? infinity : std::max(end, reader.moment);
  reader.leads = false;
  if (at_jump || end < state.time()) return;
  const double length = slots[window::per_length] > 0 ? end - begin : 0;
  const double lead = std::max(std::min(0.1 * length, lead_), shortest(state.time()));
  reader.leads = lead > 2 * (state.time() - reader.moment);
  if (reader.leads) reader.high += lead;
}

double Recorder::bound(const State& state, double limit) {
  const double longest = functions_.options.max_step.value_or((setup_.stop - setup_.start) / 100);
  const double time = state.time(), room = limit - time;
  double edge = infinity;
  for (const Reader& reader : readers_) {
    const double way = (reader.speed < 0 ? reader.low : reader.high) - reader.moment;
    // A varying delay is to overshoot, so that `review` finds the place.
    const double wait = (reader.steady || reader.leads ? 1 : 1.05) * way / reader.speed;
    if (wait >= 0) edge = std::min(edge, std::max(wait, reader.margin));
  }
  if (edge > room - readers_[0].margin) edge = room;
  const double wish = std::max(std::min(reach_, longest), shortest(time));
  if (edge > 1.05 * wish) return time + std::min(wish, 0.5 * edge);
  return edge == room ? limit : time + edge;
}

Point Recorder::interpolated(const State& from, double step, double fraction, Method& method) {
  const double* x = fraction == 0 ? from.x.values() : method.end().values();
  if (fraction > 0 && fraction < 1) {
    method.interpolate(fraction, from.q.values(), x_.data());
    x = x_.data();
  }
  return {from.time() + fraction * step, x, from.q.values()};
}

std::optional<double> Recorder::find_exit(const State& from, double step, Method& method) {
  const auto outside = [&](double fraction, double margins) {
    const double* moment = past_.evaluate(interpolated(from, step, fraction, method));
    moment += readers_.size();
    return std::ranges::any_of(readers_, [&](const Reader& reader) {
      const double excess = std::max(*moment - reader.high, reader.low - *moment);
      ++moment;
      return !reader.steady && excess > margins * reader.margin + (reader.leads ? 0.1 * step : 0);
    });
  };
  for (std::size_t k = 1; k < nodes; ++k) {
    if (!outside(fractions[k], 1)) continue;
    double low = 0, high = fractions[k];
    while (high - low > 0.1 * time_rounding(from.time(), step) / step) {
      const double middle = 0.5 * (low + high);
      (outside(middle, 0.5) ? high : low) = middle;
    }
    const double end = std::max(from.time() + high * step, next_time_after(from.time()));
    return end < from.time() + step - time_rounding(end, step) ? std::optional(end) : std::nullopt;
  }
  return std::nullopt;
}

Method& Recorder::side_method(Scheme scheme, Lanes lanes) {
  if (!side_method_ || scheme != side_scheme_)
    side_method_ = make_method(scheme, functions_, lanes);
  side_scheme_ = scheme;
  return *side_method_;
}

bool Recorder::sample(const State& from, double step, Method& method, Scheme scheme,
                      bool recording) {
  const bool chained = uses_states_ && from.lanes.blocks > 0;
  const std::size_t n = functions_.states;
  side_ = from;
  side_record_.clear();
  const auto record_node = [&](std::size_t k) {
    if (recording && k > 0) side_record_.push({side_.x.values(), n});
  };
  if (chained) side_method(scheme, from.lanes).restart();
  for (std::size_t k = 0; k < nodes; ++k) {
    if (k + 1 == nodes) {
      record_node(k - 1);
      side_.x.all() = method.end().all();
    } else if (k > 0 && chained) {
      if (!side_method_->attempt(side_, (fractions[k] - fractions[k - 1]) * step).solved)
        return false;
      if (recording) side_method_->record(side_record_);
      record_node(k - 1);
      side_method_->accept(side_);
    } else if (k > 0) {
      record_node(k - 1);
      if (uses_states_) method.interpolate(fractions[k], from.q.values(), side_.x.values());
    }
    side_.clock[0] = from.time() + fractions[k] * step;
    past_.sample(side_, k, numbers_.data());
  }
  record_node(nodes - 1);
  return true;
}

double Recorder::allowed(std::size_t d, std::size_t c) const {
  const double tolerance = readers_[d].tolerance;
  if (c == 0) return tolerance;
  return std::max(tangent_noise_,
                  tangent_tolerance(tolerance, functions_.options.rtol, column(d, c)));
}

double Recorder::piece_error(const State& from, double step) {
  past_.weigh(point_of(side_));
  double error = 0;
  for (std::size_t d = 0; d < readers_.size(); ++d) {
    const auto [low, high] = std::minmax_element(column(d, 0), column(d, 0) + nodes);
    readers_[d].tolerance = past_.tolerance(d, std::max(-*low, *high)) +
                            0.2 * time_rounding(from.time(), 0) / step * (*high - *low);
    for (std::size_t c = 0; c < past_.columns(); ++c) {
      raise_error(error, tail_of(column(d, c)), allowed(d, c));
    }
  }
  return error;
}

double Recorder::lead_error(const State& from, double step, std::size_t d) const {
  const double* const slots = from.q.values() + past_.slot(d);
  const double moment = std::min(last_[readers_.size() + d], from.time() + step);
  if (!readers_[d].leads || moment <= from.time()) return 0;
  const Nodal guessed =
      lagrange_weights((moment - slots[window::begin]) * slots[window::per_length]);
  const Nodal found = lagrange_weights((moment - from.time()) / step);
  double error = 0;
  for (std::size_t c = 0; c < past_.columns(); ++c) {
    const double miss =
        weighted(guessed, past_.track(d).read(slots, c).data()) - weighted(found, column(d, c));
    raise_error(error, std::abs(miss), allowed(d, c));
  }
  return error;
}

std::optional<double> Recorder::review(const State& from, double step, Method& method,
                                       Scheme scheme, bool recording) {
  const double time = from.time(), least = shortest(time);
  if (!all_steady_) {
    if (const auto exit = find_exit(from, step, method)) return exit;
  }
  if (!sample(from, step, method, scheme, recording)) {
    if (step > least) return time + 0.3 * step;
    throw NumericalError(
        fmt::format("at time {:.10g}, no step is short enough to record the past for delay(); try "
                    "another scheme",
                    time));
  }
  step_ = step;
  const double error = piece_error(from, step);
  const double factor = std::clamp(0.8 * std::pow(error, -1.0 / (nodes - 1)), 0.1, 5.0);
  reach_ = factor >= 1 && reach_ < infinity ? std::max(reach_, factor * step) : factor * step;
  if (error > 1 && step > 2 * least) return time + std::max(reach_, least);

  if (std::ranges::none_of(readers_, &Reader::leads)) {
    lead_ *= 1.2;
    return std::nullopt;
  }
  std::copy_n(past_.evaluate(point_of(side_)), last_.size(), last_.begin());
  double miss = 0;
  for (std::size_t d = 0; d < readers_.size(); ++d)
    miss = std::max(miss, lead_error(from, step, d));
  if (miss <= 1 || step <= 2 * least) {
    lead_ = std::max(std::min(lead_, 10 * step), step * (miss < 0.3 ? 1.5 : 1));
    return std::nullopt;
  }
  lead_ = std::max(step * std::clamp(0.8 / std::sqrt(miss), 0.01, 0.7), least);
  return time + lead_;
}

// It lies between this piece and the last, or within a piece too short to be shortened.
bool Recorder::hides_jump(std::size_t d) const {
  const Track& track = past_.track(d);
  const double* const values = column(d, 0);
  double largest = std::abs(values[0] - track.column(track.pieces() - 1, 0)[nodes - 1]);
  const double felt = std::max(30 * readers_[d].tolerance, 1e-4 * past_.peak());
  if (largest > felt) return true;
  double total = 0;
  for (std::size_t k = 1; k < nodes; ++k) {
    total += std::abs(values[k] - values[k - 1]);
    largest = std::max(largest, std::abs(values[k] - values[k - 1]));
  }
  return largest > felt && largest > 0.99 * total && past_.peak() > 0;
}

void Recorder::enter(const State& from, double end, march::Journal& journal) {
  for (std::size_t d = 0; d < readers_.size(); ++d) {
    Track& track = past_.track(d);
    if (const double size = std::abs(column(d, 0)[nodes - 1]); std::isfinite(size)) {
      past_.note_size(size);
    }
    if (from.lanes.blocks > 0 && !doubted_ && hides_jump(d)) {
      doubted_ = true;
      const System::Delay& delay = functions_.system.delays[d];
      journal.doubts.push_back(fmt::format(
          "at time {:.10g}, what '{}' ({}) delays jumps without an event, so the gradient misses "
          "how the parameters move that jump; write it with if, sign() or mod(), outside noEvent()",
          from.time(), delay.text, to_string(delay.where)));
    }
    track.add_piece({from.time(), step_, end, readers_[d].tolerance}, column(d, 0));
    const double* const slots = from.q.values() + past_.slot(d);
    track.forget_before(std::min(from.time() - past_.longest(d), slots[window::begin]));
  }
}

void Recorder::record(march::Record& record) {
  record.push(side_record_.pop_view(side_record_.size()));
  for (std::size_t d = 0; d < readers_.size(); ++d) {
    record.push(static_cast<double>(past_.track(d).pieces() - 1));
  }
}

void Recorder::reverse_entry(march::Record& record, const Point& from, double step, Scheme scheme,
                             Costate& costate) {
  const std::size_t n = functions_.states, entries = last_.size();
  std::ranges::fill(weights_, 0.0);
  for (std::size_t d = readers_.size(); d-- > 0;) {
    const Nodal sums = past_.take_adjoint(d, static_cast<std::size_t>(record.pop()));
    for (std::size_t k = 0; k < nodes; ++k) weights_[k * entries + d] = sums[k];
  }
  const auto node = [&](std::size_t k) -> Point {
    return {from.time + fractions[k] * step, k == 0 ? from.x : record.pop_view(n).data(), from.q};
  };
  const auto pull = [&](std::size_t k, const Point& at) {
    functions_.adjoint(Map::past, at, weights_.data() + k * entries, x_.data(), costate);
    for (std::size_t i = 0; i < n; ++i) costate.x[i] += x_[i];
  };
  pull(nodes - 1, node(nodes - 1));
  pull_.swap(costate.x);
  for (std::size_t k = nodes - 1; k-- > 0;) {
    const Point at = node(k);
    if (uses_states_ && k + 2 < nodes) {
      side_method(scheme, side_.lanes)
          .reverse(record, at, (fractions[k + 1] - fractions[k]) * step, costate);
    }
    pull(k, at);
  }
  pull_.swap(costate.x);
}

void Recorder::reverse_aim(march::Record& record, State& state, Costate& costate) {
  for (std::size_t i = 0; i < pull_.size(); ++i) costate.x[i] += std::exchange(pull_[i], 0);
  past_.flush(state.q.values(), costate);
  for (auto left = static_cast<std::size_t>(record.pop()); left > 0; --left) {
    const auto d = static_cast<std::size_t>(record.pop());
    record.pop({state.q.values() + past_.slot(d), window::slot_count});
  }
}

void Recorder::save(march::Record& snapshot) const {
  if (needed()) snapshot.push(std::array{reach_, lead_});
}

void Recorder::restore(march::Record& snapshot) {
  if (!needed()) return;
  lead_ = snapshot.pop();
  reach_ = snapshot.pop();
}

}  // namespace saltus::ode
