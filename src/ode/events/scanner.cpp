#include "ode/events/scanner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace saltus::ode {
namespace {

constexpr double root_half = std::numbers::sqrt2 / 2;
constexpr Scanner::Samples node_fractions = {0, (1 - root_half) / 2, 0.5, (1 + root_half) / 2, 1};
constexpr int most_windows = 2000;
constexpr std::size_t few_ties = 8;
constexpr int scans_per_survey = 3;
constexpr double away = 100;  // In tolerances: clearly off the surface.

// Whether the samples tell the whole story: any crossing shows as a change of sign among them.
// So does any approach to within `margin`.
bool is_settled(const Scanner::Samples& s, double noise, double margin) {
  const double even_ends = s[4] + s[0], odd_ends = s[4] - s[0];
  const double even_inner = s[3] + s[1], odd_inner = s[3] - s[1];
  const double c0 = even_ends / 8 + (even_inner + s[2]) / 4;
  const double c1 = odd_ends / 4 + odd_inner * (root_half / 2);
  const double c2 = even_ends / 4 - s[2] / 2;
  const double c3 = odd_ends / 4 - odd_inner * (root_half / 2);
  const double c4 = even_ends / 8 + (s[2] - even_inner) / 4;
  // An exponential on its way to overflow, or back, would be followed in ever narrower windows.
  if (std::all_of(s.begin(), s.end(), [](double x) { return x > 1e100; })) return true;
  if (!std::isfinite(c0)) {
    // Where the guard is undefined throughout, there is nothing to look for.
    return std::none_of(s.begin(), s.end(), [](double x) { return std::isfinite(x); });
  }
  const double trend = std::abs(c1) + std::abs(c2);
  const double tail = std::abs(c3) + std::abs(c4);
  if (trend + tail <= 2 * noise) return true;

  const double odd = c1 / 2 - 3.5 * c3, even = c0 - c2 - 7 * c4;
  const Scanner::Samples hull = {s[0], even - odd, c0 - (5.0 / 3) * c2 + (35.0 / 3) * c4,
                                 even + odd, s[4]};
  const double lowest = std::min({hull[0], hull[1], hull[2], hull[3], hull[4]});
  if (tail > 0.1 * trend + noise && tail > 0.01 * lowest) return false;
  if (lowest > 2 * tail + (*std::min_element(s.begin() + 1, s.end()) < 2 * margin ? 0 : margin)) {
    return true;
  }
  bool rising = true, falling = true;
  for (std::size_t k = 0; k + 1 < hull.size(); ++k) {
    rising = rising && hull[k + 1] - hull[k] > tail;
    falling = falling && hull[k] - hull[k + 1] > tail;
  }
  return rising || falling;
}

}  // namespace

Scanner::Scanner(Functions& functions, Guards& guards, Consequence& consequence, double start)
    : functions_(functions),
      guards_(guards),
      consequence_(consequence),
      start_(start),
      x_(functions.states) {}

Point Scanner::point_at(double offset) {
  const double* x = offset == 0 ? from_->x.values() : method_->end().values();
  if (offset > 0 && offset < step_) {
    method_->interpolate(offset / step_, from_->q.values(), x_.data());
    x = x_.data();
  }
  return {from_->time() + offset, x, from_->q.values()};
}

double Scanner::distance(const double* gaps, std::size_t guard) const {
  return guards_.distance(from_->q.values(), guard, gaps[guard]);
}

void Scanner::sample(double offset, std::size_t node) {
  const double* const gaps = gaps_at(offset);
  for (std::size_t k = 0; k < scanned_.size(); ++k) {
    const std::size_t guard = scanned_[k];
    distances_[k][node] = passing_[k] != 0 ? 1 : distance(gaps, guard);
    if (node != 0) continue;
    const double size = gaps[guards_.size() + guard];
    noise_[k] = guards_[guard].resolution() + 0.1 * guards_[guard].hysteresis +
                (std::isfinite(size) ? 4 * epsilon * size : 0);
  }
}

// Whether the dividends vanish with the divisor, as in x / (1 - exp(-x)). Close to such a zero the
// quotients are harmless, but their derivatives are lost to rounding.
bool Scanner::is_removable(std::size_t guard, double before, double after) {
  const double root = find_root(guard, 0, before, step_, after);
  quotients_.resize(guards_.size());
  const auto size_at = [&](double distance) {
    const double offset = root + (root < step_ / 2 ? distance : -distance) * step_;
    functions_.value(Map::quotients, point_at(offset), quotients_.data());
    return quotients_[guard];
  };
  return size_at(0) < 4 * size_at(1e-3);
}

// Returns one of the watchers that it lets pass.
std::optional<std::size_t> Scanner::let_pass(bool brief) {
  using Role = System::Relation::Role;
  std::fill(passing_.begin(), passing_.end(), 0);
  std::optional<std::size_t> any;
  const double* gaps = nullptr;
  for (std::size_t k = 0; k < scanned_.size(); ++k) {
    const std::size_t i = scanned_[k];
    const Role role = functions_.system.relations[i].role;
    if (role == Role::event || (role == Role::kink && !brief)) continue;
    if (gaps == nullptr) gaps = gaps_at(step_);
    const double past = distance(gaps, i);
    if (!(past < 0)) continue;
    if (role == Role::pole) {
      // A pole is approached by stages, so that error control sees whatever holds the state off it.
      const double left = distance(gaps_at(0), i);
      gaps = nullptr;  // Overwritten.
      const double time_left = step_ * left / (left - past);
      if (left > 2 * guards_[i].resolution() &&
          time_left > 1e3 * time_rounding(from_->time(), start_) && !is_removable(i, left, past))
        continue;
    }
    passing_[k] = 1;
    any = i;
  }
  return any;
}

bool Scanner::settles_all() const {
  for (std::size_t k = 0; k < scanned_.size(); ++k) {
    const Guard& guard = guards_[scanned_[k]];
    const bool watched = guard.peak > away * guard.tolerance && !guards_.is_watcher(scanned_[k]);
    if (!is_settled(distances_[k], noise_[k], watched ? guard.tolerance / 2 : 0)) return false;
  }
  return true;
}

// False position with the Illinois rule, and bisection where that makes slow progress.
double Scanner::find_root(std::size_t guard, double low, double at_low, double high,
                          double at_high) {
  const double finest = 2 * epsilon * (std::abs(from_->time()) + high);
  double width_to_beat = high - low;
  int kept = 0;
  for (int iteration = 1; iteration <= 200 && high - low > finest; ++iteration) {
    double middle = low + (high - low) * (at_low / (at_low - at_high));
    if (std::isnan(middle) || at_high >= -std::numeric_limits<double>::min() ||
        (iteration % 4 == 0 && high - low > 0.5 * width_to_beat)) {
      middle = 0.5 * (low + high);
    }
    if (iteration % 4 == 0) width_to_beat = high - low;
    middle = std::clamp(middle, low + 0.4 * finest, high - 0.4 * finest);
    const double value = distance(gaps_at(middle), guard);
    if (value < 0) {
      if (kept < 0) at_low /= 2;
      high = middle;
      at_high = value;
      kept = -1;
    } else {
      if (kept > 0) at_high /= 2;
      low = middle;
      at_low = value;
      kept = 1;
    }
  }
  return high;
}

std::optional<Crossing> Scanner::first_crossing(const Samples& offsets) {
  for (std::size_t node = 1; node < nodes; ++node) {
    std::optional<Crossing> first;
    const double* gaps = nullptr;  // At `first`.
    std::size_t ties = 0;
    // Relations go after watchers: they win a tie, and are looked at wherever a watcher stops.
    for (std::size_t k = scanned_.size(); k-- > 0;) {
      const Samples& s = distances_[k];
      const bool prompted = first && guards_.is_watcher(*first->guard);
      if (passing_[k] != 0 || !(prompted || s[node] < 0)) continue;
      const double high = first ? first->offset : offsets[node];
      if (first && gaps == nullptr) gaps = gaps_at(high);
      const double at_high = first ? distance(gaps, scanned_[k]) : s[node];
      if (!(at_high < 0)) continue;
      const double at_low = std::max(s[node - 1], 0.0);
      // Thousands may cross together, and a search for each would take quadratic time.
      const double slope = (at_low - at_high) / (high - offsets[node - 1]);
      if (first && ++ties > few_ties &&
          -at_high <= 4 * epsilon * slope * (std::abs(from_->time()) + high)) {
        first->guard = scanned_[k];
        continue;
      }
      first = {find_root(scanned_[k], offsets[node - 1], at_low, high, at_high), scanned_[k]};
      gaps = nullptr;
    }
    if (first) return first;
  }
  return std::nullopt;
}

void Scanner::watch(const Samples& offsets, double until, march::Journal& journal) {
  for (std::size_t k = 0; k < scanned_.size(); ++k) {
    if (passing_[k] != 0) continue;
    Guard& guard = guards_[scanned_[k]];
    const double far = away * guard.tolerance;
    guard.peak = std::max(guard.peak, distances_[k][0] - guard.hysteresis);
    if (offsets.back() == step_ && distances_[k].back() == guard.slack + guard.hysteresis &&
        distances_[k].back() == distances_[k][nodes - 2] && !guards_.is_watcher(scanned_[k]) &&
        functions_.equations.moving_relations[scanned_[k]]) {
      resting_.push_back(scanned_[k]);
    }
    for (std::size_t node = 1; node < nodes && offsets[node] <= until; ++node) {
      const double here = distances_[k][node] - guard.hysteresis;
      guard.peak = std::max(guard.peak, here);
      if (guard.skim == Guard::Skim::none && here < guard.tolerance && guard.peak > far &&
          !warned_ && !guards_.is_watcher(scanned_[k])) {
        const bool telling = consequence_.of_flipping(point_at(offsets[node]), scanned_[k]);
        guard.skim = telling ? Guard::Skim::telling : Guard::Skim::harmless;
      }
      if (!(here > far + guard.slack)) continue;
      if (guard.pinned()) throw guards_.zeno(scanned_[k], guard.pinned_at);
      guard.slack = 0;
      if (!functions_.equations.asserted_relations[scanned_[k]]) guard.hysteresis = 0;
      if (std::exchange(guard.skim, Guard::Skim::none) != Guard::Skim::telling || warned_) continue;
      warned_ = true;
      journal.warnings.push_back(fmt::format(
          "shortly before time {:.6g}, {} grazes: it comes within the integration's tolerance of "
          "switching, so whether it does is not certain; tighten rtol and atol to decide",
          from_->time() + offsets[node], guards_.describe(scanned_[k])));
    }
  }
}

std::optional<Crossing> Scanner::scan(const State& from, double step, Method& method, bool brief,
                                      march::Journal& journal) {
  from_ = &from;
  method_ = &method;
  step_ = step;
  resting_.clear();
  if (scanned_.data() != functions_.equations.scanned_guards.data() ||
      scanned_.size() != functions_.equations.scanned_guards.size()) [[unlikely]] {
    scanned_ = functions_.equations.scanned_guards;
    distances_.resize(scanned_.size());
    noise_.resize(scanned_.size());
    passing_.resize(scanned_.size());
  }
  if (functions_.equations.only_poles_scanned) {
    // Many models divide, so divisors are scanned only once the step's ends show a change of sign.
    const double* const gaps = gaps_at(step);
    const auto crossed = [&](std::size_t guard) { return distance(gaps, guard) < 0; };
    if (std::none_of(scanned_.begin(), scanned_.end(), crossed)) return std::nullopt;
  }
  scans_ = (scans_ + 1) % scans_per_survey;
  if (scans_ == 0) guards_.survey(point_of(from));
  const double narrowest = std::max(time_rounding(from.time(), start_), 16 * epsilon * step);
  if (window_ == 0) window_ = functions_.options.step ? 1e-3 * step : step;
  const std::optional<std::size_t> passed = let_pass(brief);
  double begin = 0;
  sample(0, 0);
  for (int count = 0; count < most_windows || begin == 0; ++count) {
    window_ = std::max(window_, narrowest);
    const double end = begin + 1.25 * window_ >= step ? step : begin + window_;
    Samples offsets;
    for (std::size_t node = 0; node < nodes; ++node) {
      offsets[node] = node + 1 == nodes ? end : begin + node_fractions[node] * (end - begin);
      if (node > 0) sample(offsets[node], node);
    }
    if (window_ > narrowest && !settles_all()) {
      window_ = 0.4 * std::min(window_, end - begin);
      continue;
    }
    window_ = std::max(window_, 2.5 * (end - begin));
    const std::optional<Crossing> crossing = first_crossing(offsets);
    watch(offsets, crossing ? crossing->offset : end, journal);
    if (crossing &&
        functions_.system.relations[*crossing->guard].role == System::Relation::Role::pole &&
        distance(gaps_at(step), *crossing->guard) < 0) {
      return Crossing{crossing->offset, crossing->guard, true};
    }
    if (crossing) return crossing;
    if (end == step)
      return passed ? std::optional(Crossing{step, passed, false, true}) : std::nullopt;
    begin = end;
    sample(begin, 0);
  }
  return Crossing{begin, std::nullopt};
}

}  // namespace saltus::ode
