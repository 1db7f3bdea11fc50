// Whether constraints are met.
#pragma once

#include <string>
#include <vector>

#include "fit/constraints/probe.hpp"
#include "fit/constraints/standing.hpp"

namespace saltus::fit {

/// The share of its size by which a constraint may fail and still count as met.
double constraint_tolerance(const march::Model& model);

/// One per course of a survey, without multipliers.
std::vector<Standing> judge(const march::Problem& problem, const Constraints& constraints,
                            const std::vector<Course>& courses);

/// Runs the problem for that. Empty if it fails or is cancelled.
std::vector<Standing> judge(const march::Problem& problem, const Constraints& constraints,
                            const Vector& values, const Control& control);

/// Such as "'x <= 1' fails by 0.2 at time 3", for those that are not met.
std::string list_violations(const march::Problem& problem, const std::vector<Standing>& standings);

}  // namespace saltus::fit
