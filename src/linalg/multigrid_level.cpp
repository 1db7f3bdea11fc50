#include "linalg/multigrid_level.hpp"

#include <algorithm>
#include <cmath>
#include <random>
#include <utility>

#include "linalg/krylov.hpp"

namespace saltus::linalg::multigrid {
namespace {

constexpr std::size_t wide = padded(motions);
/// Each way. Against one, two cost a little at nu = 0.3, and halve the iterations near 0.5.
constexpr int sweeps = 2;

template <std::size_t Width>
[[gnu::always_inline]] inline auto widen(const float* at) {
  // Loads overlap. If GCC sees that, it shares their numbers and builds each pack lane by lane.
  __asm__ volatile("" : "+r"(at));
  if constexpr (Width == 4) {
    return Pack4{at[0], at[1], at[2], at[3]};
  } else {
    return Pack8{widen<4>(at), widen<4>(at + 4)};
  }
}

template <std::size_t Count, class Pack>
[[gnu::always_inline]] inline double sum_of(const Pack& pack) {
  double sum = pack[0];
  for (std::size_t lane = 1; lane < Count; ++lane) sum += pack[lane];
  return sum;
}

/// Gauss-Jordan elimination, whose pivots are all positive just if the block is positive definite.
template <std::size_t N>
bool invert(const double* block, double* inverse) {
  constexpr std::size_t width = padded(N);
  for (std::size_t i = 0; i < N; ++i) std::copy_n(block + i * N, N, inverse + i * width);
  for (std::size_t k = 0; k < N; ++k) {
    double* pivot_row = inverse + k * width;
    const double pivot = std::exchange(pivot_row[k], 1.0);
    if (!(pivot > 0 && std::isfinite(pivot))) return false;
    pack_at<width>(pivot_row) /= pivot;
    for (std::size_t i = 0; i < N; ++i) {
      if (i == k) continue;
      const double factor = std::exchange(inverse[i * width + k], 0.0);
      pack_at<width>(inverse + i * width) -= factor * pack_at<width>(pivot_row);
    }
  }
  return true;
}

/// The row's blocks left of the diagonal, times a vector.
template <std::size_t N>
std::array<double, N> gather(const Level<N>& level, std::size_t row, const double* vector) {
  constexpr std::size_t width = padded(N);
  typename Packed<width>::type sums[N]{};
  const BlockPattern& pattern = *level.pattern;
  for (std::size_t block = pattern.start[row]; block + 1 < pattern.start[row + 1]; ++block) {
    const auto entries = pack_at<width>(vector + pattern.column[block] * width);
    for (std::size_t i = 0; i < N; ++i)
      sums[i] += widen<width>(&level.lower[(block * N + i) * N]) * entries;
  }
  std::array<double, N> result;
  for (std::size_t i = 0; i < N; ++i) result[i] = sum_of<N>(sums[i]);
  return result;
}

/// Adds the transposes of `count` blocks of N by Columns, times one node's entries.
template <std::size_t N, std::size_t Columns>
void scatter(const float* blocks, const std::uint32_t* columns, std::size_t count,
             const double* node, double* sums) {
  constexpr std::size_t width = padded(Columns);
  std::array<double, N> entries;
  std::copy_n(node, N, entries.begin());
  for (std::size_t block = 0; block < count; ++block, blocks += N * Columns) {
    auto term = widen<width>(blocks) * entries[0];
    for (std::size_t i = 1; i < N; ++i) term += widen<width>(blocks + i * Columns) * entries[i];
    pack_at<width>(sums + columns[block] * width) += term;
  }
}

template <std::size_t N>
void scatter_row(const Level<N>& level, std::size_t row, const double* node, double* sums) {
  const std::size_t first = level.pattern->start[row];
  scatter<N, N>(&level.lower[first * N * N], &level.pattern->column[first],
                level.pattern->start[row + 1] - first - 1, node, sums);
}

/// Writes the inverse diagonal block times `entries`.
template <std::size_t N>
void divide(const Level<N>& level, std::size_t row, const std::array<double, N>& entries,
            double* node) {
  constexpr std::size_t width = padded(N);
  typename Packed<width>::type sum{};
  for (std::size_t i = 0; i < N; ++i) {
    sum += entries[i] * pack_at<width>(&level.inverse_diagonal[(row * N + i) * width]);
  }
  pack_at<width>(node) = sum;
}

/// A sweep reads in fits and starts, and partly backward, which defeats the processor's own guess.
template <std::size_t N>
[[gnu::always_inline]] inline void prefetch(const Level<N>& level, std::size_t row) {
  if (row >= level.pattern->rows()) return;
  const std::size_t end = level.pattern->start[row + 1] * N * N;
  for (std::size_t i = level.pattern->start[row] * N * N; i < end; i += 16) {
    __builtin_prefetch(&level.lower[i]);
  }
}

/// Block Gauss-Seidel that reads only the lower triangle, once. Going forward, `upper_product` is
/// that of the old solution on entry and of the new on return. Going backward, it is zero at both.
template <std::size_t N>
SALTUS_VECTORISED void sweep(Level<N>& level, bool forward) {
  constexpr std::size_t width = padded(N);
  const std::size_t rows = level.pattern->rows();
  for (std::size_t step = 0; step < rows; ++step) {
    const std::size_t row = forward ? step : rows - 1 - step;
    prefetch(level, forward ? row + 6 : row - 6);
    std::array<double, N> rest = gather(level, row, level.solution.data());
    for (std::size_t i = 0; i < N; ++i) {
      rest[i] = level.right_side[row * width + i] - level.upper_product[row * width + i] - rest[i];
    }
    std::fill_n(&level.upper_product[row * width], width, 0.0);
    divide(level, row, rest, &level.solution[row * width]);
    scatter_row(level, row, &level.solution[row * width], level.upper_product.data());
  }
}

template <std::size_t N>
SALTUS_VECTORISED void add_restriction(const Level<N>& level, double* coarse) {
  const Graph& graph = level.coarsening->prolongation;
  for (std::size_t row = 0; row < graph.rows(); ++row) {
    scatter<N, motions>(&level.prolongation[graph.start[row] * N * motions], graph.row(row).data(),
                        graph.row(row).size(), &level.residual[row * padded(N)], coarse);
  }
}

template <std::size_t N>
SALTUS_VECTORISED void add_prolongation(Level<N>& level, const double* coarse) {
  const Graph& graph = level.coarsening->prolongation;
  for (std::size_t row = 0; row < graph.rows(); ++row) {
    Pack8 sums[N]{};
    for (std::size_t block = graph.start[row]; block < graph.start[row + 1]; ++block) {
      for (std::size_t i = 0; i < N; ++i) {
        sums[i] += widen<wide>(&level.prolongation[(block * N + i) * motions]) *
                   pack_at<wide>(coarse + graph.column[block] * wide);
      }
    }
    for (std::size_t i = 0; i < N; ++i)
      level.solution[row * padded(N) + i] += sum_of<motions>(sums[i]);
  }
}

/// The largest eigenvalue of the matrix over its diagonal blocks, roughly, by the power method.
template <std::size_t N>
SALTUS_VECTORISED double spectral_radius(const Level<N>& level) {
  constexpr std::size_t width = padded(N);
  const std::size_t rows = level.pattern->rows();
  Array vector(rows * width);
  Array product(rows * width);
  std::minstd_rand random;
  for (std::size_t i = 0; i < vector.size(); ++i) {
    if (i % width < N) vector[i] = static_cast<double>(random()) / std::minstd_rand::max() - 0.5;
  }
  double growth = 1;
  for (int iteration = 0; iteration < 12; ++iteration) {
    for (std::size_t row = 0; row < rows; ++row) {
      std::ranges::copy(gather(level, row, vector.data()), &product[row * width]);
      scatter_row(level, row, &vector[row * width], product.data());
    }
    const double before = dot(vector, vector);
    for (std::size_t row = 0; row < rows; ++row) {
      std::array<double, N> entries;
      std::array<double, width> quotient;
      std::copy_n(&product[row * width], N, entries.begin());
      divide(level, row, entries, quotient.data());
      pack_at<width>(&vector[row * width]) += pack_at<width>(quotient.data());
    }
    growth = std::sqrt(dot(vector, vector) / before);
  }
  return growth;
}

/// P = (I - damping * inverse diagonal * A) T, with the tentative prolongation T.
template <std::size_t N>
SALTUS_VECTORISED void smooth_prolongation(Level<N>& level, const double* values, double damping) {
  constexpr std::size_t size = N * motions;
  const BlockPattern& pattern = *level.pattern;
  const Coarsening& coarsening = *level.coarsening;
  const Graph& graph = coarsening.prolongation;
  Array forces(graph.column.size() * size);
  const auto add = [&](std::size_t row, std::size_t column, const double* block,
                       std::size_t row_stride, std::size_t column_stride) {
    const std::span<const std::uint32_t> reached = graph.row(row);
    const auto place = std::ranges::find(reached, coarsening.aggregate[column]) - reached.begin();
    double* __restrict sum = &forces[(graph.start[row] + static_cast<std::size_t>(place)) * size];
    const double* motion = &coarsening.tentative[column * size];
    for (std::size_t i = 0; i < N; ++i) {
      for (std::size_t k = 0; k < N; ++k) {
        const double entry = block[i * row_stride + k * column_stride];
        for (std::size_t j = 0; j < motions; ++j)
          sum[i * motions + j] += entry * motion[k * motions + j];
      }
    }
  };
  for (std::size_t row = 0; row < pattern.rows(); ++row) {
    if (coarsening.aggregate[row] == no_aggregate) continue;
    for (std::size_t block = pattern.start[row]; block < pattern.start[row + 1]; ++block) {
      const std::size_t column = pattern.column[block];
      if (coarsening.aggregate[column] == no_aggregate) continue;
      add(row, column, values + block * N * N, N, 1);
      if (column != row) add(column, row, values + block * N * N, 1, N);
    }
  }

  level.prolongation.assign(forces.size() + wide, 0.0F);
  for (std::size_t row = 0; row < graph.rows(); ++row) {
    for (std::size_t block = graph.start[row]; block < graph.start[row + 1]; ++block) {
      const bool is_own = graph.column[block] == coarsening.aggregate[row];
      for (std::size_t entry = 0; entry < size; ++entry) {
        const double* inverse = &level.inverse_diagonal[(row * N + entry / motions) * padded(N)];
        double sum = is_own ? coarsening.tentative[row * size + entry] : 0;
        for (std::size_t k = 0; k < N; ++k) {
          sum -= damping * inverse[k] * forces[block * size + k * motions + entry % motions];
        }
        level.prolongation[block * size + entry] = static_cast<float>(sum);
      }
    }
  }
}

/// C = P' H P, where H is the lower triangle with half the diagonal, so that P' A P = C + C'. Each
/// block of the coarse pattern gets two of C, in padded rows: its own, and its mirror image.
///
/// This reads the matrix in double precision. The energy of a slender body's bending is far below
/// the rounding of single precision.
template <std::size_t N>
SALTUS_VECTORISED void add_half_galerkin(const Level<N>& level, const double* values,
                                         double* halves) {
  const BlockPattern& pattern = *level.pattern;
  const BlockPattern& coarse = level.coarsening->coarse;
  const Graph& graph = level.coarsening->prolongation;
  const auto motion = [&](std::size_t block, std::size_t i) {
    return &level.prolongation[(block * N + i) * motions];
  };
  Array forces(coarse.rows() * N * wide);  // One row of H P.
  std::vector<std::size_t> seen_in(coarse.rows(), pattern.rows());
  std::vector<std::uint32_t> reached;
  for (std::size_t row = 0; row < pattern.rows(); ++row) {
    if (graph.row(row).empty()) continue;
    reached.clear();
    for (std::size_t block = pattern.start[row]; block < pattern.start[row + 1]; ++block) {
      const std::size_t column = pattern.column[block];
      std::array<double, N * N> entries;
      for (std::size_t i = 0; i < N * N; ++i)
        entries[i] = (column == row ? 0.5 : 1.0) * values[block * N * N + i];
      for (std::size_t right = graph.start[column]; right < graph.start[column + 1]; ++right) {
        const std::uint32_t aggregate = graph.column[right];
        if (std::exchange(seen_in[aggregate], row) != row) reached.push_back(aggregate);
        Pack8 rows[N];
        for (std::size_t k = 0; k < N; ++k) rows[k] = widen<wide>(motion(right, k));
        for (std::size_t i = 0; i < N; ++i) {
          Pack8 sum = pack_at<wide>(&forces[(aggregate * N + i) * wide]);
          for (std::size_t k = 0; k < N; ++k) sum += entries[i * N + k] * rows[k];
          pack_at<wide>(&forces[(aggregate * N + i) * wide]) = sum;
        }
      }
    }
    for (std::size_t left = graph.start[row]; left < graph.start[row + 1]; ++left) {
      const std::size_t own = graph.column[left];
      std::array<double, N * motions> entries;
      std::copy_n(motion(left, 0), entries.size(), entries.begin());
      for (const std::size_t other : reached) {
        const std::size_t half =
            other <= own ? 2 * coarse.find(own, other) : 2 * coarse.find(other, own) + 1;
        for (std::size_t i = 0; i < motions; ++i) {
          Pack8 sum = pack_at<wide>(halves + (half * motions + i) * wide);
          for (std::size_t k = 0; k < N; ++k) {
            sum += entries[k * motions + i] * pack_at<wide>(&forces[(other * N + k) * wide]);
          }
          pack_at<wide>(halves + (half * motions + i) * wide) = sum;
        }
      }
    }
    for (const std::size_t aggregate : reached)
      std::fill_n(&forces[aggregate * N * wide], N * wide, 0.0);
  }
}

/// C + C', with the identity for absent motions.
Array join_halves(const Coarsening& coarsening, const Array& halves) {
  const BlockPattern& coarse = coarsening.coarse;
  Array values(coarse.column.size() * motions * motions);
  for (std::size_t row = 0; row < coarse.rows(); ++row) {
    for (std::size_t block = coarse.start[row]; block < coarse.start[row + 1]; ++block) {
      const bool is_diagonal = coarse.column[block] == row;
      const double* own = &halves[2 * block * motions * wide];
      const double* mirror = is_diagonal ? own : own + motions * wide;
      for (std::size_t i = 0; i < motions; ++i) {
        double* entries = &values[(block * motions + i) * motions];
        for (std::size_t j = 0; j < motions; ++j)
          entries[j] = own[i * wide + j] + mirror[j * wide + i];
        if (is_diagonal && coarsening.absent[row * motions + i]) entries[i] = 1;
      }
    }
  }
  return values;
}

}  // namespace

template <std::size_t N>
bool Level<N>::set(const BlockPattern& blocks, const Coarsening& next,
                   std::span<const double> values, Array& coarse_values) {
  pattern = &blocks;
  coarsening = &next;
  const std::size_t size = blocks.rows() * padded(N);
  inverse_diagonal.assign(N * size, 0.0);
  for (std::size_t row = 0; row < blocks.rows(); ++row) {
    const std::size_t diagonal = blocks.start[row + 1] - 1;
    if (!invert<N>(&values[diagonal * N * N], &inverse_diagonal[row * N * padded(N)])) return false;
  }
  // A row ends on its diagonal block, which is never loaded, so wide loads stay inside.
  lower.assign(values.begin(), values.end());
  const double radius = spectral_radius(*this);
  if (!std::isfinite(radius)) return false;
  smooth_prolongation(*this, values.data(), 4 / (3 * radius));

  Array halves(2 * next.coarse.column.size() * motions * wide);
  add_half_galerkin(*this, values.data(), halves.data());
  coarse_values = join_halves(next, halves);
  for (Array* vector : {&right_side, &solution, &upper_product, &residual})
    vector->assign(size, 0.0);
  return true;
}

template <std::size_t N>
void Level<N>::descend(std::span<double> coarse_right_side) {
  for (int count = 0; count < sweeps; ++count) {
    residual = upper_product;
    sweep(*this, true);
  }
  // The sweep solved each row but for the change of the entries after it.
  add_scaled(-1, upper_product, residual);
  std::ranges::fill(upper_product, 0.0);
  std::ranges::fill(coarse_right_side, 0.0);
  add_restriction(*this, coarse_right_side.data());
}

template <std::size_t N>
void Level<N>::ascend(std::span<const double> coarse_solution) {
  add_prolongation(*this, coarse_solution.data());
  for (int count = 0; count < sweeps; ++count) sweep(*this, false);
}

template struct Level<3>;
template struct Level<motions>;

}  // namespace saltus::linalg::multigrid
