// The command `train`.
#pragma once

#include "report/training/training.hpp"
#include "saltus/base/control.hpp"
#include "study/model_kind.hpp"

namespace saltus::study::train {

/// Writes the surrogates and the results into `folder`, and goes on from an interrupted training
/// there. A cancellation is the result's status. Throws InputError and NumericalError.
report::Training run(const std::filesystem::path& file, const std::vector<std::string>& overrides,
                     const std::filesystem::path& folder, std::size_t threads,
                     const Supplied& supplied, const Control& control);

}  // namespace saltus::study::train
