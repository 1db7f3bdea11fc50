// A model given by one formula y(t, p), differentiated by the complex step.
#pragma once

#include <complex>
#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "saltus/fit/fit.hpp"

namespace saltus::fit::testing {

using Number = std::complex<double>;
using Numbers = std::vector<double>;
using Parameters = std::span<const Number>;
using Formula = std::function<Number(double t, Parameters p)>;

inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// Fits the formula to measurements. Its parameters are named a, b, c and so on.
march::Problem curve(Formula formula, const Numbers& start, Numbers time, Numbers value,
                     double accuracy = 1e-14);

/// Minimises the formula itself.
march::Problem scalar(const std::function<Number(Parameters)>& formula, const Numbers& start,
                      double accuracy = 1e-14);

/// `count` times from `first` on.
Numbers grid(std::size_t count, double first, double spacing);

/// Synthetic measurements, with seeded normal noise.
Numbers synthetic(const Formula& formula, const Numbers& truth, const Numbers& time,
                  double sigma = 0, std::uint64_t seed = 1);

inline Number magnitude(Number x) { return x.real() < 0 ? -x : x; }
inline Number squared(Number x) { return x * x; }

bool warns(const Summary& summary, const std::string& words);

/// Expects convergence to these values: relative to each, or absolute where it is 0.
void expect_minimum(const Summary& summary, const Numbers& values, double tolerance);

}  // namespace saltus::fit::testing
