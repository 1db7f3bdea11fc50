#include "solid/solver/motion.hpp"

#include <fmt/format.h>

namespace saltus::solid {
namespace {

class MassDiagonal : public linalg::Preconditioner {
 public:
  explicit MassDiagonal(Numbers diagonal) : diagonal_(diagonal) {}
  void apply(Sums vector) override {
    for (std::size_t i = 0; i < vector.size(); ++i) vector[i] /= diagonal_[i / 3];
  }
  std::size_t bytes() const override { return 0; }

 private:
  Numbers diagonal_;
};

// Linear solves for derivatives may be rougher than the steps, since no error of theirs is
// differenced. But a derivative by nu magnifies their errors as the body grows incompressible.
double derivative_tolerance(double tolerance, double poisson_ratio) {
  constexpr double finest = 1e-13;
  const double magnified = tolerance * std::min(10.0, 100 * (1 - 2 * poisson_ratio));
  return std::max(magnified, std::min(finest, 10 * tolerance));
}

}  // namespace

Motion::Motion(const Assembly& assembly, const march::Setup& setup)
    : description_(assembly.description),
      body_(*assembly.body),
      setup_(setup),
      rate_(description_.scheme, description_.step, description_.spectral_radius),
      equation_(assembly, setup.inputs),
      linear_(assembly, equation_),
      newton_(equation_, linear_, description_.tolerance),
      reads_reactions_(std::ranges::any_of(body_.probes, &Probe::reads_reaction)),
      cautions_(assembly),
      account_(equation_),
      history_(equation_.size(), false),
      readings_(body_.probes.size()),
      velocity_(equation_.size()),
      acceleration_(velocity_),
      force_rate_(velocity_),
      work_(velocity_) {}

bool Motion::is_free(std::optional<std::size_t> parameter) const {
  return parameter && std::ranges::find(setup_.free, *parameter) != setup_.free.end();
}

double Motion::release_time() const {
  if (is_dynamic()) return parameters_[*body_.common.release_time];
  return description_.scheme == Scheme::quasi_static ? setup_.start : HUGE_VAL;
}

double Motion::time() const {
  if (description_.scheme == Scheme::equilibrium) return setup_.start;
  return release_time() + static_cast<double>(node_) * description_.step;
}

Instant Motion::instant(bool released) const {
  const double step = description_.step;
  if (!is_dynamic() || !released) return {time(), released};
  if (description_.scheme == Scheme::implicit_euler) return {time(), true, step, 0};
  return {time(), true, node_ > 0 ? step / 2 : 0, step / 2};
}

void Motion::visit(std::size_t node) {
  node_ = node;
  const double gain = rate().gain();
  equation_.factors = {gain * (gain + mass_damping_), 1 + stiffness_damping_ * gain};
  equation_.loads->set(parameters_, instant(node > 0 || !is_dynamic()));
}

void Motion::add_known_acceleration(const History& history, Numbers parameters, Sums sums) const {
  add_uniform(-1, parameters.subspan(body_.common.gravity, 3), sums);
  if (node_ == 0) return;
  add(rate_.gain() + mass_damping_, history.displacement.next, sums);
  add(1, history.velocity.next, sums);
}

void Motion::write_first_velocity(Numbers parameters, Sums velocity) const {
  clear(velocity);
  add_uniform(1, parameters.subspan(*body_.common.velocity, 3), velocity);
  equation_.clear_fixed(velocity);
}

void Motion::solve_mass(Sums side) {
  const linalg::KrylovGoal goal{.reduction = 1e-12, .most_iterations = 5000};
  assign(-1, side, work_);
  equation_.clear_fixed(work_);
  MassDiagonal diagonal(equation_.mass->diagonal());
  const linalg::Operator mass = [&](Numbers vector, Sums product) {
    clear(product);
    equation_.mass->add_product(1, vector, product);
    equation_.clear_fixed(product);
  };
  if (krylov_.conjugate_gradients(mass, diagonal, work_, side, goal).outcome !=
      linalg::KrylovResult::Outcome::converged) {
    throw NumericalError("the first acceleration cannot be found; every density must be above 0");
  }
}

void Motion::read(Numbers displacement, Numbers velocity, Numbers reaction,
                  Readings& readings) const {
  for (std::size_t k = 0; k < body_.probes.size(); ++k) {
    const Probe& probe = body_.probes[k];
    const auto sum = [&](Numbers vector) {
      double total = 0;
      for (std::size_t i = 0; i < probe.unknowns.size() && !vector.empty(); ++i) {
        total += probe.weights[i] * vector[probe.unknowns[i]];
      }
      return total;
    };
    readings.values[k] = sum(probe.reads_reaction   ? reaction
                             : probe.reads_velocity ? velocity
                                                    : displacement);
    readings.rates[k] = probe.has_rate() ? sum(velocity) : 0;
  }
}

void Motion::read_velocity(Numbers velocity, Readings& readings) const {
  Readings moving(body_.probes.size());
  read({}, velocity, {}, moving);
  readings.rates = moving.rates;
  for (std::size_t k = 0; k < body_.probes.size(); ++k) {
    if (body_.probes[k].reads_velocity) readings.values[k] = moving.values[k];
  }
}

void Motion::read_ports(const march::detail::Tuning& tuning) {
  for (std::size_t k = 0; k < tuning.ports.size(); ++k) {
    parameters_[setup_.free[tuning.first_port() + k]] = tuning.ports[k];
  }
}

Newton::Result Motion::start(Numbers parameters, march::Journal& journal) {
  parameters_.assign(parameters.begin(), parameters.end());
  equation_.set_parameters(parameters);
  if (is_dynamic()) {
    mass_damping_ = parameters[*body_.common.mass_damping];
    stiffness_damping_ = parameters[*body_.common.stiffness_damping];
  }
  history_ =
      History(equation_.size(), stiffness_damping_ != 0 || is_free(body_.common.stiffness_damping));
  linear_.reset();
  newton_.reset();
  derivative_tolerance_ =
      derivative_tolerance(description_.tolerance, largest_poisson_ratio(body_, parameters));
  cautions_.start(parameters, journal);
  for (Array* vector : {&velocity_, &force_rate_, &work_, &equation_.lead}) clear(*vector);

  visit(0);
  Newton::Result result{.residual = 0, .converged = true};
  if (starts_with_solve()) {
    result = solve_node(journal);
  } else {
    history_.forecast.remember(work_);
    equation_.move_to(work_);
    read(work_, {}, {}, readings_);
  }
  return result;
}

// Gives every rate its past at node 0, from the loads that act from then on.
void Motion::release() {
  equation_.loads->set(parameters_, instant(true));
  write_first_velocity(parameters_, velocity_);
  Array first(equation_.size());
  clear(acceleration_);
  add_known_acceleration(history_, parameters_, acceleration_);
  add(mass_damping_, velocity_, acceleration_);
  if (rate_.needs_first_rate()) {
    std::ranges::copy(equation_.internal_force(), first.begin());
    equation_.mass->add_product(1, acceleration_, first);
    equation_.loads->add_force(-1, displacement(), first);
    solve_mass(first);
    add(1, first, acceleration_);
  }
  rate_.begin(displacement(), velocity_, history_.displacement);
  rate_.begin(velocity_, first, history_.velocity);
  rate_.begin(equation_.internal_force(), force_rate_, history_.force);
  read_velocity(velocity_, readings_);
  if (description_.scheme == Scheme::generalised_alpha) {
    account_.open(Numbers(parameters_).subspan(body_.common.gravity, 3));
    account_.enter(velocity_, starts_with_solve() ? newton_.residual() : Numbers{});
  }
}

Newton::Result Motion::advance(march::Journal& journal) {
  linear_.end_step();
  visit(node_ + 1);
  const Newton::Result result = solve_node(journal);
  account_.enter(velocity_, newton_.residual());
  // Only now is the peak known, beside which a load's first steps count for little.
  if (time() > setup_.stop - 1e-6 * description_.step) Cautions::gained(account_.gain(), journal);
  return result;
}

Newton::Result Motion::solve_node(march::Journal& journal) {
  clear(equation_.acceleration);
  add_known_acceleration(history_, parameters_, equation_.acceleration);
  clear(equation_.force);
  if (node_ > 0) add(stiffness_damping_, history_.force.next, equation_.force);
  if (is_leading()) assign(stiffness_damping_, history_.displacement.next, equation_.lead);

  history_.forecast.guess(work_);
  if (node_ == 1) add(description_.step, velocity_, work_);
  equation_.loads->prescribe(work_);
  if (reads_reactions_ && node_ > 0 && equation_.differ_at_fixed(work_, displacement())) {
    cautions_.clamp_moves(journal);
  }
  const Newton::Result result = newton_.solve(work_, displacement());
  if (!std::isfinite(result.residual)) fail(result);
  if (result.energy.least_volume <= 0) cautions_.inverted(result.energy.element, time(), journal);
  // A symmetric load can hold a body on a saddle, which Newton's method does not leave.
  const bool is_static = node_ == 0 || !is_dynamic();
  if (is_static && !equation_.loads->follows() && !linear_.renew())
    cautions_.unstable(time(), journal);

  history_.forecast.remember(equation_.displacement());
  acceleration_ = equation_.acceleration;
  add(equation_.factors.inertia, displacement(), acceleration_);
  if (node_ > 0) {
    rate_.advance(displacement(), history_.displacement, velocity_);
    rate_.advance(velocity_, history_.velocity, work_);
    rate_.advance(equation_.internal_force(), history_.force, force_rate_);
  }
  read(displacement(), velocity_, newton_.residual(), readings_);
  return result;
}

void Motion::fail(const Newton::Result& result) const {
  const char* remedy = ", or shorten the step";
  if (description_.scheme == Scheme::generalised_alpha) {
    remedy = ", or shorten the step, or lower spectral_radius";
  }
  if (node_ == 0) remedy = "; the body may not be able to bear them";
  throw NumericalError(fmt::format(
      "at time {:.10g}, no balance of forces is found; element {} is the most "
      "compressed, to {:.3g} "
      "of its volume. Check the units of the loads and of E{}",
      time(), body_.mesh.numbers[result.energy.element], result.energy.least_volume, remedy));
}

void Readings::save(march::Record& snapshot) const {
  snapshot.push(values);
  snapshot.push(rates);
}

void Readings::restore(march::Record& snapshot) {
  snapshot.pop(rates);
  snapshot.pop(values);
}

void History::save(march::Record& snapshot) const {
  for (const Past* past : {&displacement, &velocity, &force}) {
    snapshot.push(past->next);
    snapshot.push(past->later);
  }
  forecast.save(snapshot);
  snapshot.push(scale);
}

void History::restore(march::Record& snapshot) {
  scale = snapshot.pop();
  forecast.restore(snapshot);
  for (Past* past : {&force, &velocity, &displacement}) {
    snapshot.pop(past->later);
    snapshot.pop(past->next);
  }
}

void Motion::save(march::Record& snapshot) const {
  history_.save(snapshot);
  snapshot.push(velocity_);
  readings_.save(snapshot);
  newton_.save(snapshot);
  account_.save(snapshot);
  snapshot.push(static_cast<double>(node_));
}

void Motion::restore(march::Record& snapshot) {
  node_ = static_cast<std::size_t>(snapshot.pop());
  account_.restore(snapshot);
  newton_.restore(snapshot);
  readings_.restore(snapshot);
  snapshot.pop(velocity_);
  history_.restore(snapshot);
}

}  // namespace saltus::solid
