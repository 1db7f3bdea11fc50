#include "ode/events/jump.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "ode/delay/past.hpp"

namespace saltus::ode {
namespace {

constexpr std::size_t widest = 8;

void add_motion(double* tangents, const std::vector<double>& rates, const double* shifts,
                std::size_t width, double sign) {
  for (std::size_t i = 0; i < rates.size(); ++i) {
    for (std::size_t lane = 0; lane < width; ++lane) {
      tangents[i * width + lane] += sign * rates[i] * shifts[lane];
    }
  }
}

double dot(std::span<const double> rates, const Array& weights) {
  return std::inner_product(rates.begin(), rates.end(), weights.begin(), 0.0);
}

Map map_of_pass(std::size_t at, std::size_t last, bool starts, bool projects) {
  if (starts && at == 0) return Map::start;
  return projects && at == last ? Map::projection : Map::update;
}

}  // namespace

Saltation::Saltation(Functions& functions, Past& past)
    : functions_(functions),
      past_(past),
      n_(functions.states),
      size_(functions.states + functions.slots),
      values_(std::max(size_, functions.equations[Map::guards].size())),
      changes_(values_.size() * widest),
      of_x_(n_) {}

void Saltation::forward(const Jump& jump, State& state) {
  const std::size_t width = state.lanes.width;
  for (std::size_t b = 0; jump.cause && b < state.lanes.blocks; ++b) {
    functions_.tangent(Map::guards, point(jump.time, jump.before.data()), direction_of(state, b),
                       values_.data(), changes_.data());
    for (std::size_t lane = 0; lane < width; ++lane) {
      state.clock.block(b)[lane] = -changes_[*jump.cause * width + lane] / jump.guard_rate;
    }
  }
  take_passes(jump, state, !jump.starts);
}

void Saltation::take_passes(const Jump& jump, State& state, bool with_past) {
  const std::size_t width = state.lanes.width, blocks = state.lanes.blocks;
  for (std::size_t b = 0; b < blocks && jump.cause; ++b) {
    add_motion(state.x.block(b), jump.rates_before, state.clock.block(b), width, 1);
  }
  const double* old_q = jump.before.data() + n_;
  for (std::size_t at = 0; at < jump.passes.size() && blocks > 0; at += size_) {
    const Point from = point(jump.time, jump.passes.data() + at);
    const Map map = map_of_pass(at, jump.passes.size() - size_, jump.starts, jump.projects);
    if (with_past) past_.carry(std::exchange(old_q, from.q), from.q, state);
    for (std::size_t b = 0; b < blocks; ++b) {
      functions_.tangent(map, from, direction_of(state, b), values_.data(), changes_.data());
      std::copy_n(changes_.data(), n_ * width, state.x.block(b));
      if (map == Map::projection) continue;
      std::copy_n(changes_.data() + n_ * width, (size_ - n_) * width, state.q.block(b));
    }
  }
  for (std::size_t b = 0; b < blocks && !jump.ending; ++b) {
    double* const shifts = state.clock.block(b);
    if (jump.cause) {
      add_motion(state.x.block(b), jump.rates_after, shifts, width, -1);
      std::copy_n(shifts, width, state.lag.block(b));
    }
    std::fill_n(shifts, width, 0.0);
  }
}

void Saltation::push(const Jump& jump, march::Record& record) const {
  record.push(jump.before);
  record.push(jump.passes);
  if (jump.cause) {
    record.push(jump.rates_before);
    record.push(jump.rates_after);
  }
  record.push(std::array{jump.time, static_cast<double>(jump.passes.size()),
                         jump.cause ? static_cast<double>(*jump.cause) : -1, jump.guard_rate,
                         jump.starts ? 1.0 : 0.0, jump.ending ? 1.0 : 0.0,
                         jump.projects ? 1.0 : 0.0});
}

void Saltation::reverse_pass(Map map, const Point& at, Costate& costate) {
  std::copy_n(costate.x.data(), n_, values_.data());
  if (map != Map::projection) {
    std::copy_n(costate.q.data(), size_ - n_, values_.data() + n_);
    std::fill(costate.q.begin(), costate.q.end(), 0.0);
  }
  functions_.adjoint(map, at, values_.data(), costate.x.data(), costate);
}

void Saltation::reverse(march::Record& record, State& state, Costate& costate) {
  const auto header = record.pop_view(7);
  const double time = header[0], cause = header[2], guard_rate = header[3];
  const bool moves = cause >= 0, starts = header[4] != 0, ends = header[5] != 0;
  const auto rates_after = record.pop_view(moves ? n_ : 0);
  const auto rates_before = record.pop_view(moves ? n_ : 0);
  const auto passes = record.pop_view(static_cast<std::size_t>(header[1]));
  const double* const before = record.pop_view(size_).data();

  if (!ends) costate.time = moves ? std::exchange(costate.lag, 0) - dot(rates_after, costate.x) : 0;
  for (std::size_t at = passes.size(); at > 0;) {
    at -= size_;
    const Point from = point(time, passes.data() + at);
    reverse_pass(map_of_pass(at, passes.size() - size_, starts, header[6] != 0), from, costate);
    if (!starts) past_.flush(from.q, costate);
  }
  if (moves) {
    std::fill(values_.begin(), values_.end(), 0.0);
    values_[static_cast<std::size_t>(cause)] =
        -(costate.time + dot(rates_before, costate.x)) / guard_rate;
    functions_.adjoint(Map::guards, point(time, before), values_.data(), of_x_.data(), costate);
    for (std::size_t i = 0; i < n_; ++i) costate.x[i] += of_x_[i];
    past_.flush(before + n_, costate);
  }
  std::copy_n(before, n_, state.x.values());
  std::copy_n(before + n_, size_ - n_, state.q.values());
}

}  // namespace saltus::ode
