// Each cubic mode is Hermite's cubic with its own rule for the slopes at the knots.
#include "modelica/expand/splines.hpp"

#include <algorithm>

namespace saltus::modelica::expansion {
namespace {

Number size_of(const Number& x) { return if_less(x, 0, 0 - x, x); }
Number smaller(const Number& a, const Number& b) { return if_less(b, a, b, a); }

// Two equal knots make a jump, which has no slope.
Numbers secants(const Numbers& knots, const Numbers& values) {
  Numbers result;
  for (std::size_t i = 0; i + 1 < knots.size(); ++i) {
    const Number slope = (values[i + 1] - values[i]) / (knots[i + 1] - knots[i]);
    result.push_back(if_less(knots[i], knots[i + 1], slope, 0));
  }
  return result;
}

// With two more at each end, as on a parabola. Knot i then lies between i + 1 and i + 2.
Numbers continued(Numbers slopes) {
  if (slopes.size() < 2) return Numbers(slopes.size() + 4, slopes.empty() ? 0 : slopes[0]);
  for (int added = 0; added < 2; ++added) {
    slopes.insert(slopes.begin(), 2 * slopes[0] - slopes[1]);
    slopes.push_back(2 * slopes.back() - slopes.end()[-2]);
  }
  return slopes;
}

// By knot, the share of the secant after it. Akima's rule trusts the straighter side.
Numbers akima_shares(const Numbers& secants, bool modified) {
  const Numbers m = continued(secants);
  const auto bend = [&](std::size_t i) {
    return size_of(m[i + 1] - m[i]) + (modified ? size_of(m[i + 1] + m[i]) / 2 : 0);
  };
  Numbers shares;
  for (std::size_t i = 0; i <= secants.size(); ++i) {
    const Number before = bend(i), both = before + bend(i + 2);
    shares.push_back(if_less(0, both, before / both, 0.5));
  }
  return shares;
}

Numbers mix(const Numbers& secants, const Numbers& shares) {
  const Numbers m = continued(secants);
  Numbers slopes;
  for (std::size_t i = 0; i < shares.size(); ++i) {
    slopes.push_back(m[i + 1] + shares[i] * (m[i + 2] - m[i + 1]));
  }
  return slopes;
}

Numbers monotone_slopes(const Grid& grid, const Numbers& m) {
  Numbers slopes = {m.front()};
  for (std::size_t i = 1; i < m.size(); ++i) {
    const Number a = m[i - 1], b = m[i];
    const Number left = grid.knots[i] - grid.knots[i - 1];
    const Number right = grid.knots[i + 1] - grid.knots[i];
    Number slope;
    if (grid.smoothness == Smoothness::steffen) {
      const Number parabola = (a * right + b * left) / (left + right);
      const Number size = smaller(2 * smaller(size_of(a), size_of(b)), size_of(parabola));
      slope = if_less(a, 0, 0 - size, size);
    } else {
      slope = 3 * (left + right) / ((left + 2 * right) / a + (2 * left + right) / b);
    }
    slopes.push_back(if_less(0, a * b, slope, 0));
  }
  slopes.push_back(m.back());
  return slopes;
}

// Linear in `values` and `slopes`, so it also joins the coefficients of other polynomials.
Polynomials join_points(const Grid& grid, const Numbers& values, const Numbers& slopes) {
  const std::size_t n = grid.knots.size();
  const Numbers m = secants(grid.knots, values);
  Polynomials c;
  c.fill(Numbers(n + 1));
  c[0].front() = values.front();
  std::ranges::copy(values, c[0].begin() + 1);
  if (n == 1) return c;
  for (std::size_t i = 0; i + 1 < n && grid.smoothness != Smoothness::constant; ++i) {
    c[1][i + 1] = grid.is_cubic() ? slopes[i] : m[i];
    if (!grid.is_cubic()) continue;
    const Number width = grid.knots[i + 1] - grid.knots[i];
    c[2][i + 1] = (3 * m[i] - 2 * slopes[i] - slopes[i + 1]) / width;
    c[3][i + 1] = (slopes[i] + slopes[i + 1] - 2 * m[i]) / (width * width);
  }
  if (grid.extrapolation == Extrapolation::slope || grid.extrapolation == Extrapolation::none) {
    c[1].front() = (grid.is_cubic() ? slopes : m).front();
    c[1].back() = (grid.is_cubic() ? slopes : m).back();
  }
  return c;
}

template <class Get>
Numbers gather(std::size_t count, const Get& get) {
  Numbers result(count);
  for (std::size_t i = 0; i < count; ++i) result[i] = get(i);
  return result;
}

}  // namespace

Numbers Grid::origins() const {
  return gather(knots.size() + 1, [&](std::size_t k) { return knots[k == 0 ? 0 : k - 1]; });
}

Polynomials fit_curve(const Grid& grid, const Numbers& values) {
  if (!grid.is_cubic() || values.size() == 1) return join_points(grid, values, {});
  const Numbers m = secants(grid.knots, values);
  const bool modified = grid.smoothness == Smoothness::makima;
  return join_points(grid, values,
                     modified || grid.smoothness == Smoothness::akima
                         ? mix(m, akima_shares(m, modified))
                         : monotone_slopes(grid, m));
}

std::array<Polynomials, 4> fit_surface(const Grid& first, const Grid& second,
                                       const std::vector<Numbers>& values) {
  const std::size_t rows = first.knots.size(), columns = second.knots.size();
  // The slopes along the first axis, with their shares, by column.
  std::vector<Numbers> down(columns, Numbers(rows)), down_shares(columns);
  std::vector<Numbers> across;  // The secants along the second, by row.
  for (std::size_t j = 0; j < columns && first.is_cubic(); ++j) {
    const Numbers m = secants(first.knots, gather(rows, [&](auto i) { return values[i][j]; }));
    down_shares[j] = akima_shares(m, false);
    down[j] = mix(m, down_shares[j]);
  }
  across.reserve(values.size());
  for (const Numbers& row : values) across.push_back(continued(secants(second.knots, row)));
  // The mixed derivative weighs the twists of the four cells around a point by the same shares.
  std::vector<Numbers> twist(rows, Numbers(columns));
  std::vector<std::array<Numbers, 2>> sides(columns);
  for (std::size_t j = 0; j < columns && first.is_cubic(); ++j) {
    for (std::size_t side = 0; side < 2; ++side) {
      const Numbers line = gather(rows, [&](auto i) { return across[i][j + 1 + side]; });
      sides[j][side] = mix(secants(first.knots, line), down_shares[j]);
    }
  }
  std::vector<Polynomials> of_values, of_slopes;
  for (std::size_t i = 0; i < rows; ++i) {
    of_values.push_back(fit_curve(second, values[i]));
    const Numbers shares = akima_shares(secants(second.knots, values[i]), false);
    for (std::size_t j = 0; j < columns && first.is_cubic(); ++j) {
      twist[i][j] = sides[j][0][i] + shares[j] * (sides[j][1][i] - sides[j][0][i]);
    }
    of_slopes.push_back(
        join_points(second, gather(columns, [&](auto j) { return down[j][i]; }), twist[i]));
  }

  std::array<Polynomials, 4> result;
  for (Polynomials& each : result) each.fill(Numbers((rows + 1) * (columns + 1)));
  for (std::size_t b = 0; b < 4; ++b) {
    for (std::size_t j = 0; j <= columns; ++j) {
      const Polynomials c =
          join_points(first, gather(rows, [&](auto i) { return of_values[i][b][j]; }),
                      gather(rows, [&](auto i) { return of_slopes[i][b][j]; }));
      for (std::size_t a = 0; a < 4; ++a) {
        for (std::size_t i = 0; i <= rows; ++i) result[a][b][i * (columns + 1) + j] = c[a][i];
      }
    }
  }
  return result;
}

}  // namespace saltus::modelica::expansion
