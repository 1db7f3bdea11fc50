#include "solid/solver/adjoint.hpp"

#include "solid/solver/tangents.hpp"

namespace saltus::solid {

Adjoint::Adjoint(Motion& motion)
    : motion_(motion), equation_(motion.equation_), history_(0, false) {}

void Adjoint::start() {
  const Body& body = motion_.body_;
  history_ = History(equation_.size(), !motion_.history_.force.next.empty());
  for (Array* vector :
       {&displacement_, &velocity_, &force_, &multiplier_, &acceleration_, &work_}) {
    vector->resize(equation_.size());
  }
  by_mass_damping_ = motion_.is_free(body.common.mass_damping);
  by_stiffness_damping_ = motion_.is_free(body.common.stiffness_damping);
  by_stiffness_ = std::ranges::any_of(motion_.setup_.free, [&](std::size_t parameter) {
    return body.properties->sets_stiffness(parameter);
  });

  const std::vector<Clamp>& clamps = motion_.description_.clamps;
  by_clamps_ = std::ranges::any_of(clamps, [](const Clamp& clamp) {
    return !clamp.name.empty() || clamp.displacement != Point{};
  });

  // Masses only grow with their parameters, so one change of all that are free shows any of them.
  gradient_.assign(motion_.parameters_.size(), 0.0);
  by_values_.resize(body.properties->size());
  for (const std::size_t parameter : motion_.setup_.free) gradient_[parameter] = 1;
  body.properties->change(motion_.parameters_, gradient_, by_values_);
  const std::unique_ptr<Mass> change = body.mass();
  change->set(equation_.density_part(by_values_), gradient_);
  by_mass_ = largest_size(change->diagonal()) > 0;
  clear(gradient_);
  clear(by_values_);
}

bool Adjoint::needs_velocity() const {
  return by_mass_damping_ || (by_stiffness_damping_ && equation_.loads->follows());
}

void Adjoint::record(march::Record& record) const {
  record.push(motion_.displacement());
  if (by_mass_) record.push(motion_.acceleration_);
  if (motion_.is_leading()) record.push(equation_.lead);
  if (needs_velocity()) record.push(motion_.velocity_);
  if (by_stiffness_damping_) record.push(motion_.force_rate_);
  record.push(static_cast<double>(motion_.node_));
}

void Adjoint::recall(march::Record& record) {
  motion_.visit(static_cast<std::size_t>(record.pop()));
  if (by_stiffness_damping_) record.pop(motion_.force_rate_);
  if (needs_velocity()) record.pop(motion_.velocity_);
  if (motion_.is_leading()) record.pop(equation_.lead);
  if (by_mass_) record.pop(motion_.acceleration_);
  equation_.move_to(record.pop_view(equation_.size()));
  motion_.linear_.end_step();
}

// The multiplier starts from its forecast, and is the reactions' weight at fixed unknowns.
void Adjoint::spread(const Readings& weights) {
  for (Array* vector : {&displacement_, &velocity_, &force_}) clear(*vector);
  if (motion_.node_ == 0) history_.forecast.forget();
  history_.forecast.guess(multiplier_);
  equation_.clear_fixed(multiplier_);
  for (std::size_t k = 0; k < weights.values.size(); ++k) {
    const Probe& probe = motion_.body_.probes[k];
    for (std::size_t i = 0; i < probe.unknowns.size(); ++i) {
      const std::uint32_t unknown = probe.unknowns[i];
      (probe.reads_reaction   ? multiplier_
       : probe.reads_velocity ? velocity_
                              : displacement_)[unknown] += weights.values[k] * probe.weights[i];
      if (probe.has_rate()) velocity_[unknown] += weights.rates[k] * probe.weights[i];
    }
  }
}

// Of M (a + alpha v - gravity) - f by the parameters. It leaves the bracket's adjoint.
void Adjoint::reverse_rest(Numbers multiplier) {
  const CommonParameters& common = motion_.body_.common;
  clear(acceleration_);
  equation_.mass->add_product(1, multiplier, acceleration_);
  add_totals(-1, acceleration_, Sums(gradient_).subspan(common.gravity, 3));
  if (by_mass_damping_) gradient_[*common.mass_damping] += dot(acceleration_, motion_.velocity_);
  if (by_mass_) {
    equation_.mass->add_adjoint(1, multiplier, motion_.acceleration_,
                                equation_.density_part(by_values_), gradient_);
  }
  equation_.loads->add_force_adjoint(-1, equation_.surface(), multiplier, gradient_);
}

// With the adjoints of the node's displacement and internal force in place.
void Adjoint::reverse_node() {
  if (largest_size(force_) > 0) {
    equation_.elasticity->multiply(force_, work_);
    add(1, work_, displacement_);
  }
  if (!motion_.linear_.settle(displacement_, multiplier_, motion_.derivative_tolerance_,
                              history_.scale, true)) {
    fail_derivative(motion_.time());
  }
  history_.forecast.remember(multiplier_);

  reverse_rest(multiplier_);
  add(equation_.factors.stiffness, multiplier_, force_);
  if (by_stiffness_)
    equation_.elasticity->add_force_adjoint(force_, equation_.material_part(by_values_));
  if (by_clamps_) {
    equation_.multiply(multiplier_, work_, true);
    add(1, work_, displacement_);
    equation_.loads->add_prescribe_adjoint(displacement_, gradient_);
  }
}

void Adjoint::reverse_advance(march::Record& record, const Readings& weights) {
  const Rate& rate = motion_.rate_;
  recall(record);
  spread(weights);
  clear(work_);
  rate.reverse_advance(history_.force, work_, force_);
  rate.reverse_advance(history_.velocity, work_, velocity_);
  rate.reverse_advance(history_.displacement, velocity_, displacement_);

  reverse_node();
  add(rate.gain() + motion_.mass_damping_, acceleration_, history_.displacement.next);
  add(1, acceleration_, history_.velocity.next);
  add(motion_.stiffness_damping_, multiplier_, history_.force.next);
  const std::optional<std::size_t> damping = motion_.body_.common.stiffness_damping;
  if (by_stiffness_damping_) gradient_[*damping] += dot(multiplier_, motion_.force_rate_);
  if (equation_.loads->follows() && (motion_.is_leading() || by_stiffness_damping_)) {
    clear(work_);
    equation_.loads->add_product(-1, equation_.surface(), multiplier_, true, work_);
    add(motion_.stiffness_damping_, work_, history_.displacement.next);
    if (by_stiffness_damping_) gradient_[*damping] += dot(work_, motion_.velocity_);
  }
}

void Adjoint::reverse_release() {
  const Rate& rate = motion_.rate_;
  equation_.loads->set(motion_.parameters_, motion_.instant(true));
  Array first(equation_.size());
  rate.reverse_begin(history_.force, force_, work_);
  rate.reverse_begin(history_.velocity, velocity_, first);
  rate.reverse_begin(history_.displacement, displacement_, velocity_);
  if (rate.needs_first_rate()) {
    motion_.solve_mass(first);
    reverse_rest(first);
    add(motion_.mass_damping_, acceleration_, velocity_);
    add(1, first, force_);
    equation_.loads->add_product(-1, equation_.displacement(), first, true, displacement_);
  }
  equation_.clear_fixed(velocity_);
  add_totals(1, velocity_, Sums(gradient_).subspan(*motion_.body_.common.velocity, 3));
}

// A body that starts undeformed has no internal force, whatever its parameters are.
Numbers Adjoint::reverse_start(march::Record& record, const Readings& weights) {
  recall(record);
  spread(weights);
  if (motion_.is_dynamic()) {
    reverse_release();
    recall(record);
  }
  history_.scale = 0;
  if (motion_.starts_with_solve()) reverse_node();
  motion_.body_.properties->add_adjoint(motion_.parameters_, by_values_, gradient_);
  return gradient_;
}

void Adjoint::save(march::Record& snapshot) const {
  history_.save(snapshot);
  snapshot.push(gradient_);
  snapshot.push(by_values_);
}

void Adjoint::restore(march::Record& snapshot) {
  snapshot.pop(by_values_);
  snapshot.pop(gradient_);
  history_.restore(snapshot);
}

}  // namespace saltus::solid
