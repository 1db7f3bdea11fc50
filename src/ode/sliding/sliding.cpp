#include "ode/sliding/sliding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace saltus::ode {
namespace {

bool has(std::span<const std::size_t> list, std::size_t i) {
  return std::ranges::find(list, i) != list.end();
}

}  // namespace

Sliding::Sliding(Functions& functions, const march::Setup& setup, Guards& guards, Passes& passes,
                 Switcher switcher)
    : functions_(functions),
      plain_(functions.system),
      guards_(guards),
      passes_(passes),
      switcher_(std::move(switcher)),
      span_(setup.stop - setup.start),
      sides_(functions, plain_, guards, passes, span_),
      x_(functions.states) {
  copy_.reshape(functions.states, functions.slots, {});
}

void Sliding::reset(bool differentiating) {
  differentiating_ = differentiating;
  warned_ = false;
  suspects_.clear();
  slid_.clear();
  candidates_.clear();
  known_.clear();
}

void Sliding::restore(march::Record& snapshot) {
  const auto count = static_cast<std::size_t>(snapshot.pop());
  if (count == known_.size()) return;
  known_.resize(count);
  switcher_(known_);
}

std::vector<const Surface*> Sliding::active(const double* q) const {
  std::vector<const Surface*> surfaces;
  for (const Surface& surface : known_) {
    if (q[functions_.equations.first_relation + surface.members[0]] == surface.tag()) {
      surfaces.push_back(&surface);
    }
  }
  return surfaces;
}

void Sliding::untag(State& state) const {
  double* const truths = state.q.values() + functions_.equations.first_relation;
  for (std::size_t i = 0; i < guards_.size(); ++i) truths[i] = std::min(truths[i], 1.0);
}

// Such a relation never chatters, as sign(v) does not while no force acts; yet a force would be
// held.
bool Sliding::suspect_resting(const State& state) {
  std::vector<std::size_t> resting;
  for (const std::size_t i : functions_.equations.scanned_guards) {
    if (!guards_.is_watcher(i) && guards_[i].gap == 0 && guards_[i].rate == 0) resting.push_back(i);
  }
  if (resting.empty() || functions_.states == 0) return false;
  sides_.probe(point_of(state));
  copy_.set_values(point_of(state));
  Array gaps(2 * guards_.size()), rates[2] = {gaps, gaps};
  for (const int side : {0, 1}) {
    for (const std::size_t i : resting) {
      copy_.q[functions_.equations.first_relation + i] = (sides_.lean(i) > 0) == (side > 0) ? 1 : 0;
    }
    functions_.value(Map::rates, point_of(copy_), x_.data());
    functions_.along(Map::guards, point_of(copy_), x_.data(), gaps.data(), rates[side].data());
  }
  for (const std::size_t i : resting) {
    if (sides_.lean(i) * (rates[0][i] - rates[1][i]) > 0) suspect(i);
  }
  return !suspects_.empty();
}

void Sliding::fire(State& state, std::span<const std::size_t> flips, bool new_inputs, Jump& jump) {
  slid_.clear();
  candidates_.clear();
  if (known_.empty() && suspects_.empty()) return passes_.fire(state, flips, new_inputs, jump);
  for (const Surface* surface : active(state.q.values())) slid_.push_back(surface->members[0]);
  std::vector<std::size_t> leaving, others;
  for (const std::size_t i : flips) (has(slid_, i) ? leaving : others).push_back(i);
  passes_.fire(state, others, new_inputs, jump);
  if (!jump.ending) decide(state, leaving, jump);
}

void Sliding::refire(State& state, std::span<const std::size_t> flips, Jump& jump) {
  passes_.fire(state, flips, false, jump_);
  jump.passes.insert(jump.passes.end(), jump_.passes.begin(), jump_.passes.end());
  jump.violated.insert(jump.violated.end(), jump_.violated.begin(), jump_.violated.end());
  if (!jump.ending) jump.ending = jump_.ending;
}

// Takes the tags off, and brings up to date the relations that the passes have left alone. Returns
// the relations that are on their surfaces.
std::vector<std::size_t> Sliding::release(State& state, Jump& jump) {
  Array drift(guards_.size());
  copy_.set_values({jump.time, jump.before.data(), jump.before.data() + functions_.states});
  const std::vector<const Surface*> before = active(copy_.q.values());
  untag(copy_);
  const double* const gaps = guards_.gaps(point_of(copy_));
  for (const Surface* surface : before) {
    for (const std::size_t i : surface->members) drift[i] = std::abs(gaps[i]);
  }
  untag(state);
  std::vector<std::size_t> touching, wrong;
  do {
    if (!wrong.empty()) refire(state, wrong, jump);
    const bool first = wrong.empty();
    touching.clear();
    wrong.clear();
    guards_.survey(point_of(state));
    for (const std::size_t i : functions_.equations.scanned_guards) {
      const Guard& guard = guards_[i];
      if (guards_.is_watcher(i)) continue;
      const double distance = guards_.side(state.q.values(), i) * guard.gap;
      if (std::abs(distance) <= 4 * guard.tolerance + guard.band + drift[i]) {
        touching.push_back(i);
      } else if (first && distance < -guard.hysteresis &&
                 functions_.system.relations[i].entangled) {
        wrong.push_back(i);
      }
    }
  } while (!wrong.empty());
  return touching;
}

void Sliding::explore(const State& state, std::span<const std::size_t> seeds,
                      std::span<const std::size_t> touching, std::span<const std::size_t> leaving) {
  const Point at = point_of(state);
  const auto gap_rates = [&](const Point& side) {
    Array gaps(2 * guards_.size()), rates(gaps.size());
    functions_.value(Map::rates, side, x_.data());
    functions_.along(Map::guards, at, x_.data(), gaps.data(), rates.data());
    std::vector<double> result;
    result.reserve(candidates_.size());
    for (const Candidate& candidate : candidates_)
      result.push_back(rates[candidate.members[0].relation]);
    return result;
  };
  candidates_.clear();
  sides_.probe(at);
  std::vector<bool> taken(guards_.size());
  for (const std::size_t i : seeds) {
    if (taken[i] || !std::ranges::binary_search(touching, i)) continue;
    Sides::Members members = sides_.members_with(i, touching);
    for (const Sides::Member& member : members) taken[member.relation] = true;
    if (!members.empty()) candidates_.push_back({std::move(members)});
  }

  const std::size_t count = candidates_.size();
  const std::vector<double> present = gap_rates(at);
  contacts_.assign(count, {});
  for (std::size_t k = 0; k < count; ++k) contacts_[k].slope = present[k];
  std::vector<bool> kept(count);
  for (std::size_t k = 0; k < count; ++k) {
    const std::size_t lead = candidates_[k].members[0].relation;
    std::optional<Surface> surface = sides_.explore(candidates_[k].members, at);
    if (!surface) continue;
    const std::vector<double> near = gap_rates(point_of(sides_.near()));
    const std::vector<double> far = gap_rates(point_of(sides_.far()));
    if (!all_finite(near.data(), count) || !all_finite(far.data(), count)) continue;
    kept[k] = true;
    candidates_[k].surface = std::move(*surface);
    for (std::size_t j = 0; j < count; ++j) {
      contacts_[j].slope += near[j] - present[j];
      contacts_[j].row.push_back(far[j] - near[j]);
    }
    contacts_[k].weakest = 100 * guards_[lead].tolerance / span_;
    contacts_[k].edge = has(leaving, lead) ? 1e-6 : 1e-9;
    contacts_[k].far = guards_.side(at.q, lead) < 0;
  }
  for (std::size_t k = count; k-- > 0;) {
    if (kept[k]) continue;
    candidates_.erase(candidates_.begin() + static_cast<std::ptrdiff_t>(k));
    contacts_.erase(contacts_.begin() + static_cast<std::ptrdiff_t>(k));
  }
}

void Sliding::decide(State& state, std::span<const std::size_t> leaving, Jump& jump) {
  constexpr int most_moves = 8;
  std::vector<std::size_t> seeds = slid_;
  for (std::size_t i = 0; i < guards_.size(); ++i) {
    if (guards_[i].decided || guards_[i].redundant) seeds.push_back(i);
  }
  const bool involved = !seeds.empty();
  seeds.insert(seeds.end(), suspects_.begin(), suspects_.end());
  if (seeds.empty()) return;
  const std::vector<std::size_t> touching = release(state, jump);
  if (involved) seeds.insert(seeds.end(), touching.begin(), touching.end());
  // What a switch does may depend on the sides of the others, so it is explored where they end up.
  for (int moves = 0; moves < most_moves && !jump.ending; ++moves) {
    explore(state, seeds, touching, leaving);
    if (!resolve(contacts_) || !(involved || std::ranges::any_of(contacts_, &Contact::slides)))
      break;
    std::vector<std::size_t> flips;
    for (std::size_t k = 0; k < contacts_.size(); ++k) {
      const bool far = contacts_[k].far && !contacts_[k].slides;
      sides_.add_flips(candidates_[k].members, state.q.values(), far, flips);
    }
    if (flips.empty()) return engage(state, jump);
    refire(state, flips, jump);
  }
  candidates_.clear();
}

void Sliding::engage(State& state, Jump& jump) {
  const std::size_t old_count = known_.size();
  const auto learn = [&](const Surface& surface) {
    if (std::ranges::find(known_, surface) == known_.end()) known_.push_back(surface);
  };
  bool any = false, entered = false;
  for (std::size_t k = 0; k < contacts_.size(); ++k) {
    if (!contacts_[k].slides) continue;
    const Surface& surface = candidates_[k].surface;
    learn(surface);
    state.q[functions_.equations.first_relation + surface.members[0]] = surface.tag();
    any = true;
    entered = entered || !has(slid_, surface.members[0]);
  }
  if (known_.size() > old_count) {
    // Each addition is compiled anew, so where many slide, the rest are provided for at once.
    std::vector<std::size_t> relations = functions_.equations.scanned_guards;
    std::erase_if(relations, [&](std::size_t i) { return guards_.is_watcher(i); });
    if (old_count >= 3 && relations.size() <= 64 * known_.size()) {
      for (const Surface& surface : likely_surfaces(plain_, relations)) learn(surface);
    }
    switcher_(known_);
  }
  // A larger move could take other guards back across their surfaces. It is left to the next step.
  if (any) project(state, jump, functions_.options.step || (entered && displacement(state) < 1e-3));
}

// In tolerances. Leaves the projected state in `x_`.
double Sliding::displacement(const State& state) {
  functions_.value(Map::projection, point_of(state), x_.data());
  double largest = 0;
  for (std::size_t i = 0; i < x_.size(); ++i) {
    largest =
        std::max(largest, std::abs(x_[i] - state.x[i]) / functions_.tolerance.at(i, state.x[i]));
  }
  return largest;
}

bool Sliding::has_drifted(const State& state) { return displacement(state) > 0.3; }

void Sliding::project(State& state, Jump& jump, bool moves) {
  state.append_values(jump.passes);
  jump.projects = true;
  if (!moves) return;
  displacement(state);
  std::ranges::copy(x_, state.x.values());
}

void Sliding::warn(const std::string& text, double time, march::Journal& journal) {
  if (!std::exchange(warned_, true))
    journal.warnings.push_back(fmt::format("at time {:.10g}, {}", time, text));
}

void Sliding::warn_if_curved(const Surface& surface, march::Journal& journal) {
  const auto [entry, is_new] = curved_.try_emplace(surface.tag());
  if (is_new) entry->second = find_curved(plain_, surface);
  if (!entry->second) return;
  const std::string text = fmt::format(
      "the state slides along {}, and '{}' is not linear in what that switches. It is averaged "
      "over both sides, as for a fast relay, which is wrong for a force that holds a body at rest; "
      "for that, compute it from a smooth friction law",
      guards_.describe(surface.members[0]), *entry->second);
  if (std::ranges::count(journal.warnings, text) == 0) journal.warnings.push_back(text);
}

std::vector<std::pair<std::size_t, std::string>> Sliding::adopt(const State& state,
                                                                march::Journal& journal) {
  std::vector<std::pair<std::size_t, std::string>> news;
  suspects_.clear();
  if (slid_.empty() && candidates_.empty()) return news;
  const double* const q = state.q.values();
  for (const std::size_t i : slid_) {
    if (!guards_.slides(q, i)) news.emplace_back(i, "sliding ends");
  }
  for (std::size_t i = 0; i < guards_.size(); ++i) guards_[i].redundant = false;
  for (std::size_t k = 0; k < candidates_.size(); ++k) {
    const std::size_t lead = candidates_[k].members[0].relation;
    const bool changes = contacts_[k].slides != has(slid_, lead);
    for (const Sides::Member& member : candidates_[k].members) {
      Guard& guard = guards_[member.relation];
      if (changes) guard.forget();
      guard.decided = true;
      guard.redundant = contacts_[k].redundant;
    }
    if (contacts_[k].redundant) {
      warn(fmt::format("{} is held at its surface by other sliding as well. The states are "
                       "unique, but how the switches share the load is not; one way is shown",
                       guards_.describe(lead)),
           state.time(), journal);
    }
    if (!changes || !contacts_[k].slides) continue;
    news.emplace_back(lead, "sliding begins");
    warn_if_curved(candidates_[k].surface, journal);
    if (differentiating_ && !is_twice_differentiable(plain_, lead)) {
      journal.doubts.push_back(fmt::format(
          "the state slides along {}, whose sides come from an algebraic loop or a delay, so the "
          "gradient lacks a part; write the relation in states",
          guards_.describe(lead)));
    }
  }
  slid_.clear();
  candidates_.clear();
  steps_ = 0;
  check_uniqueness(state, journal);
  return news;
}

// What two switches do together may be 0 at first, so it is looked for again, ever more rarely.
void Sliding::watch(const State& state, march::Journal& journal) {
  ++steps_;
  if ((steps_ & (steps_ - 1)) == 0) check_uniqueness(state, journal);
}

// Filippov's motion is unique if the effects of the switches add up.
void Sliding::check_uniqueness(const State& state, march::Journal& journal) {
  std::vector<Sides::Members> surfaces;
  for (const Surface* surface : active(state.q.values()))
    surfaces.push_back(Sides::members_of(*surface));
  if (surfaces.size() < 2) return;
  copy_.set_values(point_of(state));
  untag(copy_);
  const std::size_t n = functions_.states;
  const auto effects = [&](const State& side) {
    Array values(n + plain_.outputs.size());
    functions_.value(Map::rates, point_of(side), values.data());
    functions_.value(Map::outputs, point_of(side), values.data() + n);
    return values;
  };
  const Array near = effects(copy_);
  Array excess(near.size()), sizes(near.size());
  const auto add = [&](std::span<const Sides::Members> crossed, double sign) {
    sides_.cross(crossed, point_of(copy_));
    const Array far = effects(sides_.far());
    for (std::size_t i = 0; i < far.size(); ++i) {
      excess[i] += sign * (far[i] - near[i]);
      sizes[i] += std::abs(far[i]) + std::abs(near[i]);
    }
  };
  for (const Sides::Members& members : surfaces) add({&members, 1}, -1);
  add(surfaces, 1);
  for (std::size_t i = 0; i < excess.size(); ++i) {
    const double felt = i < n ? 100 * functions_.tolerance.at(i, state.x[i]) / span_
                              : 100 * functions_.options.atol;
    if (!(std::abs(excess[i]) > felt + functions_.options.rtol * sizes[i])) continue;
    const std::string which = fmt::format(
        "the state slides along {} and {} at once, and their effects on ",
        guards_.describe(surfaces[0][0].relation),
        surfaces.size() == 2 ? guards_.describe(surfaces[1][0].relation) : "other surfaces");
    if (i >= n) {
      return warn(fmt::format("{}'{}' do not add up, so its average is not unique", which,
                              plain_.signature.outputs[i - n].name),
                  state.time(), journal);
    }
    throw NumericalError(fmt::format(
        "at time {:.10g}, {}the derivative of '{}' do not add up, so Filippov's motion is not "
        "unique; give the switches hysteresis, or smooth them",
        state.time(), which, plain_.states[i].name));
  }
}

}  // namespace saltus::ode
