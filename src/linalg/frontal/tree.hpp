// What a frontal LU factorisation needs to know before it sees any number.
//
// Rows and columns are put in one order that keeps the factors sparse. A front is a run of places
// in that order, which are eliminated together in a dense matrix. That also has the later places
// which they touch, and passes what it leaves on those to its parent.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "linalg/lu.hpp"

namespace saltus::linalg {

struct FrontTree {
  static constexpr std::size_t widest = 32;

  struct Front {
    std::size_t first = 0;   ///< Its first own place.
    std::size_t width = 0;   ///< How many it owns.
    std::size_t height = 0;  ///< How many later ones it touches.
    std::size_t below = 0;   ///< Where its part of `below` and `in_parent` starts.
    std::vector<std::uint32_t> children;

    std::size_t side() const { return width + height; }
    std::size_t factor_size() const { return width * (side() + height); }
  };
  /// An entry of the pattern, and where it goes in its front.
  struct Source {
    std::uint32_t entry = 0, row = 0, column = 0;
  };

  std::vector<Entry> pattern;
  std::vector<std::uint32_t> order;      ///< The row at each place.
  std::vector<Front> fronts;             ///< Each directly follows its descendants.
  std::vector<std::uint32_t> below;      ///< The later places of each front, increasing.
  std::vector<std::uint32_t> in_parent;  ///< Their rows in the parent's front.
  std::vector<Source> sources;           ///< By front.
  std::vector<std::size_t> source_ends;  ///< Per front.
};

/// For a matrix with this pattern and a full diagonal. Null if it fills in so little that
/// `sparse_lu` is quicker.
std::shared_ptr<const FrontTree> plan_fronts(std::size_t size, std::span<const Entry> pattern);

}  // namespace saltus::linalg
