// Gauss-Newton in a trust region, within bounds.
#include <algorithm>
#include <cmath>
#include <limits>

#include "fit/search.hpp"
#include "fit/trust_step.hpp"

namespace saltus::fit {
namespace {

/// Iterations granted below the noise level. The noise is a bound, and is often far from met.
constexpr int polishing_steps = 3;
/// A search is crawling if this many iterations gain less than a thousandth of the objective.
constexpr int crawl_window = 20;

class LeastSquares final : public Descent {
 public:
  explicit LeastSquares(Search& search)
      : search_(search),
        n_(search.size()),
        unsized_(n_),
        probed_(n_),
        pressing_(n_),
        aims_at_zero_(search.objective().aims_at_zero()) {
    for (std::size_t j = 0; j < n_; ++j) unsized_[j] = search.typical(j) == 0;
  }

  bool descend() override {
    radius_ = 1;
    int polished = 0;
    double milestone = search_.point().objective;
    for (int iteration = 1;; ++iteration) {
      linearise();
      const Step step = limited_step(search_.point().gradient);
      const double floor = std::max(noise(), negligible());
      const double remaining = step.decrease > floor
                                   ? step.decrease
                                   : full_step(search_.point().gradient, step_threshold()).decrease;
      const bool at_floor = remaining <= floor;
      const bool done = remaining <= negligible() || (at_floor && ++polished > polishing_steps);
      if (done || search_.exhausted() || !advance(step, floor)) {
        if (at_floor) land_on_bounds();
        return at_floor;
      }
      if (iteration % crawl_window == 0) {
        if (search_.point().objective > 0.999 * milestone) return false;
        milestone = search_.point().objective;
      }
    }
  }

  LocalModel local_model() override {
    linearise();
    const Point& point = search_.point();
    const Objective& objective = search_.objective();
    // The last term is a distance of about 0.003 standard errors.
    const double tolerance =
        std::max({objective.worst_noise(point), blur(std::min(objective.accuracy(), 1e-6)), noise(),
                  5e-6 * variance()});
    return {[this](const Vector& gradient) {
              return full_step(gradient, search_.objective().rank_threshold());
            },
            tolerance};
  }

 private:
  double variance() const {
    const Vector& residuals = search_.point().residuals;
    double sum = 0;
    for (const double r : residuals) sum += square(search_.objective().problem().loss.slope(r));
    return sum / static_cast<double>(residuals.size());
  }
  /// The decrease that is left 1e-5 standard errors from the minimum.
  double negligible() const { return 5e-11 * variance(); }
  double noise() const {
    return search_.point().noise + blur(4 * std::numeric_limits<double>::epsilon());
  }
  /// What it costs at a minimum to have each parameter wrong by this share of itself.
  double blur(double share) const {
    double cost = 0;
    for (std::size_t j = 0; j < n_; ++j) {
      // Outputs and parameters that all tend to 0 would otherwise be chased to underflow.
      const double least = aims_at_zero_ ? 1e-8 * search_.typical(j) : 0;
      const double size = std::max(std::abs(search_.point().values[j]), least);
      cost += square(share * size * lengths_[j]) / 2;
    }
    return cost;
  }
  /// While steps succeed, weak directions are worth following even if they might be noise.
  double step_threshold() const { return std::min(search_.objective().rank_threshold(), 1e-9); }

  void linearise() {
    const Point& point = search_.point();
    const march::Loss& loss = search_.objective().problem().loss;
    Matrix weighted(point.residuals.size(), n_);
    double signal = 0;
    for (std::size_t i = 0; i < weighted.rows(); ++i) {
      const double r = point.residuals[i];
      const double secant = r == 0 ? 1 : loss.slope(r) / r;
      const double root = std::sqrt(std::max(loss.curvature(r), caution_ * secant));
      for (std::size_t j = 0; j < n_; ++j) weighted(i, j) = root * point.jacobian[i * n_ + j];
      signal += secant * square(point.sizes[i]);
    }
    factor_ = square_factor(std::move(weighted));
    lengths_.resize(n_);
    scale_.resize(n_);
    const double reach = std::max(std::sqrt(2 * point.objective), 0.1 * std::sqrt(signal));
    for (std::size_t j = 0; j < n_; ++j) {
      lengths_[j] = norm(factor_.column(j));
      scale_[j] = choose_scale(j, reach);
    }
  }

  /// A unit step changes a parameter by its own size, or the residuals by `reach`, whichever comes
  /// first. The first limit keeps a weak parameter from running off to where it has no effect.
  double choose_scale(std::size_t j, double reach) {
    const double by_effect = reach / lengths_[j];
    if (search_.box().fixed(j) || !std::isfinite(by_effect)) return 0;
    if (unsized_[j] && (search_.typical(j) == 0 || by_effect < search_.typical(j))) {
      search_.set_typical(j, by_effect);
    }
    Objective& objective = search_.objective();
    const double per_unit = influence(search_.point(), j);
    if (per_unit * search_.magnitude(j) < 100 * objective.accuracy() && !probed_[j]) {
      probed_[j] = true;
      const double change = visible_change(objective, search_.box(), search_.point(), j);
      // The start was far too small to say anything about the parameter's size.
      if (change > search_.magnitude(j)) {
        unsized_[j] = true;
        search_.set_typical(j, std::max(change, by_effect));
      }
    }
    if (!unsized_[j] && per_unit * search_.magnitude(j) <= objective.accuracy()) return 0;
    return std::min(search_.magnitude(j), by_effect);
  }

  /// The Gauss-Newton step, limited by the bounds alone.
  Step full_step(const Vector& gradient, double threshold) const {
    TrustRegion region{.steps = search_.box().steps_from(search_.point().values),
                       .scale = scale_,
                       .rank_threshold = threshold};
    for (std::size_t j = 0; j < n_; ++j) {
      if (scale_[j] > 0) region.scale[j] = 1 / lengths_[j];
    }
    return trust_step(factor_, gradient, region);
  }

  /// A bound such as 0 often switches part of the model off, or breaks it. So a step stops short
  /// of a bound unless the one before pressed on it too.
  Step limited_step(const Vector& gradient) const {
    TrustRegion region{search_.box().steps_from(search_.point().values), scale_, radius_,
                       step_threshold()};
    for (std::size_t j = 0; j < n_; ++j) {
      if (pressing_[j] >= 0 || search_.avoids_bound(j)) region.steps.lower[j] *= 0.9;
      if (pressing_[j] <= 0 || search_.avoids_bound(j)) region.steps.upper[j] *= 0.9;
    }
    return trust_step(factor_, gradient, region);
  }

  /// Shrinks the region until a step succeeds. False if steps fail down to the noise floor.
  bool advance(Step step, double floor) {
    const Point& here = search_.point();
    for (int attempt = 0; attempt < 60; ++attempt, step = limited_step(here.gradient)) {
      const Vector values = search_.box().move(here.values, step.change);
      if (!(step.decrease > 0) || values == here.values) return false;
      std::optional<Point> trial = search_.evaluate(values);
      if (!trial && search_.blame_bounds(values)) continue;
      if (trial && step.decrease > floor &&
          here.objective - trial->objective < 0.75 * step.decrease)
        bend(step, *trial);
      const double ratio = trial ? (here.objective - trial->objective) / step.decrease : -1;
      if (ratio < 0.25) {
        radius_ = step.length * (ratio > 0 ? 0.5 : 0.25);
        caution_ = std::min(4 * caution_, 1.0);
      } else if (ratio > 0.75) {
        radius_ = std::max(radius_, 2.5 * step.length);
        if (ratio > 1) caution_ = std::max(caution_ / 4, 1e-6);
      }
      if (ratio > 1e-3) {
        for (std::size_t j = 0; j < n_; ++j) {
          const double change = trial->values[j] - here.values[j];
          const bool cut = std::abs(change) > 0.89 * search_.box().room(j, here.values[j], change);
          pressing_[j] = !cut ? 0 : change > 0 ? 1 : -1;
        }
        search_.accept(std::move(*trial));
        return true;
      }
      if (step.decrease <= floor) return false;
    }
    return false;
  }

  /// In a curved valley a straight step climbs the wall. The trial shows how far the residuals
  /// strayed from their tangents, so a second step can allow for that. Keeps the better of the two.
  void bend(const Step& step, Point& trial) {
    const Point& here = search_.point();
    const march::Loss& loss = search_.objective().problem().loss;
    const auto row = [&](std::size_t i) { return std::span(here.jacobian).subspan(i * n_, n_); };
    Vector shifted = trial.residuals;
    Vector gradient(n_);
    for (std::size_t i = 0; i < shifted.size(); ++i) {
      shifted[i] -= dot(row(i), step.change);
      const double slope = loss.slope(shifted[i]);
      for (std::size_t j = 0; j < n_; ++j) gradient[j] += slope * row(i)[j];
    }
    const Step bent = limited_step(gradient);
    double expected = 0;
    for (std::size_t i = 0; i < shifted.size(); ++i) {
      expected += loss.value(shifted[i] + dot(row(i), bent.change));
    }
    double turn = 0;
    for (std::size_t j = 0; j < n_; ++j) {
      if (scale_[j] > 0) turn += square((bent.change[j] - step.change[j]) / scale_[j]);
    }
    if (!(turn < square(0.5 * step.length) && here.objective - expected > 0.75 * step.decrease))
      return;
    std::optional<Point> second = search_.evaluate(search_.box().move(here.values, bent.change));
    if (second && second->objective < trial.objective) trial = std::move(*second);
  }

  /// Closes a last gap to a bound, which may be too small to show in the objective.
  void land_on_bounds() {
    const Point& here = search_.point();
    const Box& box = search_.box();
    const Vector values = box.move(here.values, full_step(here.gradient, step_threshold()).change);
    bool lands = false;
    for (std::size_t j = 0; j < n_; ++j) {
      lands = lands || (values[j] != here.values[j] && box.on_bound(j, values[j]));
    }
    if (!lands || search_.exhausted()) return;
    std::optional<Point> trial = search_.evaluate(values);
    if (!trial) search_.blame_bounds(values);
    if (trial && trial->objective <= here.objective + noise()) search_.accept(std::move(*trial));
  }

  Search& search_;
  std::size_t n_;
  Matrix factor_;   ///< Its square is the Gauss-Newton Hessian.
  Vector lengths_;  ///< Of its columns.
  Vector scale_;
  double radius_ = 1;

  /// Under a robust loss: 1 is reweighted least squares, which is safe but slow, and 0 uses the
  /// loss's true curvature, which is fast near the minimum.
  double caution_ = 1;
  std::vector<bool> unsized_;  ///< The start gave no size, so the effect on the residuals does.
  std::vector<bool> probed_;
  std::vector<int> pressing_;  ///< The side on which a bound cut the last step, or 0.
  bool aims_at_zero_;
};

}  // namespace

std::unique_ptr<Descent> least_squares(Search& search) {
  return std::make_unique<LeastSquares>(search);
}

}  // namespace saltus::fit
