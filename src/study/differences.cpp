#include "study/differences.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <vector>

namespace saltus::study {
namespace {

constexpr double epsilon = std::numeric_limits<double>::epsilon();
constexpr double first_step = 1e-2;  // Both relative to x.
constexpr double last_step = 1e-9;
constexpr double shrink = 4;
constexpr int most_levels = 28;
constexpr std::size_t most_orders = 4;

class Differencer {
 public:
  Differencer(const Sampler& sample, double x, const Sample& centre, double min, double max)
      : sample_(sample), x_(x), centre_(centre), min_(min), max_(max) {}

  std::optional<Difference> run() {
    const double below = x_ - min_;
    const double above = max_ - x_;
    const int roomier = above >= below ? 1 : -1;
    const double step = opening_step(roomier, std::max(below, above));
    std::optional<Difference> found;
    if (const double room = std::min(below, above); room >= step / (shrink * shrink)) {
      found = extrapolate(std::min(step, room), 0);
    }
    for (const int side : {roomier, -roomier}) {
      const double room = side > 0 ? above : below;
      if (!found && room > 0) found = extrapolate(std::min(step, room), side);
    }
    return found;
  }

 private:
  double place(double offset) const { return std::clamp(x_ + offset, min_, max_); }

  const std::optional<Sample>& at(double offset) {
    const auto [entry, added] = samples_.try_emplace(offset, centre_);
    if (added && offset != 0) entry->second = sample_(place(offset));
    return entry->second;
  }

  // A value at or near 0 says nothing of its parameter's scale, so the step grows until it shows.
  double opening_step(int side, double room) {
    constexpr double clear_of_noise = 1e5;
    const double longest = std::min(room, x_ == 0 ? 1e4 : first_step * std::max(std::abs(x_), 1.0));
    double step = std::min(room, first_step * (x_ == 0 ? std::min(1.0, room) : std::abs(x_)));
    const double usual = step;
    if (step >= longest) return step;
    for (double growth = 100;; growth *= 10) {
      const auto& sample = at(side * step);
      if (!sample || std::abs(sample->value - centre_.value) > clear_of_noise * sample->noise)
        return step;
      // No step shows anything, as for the phase of a wave over whole periods.
      if (step >= longest) return usual;
      step = std::min(longest, step * growth);
    }
  }

  // `side` is 0 for central differences.
  std::optional<Difference> extrapolate(double longest, int side) {
    const double gain = side == 0 ? shrink * shrink : shrink;
    std::optional<Difference> best;
    Difference opening;
    double best_noise = 0;
    std::vector<double> previous;
    for (int level = 0; level < most_levels; ++level) {
      const double step = longest / std::pow(shrink, level);
      if (step <= last_step * std::abs(x_)) break;
      const double up = side >= 0 ? step : 0;
      const double down = side <= 0 ? -step : 0;
      const auto& high = at(up);
      const auto& low = high ? at(down) : high;
      if (!high || !low) {
        previous.clear();
        continue;
      }
      const double width = place(up) - place(down);
      const double secant =
          std::max(std::abs(high->value - centre_.value), std::abs(low->value - centre_.value)) /
          step;
      if (opening.step == 0) opening = {.step = step, .secant = secant};
      const double noise =
          2 * (high->noise + low->noise + (epsilon * std::abs(x_) + epsilon * step) * secant) /
          width;

      std::vector<double> row{(high->value - low->value) / width};
      std::optional<Difference> here;
      double factor = gain;
      for (std::size_t j = 0; j < std::min(previous.size(), most_orders); ++j, factor *= gain) {
        const double value = row[j] + (row[j] - previous[j]) / (factor - 1);
        const double error = std::abs(value - previous[j]) + noise;
        if (!here || error < here->error) here = {value, error, opening.step, opening.secant};
        row.push_back(value);
      }
      previous = std::move(row);
      if (!here || !std::isfinite(here->error)) continue;
      // Long steps can agree with each other and still stride over a kink or a narrow peak.
      if (!best || here->error < best->error ||
          std::abs(here->value - best->value) > 10 * (here->error + best->error)) {
        best = here;
        best_noise = noise;
      }
      const bool noise_has_won = noise > 100 * best->error;
      const bool exact = level >= 5 && here->error <= 1e-10 * std::abs(here->value);
      if (noise_has_won || exact) break;
    }
    if (best) {
      best->settled =
          best->error <= 1e-2 * std::abs(best->value) + 1e-4 * best->secant + 100 * best_noise;
    }
    return best;
  }

  const Sampler& sample_;
  double x_;
  Sample centre_;
  double min_;
  double max_;
  std::map<double, std::optional<Sample>> samples_;
};

}  // namespace

std::optional<Difference> differentiate(const Sampler& sample, double x, double min, double max) {
  const std::optional<Sample> centre = sample(x);
  if (!centre) return std::nullopt;
  return Differencer(sample, x, *centre, min, max).run();
}

}  // namespace saltus::study
