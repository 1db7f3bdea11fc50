#include "surrogate/backprop.hpp"

#include <algorithm>
#include <cmath>

namespace saltus::surrogate {
namespace {

constexpr std::size_t block = 96;  // Samples at a time.

// An activation's slope, and its second derivative over its first, both from its value.
template <class Visit>
void with_slopes(Activation activation, const Visit& visit) {
  using enum Activation;
  if (activation == relu)
    visit([](double a) { return a > 0 ? 1.0 : 0.0; }, [](double /*a*/) { return 0.0; });
  if (activation == sigmoid)
    visit([](double a) { return a - a * a; }, [](double a) { return 1 - 2 * a; });
  if (activation == tanh)
    visit([](double a) { return 1 - a * a; }, [](double a) { return -2 * a; });
}

SALTUS_VECTORISED void chain(Activation activation, const double* values, double* rows,
                             std::size_t size) {
  with_slopes(activation, [&](auto slope, auto /*bend*/) {
    for (std::size_t i = 0; i < size; ++i) rows[i] *= slope(values[i]);
  });
}

// Both arrays hold `size` numbers for the values, and then as many for the tangents.
SALTUS_VECTORISED void chain_both(Activation activation, const double* values, double* errors,
                                  std::size_t size) {
  with_slopes(activation, [&](auto slope, auto bend) {
    for (std::size_t i = 0; i < size; ++i) {
      errors[i] =
          slope(values[i]) * errors[i] + bend(values[i]) * values[size + i] * errors[size + i];
      errors[size + i] *= slope(values[i]);
    }
  });
}

}  // namespace

void Samples::append(const Samples& other, std::size_t row) {
  const auto copy = [&](std::vector<double> Samples::* part, std::size_t width) {
    const auto numbers = std::span(other.*part).subspan(row * width, width);
    (this->*part).insert((this->*part).end(), numbers.begin(), numbers.end());
  };
  copy(&Samples::x, inputs);
  copy(&Samples::y, outputs);
  if (!other.slopes.empty()) copy(&Samples::slopes, inputs * outputs);
}

Backprop::Backprop(const std::vector<Layer>& shape, double slope_weight, Multiplier multiply)
    : multiply_(multiply), slope_weight_(slope_weight), ones_(1, 1) {
  std::size_t widest = 0;
  for (const Layer& layer : shape) {
    const std::size_t m = layer.bias.size(), n = layer.weights.size() / m;
    stages_.push_back({n, m, layer.activation, Array((n + 1) * padded(m)), Array(m * padded(n)),
                       Array((n + 1) * padded(m)), Array(2 * block * padded(m))});
    widest = std::max({widest, padded(n), padded(m)});
  }
  inputs_.resize(2 * block * padded(stages_[0].inputs));
  errors_.resize(2 * block * widest);
  spare_.resize(errors_.size());
  zeros_.resize(widest);
}

void Backprop::load(std::span<const double> weights, bool transposes) {
  const double* next = weights.data();
  for (Stage& stage : stages_) {
    const std::size_t n = stage.inputs, m = stage.outputs;
    for (std::size_t i = 0; i <= n; ++i)
      std::copy_n(next + i * m, m, &stage.weights[i * padded(m)]);
    for (std::size_t j = 0; j < m && transposes && &stage != stages_.data(); ++j) {
      for (std::size_t i = 0; i < n; ++i) stage.transposed[j * padded(n) + i] = next[i * m + j];
    }
    if (transposes) std::ranges::fill(stage.gradient, 0.0);
    next += (n + 1) * m;
  }
}

void Backprop::forward(std::size_t count, bool has_tangents) {
  const double* rows = inputs_.data();
  for (Stage& stage : stages_) {
    const std::size_t n = stage.inputs, width = padded(stage.outputs);
    double* const values = stage.values.data();
    multiply_({rows, padded(n), 1, stage.weights.data(), values, count, n, width,
               &stage.weights[n * width]});
    kernels_->activate(stage.activation, values, count * width);
    if (has_tangents) {
      multiply_({rows + count * padded(n), padded(n), 1, stage.weights.data(),
                 values + count * width, count, n, width, zeros_.data()});
      chain(stage.activation, values, values + count * width, count * width);
    }
    rows = values;
  }
}

// Leaves half the derivative of the sum of squares, which it returns.
double Backprop::seed(const Samples& samples, std::span<const std::uint32_t> rows,
                      bool has_tangents, std::size_t turn) {
  const std::size_t n = samples.inputs, m = samples.outputs, count = rows.size();
  const double* const values = stages_.back().values.data();
  std::fill_n(errors_.begin(), (has_tangents ? 2 : 1) * count * padded(m), 0.0);
  double sum = 0;
  for (std::size_t r = 0; r < count; ++r) {
    for (std::size_t j = 0; j < m; ++j) {
      const std::size_t at = r * padded(m) + j, beyond = at + count * padded(m);
      errors_[at] = values[at] - samples.y[rows[r] * m + j];
      sum += errors_[at] * errors_[at];
      if (!has_tangents) continue;
      const double miss =
          values[beyond] - samples.slopes[(rows[r] * m + j) * n + (rows[r] + turn) % n];
      if (std::isnan(miss)) continue;
      errors_[beyond] = slope_weight_ * miss;
      sum += errors_[beyond] * miss;
    }
  }
  return sum;
}

void Backprop::backward(std::size_t count, bool has_tangents) {
  const std::size_t rows = (has_tangents ? 2 : 1) * count;
  for (std::size_t k = stages_.size(); k-- > 0;) {
    Stage& stage = stages_[k];
    const std::size_t n = stage.inputs, width = padded(stage.outputs);
    (has_tangents ? chain_both : chain)(stage.activation, stage.values.data(), errors_.data(),
                                        count * width);
    const double* const below = (k > 0 ? stages_[k - 1].values : inputs_).data();
    multiply_({below, 1, padded(n), errors_.data(), stage.gradient.data(), n, rows, width});
    multiply_({ones_.data(), 0, 0, errors_.data(), &stage.gradient[n * width], 1, count, width});
    if (k == 0) return;
    multiply_({errors_.data(), width, 1, stage.transposed.data(), spare_.data(), rows,
               stage.outputs, padded(n), zeros_.data()});
    errors_.swap(spare_);
  }
}

double Backprop::loss(const Samples& samples, std::span<const std::uint32_t> rows,
                      std::span<const double> weights, std::span<double> gradient,
                      std::size_t turn) {
  const bool has_tangents = !gradient.empty() && slope_weight_ > 0 && !samples.slopes.empty();
  const std::size_t n = samples.inputs;
  load(weights, !gradient.empty());
  double sum = 0;
  for (std::size_t first = 0; first < rows.size(); first += block) {
    const auto some = rows.subspan(first, std::min(block, rows.size() - first));
    for (std::size_t r = 0; r < some.size(); ++r) {
      for (std::size_t i = 0; i < n; ++i) inputs_[r * padded(n) + i] = samples.x[some[r] * n + i];
      for (std::size_t i = 0; i < n && has_tangents; ++i)
        inputs_[(some.size() + r) * padded(n) + i] = i == (some[r] + turn) % n ? 1 : 0;
    }
    forward(some.size(), has_tangents);
    sum += seed(samples, some, has_tangents, turn);
    if (!gradient.empty()) backward(some.size(), has_tangents);
  }
  const double share = 1 / static_cast<double>(rows.size() * samples.outputs);
  double* next = gradient.data();
  for (const Stage& stage : gradient.empty() ? std::span<Stage>() : stages_) {
    for (std::size_t i = 0; i <= stage.inputs; ++i) {
      for (std::size_t j = 0; j < stage.outputs; ++j)
        *next++ = 2 * share * stage.gradient[i * padded(stage.outputs) + j];
    }
  }
  return sum * share;
}

}  // namespace saltus::surrogate
