#include "fit/constraints/scan.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace saltus::fit {
namespace {

constexpr std::size_t most_peaks = 1000;

void keep_highest(std::vector<Peak>& peaks) {
  std::ranges::stable_sort(peaks, std::greater(), &Peak::excess);
  peaks.resize(std::min(peaks.size(), most_peaks));
}

}  // namespace

Scan::Scan(const march::Signature& signature, const std::vector<Constraint>& constraints,
           march::Stepper& stepper)
    : stepper_(stepper), outputs_(signature.outputs.size()) {
  for (const Constraint& constraint : constraints) {
    tracks_.push_back({&constraint, output_index(signature, constraint.left),
                       output_index(signature, constraint.right),
                       output_index(signature, constraint.gap)});
    has_path_ = has_path_ || constraint.path;
  }
}

Peak Scan::look(const Track& track, double time) const {
  const double excess = track.constraint->excess(outputs_[track.gap]);
  return {time, std::isnan(excess) ? HUGE_VAL : excess, outputs_[track.left],
          outputs_[track.right]};
}

// By golden sections, since a peak may be a kink.
Peak Scan::climb(const Track& track, double from, Peak best, double to) {
  for (int round = 0; round < 30; ++round) {
    const bool later = to - best.time > best.time - from;
    const double time = std::lerp(best.time, later ? to : from, 0.382);
    stepper_.interpolate(time, outputs_);
    if (const Peak trial = look(track, time); trial.excess > best.excess) {
      (later ? from : to) = best.time;
      best = trial;
    } else {
      (later ? to : from) = time;
    }
  }
  return best;
}

void Scan::pass(Track& track, const Peak& point) {
  Course& course = track.course;
  for (const double side : {point.left, point.right}) {
    if (std::isfinite(side)) course.size = std::max(course.size, std::abs(side));
  }
  if (track.constraint->path && track.rising && point.excess < track.last.excess) {
    course.peaks.push_back(track.last);
    if (course.peaks.size() > 2 * most_peaks) keep_highest(course.peaks);
  }
  if (point.excess != track.last.excess) track.rising = point.excess > track.last.excess;
  track.last = point;
}

void Scan::begin(double time) {
  time_ = time;
  stepper_.outputs(outputs_);
  for (Track& track : tracks_) {
    track.course = {};
    track.rising = true;
    pass(track, track.last = look(track, time));
  }
}

void Scan::add_step(const march::StepReport& step, std::optional<std::size_t> event,
                    double resolution) {
  const double from = std::exchange(time_, step.time);
  for (Track& track : tracks_) track.points.assign(1, track.last);
  const auto add = [&](double time) {
    if (!stepper_.interpolate(time, outputs_)) return;
    for (Track& track : tracks_) track.points.push_back(look(track, time));
  };
  if (has_path_ && step.time > from) {
    // The points beside the ends show a peak that lies between an end and its neighbour.
    const double count = std::max(8.0, std::ceil((step.time - from) / resolution));
    add(std::lerp(from, step.time, 1e-3 / count));
    for (int k = 1; k < count; ++k) add(std::lerp(from, step.time, k / count));
    add(std::lerp(from, step.time, 1 - 1e-3 / count));
    add(step.time);
  }
  for (Track& track : tracks_) {
    const std::vector<Peak>& points = track.points;
    for (std::size_t k = 1; k < points.size(); ++k) {
      Peak point = points[k];
      if (k + 1 == points.size()) {
        if (!step.jumped) break;
        point.jumped = point.before = true;
        point.event = event;
      } else if (track.constraint->path && point.excess > points[k - 1].excess &&
                 point.excess >= points[k + 1].excess) {
        point = climb(track, points[k - 1].time, point, points[k + 1].time);
      }
      pass(track, point);
    }
  }
  stepper_.outputs(outputs_);
  for (Track& track : tracks_) {
    Peak point = look(track, step.time);
    point.jumped = step.jumped;
    point.event = event;
    pass(track, point);
  }
}

std::vector<Course> Scan::finish() {
  std::vector<Course> courses;
  for (Track& track : tracks_) {
    if (track.rising || !track.constraint->path) track.course.peaks.push_back(track.last);
    keep_highest(track.course.peaks);
    courses.push_back(std::move(track.course));
  }
  return courses;
}

}  // namespace saltus::fit
