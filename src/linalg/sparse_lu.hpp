#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "linalg/lu.hpp"

namespace saltus::linalg {

/// Rows and columns alike in the order of approximate minimum degree. Empty if `sparse_lu` would
/// spend fewer than `least_density` operations on each entry of its lower factor.
std::vector<std::uint32_t> fill_reducing_order(std::size_t size, std::span<const Entry> pattern,
                                               double least_density);

}  // namespace saltus::linalg
