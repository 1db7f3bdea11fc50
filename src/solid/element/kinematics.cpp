// With F = I + H, the derivative of J is cof F, that of I1 is 2 F, and that of I2 is 2 cof F x F.
// The cross product of tensors is the derivative of the cofactor: d cof F = F x dF.
//
// Highway compiles this file once per instruction set.
#include "solid/element/kinematics.hpp"

#include <algorithm>
#include <cmath>

#include "base/instruction_sets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "solid/element/kinematics.cpp"
#include <hwy/foreach_target.h>  // NOLINT(bugprone-suspicious-include)
#include <hwy/highway.h>

#include "solid/element/wide.hpp"

HWY_BEFORE_NAMESPACE();
namespace saltus::solid::HWY_NAMESPACE {
namespace {

/// cof F - I, with all its digits.
template <class Number>
Nine<Number> cofactor_change(const Nine<Number>& h) {
  return cross_identity(h) + cofactor(h);
}

/// Half the derivative of the measure `second`, where k is the cofactor's change.
template <class Number>
Nine<Number> half_second_slope(const Nine<Number>& h, const Nine<Number>& k) {
  return cross_identity(h + k) + cross(k, h) - (k + k);
}

/// Half its change along `change`, where `turn` is F x change.
template <class Number>
Nine<Number> half_second_bend(const Nine<Number>& f, const Nine<Number>& change,
                              const Nine<Number>& turn) {
  return cross(turn, f) + cross(cofactor(f), change) - (turn + turn);
}

void set_gradient_part(const WideTensor& a, WideMeasures& measures) {
  for (std::size_t k = 0; k < 9; ++k) measures[measure::gradient + k] = a[k];
}

const WideTensor& frame(const BatchView& view, std::size_t point) {
  return *native(&view.all.frames[view.batch.first_frame + point * view.batch.frame_step]);
}

/// Projects one measure onto the element's constant or linear functions, in the mean square.
template <class Receive>
void project(const BatchView& view, const WideMeasures* measures, std::size_t which,
             const Receive& receive) {
  const std::size_t points = view.all.points;
  Wide mean{};
  for (std::size_t q = 0; q < points; ++q) mean += native(view.weights)[q] * measures[q][which];
  mean = mean * *native(&view.all.inverse_volumes[view.index]);
  if (view.all.linear.empty()) {
    for (std::size_t q = 0; q < points; ++q) receive(q, mean);
    return;
  }
  const Vector* linear = native(&view.all.linear[view.index * points]);
  Vector moments{};
  for (std::size_t q = 0; q < points; ++q) {
    const Wide share = native(view.weights)[q] * (measures[q][which] - mean);
    for (std::size_t k = 0; k < 3; ++k) moments[k] += share * linear[q][k];
  }
  for (std::size_t q = 0; q < points; ++q) {
    const auto& [x, y, z] = linear[q];
    receive(q, mean + moments[0] * x + moments[1] * y + moments[2] * z);
  }
}

void fill_mean(const BatchView& view, WideMeasures* measures) {
  if (!view.use.mean) return;
  project(view, measures, measure::volume,
          [&](std::size_t q, const Wide& value) { measures[q][measure::mean] = value; });
}

// The busiest formulas take one part of the lanes at a time, which spares half the registers.
Nine<Register> stress(const MeasureUse& use, const Nine<Register>& h, const WideMeasures& slopes,
                      std::size_t part) {
  const auto slope = [&](std::size_t which) { return slopes[which].parts[part]; };
  const auto k = cofactor_change(h);
  auto sum = slope(measure::volume) * plus_identity(k) + 2 * slope(measure::first) * (h - k);
  if (use.second) sum = sum + 2 * slope(measure::second) * half_second_slope(h, k);
  if (use.gradient)
    sum = sum + tensor([&](int i, int j) { return slope(measure::gradient + (3 * i + j)); });
  return sum;
}

/// Turns a stress into what the reference slopes of the shape functions weigh.
Nine<Register> pulled_back(const BatchView& view, std::size_t point, std::size_t part,
                           const Nine<Register>& stress) {
  return native(view.weights)[point].parts[part] *
         product(stress, transposed(part_of(frame(view, point), part)));
}

template <class Visit>
void for_parts_of_points(const BatchView& view, const Visit& visit) {
  for (std::size_t q = 0; q < view.all.points; ++q) {
#pragma GCC unroll 1
    for (std::size_t part = 0; part < part_count; ++part) visit(q, part);
  }
}

/// Visits the nodes from `first` on. Four at a time share their loads, and with one part of the
/// lanes at a time their sums fit 16 registers.
template <class Visit>
void for_nodal_forces(const Batches& all, const WideTensor* pulled, std::size_t first,
                      const Visit& visit) {
  constexpr std::size_t together = 4;
  for (std::size_t node = first; node < all.nodes; node += together) {
    const std::size_t last = std::min(together, all.nodes - node) - 1;
    std::array<Vector, together> forces;
    for (std::size_t part = 0; part < part_count; ++part) {
      Register sums[together][3]{};
      for (std::size_t q = 0; q < all.points; ++q) {
        const Point* slopes = &all.slopes[q * all.nodes + node];
#pragma GCC unroll 1
        for (std::size_t j = 0; j < 3; ++j) {
          for (std::size_t k = 0; k < together; ++k) {
            for (std::size_t i = 0; i < 3; ++i)
              sums[k][i] += pulled[q][3 * i + j].parts[part] * slopes[std::min(k, last)][j];
          }
        }
      }
      for (std::size_t k = 0; k < together; ++k) {
        for (std::size_t i = 0; i < 3; ++i) forces[k][i].parts[part] = sums[k][i];
      }
    }
    for (std::size_t k = 0; k <= last; ++k) visit(node + k, forces[k]);
  }
}

const LaneIndices* members(const BatchView& view) {
  return &view.all.members[view.index * view.all.nodes];
}

#if HWY_TARGET == HWY_AVX3
Vector gather(const double* vector, const LaneIndices& nodes) {
  const auto pair = [&](std::size_t lane) -> Register {
    return __builtin_shufflevector(pack_at<node_width>(vector + node_width * nodes[lane]),
                                   pack_at<node_width>(vector + node_width * nodes[lane + 1]), 0, 1,
                                   2, 3, 4, 5, 6, 7);
  };
  const Register a = pair(0), b = pair(2), c = pair(4), d = pair(6);
  const Register xy_low = __builtin_shufflevector(a, b, 0, 4, 8, 12, 1, 5, 9, 13);
  const Register xy_high = __builtin_shufflevector(c, d, 0, 4, 8, 12, 1, 5, 9, 13);
  const Register z_low = __builtin_shufflevector(a, b, 2, 6, 10, 14, 3, 7, 11, 15);
  const Register z_high = __builtin_shufflevector(c, d, 2, 6, 10, 14, 3, 7, 11, 15);
  return {Wide{__builtin_shufflevector(xy_low, xy_high, 0, 1, 2, 3, 8, 9, 10, 11)},
          Wide{__builtin_shufflevector(xy_low, xy_high, 4, 5, 6, 7, 12, 13, 14, 15)},
          Wide{__builtin_shufflevector(z_low, z_high, 0, 1, 2, 3, 8, 9, 10, 11)}};
}

void add_to_nodes(const Vector& sum, const LaneIndices& nodes, std::size_t filled, double* force) {
  const Register x = sum[0].parts[0], y = sum[1].parts[0], z = sum[2].parts[0];
  const Register low = __builtin_shufflevector(x, y, 0, 1, 2, 3, 8, 9, 10, 11);
  const Register high = __builtin_shufflevector(x, y, 4, 5, 6, 7, 12, 13, 14, 15);
  // The spare number gets z again.
  const std::array<Register, 4> pairs{__builtin_shufflevector(low, z, 0, 4, 8, 8, 1, 5, 9, 9),
                                      __builtin_shufflevector(low, z, 2, 6, 10, 10, 3, 7, 11, 11),
                                      __builtin_shufflevector(high, z, 0, 4, 12, 12, 1, 5, 13, 13),
                                      __builtin_shufflevector(high, z, 2, 6, 14, 14, 3, 7, 15, 15)};
  for (std::size_t lane = 0; lane < lane_count && lane < filled; ++lane) {
    const Register& both = pairs[lane / 2];
    pack_at<node_width>(force + node_width * nodes[lane]) +=
        lane % 2 == 0 ? __builtin_shufflevector(both, both, 0, 1, 2, 3)
                      : __builtin_shufflevector(both, both, 4, 5, 6, 7);
  }
}
#elif HWY_TARGET == HWY_AVX2
std::array<Register, 4> transposed(Register a, Register b, Register c, Register d) {
  const Register even = __builtin_shufflevector(a, b, 0, 4, 2, 6),
                 odd = __builtin_shufflevector(a, b, 1, 5, 3, 7),
                 next_even = __builtin_shufflevector(c, d, 0, 4, 2, 6),
                 next_odd = __builtin_shufflevector(c, d, 1, 5, 3, 7);
  return {__builtin_shufflevector(even, next_even, 0, 1, 4, 5),
          __builtin_shufflevector(odd, next_odd, 0, 1, 4, 5),
          __builtin_shufflevector(even, next_even, 2, 3, 6, 7),
          __builtin_shufflevector(odd, next_odd, 2, 3, 6, 7)};
}

Vector gather(const double* vector, const LaneIndices& nodes) {
  const auto at = [&](std::size_t lane) -> Register {
    return pack_at<node_width>(vector + node_width * nodes[lane]);
  };
  const auto low = transposed(at(0), at(1), at(2), at(3)),
             high = transposed(at(4), at(5), at(6), at(7));
  return {Wide{low[0], high[0]}, Wide{low[1], high[1]}, Wide{low[2], high[2]}};
}

void add_to_nodes(const Vector& sum, const LaneIndices& nodes, std::size_t filled, double* force) {
  for (std::size_t part = 0; part < part_count; ++part) {
    const auto own =
        transposed(sum[0].parts[part], sum[1].parts[part], sum[2].parts[part], Register{});
    for (std::size_t k = 0; k < width && part * width + k < filled; ++k)
      pack_at<node_width>(force + node_width * nodes[part * width + k]) += own[k];
  }
}
#else
Vector gather(const double* vector, const LaneIndices& nodes) {
  const auto component = [&](std::size_t i) {
    return wide([&](std::size_t part) {
      Register numbers{};
      for (std::size_t k = 0; k < width; ++k)
        numbers[k] = vector[node_width * nodes[part * width + k] + i];
      return numbers;
    });
  };
  return {component(0), component(1), component(2)};
}

void add_to_nodes(const Vector& sum, const LaneIndices& nodes, std::size_t filled, double* force) {
  for (std::size_t lane = 0; lane < filled; ++lane) {
    for (std::size_t i = 0; i < 3; ++i) force[node_width * nodes[lane] + i] += sum[i][lane];
  }
}
#endif

[[gnu::flatten, gnu::noinline]] void scatter(const BatchView& view, const WideTensor* pulled,
                                             double* force) {
  for_nodal_forces(view.all, pulled, 0, [&](std::size_t node, const Vector& sum) {
    add_to_nodes(sum, members(view)[node], view.batch.filled, force);
  });
}

/// The matrix keeps only what is on or below its diagonal. `is_mirrored` says that the transposed
/// block counts as well, as it does for two different nodes of an element.
void add_block(const WideTensor& block, std::size_t lane, std::uint32_t row, std::uint32_t column,
               bool is_mirrored, double* target) {
  if (row >= column) {
    for (std::size_t k = 0; k < 9; ++k) target[k] += block[k][lane];
  }
  if (row <= column && is_mirrored) {
    for (std::size_t k = 0; k < 9; ++k) target[k] += block[k % 3 * 3 + k / 3][lane];
  }
}

[[gnu::flatten, gnu::noinline]] void find_gradients(const BatchView& view, const double* vector,
                                                    WideTensor* gradients) {
  // Taken from the first node, so that a large translation costs no digits.
  const std::size_t nodes = view.all.nodes;
  const Vector origin = gather(vector, members(view)[0]);
  std::array<Vector, node_count(Shape::hex27)> local;
  for (std::size_t node = 1; node < nodes; ++node) {
    const Vector own = gather(vector, members(view)[node]);
    for (std::size_t i = 0; i < 3; ++i) local[node][i] = own[i] - origin[i];
  }
  for (std::size_t q = 0; q < view.all.points; ++q) {
    const Point* slopes = &view.all.slopes[q * nodes];
    // One part of the lanes at a time, so that the sums fit 16 registers.
    for (std::size_t part = 0; part < part_count; ++part) {
      Nine<Register> sums{};
      for (std::size_t node = 1; node < nodes; ++node) {
        for (std::size_t i = 0; i < 3; ++i) {
          for (std::size_t j = 0; j < 3; ++j)
            sums[3 * i + j] += local[node][i].parts[part] * slopes[node][j];
        }
      }
      set_part(gradients[q], part, product(sums, part_of(frame(view, q), part)));
    }
  }
}

[[gnu::flatten, gnu::noinline]] void add_forces(const BatchView& view, WideTensor* stresses,
                                                double* force) {
  for_parts_of_points(view, [&](std::size_t q, std::size_t part) {
    set_part(stresses[q], part, pulled_back(view, q, part, part_of(stresses[q], part)));
  });
  scatter(view, stresses, force);
}

[[gnu::flatten, gnu::noinline]] void find_measures(const BatchView& view, WideMeasures* measures) {
  for (std::size_t q = 0; q < view.all.points; ++q) {
    const WideTensor h = native(view.gradients)[q], minors = cofactor(h);
    const Wide determinant = row_dot(h, minors, 0), curved = trace(minors) + determinant;
    WideMeasures& at = measures[q];
    at[measure::volume] = trace(h) + curved;
    at[measure::size] = dot(h, h);
    at[measure::first] = at[measure::size] - 2 * curved;
    if (view.use.second) {
      const WideTensor k = cofactor_change(h);
      at[measure::second] = dot(k, k) - 2 * (curved + determinant);
    }
    if (view.use.gradient) set_gradient_part(h, at);
  }
  fill_mean(view, measures);
}

[[gnu::flatten, gnu::noinline]] void find_rates(const BatchView& view, const WideTensor* changes,
                                                WideMeasures* rates) {
  for_parts_of_points(view, [&](std::size_t q, std::size_t part) {
    const auto h = part_of(native(view.gradients)[q], part), k = cofactor_change(h),
               change = part_of(changes[q], part);
    const Register turned = dot(k, change);
    WideMeasures& at = rates[q];
    at[measure::volume].parts[part] = trace(change) + turned;
    at[measure::first].parts[part] = 2 * (dot(h, change) - turned);
    if (view.use.second) at[measure::second].parts[part] = 2 * dot(half_second_slope(h, k), change);
  });
  for (std::size_t q = 0; q < view.all.points && view.use.gradient; ++q)
    set_gradient_part(changes[q], rates[q]);
  fill_mean(view, rates);
}

void find_bends(const BatchView& view, const WideTensor* changes, WideMeasures* bends) {
  for (std::size_t q = 0; q < view.all.points; ++q) {
    const WideTensor f = plus_identity(native(view.gradients)[q]), turn = cross(f, changes[q]);
    WideMeasures& at = bends[q] = {};
    at[measure::volume] = dot(turn, changes[q]);
    at[measure::first] = 2 * (dot(changes[q], changes[q]) - at[measure::volume]);
    at[measure::second] = 2 * dot(half_second_bend(f, changes[q], turn), changes[q]);
  }
  fill_mean(view, bends);
}

[[gnu::flatten, gnu::noinline]] void fold_mean(const BatchView& view, WideMeasures* slopes) {
  if (!view.use.mean) return;
  project(view, slopes, measure::mean,
          [&](std::size_t q, const Wide& value) { slopes[q][measure::volume] += value; });
}

[[gnu::flatten, gnu::noinline]] void find_stresses(const BatchView& view,
                                                   const WideMeasures* slopes,
                                                   WideTensor* stresses) {
  for_parts_of_points(view, [&](std::size_t q, std::size_t part) {
    set_part(stresses[q], part,
             stress(view.use, part_of(native(view.gradients)[q], part), slopes[q], part));
  });
}

/// Replaces the changes of H in `scratch.tensors` by the changes of the pulled-back stresses.
[[gnu::flatten, gnu::noinline]] void respond(const BatchView& view, BatchScratch& scratch) {
  const MeasureUse& use = view.use;
  const std::size_t points = view.all.points, stride = use.tangent_size();
  WideTensor* changes = native(scratch.tensors.data());
  WideMeasures *rates = native(scratch.rates.data()), *slopes = native(scratch.slopes.data());
  find_rates(view, changes, rates);
  for (std::size_t q = 0; q < points; ++q) {
    for (std::size_t k = 0; k < measure::size; ++k) slopes[q][k] = Wide{};
    if (use.gradient) set_gradient_part({}, slopes[q]);
  }
  const Wide* entries = native(view.tangents) + use.tangent_slopes();
  for (const auto [row, column] : use.pairs) {
    for (std::size_t q = 0; q < points; ++q) {
      const Wide entry = entries[q * stride], by_row = rates[q][row];
      slopes[q][row] += entry * rates[q][column];
      if (row != column) slopes[q][column] += entry * by_row;
    }
    ++entries;
  }
  fold_mean(view, slopes);
  for_parts_of_points(view, [&](std::size_t q, std::size_t part) {
    const auto held = [&](std::size_t k) {
      return native(view.tangents)[q * stride + k].parts[part];
    };
    const auto h = part_of(native(view.gradients)[q], part), change = part_of(changes[q], part),
               f = plus_identity(h), turn = cross(f, change);
    auto sum = (held(0) - 2 * held(1)) * turn + 2 * held(1) * change;
    if (use.second) sum = sum + 2 * held(2) * half_second_bend(f, change, turn);
    set_part(changes[q], part, pulled_back(view, q, part, sum + stress(use, h, slopes[q], part)));
  });
}

void add_product(const BatchView& view, const double* vector, double* product,
                 BatchScratch& scratch) {
  find_gradients(view, vector, native(scratch.tensors.data()));
  respond(view, scratch);
  scatter(view, native(scratch.tensors.data()), product);
}

// Column by column, so that the matrix is the very operator that `add_product` applies.
[[gnu::flatten, gnu::noinline]] void add_stiffness(const BatchView& view, double factor,
                                                   double* matrix, BatchScratch& scratch) {
  const Batches& all = view.all;
  const LaneIndices* nodes = members(view);
  WideTensor *changes = native(scratch.tensors.data()), *blocks = native(scratch.blocks.data());
  const LaneIndices* places = &all.blocks[view.index * all.nodes * (all.nodes + 1) / 2];
  for (std::size_t b = 0; b < all.nodes; ++b) {
    for (std::size_t j = 0; j < 3; ++j) {
      for (std::size_t q = 0; q < all.points; ++q) {
        const Point& slope = all.slopes[q * all.nodes + b];
        const WideTensor& inverse = frame(view, q);
        WideTensor& change = changes[q] = tensor([](int, int) { return Wide{}; });
        for (std::size_t k = 0; k < 3; ++k) {
          change[3 * j + k] =
              slope[0] * inverse[k] + slope[1] * inverse[3 + k] + slope[2] * inverse[6 + k];
        }
      }
      respond(view, scratch);
      for_nodal_forces(all, changes, b, [&](std::size_t a, const Vector& column) {
        for (std::size_t i = 0; i < 3; ++i) blocks[a][3 * i + j] = factor * column[i];
      });
    }
    for (std::size_t a = b; a < all.nodes; ++a, ++places) {
      for (std::size_t lane = 0; lane < view.batch.filled; ++lane) {
        add_block(blocks[a], lane, nodes[a][lane], nodes[b][lane], a != b,
                  matrix + std::size_t{9} * (*places)[lane]);
      }
    }
  }
}

void find_von_mises(const BatchView& view, const WideTensor* stresses, const WideMeasures* measures,
                    double* by_element) {
  WideTensor sum{};
  Wide volume{};
  for (std::size_t q = 0; q < view.all.points; ++q) {
    const WideTensor f = plus_identity(native(view.gradients)[q]);
    sum = sum + native(view.weights)[q] * product(stresses[q], transposed(f));
    volume += native(view.weights)[q] * (measures[q][measure::volume] + 1);
  }
  const Wide pressure = -1.0 / 3 * trace(sum);
  for (const std::size_t k : {0, 4, 8}) sum[k] += pressure;
  const Wide square = 1.5 * dot(sum, sum);
  for (std::size_t lane = 0; lane < view.batch.filled; ++lane) {
    by_element[view.batch.elements[lane]] = std::sqrt(square[lane]) / std::abs(volume[lane]);
  }
}

/// Takes arrays of Lanes in place of those of Wide.
template <auto Function, class... Pointers>
void on_lanes(const BatchView& view, Pointers... pointers) {
  const auto convert = [](auto* pointer) {
    if constexpr (std::is_convertible_v<decltype(pointer), const double*>) {
      return pointer;
    } else {
      return native(pointer);
    }
  };
  Function(view, convert(pointers)...);
}

const Kinematics* target_kinematics() {
  static constexpr Kinematics kinematics{
      on_lanes<find_gradients>, on_lanes<add_forces>, on_lanes<find_measures>,
      on_lanes<find_rates>,     on_lanes<find_bends>, on_lanes<fold_mean>,
      on_lanes<find_stresses>,  add_product,          add_stiffness,
      on_lanes<find_von_mises>};
  return &kinematics;
}

}  // namespace
}  // namespace saltus::solid::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace saltus::solid {

std::vector<const Kinematics*> supported_kinematics() {
  std::vector<const Kinematics*> all;
  for (const auto version : SALTUS_SUPPORTED_VERSIONS(target_kinematics)) all.push_back(version());
  return all;
}

}  // namespace saltus::solid
#endif
