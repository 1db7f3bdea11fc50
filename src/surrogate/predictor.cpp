#include "surrogate/predictor.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/words.hpp"
#include "saltus/ad/dual.hpp"

namespace saltus::surrogate {
namespace {

// Of an output by its normalised value.
double slope_of(const Output& output, double value) {
  return output.scale.deviation *
         (output.knee > 0 ? std::sqrt(value * value + output.knee * output.knee) : 1);
}

}  // namespace

struct Predictor::Parts {
  std::span<double> workspaces, inputs, normalised, answers, results;
  std::span<double> hints;  // Per point: the ellipsoid that last held it.
  std::span<double> spare;
};

Predictor::Predictor(std::shared_ptr<const Surrogate> surrogate, bool clamps)
    : surrogate_(std::move(surrogate)),
      clamps_(clamps),
      n_(surrogate_->inputs.size()),
      m_(surrogate_->outputs.size()),
      identity_(new_identity()) {
  for (const std::vector<Layer>& layers : surrogate_->members)
    networks_.emplace_back(Definition{layers});
  for (const Input& input : surrogate_->inputs) {
    const double margin = range_margin(input.range);
    widened_.push_back({input.range.min - margin, input.range.max + margin});
  }
}

// Most points pass at once, in the ellipsoid where they were before.
bool Predictor::is_clear(const double* inputs, const double* normalised, double& hint) const {
  for (std::size_t i = 0; i < n_; ++i) {
    const Interval& range = clamps_ ? surrogate_->inputs[i].range : widened_[i];
    if (!(inputs[i] >= range.min && inputs[i] <= range.max)) return false;
  }
  const std::vector<Ellipsoid>& cover = surrogate_->cover;
  for (std::size_t tried = 0; tried < cover.size(); ++tried) {
    const std::size_t k = (static_cast<std::size_t>(hint) + tried) % cover.size();
    if (square_distance<double>(cover[k], {normalised, n_}) > 1) continue;
    hint = static_cast<double>(k);
    return true;
  }
  return cover.empty();
}

double Predictor::find_trust(const Parts& parts, std::size_t point) const {
  const std::size_t count = networks_.size() * m_;
  const auto inputs = parts.inputs.subspan(point * n_, n_),
             answers = parts.answers.subspan(point * count, count);
  const double limit = surrogate_->spread_limit;
  if ((limit == 0 || square_spread<double>(answers, m_) <= limit * limit) &&
      is_clear(inputs.data(), &parts.normalised[point * n_], parts.hints[point]))
    return 1;
  const double found =
      trust<double>(*surrogate_, {inputs.begin(), inputs.end()}, {answers.begin(), answers.end()});
  return std::isnan(found) ? 0 : found;
}

Predictor::Parts Predictor::run(std::span<const double> inputs, std::size_t points,
                                Array& scratch) const {
  const std::size_t members = networks_.size();
  std::size_t workspaces = 0;
  for (const Network& network : networks_) workspaces += network.workspace_size(points);
  const std::size_t size =
      padded(1) + workspaces + points * (2 * n_ + members * m_ * (1 + n_) + width() + 1);
  const bool is_own = scratch.size() == size && scratch[0] == identity_;
  scratch.resize(size);
  scratch[0] = identity_;
  std::span<double> rest = std::span(scratch).subspan(padded(1));
  const auto take = [&](std::size_t count) {
    return std::exchange(rest, rest.subspan(count)).first(count);
  };
  const Parts parts{take(workspaces),
                    take(points * n_),
                    take(points * n_),
                    take(points * members * m_),
                    take(points * width()),
                    take(points),
                    rest};
  if (is_own && std::ranges::equal(inputs.first(points * n_), parts.inputs)) return parts;
  if (!is_own) std::ranges::fill(parts.hints, 0.0);

  for (std::size_t i = 0; i < n_; ++i) {
    const Input& input = surrogate_->inputs[i];
    const double factor = 1 / input.scale.deviation;
    for (std::size_t k = i; k < points * n_; k += n_) {
      const double x = parts.inputs[k] = inputs[k];
      parts.normalised[k] =
          ((clamps_ ? std::clamp(x, input.range.min, input.range.max) : x) - input.scale.mean) *
          factor;
    }
  }
  std::span<double> workspace = parts.workspaces;
  for (std::size_t k = 0; k < members; ++k) {
    networks_[k].evaluate(parts.normalised, points, parts.spare, workspace);
    workspace = workspace.subspan(networks_[k].workspace_size(points));
    for (std::size_t p = 0; p < points; ++p) {
      for (std::size_t j = 0; j < m_; ++j)
        parts.answers[(p * members + k) * m_ + j] = parts.spare[p * m_ + j];
    }
  }
  for (std::size_t p = 0; p < points; ++p) {
    double* const result = &parts.results[p * width()];
    for (std::size_t j = 0; j < m_; ++j) {
      const Output& output = surrogate_->outputs[j];
      const auto [mean, variance] =
          mean_and_variance<double>(parts.answers.subspan(p * members * m_, members * m_), m_, j);
      result[j] = restore(output, mean);
      result[m_ + 1 + j] = output.factor * std::sqrt(variance + output.floor * output.floor) *
                           slope_of(output, result[j]);
    }
    result[m_] = find_trust(parts, p);
  }
  return parts;
}

void Predictor::evaluate(std::span<const double> inputs, std::size_t points,
                         std::span<double> results, Array& scratch) const {
  std::ranges::copy(run(inputs, points, scratch).results, results.begin());
}

std::span<const double> Predictor::answers(std::span<const double> inputs, std::size_t points,
                                           Array& scratch) const {
  return run(inputs, points, scratch).answers;
}

// `parts.spare` holds the members' Jacobians, as [member][point][output][input].
void Predictor::slope_of_trust(const Parts& parts, std::size_t point, std::size_t points,
                               double* slopes) const {
  using Dual = ad::Dual<double, 4>;
  const std::size_t count = networks_.size() * m_;
  for (std::size_t first = 0; first < n_; first += Dual::lanes) {
    std::vector<Dual> inputs(&parts.inputs[point * n_], &parts.inputs[point * n_] + n_);
    std::vector<Dual> answers(&parts.answers[point * count], &parts.answers[point * count] + count);
    const std::size_t end = std::min(n_, first + Dual::lanes);
    for (std::size_t i = first; i < end; ++i) {
      inputs[i].tangent(i - first) = 1;
      for (std::size_t a = 0; a < count; ++a)
        answers[a].tangent(i - first) =
            parts.spare[((a / m_ * points + point) * m_ + a % m_) * n_ + i];
    }
    const Dual found = trust(*surrogate_, inputs, answers);
    for (std::size_t i = first; i < end; ++i) slopes[i] = found.tangent(i - first);
  }
}

// `slopes` are the point's, with those of its outputs in place.
void Predictor::slopes_of_deviations(const Parts& parts, std::size_t point, std::size_t points,
                                     double* slopes) const {
  const std::size_t members = networks_.size();
  const auto answers = parts.answers.subspan(point * members * m_, members * m_);
  const double* const results = &parts.results[point * width()];
  for (std::size_t j = 0; j < m_; ++j) {
    const Output& output = surrogate_->outputs[j];
    const auto [mean, variance] = mean_and_variance<double>(answers, m_, j);
    const double y = results[j], square = variance + output.floor * output.floor;
    for (std::size_t i = 0; i < n_; ++i) {
      double logarithmic =
          output.knee > 0 ? y * slopes[j * n_ + i] / (y * y + output.knee * output.knee) : 0;
      for (std::size_t k = 0; k < members && variance > 0; ++k)
        logarithmic += (answers[k * m_ + j] - mean) *
                       parts.spare[((k * points + point) * m_ + j) * n_ + i] /
                       (static_cast<double>(members - 1) * square);
      slopes[(m_ + 1 + j) * n_ + i] = results[m_ + 1 + j] * logarithmic;
    }
  }
}

void Predictor::differentiate(std::span<const double> inputs, std::size_t points,
                              std::span<double> slopes, Array& scratch,
                              bool with_deviations) const {
  const Parts parts = run(inputs, points, scratch);
  std::fill_n(slopes.begin(), points * width() * n_, 0.0);
  std::span<double> workspace = parts.workspaces;
  for (std::size_t k = 0; k < networks_.size(); ++k) {
    const std::span<double> own = parts.spare.subspan(k * points * m_ * n_, points * m_ * n_);
    networks_[k].jacobian(points, own, workspace);
    workspace = workspace.subspan(networks_[k].workspace_size(points));
  }
  const std::size_t members = networks_.size();
  for (std::size_t p = 0; p < points; ++p) {
    for (std::size_t j = 0; j < m_; ++j) {
      const double outer = slope_of(surrogate_->outputs[j], parts.results[p * width() + j]) /
                           static_cast<double>(members);
      for (std::size_t i = 0; i < n_; ++i) {
        const Input& input = surrogate_->inputs[i];
        const double x = inputs[p * n_ + i];
        const bool is_held = clamps_ && (x < input.range.min || x > input.range.max);
        const double factor = is_held ? 0 : 1 / input.scale.deviation;
        double sum = 0;
        for (std::size_t k = 0; k < members; ++k)
          sum += parts.spare[((k * points + p) * m_ + j) * n_ + i] *= factor;
        slopes[(p * width() + j) * n_ + i] = outer * sum;
      }
    }
  }
  for (std::size_t p = 0; p < points; ++p) {
    const double trusted = parts.results[p * width() + m_];
    if (trusted > 0 && trusted < 1)
      slope_of_trust(parts, p, points, &slopes[(p * width() + m_) * n_]);
    if (with_deviations) slopes_of_deviations(parts, p, points, &slopes[p * width() * n_]);
  }
}

std::string Predictor::objection(std::span<const double> inputs) const {
  for (std::size_t i = 0; i < n_; ++i) {
    const Input& input = surrogate_->inputs[i];
    if (inputs[i] >= widened_[i].min && inputs[i] <= widened_[i].max) continue;
    return fmt::format("{} is {:.6g}, outside the trained range from {:.6g} to {:.6g}",
                       quote(input.name), inputs[i], input.range.min, input.range.max);
  }
  const std::vector<double> normalised =
      normalise<double>(*surrogate_, {inputs.begin(), inputs.end()});
  return trust_by_distance(*surrogate_, normalised) < 1
             ? "its inputs are far from all training data"
             : "the members of its ensemble disagree";
}

}  // namespace saltus::surrogate
