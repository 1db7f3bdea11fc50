#include "fit/constraints/judge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "fit/uncertainty.hpp"

namespace saltus::fit {

double constraint_tolerance(const march::Model& model) {
  return std::clamp(100 * model.accuracy(), 1e-8, 1e-3);
}

std::vector<Standing> judge(const march::Problem& problem, const Constraints& constraints,
                            const std::vector<Course>& courses) {
  const march::Signature& signature = problem.model->signature();
  std::vector<Standing> standings;
  for (std::size_t k = 0; k < courses.size(); ++k) {
    const Constraint& constraint = constraints.list[k % constraints.list.size()];
    const Peak& worst = courses[k].peaks.front();
    const double allowed = constraint_tolerance(*problem.model) * courses[k].size;
    standings.push_back({.text = constraint.text,
                         .path = constraint.path,
                         .experiment = k / constraints.list.size(),
                         .left_output = output_index(signature, constraint.left),
                         .right_output = output_index(signature, constraint.right),
                         .time = worst.time,
                         .left = worst.left,
                         .right = worst.right,
                         .violation = std::max(0.0, worst.excess),
                         .met = worst.excess <= allowed,
                         .active = std::abs(worst.excess) <= allowed});
  }
  return standings;
}

std::vector<Standing> judge(const march::Problem& problem, const Constraints& constraints,
                            const Vector& values, const Control& control) {
  try {
    const auto courses = Probe(problem, constraints, control).survey(values);
    return judge(problem, constraints, courses.value_or(std::vector<Course>()));
  } catch (const Interrupted&) {
    return {};
  }
}

std::string list_violations(const march::Problem& problem, const std::vector<Standing>& standings) {
  std::vector<std::string> parts;
  for (const Standing& standing : standings) {
    if (standing.met) continue;
    parts.push_back(fmt::format(
        "'{}' fails by {:.3g} at {}{}", standing.text, standing.violation,
        standing.path ? fmt::format("time {:.6g}", standing.time) : "the end",
        problem.experiments.size() > 1 ? " of " + problem.experiments[standing.experiment].name
                                       : ""));
  }
  return list_names(parts);
}

}  // namespace saltus::fit
