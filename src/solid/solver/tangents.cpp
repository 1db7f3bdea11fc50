#include "solid/solver/tangents.hpp"

#include <fmt/format.h>

namespace saltus::solid {

void fail_derivative(double time) {
  throw NumericalError(fmt::format(
      "at time {:.10g}, the motion has no derivative, because the stiffness is singular; the body "
      "is at the point of buckling or snapping through",
      time));
}

void Tangents::choose(const Direction& direction) {
  const std::vector<std::size_t>& free = motion_.setup_.free;
  for (std::size_t e = 0; e < free.size(); ++e)
    change_[free[e]] = tuning_.change(direction.number, e);
}

double Tangents::change_of(std::optional<std::size_t> parameter) const {
  return parameter ? change_[*parameter] : 0;
}

void Tangents::start() {
  const Body& body = motion_.body_;
  change_.resize(motion_.parameters_.size());
  values_.resize(body.properties->size());
  for (Array* vector : {&displacement_, &velocity_, &acceleration_, &force_, &rest_, &work_}) {
    vector->assign(equation_.size(), 0.0);
  }
  directions_.clear();
  std::unique_ptr<Mass> mass;
  for (std::size_t j = 0; j < tuning_.count(); ++j) {
    Direction& direction = directions_.emplace_back(
        Direction{j, nullptr, History(equation_.size(), !motion_.history_.force.next.empty()),
                  Readings(body.probes.size())});
    choose(direction);
    direction.sets_stiffness = std::ranges::any_of(motion_.setup_.free, [&](std::size_t parameter) {
      return change_[parameter] != 0 && body.properties->sets_stiffness(parameter);
    });
    body.properties->change(motion_.parameters_, change_, values_);
    if (!mass) mass = body.mass();
    mass->set(equation_.density_part(values_), change_);
    if (largest_size(mass->diagonal()) > 0) direction.mass.swap(mass);

    if (motion_.starts_with_solve()) {
      solve_node(direction);
    } else {
      direction.history.forecast.remember(displacement_);
    }
  }
}

// Of the internal force, at a fixed displacement.
void Tangents::write_force_change(const Direction& direction) {
  const Properties& properties = *motion_.body_.properties;
  clear(force_);
  if (!direction.sets_stiffness) return;
  properties.change(motion_.parameters_, change_, values_);
  equation_.elasticity->force_change(equation_.material_part(values_), force_);
}

// The change of M (a + alpha v - gravity) - f, but for what comes from the node's own unknowns.
// `acceleration` may hold a part of the bracket's change already.
void Tangents::write_rest(const Direction& direction, Sums acceleration) {
  motion_.add_known_acceleration(direction.history, change_, acceleration);
  add(change_of(motion_.body_.common.mass_damping), motion_.velocity_, acceleration);
  clear(rest_);
  equation_.mass->add_product(1, acceleration, rest_);
  if (direction.mass) direction.mass->add_product(1, motion_.acceleration_, rest_);
  equation_.loads->add_force_change(-1, equation_.surface(), change_, rest_);
}

void Tangents::solve_node(Direction& direction) {
  History& history = direction.history;
  const bool has_past = motion_.node_ > 0, keeps_force = has_past && !history.force.next.empty();
  clear(acceleration_);
  write_rest(direction, acceleration_);
  write_force_change(direction);
  add(equation_.factors.stiffness, force_, rest_);
  if (keeps_force) {
    add(motion_.stiffness_damping_, history.force.next, rest_);
    add(change_of(motion_.body_.common.stiffness_damping), motion_.force_rate_, rest_);
    if (equation_.loads->follows()) {
      assign(motion_.stiffness_damping_, history.displacement.next, work_);
      add(change_of(motion_.body_.common.stiffness_damping), motion_.velocity_, work_);
      equation_.loads->add_product(-1, equation_.surface(), work_, false, rest_);
    }
  }

  history.forecast.guess(displacement_);
  equation_.loads->prescribe_change(change_, displacement_);
  if (!motion_.linear_.settle(rest_, displacement_, motion_.derivative_tolerance_, history.scale,
                              false)) {
    fail_derivative(motion_.time());
  }
  history.forecast.remember(displacement_);

  if (motion_.reads_reactions_) {
    equation_.multiply(displacement_, work_);
    add(1, work_, rest_);
  }
  motion_.rate().advance(displacement_, history.displacement, velocity_);
  motion_.rate().advance(velocity_, history.velocity, work_);
  if (keeps_force) {
    equation_.elasticity->multiply(displacement_, work_);
    add(1, work_, force_);
    motion_.rate_.advance(force_, history.force, work_);
  }
  motion_.read(displacement_, velocity_, rest_, direction.readings);
}

void Tangents::release() {
  const Rate& rate = motion_.rate_;
  for (Direction& direction : directions_) {
    History& history = direction.history;
    choose(direction);
    const Numbers displacement = history.forecast.last();
    motion_.write_first_velocity(change_, velocity_);
    write_force_change(direction);
    equation_.elasticity->multiply(displacement, work_);
    add(1, work_, force_);

    clear(rest_);
    if (rate.needs_first_rate()) {
      assign(motion_.mass_damping_, velocity_, acceleration_);
      write_rest(direction, acceleration_);
      add(1, force_, rest_);
      equation_.loads->add_product(-1, equation_.displacement(), displacement, false, rest_);
      motion_.solve_mass(rest_);
    }
    clear(work_);
    rate.begin(displacement, velocity_, history.displacement);
    rate.begin(velocity_, rest_, history.velocity);
    rate.begin(force_, work_, history.force);
    motion_.read_velocity(velocity_, direction.readings);
  }
}

void Tangents::advance() {
  for (Direction& direction : directions_) {
    choose(direction);
    solve_node(direction);
  }
}

void Tangents::save(march::Record& snapshot) const {
  for (const Direction& direction : directions_) {
    direction.history.save(snapshot);
    direction.readings.save(snapshot);
  }
}

void Tangents::restore(march::Record& snapshot) {
  for (std::size_t j = directions_.size(); j-- > 0;) {
    directions_[j].readings.restore(snapshot);
    directions_[j].history.restore(snapshot);
  }
}

}  // namespace saltus::solid
