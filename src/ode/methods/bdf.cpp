#include "ode/methods/bdf.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "ode/methods/cvodes.hpp"
#include "ode/methods/radau.hpp"

namespace saltus::ode {
namespace {

// The error of a run is many times that of a step, where Radau's is smaller than its estimate.
constexpr double strictness = 10;

class Bdf final : public Multistep, private Cvodes::Problem {
 public:
  Bdf(Functions& functions, Lanes lanes)
      : functions_(functions),
        solver_(single_stage(1), functions),
        lanes_(lanes),
        n_(functions.states),
        cvodes_(*this, shaped(end_).all().size()),
        start_(n_) {
    traits_ = {.error_order = 2};
  }

  void restart() override { continues_ = false; }

  std::optional<Reach> advance(const State& from, double limit, double longest) override {
    if (!std::exchange(continues_, false)) {
      solver_.restart();
      cvodes_.restart(from.time(), from.x.all().data());
    }
    q_ = &from.q;
    begin_ = from.time();
    const double planned = std::min({cvodes_.planned_step(), longest, limit - begin_});
    const std::optional<double> time = cvodes_.step(limit, longest);
    if (!time || *time - begin_ <= 100 * time_rounding(begin_, 0)) return std::nullopt;
    reached_ = *time;
    std::copy_n(from.x.values(), n_, start_.data());
    if (!attempt(from, reached_ - begin_).solved || !all_finite(end_.values(), end_.all().size()) ||
        solver_.is_too_stiff_for({reached_, end_.values(), from.q.values()})) {
      return std::nullopt;
    }
    return Reach{reached_, step_ < 0.2 * planned ? begin_ + planned : -infinity};
  }

  Attempt attempt(const State& /*from*/, double step) override {
    step_ = step;
    const double* const y = cvodes_.at(is_whole() ? reached_ : begin_ + step);
    if (y == nullptr) return {.solved = false};
    std::copy_n(y, end_.all().size(), end_.values());
    return {};
  }

  void accept(State& state) override {
    state.x.all().swap(end_.all());
    continues_ = is_whole();
  }

  void interpolate(double fraction, const double* /*q*/, double* x) override {
    std::copy_n(at(fraction), n_, x);
  }

  void record(march::Record& record) const override {
    for (const double fraction : radau_table(3).c) {
      const double* const x = at(fraction);
      for (std::size_t i = 0; i < n_; ++i) record.push(x[i] - start_[i]);
    }
  }

  void reverse(march::Record& /*record*/, const Point& /*from*/, double /*step*/,
               Costate& /*costate*/) override {
    throw std::logic_error("radau5 reverses the steps of bdf");
  }

 private:
  Carried& shaped(Carried& numbers) const {
    numbers.reshape(n_, lanes_);
    return numbers;
  }
  // CVODES' vectors are laid out like a Carried.
  std::ptrdiff_t block(std::size_t b) const { return end_.block(b) - end_.values(); }
  bool is_whole() const { return step_ == reached_ - begin_; }

  const double* at(double fraction) const {
    const double* const y = cvodes_.at(std::clamp(begin_ + fraction * step_, begin_, reached_));
    return y != nullptr ? y : start_.data();  // The start itself may be refused, by rounding.
  }

  bool rates(double time, const double* y, double* rates) override {
    const Point point{time, y, q_->values()};
    std::fill(rates + n_, rates + block(0), 0.0);
    if (lanes_.blocks == 0) functions_.value(Map::rates, point, rates);
    for (std::size_t b = 0; b < lanes_.blocks; ++b) {
      functions_.tangent(Map::rates, point, {lanes_.width, nullptr, y + block(b), q_->block(b)},
                         rates, rates + block(b));
    }
    return all_finite(rates, end_.all().size());
  }

  // The mean is to be over the states, so that tangents do not dilute the error of the values.
  void weigh(const double* y, double* weights) override {
    const Tolerance& tolerance = functions_.tolerance;
    const double scale =
        std::min(strictness, 1e15 * tolerance.relative / 8) *
        std::sqrt(static_cast<double>(end_.all().size()) / static_cast<double>(n_));
    for (std::size_t i = 0; i < n_; ++i) weights[i] = scale / tolerance.at(i, y[i]);
    std::fill(weights + n_, weights + block(0), 1.0);
    for (std::size_t b = 0; b < lanes_.blocks; ++b) {
      for (std::size_t i = 0; i < n_; ++i) {
        const double own = tolerance.at(i, y[i]);
        const std::size_t first = block(b) + i * lanes_.width;
        for (std::size_t k = first; k < first + lanes_.width; ++k) {
          weights[k] = scale / tolerance.of_tangent(own, std::abs(y[k]));
        }
      }
    }
  }

  bool factor(double time, const double* y, double gamma) override {
    gamma_ = gamma;
    return solver_.refresh({time, y, q_->values()}, gamma);
  }

  // How the states move the tangents' rates is left to the iteration.
  void solve(const double* side, double* solution) override {
    const double per_gamma = 1 / gamma_;
    for (std::size_t i = 0; i < end_.all().size(); ++i) solution[i] = per_gamma * side[i];
    solver_.filter(solution, 1);
    for (std::size_t b = 0; b < lanes_.blocks; ++b) {
      solver_.filter(solution + block(b), lanes_.width);
    }
  }

  Functions& functions_;
  StageSolver solver_;  // Only for its matrix.
  const Lanes lanes_;
  const std::size_t n_;
  mutable Cvodes cvodes_;
  const Carried* q_ = nullptr;
  double gamma_ = 0;
  bool continues_ = false;  // The state is where CVODES left it.

  double begin_ = 0;  // Of CVODES' last step, as is the next.
  double reached_ = 0;
  double step_ = 0;  // Of the last attempt.
  Array start_;
};

}  // namespace

std::unique_ptr<Multistep> make_bdf(Functions& functions, Lanes lanes) {
  return std::make_unique<Bdf>(functions, lanes);
}

}  // namespace saltus::ode
