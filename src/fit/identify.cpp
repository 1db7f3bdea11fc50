#include "fit/identify.hpp"

#include <algorithm>
#include <cmath>

namespace saltus::fit {
namespace {

/// Connects the columns whose entries in the projector exceed what noise could have put there.
std::vector<std::vector<std::size_t>> blocks(const Matrix& projector, const Vector& leak) {
  const std::size_t n = leak.size();
  const auto part = [&](std::size_t j) { return std::sqrt(projector(j, j)); };
  std::vector<bool> waiting(n);
  for (std::size_t j = 0; j < n; ++j) waiting[j] = part(j) > leak[j];
  std::vector<std::vector<std::size_t>> groups;
  for (std::size_t first = 0; first < n; ++first) {
    if (!waiting[first]) continue;
    waiting[first] = false;
    std::vector<std::size_t> group{first};
    for (std::size_t k = 0; k < group.size(); ++k) {
      const std::size_t i = group[k];
      for (std::size_t j = 0; j < n; ++j) {
        const double noise = std::max(leak[i] * part(j), leak[j] * part(i));
        if (waiting[j] && std::abs(projector(i, j)) > noise / 2) {
          waiting[j] = false;
          group.push_back(j);
        }
      }
    }
    std::ranges::sort(group);
    groups.push_back(std::move(group));
  }
  return groups;
}

}  // namespace

Identification identify(Matrix a, double threshold) {
  const std::size_t n = a.columns();
  const Vector lengths = normalise_columns(a);
  const Spectrum spectrum = decompose(std::move(a));
  Identification result{.inverse = Matrix(n, n)};
  Matrix projector(n, n);
  double error = 1e-15;  // The largest singular value that stands for zero.
  for (std::size_t k = 0; k < n; ++k) {
    const bool kept = spectrum.values[k] > threshold;
    if (kept) {
      ++result.rank;
    } else {
      error = std::max(error, spectrum.values[k]);
    }
    Matrix& sum = kept ? result.inverse : projector;
    const double weight = kept ? 1 / square(spectrum.values[k]) : 1;
    const std::span<const double> direction = spectrum.directions.column(k);
    for (std::size_t j = 0; j < n; ++j) {
      for (std::size_t i = 0; i < n; ++i) sum(i, j) += weight * direction[i] * direction[j];
    }
  }

  // An error in A tilts the null space towards a column in proportion to that column's own
  // uncertainty. The cap makes sure that every null direction names some parameter.
  Vector leak(n);
  for (std::size_t j = 0; j < n; ++j) {
    leak[j] = std::clamp(10 * error * std::sqrt(result.inverse(j, j)), 1e-8,
                         0.1 / std::sqrt(static_cast<double>(n)));
  }
  result.groups = blocks(projector, leak);
  result.unseen = Matrix(n - result.rank, n);
  for (std::size_t k = result.rank; k < n; ++k) {
    for (std::size_t j = 0; j < n; ++j) {
      result.unseen(k - result.rank, j) =
          spectrum.directions(j, k) * (lengths[j] > 0 ? lengths[j] : 1);
    }
  }
  for (std::size_t j = 0; j < n; ++j) {
    for (std::size_t i = 0; i < n; ++i) {
      double& entry = result.inverse(i, j);
      entry = lengths[i] > 0 && lengths[j] > 0 ? entry / lengths[i] / lengths[j] : 0;
    }
  }
  return result;
}

// As rows of A, the gradients change nothing along the constraints, and settle what only they fix.
// Each is then taken out of the inverse, as an exact measurement is out of a covariance.
Identification identify(const Matrix& a, const Matrix& gradients, double threshold) {
  const std::size_t n = a.columns();
  Matrix rows(gradients.columns(), n);
  for (std::size_t k = 0; k < rows.rows(); ++k) {
    double length = 0;
    for (std::size_t j = 0; j < n; ++j) {
      const double column = norm(a.column(j));
      if (column > 0) length = std::hypot(length, gradients(j, k) / column);
    }
    for (std::size_t j = 0; j < n; ++j) rows(k, j) = gradients(j, k) / (length > 0 ? length : 1);
  }
  Identification result = identify(stack(a, rows), threshold);
  const Matrix unheld = result.inverse;
  for (std::size_t k = 0; k < rows.rows(); ++k) {
    const std::span<const double> gradient = gradients.column(k);
    const Vector pull = result.inverse.times(gradient);
    const double variance = dot(gradient, pull);
    // Neighbouring instants of a path constraint are one constraint.
    if (!(variance > 1e-4 * dot(gradient, unheld.times(gradient)))) continue;
    --result.rank;
    for (std::size_t j = 0; j < n; ++j) {
      for (std::size_t i = 0; i < n; ++i) result.inverse(i, j) -= pull[i] * pull[j] / variance;
    }
  }
  for (std::size_t j = 0; j < n; ++j) {
    if (result.inverse(j, j) <= 1e-12 * unheld(j, j)) result.inverse(j, j) = 0;
  }
  return result;
}

}  // namespace saltus::fit
