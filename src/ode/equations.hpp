// A System specialised for one choice of given parameters, free parameters and input holds.
//
// Everything is a function of the time t, the states x, and the slots q: all the numbers that are
// constant between events. They are the parameters, held values, relations and input segments.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "ode/system.hpp"

namespace saltus::ode {

enum class Map : std::size_t {
  rates,      ///< dx/dt.
  start,      ///< The first x and q, from a q that holds the given parameters and the inputs.
  update,     ///< x and q after one pass of an event.
  guards,     ///< left - right of each relation, then |left| + |right| of each.
  deadlines,  ///< When each of `timed_guards` is zero.
  checks,     ///< Each assertion, then each ending.
  switches,   ///< The values in `rates` that can jump without an event.
  outputs,
  past,             ///< Each delayed expression, then the moment that each delay reads.
  past_scales,      ///< The size of each one's terms, then the same with time, then each `longest`.
  projection,       ///< x, put back onto the surfaces that it slides along.
  loops,            ///< Whether all are solved, an open one counted from 1, then the next guesses.
  residuals,        ///< Per loop: whether it is solved, then its residuals.
  start_residuals,  ///< The same for the loops of the start, from the q of `start`.
  reselection,      ///< System::reselects, unless that is always false.
  divisors,         ///< Those that only outputs use.
  quotients,        ///< See poles.hpp.
  fronts,           ///< See fronts.hpp.
  thresholds,       ///< The gap of each switch among parameters, then its change by the free ones.
};
constexpr std::size_t map_count = 19;

struct Variant {
  std::vector<bool> given;
  std::vector<std::size_t> free;
  std::vector<bool> linear_inputs;
  bool fixed_steps = false;

  bool operator==(const Variant&) const = default;
};

struct Equations {
  /// Throws InputError if a parameter has no value.
  Equations(const System& system, const Variant& variant);

  const std::vector<expr::Expr>& operator[](Map map) const {
    return maps[static_cast<std::size_t>(map)];
  }

  bool is_timed(std::size_t guard) const {
    return std::binary_search(timed_guards.begin(), timed_guards.end(), guard);
  }

  expr::Graph graph;
  expr::Expr time;
  std::vector<expr::Expr> states;
  std::vector<expr::Expr> slots;
  std::array<std::vector<expr::Expr>, map_count> maps;

  /// Per parameter, and unused if it became a constant. Then each input's value and slope.
  std::vector<std::size_t> parameter_slots;
  std::size_t first_held = 0;
  std::size_t first_relation = 0;
  std::size_t first_input = 0;  ///< Three slots each: value, slope, and the time they refer to.
  std::size_t initial_slot = 0;
  std::size_t first_guess = 0;
  std::optional<std::size_t> timing_slot;  ///< The first of the three that retiming.hpp uses.

  std::vector<bool> varying_slots;     ///< Real, and reached by a free parameter.
  std::vector<bool> varying_states;    ///< Reached by a free parameter.
  std::vector<bool> moving_relations;  ///< Likewise.
  std::vector<std::size_t> timed_guards;
  std::vector<std::size_t> scanned_guards;        ///< All the others.
  std::vector<std::size_t> threshold_parameters;  ///< A free one that moves each threshold.
  std::vector<bool> visible_slots;       ///< Named, or used directly by the rates or the outputs.
  std::vector<bool> asserted_relations;  ///< Used by assertions alone.
  std::vector<bool> guards_on_inputs;    ///< Per relation: its sides use an input.
  bool only_poles_scanned = true;
  bool rates_use_time = false;    ///< Other than through inputs.
  bool rates_can_jump = false;    ///< Between events.
  bool rates_have_kinks = false;  ///< Where a free parameter reaches.
  bool loops_vary = false;        ///< Between events.
  bool inputs_reach_events = false;
  bool assertions_vary = false;  ///< Some assertion can fail between events.
};

}  // namespace saltus::ode
