// What can be done with a case. Every front end calls these.
//
// Each throws InputError for a case that it cannot take. A numerical failure or a cancellation is
// the result's status, and the result then holds what was reached. None writes a file.
#pragma once

#include "report/result.hpp"
#include "saltus/base/control.hpp"
#include "study/case.hpp"

namespace saltus::study {

void require_objective(const Case& study);
void require_free(const Case& study);

report::Result run(const Case& study, const Control& control = {});

report::Result grad(const Case& study, march::Derivative mode = march::Derivative::cheapest,
                    const Control& control = {});

/// Minimises with the options in `study.fit`.
report::Result fit(const Case& study, const Control& control = {});

/// Compares derivatives three ways, and measures the error from the time steps.
report::Result check(const Case& study, const Control& control = {});

}  // namespace saltus::study
