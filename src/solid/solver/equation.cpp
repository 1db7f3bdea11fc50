#include "solid/solver/equation.hpp"

namespace saltus::solid {

Equation::Equation(const Assembly& assembly, const std::vector<march::Input>& inputs)
    : elasticity(assembly.elastic->workspace(assembly.description.threads)),
      mass(assembly.body->mass()),
      loads(assembly.body->loads(inputs)),
      acceleration(assembly.body->fixed.size()),
      force(acceleration),
      lead(loads->follows() ? force.size() : 0),
      body_(*assembly.body),
      values_(body_.properties->size()),
      displacement_(size()),
      surface_(size()),
      internal_force_(size()),
      work_(size()) {
  for (std::uint32_t i = 0; i < size(); ++i) {
    if (body_.fixed[i] != 0) fixed_.push_back(i);
  }
}

void Equation::set_parameters(Numbers parameters) {
  body_.properties->evaluate(parameters, values_);
  elasticity->set_values(material_part(values_));
  mass->set(density_part(values_), parameters);
}

Elasticity::Energy Equation::move_to(Numbers displacement) {
  std::ranges::copy(displacement, displacement_.begin());
  if (!lead.empty()) {
    surface_ = lead;
    add(factors.stiffness, displacement_, surface_);
  }
  const Elasticity::Energy energy = elasticity->evaluate(displacement_, internal_force_);
  energy_ = energy.total;
  return energy;
}

void Equation::write_rest(Sums rest) {
  std::ranges::copy(force, rest.begin());
  work_ = acceleration;
  add(factors.inertia, displacement_, work_);
  mass->add_product(1, work_, rest);
  loads->add_force(-load_share, surface_, rest);
}

void Equation::multiply(Numbers vector, Sums product, bool transposed) {
  elasticity->multiply(vector, product);
  if (factors.stiffness != 1) assign(factors.stiffness, product, product);
  if (factors.inertia != 0) mass->add_product(factors.inertia, vector, product);
  if (loads->follows())
    loads->add_product(-load_share * factors.stiffness, surface_, vector, transposed, product);
}

void Equation::assemble(linalg::BlockMatrix& matrix) {
  clear(matrix.values);
  elasticity->assemble(factors.stiffness, matrix);
  if (factors.inertia != 0) mass->add_to(factors.inertia, matrix);
  matrix.fix(body_.fixed);
}

void Equation::clear_fixed(Sums vector) const {
  for (const std::uint32_t i : fixed_) vector[i] = 0;
}

bool Equation::differ_at_fixed(Numbers one, Numbers other) const {
  return std::ranges::any_of(fixed_, [&](std::uint32_t i) { return one[i] != other[i]; });
}

}  // namespace saltus::solid
