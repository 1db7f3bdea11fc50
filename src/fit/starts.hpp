#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "fit/dense.hpp"
#include "saltus/march/problem.hpp"

namespace saltus::fit {

/// The problem's own start, then a Latin hypercube of `count - 1` more.
std::vector<Vector> draw_starts(const std::vector<march::FreeParameter>& free, std::size_t count,
                                std::uint64_t seed);

}  // namespace saltus::fit
