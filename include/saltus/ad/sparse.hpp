// A sparse Jacobian in a few passes, however many inputs there are.
//
// Columns that share no row can share a tangent lane: their entries land in different outputs, so
// nothing is mixed. In a tridiagonal Jacobian
//
//     a b . . . .
//     a b c . . .      the columns marked a never meet in a row, nor do those marked b or c.
//     . b c a . .      Three lanes give all of it, for six inputs or a million.
//     . . c a b .
//
//     const auto [values, jacobian] = saltus::ad::sparse_jacobian(f, x);
//
// Formally, the groups are a distance-2 colouring of the columns in the graph that joins row i to
// column j wherever entry (i, j) can be non-zero. It takes at least as many colours as the fullest
// row has entries, so one dense row spoils it: take that row from `gradient`.
//
// `f` is as for `jacobian` in drivers.hpp. For many points, colour once:
//
//     const Colouring colouring = colour_columns(sparsity(f, x));
//     sparse_jacobian(f, other_x, colouring);
#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <numeric>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "saltus/ad/drivers.hpp"
#include "saltus/ad/traced.hpp"

namespace saltus::ad {

/// The entries that can be non-zero, in compressed rows.
struct Pattern {
  std::size_t columns = 0;
  std::vector<std::size_t> row_start{0};  ///< Row i has entries row_start[i] to row_start[i + 1].
  std::vector<std::size_t> column;        ///< Per entry; increasing within a row.
  /// The function branched on its inputs, so the pattern may differ at another point.
  bool local = false;

  std::size_t rows() const { return row_start.size() - 1; }
  std::span<const std::size_t> row(std::size_t i) const {
    return {column.data() + row_start[i], row_start[i + 1] - row_start[i]};
  }
  bool operator==(const Pattern&) const = default;
};

struct Colouring {
  Pattern pattern;
  std::vector<std::size_t> colour;  ///< Per column, from 0.
  std::size_t colours = 0;
};

struct SparseMatrix {
  Pattern pattern;
  std::vector<double> entries;  ///< In the pattern's order.

  double operator()(std::size_t row, std::size_t column) const {
    const auto columns = pattern.row(row);
    const auto found = std::ranges::lower_bound(columns, column);
    if (found == columns.end() || *found != column) return 0;
    return entries[pattern.row_start[row] + static_cast<std::size_t>(found - columns.begin())];
  }
};

struct SparseJacobian {
  std::vector<double> values;
  SparseMatrix jacobian;
};

/// The pattern of f's Jacobian. `x` matters only to the branches that f takes.
template <class F>
Pattern sparsity(F&& f, std::span<const double> x) {
  std::vector<Traced> inputs(x.size());
  for (std::size_t j = 0; j < x.size(); ++j) inputs[j] = Traced::input(x[j], j);
  const std::size_t branches = Traced::branches();
  Pattern pattern;
  pattern.columns = x.size();
  for (const Traced& output : detail::call_vector(f, inputs)) {
    const auto columns = output.inputs();
    pattern.column.insert(pattern.column.end(), columns.begin(), columns.end());
    pattern.row_start.push_back(pattern.column.size());
  }
  pattern.local = Traced::branches() != branches;
  return pattern;
}

namespace detail {

inline void check(const Pattern& pattern) {
  bool sound = !pattern.row_start.empty() && pattern.row_start.front() == 0 &&
               pattern.row_start.back() == pattern.column.size() &&
               std::ranges::is_sorted(pattern.row_start);
  for (std::size_t i = 0; sound && i < pattern.rows(); ++i) {
    const auto row = pattern.row(i);
    sound = std::ranges::adjacent_find(row, std::greater_equal<>()) == row.end() &&
            (row.empty() || row.back() < pattern.columns);
  }
  if (!sound) {
    throw std::invalid_argument(
        "in a Pattern, row_start must rise from 0 to the number of entries, and each row's columns "
        "must increase and lie below `columns`");
  }
}

/// Gives each column, in this order, the lowest colour that none of its rows has yet.
inline std::vector<std::size_t> greedy_colours(const Pattern& pattern,
                                               const std::vector<std::vector<std::size_t>>& rows_of,
                                               std::span<const std::size_t> order) {
  constexpr std::size_t none = std::numeric_limits<std::size_t>::max();
  std::vector<std::size_t> colour(pattern.columns, none);
  std::vector<std::size_t> barred_for(pattern.columns, none);
  for (const std::size_t j : order) {
    for (const std::size_t i : rows_of[j]) {
      for (const std::size_t other : pattern.row(i)) {
        if (colour[other] != none) barred_for[colour[other]] = j;
      }
    }
    colour[j] = 0;
    while (barred_for[colour[j]] == j) ++colour[j];
  }
  return colour;
}

}  // namespace detail

/// The better of two greedy colourings: in natural order, which is optimal for a band, and with the
/// most crowded columns first.
inline Colouring colour_columns(Pattern pattern) {
  detail::check(pattern);
  if (pattern.columns == 0) return {std::move(pattern), {}, 0};
  std::vector<std::vector<std::size_t>> rows_of(pattern.columns);
  std::vector<std::size_t> crowding(pattern.columns);
  for (std::size_t i = 0; i < pattern.rows(); ++i) {
    for (const std::size_t j : pattern.row(i)) {
      rows_of[j].push_back(i);
      crowding[j] += pattern.row(i).size() - 1;
    }
  }
  std::vector<std::size_t> order(pattern.columns);
  std::iota(order.begin(), order.end(), std::size_t{0});
  auto best = detail::greedy_colours(pattern, rows_of, order);
  std::ranges::sort(order, [&](std::size_t a, std::size_t b) {
    return crowding[a] != crowding[b] ? crowding[a] > crowding[b] : a < b;
  });
  auto crowded_first = detail::greedy_colours(pattern, rows_of, order);
  if (std::ranges::max(crowded_first) < std::ranges::max(best)) best = std::move(crowded_first);
  const std::size_t colours = std::ranges::max(best) + 1;
  return {std::move(pattern), std::move(best), colours};
}

namespace detail {

template <std::size_t Lanes, class F>
SparseJacobian coloured_passes(F& f, std::span<const double> x, const Colouring& colouring) {
  const Pattern& pattern = colouring.pattern;
  SparseJacobian result{std::vector<double>(pattern.rows()),
                        {pattern, std::vector<double>(pattern.column.size())}};
  std::vector<Dual<double, Lanes>> inputs(x.size());
  for (std::size_t first = 0; first == 0 || first < colouring.colours; first += Lanes) {
    // An earlier colour wraps round to a huge lane, and is skipped like a later one.
    const auto lane = [&](std::size_t j) { return colouring.colour[j] - first; };
    for (std::size_t j = 0; j < x.size(); ++j) {
      inputs[j] = x[j];
      if (lane(j) < Lanes) inputs[j].tangent(lane(j)) = 1;
    }
    const auto y = call_vector(f, inputs);
    check_output_count(y.size(), pattern.rows());
    for (std::size_t i = 0; i < y.size(); ++i) {
      result.values[i] = y[i].value();
      for (std::size_t k = pattern.row_start[i]; k < pattern.row_start[i + 1]; ++k) {
        const std::size_t its_lane = lane(pattern.column[k]);
        if (its_lane < Lanes) result.jacobian.entries[k] = y[i].tangent(its_lane);
      }
    }
  }
  return result;
}

}  // namespace detail

/// One forward pass per `Lanes` colours. A local pattern is detected again at x, and if it has
/// changed the result has the new one.
template <std::size_t Lanes = 4, class F>
SparseJacobian sparse_jacobian(F&& f, std::span<const double> x, const Colouring& colouring) {
  if (x.size() != colouring.pattern.columns || x.size() != colouring.colour.size()) {
    throw std::invalid_argument("the colouring was made for another number of inputs");
  }
  if (colouring.pattern.local) {
    if (Pattern here = sparsity(f, x); here != colouring.pattern) {
      return detail::coloured_passes<Lanes>(f, x, colour_columns(std::move(here)));
    }
  }
  return detail::coloured_passes<Lanes>(f, x, colouring);
}

template <std::size_t Lanes = 4, class F>
SparseJacobian sparse_jacobian(F&& f, std::span<const double> x) {
  return detail::coloured_passes<Lanes>(f, x, colour_columns(sparsity(f, x)));
}

}  // namespace saltus::ad
