// A program against the first release's headers. It is built as an outside project would.
#include <saltus/ad/ad.hpp>
#include <saltus/bound/bound.hpp>
#include <saltus/couple/load.hpp>
#include <saltus/fit/fit.hpp>
#include <saltus/fmi/load.hpp>
#include <saltus/march/evaluator.hpp>
#include <saltus/march/step_model.hpp>
#include <saltus/modelica/load.hpp>
#include <saltus/plasma/load.hpp>
#include <saltus/solid/load.hpp>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <source_location>
#include <vector>

namespace {

using namespace saltus;

void expect(bool holds, std::source_location where = std::source_location::current()) {
  if (holds) return;
  std::printf("line %u fails\n", where.line());
  std::abort();
}

bool near(double found, double exact) { return std::abs(found - exact) < 1e-5; }

void numbers() {
  const auto [value, slope] = ad::gradient([](auto x) { return x[0] * x[0]; }, std::vector{3.0});
  expect(value == 9 && slope[0] == 6);
  expect(ad::exp(ad::Dual<double, 1>::input(0, 0)).tangent(0) == 1);
  ad::Tape<> tape;
  const auto x = tape.input(2);
  tape.reverse(x * x);
  expect(tape.adjoint(x) == 4);

  const bound::Interval box(0, 1);
  const bound::Affine<> form(box);
  const bound::McCormick relaxed = exp(bound::McCormick(box, 0.5, 0));
  expect(near((box + 1).upper(), 2) && (2 * form - form - form).range().width() < 1e-9);
  expect(near(relaxed.convex(), std::exp(0.5)) && relaxed.concave() > relaxed.convex());
}

void equations_and_steps() {
  march::Problem problem;
  problem.model = modelica::load_text(
      "model M parameter Real k = 1; Real x(start = 1); equation der(x) = -k * x; end M;",
      {.time = {.scheme = ode::Scheme::radau5, .rtol = 1e-9}});
  problem.free = {{.name = "k", .value = 1, .min = 0}};
  problem.experiments = {{.measurements = {{"x", {1, 2}, {0.5, 0.25}}}}};
  expect(near(fit::fit(problem, {.starts = 2}).estimates[0].value, std::log(2)));

  const auto own = march::step_model(
      {.name = "clock", .parameters = {{"rate", 2.0}}, .outputs = {{"x"}}},
      {.states = 1, .step = 0.5}, [](const auto&, auto state) { state[0] = 0; },
      [](const auto& now, auto next) { next[0] = now.state[0] + now.parameters[0] * now.dt; },
      [](const auto& now, auto values) { values[0] = now.state[0]; });
  const auto gain = modelica::load_text("model G input Real u; Real y = 3 * u; end G;");
  march::Evaluator whole({couple::load({{"a", own}, {"b", gain}}, {{"a.x", "b.u"}}, {.step = 0.5}),
                          {{.stop = 1.0, .final_terms = {"b.y"}}},
                          {{.name = "a.rate", .value = 2}}});
  const auto& found = whole.evaluate(std::vector{2.0}, {.derivative = march::Derivative::adjoint});
  expect(found.status == march::Status::ok && near(found.objective, 6));
  expect(near(found.gradient[0], 3) && found.doubts.empty());
}

void fields() {
  plasma::Options options;
  options.modules.sources["own"] = [](const plasma::Plasma& now, const plasma::Parameters&) {
    return plasma::Source{.ion_heat = 1e3 * now.grid.rho.cell};
  };
  const auto tokamak = plasma::load_text(
      R"({"geometry": {"geometry_type": "circular"}, "numerics": {"t_final": 0.01}})", options);
  expect(march::Evaluator({tokamak, {{}}}).evaluate({}).usable());

  const auto cube = solid::load({.mesh = solid::Block{.box = {{0, 0, 0}, {1, 1, 1}}},
                                 .material = solid::material("neo-hookean"),
                                 .gravity = {0, 0, -1},
                                 .clamps = {{.name = "floor", .on = std::string("z_min")}}});
  march::Evaluator weight(
      {cube,
       {{.parameters = {{"E", 1e4}, {"nu", 0.3}, {"rho", 2}}, .final_terms = {"floor.force.z"}}}});
  expect(near(weight.evaluate({}).objective, 2));
}

}  // namespace

int main() {
  numbers();
  equations_and_steps();
  fields();
  try {
    fmi::load("absent.fmu", {.interface = fmi::Interface::model_exchange});
  } catch (const InputError& error) {
    return error.where().file == "absent.fmu" && !error.message().empty() ? 0 : 1;
  }
  return 1;
}
