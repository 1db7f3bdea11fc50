// What the step sizes of single runs and of lanes have in common.
#pragma once

#include <bit>
#include <cstdint>

#include "ode/equations.hpp"
#include "ode/methods/explicit_table.hpp"

namespace saltus::ode {

constexpr double most_explicit_growth = 8;
/// In absolute tolerances. A run whose states all stay below it has few correct digits.
constexpr double resolved_size = 1e4;

/// base^exponent to a few per cent, from the bits alone. The next step waits for this number, and
/// std::pow would take a fifth of a small model's step.
inline double rough_power(double base, double exponent) {
  constexpr double one = 0x1p52 * (1023 - 0.043);
  const auto bits = static_cast<double>(std::bit_cast<std::int64_t>(base));
  return std::bit_cast<double>(static_cast<std::int64_t>(one + exponent * (bits - one)));
}

inline double explicit_safety(const ExplicitTable& table) {
  return table.error_order > 5 ? 0.65 : 0.8;
}

/// A state at rest would otherwise let one step pass over a forcing that comes later. Likewise, a
/// loop could lose the branch of its solution.
inline double largest_step(const System& system, const Equations& equations, const Options& options,
                           double span) {
  const bool guessing = equations.loops_vary && !system.guesses.empty();
  return options.max_step.value_or(equations.rates_use_time || guessing ? span / 100 : span);
}

}  // namespace saltus::ode
