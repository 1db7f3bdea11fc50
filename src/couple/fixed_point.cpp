#include "couple/fixed_point.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace saltus::couple {
namespace {

constexpr double zero_crossing = 1e-3;  // A field counts as at least this share of its largest.
constexpr double faintest_derivative = 1e-6;
constexpr std::size_t patience = 6;  // Rounds without progress that show a floor of noise.
constexpr std::size_t most_retreats = 10;

double ratio(double part, double whole) { return part == 0 ? 0 : part / whole; }

}  // namespace

FixedPoint::FixedPoint(const Options& options, std::vector<Field> fields, double noise)
    : options_(options), fields_(std::move(fields)), noise_(noise) {
  std::size_t size = 0;
  for (const Field& field : fields_) {
    states_.push_back({size});
    size += field.size;
  }
  for (auto* vector : {&guess_, &result_, &last_guess_, &scales_, &work_}) vector->resize(size);
  accelerator_ = make_accelerator(options, size);
}

double FixedPoint::peak(std::size_t f) const {
  return std::max(states_[f].peak, fields_[f].nominal);
}

double FixedPoint::backdrop(std::size_t f) const {
  if (fields_[f].unit == 0) return 0;
  double share = least_share;
  for (std::size_t g = 0; g < size(); ++g) {
    if (fields_[g].unit > 0) share = std::max(share, largest(g) / fields_[g].unit);
  }
  return share * fields_[f].unit;
}

void FixedPoint::reset() {
  for (State& state : states_) state = {state.first};
  std::ranges::fill(guess_, 0.0);
  accelerator_->reset();
  predictor_.forget();
  relaxation_ = 0;
}

void FixedPoint::begin(double time) {
  time_ = time;
  rounds_ = retreats_ = since_best_ = 0;
  for (State& state : states_) state.opening = 0;
  accelerator_->next_step();
  predictor_.guess(time, guess_);
}

// What counts of a small signal on a large offset is how far it moves, down to rounding.
double FixedPoint::size_of(std::size_t f) const {
  const State& state = states_[f];
  const double whole = std::max(state.now, zero_crossing * largest(f));
  if (origin_.empty()) return whole;
  return std::min(
      whole, std::max(10 * std::max(state.swing, state.moved), 1e-14 * whole / options_.tolerance));
}

FixedPoint::Verdict FixedPoint::judge() {
  ++rounds_;
  for (std::size_t f = 0; f < size(); ++f) {
    State& state = states_[f];
    double miss = 0, now = 0, guessed = 0, moved = 0;
    for (std::size_t i = state.first; i < state.first + fields_[f].size; ++i) {
      miss += (result_[i] - guess_[i]) * (result_[i] - guess_[i]);
      now += result_[i] * result_[i];
      guessed += guess_[i] * guess_[i];
      if (!origin_.empty()) moved += (result_[i] - origin_[i]) * (result_[i] - origin_[i]);
    }
    const auto count = static_cast<double>(fields_[f].size);
    state.miss = std::sqrt(miss / count);
    state.now = std::sqrt(now / count);
    state.moved = std::sqrt(moved / count);
    if (state.opening == 0) state.opening = std::max(state.now, std::sqrt(guessed / count));
    // A guess that runs away loses its residual to rounding.
    if (std::isfinite(state.miss) &&
        !(state.now > 1e13 * std::max(largest(f), backdrop(f)) && state.miss == 0))
      continue;
    worst_ = f;
    residual_ = HUGE_VAL;
    return Verdict::diverged;
  }

  // `miss` is against sizes that stay the same through the step, so it shows progress.
  double miss = 0;
  residual_ = 0;
  for (std::size_t f = 0; f < size(); ++f) {
    const State& state = states_[f];
    const double around = backdrop(f);
    const double own =
        ratio(state.miss, std::max({size_of(f), fields_[f].nominal, faintest_derivative * around}));
    if (own >= residual_) worst_ = f;
    residual_ = std::max(residual_, own);
    miss = std::max(miss, ratio(state.miss, std::max(largest(f), around)));
  }
  if (rounds_ == 1) first_miss_ = best_miss_ = miss;
  since_best_ = miss < best_miss_ ? 0 : since_best_ + 1;
  best_miss_ = std::min(best_miss_, miss);
  // Against a guess that has run away, any residual is small.
  if (residual_ <= options_.tolerance && miss <= std::max(0.01, options_.tolerance))
    return Verdict::converged;
  if (since_best_ >= patience && miss <= 100 * noise_) return Verdict::converged;
  if (miss > 1e10) return Verdict::diverged;
  if (rounds_ < options_.max_iterations) return Verdict::unfinished;
  return miss > first_miss_ ? Verdict::diverged : Verdict::stalled;
}

// Scales change seldom, since a quasi-Newton method must then factor its columns again.
void FixedPoint::adopt_scales() {
  bool changes = false;
  for (std::size_t f = 0; f < size(); ++f) {
    State& state = states_[f];
    const double known = std::max(largest(f), faintest_derivative * backdrop(f));
    const double wanted =
        1 / ((known > 0 ? known : 1) * std::sqrt(static_cast<double>(fields_[f].size)));
    const bool keeps = wanted < 4 * state.scale && state.scale < 4 * wanted;
    if (!keeps && !std::exchange(changes, true)) std::ranges::fill(work_, 1.0);
    if (keeps) continue;
    std::fill_n(&work_[state.first], fields_[f].size, state.scale > 0 ? wanted / state.scale : 1);
    std::fill_n(&scales_[state.first], fields_[f].size, state.scale = wanted);
  }
  if (changes) accelerator_->rescale(work_);
}

void FixedPoint::improve(double noise) {
  adopt_scales();
  double before = 0, moved = 0;
  for (std::size_t i = 0; i < work_.size(); ++i) {
    work_[i] = scales_[i] * (result_[i] - guess_[i]);
    before += work_[i] * work_[i];
    last_guess_[i] = guess_[i];
  }
  accelerator_->improve(guess_, result_, work_, noise);
  for (std::size_t i = 0; i < work_.size(); ++i) {
    const double change = scales_[i] * (guess_[i] - last_guess_[i]);
    moved += change * change;
  }
  // What is left at convergence may be too small to change the guess.
  if (std::sqrt(before) > noise) relaxation_ = std::sqrt(moved / before);
}

bool FixedPoint::retreat() {
  if (++retreats_ > most_retreats) return false;
  if (rounds_ > 0) {
    relax(guess_, last_guess_, 0.75);
    return true;
  }
  predictor_.guess(time_, guess_, true);
  return retreats_ == 1 && predictor_.extrapolates();
}

// One more update costs no round, and leaves the predictor far less error to magnify.
void FixedPoint::accept() {
  improve(100 * noise_);
  predictor_.remember(time_, guess_, scales_);
  for (State& state : states_) {
    state.peak = std::max(state.peak, state.now);
    state.swing = std::max(state.swing, state.moved);
  }
}

}  // namespace saltus::couple
