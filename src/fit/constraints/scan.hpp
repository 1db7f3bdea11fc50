// Finds the peaks of a constraint's excess, step by step, on the interpolant of a run.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "fit/constraints/probe.hpp"

namespace saltus::fit {

class Scan {
 public:
  Scan(const march::Signature& signature, const std::vector<Constraint>& constraints,
       march::Stepper& stepper);

  void begin(double time);
  /// `event` is the step's, if the run lists one.
  void add_step(const march::StepReport& step, std::optional<std::size_t> event, double resolution);
  /// One per constraint.
  std::vector<Course> finish();

 private:
  struct Track {
    const Constraint* constraint = nullptr;
    std::size_t left = 0, right = 0, gap = 0;
    Course course;
    Peak last;
    bool rising = true;
    std::vector<Peak> points;  ///< Of this step.
  };

  Peak look(const Track& track, double time) const;
  Peak climb(const Track& track, double from, Peak best, double to);
  static void pass(Track& track, const Peak& point);

  march::Stepper& stepper_;
  std::vector<Track> tracks_;
  bool has_path_ = false;
  Vector outputs_;
  double time_ = 0;
};

}  // namespace saltus::fit
