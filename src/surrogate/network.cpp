// A workspace holds two blocks of rows in transit, and then every layer's values at every point.
#include "surrogate/network.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <limits>
#include <string_view>
#include <utility>

#include "saltus/base/error.hpp"

namespace saltus::surrogate {
namespace {

void check_layer(const Layer& layer, std::size_t number, std::size_t inputs) {
  if (layer.weights.empty() || layer.weights.size() != inputs * layer.bias.size()) {
    throw InputError(fmt::format("layer {} has {} weights for {} inputs and {} outputs", number,
                                 layer.weights.size(), inputs, layer.bias.size()));
  }
  const auto finite = [](double x) { return std::isfinite(x); };
  if (!std::ranges::all_of(layer.weights, finite) || !std::ranges::all_of(layer.bias, finite)) {
    throw InputError(fmt::format("layer {} has a number that is not finite", number));
  }
}

template <class Item, class Test>
std::vector<Item> one_each(const std::vector<Item>& given, std::size_t count, Item fallback,
                           std::string_view what, const Test& usable) {
  if (given.empty()) return std::vector<Item>(count, fallback);
  if (given.size() != count) {
    throw InputError(fmt::format("there are {} {} in place of {}", given.size(), what, count));
  }
  if (!std::ranges::all_of(given, usable)) {
    throw InputError(fmt::format("one of the {} is not usable", what));
  }
  return given;
}

}  // namespace

double new_identity() {
  static std::atomic<std::uint64_t> next = 0x7e5a'17c0'0000'0000;
  return std::bit_cast<double>(next++);
}

Network::Network(const Definition& definition, const Kernels* kernels) : kernels_(kernels) {
  if (definition.layers.empty()) throw InputError("the network has no layers");
  const Layer& first = definition.layers.front();
  const std::size_t input_count =
      first.weights.size() / std::max<std::size_t>(first.bias.size(), 1);
  std::size_t width = input_count;
  widest_ = padded(width);
  for (const Layer& layer : definition.layers) {
    check_layer(layer, stages_.size() + 1, width);
    const std::size_t next = layer.bias.size();
    Array bias(padded(next));
    std::ranges::copy(layer.bias, bias.begin());
    const bool is_bounded = !stages_.empty() && stages_.back().activation >= Activation::sigmoid;
    stages_.push_back({kernels_->pack(layer.weights.data(), width, next, next, 1, is_bounded),
                       kernels_->pack(layer.weights.data(), next, width, 1, next, false),
                       std::move(bias), layer.activation, total_width_});
    width = next;
    total_width_ += padded(width);
    widest_ = std::max(widest_, padded(width));
  }
  const auto invertible = [](const Scale& scale) {
    return std::isfinite(scale.mean) && std::isnormal(scale.deviation);
  };
  constexpr double infinity = std::numeric_limits<double>::infinity();
  input_scales_ = one_each(definition.input_scales, input_count, {}, "input scales", invertible);
  input_factors_.reserve(input_count);
  for (const Scale& scale : input_scales_) input_factors_.push_back(1 / scale.deviation);
  output_scales_ = one_each(definition.output_scales, width, {}, "output scales", invertible);
  ranges_ = one_each(definition.ranges, input_count, {-infinity, infinity}, "input ranges",
                     [](const Interval& range) { return range.min <= range.max; });
}

std::size_t Network::weights() const {
  std::size_t count = 0;
  for (const Stage& stage : stages_) count += stage.forward.rows * stage.backward.rows;
  return count;
}

std::size_t Network::workspace_size(std::size_t points) const {
  return 2 * block_rows * widest_ + points * total_width_;
}

double* Network::values_of(const Stage& stage, std::size_t points,
                           std::span<double> workspace) const {
  return workspace.data() + workspace_size(0) + points * stage.offset;
}

void Network::evaluate(std::span<const double> inputs, std::size_t points,
                       std::span<double> outputs, std::span<double> workspace) const {
  const std::size_t n = input_scales_.size();
  const std::size_t m = output_scales_.size();
  for (std::size_t first = 0; first < points; first += block_rows) {
    const std::size_t count = std::min(block_rows, points - first);
    double* rows = workspace.data();
    for (std::size_t p = 0; p < count; ++p) {
      for (std::size_t i = 0; i < n; ++i) {
        rows[p * padded(n) + i] =
            (inputs[(first + p) * n + i] - input_scales_[i].mean) * input_factors_[i];
      }
    }
    for (const Stage& stage : stages_) {
      double* const values = values_of(stage, points, workspace) + first * stage.bias.size();
      kernels_->multiply(rows, count, stage.forward, stage.bias.data(), values);
      kernels_->activate(stage.activation, values, count * stage.bias.size());
      rows = values;
    }
    for (std::size_t p = 0; p < count; ++p) {
      for (std::size_t j = 0; j < m; ++j) {
        const Scale& scale = output_scales_[j];
        outputs[(first + p) * m + j] = rows[p * padded(m) + j] * scale.deviation + scale.mean;
      }
    }
  }
}

// Carries rows of derivatives through the layers. `seed(index, row)` fills a row that is zero, or
// returns false to drop it. `finish(index, row)` takes what comes out at the other end.
template <class Seed, class Finish>
void Network::sweep(Direction direction, std::size_t points, std::size_t rows_per_point,
                    std::span<double> workspace, const Seed& seed, const Finish& finish) const {
  const bool forward = direction == Direction::forward;
  const std::size_t seed_width = padded(forward ? inputs() : outputs());
  const std::size_t result_width = padded(forward ? outputs() : inputs());
  std::array<std::size_t, block_rows> index_of{};
  std::array<std::size_t, block_rows> point_of{};
  for (std::size_t index = 0; index < points * rows_per_point;) {
    double* rows = workspace.data();
    double* spare = rows + block_rows * widest_;
    std::fill_n(rows, block_rows * seed_width, 0.0);
    std::size_t count = 0;
    for (; count < block_rows && index < points * rows_per_point; ++index) {
      if (!seed(index, rows + count * seed_width)) continue;
      index_of[count] = index;
      point_of[count++] = index / rows_per_point;
    }
    for (std::size_t k = 0; k < stages_.size(); ++k) {
      const Stage& stage = stages_[forward ? k : stages_.size() - 1 - k];
      const auto chain = [&] {
        kernels_->chain(stage.activation, values_of(stage, points, workspace), point_of.data(),
                        count, stage.bias.size(), rows);
      };
      if (!forward) chain();
      kernels_->multiply(rows, count, forward ? stage.forward : stage.backward, nullptr, spare);
      std::swap(rows, spare);
      if (forward) chain();
    }
    for (std::size_t r = 0; r < count; ++r) finish(index_of[r], rows + r * result_width);
  }
}

void Network::jacobian(std::size_t points, std::span<double> slopes,
                       std::span<double> workspace) const {
  const std::size_t n = inputs();
  const std::size_t m = outputs();
  const bool forward = n < m;
  const std::size_t rows = std::min(n, m);
  const auto seed = [&](std::size_t index, double* row) {
    row[index % rows] = 1;
    return true;
  };
  const auto finish = [&](std::size_t index, const double* row) {
    for (std::size_t k = 0; k < std::max(n, m); ++k) {
      const std::size_t i = forward ? index % rows : k;
      const std::size_t j = forward ? k : index % rows;
      slopes[(index / rows * m + j) * n + i] =
          row[k] * output_scales_[j].deviation * input_factors_[i];
    }
  };
  sweep(forward ? Direction::forward : Direction::backward, points, rows, workspace, seed, finish);
}

void Network::pull_back(std::span<const double> weights, std::size_t points,
                        std::span<double> slopes, std::span<double> workspace) const {
  if (points == 0) return;
  const std::size_t n = inputs();
  const std::size_t m = outputs();
  const auto seed = [&](std::size_t index, double* row) {
    const std::span<const double> given = weights.subspan(index * m, m);
    if (std::ranges::all_of(given, [](double weight) { return weight == 0; })) {
      std::ranges::fill(slopes.subspan(index * n, n), 0.0);
      return false;
    }
    for (std::size_t j = 0; j < m; ++j) row[j] = given[j] * output_scales_[j].deviation;
    return true;
  };
  const auto finish = [&](std::size_t index, const double* row) {
    for (std::size_t i = 0; i < n; ++i) slopes[index * n + i] = row[i] * input_factors_[i];
  };
  sweep(Direction::backward, points, weights.size() / (points * m), workspace, seed, finish);
}

}  // namespace saltus::surrogate
