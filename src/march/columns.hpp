#pragma once

#include "saltus/march/evaluator.hpp"

namespace saltus::march {

/// An output, or an array, at every row of a trace. Empty if the model has no such one.
std::vector<double> column_of(const Signature& model, const Trace& trace, const std::string& name);

}  // namespace saltus::march
