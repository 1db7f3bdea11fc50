#include "ode/loops.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace saltus::ode {
namespace {

std::string list_residuals(const System::Loop& loop, const double* values) {
  constexpr std::size_t most_listed = 6;
  std::vector<std::size_t> order(loop.residuals.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) {
    return std::isnan(values[i]) ? -infinity : -std::abs(values[i]);
  });
  order.resize(std::min(order.size(), most_listed));
  std::string text;
  for (const std::size_t i : order) {
    text += fmt::format("{} {} is off by {:.3g}", text.empty() ? ':' : ',', loop.residuals[i].text,
                        values[i]);
  }
  return text;
}

}  // namespace

std::optional<std::string> explain_loops(Functions& functions, const Point& at, Map map) {
  Array values(functions.equations[map].size());
  if (values.empty()) return std::nullopt;
  functions.value(map, at, values.data());
  const double* next = values.data();
  for (const System::Loop& loop :
       map == Map::residuals ? functions.system.loops : functions.system.start_loops) {
    if (*next == 0) {
      return fmt::format("at time {:.10g}, {} ({}){}; {}", at.time, loop.failure,
                         to_string(loop.where), list_residuals(loop, next + 1), loop.remedy);
    }
    next += 1 + loop.residuals.size();
  }
  return std::nullopt;
}

std::optional<std::string> explain_loops_ahead(Functions& functions, const State& state,
                                               double step) {
  if (functions.system.loops.empty()) return std::nullopt;
  if (auto here = explain_loops(functions, point_of(state))) return here;
  Array x(functions.states);
  functions.value(Map::rates, point_of(state), x.data());
  if (!all_finite(x.data(), x.size())) return std::nullopt;
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = state.x[i] + step * x[i];
  return explain_loops(functions, {state.time() + step, x.data(), state.q.values()});
}

bool wants_other_states(Functions& functions, const Point& at) {
  if (functions.equations[Map::reselection].empty()) return false;
  double wanted = 0;
  functions.value(Map::reselection, at, &wanted);
  return wanted != 0;
}

const System::Loop* follow_loops(Functions& functions, State& state, Array& room) {
  room.resize(functions.equations[Map::loops].size());
  if (room.empty()) return nullptr;
  functions.value(Map::loops, point_of(state), room.data());
  if (room[0] == 0) {
    throw NumericalError(explain_loops(functions, point_of(state)).value_or("a loop has failed"));
  }
  std::copy(room.begin() + 2, room.end(), state.q.values() + functions.equations.first_guess);
  return room[1] > 0 ? &functions.system.loops[static_cast<std::size_t>(room[1]) - 1] : nullptr;
}

std::string describe_open_loop(const System::Loop& loop, double time) {
  constexpr std::size_t most_listed = 4;
  const std::size_t listed = std::min(loop.unknowns.size(), most_listed);
  return fmt::format(
      "at time {:.10g}, the loop of {}{} ({}) has many solutions, as when two brakes hold one "
      "shaft "
      "or open switches leave a node floating; one is shown, so trust only what all have in common",
      time, fmt::join(std::span(loop.unknowns).first(listed), ", "),
      listed < loop.unknowns.size() ? " and more" : "", to_string(loop.where));
}

}  // namespace saltus::ode
