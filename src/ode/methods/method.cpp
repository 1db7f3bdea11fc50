#include "ode/methods/method.hpp"

#include <stdexcept>

#include "ode/methods/bdf.hpp"
#include "ode/methods/explicit_method.hpp"
#include "ode/methods/radau.hpp"
#include "ode/methods/trbdf2.hpp"

namespace saltus::ode {

std::unique_ptr<Method> make_method(Scheme scheme, Functions& functions, Lanes lanes) {
  // With no states every method is the same, and the explicit ones need no matrix.
  switch (functions.states == 0 ? Scheme::dopri5 : scheme) {
    case Scheme::dopri5:
      return make_explicit(dopri5_table(), functions, lanes);
    case Scheme::dop853:
      return make_explicit(dop853_table(), functions, lanes);
    case Scheme::trbdf2:
      return make_trbdf2(functions, lanes);
    case Scheme::radau5:
      return make_radau(radau_table(3), functions, lanes);
    case Scheme::radau9:
      return make_radau(radau_table(5), functions, lanes);
    case Scheme::implicit_euler:
      return make_radau(radau_table(1), functions, lanes);
    case Scheme::bdf:
      return make_bdf(functions, lanes);
    case Scheme::automatic:
      break;
  }
  throw std::logic_error("a method needs a definite scheme");
}

}  // namespace saltus::ode
