#include "plasma/transport/qlknn_fluxes.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace saltus::plasma {
namespace {

class FluxSums final : public field::Pointwise {
 public:
  FluxSums(std::shared_ptr<const QlknnFile> file, std::vector<FluxSum> sums, std::size_t factors)
      : file_(std::move(file)),
        sums_(std::move(sums)),
        features_(file_->network.inputs()),
        targets_(file_->network.outputs()),
        inputs_(features_ + factors) {}

  std::size_t outputs() const override { return sums_.size(); }

  void evaluate(std::span<const double> inputs, std::size_t points, std::span<double> values,
                Array& scratch) const override {
    const Parts parts = predict(inputs, points, scratch);
    for (std::size_t p = 0; p < points; ++p) {
      const double* const targets = &parts.targets[p * targets_];
      for (std::size_t s = 0; s < sums_.size(); ++s) {
        double sum = 0;
        for (const FluxTerm& term : sums_[s]) {
          sum += ratio_of(term, targets) * std::max(targets[term.flux.leading], 0.0) *
                 factor_of(term, &inputs[p * inputs_]);
        }
        values[p * sums_.size() + s] = sum;
      }
    }
  }

  void differentiate(std::span<const double> inputs, std::size_t points, std::span<double> slopes,
                     Array& scratch) const override {
    const Parts parts = predict(inputs, points, scratch);
    const std::size_t rows = points * sums_.size();
    std::ranges::fill(parts.weights, 0.0);
    std::fill_n(slopes.begin(), rows * inputs_, 0.0);
    for (std::size_t row = 0; row < rows; ++row) {
      const std::size_t p = row / sums_.size();
      const double* const targets = &parts.targets[p * targets_];
      double* const weights = &parts.weights[row * targets_];
      for (const FluxTerm& term : sums_[row % sums_.size()]) {
        const double leading = targets[term.flux.leading];
        if (leading <= 0) continue;
        const double ratio = ratio_of(term, targets);
        const double factor = factor_of(term, &inputs[p * inputs_]);
        weights[term.flux.leading] += ratio * factor;
        if (term.flux.ratio) weights[*term.flux.ratio] += leading * factor;
        if (term.factor) slopes[row * inputs_ + features_ + *term.factor] += ratio * leading;
      }
    }
    file_->network.pull_back(parts.weights, points, parts.slopes, parts.workspace);
    for (std::size_t row = 0; row < rows; ++row) {
      std::copy_n(&parts.slopes[row * features_], features_, &slopes[row * inputs_]);
    }
  }

 private:
  struct Parts {
    std::span<double> workspace;
    std::span<double> features;
    std::span<double> targets;
    std::span<double> weights;
    std::span<double> slopes;
  };

  static double ratio_of(const FluxTerm& term, const double* targets) {
    return term.flux.ratio ? targets[*term.flux.ratio] : 1;
  }
  double factor_of(const FluxTerm& term, const double* inputs) const {
    return term.factor ? inputs[features_ + *term.factor] : 1;
  }

  // A Jacobian mostly follows a value at the same inputs, and then the network's layers are still
  // in `scratch`. Its size tells how many points they are for, and its first number whose they are.
  Parts predict(std::span<const double> inputs, std::size_t points, Array& scratch) const {
    const std::size_t workspace = file_->network.workspace_size(points);
    constexpr std::size_t header = surrogate::padded(1);
    const std::size_t size =
        header + workspace + points * (features_ + targets_) * (1 + sums_.size());
    bool known = scratch.size() == size && scratch[0] == signature_;
    scratch.resize(size);
    scratch[0] = signature_;
    std::span<double> rest = std::span(scratch).subspan(header);
    const auto take = [&](std::size_t count) {
      return std::exchange(rest, rest.subspan(count)).first(count);
    };
    const Parts parts{take(workspace), take(points * features_), take(points * targets_),
                      take(points * sums_.size() * targets_),
                      take(points * sums_.size() * features_)};
    for (std::size_t p = 0; p < points; ++p) {
      const std::span<const double> features = inputs.subspan(p * inputs_, features_);
      double* const kept = &parts.features[p * features_];
      known = known && std::equal(features.begin(), features.end(), kept);
      std::ranges::copy(features, kept);
    }
    if (!known) file_->network.evaluate(parts.features, points, parts.targets, parts.workspace);
    return parts;
  }

  std::shared_ptr<const QlknnFile> file_;
  std::vector<FluxSum> sums_;
  std::size_t features_;
  std::size_t targets_;
  std::size_t inputs_;
  double signature_ = surrogate::new_identity();
};

}  // namespace

std::shared_ptr<const field::Pointwise> sum_fluxes(std::shared_ptr<const QlknnFile> file,
                                                   std::vector<FluxSum> sums, std::size_t factors) {
  return std::make_shared<FluxSums>(std::move(file), std::move(sums), factors);
}

}  // namespace saltus::plasma
