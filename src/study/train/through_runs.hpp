#pragma once

#include "report/training/training.hpp"
#include "study/train/teachers.hpp"

namespace saltus::study::train {

/// Trains the case's networks on its objective, by the adjoint of the run. Writes their surrogates.
report::Training learn_through_runs(Lesson& lesson);

}  // namespace saltus::study::train
