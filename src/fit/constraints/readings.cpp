#include "fit/constraints/readings.hpp"

#include <algorithm>
#include <cmath>

#include "march/plan.hpp"

namespace saltus::fit {
namespace {

constexpr std::size_t fewest_first_readings = 20;
constexpr std::size_t most_readings = 5000;

}  // namespace

ReadingPlan::ReadingPlan(const march::Problem& problem, const Constraints& constraints,
                         const Vector& values)
    : constraints_(constraints) {
  std::vector<march::Cell> cells;
  for (std::size_t e = 0; e < problem.experiments.size(); ++e) {
    const march::Setup setup = march::make_plan(problem, e, cells).setup;
    spans_.emplace_back(Moment{setup.start}, constraints.stop.value_or(Moment{setup.stop}));
    const std::vector<Moment> knots = marks(e, values);
    for (std::size_t c = 0; c < constraints.list.size(); ++c) {
      if (!constraints.list[c].path || knots.size() == 1) {
        readings_.push_back({c, e});
      } else if (constraints.list[c].sense == Constraint::Sense::equal) {
        add_equality(c, e, knots.back());
      } else {
        const std::size_t parts = (fewest_first_readings - 1) / (knots.size() - 1) + 1;
        for (std::size_t k = 1; k < knots.size(); ++k) {
          for (std::size_t part = 1; part <= parts; ++part) {
            const double share = static_cast<double>(part) / static_cast<double>(parts);
            readings_.push_back({c, e, {between(knots[k - 1], knots[k], share)}});
          }
        }
      }
    }
  }
}

std::vector<Moment> ReadingPlan::marks(std::size_t experiment, const Vector& values) const {
  std::vector<Moment> all{spans_[experiment].first, spans_[experiment].second};
  for (const Grid& grid : constraints_.grids) {
    all.insert(all.end(), grid.knots.begin() + 1, grid.knots.end() - 1);
  }
  const auto time = [&](const Moment& moment) { return moment.at(values); };
  std::ranges::stable_sort(all, {}, time);
  all.erase(std::ranges::unique(all, {}, time).begin(), all.end());
  return all;
}

// More instants than the curves have values could not all be met, so this is collocation.
void ReadingPlan::add_equality(std::size_t constraint, std::size_t experiment, const Moment& stop) {
  const auto finest = std::ranges::max_element(constraints_.grids, {},
                                               [](const Grid& grid) { return grid.knots.size(); });
  if (finest == constraints_.grids.end()) {
    readings_.push_back({constraint, experiment, {stop}});
    return;
  }
  const std::vector<Moment>& knots = finest->knots;
  for (std::size_t k = finest->linear ? 0 : 1; k < knots.size(); ++k) {
    readings_.push_back({constraint,
                         experiment,
                         {finest->linear ? knots[k] : between(knots[k - 1], knots[k], 0.5)}});
  }
}

void ReadingPlan::drop_repeats(const Readings& here, const Readings& beside) {
  std::vector<Vector> basis;
  std::vector<Reading> kept;
  for (std::size_t i = 0; i < readings_.size(); ++i) {
    if (is_equality(readings_[i])) {
      Vector row(here.slopes.column(i).begin(), here.slopes.column(i).end());
      row.insert(row.end(), beside.slopes.column(i).begin(), beside.slopes.column(i).end());
      const double whole = norm(row);
      for (const Vector& other : basis) {
        const double part = dot(row, other);
        for (std::size_t j = 0; j < row.size(); ++j) row[j] -= part * other[j];
      }
      const double rest = norm(row);
      if (rest <= 1e-12 * whole) continue;
      for (double& entry : row) entry /= rest;
      basis.push_back(std::move(row));
    }
    kept.push_back(readings_[i]);
  }
  readings_ = std::move(kept);
}

void ReadingPlan::add_around(const Peak& peak, Reading reading, const Vector& values) {
  const std::vector<Moment> knots = marks(reading.experiment, values);
  const double first = knots.front().at(values), last = knots.back().at(values);
  const double near = 1e-12 * std::max(std::abs(first), std::abs(last));
  const auto moment_at = [&](double time) {
    const auto after = std::ranges::lower_bound(knots, std::min(time, last) - near, {},
                                                [&](const Moment& m) { return m.at(values); });
    const double until = after->at(values);
    if (after == knots.begin() || until <= time + near) return std::pair(*after, true);
    const double since = after[-1].at(values);
    return std::pair(between(after[-1], *after, (time - since) / (until - since)), false);
  };
  const auto [moment, on_knot] = moment_at(peak.time);
  const bool at_event = peak.event && !on_knot;
  reading.instant.before = peak.before;
  if (at_event) {
    reading.instant.event = peak.event;
  } else {
    // Any other jump is a row of a table, which stays where it is.
    reading.instant.time = peak.jumped && !on_knot ? Moment{peak.time} : moment;
  }

  double earlier = first, later = last;
  for (const Reading& other : readings_) {
    if (course_of(other) != course_of(reading)) continue;
    const bool same_side = other.instant.before == peak.before || !peak.jumped;
    if (at_event && other.instant.event == peak.event && same_side) return;
    if (at_event || !other.instant.time) continue;
    const double time = other.instant.time->at(values);
    if (std::abs(time - peak.time) <= near && same_side) return;
    if (time < peak.time) earlier = std::max(earlier, time);
    if (time > peak.time) later = std::min(later, time);
  }
  readings_.push_back(reading);
  if (peak.jumped || on_knot) return;
  // The next solve moves the peak, most often by little.
  for (const double neighbour : {earlier, later}) {
    reading.instant.time = moment_at(std::lerp(peak.time, neighbour, 0.4)).first;
    readings_.push_back(reading);
  }
}

bool ReadingPlan::refine(const std::vector<Course>& courses, const Vector& allowed,
                         const Vector& values) {
  const std::size_t before = readings_.size(), count = constraints_.list.size();
  for (std::size_t k = 0; k < courses.size(); ++k) {
    const Reading reading{k % count, k / count};
    if (!constraints_.list[k % count].path || is_equality(reading)) continue;
    const std::vector<Peak>& peaks = courses[k].peaks;
    if (peaks.front().excess <= allowed[k]) continue;
    // An optimum rests on no more peaks than it has parameters.
    for (std::size_t p = 0; p < std::min(peaks.size(), 2 * values.size() + 2); ++p) {
      if (peaks[p].excess <= 0.3 * allowed[k] || readings_.size() >= most_readings) break;
      add_around(peaks[p], reading, values);
    }
  }
  return readings_.size() > before;
}

}  // namespace saltus::fit
