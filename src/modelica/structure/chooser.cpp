#include "modelica/structure/chooser.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <utility>

#include "expr/routine.hpp"

namespace saltus::modelica::structure {
namespace {

// Slopes of an unknown by a state. A pendulum changes its states 59 degrees from where they serve
// best, and may not pass 79.
constexpr double best_slope = 1.05;
constexpr double due_slope = 1 / 0.6;
constexpr double barrier_slope = 5;
constexpr double pinned_barrier_growth = 100;

// The constraints, solved by Gauss-Jordan elimination for one unknown each.
class Tableau {
 public:
  struct Largest {
    double size = 0;
    std::size_t row = 0, column = 0;
  };

  static std::size_t room(const Choice& choice) {
    return (choice.equations.size() + 1) * choice.unknowns.size();
  }

  Tableau(const Choice& choice, std::span<const double> weights, const double* slopes, double* work)
      : choice_(choice),
        height_(choice.equations.size()),
        width_(weights.size()),
        matrix_(work),
        is_taken_(work + height_ * width_) {
    std::fill_n(work, room(choice), 0.0);
    for (const Choice::Entry& entry : choice.entries) {
      matrix_[entry.row * width_ + entry.column] = *slopes++ * weights[entry.column];
    }
  }

  bool is_taken(std::size_t column) const { return is_taken_[column] != 0; }

  // Solves for no column that is among the candidates numbered in `states`. False if singular.
  bool solve(std::span<const double> states) {
    const auto mark = [&](double taken) {
      for (const double k : states)
        is_taken_[choice_.first_candidate + static_cast<unsigned>(k)] = taken;
    };
    mark(1);
    for (std::size_t k = 0; k < height_; ++k) {
      const bool is_forced = k < choice_.first_candidate;
      const Largest pivot = largest(k, 0, is_forced ? k + 1 : choice_.first_pinned);
      if (!std::isnormal(pivot.size)) return false;
      if (pivot.row != k) std::swap_ranges(row(k), row(k + 1), row(pivot.row));
      solve_for(k, pivot.column);
    }
    mark(0);
    return true;
  }

  Largest by_free() const { return largest(choice_.first_candidate, 0, choice_.first_pinned); }
  Largest by_pinned() const {
    return largest(choice_.first_candidate, choice_.first_pinned, width_);
  }

  // Each exchange enlarges the determinant, so few are needed.
  void improve() {
    for (Largest worst = by_free(); worst.size > best_slope && std::isfinite(worst.size);
         worst = by_free()) {
      for (std::size_t j = 0; j < width_; ++j) {
        if (row(worst.row)[j] != 0) is_taken_[j] = 0;
      }
      solve_for(worst.row, worst.column);
    }
  }

 private:
  double* row(std::size_t i) const { return matrix_ + i * width_; }

  Largest largest(std::size_t first_row, std::size_t from, std::size_t to) const {
    Largest best;
    for (std::size_t j = from; j < to; ++j) {
      for (std::size_t i = first_row; i < height_ && !is_taken(j); ++i) {
        if (std::abs(row(i)[j]) > best.size) best = {std::abs(row(i)[j]), i, j};
      }
    }
    return best;
  }

  void solve_for(std::size_t k, std::size_t column) {
    double* const lead = row(k);
    const double scale = 1 / lead[column];
    for (std::size_t j = 0; j < width_; ++j) lead[j] *= scale;
    lead[column] = is_taken_[column] = 1;
    for (std::size_t i = 0; i < height_; ++i) {
      const double factor = row(i)[column];
      if (i == k || factor == 0) continue;
      for (std::size_t j = 0; j < width_; ++j) row(i)[j] -= factor * lead[j];
    }
  }

  const Choice& choice_;
  std::size_t height_, width_;
  double* matrix_;
  double* is_taken_;  // Per column.
};

// Arguments: the entries, the first leverage, then the present choice. Results: as in Verdict.
class Chooser final : public expr::Routine {
 public:
  enum Result : std::uint8_t { barrier, is_due, leverage, first_best };

  Chooser(Choice choice, std::vector<double> weights)
      : Routine(choice.entries.size() + 1 + choice.free_states(),
                first_best + choice.free_states()),
        choice_(std::move(choice)),
        weights_(std::move(weights)) {}

  std::size_t prepare() const override { return Tableau::room(choice_); }

  void run(double* numbers, double* work, std::size_t wanted) const noexcept override {
    const double* const given = numbers + choice_.entries.size();
    double* const out = numbers + arguments;
    Tableau present(choice_, weights_, numbers, work);
    const bool is_regular = present.solve({given + 1, choice_.free_states()});
    const double slope = present.by_free().size;
    const bool is_clear = is_regular && slope <= barrier_slope &&
                          present.by_pinned().size <= pinned_barrier_growth * given[0];
    out[barrier] = is_clear ? 0 : std::numeric_limits<double>::quiet_NaN();
    out[is_due] = is_regular && slope <= due_slope ? 0 : 1;
    if (wanted <= leverage) return;

    Tableau best(choice_, weights_, numbers, work);
    if (best.solve({})) best.improve();
    out[leverage] = std::max(best.by_pinned().size, 1.0);
    for (std::size_t j = choice_.first_candidate, k = first_best; k < results; ++j) {
      if (!best.is_taken(j)) out[k++] = static_cast<double>(j - choice_.first_candidate);
    }
  }

 private:
  Choice choice_;
  std::vector<double> weights_;  // Per column. A light one tends to stay a state.
};

double weight_of(const Dae& dae, Index unknown) {
  const Index rank = dae.rank(unknown);
  const double wish = rank == Dae::preferred_rank ? 0.7 : rank == Dae::never_rank ? 2 : 1;
  return wish * dae.unknowns[unknown].nominal;
}

}  // namespace

Verdict judge(const Dae& dae, const Choice& choice, std::span<const expr::Expr> present,
              expr::Expr leverage) {
  std::vector<double> weights;
  std::vector<expr::Expr> arguments;
  weights.reserve(choice.unknowns.size());
  arguments.reserve(choice.entries.size() + 1 + present.size());
  for (const Index unknown : choice.unknowns) weights.push_back(weight_of(dae, unknown));
  for (const Choice::Entry& entry : choice.entries) arguments.push_back(entry.slope);
  arguments.push_back(leverage);
  arguments.insert(arguments.end(), present.begin(), present.end());
  const expr::Expr call =
      dae.graph.call(std::make_shared<Chooser>(choice, std::move(weights)), arguments);
  const auto result = [&](std::size_t k) { return dae.graph.result(call, k); };
  Verdict verdict{{}, result(Chooser::is_due), result(Chooser::barrier), result(Chooser::leverage)};
  for (std::size_t k = 0; k < present.size(); ++k) {
    verdict.best.push_back(result(Chooser::first_best + k));
  }
  return verdict;
}

}  // namespace saltus::modelica::structure
