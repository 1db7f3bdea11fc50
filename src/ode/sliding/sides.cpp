#include "ode/sliding/sides.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace saltus::ode {

Sides::Sides(Functions& functions, const System& plain, Guards& guards, Passes& passes, double span)
    : functions_(functions), plain_(plain), guards_(guards), passes_(passes), span_(span) {}

void Sides::probe(const Point& at) {
  constexpr std::size_t width = 4;
  const std::size_t n = functions_.states;
  Array along_x(n * width), along_q(functions_.slots * width), gaps(2 * guards_.size());
  for (std::size_t k = 0; k < along_x.size(); ++k) {
    along_x[k] = irregular(k) * functions_.tolerance.size(k / width, at.x[k / width]);
  }
  const std::array<double, width> along_time = {1e-3 * span_, -1.7e-3 * span_};
  changes_.resize(gaps.size() * width);
  functions_.tangent(Map::guards, at, {width, along_time.data(), along_x.data(), along_q.data()},
                     gaps.data(), changes_.data());
}

Sides::Members Sides::members_with(std::size_t relation,
                                   std::span<const std::size_t> touching) const {
  Members members;
  for (const std::size_t i : touching) {
    const double a = lean(i) * changes_[4 * relation + 1], b = lean(relation) * changes_[4 * i + 1];
    if (!(std::abs(a - b) < 1e-7 * std::abs(a + b))) continue;
    members.push_back({i, members.empty() || lean(i) * lean(members[0].relation) > 0});
  }
  return members;
}

Sides::Members Sides::members_of(const Surface& surface) {
  Members members;
  for (const auto& [i, far_truth] : surface.relations) {
    if (std::ranges::binary_search(surface.members, i)) members.push_back({i, far_truth == 0});
  }
  return members;
}

void Sides::add_flips(const Members& members, const double* q, bool far,
                      std::vector<std::size_t>& flips) const {
  for (const auto& [i, near_truth] : members) {
    if ((guards_.side(q, i) > 0) != (near_truth != far)) flips.push_back(i);
  }
}

// False if more happens than a change of slots, or if the members do not stay on that side.
bool Sides::move(std::span<const Members> surfaces, const Point& from, bool far, State& to) {
  if (to.x.size() != functions_.states) to.reshape(functions_.states, functions_.slots, {});
  to.set_values(from);
  const auto is_there = [&] {
    flips_.clear();
    for (const Members& members : surfaces) add_flips(members, to.q.values(), far, flips_);
    return flips_.empty();
  };
  if (is_there()) return true;
  try {
    passes_.fire(to, flips_, false, jump_);
  } catch (const NumericalError&) {
    return false;
  }
  return is_there() && !jump_.ending && jump_.violated.empty() &&
         std::equal(from.x, from.x + functions_.states, to.x.values());
}

std::optional<Surface> Sides::explore(const Members& members, const Point& at) {
  const std::span<const Members> one(&members, 1);
  if (!move(one, at, false, near_) || !move(one, point_of(near_), true, far_) ||
      !move(one, point_of(far_), false, back_)) {
    return std::nullopt;
  }
  const Equations& equations = functions_.equations;
  Surface surface;
  for (const Member& member : members) surface.members.push_back(member.relation);
  for (std::size_t i = 0; i < plain_.held.size(); ++i) {
    const std::size_t slot = equations.first_held + i;
    if (back_.q[slot] != near_.q[slot]) return std::nullopt;
    if (far_.q[slot] == near_.q[slot]) continue;
    const System::Held& held = plain_.held[i];
    if (held.triggers || (held.real && !is_formula(plain_, i))) return std::nullopt;
    if (held.real) {
      surface.formulas.push_back(i);
    } else {
      surface.held.emplace_back(i, far_.q[slot]);
    }
  }
  for (std::size_t i = 0; i < guards_.size(); ++i) {
    const std::size_t slot = equations.first_relation + i;
    if (guards_.is_watcher(i) || far_.q[slot] == near_.q[slot]) continue;
    surface.relations.emplace_back(i, far_.q[slot]);
  }
  return surface;
}

void Sides::cross(std::span<const Members> surfaces, const Point& at) {
  move(surfaces, at, true, far_);
}

}  // namespace saltus::ode
