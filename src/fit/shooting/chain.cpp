#include "fit/shooting/chain.hpp"

#include <algorithm>
#include <cmath>

namespace saltus::fit {
namespace {

Matrix block(const Matrix& a, std::size_t row, std::size_t rows, std::size_t column) {
  Matrix part(rows, a.columns() - column);
  for (std::size_t j = 0; j < part.columns(); ++j) {
    std::copy_n(a.column(column + j).data() + row, rows, part.column(j).data());
  }
  return part;
}

/// Solves the first `count` rows of a triangle for as many entries of x, given the others.
void substitute_back(const Matrix& triangle, std::size_t count, Vector& x) {
  for (std::size_t i = count; i-- > 0;) {
    double sum = 0;
    for (std::size_t j = i + 1; j < x.size(); ++j) sum += triangle(i, j) * x[j];
    x[i] = triangle(i, i) != 0 ? -sum / triangle(i, i) : 0;
  }
}

/// The best step with the `held` parameters at theirs.
Vector free_step(const Matrix& rows, const std::vector<bool>& held, Vector step) {
  std::vector<std::size_t> order;
  for (std::size_t j = 0; j < step.size(); ++j) {
    if (!held[j]) order.push_back(j);
  }
  const std::size_t free = order.size();
  for (std::size_t j = 0; j <= step.size(); ++j) {
    if (j == step.size() || held[j]) order.push_back(j);
  }
  Vector x;
  for (const std::size_t j : order) x.push_back(j < step.size() ? step[j] : 1);
  substitute_back(square_factor(rows.select(order)), free, x);
  for (std::size_t k = 0; k < free; ++k) step[order[k]] = x[k];
  return step;
}

}  // namespace

Chain::Chain(const std::vector<Link>& links, std::size_t states, std::size_t parameters)
    : states_(states), pivots_(links.size()), reduced_(0, parameters + 1) {
  const std::size_t n = states, width = 2 * n + parameters + 1;
  Matrix carried;  // What the later segments say of s[k + 1].
  for (std::size_t k = links.size(); k-- > 0;) {
    const Link& link = links[k];
    const bool last = link.gaps.rows() == 0;
    if (last) carried = Matrix(0, width);
    // The rows that a decomposition fills with s[k + 1] and s[k] must not be taken by the rest.
    const bool first = k == 0 || links[k - 1].gaps.rows() == 0;
    const std::size_t skipped = last ? n : 0;
    Matrix all = stack(stack(link.gaps, carried), link.residuals);
    if (first && !last) {
      std::vector<std::size_t> columns;
      for (std::size_t j = 0; j < width; ++j) {
        if (j < n || j >= 2 * n) columns.push_back(j);
      }
      all = all.select(columns);
    } else {
      all = block(all, 0, all.rows(), skipped + (first ? n : 0));
    }
    const Matrix triangle = square_factor(std::move(all));
    const std::size_t rest = triangle.rows() - parameters - 1;
    if (!last) pivots_[k] = block(triangle, 0, n, 0);
    reduced_ = square_factor(stack(block(triangle, rest, parameters + 1, rest), reduced_));
    if (first) continue;
    carried = Matrix(n, width);
    for (std::size_t j = rest - n; j < triangle.columns(); ++j) {
      const std::size_t to = j < rest ? j - (rest - n) : j - rest + 2 * n;
      std::copy_n(triangle.column(j).data() + (rest - n), n, carried.column(to).data());
    }
  }
}

Vector Chain::states(const Vector& parameters) const {
  Vector all, own;
  for (const Matrix& pivots : pivots_) {
    if (pivots.rows() == 0) {
      own.clear();
      continue;
    }
    Vector x(states_);
    x.insert(x.end(), own.begin(), own.end());
    x.insert(x.end(), parameters.begin(), parameters.end());
    x.push_back(1);
    substitute_back(pivots, states_, x);
    own.assign(x.data(), x.data() + states_);
    all.insert(all.end(), own.begin(), own.end());
  }
  return all;
}

// An active-set method. A gradient would square the rows' range of sizes, so a bound lets go if
// a solve without it leads inside.
Vector bounded_step(const Matrix& rows, const Box& steps) {
  const std::size_t n = steps.lower.size();
  Vector step(n);
  std::vector<bool> held(n), idle(n);
  for (std::size_t j = 0; j < n; ++j) {
    held[j] = idle[j] = steps.fixed(j) || norm(rows.column(j)) == 0;
  }
  const auto lets_go = [&](std::size_t j) {
    if (!held[j] || idle[j]) return false;
    held[j] = false;
    const double change = free_step(rows, held, step)[j] - step[j];
    held[j] = change == 0 || steps.room(j, step[j], change) <= 0;
    return !held[j];
  };
  for (std::size_t pass = 0; pass < 4 * n + 4; ++pass) {
    const Vector wanted = free_step(rows, held, step);
    double share = 1;
    std::size_t blocked = n;
    for (std::size_t j = 0; j < n; ++j) {
      const double change = wanted[j] - step[j], room = steps.room(j, step[j], change);
      if (held[j] || share * std::abs(change) <= room) continue;
      share = room / std::abs(change);
      blocked = j;
    }
    for (std::size_t j = 0; j < n; ++j) {
      step[j] = steps.clamp(j, j == blocked ? wanted[j] : std::lerp(step[j], wanted[j], share));
    }
    if (blocked < n) {
      held[blocked] = true;
      continue;
    }
    std::size_t j = 0;
    while (j < n && !lets_go(j)) ++j;
    if (j == n) break;
  }
  return step;
}

}  // namespace saltus::fit
