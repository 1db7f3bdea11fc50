// The gaps between segments first count as residuals, with a weight that grows tenfold from stage
// to stage. That keeps the runs near the data while the parameters find their way. Once the gaps
// are small, Gauss-Newton steps with the gaps as constraints close them.
#include "fit/shooting/shooting.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "fit/identify.hpp"
#include "fit/noise.hpp"
#include "fit/shooting/segments.hpp"

namespace saltus::fit {
namespace {

/// At a weight of 1, a gap of a state's whole size counts as a residual of an output's whole size.
/// At this one a gap is a constraint, to the precision that the decompositions keep.
constexpr double rigid = 1e8;
constexpr int stages = 6;

class Shooter {
 public:
  Shooter(Objective& objective, Segments& segments, const SearchOptions& options,
          SearchResult& result)
      : objective_(objective),
        loss_(objective.problem().loss),
        segments_(segments),
        options_(options),
        result_(result),
        n_(segments.states()) {}

  void run(const Vector& start) {
    if (!begin(start)) return;
    if (!segments_.measures_states()) relax(0.1, true);
    bool closed = false;
    std::vector<Vector> passed;
    for (int stage = 0; stage < stages && !closed && !exhausted(); ++stage) {
      relax(std::pow(10.0, stage), false);
      passed.push_back(shot_.point.values);
      closed = largest_gap(shot_).first < 0.03 && close();
    }
    result_.best = shot_.point;
    if (!finish_in_one_piece(closed, passed)) finish_in_segments(closed);
  }

 private:
  struct Move {
    Vector step;
    Vector node_steps;
    double gain = 0;  ///< As the linear model predicts it.
  };

  bool exhausted() const { return result_.history.size() > options_.max_iterations; }

  void accept(Shot shot) {
    shot_ = std::move(shot);
    result_.best = shot_.point;
    result_.history.push_back(shot_.point.objective);
    if (options_.report) options_.report(result_.history.size() - 1, shot_.point);
  }

  // States that are not measured either run on from segment to segment, or return to their starts.
  bool begin(const Vector& start) {
    Vector nodes = segments_.measured_nodes();
    std::optional<Shot> best = segments_.shoot(start, nodes);
    const Vector starts = segments_.start_nodes(start);
    bool unmeasured = false;
    for (std::size_t k = 0; k < starts.size(); ++k) {
      if (!std::isnan(nodes[k]) || segments_.state(k % n_).discrete()) continue;
      nodes[k] = starts[k];
      unmeasured = true;
    }
    std::optional<Shot> other = unmeasured ? segments_.shoot(start, nodes) : std::nullopt;
    if (other && (!best || other->point.objective < best->point.objective)) best = std::move(other);
    if (!best) {
      result_.reason = segments_.failure();
      return false;
    }
    result_.avoided.resize(start.size());
    accept(std::move(*best));
    return true;
  }

  void find_sizes() {
    const Point& point = shot_.point;
    signal_ = norm(point.sizes) / std::sqrt(static_cast<double>(point.sizes.size()));
    if (signal_ == 0) signal_ = 1;
    sizes_.assign(n_, 0);
    for (std::size_t k = 0; k < shot_.nodes.size(); ++k) {
      sizes_[k % n_] = std::max(sizes_[k % n_], std::abs(shot_.nodes[k]));
    }
    for (std::size_t i = 0; i < n_; ++i) {
      // Below the absolute tolerance a state is noise. One at rest has yet to show its size.
      const double nominal = segments_.state(i).nominal;
      sizes_[i] = sizes_[i] > 0 ? std::max(sizes_[i], 1e-2 * nominal) : nominal;
    }
  }

  double size_of(std::size_t j) const {
    const double start = objective_.problem().free[j].value, value = shot_.point.values[j];
    const double effect = influence(shot_.point, j);
    if (start != 0) return std::max(std::abs(start), std::abs(value));
    return std::max(std::abs(value), effect > 0 && std::isfinite(effect) ? 1 / effect : 1);
  }

  /// As a share of its state's size, with its place.
  std::pair<double, std::size_t> largest_gap(const Shot& shot) const {
    std::pair<double, std::size_t> largest;
    for (std::size_t k = 0; k < shot.nodes.size(); ++k) {
      largest = std::max(largest, {std::abs(shot.arrived[k] - shot.nodes[k]) / sizes_[k % n_], k});
    }
    return largest;
  }

  double gap_cost(const Shot& shot, double weight) const {
    double sum = 0;
    for (std::size_t k = 0; k < shot.nodes.size(); ++k) {
      sum += square((shot.arrived[k] - shot.nodes[k]) / sizes_[k % n_]);
    }
    return square(weight * signal_) * sum / 2;
  }

  /// A robust loss is met by reweighting.
  Vector secant_weights() const {
    Vector weights;
    for (const double r : shot_.point.residuals) weights.push_back(r == 0 ? 1 : loss_.slope(r) / r);
    return weights;
  }

  Chain chain(double weight, double damping, Vector cells) const {
    for (double& each : cells) each = std::sqrt(each);
    Weights weights{std::move(cells)};
    for (std::size_t i = 0; i < n_; ++i) {
      const bool discrete = segments_.state(i).discrete();
      weights.gaps.push_back((discrete ? std::max(weight, 1e6) : weight) * signal_ / sizes_[i]);
      weights.steps.push_back(discrete ? 0 : damping * signal_ / sizes_[i]);
    }
    return {segments_.links(shot_, weights), n_, shot_.point.values.size()};
  }

  /// `restraints` are more rows over the parameters.
  Move plan(const Chain& linear, const Matrix& restraints, bool nodes_only) const {
    const Vector& values = shot_.point.values;
    Matrix padded(restraints.rows(), values.size() + 1);
    std::copy_n(restraints.data(), restraints.rows() * values.size(), padded.data());
    const Matrix rows = stack(linear.reduced(), padded);
    Vector step(values.size());
    if (!nodes_only) step = bounded_step(rows, options_.box.steps_from(values));
    Move move{step, linear.states(step)};
    step.push_back(1);
    move.gain = -square(norm(rows.times(step))) / 2;
    return move;
  }

  std::optional<Shot> take(const Move& move) {
    Vector nodes = shot_.nodes;
    for (std::size_t k = 0; k < nodes.size(); ++k) nodes[k] += move.node_steps[k];
    const auto finite = [](double x) { return std::isfinite(x); };
    if (!std::ranges::all_of(nodes, finite) || !std::ranges::all_of(move.step, finite)) return {};
    return segments_.shoot(options_.box.move(shot_.point.values, move.step), std::move(nodes));
  }

  /// Levenberg-Marquardt on the residuals and the weighted gaps, until little is left to gain.
  void relax(double weight, bool nodes_only) {
    find_sizes();
    const std::size_t free = shot_.point.values.size();
    const auto merit = [&](const Shot& shot) {
      return shot.point.objective + gap_cost(shot, weight);
    };
    const int most_attempts = nodes_only ? 12 : 100;
    for (int attempt = 0; attempt < most_attempts && !exhausted(); ++attempt) {
      const Vector cells = secant_weights();
      Matrix restraints(free, free);
      for (std::size_t j = 0; j < free; ++j) restraints(j, j) = damping_ * signal_ / size_of(j);
      Move move = plan(chain(weight, damping_, cells), restraints, nodes_only);
      move.gain += gap_cost(shot_, weight);
      for (std::size_t c = 0; c < cells.size(); ++c) {
        move.gain += cells[c] * square(shot_.point.residuals[c]) / 2;
      }
      const double before = merit(shot_);
      if (!(move.gain > 1e-4 * before + objective_.worst_noise(shot_.point))) {
        // Heavy damping hides what is left, unless longer steps have failed.
        if (damping_ < 1e-4 || std::exchange(refused_, false)) break;
        damping_ /= 10;
        continue;
      }
      std::optional<Shot> trial = take(move);
      const double ratio = trial ? (before - merit(*trial)) / move.gain : -1;
      refused_ = !(ratio > 1e-3);
      damping_ *= refused_ ? 4 : ratio < 0.25 ? 1.5 : ratio > 0.75 ? 0.4 : 1;
      damping_ = std::max(damping_, 1e-6);
      if (!refused_) accept(std::move(*trial));
    }
  }

  /// The part over the parameters, with zeros where one has no effect beyond numerical error.
  Matrix factor_of(const Chain& linear) const {
    const std::size_t free = shot_.point.values.size();
    Matrix factor(free, free);
    for (std::size_t j = 0; j < free; ++j) {
      const std::span<const double> column = linear.reduced().column(j).first(free);
      if (options_.box.fixed(j) || norm(column) * size_of(j) <= objective_.accuracy() * signal_) {
        continue;
      }
      std::ranges::copy(column, factor.column(j).begin());
    }
    return factor;
  }

  /// Takes whole steps while they shrink. If that leads nowhere, returns to where it began.
  bool close() {
    const Shot origin = shot_;
    const double accuracy = std::max(objective_.accuracy(), 1e-13);
    const auto count = static_cast<double>(shot_.point.residuals.size());
    std::optional<Shot> acceptable;
    double least = HUGE_VAL;
    for (int idle = 0; idle < 3 && !exhausted(); ++idle) {
      const Vector cells = secant_weights();
      // What the data cannot see is the same at every weight, and only plain to see at a low one.
      const Matrix unseen =
          identify(factor_of(chain(1, 0, cells)), objective_.rank_threshold()).unseen;
      const Move move = plan(chain(rigid, 0, cells), unseen, false);
      const double change = norm(segments_.response(shot_, move.step, move.node_steps));
      const double spread = std::sqrt(2 * shot_.point.objective / count);
      const double noise = accuracy * norm(shot_.point.sizes), gap = largest_gap(shot_).first;
      if (gap <= accuracy && change <= 1e-4 * spread + noise) return true;
      if (const double left = square(change) / 2 + gap_cost(shot_, 1); left < 0.95 * least) {
        least = left;
        idle = -1;
        const bool near =
            gap <= std::min(100 * accuracy, 1e-5) && change <= 0.01 * spread + 100 * noise;
        if (near) acceptable = shot_;
      }
      std::optional<Shot> trial = take(move);
      if (!trial) break;
      accept(std::move(*trial));
    }
    shot_ = acceptable.value_or(origin);
    return acceptable.has_value();
  }

  /// Where one run follows the segments, or does better, the usual search ends the fit.
  bool finish_in_one_piece(bool closed, std::vector<Vector> candidates) {
    const Point& fitted = shot_.point;
    candidates.push_back(fitted.values);
    std::optional<Point> best, last;
    for (const Vector& values : candidates) {
      last = objective_.at(values, march::Derivative::none);
      if (last && (!best || last->objective < best->objective)) best = last;
    }
    if (!best) return false;
    if (closed && best->objective >= 0.99 * fitted.objective - objective_.worst_noise(fitted)) {
      for (std::size_t c = 0; last && c < fitted.residuals.size(); ++c) {
        const double allowed = std::max(1e3 * objective_.accuracy(), 1e-9) * fitted.sizes[c];
        if (std::abs(last->residuals[c] - fitted.residuals[c]) > allowed) last.reset();
      }
      if (!last) return false;
      best = last;
    }
    SearchOptions options = options_;
    options.max_iterations -= std::min(options.max_iterations - 1, result_.history.size() - 1);
    SearchResult whole = minimise(objective_, best->values, options);
    if (whole.outcome == Outcome::interrupted) throw Interrupted{};
    if (!whole.best || (!closed && exhausted())) return false;
    if (!closed && whole.best->objective > 4 * fitted.objective + whole.resolution) {
      whole.outcome = Outcome::stalled;
      whole.reason = open_gap() + " These values are those of one unbroken run, which fits worse.";
    }
    whole.history.insert(whole.history.begin(), result_.history.begin(), result_.history.end() - 1);
    result_ = std::move(whole);
    return true;
  }

  std::string open_gap() const {
    const std::size_t k = largest_gap(shot_).second;
    return fmt::format(
        "The segments could not be joined{}: at time {:.6g}, '{}' still jumps by {:.2g}. {}",
        exhausted() ? fmt::format(" in {} iterations", options_.max_iterations) : "",
        segments_.time_of(k / n_), segments_.state(k % n_).name, shot_.nodes[k] - shot_.arrived[k],
        exhausted() ? "Raise max_iterations."
                    : "Try another number of segments, or free the start values.");
  }

  void finish_in_segments(bool closed) {
    result_.joined = segments_.problem_at(shot_.nodes);
    result_.resolution = objective_.worst_noise(shot_.point);
    result_.slack = shot_.point.noise;
    result_.outcome = closed ? Outcome::converged : Outcome::stalled;
    const Vector cells = curvature_weights(loss_, shot_.point.residuals);
    result_.supple = factor_of(chain(1, 0, cells));
    result_.rigid = factor_of(chain(rigid, 0, cells));
    if (!closed) {
      result_.reason = open_gap();
      return;
    }
    result_.reason = fmt::format(
        "The segments join to {:.1g} of the states' sizes, and no step can lower the objective. "
        "The model magnifies small errors, so one unbroken run with these values drifts away from "
        "the trace shown.",
        largest_gap(shot_).first);
  }

  Objective& objective_;
  const march::Loss& loss_;
  Segments& segments_;
  const SearchOptions& options_;
  SearchResult& result_;
  const std::size_t n_;

  Shot shot_;
  Vector sizes_;       ///< Per state.
  double signal_ = 1;  ///< The size of the outputs, in units of sigma.
  double damping_ = 0.3;
  bool refused_ = false;
};

}  // namespace

SearchResult minimise_in_segments(Objective& objective, const march::Segmented& model,
                                  std::size_t count, const Vector& start,
                                  const SearchOptions& options, const Control& control) {
  Segments segments(objective, model, count, control);
  if (segments.nodes() == 0) return minimise(objective, start, options);
  SearchResult result;
  try {
    Shooter(objective, segments, options, result).run(start);
  } catch (const Interrupted&) {
    result.outcome = Outcome::interrupted;
  }
  result.own_evaluations = segments.evaluations();
  result.own_failures = segments.failures();
  return result;
}

}  // namespace saltus::fit
