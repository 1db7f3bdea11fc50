// Random numbers that are the same with every standard library, whose distributions differ.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <random>
#include <span>

namespace saltus::surrogate {

class Draws {
 public:
  /// Each use of a seed has a stream of its own.
  Draws(std::uint64_t seed, std::uint64_t use, std::uint64_t index = 0) {
    std::seed_seq words{seed, seed >> 32U, use, index};
    engine_.seed(words);
  }

  /// Between 0 and 1.
  double share() { return (static_cast<double>(engine_() >> 12U) + 0.5) * 0x1p-52; }
  std::size_t below(std::size_t count) { return engine_() % count; }
  double normal() {
    const double radius = std::sqrt(-2 * std::log(share()));
    return radius * std::cos(2 * std::numbers::pi * share());
  }
  void shuffle(std::span<std::uint32_t> items) {
    for (std::size_t k = items.size(); k > 1; --k) std::swap(items[k - 1], items[below(k)]);
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace saltus::surrogate
