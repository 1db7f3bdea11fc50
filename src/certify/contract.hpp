// Sweeps back through a tape's ranges.
#pragma once

#include "certify/ranges.hpp"

namespace saltus::certify {

/// HC4 (Benhamou et al., 1999): narrows `box` to where each result may be within its `allowed`.
/// False if it is nowhere. `ranges` is workspace.
bool contract(const Tape& tape, std::span<const Interval> allowed, Box& box, Ranges& ranges);

/// Encloses the gradient of a result that is smooth.
Box gradient(const Tape& tape, const Ranges& ranges, Place result, std::size_t variables);

}  // namespace saltus::certify
