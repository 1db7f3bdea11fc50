#include "solid/solver/energy_account.hpp"

namespace saltus::solid {

void EnergyAccount::open(Numbers gravity) {
  work_.assign(equation_.size(), 0.0);
  weight_ = work_;
  add_uniform(1, gravity, work_);
  equation_.mass->add_product(1, work_, weight_);
  push_.clear();
  peak_ = gain_ = 0;
  is_open_ = true;
}

void EnergyAccount::enter(Numbers velocity, Numbers residual) {
  if (!is_open_) return;
  clear(work_);
  equation_.mass->add_product(0.5, velocity, work_);
  const double energy = dot(velocity, work_) + equation_.energy();

  work_ = weight_;
  equation_.loads->add_force(1, equation_.surface(), work_);
  if (!residual.empty()) add(1, residual, work_);
  const Numbers displacement = equation_.displacement();
  if (push_.empty()) supplied_ = energy;
  for (std::size_t i = 0; i < push_.size(); ++i) {
    supplied_ += (push_[i] + work_[i]) / 2 * (displacement[i] - displacement_[i]);
  }
  push_ = work_;
  displacement_.assign(displacement.begin(), displacement.end());
  peak_ = std::max(peak_, energy);
  gain_ = std::max(gain_, energy - supplied_);
}

void EnergyAccount::save(march::Record& snapshot) const {
  snapshot.push(displacement_);
  snapshot.push(push_);
  for (const double sum : {supplied_, peak_, gain_}) snapshot.push(sum);
}

void EnergyAccount::restore(march::Record& snapshot) {
  for (double* sum : {&gain_, &peak_, &supplied_}) *sum = snapshot.pop();
  snapshot.pop(push_);
  snapshot.pop(displacement_);
}

}  // namespace saltus::solid
