#include "expr/newton.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>

namespace saltus::expr {
namespace {

constexpr double epsilon = std::numeric_limits<double>::epsilon();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr int most_iterations = 200;
constexpr int most_rescues = 8;

// The results that follow the unknowns and the residuals.
enum Later : std::uint8_t { is_unique, is_factored, first_factor };

}  // namespace

class Newton::Iteration {
 public:
  static std::size_t size(const Newton& newton) {
    return scratch_size(newton) + 4 * newton.size + newton.jacobian_.row.size();
  }

  Iteration(const Newton& newton, double* numbers, double* work)
      : newton_(newton),
        nominals_(newton.problem_.nominals),
        n_(newton.size),
        knowns_(numbers),
        z_(numbers + newton.arguments),
        residuals_(z_ + n_),
        later_(residuals_ + n_),
        scratch_(work),
        base_(work + scratch_size(newton)),
        step_(base_ + n_),
        spare_(step_ + n_),
        rounding_(spare_ + n_),
        entries_(is_linear() ? numbers : rounding_ + n_) {}

  void run(std::size_t wanted) {
    const bool found = is_linear() ? refine() : descend();
    if (!found) std::fill_n(z_, n_, not_a_number);
    if (wanted <= 2 * n_) return;
    later_[is_factored] = found && (is_linear() || factor()) ? 1 : 0;
    later_[is_unique] = rank_ == Rank::full ? 1 : 0;
  }

 private:
  using Rank = Factoring::Rank;

  static std::size_t scratch_size(const Newton& newton) {
    return newton.kernel_ ? newton.kernel_->scratch_size() : 0;
  }

  bool is_linear() const { return newton_.search_ == Search::linear; }
  // The last arguments: the guesses, or for a linear problem the residuals at 0.
  const double* given() const { return z_ - n_; }

  bool factor() {
    rank_ = newton_.factoring_->factor(entries_, later_ + first_factor);
    return rank_ == Rank::full;
  }

  bool evaluate() {
    if (is_linear()) {
      std::copy_n(given(), n_, residuals_);
      for (std::size_t i = 0; i < n_; ++i) rounding_[i] = std::abs(residuals_[i]);
      const Jacobian& pattern = newton_.jacobian_;
      for (std::size_t k = 0; k < pattern.row.size(); ++k) {
        const double term = entries_[k] * z_[pattern.column[k]];
        residuals_[pattern.row[k]] += term;
        rounding_[pattern.row[k]] += 2 * std::abs(term);
      }
    } else {
      const std::array<const double*, 5> buffers{knowns_, z_, residuals_, rounding_, entries_};
      (*newton_.kernel_)(buffers.data(), scratch_);
    }
    return std::all_of(residuals_, residuals_ + n_, [](double r) { return std::isfinite(r); });
  }

  bool is_within(const double* sizes) const {
    for (std::size_t i = 0; i < n_; ++i) {
      const double allowed = std::isfinite(sizes[i]) ? 2 * epsilon * sizes[i] : 0;
      if (!(std::abs(residuals_[i]) <= allowed)) return false;
    }
    return true;
  }

  // An unknown that should be 0 takes up the rounding of the others.
  bool is_nearly_solved() {
    double largest = std::numeric_limits<double>::min() / epsilon;
    for (std::size_t i = 0; i < n_; ++i) {
      largest = std::max(largest, std::abs(z_[i]) / nominals_[i]);
      spare_[i] = 4 * rounding_[i];
    }
    const Jacobian& pattern = newton_.jacobian_;
    for (std::size_t k = 0; k < pattern.row.size(); ++k) {
      spare_[pattern.row[k]] += 4 * std::abs(entries_[k]) * nominals_[pattern.column[k]] * largest;
    }
    return is_within(spare_);
  }

  // One that is tiny but not 0 gets a few more steps to find its own digits.
  bool is_solved() {
    return is_within(rounding_) || (is_nearly_solved() && ++near_misses_ > (is_linear() ? 1 : 5));
  }

  // A multiple root at 0, as that of x * abs(x), is approached for ever and never reached.
  bool lands_on_zero() {
    std::copy_n(z_, n_, base_);
    for (std::size_t i = 0; i < n_; ++i) {
      if (std::abs(z_[i]) < 1e-9 * nominals_[i]) z_[i] = 0;
    }
    if (std::equal(z_, z_ + n_, base_)) return false;
    if (evaluate() && is_within(rounding_)) return true;
    std::copy_n(base_, n_, z_);
    evaluate();
    return false;
  }

  // A first guess also tells the size of its unknown. A later one may just be passing through 0.
  double typical(std::size_t i) const {
    const double guess = std::abs(given()[i]);
    return newton_.search_ == Search::far && guess > 0 ? std::min(guess, nominals_[i])
                                                       : nominals_[i];
  }

  void find_correction(double* to) const {
    std::copy_n(residuals_, n_, to);
    newton_.factoring_->solve(later_ + first_factor, to, 1, false);
  }

  double length_of(const double* correction) const {
    double length = 0;
    for (std::size_t i = 0; i < n_; ++i) {
      length += std::abs(correction[i]) / (typical(i) + std::abs(base_[i]));
    }
    return length;
  }

  void aim() {
    std::copy_n(z_, n_, base_);
    find_correction(step_);
  }

  bool move(double share) {
    for (std::size_t i = 0; i < n_; ++i) z_[i] = base_[i] - share * step_[i];
    return evaluate();
  }

  bool refine() {
    constexpr int most_refinements = 12;
    std::fill_n(z_, n_, 0.0);
    std::copy_n(given(), n_, residuals_);
    if (!factor() && rank_ == Rank::none) return false;
    for (int count = 0; count < most_refinements; ++count) {
      aim();
      if (!move(1)) return false;
      if (is_solved()) return true;
    }
    return false;
  }

  // Shortens the step until the next correction, by the same factors, is smaller than this one.
  bool damp() {
    constexpr int most_cuts = 40;
    aim();
    const double length = length_of(step_);
    double share = 1;
    // From a poor guess, one long step could carry an angle through many turns.
    for (std::size_t i = 0; i < n_ && newton_.search_ == Search::far; ++i) {
      share = std::min(share, (typical(i) + std::abs(base_[i])) / (2 * std::abs(step_[i])));
    }
    for (int cuts = 0; cuts < most_cuts; ++cuts) {
      if (move(share)) {
        find_correction(spare_);
        const double next = length_of(spare_);
        const bool is_near = next >= 0.1 * length && is_nearly_solved();
        keeps_factors_ = newton_.factoring_->is_costly() && (next < 0.1 * length || is_near);
        if (next < (1 - share / 4) * length || is_near) return true;
      }
      share *= cuts < 8 ? 0.5 : 0.25;
    }
    return false;
  }

  // Off a point where the equations are flat or undefined, as they often are at 0.
  bool nudge(int attempt) {
    const double size = (attempt % 2 == 0 ? 1e-3 : -1e-3) * std::pow(10, attempt / 2);
    for (std::size_t i = 0; i < n_; ++i) {
      const double uneven = 1 + std::fmod(0.618034 * static_cast<double>(i), 1.0);
      z_[i] += size * uneven * (nominals_[i] + std::abs(z_[i]));
    }
    return evaluate();
  }

  bool descend() {
    std::copy_n(given(), n_, z_);
    bool is_defined = evaluate();
    for (int count = 0, rescues = 0; count < most_iterations && rescues <= most_rescues; ++count) {
      // A far search can run into a whole family of roots, none of which is meant.
      if (is_defined && is_solved())
        return newton_.search_ == Search::near || count == 0 || factor();
      if (is_defined && count >= 16 && lands_on_zero()) return true;
      const bool is_kept = std::exchange(keeps_factors_, false);
      if (!is_defined || !(is_kept || factor())) {
        is_defined = nudge(rescues++);
      } else if (!damp()) {
        if (!is_kept && newton_.search_ == Search::near) return false;
        if (!is_kept) ++rescues;
        is_defined = (!is_kept && move(1)) || move(0);
      }
    }
    return false;
  }

  const Newton& newton_;
  const std::vector<double>& nominals_;
  const std::size_t n_;
  const double* const knowns_;
  double* const z_;
  double* const residuals_;
  double* const later_;
  double* const scratch_;
  double* const base_;  // Where the step starts.
  double* const step_;
  double* const spare_;
  double* const rounding_;  // Per residual, in units of epsilon.
  double* const entries_;
  Rank rank_ = Rank::none;
  bool keeps_factors_ = false;  // The last step converged so well that they serve for the next.
  int near_misses_ = 0;
};

Newton::Newton(Problem problem, Jacobian slopes, Search search,
               std::unique_ptr<const Factoring> factoring)
    : Inverter((search == Search::linear ? slopes.row.size() : problem.knowns.size()) +
                   problem.nominals.size(),
               2 * problem.nominals.size() + first_factor + factoring->room(),
               problem.nominals.size()),
      search_(search),
      jacobian_(std::move(slopes)),
      factoring_(std::move(factoring)),
      problem_(std::move(problem)) {}

std::size_t Newton::prepare() const {
  std::call_once(prepared_, [&] {
    if (search_ == Search::linear) return;
    auto& [graph, knowns, unknowns, residuals, nominals] = problem_;
    using Use = Buffer::Use;
    const std::array<Buffer, 5> buffers{{{Use::read, knowns},
                                         {Use::read, unknowns},
                                         {Use::write, residuals},
                                         {Use::write, rounding_bounds(graph, residuals, unknowns)},
                                         {Use::write, jacobian_.entry}}};
    kernel_.emplace(graph, buffers, 1, Backend::best, Rounding::separate);
    graph = {};
  });
  return Iteration::size(*this);
}

void Newton::solve(const double* numbers, double* sides, std::size_t width,
                   bool transposed) const noexcept {
  const double* const later = numbers + arguments + 2 * size;
  if (later[is_factored] != 0) {
    return factoring_->solve(later + first_factor, sides, width, transposed);
  }
  // What does not move the equations does not move even a singular root.
  for (std::size_t side = 0; side < width; ++side) {
    bool moves = false;
    for (std::size_t i = 0; i < size; ++i) moves = moves || sides[i * width + side] != 0;
    for (std::size_t i = 0; i < size && moves; ++i) sides[i * width + side] = not_a_number;
  }
}

void Newton::run(double* numbers, double* work, std::size_t wanted) const noexcept {
  Iteration(*this, numbers, work).run(wanted);
}

}  // namespace saltus::expr
