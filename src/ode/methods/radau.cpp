// Radau IIA collocation: s stages give order 2s - 1, L-stability and an interpolant of order s
// (Hairer and Wanner, Solving Ordinary Differential Equations II, sections IV.5 and IV.8).
// The error estimate is the interpolant's defect at the start of the step, filtered.
#include "ode/methods/radau.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "ode/methods/combine.hpp"

namespace saltus::ode {
namespace {

constexpr std::size_t most_stages = 5;

class Radau final : public Method {
 public:
  Radau(const StageTable& table, Functions& functions, Lanes lanes)
      : c_(table.c),
        functions_(functions),
        solver_(table, functions),
        lanes_(lanes),
        n_(functions.states),
        stages_(table.stages),
        start_(n_),
        increments_(stages_ * n_),
        previous_(stages_ * n_),
        tangents_(stages_ * n_ * (solver_.refines() ? lanes.count() + 1 : lanes.width)),
        previous_tangents_(solver_.refines() ? tangents_.size() : 0),
        rate_(n_),
        error_(n_ * lanes.width) {
    const auto s = static_cast<double>(stages_);
    traits_ = {.error_order = s + 1,
               .safety = 0.8,
               .most_growth = 4,
               .keeps_factors = solver_.keeps_factors()};
    end_.reshape(n_, lanes);
    for (std::size_t i = 0; i < stages_; ++i) {
      double product = c_[i], slope = 1;
      for (std::size_t j = 0; j < stages_; ++j) {
        if (j == i) continue;
        product *= c_[i] - c_[j];
        slope *= -c_[j];
      }
      basis_scale_[i] = 1 / product;
      defect_.push_back({i, -slope / product});
    }
    // Halfway through the widest gap between stages.
    for (std::size_t k = 0; k + 1 < stages_ && k <= (stages_ - 1) / 2; ++k)
      between_ = 0.5 * (c_[k] + c_[k + 1]);
    for (const Term& term : basis(between_)) {
      double logarithmic = 1 / between_;
      for (std::size_t j = 0; j < stages_; ++j)
        logarithmic += j == term.row ? 0 : 1 / (between_ - c_[j]);
      between_values_.push_back(term);
      between_slopes_.push_back({term.row, term.weight * logarithmic});
    }
    // The estimate has order s and the result order 2s - 1, so the estimate may be looser.
    const double rtol = functions.tolerance.relative;
    const double looser = std::max(1.0, 0.1 * std::pow(rtol, (s + 1) / (2 * s)) / rtol);
    error_scale_ = 1 / (looser * looser * static_cast<double>(n_));
    // Across a kink the tangents have no such order.
    tangent_scale_ =
        functions.equations.rates_have_kinks ? 1 / static_cast<double>(n_) : error_scale_;
    // Guards are decided on the interpolant; a trace can do with a digit less.
    interpolant_scale_ =
        functions.equations.only_poles_scanned ? 1 / std::min(looser * looser, 100.0) : 1;
  }

  void restart() override {
    previous_step_ = 0;
    solver_.restart();
  }

  Attempt attempt(const State& from, double step) override {
    const Point base = point_of(from);
    const std::size_t middle = stages_ / 2;
    std::copy_n(base.x, n_, start_.data());
    step_ = step;
    guess(increments_.data(), previous_.data(), n_);
    for (std::size_t i = 0; i < n_; ++i) end_[i] = start_[i] + increments_[middle * n_ + i];
    if (!solver_.prepare({base.time + c_[middle] * step, end_.values(), base.q}, step) ||
        !solver_.solve(base, step, increments_.data())) {
      previous_step_ = 0;
      return {.solved = false};
    }
    for (std::size_t i = 0; i < n_; ++i) end_[i] = start_[i] + increments_[(stages_ - 1) * n_ + i];

    Attempt result{.residual = solver_.residual()};
    functions_.value(Map::rates, base, error_.data());
    estimate(increments_.data(), 1);
    result.value_error =
        error_scale_ * value_norm(error_.data(), from.x, end_, functions_.tolerance);

    combine(rate_.data(), start_.data(), 1, between_values_, increments_.data(), n_);
    combine(error_.data(), nullptr, 1 / step, between_slopes_, increments_.data(), n_);
    const Point between{base.time + between_ * step, rate_.data(), base.q};
    result.value_error =
        worse(result.value_error,
              interpolant_scale_ * solver_.defect(between, error_.data(), from.x, end_));
    if (lanes_.blocks > 0) result.tangent_error = carry_tangents(from);
    return result;
  }

  void accept(State& state) override {
    state.x.all().swap(end_.all());
    previous_ = increments_;
    if (solver_.refines()) previous_tangents_.swap(tangents_);
    previous_step_ = step_;
  }

  void interpolate(double fraction, const double* /*q*/, double* x) override {
    combine(x, start_.data(), 1, basis(fraction), increments_.data(), n_);
  }

  void record(march::Record& record) const override { record.push(increments_); }

  void reverse(march::Record& record, const Point& from, double step, Costate& costate) override {
    if (!solver_.linearise(from, step, record.pop_view(stages_ * n_).data())) {
      std::fill(costate.x.begin(), costate.x.end(), std::nan(""));
      return;
    }
    std::fill_n(tangents_.data(), stages_ * n_, 0.0);
    std::copy_n(costate.x.data(), n_, tangents_.data() + (stages_ - 1) * n_);
    solver_.adjoint(tangents_.data(), costate.x.data(), costate);
  }

 private:
  // The weights of the increments in the collocation polynomial.
  std::span<const Term> basis(double fraction) {
    for (std::size_t i = 0; i < stages_; ++i) {
      double weight = basis_scale_[i] * fraction;
      for (std::size_t j = 0; j < stages_; ++j) weight *= j == i ? 1 : fraction - c_[j];
      basis_[i] = {i, weight};
    }
    return {basis_.data(), stages_};
  }

  // Continues the last step's polynomial, if this step is not much longer.
  void guess(double* increments, const double* previous, std::size_t length) {
    if (step_ > 1.1 * traits_.most_growth * previous_step_) {
      std::fill_n(increments, stages_ * length, 0.0);
      return;
    }
    std::array<double, most_stages * most_stages> weights;
    for (std::size_t k = 0; k < stages_; ++k) {
      for (const Term& term : basis(1 + c_[k] * step_ / previous_step_)) {
        weights[k * stages_ + term.row] = term.weight - (term.row + 1 == stages_ ? 1 : 0);
      }
    }
    mix(increments, nullptr, 1, weights.data(), stages_, previous, length);
  }

  // Turns the rate at the start, in `error_`, into the error estimate.
  void estimate(const double* increments, std::size_t width) {
    combine(error_.data(), error_.data(), 1 / step_, defect_, increments, n_ * width);
    solver_.filter(error_.data(), width);
  }

  double carry_tangents(const State& from) {
    if (!solver_.linearise(point_of(from), step_, increments_.data())) return std::nan("");
    const std::size_t length = n_ * lanes_.width;
    const Term last{stages_ - 1, 1};
    double error = 0;
    for (std::size_t b = 0; b < lanes_.blocks; ++b) {
      const Direction along = direction_of(from, b);
      const std::size_t offset = solver_.refines() ? b * stages_ * length : 0;
      double* const tangents = tangents_.data() + offset;
      if (solver_.refines()) guess(tangents, previous_tangents_.data() + offset, length);
      solver_.tangents(along, tangents);
      combine(end_.block(b), along.x, 1, {&last, 1}, tangents, length);
      functions_.tangent(Map::rates, point_of(from), along, rate_.data(), error_.data());
      estimate(tangents, lanes_.width);
      error = worse(
          error, tangent_norm(error_.data(), from.x, end_, b, lanes_.width, functions_.tolerance));
    }
    return tangent_scale_ * error;
  }

  const std::vector<double>& c_;
  Functions& functions_;
  StageSolver solver_;
  const Lanes lanes_;
  const std::size_t n_;
  const std::size_t stages_;
  std::array<double, most_stages> basis_scale_{};
  std::array<Term, most_stages> basis_{};
  Terms defect_;
  double between_ = 0.5;
  Terms between_values_;
  Terms between_slopes_;
  double error_scale_ = 0;
  double tangent_scale_ = 0;
  double interpolant_scale_ = 0;

  double step_ = 0;
  double previous_step_ = 0;  // 0 if there is none to continue.
  Array start_;
  Array increments_;  // [stage][state]
  Array previous_;
  Array tangents_;  // [stage][state][lane], of one block; of each, if they serve as guesses.
  Array previous_tangents_;
  Array rate_;
  Array error_;
};

}  // namespace

std::unique_ptr<Method> make_radau(const StageTable& table, Functions& functions, Lanes lanes) {
  return std::make_unique<Radau>(table, functions, lanes);
}

}  // namespace saltus::ode
