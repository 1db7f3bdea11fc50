// One local minimisation. A Descent does the smooth work; where it gives up, `settle` decides
// whether that is a minimum.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "fit/constraints/standing.hpp"
#include "fit/objective.hpp"
#include "fit/trust_step.hpp"
#include "saltus/fit/fit.hpp"

namespace saltus::fit {

struct SearchOptions {
  Method method = Method::least_squares;
  Box box;
  std::size_t max_iterations = 0;
  std::function<void(std::size_t iteration, const Point&)> report;
};

struct SearchResult {
  Outcome outcome = Outcome::failed;
  std::string reason;         ///< If failed: the evaluation's own words.
  std::optional<Point> best;  ///< Absent if the start could not be evaluated.
  Vector start;
  Vector history;
  std::vector<bool> avoided;  ///< Per parameter: a trial on its bound failed.
  double resolution = 0;      ///< Objectives that differ by less cannot be told apart.
  double slack = 0;           ///< How far above the minimum a converged search may have stopped.
  bool on_kink = false;
  std::size_t own_evaluations = 0;  ///< Those that did not go through the caller's Objective.
  std::size_t own_failures = 0;

  // Under constraints.
  std::vector<Standing> standings;
  Matrix binding;  ///< Each column is the gradient of one that holds the minimum.

  // After multiple shooting, unless one unbroken run follows the segments.
  std::optional<march::Problem> joined;
  /// Square roots of the objective's curvature, with gaps that cost little and with none. Both
  /// have the same null space, which only the first is well enough conditioned to show.
  Matrix supple;
  Matrix rigid;
};

SearchResult minimise(Objective& objective, const Vector& start, const SearchOptions& options);

/// The state that the parts of a search share.
class Search {
 public:
  Search(Objective& objective, const SearchOptions& options, SearchResult& result);

  Objective& objective() const { return objective_; }
  const Box& box() const { return options_.box; }
  const Point& point() const { return *result_.best; }
  std::size_t size() const { return typical_.size(); }
  std::size_t iterations() const { return result_.history.size() - 1; }
  bool exhausted() const { return iterations() >= options_.max_iterations; }

  /// With the derivatives that the method needs.
  std::optional<Point> evaluate(const Vector& values);
  /// Moves to a point, as one iteration.
  void accept(Point point);

  /// The size that parameter j is known to take; 0 if nothing is known.
  double typical(std::size_t j) const { return typical_[j]; }
  void set_typical(std::size_t j, double size) { typical_[j] = size; }
  double magnitude(std::size_t j) const;

  /// After a failed trial: true if it had newly reached a bound, which is avoided from then on.
  bool blame_bounds(const Vector& values);
  bool avoids_bound(std::size_t j) const { return result_.avoided[j]; }

 private:
  Objective& objective_;
  const SearchOptions& options_;
  SearchResult& result_;
  Vector typical_;
};

/// A convex quadratic model of the objective's curvature near the current point.
struct LocalModel {
  /// The best step within the bounds, from the current point, for any gradient.
  std::function<Step(const Vector& gradient)> step;
  double tolerance = 0;  ///< A decrease below this is of no interest.
};

class Descent {
 public:
  virtual ~Descent() = default;
  /// Goes downhill until progress dries up. True if that is known to be at a minimum.
  virtual bool descend() = 0;
  /// Valid until the next `descend`.
  virtual LocalModel local_model() = 0;
};

std::unique_ptr<Descent> least_squares(Search& search);
std::unique_ptr<Descent> lbfgsb(Search& search);

enum class Verdict {
  minimum,
  kink,     ///< A minimum at which the model's curvature does not describe the objective.
  blocked,  ///< Points just downhill cannot be evaluated.
  unknown,
};

/// Goes on where a Descent gave up, with a method that does not need a smooth objective.
Verdict settle(Search& search, const LocalModel& model);

}  // namespace saltus::fit
