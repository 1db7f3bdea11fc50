#include "ode/integrator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>

#include "ode/diagnosis.hpp"
#include "ode/loops.hpp"
#include "ode/methods/bdf.hpp"
#include "ode/methods/combine.hpp"
#include "ode/step_control.hpp"

namespace saltus::ode {
namespace {

constexpr double sliver = 1e-9;  // Of a fixed step: too little to be a step of its own.
constexpr std::size_t pace_spacing = std::size_t{1} << 17;
constexpr std::size_t first_review = 16;
constexpr std::size_t widest_review_spacing = 256;

std::size_t index_of(Scheme scheme) { return static_cast<std::size_t>(scheme); }

}  // namespace

Integrator::Integrator(Functions& functions, const march::Setup& setup)
    : functions_(functions),
      setup_(setup),
      first_(functions.states),
      second_(functions.states),
      third_(functions.states) {
  const Options& options = functions.options;
  explicit_scheme_ = options.rtol < 1e-5 ? Scheme::dop853 : Scheme::dopri5;
  stiff_scheme_ = options.rtol < 1e-6 && functions.states <= 12 ? Scheme::radau9 : Scheme::radau5;
  switches_ = options.scheme == Scheme::automatic && !options.step && functions.states > 0;
  largest_step_ =
      largest_step(functions.system, functions.equations, options, setup.stop - setup.start);
}

Method& Integrator::method_for(Scheme scheme) {
  std::unique_ptr<Method>& method = methods_[index_of(scheme)];
  if (!method) method = make_method(scheme, functions_, lanes_);
  return *method;
}

void Integrator::use(Scheme scheme) {
  scheme_ = scheme;
  used_[index_of(scheme)] = true;
  method_ = &method_for(scheme);
  method_->restart();
  review_spacing_ = first_review;
  next_review_ = steps_ + first_review;
}

void Integrator::begin(const State& state) {
  if (state.lanes != lanes_) methods_ = {};
  lanes_ = state.lanes;
  used_ = {};
  steps_ = 0;
  next_trial_ = 2 * first_review;
  tangent_floor_ = 0;
  wary_until_ = -infinity;
  milestone_ = state.time();
  cap_ = infinity;
  warned_ = false;
  const Options& options = functions_.options;
  const Scheme usual = options.step ? Scheme::radau5 : explicit_scheme_;
  use(options.scheme == Scheme::automatic ? usual : options.scheme);
  step_ = options.step ? *options.step : first_step(state);
}

std::string Integrator::description() const {
  std::string text;
  for (std::size_t i = 0; i < used_.size() && functions_.states > 0; ++i) {
    if (!used_[i]) continue;
    if (!text.empty()) text += " and ";
    text += to_string(static_cast<Scheme>(i));
  }
  return text;
}

// From the sizes of the state and its first two derivatives (Hairer, Norsett and Wanner, II.4).
double Integrator::first_step(const State& state) {
  const std::size_t n = functions_.states;
  const double span = setup_.stop - setup_.start;
  const auto size = [&](const double* v) {
    return std::sqrt(value_norm(v, state.x, state.x, functions_.tolerance));
  };
  functions_.value(Map::rates, point_of(state), first_.data());
  const double state_size = size(state.x.values()), rate_size = size(first_.data());
  const bool telling = state_size > 1e-5 && rate_size > 1e-5 && std::isfinite(rate_size);
  const double trial = telling ? std::min(0.01 * state_size / rate_size, 1e-3 * span) : 1e-6 * span;
  for (std::size_t i = 0; i < n; ++i) second_[i] = state.x[i] + trial * first_[i];
  functions_.value(Map::rates, {state.time() + trial, second_.data(), state.q.values()},
                   third_.data());
  for (std::size_t i = 0; i < n; ++i) third_[i] -= first_[i];
  const double largest = std::max(rate_size, size(third_.data()) / trial);
  const double by_order = rough_power(0.01 / largest, 1 / method_->traits().error_order);
  return largest > 0 && std::isfinite(largest) ? std::min(100 * trial, by_order) : trial;
}

double Integrator::spectral_radius(const State& state) {
  const std::size_t n = functions_.states;
  for (std::size_t i = 0; i < n; ++i)
    first_[i] = irregular(i) * functions_.tolerance.at(i, state.x[i]);
  // Two products at a time, since a complex pair turns the vector round in between.
  const auto squared_growth = [&] {
    const double before = value_norm(first_.data(), state.x, state.x, functions_.tolerance);
    for (int k = 0; k < 2; ++k) {
      functions_.along(Map::rates, point_of(state), first_.data(), third_.data(), second_.data());
      first_.swap(second_);
    }
    return value_norm(first_.data(), state.x, state.x, functions_.tolerance) / before;
  };
  squared_growth();
  const double growth = squared_growth();
  return std::isfinite(growth) ? std::sqrt(std::sqrt(growth)) : 0;
}

void Integrator::review_stiffness(const State& state) {
  review_spacing_ = std::min(2 * review_spacing_, widest_review_spacing);
  next_review_ = steps_ + review_spacing_;
  const double step = std::min(step_, largest_step_);
  const double stiffness = step * spectral_radius(state);
  const double stable = explicit_scheme_ == Scheme::dop853 ? 6 : 3.3;
  if (scheme_ == stiff_scheme_) {
    if (stiffness < 0.3 * stable) use(explicit_scheme_);
    return;
  }
  const double steps_left = (setup_.stop - state.time()) / step;
  // At tight tolerances a fast mode holds the step down well before it threatens stability.
  // Only a trial tells that from a mode that has to be resolved, so trials get ever rarer.
  const bool trial = stiffness > 0.05 * stable && steps_left > 1000 && steps_ >= next_trial_;
  if (trial) next_trial_ = 2 * steps_;
  if (trial || (stiffness > 0.45 * stable && steps_left > 100)) try_stiff_scheme();
}

bool Integrator::try_stiff_scheme() {
  const bool affordable = functions_.program.affords_jacobian();
  if (affordable) use(stiff_scheme_);
  return affordable;
}

std::optional<double> Integrator::find_multistep(const State& from, double limit) {
  if (scheme_ != Scheme::bdf) {
    if (steps_ < next_review_ || wary_at(from.time()) || cap_ != infinity) return std::nullopt;
    use(Scheme::bdf);
  }
  const auto reach = static_cast<Multistep*>(method_)->advance(from, limit, largest_step_);
  if (!reach) {
    use(Scheme::radau5);
    return std::nullopt;
  }
  residual_ = 0;
  step_ = reach->time - from.time();
  tangent_floor_ = std::max(0.95 * tangent_floor_, 1e-12 * step_);
  wary_until_ = std::max(wary_until_, reach->wary_until);
  return reach->time;
}

void Integrator::plan_next_step(double step, double error, bool rejected) {
  const Method::Traits& traits = method_->traits();
  const double wanted = traits.safety * rough_power(error, -0.5 / traits.error_order);
  // The usual case goes first, since the next step cannot start before this is known.
  if (wanted < traits.most_growth && !rejected && !traits.keeps_factors && step > 0.99 * step_)
      [[likely]] {
    step_ = step * wanted;
    return;
  }
  const double factor = std::min(wanted, rejected ? 1 : traits.most_growth);
  // A large factorisation is worth several steps, so the length changes seldom, and then by more.
  if (traits.keeps_factors && functions_.states > most_small_states && step >= 0.99 * step_) {
    if (factor < 0.9 || factor > 1.6) step_ = step * factor * (factor < 1 ? 0.85 : 1);
    return;
  }
  if (traits.keeps_factors && factor >= 1 && factor < 1.3 && step >= 0.99 * step_) return;
  // A step that a measurement or event cut short says little about the size that is possible.
  step_ = factor >= 1 && !rejected ? std::max(step * factor, step_) : step * factor;
}

// At a kink the tangents' rate jumps, and where a root leaves zero it is unbounded. Steps that
// followed it all the way would be too short to change the state, and never get past.
bool Integrator::excuse_tangents(const State& from, const Attempt& attempt,
                                 march::Journal& journal) {
  tangent_floor_ *= 2.3;
  if (!std::isfinite(attempt.tangent_error)) return false;
  const double rtol = functions_.options.rtol;
  if (!warned_ && std::sqrt(attempt.tangent_error) * rtol > std::max(1e-5, 100 * rtol)) {
    warned_ = true;
    journal.doubts.push_back(fmt::format(
        "at time {:.10g}, the model passes a point where its slope is unbounded, such as the root "
        "of zero or the top of a runaway, so the gradient may be less exact than the tolerance; "
        "smooth that term, or switch before it",
        from.time()));
  }
  return true;
}

double Integrator::find_adaptive_step(const State& from, double limit, march::Journal& journal) {
  if (functions_.options.scheme == Scheme::bdf && functions_.states > 0) {
    if (const auto end = find_multistep(from, limit)) return *end;
  }
  constexpr int most_excuses = 12;
  const double time = from.time();
  const double smallest = std::max(0.25 * time_rounding(time, 0), 1e-200);
  const double room = limit - time;
  for (int rejections = 0, excuses = 0;; ++rejections) {
    double end = time + step_;
    if (!(step_ > smallest && step_ < std::min({largest_step_, cap_, 0.5 * room}))) [[unlikely]] {
      const double wish = std::max(std::min({step_, largest_step_, cap_}), smallest);
      end = room <= 1.05 * wish ? limit : time + std::min(wish, 0.5 * room);
    }
    const double step = end - time;
    const Attempt attempt = method_->attempt(from, step);
    const double error = worse(attempt.value_error, attempt.tangent_error);
    residual_ = attempt.residual;
    if (attempt.solved && error <= 1) {
      tangent_floor_ = std::max(0.95 * tangent_floor_, 1e-12 * step);
      plan_next_step(step, error, rejections > 0);
      return end;
    }
    // A near miss is everyday; a jump in the rates that matters misses by far.
    if (!(attempt.solved && error < 1e3)) wary_until_ = std::max(wary_until_, end);
    if (attempt.solved && attempt.value_error <= 1 &&
        step <= std::max(tangent_floor_, 2 * smallest)) {
      tangent_floor_ = std::max(tangent_floor_, 2 * smallest);
      step_ = 2.1 * step;
      if (excuse_tangents(from, attempt, journal)) return end;
      if (++excuses < most_excuses) continue;
      throw NumericalError(explain_failed_step(functions_, from, step, attempt));
    }
    if (step <= 2 * smallest) {
      if (!switches_ || scheme_ == stiff_scheme_ || !(spectral_radius(from) * step > 1) ||
          !try_stiff_scheme()) {
        throw NumericalError(explain_failed_step(functions_, from, step, attempt));
      }
      continue;
    }
    // Shorter steps would leave the states as they are, and creep along the edge of a loop's range.
    if (step < 1e-11 * (time - setup_.start) && !(attempt.solved && std::isfinite(error))) {
      if (const auto cause = explain_loops_ahead(functions_, from, 2 * step))
        throw NumericalError(*cause);
    }
    double factor = attempt.solved ? 0.2 : 0.4;
    if (attempt.solved && std::isfinite(error) && rejections < 3) {
      const Method::Traits& traits = method_->traits();
      factor =
          std::clamp(traits.safety * rough_power(error, -0.5 / traits.error_order), factor, 0.9);
    }
    step_ = step * factor;
  }
}

double Integrator::grid_after(double time) const {
  return setup_.start + step_ * (std::floor((time - setup_.start) / step_) + 1);
}

bool Integrator::on_grid(double time) const {
  const double near = std::max(sliver * step_, time_rounding(time, setup_.start));
  return grid_after(time - near) <= time + near;
}

double Integrator::find_fixed_step(const State& from, double limit, march::Journal& journal) {
  constexpr int most_halvings = 30;
  const double time = from.time();
  const double near = std::max(sliver * step_, time_rounding(time, setup_.start));
  const double grid = grid_after(time + near);
  double end = std::min(grid >= limit - near ? limit : grid, time + cap_);
  for (int halvings = 0;; ++halvings) {
    const Attempt attempt = end > time ? method_->attempt(from, end - time) : Attempt{false};
    const double* const x = method_->end().values();
    if (attempt.solved && all_finite(x, functions_.states)) {
      if (!std::isnan(attempt.tangent_error) || std::isnan(attempt.value_error)) {
        residual_ = attempt.residual;
        return end;
      }
      throw NumericalError(explain_failed_step(functions_, from, end - time, {}));
    }
    if (attempt.solved || halvings == most_halvings) {
      throw NumericalError(explain_failed_step(functions_, from, end - time, {false}));
    }
    end = time + 0.5 * (end - time);
    if (warned_) continue;
    warned_ = true;
    journal.warnings.push_back(fmt::format(
        "at time {:.10g}, the implicit equation of a fixed step had no solution within reach, so "
        "such steps were divided; take a smaller step",
        time));
  }
}

// A switch without an event that chatters would use up max_steps, which takes minutes.
void Integrator::check_pace(const State& state) {
  const double gained = state.time() - std::exchange(milestone_, state.time());
  const double needed = (setup_.stop - state.time()) / gained * pace_spacing;
  // Any other model may yet speed up, unless time all but stands still.
  const double patience = functions_.equations.rates_can_jump || functions_.options.step ? 2 : 1e8;
  if (needed > patience * static_cast<double>(functions_.options.max_steps)) {
    throw NumericalError(explain_too_many_steps(functions_, state, gained / pace_spacing, true));
  }
}

double Integrator::shortest_for_tangents(double time) const {
  return std::max({tangent_floor_, time_rounding(time, 0), 1e-200});
}

bool Integrator::refuse(const State& from, double step) {
  if (step <= shortest_for_tangents(from.time())) {
    tangent_floor_ = 2.3 * shortest_for_tangents(from.time());
    return false;
  }
  wary_until_ = std::max(wary_until_, from.time() + step);
  step_ = 0.3 * step;
  if (scheme_ == Scheme::bdf) use(Scheme::radau5);
  return true;
}

double Integrator::find_step(const State& from, double limit, march::Journal& journal) {
  if (++steps_ > functions_.options.max_steps) {
    throw NumericalError(explain_too_many_steps(functions_, from, step_, false));
  }
  if (steps_ % pace_spacing == 0) check_pace(from);
  if (switches_ && steps_ >= next_review_) review_stiffness(from);
  const double end = functions_.options.step ? find_fixed_step(from, limit, journal)
                                             : find_adaptive_step(from, limit, journal);
  cap_ = infinity;
  found_step_ = end - from.time();
  return end;
}

bool Integrator::retake(const State& from, double step) {
  Attempt attempt = method_->attempt(from, step);
  if (!attempt.solved && scheme_ == Scheme::bdf) {
    use(Scheme::radau5);
    attempt = method_->attempt(from, step);
  }
  residual_ = attempt.residual;
  // A shorter step is usually better, but one that ends on a kink can see what the longer missed.
  const double error = worse(attempt.value_error, attempt.tangent_error);
  const bool controlled = !functions_.options.step && step > shortest_for_tangents(from.time());
  if (attempt.solved && (controlled ? error <= 100 : !std::isnan(error))) return true;
  if (step <= time_rounding(from.time(), 0)) {
    if (attempt.solved && attempt.value_error <= 1 && std::isfinite(error)) return true;
    throw NumericalError(explain_failed_step(functions_, from, step, attempt));
  }
  cap_ = 0.5 * std::min(step, found_step_);
  return false;
}

void Integrator::save(march::Record& snapshot) {
  method_->restart();
  snapshot.push(std::array{static_cast<double>(index_of(scheme_)), step_,
                           static_cast<double>(steps_), static_cast<double>(next_review_),
                           static_cast<double>(review_spacing_), static_cast<double>(next_trial_),
                           tangent_floor_, wary_until_, milestone_});
}

void Integrator::restore(march::Record& snapshot) {
  const auto saved = snapshot.pop_view(9);
  use(static_cast<Scheme>(static_cast<int>(saved[0])));
  step_ = saved[1];
  steps_ = static_cast<std::size_t>(saved[2]);
  next_review_ = static_cast<std::size_t>(saved[3]);
  review_spacing_ = static_cast<std::size_t>(saved[4]);
  next_trial_ = static_cast<std::size_t>(saved[5]);
  tangent_floor_ = saved[6];
  wary_until_ = saved[7];
  milestone_ = saved[8];
}

}  // namespace saltus::ode
