#include "ode/delay/past.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "ode/events/jump.hpp"
#include "ode/events/probe.hpp"

namespace saltus::ode {
namespace {

using window::fractions;
using window::Nodal;
using window::nodes;

Nodal divided_differences(Nodal c) {
  for (std::size_t order = 1; order < nodes; ++order) {
    for (std::size_t k = nodes - 1; k >= order; --k) {
      c[k] = (c[k] - c[k - 1]) / (fractions[k] - fractions[k - order]);
    }
  }
  return c;
}

Nodal transposed_differences(Nodal c) {
  for (std::size_t order = nodes - 1; order >= 1; --order) {
    for (std::size_t k = order; k < nodes; ++k) {
      c[k] /= fractions[k] - fractions[k - order];
      c[k - 1] -= c[k];
    }
  }
  return c;
}

std::size_t stretch_of(const double* slots) {
  return static_cast<std::size_t>(slots[window::stretch]);
}

}  // namespace

void prepare_delays(System& system, const Options& options) {
  if (system.delays.empty()) return;
  if (options.step) {
    const System::Delay& delay = system.delays[0];
    throw InputError(
        fmt::format("{}: {} needs steps that follow its past, and so error control; "
                    "replace the fixed step by max_step",
                    to_string(delay.where), delay.text));
  }
  std::vector<expr::Expr> values, moving = system.inputs;
  for (const System::State& state : system.states) moving.push_back(state.symbol);
  for (const System::Delay& delay : system.delays) {
    values.push_back(delay.value);
    for (std::size_t k = 0; k < nodes; ++k)
      moving.push_back(system.held[delay.first_held + k].symbol);
  }
  system.past = values;
  system.past_scales = expr::rounding_bounds(system.graph, values, moving);
  moving.push_back(system.time);
  const std::vector<expr::Expr> noise = expr::rounding_bounds(system.graph, values, moving);
  system.past_scales.insert(system.past_scales.end(), noise.begin(), noise.end());
  for (const System::Delay& delay : system.delays) {
    system.past.push_back(system.graph.sub(system.time, delay.lag));
    system.past_scales.push_back(delay.longest);
  }
}

Past::Past(Functions& functions, const march::Setup& setup)
    : functions_(functions),
      setup_(setup),
      tracks_(functions.system.delays.size()),
      values_(2 * size()),
      scales_(3 * size()),
      of_x_(size() > 0 ? functions.states : 0) {}

const double* Past::evaluate(const Point& at) {
  functions_.value(Map::past, at, values_.data());
  return values_.data();
}

void Past::sample(const State& state, std::size_t node, double* numbers) {
  const auto at = [&](std::size_t d, std::size_t column) -> double& {
    return numbers[(d * columns() + column) * nodes + node];
  };
  if (lanes_.blocks == 0) evaluate(point_of(state));
  for (std::size_t b = 0, width = lanes_.width; b < lanes_.blocks; ++b) {
    functions_.tangent(Map::past, point_of(state), direction_of(state, b), values_.data(),
                       changes_.data());
    for (std::size_t k = 0; k < size() * width; ++k) {
      at(k / width, 1 + b * width + k % width) = changes_[k];
    }
  }
  for (std::size_t d = 0; d < size(); ++d) at(d, 0) = values_[d];
}

void Past::weigh(const Point& at) {
  functions_.value(Map::past_scales, at, scales_.data());
  std::replace_if(
      scales_.data(), scales_.data() + 2 * size(), [](double x) { return !std::isfinite(x); }, 0);
}

// A difference of large terms is no more exact than they are. There is no nominal value, so the
// absolute tolerance gives way if all that is delayed is small.
double Past::tolerance(std::size_t d, double magnitude) const {
  const double rtol = functions_.options.rtol;
  return rtol * std::max(magnitude, 0.1 * scales_[d]) + 16 * epsilon * scales_[size() + d] +
         std::min(functions_.options.atol, 0.01 * rtol * peak_);
}

void Past::reset(Lanes lanes, bool recording) {
  lanes_ = lanes;
  peak_ = 0;
  doubted_ = false;
  for (Track& track : tracks_) track.reset(columns(), functions_.options.rtol);
  if (recording) adjoints_.assign(size(), {});
  changes_.resize(2 * size() * lanes.width);
  numbers_.resize(size() * columns() * nodes);
  shifts_.resize(lanes.count());
}

void Past::fill_bounds(double* q, std::size_t d) const {
  const Track& track = tracks_[d];
  double* const slots = q + slot(d);
  double* const truths =
      q + functions_.equations.first_relation + functions_.system.delays[d].first_relation;
  const std::size_t n = stretch_of(slots);
  slots[window::bounds + n % 2] = track.time_of(n);
  slots[window::bounds + 1 - n % 2] =
      n + 1 < track.stretches() ? track.time_of(n + 1) : window::never;
  truths[n % 2] = 1;
  truths[1 - n % 2] = 0;
}

void Past::fill(double* q, std::size_t d, std::size_t stretch, double moment, bool forward) const {
  double* const slots = q + slot(d);
  tracks_[d].open(stretch, moment, forward, slots);
  std::ranges::copy(divided_differences(tracks_[d].read(slots, 0)), slots);
  fill_bounds(q, d);
}

// A state with other lanes than the history is a probe.
void Past::fill_tangents(const double* q, std::size_t d, State& state) const {
  const Track& track = tracks_[d];
  const double* const slots = q + slot(d);
  const bool mixes = state.lanes != lanes_;
  const std::size_t width = state.lanes.width, n = stretch_of(slots);
  for (std::size_t lane = 0; lane < lanes_.count() && state.lanes.blocks > 0; ++lane) {
    double* const first = mixes ? state.q.block(0) : state.q.block(lane / width) + lane % width;
    const auto set = [&](std::size_t k, double tangent) {
      double& entry = first[(slot(d) + k) * width];
      entry = mixes ? (lane > 0 ? entry : 0) + lane_share(lane, lanes_) * tangent : tangent;
    };
    const Nodal coefficients = divided_differences(track.read(slots, 1 + lane));
    for (std::size_t k = 0; k < nodes; ++k) set(k, coefficients[k]);
    for (const std::size_t stretch : {n, n + 1}) {
      const std::size_t k = window::bounds + stretch % 2;
      set(k, std::abs(slots[k]) < window::never ? track.shifts_of(stretch)[lane] : 0);
    }
  }
}

bool Past::move(State& state, std::size_t d, double moment, bool forward, bool renewing) {
  double* const slots = state.q.values() + slot(d);
  std::array<double, window::slot_count> old;
  std::copy_n(slots, old.size(), old.begin());
  fill(state.q.values(), d, stretch_of(slots), moment, forward);
  if (renewing && !(slots[window::end] > old[window::end])) {
    std::ranges::copy(old, slots);
    slots[window::renewal] = slots[window::end];
    return false;
  }
  fill_tangents(state.q.values(), d, state);
  return true;
}

void Past::open(const State& state) {
  if (size() == 0) return;
  evaluate(point_of(state));
  seen_ = values_;
}

void Past::follow(State& state) {
  if (size() == 0 || tracks_[0].pieces() == 0) return;
  double* const q = state.q.values();
  evaluate(point_of(state));
  for (std::size_t d = 0; d < size(); ++d) {
    const Track& track = tracks_[d];
    const double* const truths =
        q + functions_.equations.first_relation + functions_.system.delays[d].first_relation;
    const double moment = values_[size() + d];
    const bool leapt = std::abs(moment - std::exchange(seen_[size() + d], moment)) >
                       time_rounding(state.time(), moment);
    const std::size_t old = stretch_of(q + slot(d)), last = track.stretches() - 1;
    std::size_t n = old;
    if (leapt) {
      while (n < last && moment >= track.time_of(n + 1)) ++n;
      while (n > track.oldest_stretch() && moment < track.time_of(n)) --n;
    } else if (n < last && truths[1 - n % 2] != 0) {
      ++n;
    } else if (n > track.oldest_stretch() && truths[n % 2] == 0) {
      --n;
    }
    if (leapt || n != old) fill(q, d, n, moment, leapt || n > old);
  }
}

void Past::carry(const double* old_q, const double* q, State& state) const {
  for (std::size_t d = 0; d < size(); ++d) {
    const std::size_t from = slot(d) + window::stretch, to = slot(d) + window::slot_count;
    if (!std::equal(q + from, q + to, old_q + from)) fill_tangents(q, d, state);
  }
}

bool Past::differs(std::size_t d) const {
  const double old = before_[d], now = values_[d];
  const double allowed = std::max(tolerance(d, std::max(std::abs(old), std::abs(now))),
                                  tracks_[d].piece(tracks_[d].pieces() - 1).tolerance);
  return std::isfinite(old) != std::isfinite(now) || std::abs(now - old) > 4 * allowed;
}

bool Past::jumps(const Jump& jump, const State& state) {
  if (size() == 0) return false;
  evaluate({jump.time, jump.before.data(), jump.before.data() + functions_.states});
  before_ = values_;
  evaluate(point_of(state));
  weigh(point_of(state));
  for (std::size_t d = 0; d < size(); ++d) {
    if (differs(d)) return true;
  }
  return false;
}

// The start has put each first value into the window.
void Past::begin(const State& state) {
  for (std::size_t d = 0; d < size(); ++d) {
    std::fill_n(numbers_.data(), nodes, state.q[slot(d)]);
    for (std::size_t lane = 0; lane < lanes_.count(); ++lane) {
      const double tangent =
          state.q.block(lane / lanes_.width)[slot(d) * lanes_.width + lane % lanes_.width];
      std::fill_n(numbers_.data() + (1 + lane) * nodes, nodes, tangent);
    }
    tracks_[d].add_piece({.begin = -window::never, .end = state.time()}, numbers_.data());
    if (std::isfinite(numbers_[0])) note_size(std::abs(numbers_[0]));
  }
}

// Of several jumps at one instant, only their sum is seen later. False for all but the first.
bool Past::begin_stretch(std::size_t d, const Jump& jump, const State& state,
                         march::Journal& journal) {
  Track& track = tracks_[d];
  for (std::size_t lane = 0; lane < shifts_.size(); ++lane) {
    shifts_[lane] = jump.cause ? state.lag.block(lane / lanes_.width)[lane % lanes_.width] : 0;
  }
  const std::size_t last = track.stretches() - 1;
  if (track.time_of(last) != jump.time || stretch_of(state.q.values() + slot(d)) == last) {
    track.add_stretch(jump.time, shifts_);
    return true;
  }
  const auto same = [&](double a, double b) {
    return std::abs(a - b) <= 1e-6 * std::abs(a + b) + 1e-9 * (setup_.stop - setup_.start);
  };
  if (!std::equal(shifts_.begin(), shifts_.end(), track.shifts_of(last), same) &&
      !std::exchange(doubted_, true)) {
    const System::Delay& delay = functions_.system.delays[d];
    journal.doubts.push_back(fmt::format(
        "at time {:.10g}, two events at once change what '{}' ({}) delays, and the parameters "
        "would part them; the gradient moves them together",
        jump.time, delay.text, to_string(delay.where)));
  }
  return false;
}

void Past::note(const Jump& jump, State& state, march::Journal& journal, march::Record* record) {
  if (size() == 0) return;
  double count = jump.starts ? -1 : 0;
  if (jump.starts) {
    begin(state);
  } else if (!jump.ending && jumps(jump, state)) {
    sample(state, 0, numbers_.data());
    for (std::size_t d = 0; d < size(); ++d) {
      if (!differs(d)) continue;
      Track& track = tracks_[d];
      const bool moves = begin_stretch(d, jump, state, journal) && jump.cause;
      double* const numbers = numbers_.data() + d * columns() * nodes;
      for (std::size_t k = 0; k < columns() * nodes; ++k) numbers[k] = numbers[k - k % nodes];
      if (record != nullptr) {
        record->push(std::array{static_cast<double>(d), static_cast<double>(track.pieces()),
                                moves ? static_cast<double>(track.stretches() - 1) : 0});
      }
      ++count;
      track.add_piece({jump.time, 0, jump.time, tolerance(d, std::abs(numbers[0]))}, numbers);
      fill_bounds(state.q.values(), d);
      fill_tangents(state.q.values(), d, state);
    }
  }
  if (record != nullptr) record->push(count);
}

void Past::flush(const double* q, Costate& costate) {
  for (std::size_t d = 0; d < size(); ++d) {
    const double* const slots = q + slot(d);
    double* const sums = costate.q.data() + slot(d);
    for (const std::size_t stretch : {stretch_of(slots), stretch_of(slots) + 1}) {
      const double sum = std::exchange(sums[window::bounds + stretch % 2], 0);
      if (sum != 0) adjoints_[d].stretches[stretch] += sum;
    }
    Nodal weights;
    std::copy_n(sums, nodes, weights.begin());
    if (weights == Nodal{}) continue;
    std::fill_n(sums, nodes, 0.0);
    weights = transposed_differences(weights);
    for (std::size_t k = 0; k < nodes; ++k) {
      const double place = slots[window::places + k], later = std::floor(place / 2);
      const Nodal shares = lagrange_weights(place - 2 * later);
      Nodal& sum =
          adjoints_[d].pieces[static_cast<std::size_t>(slots[window::first_piece] + later)];
      for (std::size_t j = 0; j < nodes; ++j) sum[j] += weights[k] * shares[j];
    }
  }
}

Nodal Past::take_adjoint(std::size_t d, std::size_t piece) {
  const auto entry = adjoints_[d].pieces.extract(piece);
  return entry.empty() ? Nodal{} : entry.mapped();
}

void Past::reverse_note(march::Record& record, const State& state, Costate& costate) {
  if (size() == 0) return;
  flush(state.q.values(), costate);
  const auto total = [&](std::size_t d, std::size_t piece) {
    const Nodal sums = take_adjoint(d, piece);
    return std::reduce(sums.begin(), sums.end());
  };
  const auto count = static_cast<int>(record.pop());
  for (std::size_t d = 0; d < size() && count < 0; ++d) costate.q[slot(d)] = total(d, 0);
  if (count <= 0) return;
  std::ranges::fill(values_, 0.0);
  for (int k = 0; k < count; ++k) {
    const auto saved = record.pop_view(3);
    const auto d = static_cast<std::size_t>(saved[0]);
    values_[d] = total(d, static_cast<std::size_t>(saved[1]));
    if (saved[2] == 0) continue;
    const auto entry = adjoints_[d].stretches.extract(static_cast<std::size_t>(saved[2]));
    if (!entry.empty()) costate.lag += entry.mapped();
  }
  functions_.adjoint(Map::past, point_of(state), values_.data(), of_x_.data(), costate);
  for (std::size_t i = 0; i < of_x_.size(); ++i) costate.x[i] += of_x_[i];
  flush(state.q.values(), costate);
}

void Past::save(march::Record& snapshot) const {
  for (const Track& track : tracks_) track.save(snapshot);
  if (size() > 0) snapshot.push(peak_);
}

void Past::restore(march::Record& snapshot) {
  if (size() > 0) peak_ = snapshot.pop();
  for (std::size_t d = size(); d-- > 0;) tracks_[d].restore(snapshot);
}

}  // namespace saltus::ode
