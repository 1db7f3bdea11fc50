#include "solid/solver/newton.hpp"

namespace saltus::solid {

using Outcome = linalg::KrylovResult::Outcome;

Newton::Newton(Equation& equation, Linear& linear, double tolerance)
    : equation_(equation), linear_(linear), tolerance_(tolerance) {
  for (Array* vector :
       {&rest_, &residual_, &side_, &step_, &start_, &trial_, &imbalance_, &reached_}) {
    vector->resize(equation.size());
  }
}

void Newton::save(march::Record& snapshot) const {
  snapshot.push(scale_);
  snapshot.push(bend_);
  snapshot.push(least_volume_);
}

void Newton::restore(march::Record& snapshot) {
  least_volume_ = snapshot.pop();
  bend_ = snapshot.pop();
  scale_ = snapshot.pop();
}

bool Newton::move_to(Numbers displacement) {
  energy_ = equation_.move_to(displacement);
  if (!std::isfinite(energy_.total)) return false;
  equation_.write_rest(rest_);
  add(-relief_, imbalance_, rest_);
  residual_ = rest_;
  add(equation_.factors.stiffness, equation_.internal_force(), residual_);
  return true;
}

double Newton::size_of_displacement() const {
  const Numbers displacement = equation_.displacement(), masses = equation_.mass->diagonal();
  double moved = 0;
  for (std::size_t i = 0; i < displacement.size() && equation_.factors.inertia != 0; ++i) {
    moved += masses[i / 3] * displacement[i] * displacement[i];
  }
  return std::sqrt(equation_.factors.inertia * moved +
                   equation_.factors.stiffness *
                       std::abs(dot(displacement, equation_.internal_force())));
}

// The potential's change is the elastic energy's plus the work of the rest, which the trapezoidal
// rule gives exactly but for pressure. A trial that inverts an element has no finite energy, and is
// shortened like any other that is too high. Returns the length taken, or 0.
double Newton::search(double slope) {
  constexpr double sufficient = 1e-4;
  constexpr int most_trials = 40;
  const Elasticity::Energy before = energy_;
  const double stiffness = equation_.factors.stiffness, work = dot(rest_, step_);
  std::ranges::copy(equation_.displacement(), start_.begin());
  double length = 1;
  for (int trials = 0; trials < most_trials; ++trials) {
    trial_ = start_;
    add(length, step_, trial_);
    double shorter = 0.3;
    if (move_to(trial_)) {
      const double change =
          stiffness * (energy_.total - before.total) + length * (work + dot(rest_, step_)) / 2;
      const double noise = stiffness * (energy_.noise + before.noise) + 1e-14 * std::abs(work);
      if (change <= sufficient * length * slope + noise) return length;
      shorter = std::clamp(-length * slope / (2 * (change - length * slope)), 0.25, 0.7);
    }
    length *= shorter;
  }
  const Elasticity::Energy last = energy_;
  move_to(start_);
  if (!std::isfinite(last.total)) energy_ = last;
  return 0;
}

// Each linear solve goes only as far as the step's own nonlinearity would let it count.
Newton::Result Newton::iterate(double tolerance, std::size_t most) {
  constexpr double loosest = 0.05, round_off = 1e-15;
  Result result;
  double size = 0, linear_size = 0;
  bool was_whole = false;
  for (std::size_t iterations = 0;; ++iterations) {
    assign(-1, residual_, side_);
    equation_.clear_fixed(side_);
    const double before = size, scale = std::max(scale_, size_of_displacement());
    const auto aim = [&](double first_size) {
      size = first_size;
      if (was_whole) bend_ = size > 2 * linear_size ? size / (before * before) : bend_ / 2;
      was_whole = false;
      const double enough = tolerance * scale;
      if (size <= enough) return HUGE_VAL;
      return std::max(enough / 2, size * (bend_ > 0 ? std::min(loosest, bend_ * size / 4) : 1e-3));
    };
    const linalg::KrylovResult found = linear_.solve(side_, step_, {.aim = aim});
    result = {size == 0 ? 0 : size / std::max(scale, size), size <= tolerance * scale, energy_};
    if (result.converged || iterations == most || !std::isfinite(size)) return result;
    if (found.outcome == Outcome::converged &&
        largest_size(step_) <= round_off * largest_size(equation_.displacement())) {
      return {result.residual, true, energy_};
    }

    double slope = -dot(side_, step_);
    if (slope > 0) {
      assign(-1, step_, step_);
      slope = -slope;
    }
    const double length = search(slope);
    if (length == 0) return {result.residual, false, energy_};
    was_whole = length == 1 && found.outcome == Outcome::converged;
    linear_size = found.last_size;
  }
}

// Moves the fixed unknowns a share of their way, and the free ones as the Jacobian says they
// follow.
bool Newton::lift(Numbers from, Numbers to, double share) {
  const std::vector<std::uint8_t>& fixed = equation_.body().fixed;
  const Numbers here = equation_.displacement();
  for (std::size_t i = 0; i < step_.size(); ++i) {
    const double target = share == 1 ? to[i] : from[i] + share * (to[i] - from[i]);
    trial_[i] = fixed[i] != 0 ? target : here[i];
    step_[i] = trial_[i] - here[i];
  }
  if (largest_size(step_) == 0) return true;
  double size = 0;
  linear_.settle(residual_, step_, 1e-4, size, false);
  equation_.clear_fixed(step_);
  add(1, step_, trial_);
  return move_to(trial_);
}

// Solves r(u) = (1 - share) r(safe) for a share that grows from 0 to 1.
Newton::Result Newton::solve_in_parts(Numbers target, Numbers safe) {
  constexpr double least_part = 1e-4, rough = 1e-4;
  constexpr std::size_t most_parts = 500, most_failures = 30, iterations_per_part = 40;
  // A whole pressure that turns with the body, against a relief that does not, would buckle it.
  const bool raises_loads = scale_ == 0 && equation_.loads->follows();
  equation_.load_share = raises_loads ? 0 : 1;
  const bool is_finite = move_to(safe);
  equation_.load_share = 1;
  if (!is_finite) return {.energy = energy_};
  imbalance_ = residual_;
  std::ranges::copy(safe, reached_.begin());
  Result result;
  double done = 0, part = 1;
  std::size_t failures = 0;
  for (std::size_t parts = 0; parts < most_parts && part >= least_part && done < 1; ++parts) {
    const double share = std::min(1.0, done + part);
    relief_ = 1 - share;
    if (raises_loads) equation_.load_share = share;
    move_to(reached_);
    // Factors from an attempt that ran away would make any residual look small.
    if (!result.converged) linear_.renew();
    result = {.energy = lift(safe, target, share) ? Elasticity::Energy{} : energy_};
    if (std::isfinite(energy_.total)) {
      result = iterate(share == 1 ? tolerance_ : std::max(tolerance_, rough), iterations_per_part);
    }
    part *= result.converged ? 2 : 0.25;
    if (!result.converged && ++failures == most_failures) break;
    if (!result.converged) continue;
    done = share;
    std::ranges::copy(equation_.displacement(), reached_.begin());
  }
  relief_ = 0;
  equation_.load_share = 1;
  return done == 1 ? result : Result{.energy = result.energy};
}

Newton::Result Newton::solve(Numbers guess, Numbers safe) {
  constexpr std::size_t most_iterations = 100;
  constexpr double nearly = 1e-6;
  Result result;
  // A guess that crushes an element, or first moves a clamp alone, can lead to a folded solution.
  const bool is_jerk = scale_ == 0 && equation_.differ_at_fixed(guess, safe);
  if (!is_jerk && move_to(guess) && energy_.least_volume > std::max(least_volume_ / 2, 0.0)) {
    result = iterate(tolerance_, most_iterations);
  }
  if (!(result.residual < nearly)) result = solve_in_parts(guess, safe);
  if (std::isfinite(result.residual)) scale_ = std::max(scale_, size_of_displacement());
  least_volume_ = result.energy.least_volume;
  return result;
}

}  // namespace saltus::solid
