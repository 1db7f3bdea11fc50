#include "ode/events/guards.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace saltus::ode {
namespace {

// One pass gives the rate, the tolerance (twice, lest one cancel by chance) and the rounding.
enum Lane : std::size_t { in_time, first_error, second_error, rounded, lane_count };

double finite_size(double value) { return std::isfinite(value) ? std::abs(value) : 0; }

}  // namespace

Guards::Guards(Functions& functions, double start)
    : functions_(functions),
      start_(start),
      first_relation_(functions.equations.first_relation),
      guards_(functions.system.relations.size()),
      rates_(functions.states),
      gaps_(2 * size()),
      changes_(2 * size() * lane_count),
      along_x_(functions.states * lane_count),
      along_q_(functions.slots * lane_count) {}

std::string Guards::describe(std::size_t i) const {
  const System::Relation& relation = functions_.system.relations[i];
  return fmt::format("'{}' ({})", relation.text, to_string(relation.where));
}

NumericalError Guards::zeno(std::size_t i, double time) const {
  return NumericalError{fmt::format(
      "at time {:.10g}, {} switches ever faster without end (Zeno behaviour); give the model a "
      "resting mode, or stop before then",
      time, describe(i))};
}

double Guards::rounding(std::size_t i) const {
  return 4 * epsilon *
         (finite_size(gaps_[size() + i]) + finite_size(changes_[i * lane_count + rounded]));
}

void Guards::reset() { std::fill(guards_.begin(), guards_.end(), Guard{}); }

const double* Guards::gaps(const Point& at) {
  if (!guards_.empty()) functions_.value(Map::guards, at, gaps_.data());
  return gaps_.data();
}

void Guards::differentiate(const Point& at) {
  functions_.value(Map::rates, at, rates_.data());
  for (std::size_t i = 0; i < functions_.states; ++i) {
    double* const lanes = along_x_.data() + i * lane_count;
    const double allowed = functions_.tolerance.at(i, at.x[i]);
    const double mixed = irregular(i);
    lanes[in_time] = rates_[i];
    lanes[first_error] = allowed * std::abs(mixed);
    lanes[second_error] = allowed * mixed * (i % 2 == 0 ? 1 : -0.7);
    lanes[rounded] = at.x[i] * mixed;
  }
  static constexpr std::array<double, lane_count> along_time = {1, 0, 0, 0};
  functions_.tangent(Map::guards, at,
                     {lane_count, along_time.data(), along_x_.data(), along_q_.data()},
                     gaps_.data(), changes_.data());
}

std::pair<double, double> Guards::gap_and_rate(const Point& at, std::size_t i) {
  differentiate(at);
  return {gaps_[i], changes_[i * lane_count + in_time]};
}

void Guards::survey(const Point& at) {
  if (guards_.empty()) return;
  differentiate(at);
  for (std::size_t i = 0; i < size(); ++i) {
    const double* const lanes = changes_.data() + i * lane_count;
    Guard& guard = guards_[i];
    guard.gap = gaps_[i];
    guard.rate = lanes[in_time];
    guard.noise = rounding(i);
    guard.tolerance = std::max(
        {finite_size(lanes[first_error]), finite_size(lanes[second_error]), 4 * guard.noise});
    // A concentration that decays to 0 must not fail its assertion by the integration's error.
    if (functions_.equations.asserted_relations[i]) guard.hysteresis = 2 * guard.tolerance;
    guard.band = guard.noise + finite_size(guard.rate) * time_rounding(at.time, start_);
  }
}

void Guards::save(march::Record& snapshot) const {
  for (const Guard& guard : guards_) {
    snapshot.push(std::array{guard.tolerance, guard.noise, guard.band, guard.slack,
                             guard.hysteresis, guard.peak, guard.pinned_at,
                             guard.redundant ? 1.0 : 0.0});
  }
}

void Guards::restore(march::Record& snapshot) {
  for (std::size_t i = size(); i-- > 0;) {
    const auto saved = snapshot.pop_view(8);
    guards_[i] = {.tolerance = saved[0],
                  .noise = saved[1],
                  .band = saved[2],
                  .slack = saved[3],
                  .hysteresis = saved[4],
                  .peak = saved[5],
                  .pinned_at = saved[6],
                  .redundant = saved[7] != 0};
  }
}

}  // namespace saltus::ode
