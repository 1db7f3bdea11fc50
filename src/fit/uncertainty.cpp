#include "fit/uncertainty.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "fit/identify.hpp"

namespace saltus::fit {
namespace {

/// A square root of the objective's curvature. Columns that are only numerical error are zero.
Matrix curvature_factor(Objective& objective, const Point& best, const Vector& weights) {
  const std::size_t n = best.values.size();
  const Box box = bounds_of(objective.problem());
  Matrix weighted(weights.size(), n);
  for (std::size_t j = 0; j < n; ++j) {
    if (box.fixed(j)) continue;
    const double size =
        std::max(std::abs(best.values[j]), std::abs(objective.problem().free[j].value));
    const bool clear =
        std::isinf(influence(best, j)) || influence(best, j) * size > objective.accuracy();
    if (!clear && visible_change(objective, box, best, j) == 0) continue;
    for (std::size_t i = 0; i < weights.size(); ++i) {
      weighted(i, j) = std::sqrt(weights[i]) * best.jacobian[i * n + j];
    }
  }
  return square_factor(std::move(weighted));
}

Identification identify_among(const std::vector<std::size_t>& columns, const Matrix& factor,
                              const SearchResult& fitted, double threshold) {
  if (fitted.binding.columns() > 0) {
    Matrix gradients(columns.size(), fitted.binding.columns());
    for (std::size_t k = 0; k < gradients.columns(); ++k) {
      for (std::size_t i = 0; i < columns.size(); ++i) {
        gradients(i, k) = fitted.binding(columns[i], k);
      }
    }
    return identify(factor.select(columns), gradients, threshold);
  }
  Identification found = identify(factor.select(columns), threshold);
  if (fitted.joined) {
    found.inverse = identify(stack(fitted.rigid.select(columns), found.unseen), 0).inverse;
  }
  return found;
}

void report_groups(const Identification& found, const std::vector<std::size_t>& columns,
                   std::vector<bool>& determined, Summary& summary) {
  for (const std::vector<std::size_t>& group : found.groups) {
    std::vector<std::string> names;
    for (const std::size_t k : group) {
      determined[columns[k]] = false;
      names.push_back(summary.estimates[columns[k]].name);
    }
    summary.warnings.push_back(
        names.size() == 1
            ? fmt::format("The data do not determine {}: near this value it has no effect on the "
                          "fit. Fix it, or measure something that it affects.",
                          names[0])
            : fmt::format("The data cannot separate {}: they can change together without changing "
                          "the fit. Fix one of them, or add an experiment that tells them apart.",
                          list_names(names)));
    summary.unidentifiable.push_back(std::move(names));
  }
}

/// A value near 0 can be well determined, so the start or the effect gives a size too.
double size_of(const march::FreeParameter& parameter, const Point& best, std::size_t j) {
  return std::max(std::abs(best.values[j]),
                  parameter.value != 0 ? std::abs(parameter.value) : 1 / influence(best, j));
}

/// `blur` is the distance, in standard errors, within which numerical error hides the minimum.
void warn_of_numerical_error(const march::Problem& problem, const Point& best, double blur,
                             Summary& summary) {
  std::vector<std::string> names;
  for (std::size_t j = 0; j < summary.estimates.size(); ++j) {
    const Estimate& estimate = summary.estimates[j];
    if (blur > 0.3 &&
        blur * estimate.std_error.value_or(0) > 1e-4 * size_of(problem.free[j], best, j)) {
      names.push_back(estimate.name);
    }
  }
  if (names.empty()) return;
  summary.warnings.push_back(
      fmt::format("The model's numerical error may shift {} by {:.2g} standard errors; tighten the "
                  "model's tolerances.",
                  list_names(names), blur));
}

void warn_of_weak_parameters(const march::Problem& problem, const Point& best, Summary& summary) {
  std::vector<std::string> names;
  for (std::size_t j = 0; j < summary.estimates.size(); ++j) {
    const Estimate& estimate = summary.estimates[j];
    if (!estimate.std_error) continue;
    const march::FreeParameter& parameter = problem.free[j];
    const double size = size_of(parameter, best, j);
    if (*estimate.std_error > std::min(size, (parameter.max - parameter.min) / 2)) {
      names.push_back(estimate.name);
    }
  }
  if (names.empty()) return;
  summary.warnings.push_back(fmt::format(
      "The data hardly determine {}: the standard error exceeds the value, or half the allowed "
      "range, and is itself unreliable. Profile intervals say more.",
      list_names(names)));
}

using Cells = std::vector<std::size_t>;
constexpr std::size_t fewest_cells = 10;

const march::Measurement& series_of(const Objective& objective, const march::Cell& cell) {
  return objective.problem().experiments[cell.experiment].measurements[cell.measurement];
}

/// Leaves out the outputs with too few cells to show their noise level.
std::map<std::string, Cells> cells_by_output(const Objective& objective) {
  std::map<std::string, Cells> outputs;
  for (std::size_t i = 0; i < objective.cells().size(); ++i) {
    outputs[series_of(objective, objective.cells()[i]).output].push_back(i);
  }
  std::erase_if(outputs, [](const auto& output) { return output.second.size() < fewest_cells; });
  return outputs;
}

/// Returns whether a few cells outweigh all the others of their output.
bool warn_of_outliers(const Objective& objective, const Point& best,
                      const std::map<std::string, Cells>& outputs, Summary& summary) {
  if (objective.problem().loss.kind != march::Loss::Kind::squares) return false;
  const auto size = [&](std::size_t i) { return std::abs(best.residuals[i]); };
  for (auto [name, cells] : outputs) {
    // The upper quartile, since a decaying signal often has many residuals near 0.
    std::ranges::sort(cells, {}, size);
    const double far = 8 * size(cells[3 * (cells.size() - 1) / 4]);
    double excess = 0;
    for (const std::size_t i : cells) excess += size(i) > far ? square(size(i)) : 0;
    const auto count = std::ranges::count_if(cells, [&](std::size_t i) { return size(i) > far; });
    if (excess <= best.objective || 10 * count > std::ssize(cells)) continue;

    const march::Cell& worst = objective.cells()[cells.back()];
    const auto& experiments = objective.problem().experiments;
    const std::string& experiment = experiments[worst.experiment].name;
    summary.warnings.push_back(fmt::format(
        "Over half of the objective comes from {} of the {} measurements of {}, most from time "
        "{:g}{}. If they are outliers, remove them, or choose a robust loss such as cauchy with a "
        "sigma near the noise.",
        count, cells.size(), name, series_of(objective, worst).time[worst.row],
        experiments.size() > 1 && !experiment.empty() ? " in " + experiment : ""));
    return true;
  }
  return false;
}

/// One noise level is estimated for all outputs, which is right only if sigma evens them out.
void warn_of_unequal_noise(const Objective& objective, const Point& best,
                           const std::map<std::string, Cells>& outputs, Summary& summary) {
  std::vector<std::pair<double, std::string>> levels;
  for (const auto& [name, cells] : outputs) {
    double sum = 0;
    for (const std::size_t i : cells)
      sum += square(objective.problem().loss.slope(best.residuals[i]));
    levels.emplace_back(std::sqrt(sum / static_cast<double>(cells.size())), name);
  }
  if (levels.empty()) return;
  const auto [low, high] = std::ranges::minmax(levels);
  if (high.first <= 4 * low.first) return;
  summary.warnings.push_back(fmt::format(
      "The residuals of {} are about {:.2g} sigma, and those of {} {:.2g}. Standard errors assume "
      "one level for all, so they may be far off; give each output a sigma near its noise.",
      high.second, high.first, low.second, low.first));
}

void warn_of_residuals(const Objective& objective, const Point& best, const Options& options,
                       std::size_t freedom, Summary& summary) {
  if (options.absolute_sigma && freedom > 0 && contradicts_sigma(*summary.noise_scale, freedom)) {
    summary.warnings.push_back(fmt::format(
        "The residuals are {:.3g} times as large as the given sigma, so the standard errors are "
        "too small. Check sigma and the model.",
        *summary.noise_scale));
  }
  if (best.objective <= objective.worst_noise(best)) return;
  const std::map<std::string, Cells> outputs = cells_by_output(objective);
  if (!warn_of_outliers(objective, best, outputs, summary) && !options.absolute_sigma) {
    warn_of_unequal_noise(objective, best, outputs, summary);
  }
  const double serial = serial_correlation(objective, best.residuals);
  if (serial > std::max(0.3, 3.5 / std::sqrt(static_cast<double>(best.residuals.size())))) {
    summary.warnings.push_back(fmt::format(
        "Successive residuals are correlated ({:.2f}), as when the model misses part of the "
        "behaviour, or the minimum is not the best one. Standard errors and intervals assume "
        "independent noise, so they are too "
        "narrow, by a factor of roughly {:.2g}.",
        serial, std::sqrt((1 + serial) / (1 - serial))));
  }
}

}  // namespace

std::string list_names(std::span<const std::string> names) {
  constexpr std::size_t most_listed = 12;
  const std::size_t listed = std::min(names.size(), most_listed);
  return fmt::format(
      "{}{}", fmt::join(names.first(listed), ", "),
      listed < names.size() ? fmt::format(" and {} more", names.size() - listed) : "");
}

std::optional<Noise> add_uncertainty(Objective& objective, const SearchResult& fitted,
                                     const Options& options, Summary& summary) {
  Point best = *fitted.best;
  const march::Problem& problem = objective.problem();
  const std::size_t n = best.values.size();
  const auto give_up = [&](const std::string& cause) {
    summary.warnings.push_back(fmt::format("There are no standard errors{}: {}.",
                                           options.profile ? " or intervals" : "", cause));
    return std::nullopt;
  };
  if (n > most_dense_parameters) {
    return give_up(fmt::format(
        "they, and what the data cannot determine, are found for at most {} free parameters",
        most_dense_parameters));
  }
  if (best.jacobian.empty()) {
    std::optional<Point> again = objective.at(best.values, march::Derivative::tangent);
    if (!again) return give_up(objective.failure());
    best = std::move(*again);
  }
  const Vector weights = curvature_weights(problem.loss, best.residuals);
  if (norm(weights) == 0) {
    return give_up("the residuals lie beyond the scale of the loss; raise that scale, or sigma");
  }
  const Matrix factor = fitted.joined ? fitted.supple : curvature_factor(objective, best, weights);

  // Groups include parameters at a bound: a bound that stops one factor of a product does not
  // make the other one known.
  std::vector<std::size_t> varied;
  std::vector<std::size_t> inside;
  for (std::size_t j = 0; j < n; ++j) {
    if (problem.free[j].min < problem.free[j].max) varied.push_back(j);
    if (!summary.estimates[j].at_bound) inside.push_back(j);
  }
  Identification found = identify_among(varied, factor, fitted, objective.rank_threshold());
  std::vector<bool> determined(n, true);
  report_groups(found, varied, determined, summary);
  if (inside != varied) found = identify_among(inside, factor, fitted, objective.rank_threshold());

  const std::size_t freedom = best.residuals.size() - found.rank;
  if (freedom > 0) summary.noise_scale = residual_scale(problem.loss, best.residuals, freedom);
  if (freedom == 0 && !options.absolute_sigma) {
    return give_up(
        "the parameters use up every measurement, so none is left to estimate the noise from; add "
        "data, or declare the sigmas absolute");
  }
  const Noise noise = options.absolute_sigma
                          ? known_noise(problem.loss)
                          : estimated_noise(problem.loss, best.residuals, freedom);

  summary.correlation.assign(n * n, std::numeric_limits<double>::quiet_NaN());
  const auto spread = [&](std::size_t k) { return std::sqrt(found.inverse(k, k)); };
  for (std::size_t a = 0; a < inside.size(); ++a) {
    // Like a bound, constraints may leave a parameter no freedom.
    if (fitted.binding.columns() > 0 && spread(a) == 0) determined[inside[a]] = false;
    if (!determined[inside[a]]) continue;
    summary.estimates[inside[a]].std_error = std::sqrt(noise.dispersion) * spread(a);
    for (std::size_t b = 0; b <= a; ++b) {
      if (!determined[inside[b]]) continue;
      const double correlation =
          a == b ? 1 : std::clamp(found.inverse(a, b) / spread(a) / spread(b), -1.0, 1.0);
      summary.correlation[inside[a] * n + inside[b]] = correlation;
      summary.correlation[inside[b] * n + inside[a]] = correlation;
    }
  }
  warn_of_numerical_error(problem, best, std::sqrt(2 * fitted.slack / noise.dispersion), summary);
  warn_of_weak_parameters(problem, best, summary);
  warn_of_residuals(objective, best, options, freedom, summary);
  return noise;
}

}  // namespace saltus::fit
