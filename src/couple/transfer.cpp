#include "couple/transfer.hpp"

#include <Eigen/Core>
#include <boost/geometry/algorithms/comparable_distance.hpp>
#include <boost/geometry/algorithms/distance.hpp>
#include <boost/geometry/geometries/box.hpp>
#include <boost/geometry/geometries/point.hpp>
#include <boost/geometry/index/rtree.hpp>
#include <boost/geometry/strategies/strategies.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace saltus::couple {
namespace {

namespace geometry = boost::geometry;
using Place = geometry::model::point<double, 3, geometry::cs::cartesian>;
using Box = geometry::model::box<Place>;
using Entry = std::pair<Box, std::size_t>;
using Vector = Eigen::Vector3d;

Vector vector_of(const Point& point) { return {point[0], point[1], point[2]}; }
Place place_of(const Vector& vector) { return {vector[0], vector[1], vector[2]}; }

struct Nearest {
  double distance = HUGE_VAL;
  std::array<double, 3> shares{};  // Of a triangle's corners.
};

Nearest nearest_in_triangle(const Vector& point, const std::array<Vector, 3>& corners) {
  Nearest best;
  const auto offer = [&](const std::array<double, 3>& shares) {
    const Vector place = shares[0] * corners[0] + shares[1] * corners[1] + shares[2] * corners[2];
    if (const double distance = (place - point).norm(); distance < best.distance) {
      best = {distance, shares};
    }
  };
  const Vector a = corners[1] - corners[0], b = corners[2] - corners[0], c = point - corners[0];
  const double area = a.dot(a) * b.dot(b) - a.dot(b) * a.dot(b);
  const double s = (b.dot(b) * a.dot(c) - a.dot(b) * b.dot(c)) / area;
  const double t = (a.dot(a) * b.dot(c) - a.dot(b) * a.dot(c)) / area;
  if (s >= 0 && t >= 0 && s + t <= 1) offer({1 - s - t, s, t});
  for (std::size_t k = 0; k < 3; ++k) {
    const Vector edge = corners[(k + 1) % 3] - corners[k];
    const double length = edge.squaredNorm();
    const double along =
        length > 0 ? std::clamp(edge.dot(point - corners[k]) / length, 0.0, 1.0) : 0;
    std::array<double, 3> shares{};
    shares[k] = 1 - along;
    shares[(k + 1) % 3] = along;
    offer(shares);
  }
  return best;
}

// A face is a fan of triangles around its centre, so no diagonal breaks a symmetry.
double weigh_face(const Vector& point, const Surface& surface, std::span<const std::size_t> face,
                  std::vector<double>& weights) {
  const auto count = static_cast<double>(face.size());
  Vector centre = Vector::Zero();
  for (const std::size_t node : face) centre += vector_of(surface.nodes[node]) / count;
  double least = HUGE_VAL;
  for (std::size_t k = 0; k < face.size(); ++k) {
    const std::size_t next = (k + 1) % face.size();
    const Vector first = vector_of(surface.nodes[face[k]]);
    // A segment has no area for rounding errors to find a point in.
    const Vector apex = face.size() == 2 ? first : centre;
    const Nearest found =
        nearest_in_triangle(point, {apex, first, vector_of(surface.nodes[face[next]])});
    if (!(found.distance < least)) continue;
    least = found.distance;
    weights.assign(face.size(), face.size() == 2 ? 0 : found.shares[0] / count);
    weights[k] += found.shares[1] + (face.size() == 2 ? found.shares[0] : 0);
    weights[next] += found.shares[2];
  }
  return least;
}

std::vector<Entry> boxes_of(const Surface& surface) {
  std::vector<Entry> boxes;
  boxes.reserve(surface.faces.size());
  for (const std::vector<std::size_t>& face : surface.faces) {
    if (face.size() < 2 || std::ranges::max(face) >= surface.nodes.size()) {
      throw InputError(
          fmt::format("face {} is not made of the surface's {} nodes; list two or more of them",
                      boxes.size() + 1, surface.nodes.size()));
    }
    Vector low = vector_of(surface.nodes[face[0]]), high = low;
    for (const std::size_t node : face) {
      low = low.cwiseMin(vector_of(surface.nodes[node]));
      high = high.cwiseMax(vector_of(surface.nodes[node]));
    }
    boxes.emplace_back(Box(place_of(low), place_of(high)), boxes.size());
  }
  return boxes;
}

}  // namespace

Projection project(std::span<const Point> points, const Surface& surface) {
  const auto is_finite = [](const Point& point) { return vector_of(point).allFinite(); };
  if (points.empty() || surface.faces.empty() || !std::ranges::all_of(points, is_finite) ||
      !std::ranges::all_of(surface.nodes, is_finite)) {
    throw InputError(
        "a transfer needs points, and a surface with faces; give both, in finite numbers");
  }
  const std::vector<Entry> boxes = boxes_of(surface);
  const geometry::index::rtree<Entry, geometry::index::linear<16>> tree(boxes);
  Projection result;
  std::vector<Entry> found;
  std::vector<double> weights, best_weights;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const Vector point = vector_of(points[i]);
    // The face in the nearest box bounds the distance, and any nearer one reaches into that ball.
    found.clear();
    tree.query(geometry::index::nearest(place_of(point), 1), std::back_inserter(found));
    std::size_t best = found[0].second;
    double least = weigh_face(point, surface, surface.faces[best], best_weights);
    found.clear();
    const Box ball(place_of(point.array() - least), place_of(point.array() + least));
    tree.query(geometry::index::intersects(ball), std::back_inserter(found));
    for (const auto& [box, face] : found) {
      const double distance = weigh_face(point, surface, surface.faces[face], weights);
      if (distance >= least) continue;
      least = distance;
      best = face;
      best_weights.swap(weights);
    }
    for (std::size_t k = 0; k < best_weights.size(); ++k) {
      if (best_weights[k] == 0) continue;
      result.map.terms.push_back({static_cast<std::uint32_t>(i),
                                  static_cast<std::uint32_t>(surface.faces[best][k]),
                                  best_weights[k]});
    }
    if (least <= result.gap) continue;
    result.worst_point = i;
    result.gap = least;
    const auto &low = boxes[best].first.min_corner(), &high = boxes[best].first.max_corner();
    result.face_size = std::hypot(high.get<0>() - low.get<0>(), high.get<1>() - low.get<1>(),
                                  high.get<2>() - low.get<2>());
  }
  return result;
}

}  // namespace saltus::couple
