#pragma once

#include "report/training/training.hpp"
#include "study/train/teachers.hpp"

namespace saltus::study::train {

/// Learns from a table, a real module, or both. Writes the surrogate.
report::Training learn_from_samples(Lesson& lesson);

}  // namespace saltus::study::train
