// Programs that must not compile. src/ad/CMakeLists.txt holds the sentence expected for each.
#include "saltus/ad/drivers.hpp"
#include "saltus/march/step_model.hpp"

using namespace saltus;

void misuse(std::span<const double> x) {
#if defined(not_generic)
  ad::gradient([](std::span<const double> v) { return v[0]; }, x);
#elif defined(drops_derivative)
  ad::gradient([](auto v) { return value_of(v[0]); }, x);
#elif defined(scalar_jacobian)
  ad::jacobian([](auto v) { return v[0]; }, x);
#elif defined(step_on_double)
  const auto generic = [](const auto& /*now*/, auto /*result*/) {};
  march::step_model(
      {}, {}, generic, [](const march::Moment<double>&, std::span<double>) {}, generic);
#endif
}
