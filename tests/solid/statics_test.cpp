// Equilibria against closed forms, and the order in space.
#include <complex>
#include <numbers>

#include "solid/simulation.hpp"

namespace saltus::solid {
namespace {

using testing::Contains;
using testing::HasSubstr;

constexpr double area = 0.02 * 0.03, length = 0.1;

// On rollers, so that the strain is uniform.
Description on_rollers(bool tetrahedra, std::size_t order) {
  Description body = cantilever({3, 2, 2}, tetrahedra);
  body.order = order;
  body.clamps = {{"wall", "x_min", {true, false, false}},
                 {"", "y_min", {false, true, false}},
                 {"", "z_min", {false, false, true}}};
  return body;
}

TEST(Statics, TheWallCarriesTheWeight) {
  Description body = cantilever();
  body.gravity = {0, 0, -9.81};
  body.masses = {{"weight", "x_max", 0.05}};
  const Simulation run(body, rubber);
  EXPECT_NEAR(run["wall.force.z"], 9.81 * (1000 * area * length + 0.05), 1e-8);
  EXPECT_NEAR(run["wall.force.x"], 0, 1e-8);
}

// With nu = 0 this material has the nominal stress mu (s - 1 / s) at the stretch s.
TEST(Statics, PrescribedMotionGivesTheUniaxialForceFarIntoTensionAndCompression) {
  for (const bool tetrahedra : {false, true}) {
    for (const std::size_t order : {1, 2}) {
      for (const double stretch : {3.0, 0.6}) {
        Description body = on_rollers(tetrahedra, order);
        body.clamps.push_back(
            {"grip", "x_max", {true, false, false}, {(stretch - 1) * length, 0, 0}});
        const Simulation run(body, with(rubber, {{"nu", 0}}));
        EXPECT_NEAR(run["grip.force.x"] / area, 1.5e5 * (stretch - 1 / stretch), 1e-2);
      }
    }
  }
}

// Moving the clamp alone would flatten the layer beside it, or fold it.
TEST(Statics, AClampThatCrossesALayerOfElementsCompressesTheWholeBody) {
  for (const auto& [order, stretch] : {std::pair{1, 2.0 / 3}, {1, 0.67}, {2, 0.84}, {2, 0.5}}) {
    Description body = on_rollers(false, order);
    body.plain = true;
    body.clamps.push_back({"grip", "x_max", {true, false, false}, {(stretch - 1) * length, 0, 0}});
    const Simulation run(body, with(rubber, {{"nu", 0}}));
    EXPECT_NEAR(run["grip.force.x"] / area, 1.5e5 * (stretch - 1 / stretch), 1e-2);
  }
}

// The pressure turns with the strip, so the elastica can be integrated from the free end.
TEST(Statics, APressureCurlsAStripIntoAHook) {
  constexpr double thickness = 0.002, pressure = 5.5, modulus = 3e5;
  constexpr int pieces = 100000;
  constexpr double piece = length / pieces;
  std::complex<double> place, force;
  double angle = 0, moment = 0;
  for (int k = 0; k < pieces; ++k) {
    const std::complex<double> along = std::polar(piece, angle);
    place += along;
    force += pressure * along;
    moment += std::real(force * std::conj(along));
    angle += piece * moment / (modulus * std::pow(thickness, 3) / 12);
  }
  const std::complex<double> tip = place * std::polar(1.0, -angle);
  ASSERT_GT(angle, std::numbers::pi);

  Description body = cantilever();
  body.mesh = Block{{{0, 0, 0}, {length, 0.01, thickness}}, {24, 1, 1}};
  body.markers = {{"tip", {length, 0.005, thickness / 2}}};
  body.pressures = {{"", "z_max", pressure}};
  const Simulation run(body, with(rubber, {{"E", modulus}, {"nu", 0}}));
  // The loaded face is stretched by up to a tenth.
  EXPECT_NEAR(run["tip.x"], tip.real(), 0.04 * length);
  EXPECT_NEAR(run["tip.z"], tip.imag(), 0.04 * length);
}

TEST(Statics, APressureTooLargeForOneSolveEndsWhereItsRampDoes) {
  Description body = cantilever();
  body.mesh = Block{{{0, 0, 0}, {0.05, 0.01, 0.002}}, {10, 2, 1}};
  body.material = material("mooney-rivlin");
  body.markers = {{"tip", {0.05, 0.005, 0.002}}};
  body.pressures = {{"", "z_max", 200}};
  const Values values = with(rubber, {{"E", 1e6}, {"nu", 0.48}, {"I2_share", 0.2}});
  const Simulation at_once(body, values);
  body.scheme = Scheme::quasi_static;
  body.step = 0.125;
  body.pressures[0].schedule.curve = {{0, 0}, {1, 1}};
  const Simulation ramp(body, values, 1);
  EXPECT_LT(at_once["tip.x"], 0);
  EXPECT_NEAR(at_once["tip.x"], ramp["tip.x"], 1e-8);
  EXPECT_NEAR(at_once["tip.z"], ramp["tip.z"], 1e-8);
}

TEST(Statics, ALoadFarBelowRoundingOfTheCoordinatesStillCounts) {
  Description body = cantilever();
  body.gravity = {0, 0, -1e-18};
  EXPECT_NEAR(Simulation(body, rubber)["wall.force.z"] / (1e-15 * area * length), 1, 1e-7);
}

// A full Newton step would turn every element inside out.
TEST(Statics, APressureOfManyModuliCrushesTheBodyEvenly) {
  Description body = on_rollers(false, 2);
  constexpr double stretch = 0.7, mu = 3e5 / 2.6, lambda = 3e5 * 0.3 / (1.3 * 0.4);
  const double volume = std::pow(stretch, 3);
  const double pressure = -(mu * (stretch * stretch - 1) + lambda * std::log(volume)) / volume;
  for (const char* side : {"x_max", "y_max", "z_max"})
    body.pressures.push_back({"", side, pressure});
  ASSERT_GT(pressure / (3 * lambda + 2 * mu), 0.9);
  EXPECT_NEAR(Simulation(body, rubber)["tip.x"], stretch * length, 1e-9);
}

// A rod's first axial frequency is sqrt(E / rho) / (4 L). Its error goes as h^(2 order).
TEST(Statics, TheOrderInSpaceIsThatOfTheElements) {
  for (const bool tetrahedra : {false, true}) {
    for (const std::size_t order : {1, 2}) {
      const auto error = [&](std::size_t cells) {
        Description body = cantilever({4 * cells, cells, cells}, tetrahedra);
        body.order = order;
        body.modes = 1;
        body.clamps.push_back({"", Box{{1e-4, -1, -1}, {1, 1, 1}}, {false, true, true}});
        return Simulation(body, with(rubber, {{"nu", 0}}))["frequency.1"] / (std::sqrt(300) / 0.4) -
               1;
      };
      EXPECT_NEAR(std::log2(error(2) / error(4)), 2.0 * order, 0.2) << tetrahedra << order;
    }
  }
}

double sag(bool tetrahedra, std::size_t order, std::size_t across, double nu, bool plain = false) {
  Description body = cantilever({4 * across, across, across}, tetrahedra);
  body.order = order;
  body.plain = plain;
  body.gravity = {0, 0, -1};
  return 0.015 - Simulation(body, with(rubber, {{"nu", nu}}))["tip.z"];
}

TEST(Statics, TheDefaultElementsDoNotLock) {
  const double fine = sag(false, 2, 5, 0.499);
  EXPECT_NEAR(sag(false, 2, 3, 0.499) / fine, 1, 0.02);
  EXPECT_NEAR(sag(true, 2, 3, 0.499) / fine, 1, 0.03);
  EXPECT_NEAR(sag(false, 1, 6, 0.499) / fine, 1, 0.05);
  EXPECT_NEAR(sag(false, 2, 3, 0.49999) / sag(false, 2, 3, 0.499), 1, 1e-3);
  EXPECT_LT(sag(false, 1, 6, 0.499, true) / fine, 0.6);
}

TEST(Statics, LockingAndBucklingAreWarnedOf) {
  Description linear = cantilever({3, 1, 1}, true);
  linear.order = 1;
  EXPECT_THAT(Simulation(linear, with(rubber, {{"nu", 0.49}})).result.warnings,
              Contains(HasSubstr("lock")));

  // Euler's load of a column that is free at one end.
  const double critical = std::pow(std::numbers::pi / (2 * length), 2) * 3e5 * 0.03 * 8e-6 / 12;
  Description column = cantilever({6, 1, 1});
  column.forces = {{"push", "x_max", {-0.8 * critical, 0, 0}}};
  EXPECT_THAT(Simulation(column, rubber).result.warnings, testing::IsEmpty());
  const Simulation beyond(column, with(rubber, {{"push.x", -1.3 * critical}}));
  const bool has_buckled = std::abs(beyond["tip.y"] - 0.01) > 0.01;
  if (!has_buckled) {
    EXPECT_THAT(beyond.result.warnings, Contains(HasSubstr("unstable")));
  }
}

TEST(Statics, BucklingLaterInAQuasiStaticRunIsWarnedOf) {
  Description column = cantilever({5, 1, 1});
  column.plain = true;
  column.scheme = Scheme::quasi_static;
  column.step = 0.1;
  column.clamps.push_back(
      {"grip", "x_max", {true, true, true}, {-0.03, 0, 0}, {.curve = {{0, 0}, {1, 1}}}});
  EXPECT_THAT(Simulation(column, rubber, 0.2).result.warnings, testing::IsEmpty());
  EXPECT_THAT(Simulation(column, rubber, 1).result.warnings, Contains(HasSubstr("unstable")));
}

TEST(Statics, MultigridAndCholeskyAgree) {
  Description body = cantilever({8, 3, 3});
  body.gravity = {0, 3, -9.81};
  const double direct = Simulation(body, rubber)["tip.z"];
  body.solver = Description::Solver::iterative;
  const Simulation iterative(body, rubber);
  EXPECT_THAT(iterative.result.runs[0].method, HasSubstr("multigrid"));
  EXPECT_NEAR(iterative["tip.z"], direct, 1e-10);
}

TEST(Statics, ALoadThatCannotBeBorneNamesAnElement) {
  Description body = on_rollers(false, 1);
  body.pressures = {{"", "x_max", -1e9}, {"", "y_max", -1e9}, {"", "z_max", -1e9}};
  const Simulation run(body, rubber);
  EXPECT_EQ(run.result.status, march::Status::failed);
  EXPECT_THAT(run.result.failure, HasSubstr("element"));
}

}  // namespace
}  // namespace saltus::solid
