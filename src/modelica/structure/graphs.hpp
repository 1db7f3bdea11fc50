// Algorithms on the pattern of a system of equations. None of them recurses.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

namespace saltus::modelica::structure {

using Index = std::uint32_t;
constexpr Index none = std::numeric_limits<Index>::max();
using Lists = std::vector<std::vector<Index>>;

Lists transposed(const Lists& lists, std::size_t targets);

/// Pairs sources with targets along the edges.
class Matching {
 public:
  /// `edges` lists the targets of each source, and must outlast this.
  Matching(const Lists& edges, std::size_t targets);

  /// Pairs as many of these as it can, while every source that has a partner keeps having one.
  void extend(std::vector<Index> sources);
  void extend_all();
  /// Extends by the sources in rising order of their keys. A key of `none` leaves one out.
  void extend_by(std::span<const Index> keys);

  std::vector<Index> of_source;
  std::vector<Index> of_target;

 private:
  bool augment(Index root);

  const Lists& edges_;
  std::vector<Index> looked_;   // Per source, how many of its targets are known to be taken.
  std::vector<Index> visited_;  // Per target, the last phase that did.
  Index phase_ = 0;
};

/// More sources than the targets that they can reach.
struct Crowd {
  std::vector<Index> sources, targets;
};

/// What alternating paths reach from the unpaired sources of a maximum matching, in rising order.
Crowd find_crowd(const Lists& edges, std::span<const Index> of_source,
                 std::span<const Index> of_target);

/// Per equation, those that give its unknowns. `giver_of` has `none` for a known one.
Lists needs_of(Lists edges, std::span<const Index> giver_of);

/// Each component follows those that it needs.
Lists strong_components(const Lists& needs);

}  // namespace saltus::modelica::structure
