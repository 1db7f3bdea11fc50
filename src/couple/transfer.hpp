// Interpolation from a surface's nodes to points that need not match them.
#pragma once

#include "couple/sparse_map.hpp"
#include "saltus/couple/load.hpp"

namespace saltus::couple {

struct Projection {
  SparseMap map;  ///< A row per point, a column per node. Each row sums to 1.
  /// The point furthest from the surface, and how far it is.
  std::size_t worst_point = 0;
  double gap = 0;
  double face_size = 0;  ///< Of the face nearest to that point.
};

/// Each point takes the value at the nearest place on the surface. Throws InputError.
Projection project(std::span<const Point> points, const Surface& surface);

}  // namespace saltus::couple
