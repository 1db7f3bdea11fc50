#pragma once

#include "ode/methods/explicit_table.hpp"
#include "ode/methods/method.hpp"

namespace saltus::ode {

std::unique_ptr<Method> make_explicit(const ExplicitTable& table, Functions& functions,
                                      Lanes lanes);

}  // namespace saltus::ode
