// Rounds of Ipopt. After each, the whole run is surveyed, and readings are added where a path
// constraint fails between those that were enforced.
#include "fit/constraints/constrained.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <utility>

#include "fit/constraints/fences.hpp"
#include "fit/constraints/judge.hpp"
#include "fit/constraints/readings.hpp"
#include "fit/constraints/scaled.hpp"

namespace saltus::fit {
namespace {

constexpr int most_rounds = 40;
/// Up to this many parameters, differences of gradients cost less than the iterations they save.
constexpr std::size_t few_parameters = 12;
/// Scales come from the slopes here, and from those a tenth of each size away, as a nudge of this
/// share predicts them. At a minimum, or where all is at rest, the first say nothing.
constexpr double nudge = 1e-3;

/// The length of each piece with a free end, in shares of the run. A piece keeps a little, since
/// the derivative by its end needs an event of its own.
std::vector<Order> piece_lengths(const Constraints& constraints, const Vector& values) {
  constexpr double shortest = 1e-9;
  std::vector<Order> lengths;
  for (const Grid& grid : constraints.grids) {
    const double span = grid.knots.back().at(values) - grid.knots.front().at(values);
    for (std::size_t k = 1; k < grid.knots.size() && grid.free_times; ++k) {
      const Moment &from = grid.knots[k - 1], &to = grid.knots[k];
      Moment length{(to.constant - from.constant) / span - shortest};
      for (const auto& [j, weight] : to.terms) length.terms.emplace_back(j, weight / span);
      for (const auto& [j, weight] : from.terms) length.terms.emplace_back(j, -weight / span);
      if (!length.terms.empty()) lengths.push_back({std::move(length)});
    }
  }
  return lengths;
}

/// The members of a family such as u[3] share one. Values that are all 0 leave it to `fallback`.
Vector family_sizes(const march::Problem& problem, const Vector& values, const Vector& fallback,
                    double least_share) {
  const auto family = [&](std::size_t j) {
    const std::string& name = problem.free[j].name;
    return name.ends_with(']') ? name.substr(0, name.rfind('[')) : name;
  };
  std::map<std::string, double> largest;
  for (std::size_t j = 0; j < values.size(); ++j) {
    largest[family(j)] = std::max(largest[family(j)], std::abs(values[j]));
  }
  Vector sizes(values.size());
  for (std::size_t j = 0; j < values.size(); ++j) {
    const double size = largest[family(j)];
    sizes[j] = std::exp2(
        std::round(std::log2(size > 0 ? std::max(size, least_share * fallback[j]) : fallback[j])));
  }
  return sizes;
}

class Constrained {
 public:
  Constrained(const march::Problem& problem, const Constraints& constraints, const Vector& start,
              const SearchOptions& options, const Control& control, SearchResult& result)
      : problem_(problem),
        constraints_(constraints),
        options_(options),
        result_(result),
        n_(start.size()),
        tolerance_(constraint_tolerance(*problem.model)),
        probe_(problem, constraints, control),
        plan_(problem, constraints, start),
        lengths_(piece_lengths(constraints, start)),
        fences_(constraints, tolerance_),
        program_(probe_, [this](const Readings& found) { return take(found); }),
        is_time_(n_),
        origins_(n_),
        values_(start) {
    for (const Grid& grid : constraints.grids) {
      for (const Moment& knot : grid.knots) {
        for (const auto& [j, weight] : knot.terms) {
          is_time_[j] = is_time_[j] || grid.free_times;
          origins_[j] = grid.knots.front().constant;
        }
      }
    }
    if (n_ <= few_parameters) program_.measure_curvature();
  }

  const Objective& objective() const { return probe_.objective(); }

  /// Starts to either side, if this one was a saddle or a peak that the search never left.
  std::vector<Vector> side_starts(const Vector& start) const {
    const bool rests = std::ranges::any_of(level_, [&](std::size_t j) {
      return std::abs(result_.best->values[j] - start[j]) <= nudge * sizes_[j];
    });
    if (!rests) return {};
    return {nudged(start, sizes_, 0.1), nudged(start, sizes_, -0.1)};
  }

  void run() {
    if (!begin()) return;
    std::optional<SearchResult> solved;  // The last round that converged.
    IpoptExit exit = IpoptExit::stuck;
    bool warm = false;
    for (int round = 0, rescalings = 0; round < most_rounds && !exhausted(); ++round) {
      exit = solve(std::exchange(warm, false));
      if (!look(program_.unscaled(iterate_.x))) {
        exit = IpoptExit::stuck;
        break;
      }
      if (exit == IpoptExit::stuck && is_stationary()) exit = IpoptExit::solved;
      if (exit == IpoptExit::unbounded || exit == IpoptExit::overdetermined) break;
      if (rescalings < 3 && rescale()) {
        ++rescalings;
        exit = IpoptExit::stuck;
        continue;
      }
      if (exit != IpoptExit::solved) {
        if (fences_.raise()) continue;
        if (program_.measures_curvature()) break;
        program_.measure_curvature();
        continue;
      }
      add_multipliers();
      if (cross_fences()) {
        solved.reset();
        exit = IpoptExit::stuck;
        continue;
      }
      if (all_met()) land_on_bounds();
      solved = result_;
      if (!plan_.refine(courses_, allowed(), values_)) break;
      warm = true;
    }
    if (solved && exit == IpoptExit::stuck && !solved->standings.empty()) {
      solved->history = result_.history;
      result_ = std::move(*solved);
      exit = IpoptExit::solved;
    } else if (exit == IpoptExit::solved && all_met()) {
      sharpen();
    }
    conclude(exit);
  }

 private:
  const std::vector<Reading>& readings() const { return plan_.readings(); }
  bool exhausted() const { return result_.history.size() > options_.max_iterations; }
  bool all_met() const { return std::ranges::all_of(result_.standings, &Standing::met); }

  bool take(const Readings& found) {
    const Point& point = found.point;
    result_.best = point;
    result_.standings.clear();
    result_.history.push_back(point.objective);
    if (options_.report) options_.report(result_.history.size() - 1, point);
    const bool patient = program_.measures_curvature() || ++round_iterations_ < 100 + n_;
    return !fences_.notice(point.values, found.events) && patient && !exhausted();
  }

  Vector allowed() const {
    Vector amounts;
    for (const Course& course : courses_) amounts.push_back(tolerance_ * course.size);
    return amounts;
  }

  /// Moves to a point, and judges it.
  bool look(const Vector& values) {
    std::optional<Readings> found = probe_.read(values, readings());
    auto courses = found ? probe_.survey(values) : std::nullopt;
    if (!courses) return false;
    values_ = values;
    here_ = std::move(*found);
    courses_ = std::move(*courses);
    // Sides that cancel, as in a - b == 0, are as large as what moves them.
    for (std::size_t i = 0; i < readings().size(); ++i) {
      double& size = courses_[plan_.course_of(readings()[i])].size;
      for (std::size_t j = 0; j < n_; ++j) {
        size = std::max(size, 1e-4 * std::abs(here_.slopes(j, i) * (values[j] - origins_[j])));
      }
    }
    result_.best = here_.point;
    result_.standings = judge(problem_, constraints_, courses_);
    if (all_met() && (!feasible_ || here_.point.objective < feasible_->objective))
      feasible_ = here_.point;
    return true;
  }

  /// Times count from the start of the run, whose clock may read anything.
  Vector magnitudes(Vector values) const {
    for (std::size_t j = 0; j < n_; ++j) values[j] -= origins_[j];
    return values;
  }

  Vector nudged(Vector values, const Vector& sizes, double share = nudge) const {
    for (std::size_t j = 0; j < n_; ++j) {
      const double change = share * sizes[j] * (0.5 + std::fmod(0.618 * static_cast<double>(j), 1));
      const double sign = options_.box.room(j, values[j], change) >= std::abs(change) ? 1 : -1;
      if (!is_time_[j]) values[j] = options_.box.clamp(j, values[j] + sign * change);
    }
    return values;
  }

  Readings read_beside(const Vector& sizes) {
    return probe_.read(nudged(values_, sizes), readings()).value_or(here_);
  }

  bool begin() {
    for (const march::FreeParameter& parameter : problem_.free) {
      const double range = parameter.max - parameter.min;
      sizes_.push_back(range > 0 && std::isfinite(range) ? range / 2 : 1);
    }
    sizes_ = family_sizes(problem_, magnitudes(values_), sizes_, 0);
    if (!look(values_)) {
      result_.reason = probe_.failure();
      // As for sqrt(k) at k = 0, there may be a value but no derivative.
      if (!probe_.survey(values_) || !look(nudged(values_, sizes_))) return false;
    }
    result_.history = {here_.point.objective};
    plan_.drop_repeats(here_, read_beside(sizes_));
    if (!look(values_)) return false;
    scales_ = measure(sizes_);
    for (std::size_t j = 0; j < n_; ++j) {
      bool is_level = here_.point.gradient[j] == 0 && !is_time_[j];
      for (std::size_t i = 0; i < readings().size(); ++i)
        is_level = is_level && here_.slopes(j, i) == 0;
      if (is_level) level_.push_back(j);
    }
    return true;
  }

  /// With one scale for each course, in the place of those of the readings.
  Scales measure(const Vector& sizes) {
    const Readings beside = read_beside(sizes);
    const auto reach = [&](std::span<const double> slopes, std::span<const double> others) {
      double sum = 0;
      for (std::size_t j = 0; j < n_; ++j) {
        sum += (std::abs(slopes[j]) + std::abs(others[j] - slopes[j]) * 0.1 / nudge) * sizes[j];
      }
      return sum;
    };
    Scales scales{sizes, reach(here_.point.gradient, beside.point.gradient),
                  Vector(courses_.size())};
    if (scales.objective == 0) scales.objective = 1;
    for (std::size_t i = 0; i < readings().size(); ++i) {
      double& scale = scales.readings[plan_.course_of(readings()[i])];
      scale = std::max(scale, reach(here_.slopes.column(i), beside.slopes.column(i)));
    }
    for (std::size_t k = 0; k < courses_.size(); ++k) {
      if (scales.readings[k] == 0) scales.readings[k] = courses_[k].size > 0 ? courses_[k].size : 1;
    }
    return scales;
  }

  // Tolerances that were set at a far start mean little here.
  bool rescale() {
    const Scales now = measure(family_sizes(problem_, magnitudes(values_), sizes_, 1e-2));
    const auto near = [](double a, double b) { return a < 100 * b && b < 100 * a; };
    if (near(now.objective, scales_.objective) &&
        std::ranges::equal(now.values, scales_.values, near) &&
        std::ranges::equal(now.readings, scales_.readings, near)) {
      return false;
    }
    scales_ = now;
    return true;
  }

  double slope_tolerance() const { return std::clamp(10 * objective().accuracy(), 1e-9, 1e-4); }
  double last_barrier() const { return 1e-2 * slope_tolerance() * sharpness_; }

  // A stiff penalty sets the objective's scale, and the barrier's last weight can then hide all
  // the other terms. It is lowered for as long as that gains much.
  void sharpen() {
    constexpr double least = 1e-9, share = 1e-4;
    while (sharpness_ > least && !exhausted() &&
           last_barrier() * scales_.objective > 1e-2 * share * std::abs(result_.best->objective) &&
           last_barrier() * scales_.objective > objective().worst_noise(*result_.best)) {
      SearchResult before = result_;
      sharpness_ *= 1e-3;
      solve(true);
      const double gain = share * std::abs(before.best->objective);
      if (!look(program_.unscaled(iterate_.x)) || !all_met() ||
          here_.point.objective > before.best->objective - gain) {
        result_ = std::move(before);
        return;
      }
      add_multipliers();
    }
  }

  IpoptExit solve(bool warm) {
    Scales scales{scales_.values, scales_.objective};
    Vector noise;
    std::vector<Order> orders = fences_.orders();
    orders.insert(orders.begin(), lengths_.begin(), lengths_.end());
    rows_ = {Vector(orders.size(), 0), Vector(orders.size(), HUGE_VAL)};
    IpoptSettings settings{slope_tolerance(), 0.1 * tolerance_};
    double worst = 0;
    for (const Reading& reading : readings()) {
      const std::size_t k = plan_.course_of(reading);
      const double scale = scales.readings.emplace_back(scales_.readings[k]);
      const double allowed = tolerance_ * courses_[k].size;
      noise.push_back(0.1 * allowed);
      if (allowed > 0) settings.feasibility = std::min(settings.feasibility, 0.1 * allowed / scale);
      worst = std::max(worst, result_.standings[k].violation / scale);
      // A constraint that no parameter can move off its limit needs some room inside.
      const double room = 1e-3 * std::min(tolerance_, allowed > 0 ? allowed / scale : 1e-12);
      using enum Constraint::Sense;
      const Constraint::Sense sense = constraints_.list[reading.constraint].sense;
      rows_.lower.push_back(sense == at_most ? -HUGE_VAL : sense == at_least ? -room : 0);
      rows_.upper.push_back(sense == at_least ? HUGE_VAL : sense == at_most ? room : 0);
    }
    settings.feasibility = std::max(settings.feasibility, 1e-14);
    // A heavy barrier would draw the start to the middle of the bounds, and so forget it.
    settings.barrier = 0.03 / static_cast<double>(n_ + rows_.lower.size());
    if (warm) settings.barrier *= std::clamp(10 * worst, 1e-5, 1.0);
    settings.last_barrier = last_barrier();
    settings.warm = warm;
    program_.pose(std::move(orders), readings(), std::move(scales), std::move(noise));
    iterate_.x = program_.scaled(values_);
    bounds_ = {program_.scaled(options_.box.lower), program_.scaled(options_.box.upper)};
    round_iterations_ = 0;
    return run_ipopt(program_, bounds_, rows_, settings, iterate_);
  }

  /// How far row i is from the limit that its multiplier presses on.
  double slack(const Linearisation& at, std::size_t i) const {
    return iterate_.multipliers[i] > 0 ? rows_.upper[i] - at.rows[i] : at.rows[i] - rows_.lower[i];
  }

  // Noise can keep Ipopt from its tolerance at a point that is optimal for every purpose.
  bool is_stationary() {
    const Linearisation* at = program_.at(iterate_.x);
    if (at == nullptr) return false;
    const Vector gradient = lagrangian_gradient(*at, iterate_.multipliers);
    double slope = 0, gain = 0;
    for (std::size_t j = 0; j < n_; ++j) {
      const double lower = iterate_.lower[j], upper = iterate_.upper[j];
      slope += std::abs(gradient[j] - lower + upper);
      if (std::isfinite(bounds_.lower[j])) gain += lower * (iterate_.x[j] - bounds_.lower[j]);
      if (std::isfinite(bounds_.upper[j])) gain += upper * (bounds_.upper[j] - iterate_.x[j]);
    }
    for (std::size_t i = 0; i < at->rows.size(); ++i) {
      if (std::max(rows_.lower[i] - at->rows[i], at->rows[i] - rows_.upper[i]) > tolerance_) {
        return false;
      }
      const double room = slack(*at, i);
      (std::isfinite(room) ? gain : slope) +=
          std::abs(iterate_.multipliers[i] * (std::isfinite(room) ? room : 1));
    }
    return slope <= std::max(1e-5, tolerance_) && gain <= tolerance_;
  }

  void add_multipliers() {
    const Linearisation& at = *program_.at(iterate_.x);
    for (Standing& standing : result_.standings) standing.multiplier = 0;
    std::vector<std::size_t> binding;
    for (std::size_t k = 0; k < readings().size(); ++k) {
      const std::size_t i = program_.orders() + k;
      const double multiplier = iterate_.multipliers[i];
      Standing& standing = result_.standings[plan_.course_of(readings()[k])];
      *standing.multiplier -= multiplier * scales_.objective / program_.scales().readings[k];
      if (!plan_.is_equality(readings()[k]) && std::abs(multiplier) <= slack(at, i)) continue;
      binding.push_back(k);
      standing.active = standing.met;
    }
    for (Standing& standing : result_.standings) {
      if (standing.met && !standing.active) standing.multiplier = 0;
    }
    result_.binding = here_.slopes.select(binding);
  }

  bool cross_fences() {
    const Linearisation& at = *program_.at(iterate_.x);
    std::vector<bool> leans;
    double pressure = 0;
    for (std::size_t i = lengths_.size(); i < program_.orders(); ++i) {
      leans.push_back(std::abs(iterate_.multipliers[i]) > slack(at, i));
      pressure += std::abs(iterate_.multipliers[i]);
    }
    // The margins on the two sides of a fence cost that much.
    const double noise = (1 + 4 * pressure) * tolerance_ * scales_.objective;
    return fences_.cross(leans, here_.point.objective, noise);
  }

  // An interior-point method stops just short of them.
  void land_on_bounds() {
    Vector values = values_;
    for (std::size_t j = 0; j < n_; ++j) {
      const auto presses = [&](double multiplier, double bound) {
        return !is_time_[j] && std::abs(iterate_.x[j] - bound) < std::min(multiplier, 1e-4);
      };
      if (presses(iterate_.lower[j], bounds_.lower[j])) values[j] = options_.box.lower[j];
      if (presses(iterate_.upper[j], bounds_.upper[j])) values[j] = options_.box.upper[j];
    }
    if (values == values_) return;
    const SearchResult inside = result_;
    const Vector before = values_;
    if (!look(values)) return;
    if (!all_met() ||
        here_.point.objective > inside.best->objective + tolerance_ * scales_.objective) {
      look(before);
    }
    for (std::size_t k = 0; k < inside.standings.size(); ++k) {
      result_.standings[k].active = inside.standings[k].active;
      result_.standings[k].multiplier = inside.standings[k].multiplier;
    }
  }

  std::string obstacle(IpoptExit exit) const {
    if (exit == IpoptExit::overdetermined) {
      return "The equalities outnumber the free parameters; remove some, or free more.";
    }
    if (exit == IpoptExit::unbounded) {
      return "The parameters grow without limit, so there may be no minimum; give them bounds.";
    }
    if (exhausted()) {
      return fmt::format("No optimum was reached in {} iterations; raise max_iterations.",
                         options_.max_iterations);
    }
    if (objective().failures() > 0) {
      return fmt::format(
          "Some points cannot be simulated ({}); set bounds that keep the parameters where the "
          "model holds.",
          probe_.failure());
    }
    return all_met() ? "No step improves this point, yet it is not an optimum. The objective or a "
                       "constraint may have a kink or jump here; try more starts, or smoothing."
                     : "No nearby values come closer; relax the constraints or the bounds, or try "
                       "other starts.";
  }

  void conclude(IpoptExit exit) {
    if (result_.standings.size() != courses_.size()) look(values_);
    if (exit != IpoptExit::solved && exit != IpoptExit::unbounded && feasible_ &&
        (!all_met() || feasible_->objective < result_.best->objective)) {
      look(Vector(feasible_->values));
    }
    // A temperature in kelvin is allowed far more than the parameters could ever move it.
    for (std::size_t k = 0; exit == IpoptExit::infeasible && k < courses_.size(); ++k) {
      Standing& standing = result_.standings[k];
      if (standing.violation > tolerance_ * scales_.readings[k])
        standing.met = standing.active = false;
    }
    result_.avoided.resize(n_);
    result_.slack = result_.best->noise;
    result_.resolution = objective().worst_noise(*result_.best) + tolerance_ * scales_.objective;
    const std::string violations = list_violations(problem_, result_.standings);
    if (exit == IpoptExit::solved && all_met()) {
      result_.outcome = Outcome::converged;
      result_.reason = "No step that keeps the constraints can lower the objective.";
    } else if (exit == IpoptExit::solved && fails_only_between()) {
      result_.outcome = Outcome::stalled;
      result_.reason = fmt::format(
          "Between the instants at which it is enforced, {}. {}", violations,
          exhausted() ? "Raise max_iterations."
                      : "If that matters, give the controls more pieces or linear ones, or tighten "
                        "time.rtol.");
    } else {
      result_.outcome = all_met() ? Outcome::stalled : Outcome::infeasible;
      result_.reason = all_met() ? obstacle(exit)
                                 : fmt::format("The constraints are not met: {}. {}", violations,
                                               obstacle(exit));
      for (Standing& standing : result_.standings) standing.multiplier.reset();
    }
  }

  bool fails_only_between() const {
    std::vector<bool> enforced(result_.standings.size());
    for (const Reading& reading : readings())
      enforced[plan_.course_of(reading)] = plan_.is_equality(reading);
    for (std::size_t k = 0; k < enforced.size(); ++k) {
      const Standing& standing = result_.standings[k];
      if (!standing.met && !(standing.path && enforced[k])) return false;
    }
    return true;
  }

  const march::Problem& problem_;
  const Constraints& constraints_;
  const SearchOptions& options_;
  SearchResult& result_;
  const std::size_t n_;
  const double tolerance_;
  Probe probe_;
  ReadingPlan plan_;
  const std::vector<Order> lengths_;
  Fences fences_;
  ScaledProgram program_;
  std::vector<bool> is_time_;
  Vector origins_;
  Vector sizes_;  ///< Of the parameters, at the start.
  Scales scales_;
  double sharpness_ = 1;
  std::optional<Point> feasible_;   ///< The lowest point that was seen to meet the constraints.
  std::vector<std::size_t> level_;  ///< The parameters on which nothing depends at the start.

  // Of the last `look`.
  Vector values_;
  Readings here_;
  std::vector<Course> courses_;

  // Of the last round.
  Iterate iterate_;
  Box bounds_, rows_;
  std::size_t round_iterations_ = 0;
};

}  // namespace

SearchResult minimise_constrained(const march::Problem& problem, const Constraints& constraints,
                                  const Vector& start, const SearchOptions& options,
                                  const Control& control) {
  require_ipopt();
  SearchResult best;
  std::size_t evaluations = 0, failures = 0;
  std::vector<Vector> starts{start};
  for (std::size_t k = 0; k < starts.size() && best.outcome != Outcome::interrupted; ++k) {
    SearchResult result;
    Constrained search(problem, constraints, starts[k], options, control, result);
    try {
      search.run();
      if (k == 0) std::ranges::move(search.side_starts(start), std::back_inserter(starts));
    } catch (const Interrupted&) {
      result.outcome = best.outcome = Outcome::interrupted;
      result.avoided.resize(start.size());
    }
    evaluations += search.objective().evaluations();
    failures += search.objective().failures();
    const bool is_met = result.outcome == Outcome::converged || result.outcome == Outcome::stalled;
    if (k == 0 || (is_met && (best.outcome == Outcome::infeasible ||
                              result.best->objective < best.best->objective - best.resolution))) {
      best = std::move(result);
    }
  }
  best.own_evaluations = evaluations;
  best.own_failures = failures;
  return best;
}

void order_times(const march::Problem& problem, const Constraints& constraints, Vector& values) {
  for (const Grid& grid : constraints.grids) {
    const std::vector<Moment>& knots = grid.knots;
    // Between each two knots that are given, the free ones keep the shares that they were drawn at.
    for (std::size_t first = 0, end = 1; grid.free_times && end < knots.size(); ++end) {
      if (end + 1 < knots.size() && !knots[end].terms.empty()) continue;
      Vector shares;
      for (std::size_t k = first + 1; k < end; ++k) {
        const march::FreeParameter& time = problem.free[knots[k].terms[0].first];
        shares.push_back((knots[k].at(values) - time.min) / (time.max - time.min));
      }
      std::ranges::sort(shares);
      for (std::size_t k = first + 1; k < end; ++k) {
        const std::size_t j = knots[k].terms[0].first;
        const double time =
            std::lerp(knots[first].at(values), knots[end].at(values), shares[k - first - 1]);
        values[j] = std::clamp(time, problem.free[j].min, problem.free[j].max);
      }
      first = end;
    }
  }
}

}  // namespace saltus::fit
