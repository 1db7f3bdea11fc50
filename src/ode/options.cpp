#include "saltus/ode/options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <vector>

#include "base/suggest.hpp"
#include "saltus/base/error.hpp"

namespace saltus::ode {
namespace {

// In the order of Scheme.
constexpr std::array<std::string_view, 8> scheme_names = {
    "auto", "dopri5", "dop853", "trbdf2", "radau5", "radau9", "implicit-euler", "bdf"};

void require_positive(const char* name, std::optional<double> value) {
  if (!value || (*value > 0 && std::isfinite(*value))) return;
  throw InputError(fmt::format("{} is {}; make it positive and finite", name, *value));
}

}  // namespace

std::string_view to_string(Scheme scheme) { return scheme_names[static_cast<std::size_t>(scheme)]; }

Scheme parse_scheme(std::string_view name) {
  const auto* const found = std::find(scheme_names.begin(), scheme_names.end(), name);
  if (found != scheme_names.end()) return static_cast<Scheme>(found - scheme_names.begin());
  const std::vector<std::string> known(scheme_names.begin(), scheme_names.end());
  throw InputError(fmt::format("there is no scheme '{}'; {}", name, suggest_name(name, known)));
}

void Options::validate() const {
  if (!(rtol >= 0.999e-14 && rtol <= 0.1)) {
    throw InputError(fmt::format("rtol is {}; choose it between 1e-14 and 0.1", rtol));
  }
  require_positive("atol", atol);
  require_positive("step", step);
  require_positive("max_step", max_step);
  if (max_steps == 0) throw InputError("max_steps is 0; make it positive");
  if (scheme == Scheme::implicit_euler && !step) {
    throw InputError("the scheme implicit-euler takes fixed steps; set step, or choose trbdf2");
  }
  if (scheme == Scheme::bdf && step) {
    throw InputError("the scheme bdf chooses its own steps; remove step, or choose trbdf2");
  }
}

}  // namespace saltus::ode
