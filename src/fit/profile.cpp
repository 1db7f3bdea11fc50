// Profile likelihood: hold one parameter, refit the others, and find where the objective has risen
// by the threshold. The root of the rise is linear in the parameter for a linear model, and nearly
// so for most others, so that is what the search interpolates.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "fit/uncertainty.hpp"

namespace saltus::fit {
namespace {

/// A side is open if the profile is still low this many parameter sizes away.
constexpr double horizon = 1e4;

struct End {
  std::optional<double> value;
  std::string trouble;
  Vector lowest_values;
  double lowest = std::numeric_limits<double>::infinity();
};

struct Sample {
  double distance = 0;
  double excess = -1;  ///< sqrt(rise / threshold) - 1, so 0 at the end of the interval.
  Vector values;       ///< Empty if the point could not be simulated.
  bool converged = true;
};

class Side {
 public:
  Side(Objective& objective, const Summary& summary, SearchOptions options, std::size_t j,
       double sign, double threshold)
      : objective_(objective),
        summary_(summary),
        box_(options.box),
        options_(std::move(options)),
        j_(j),
        sign_(sign),
        threshold_(threshold),
        centre_(summary.estimates[j].value),
        inner_{.values = summary.values()} {}

  End find(double quantile) {
    const std::optional<double> error = summary_.estimates[j_].std_error;
    double size = std::max(std::abs(centre_), std::abs(objective_.problem().free[j_].value));
    if (size == 0) size = error.value_or(1);
    const double linear = error ? quantile * *error : 0.1 * size;
    const double limit = std::min(box_.room(j_, centre_, sign_), horizon * std::max(size, linear));
    start_along_correlation();

    double distance = std::min({linear, 10 * size, limit});
    while (inner_.distance < limit) {
      Sample sample = refit(distance);
      if (sample.values.empty() || sample.excess >= 0) {
        narrow(std::move(sample), limit);
        break;
      }
      if (close_enough(sample)) {
        finish(sample);
        break;
      }
      // Aim a little past the end, so as to bracket it.
      const double growth = std::clamp(1.05 / (sample.excess + 1), 1.2, 4.0);
      distance = std::min(distance * growth, limit);
      step_inside(std::move(sample));
    }
    return end_;
  }

 private:
  static bool close_enough(const Sample& sample) {
    return !sample.values.empty() && std::abs(sample.excess) < 1e-5;
  }

  void start_along_correlation() {
    const std::size_t n = summary_.estimates.size();
    trend_.assign(n, 0);
    for (std::size_t i = 0; i < n; ++i) {
      const double correlation = summary_.correlation[i * n + j_];
      if (std::isnan(correlation)) continue;
      trend_[i] = sign_ * correlation * *summary_.estimates[i].std_error /
                  *summary_.estimates[j_].std_error;
    }
  }

  void step_inside(Sample sample) {
    for (std::size_t i = 0; i < trend_.size(); ++i) {
      trend_[i] = (sample.values[i] - inner_.values[i]) / (sample.distance - inner_.distance);
    }
    inner_ = std::move(sample);
  }

  /// Starts from where the path so far leads; if that goes badly, from the last point inside.
  Sample refit(double distance) {
    const bool at_bound = distance >= box_.room(j_, centre_, sign_);
    const double bound = sign_ > 0 ? box_.upper[j_] : box_.lower[j_];
    const double value = at_bound ? bound : box_.clamp(j_, centre_ + sign_ * distance);
    options_.box.lower[j_] = options_.box.upper[j_] = value;
    Sample sample{.distance = distance};
    for (const double ahead : {distance - inner_.distance, 0.0}) {
      Vector start = box_.move(inner_.values, trend_, ahead);
      start[j_] = value;
      const SearchResult result = minimise(objective_, start, options_);
      if (result.outcome == Outcome::interrupted) throw Interrupted{};
      if (!result.best) continue;
      if (result.best->objective < end_.lowest) {
        end_.lowest = result.best->objective;
        end_.lowest_values = result.best->values;
      }
      const double rise = std::max(result.best->objective - *summary_.objective, 0.0);
      const double excess = std::sqrt(rise / threshold_) - 1;
      if (sample.values.empty() || excess < sample.excess) {
        sample = {distance, excess, result.best->values, result.outcome == Outcome::converged};
      }
      if (sample.excess < 0 || (sample.converged && sample.excess < 1)) break;
    }
    return sample;
  }

  /// False position, in the Illinois form, between the inner point and an outer one.
  void narrow(Sample outer, double limit) {
    double inner_weight = 1;
    double outer_weight = 1;
    int last_side = 0;
    for (int attempt = 0; attempt < 60 && !close_enough(outer); ++attempt) {
      const double width = outer.distance - inner_.distance;
      if (width < 1e-6 * outer.distance) break;
      double share = 0.5;
      if (!outer.values.empty() && outer.excess < 10) {
        const double below = -inner_.excess * inner_weight;
        share = below / (below + outer.excess * outer_weight);
      }
      Sample sample = refit(inner_.distance + share * width);
      if (close_enough(sample)) return finish(sample);
      const int side = sample.values.empty() || sample.excess >= 0 ? 1 : -1;
      if (side > 0) {
        outer = std::move(sample);
        outer_weight = 1;
        if (last_side > 0) inner_weight /= 2;
      } else {
        step_inside(std::move(sample));
        inner_weight = 1;
        if (last_side < 0) outer_weight /= 2;
      }
      last_side = side;
    }
    // A model that breaks only on the bound itself leaves the side open.
    if (outer.distance >= limit && !close_enough(outer)) return;
    if (outer.values.empty()) {
      end_.trouble = fmt::format("is unknown, because the model cannot be simulated beyond {:.6g}",
                                 inner_.values[j_]);
      return;
    }
    finish(outer);
    if (outer.excess > 0.01) {
      end_.trouble = "may be too close, because the refitted objective jumps there";
    }
  }

  void finish(const Sample& sample) {
    end_.value = sample.values[j_];
    if (!sample.converged) end_.trouble = "may be too close, because the refit there stalled";
  }

  Objective& objective_;
  const Summary& summary_;
  Box box_;
  SearchOptions options_;
  std::size_t j_;
  double sign_;
  double threshold_;
  double centre_;
  Sample inner_;  ///< The farthest point known to lie inside the interval.
  Vector trend_;  ///< Change of each parameter per unit of distance.
  End end_;
};

void warn_of_better_minimum(const End& end, Summary& summary) {
  std::string values;
  for (std::size_t j = 0; j < summary.estimates.size(); ++j) {
    values += fmt::format("{}{} = {:.8g}", j > 0 ? ", " : "", summary.estimates[j].name,
                          end.lowest_values[j]);
  }
  summary.warnings.push_back(fmt::format(
      "Profiling found a lower objective, {:.8g}, so this fit is only a local minimum and its "
      "intervals do not hold. Fit again from {}.",
      end.lowest, values));
}

}  // namespace

void add_profiles(Crew& crew, const SearchResult& fitted, const Noise& noise,
                  const Options& options, Summary& summary) {
  const double quantile = noise.quantile(options.confidence);
  const double threshold = noise.dispersion * quantile * quantile / 2;
  if (threshold <= 10 * fitted.best->noise) {
    summary.warnings.emplace_back(
        "There are no profile intervals: the model's numerical error would decide them, as the "
        "noise in the data is hardly larger. Tighten the model's tolerances.");
    return;
  }
  const Box box = bounds_of(crew.objective().problem());
  std::vector<End> ends(2 * summary.estimates.size());
  crew.run(ends.size(), [&](std::size_t task, Objective& objective) {
    const std::size_t j = task / 2;
    const auto report = [&](std::size_t /*iteration*/, const Point& /*point*/) {
      crew.report("profiling " + summary.estimates[j].name);
    };
    const SearchOptions search{Method::least_squares, box, options.max_iterations, report};
    ends[task] =
        Side(objective, summary, search, j, task % 2 == 0 ? -1 : 1, threshold).find(quantile);
  });

  for (std::size_t task = 0; task < ends.size(); ++task) {
    Estimate& estimate = summary.estimates[task / 2];
    if (task % 2 == 0 && !box.fixed(task / 2)) {
      estimate.profile = Interval{ends[task].value, ends[task + 1].value};
    }
    if (ends[task].trouble.empty()) continue;
    summary.warnings.push_back(fmt::format("The {} end of the interval for {} {}.",
                                           task % 2 == 0 ? "lower" : "upper", estimate.name,
                                           ends[task].trouble));
  }
  const End& lowest = *std::ranges::min_element(ends, {}, &End::lowest);
  if (lowest.lowest < *summary.objective - std::max(1e-3 * threshold, fitted.resolution)) {
    warn_of_better_minimum(lowest, summary);
  }
}

}  // namespace saltus::fit
