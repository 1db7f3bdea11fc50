// TR-BDF2: a trapezoidal stage, then a second-order backward difference, on one matrix. Order 2,
// L-stable, with a filtered estimate of order 3 (Hosea and Shampine, Appl. Numer. Math. 20, 1996).
//
// With d = 1 - sqrt(2) / 2, the rows below are Z_i = d h f(stage i). Stage 1 lies at time t + 2 d h
// and state x + Z_0 + Z_1. Stage 2 is the result, x + (w / d) (Z_0 + Z_1) + Z_2, w = sqrt(2) / 4.
#include "ode/methods/trbdf2.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "ode/methods/combine.hpp"
#include "ode/methods/stage_solver.hpp"

namespace saltus::ode {
namespace {

constexpr double d = 1 - std::numbers::sqrt2 / 2;
constexpr double w = std::numbers::sqrt2 / 4;
constexpr std::array<double, 3> c = {0, 2 * d, 1};
constexpr std::array<std::array<Term, 2>, 3> base_terms = {
    {{}, {{{0, 1}, {0, 0}}}, {{{0, w / d}, {1, w / d}}}}};
constexpr std::array<Term, 3> end_terms = {{{0, w / d}, {1, w / d}, {2, 1}}};
constexpr std::array<Term, 3> error_terms = {
    {{0, (1 - 4 * w) / (3 * d)}, {1, 1 / (3 * d)}, {2, -2.0 / 3}}};

class Trbdf2 final : public Method {
 public:
  Trbdf2(Functions& functions, Lanes lanes)
      : functions_(functions),
        solver_(single_stage(d), functions),
        lanes_(lanes),
        n_(functions.states),
        start_(n_),
        rows_(3 * n_),
        base_(n_),
        pull_(n_),
        work_(n_ * lanes.width),
        tangent_rows_(3 * n_ * lanes.count()) {
    traits_ = {.error_order = 3, .most_growth = 5, .keeps_factors = solver_.keeps_factors()};
    end_.reshape(n_, lanes);
  }

  void restart() override { solver_.restart(); }

  Attempt attempt(const State& from, double step) override {
    const Point start = point_of(from);
    std::copy_n(start.x, n_, start_.data());
    functions_.value(Map::rates, start, rows_.data());
    for (std::size_t i = 0; i < n_; ++i) rows_[i] *= d * step;
    if (!solver_.prepare(start, step)) return {.solved = false};
    Attempt result;
    for (std::size_t stage = 1; stage <= 2; ++stage) {
      // The guess comes from earlier states, not rates, so it is safe however stiff the model is.
      const double keep = stage == 1 ? 0 : 1;
      const Point base = stage_base(start, step, stage, rows_.data());
      for (std::size_t i = 0; i < n_; ++i) {
        rows_[stage * n_ + i] = start_[i] - base_[i] + keep * (rows_[i] + rows_[n_ + i]) / c[1];
      }
      if (!solver_.solve(base, step, rows_.data() + stage * n_)) return {.solved = false};
      result.residual = std::max(result.residual, solver_.residual());
    }
    finish(end_.values(), start.x, rows_.data(), step, 1);
    const auto count = static_cast<double>(n_);
    result.value_error = value_norm(work_.data(), from.x, end_, functions_.tolerance) / count;
    result.value_error = worse(result.value_error, interpolant_error(from, step));
    if (lanes_.blocks > 0) result.tangent_error = carry_tangents(from, step) / count;
    return result;
  }

  void accept(State& state) override { state.x.all().swap(end_.all()); }

  // The parabola through the three stages. It uses no rates, which stiffness would magnify.
  void interpolate(double s, const double* /*q*/, double* x) override {
    const double middle = s * (s - 1) / (c[1] * (c[1] - 1));
    const double last = s * (s - c[1]) / (1 - c[1]);
    const std::array<Term, 3> terms = {
        {{0, middle + last * w / d}, {1, middle + last * w / d}, {2, last}}};
    combine(x, start_.data(), 1, terms, rows_.data(), n_);
  }

  void record(march::Record& record) const override { record.push(rows_); }

  void reverse(march::Record& record, const Point& from, double step, Costate& costate) override {
    const double* const rows = record.pop_view(3 * n_).data();
    // pull_ goes from the adjoint of a stage's state to that of its base.
    pull_ = costate.x;
    reverse_stage(from, step, 2, rows, costate);
    for (std::size_t i = 0; i < n_; ++i) {
      costate.x[i] = (1 - w / d) * pull_[i];
      pull_[i] *= w / d;
    }
    reverse_stage(from, step, 1, rows, costate);
    for (std::size_t i = 0; i < n_; ++i) work_[i] = d * step * pull_[i];
    functions_.adjoint(Map::rates, from, work_.data(), base_.data(), costate);
    for (std::size_t i = 0; i < n_; ++i) costate.x[i] += pull_[i] + base_[i];
  }

 private:
  // The solver puts its one stage a whole step after the base's time.
  Point stage_base(const Point& start, double step, std::size_t stage, const double* rows) {
    combine(base_.data(), start.x, 1, base_terms[stage], rows, n_);
    return {start.time + (c[stage] - 1) * step, base_.data(), start.q};
  }

  // Writes the result, and leaves its error estimate in `work_`.
  void finish(double* end, const double* start, const double* rows, double step,
              std::size_t width) {
    combine(end, start, 1, end_terms, rows, n_ * width);
    combine(work_.data(), nullptr, 1 / (d * step), error_terms, rows, n_ * width);
    solver_.filter(work_.data(), width);
  }

  // A parabola's slope halfway between two of its points is that of their chord.
  double interpolant_error(const State& from, double step) {
    interpolate(d, nullptr, base_.data());
    for (std::size_t i = 0; i < n_; ++i) pull_[i] = (rows_[i] + rows_[n_ + i]) / (c[1] * step);
    return solver_.defect({from.time() + d * step, base_.data(), from.q.values()}, pull_.data(),
                          from.x, end_);
  }

  double carry_tangents(const State& from, double step) {
    const Point start = point_of(from);
    const std::size_t length = n_ * lanes_.width;
    const auto rows_of = [&](std::size_t block) {
      return tangent_rows_.data() + 3 * block * length;
    };
    for (std::size_t b = 0; b < lanes_.blocks; ++b) {
      functions_.tangent(Map::rates, start, direction_of(from, b), pull_.data(), rows_of(b));
      for (std::size_t i = 0; i < length; ++i) rows_of(b)[i] *= d * step;
    }
    for (std::size_t stage = 1; stage <= 2; ++stage) {
      const Point base = stage_base(start, step, stage, rows_.data());
      if (!solver_.linearise(base, step, rows_.data() + stage * n_)) return std::nan("");
      for (std::size_t b = 0; b < lanes_.blocks; ++b) {
        combine(work_.data(), from.x.block(b), 1, base_terms[stage], rows_of(b), length);
        std::fill_n(rows_of(b) + stage * length, length, 0.0);
        solver_.tangents({lanes_.width, nullptr, work_.data(), from.q.block(b)},
                         rows_of(b) + stage * length);
      }
    }
    double error = 0;
    for (std::size_t b = 0; b < lanes_.blocks; ++b) {
      finish(end_.block(b), from.x.block(b), rows_of(b), step, lanes_.width);
      error = worse(
          error, tangent_norm(work_.data(), from.x, end_, b, lanes_.width, functions_.tolerance));
    }
    return error;
  }

  void reverse_stage(const Point& from, double step, std::size_t stage, const double* rows,
                     Costate& costate) {
    if (!solver_.linearise(stage_base(from, step, stage, rows), step, rows + stage * n_)) {
      std::fill(pull_.begin(), pull_.end(), std::nan(""));
      return;
    }
    std::copy_n(pull_.data(), n_, work_.data());
    solver_.adjoint(work_.data(), pull_.data(), costate);
  }

  Functions& functions_;
  StageSolver solver_;
  const Lanes lanes_;
  const std::size_t n_;
  Array start_;
  Array rows_;  // [stage][state]
  Array base_;
  Array pull_;
  Array work_;
  Array tangent_rows_;  // [block][stage][state][lane]
};

}  // namespace

std::unique_ptr<Method> make_trbdf2(Functions& functions, Lanes lanes) {
  return std::make_unique<Trbdf2>(functions, lanes);
}

}  // namespace saltus::ode
