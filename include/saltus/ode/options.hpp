#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace saltus::ode {

enum class Scheme {
  automatic,       ///< Explicit while the model allows, Radau while it is stiff.
  dopri5,          ///< Explicit, order 5.
  dop853,          ///< Explicit, order 8.
  trbdf2,          ///< Stiff, order 2.
  radau5,          ///< Stiff, order 5.
  radau9,          ///< Stiff, order 9.
  implicit_euler,  ///< Stiff, order 1. Needs `step`.
  bdf,             ///< Stiff, orders 1 to 5, by SUNDIALS' CVODES. Excludes `step`.
};

/// The scheme's name in case files: "auto", "dopri5", ..., "implicit-euler", "bdf".
std::string_view to_string(Scheme scheme);
/// The reverse. Throws InputError, suggesting the nearest name.
Scheme parse_scheme(std::string_view name);

struct Options {
  Scheme scheme = Scheme::automatic;
  double rtol = 1e-8;
  double atol = 1e-10;         ///< Multiplied by each state's nominal value.
  std::optional<double> step;  ///< Fixed steps of this size, with no error control.
  std::optional<double> max_step;
  std::size_t max_steps = 20'000'000;  ///< Per run.
  bool interpret = false;              ///< Use the portable interpreter, not machine code.

  /// Throws InputError, naming the option.
  void validate() const;
};

}  // namespace saltus::ode
