// Gives a trained surrogate its guard and its error bars. Samples are not normalised.
#pragma once

#include "surrogate/backprop.hpp"
#include "surrogate/surrogate.hpp"

namespace saltus::surrogate {

/// Sets the ranges, and ellipsoids around clusters of `learnt` that also hold nearly all of
/// `held_out`. Needs the inputs' scales.
void cover(Surrogate& surrogate, const Samples& learnt, const Samples& held_out,
           std::uint64_t seed);

/// The same around every one of the points of runs, with room for runs a little unlike them.
void cover_all(Surrogate& surrogate, const Samples& points, std::uint64_t seed);

/// Sets the outputs' errors and standard deviations, and the limit of the spread.
void calibrate(Surrogate& surrogate, const Samples& held_out);

/// The value with this share of the numbers at or below it.
double quantile(std::vector<double> numbers, double share);

}  // namespace saltus::surrogate
