// The keys model.smoothing and fit.smoothing.
#pragma once

#include <string>
#include <vector>

#include "saltus/base/control.hpp"
#include "study/case.hpp"

namespace saltus::study {

/// Reads both keys into a complete case, and smooths its model if the first asks for that.
void read_smoothing(const Node& root, Smoothing smooth, Case& study);

/// Fits the smoothed models of `study.widths` in turn. Gives the case that starts where they end.
Case fit_smoothed(Case study, const Control& control);

/// The warnings of a smoothed model. `exact` lists the switches that are left.
std::vector<std::string> describe_smoothing(double width, std::size_t count,
                                            const std::vector<std::string>& exact);

}  // namespace saltus::study
