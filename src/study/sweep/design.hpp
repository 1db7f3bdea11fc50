// Which parameters each member of a sweep gets. Any member's follow from its number alone.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/node.hpp"

namespace saltus::study::sweep {

struct Factor {
  Node entry;                  ///< Its key is the parameter's name.
  std::vector<double> levels;  ///< Of a grid or a table, or those to draw from.
  double min = -HUGE_VAL;
  double max = HUGE_VAL;
  bool logarithmic = false;
  std::optional<double> mean;  ///< Of a normal distribution, which `min` and `max` cut off.
  double deviation = 0;

  /// The value with this share of the distribution below it.
  double at(double share) const;
};

struct Design {
  enum class Kind { grid, table, random, sobol };
  static constexpr std::size_t most_sobol_factors = 1800;

  Kind kind = Kind::sobol;
  std::vector<Factor> factors;
  std::size_t samples = 256;
  std::uint64_t seed = 1;
  /// Saltelli's scheme: a sample is two independent members A and B, and then for each factor A
  /// with that factor from B.
  bool indices = false;

  std::size_t group() const { return indices ? factors.size() + 2 : 1; }
  /// A double, since a grid may overflow.
  double members() const;
  /// Writes a row of values, one per factor, every `stride` numbers.
  void fill(std::size_t first, std::size_t count, double* values, std::size_t stride) const;
};

/// Numbers that pass for independent random ones, by SplitMix64's mixing.
inline std::uint64_t scramble(std::uint64_t seed, std::uint64_t index) {
  std::uint64_t bits = seed + (index + 1) * 0x9E3779B97F4A7C15;
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

}  // namespace saltus::study::sweep
