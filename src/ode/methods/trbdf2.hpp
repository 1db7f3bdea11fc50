#pragma once

#include "ode/methods/method.hpp"

namespace saltus::ode {

std::unique_ptr<Method> make_trbdf2(Functions& functions, Lanes lanes);

}  // namespace saltus::ode
