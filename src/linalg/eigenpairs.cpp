#include "linalg/eigenpairs.hpp"

#include <Eigen/Eigenvalues>
#include <Eigen/QR>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>
#include <utility>

namespace saltus::linalg {
namespace {

using Outcome = Eigenpairs::Outcome;
using Small = Eigen::MatrixXd;

// Goals for sqrt(r' P r / value), which is near a vector's relative error in energy. The error of
// the value is its square.
constexpr double wanted_goal = 1e-10;
constexpr double next_goal = 1e-5;  ///< It only has to show whether the last wanted one repeats.
constexpr double guard_goal = 1e-2;
constexpr double worst_rounding = 1e-6;
constexpr std::size_t patience = 40;
constexpr double repeated_gap = 1e-6;
constexpr std::size_t most_iterations = 5000;

Eigen::Index signed_index(std::size_t index) { return static_cast<Eigen::Index>(index); }

/// Replaces the vectors by `count` combinations of them, a cache-sized piece at a time.
/// `weights` has one column per combination.
SALTUS_VECTORISED void combine(std::vector<Array>& vectors, const double* weights,
                               std::size_t count) {
  constexpr std::size_t packs = 8;
  constexpr std::size_t piece = 4 * packs;
  const std::size_t size = vectors[0].size();
  Array old(vectors.size() * piece);
  for (std::size_t first = 0; first < size; first += piece) {
    const std::size_t length = std::min(piece, size - first);
    for (std::size_t i = 0; i < vectors.size(); ++i)
      std::copy_n(&vectors[i][first], length, &old[i * piece]);
    for (std::size_t j = 0; j < count; ++j) {
      std::array<double, piece> sums{};
      for (std::size_t i = 0; i < vectors.size(); ++i) {
        for (std::size_t pack = 0; pack < packs; ++pack) {
          pack_at<4>(&sums[4 * pack]) +=
              weights[j * vectors.size() + i] * pack_at<4>(&old[i * piece + 4 * pack]);
        }
      }
      std::copy_n(sums.begin(), length, &vectors[j][first]);
    }
  }
  vectors.resize(count);
}

/// The search space. Keeping its basis orthonormal in M is what lets the method converge to
/// rounding, where the textbook's basis of iterates, residuals and steps becomes dependent.
class Subspace {
 public:
  explicit Subspace(const Eigenproblem& problem)
      : problem_(problem),
        dimension_(static_cast<std::size_t>(std::ranges::count(problem.fixed, 0))) {}

  std::size_t dimension() const { return dimension_; }
  std::size_t size() const { return vectors_.size(); }
  const Array& vector(std::size_t i) const { return vectors_[i]; }
  double value(std::size_t i) const { return projected_(signed_index(i), signed_index(i)); }
  bool is_finite() const { return projected_.allFinite(); }

  /// Adds the part of the vector that is new, if there is one.
  void extend(Array vector) {
    if (size() == dimension_) return;
    mask(vector);
    double square = dot(vector, vector);
    for (int pass = 0;; ++pass) {
      if (square == 0 || pass == 4) return;
      for (std::size_t i = 0; i < size(); ++i)
        add_scaled(-dot(masses_[i], vector), vectors_[i], vector);
      const double before = std::exchange(square, dot(vector, vector));
      if (!(square < 0.25 * before)) break;
    }
    Array mass = product(problem_.mass, vector);
    const double factor = 1 / std::sqrt(dot(vector, mass));
    for (double& entry : vector) entry *= factor;
    for (double& entry : mass) entry *= factor;
    forces_.push_back(product(problem_.stiffness, vector));
    masses_.push_back(std::move(mass));
    vectors_.push_back(std::move(vector));

    const Eigen::Index last = projected_.rows();
    projected_.conservativeResize(last + 1, last + 1);
    for (std::size_t i = 0; i < size(); ++i) {
      projected_(signed_index(i), last) = projected_(last, signed_index(i)) =
          dot(vectors_[i], forces_.back());
    }
  }

  /// Keeps the `count` lowest Ritz vectors, and after them the steps that those in `moving` took.
  void contract(std::size_t count, const std::vector<std::size_t>& moving) {
    Small weights = Eigen::SelfAdjointEigenSolver<Small>(projected_).eigenvectors();
    const Eigen::Index rest = weights.cols() - signed_index(count);
    const Eigen::Index steps = std::min(rest, signed_index(moving.size()));
    if (steps > 0) {
      // What the old vectors have outside the new ones spans the steps.
      Small outside(rest, steps);
      for (Eigen::Index j = 0; j < steps; ++j) {
        outside.col(j) = weights.row(signed_index(moving[static_cast<std::size_t>(j)])).tail(rest);
      }
      const Small basis = Eigen::HouseholderQR<Small>(outside).householderQ();
      const Small others = weights.rightCols(rest);
      weights.rightCols(rest) = others.lazyProduct(basis);
    }
    weights.conservativeResize(Eigen::NoChange, signed_index(count) + steps);
    const Small half = projected_.lazyProduct(weights);
    projected_ = weights.transpose().lazyProduct(half);
    for (std::vector<Array>* vectors : {&vectors_, &forces_, &masses_}) {
      combine(*vectors, weights.data(), static_cast<std::size_t>(weights.cols()));
    }
  }

  /// Keeps the first vectors, and forgets the rounding that their products have gathered.
  void refresh(std::size_t count) {
    std::vector<Array> kept = std::exchange(vectors_, {});
    forces_.clear();
    masses_.clear();
    projected_.resize(0, 0);
    for (std::size_t i = 0; i < count; ++i) extend(std::move(kept[i]));
  }

  /// Only rounding is left along the first `block` vectors, so that part is taken out. The
  /// preconditioner would magnify it, and hugely so along zero modes.
  Array residual(std::size_t i, std::size_t block) const {
    Array result = forces_[i];
    add_scaled(-value(i), masses_[i], result);
    for (std::size_t j = 0; j < block; ++j) {
      add_scaled(-dot(vectors_[j], result), masses_[j], result);
    }
    return result;
  }

  /// The rounding error to expect in a value, at most.
  double noise(std::size_t i) const {
    double sum = 0;
    for (std::size_t k = 0; k < vectors_[i].size(); ++k) {
      sum += problem_.stiffness_diagonal[k] * vectors_[i][k] * vectors_[i][k];
    }
    return std::numeric_limits<double>::epsilon() * sum;
  }

 private:
  void mask(Array& vector) const {
    for (std::size_t i = 0; i < vector.size(); ++i) vector[i] = problem_.fixed[i] ? 0 : vector[i];
  }
  Array product(const Operator& matrix, const Array& vector) const {
    Array result(vector.size());
    matrix(vector, result);
    mask(result);
    return result;
  }

  const Eigenproblem& problem_;
  std::size_t dimension_;
  std::vector<Array> vectors_, forces_, masses_;  ///< V, K V and M V.
  Small projected_;                               ///< V' K V.
};

class Iteration {
 public:
  Iteration(const Eigenproblem& problem, Preconditioner& preconditioner, std::size_t count)
      : preconditioner_(preconditioner),
        space_(problem),
        first_(problem.zero_values),
        end_(first_ + count),
        // Guard vectors speed up the last wanted ones, and catch what the start nearly missed.
        block_(std::min(space_.dimension(), end_ + 3 + count / 4)),
        progress_(block_) {
    std::mt19937 random;
    while (space_.size() < block_) {
      Array vector(problem.fixed.size());
      for (double& entry : vector)
        entry = static_cast<double>(random()) / std::mt19937::max() - 0.5;
      space_.extend(std::move(vector));
    }
  }

  Outcome run() {
    std::vector<std::size_t> moving;
    // Vectors that have converged rest. A late mode can change their order, so the end is a check
    // of them all, from fresh products.
    bool is_check = true;
    for (std::size_t iteration = 0; iteration < most_iterations; ++iteration) {
      if (!space_.is_finite() || space_.size() < block_) return Outcome::not_finite;
      space_.contract(block_, moving);
      // Ritz values are upper bounds, so this is final.
      if (space_.value(first_) < 100 * space_.noise(first_)) return Outcome::singular;
      if (is_check) {
        moving.resize(block_);
        std::iota(moving.begin(), moving.end(), 0);
      }
      std::vector<Array> corrections = correct(moving, is_check);
      if (moving.empty() || moving.front() > cluster_end()) {
        if (is_check) return Outcome::converged;
        space_.refresh(block_);
        moving.clear();
        is_check = true;
      } else {
        for (Array& correction : corrections) space_.extend(std::move(correction));
        is_check = false;
      }
    }
    return Outcome::too_slow;
  }

  void report(Eigenpairs& pairs) const {
    const auto equals_next = [&](std::size_t i) {
      return i + 1 < block_ && space_.value(i + 1) - space_.value(i) <=
                                   repeated_gap * space_.value(i) + space_.noise(i);
    };
    for (std::size_t i = first_; i < end_; ++i) {
      pairs.values.push_back(space_.value(i));
      pairs.vectors.emplace_back(space_.vector(i).begin(), space_.vector(i).end());
      pairs.repeated.push_back(equals_next(i) || (i > first_ && equals_next(i - 1)));
    }
  }

 private:
  /// Vectors with nearly the last wanted value mix with it, so they must converge as far.
  std::size_t cluster_end() const {
    std::size_t end = end_;
    while (end < block_ && space_.value(end) < 1.001 * space_.value(end_ - 1)) ++end;
    return end;
  }

  /// Drops the converged vectors from `moving`, and returns the others' preconditioned residuals.
  std::vector<Array> correct(std::vector<std::size_t>& moving, bool is_check) {
    const std::size_t end = cluster_end();
    std::vector<Array> corrections;
    for (const std::size_t i : std::exchange(moving, {})) {
      const Array residual = space_.residual(i, block_);
      Array correction = residual;
      preconditioner_.apply(correction);
      const double value = space_.value(std::max(i, first_));
      const double error = std::sqrt(std::abs(dot(residual, correction)) / value);
      const double goal = i < end ? wanted_goal : i == end ? next_goal : guard_goal;
      // In a slender body rounding may lie above the goal, and progress ends there.
      const double rounding = std::min(space_.noise(i) / value, worst_rounding);
      Progress& progress = progress_[i];
      if (is_check || error < 0.5 * progress.error) progress = {error, 0};
      const bool is_stuck = ++progress.age > patience && error < rounding;
      if (is_check ? error <= 10 * std::max(goal, rounding) : error <= goal || is_stuck) continue;
      moving.push_back(i);
      corrections.push_back(std::move(correction));
    }
    return corrections;
  }

  Preconditioner& preconditioner_;
  Subspace space_;
  std::size_t first_, end_;  ///< Of the wanted vectors.
  std::size_t block_;
  struct Progress {
    double error = 0;     ///< When it last halved,
    std::size_t age = 0;  ///< so many iterations ago.
  };
  std::vector<Progress> progress_;
};

}  // namespace

Eigenpairs lowest_eigenpairs(const Eigenproblem& problem, Preconditioner& preconditioner,
                             std::size_t count) {
  Iteration iteration(problem, preconditioner, count);
  Eigenpairs pairs;
  pairs.outcome = iteration.run();
  if (pairs.outcome == Outcome::converged) iteration.report(pairs);
  return pairs;
}

}  // namespace saltus::linalg
