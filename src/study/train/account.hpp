// Fills a training's result in.
#pragma once

#include "report/training/training.hpp"
#include "surrogate/training.hpp"

namespace saltus::study::train {

/// Its inputs and its shape.
void add_network(const surrogate::Surrogate& learnt, report::Training& result);
void add_courses(const std::vector<surrogate::Course>& courses, report::Training& result);
/// The outputs' errors, the calibration and the guard's false alarms. Warns of a poor fit.
void add_held_out(const surrogate::Surrogate& learnt, const surrogate::Samples& held_out,
                  report::Training& result, std::vector<std::string>& warnings);

/// With the errors of `truth` against `predicted`.
report::Training::Output compare(std::string name, std::string unit, std::vector<double> truth,
                                 std::vector<double> predicted);

}  // namespace saltus::study::train
