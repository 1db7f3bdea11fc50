#include "couple/transfer.hpp"

#include <gmock/gmock.h>

#include <numeric>
#include <random>

namespace saltus::couple {
namespace {

// A tilted plane of squares and triangles, with uneven spacing.
Point on_plane(double s, double t) { return {s * s, t, 0.5 * s * s - t}; }

Surface plane(std::size_t cells) {
  Surface surface;
  const auto n = static_cast<double>(cells);
  for (std::size_t i = 0; i <= cells; ++i) {
    for (std::size_t j = 0; j <= cells; ++j) {
      surface.nodes.push_back(on_plane(static_cast<double>(i) / n, static_cast<double>(j) / n));
      const std::size_t last = surface.nodes.size() - 1, above = last - cells - 1;
      if (i == 0 || j == 0) continue;
      if (j % 2 == 0) surface.faces.push_back({above - 1, above, last, last - 1});
      if (j % 2 == 1)
        surface.faces.insert(surface.faces.end(),
                             {{above - 1, above, last}, {above - 1, last, last - 1}});
    }
  }
  return surface;
}

double dot(Numbers a, Numbers b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

TEST(Transfer, KeepsForceMomentAndWork) {
  std::mt19937 random(3);
  std::uniform_real_distribution<double> any(0, 1);
  const Surface surface = plane(7);
  std::vector<Point> points(300);
  for (Point& point : points) point = on_plane(any(random), any(random));
  const Projection projection = project(points, surface);
  EXPECT_LT(projection.gap, 1e-12);

  std::vector<double> loads(points.size()), motions(surface.nodes.size());
  std::vector<double> moved(loads), spread(motions);
  for (auto* numbers : {&loads, &motions})
    std::ranges::generate(*numbers, [&] { return any(random); });
  projection.map.add_product(motions, moved);
  projection.map.add_transposed(loads, spread);
  EXPECT_NEAR(dot(loads, moved), dot(spread, motions), 1e-11);
  EXPECT_NEAR(std::reduce(loads.begin(), loads.end()), std::reduce(spread.begin(), spread.end()),
              1e-11);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    double moment = 0;
    for (std::size_t i = 0; i < points.size(); ++i) moment += loads[i] * points[i][axis];
    for (std::size_t i = 0; i < spread.size(); ++i) moment -= spread[i] * surface.nodes[i][axis];
    EXPECT_NEAR(moment, 0, 1e-11);
  }
}

TEST(Transfer, APointOffALineTakesTheNearestPlace) {
  const Surface line{{{0, 0, 0}, {1, 0, 0}, {3, 0, 0}}, {{0, 1}, {1, 2}}};
  const Projection projection = project(std::vector<Point>{{1.5, 2, 0}, {-1, 0, 0}}, line);
  std::vector<double> moved(2);
  projection.map.add_product(std::vector<double>{7, 10, 30}, moved);
  EXPECT_THAT(moved, testing::ElementsAre(15, 7));
  EXPECT_EQ(projection.gap, 2);
}

}  // namespace
}  // namespace saltus::couple
