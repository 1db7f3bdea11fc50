// A case's controls and constraints together: what they make of its model, its fit and its result.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "fit/constraints/constraints.hpp"
#include "study/case.hpp"
#include "study/controls.hpp"
#include "study/derived_outputs.hpp"

namespace saltus::study {

struct Steering {
  std::optional<Controls> controls;
  std::vector<fit::Constraint> constraints;
  std::vector<DerivedOutput> outputs;  ///< Those of the constraints that the model lacks.

  std::shared_ptr<const march::Model> adapt(std::shared_ptr<const march::Model> model) const;
  /// Once [parameters] is read. Throws InputError.
  void complete(march::Problem& problem) const;
};

/// Null if the case has neither. The problem has the model as it was loaded, and its experiments.
std::shared_ptr<const Steering> read_steering(const Node& root, const march::Problem& problem);

/// In terms of the free parameters of `study.problem`.
fit::Constraints constraints_of(const Case& study);

/// Adds the curves at `result.values`, and judges the constraints unless a fit has.
void add_steering(const Case& study, const Control& control, report::Result& result);

}  // namespace saltus::study
