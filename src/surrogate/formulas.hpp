// A surrogate and its guard, written once for numbers, dual numbers, fields and graphs. A type
// needs arithmetic with doubles, and min, max, exp and tanh.
//
// Each of the guard's three tests gives a weight that is 1 where it passes, and falls to 0 a little
// beyond, with two continuous derivatives. The trust is their product.
#pragma once

#include <algorithm>

#include "surrogate/surrogate.hpp"

namespace saltus::surrogate {

/// What to do where the trust is below 1.
enum class Action { fallback, clamp, stop, report };
inline const std::vector<std::string> action_names{"fallback", "clamp", "stop", "report"};

// Each type's own functions are found through its namespace.
inline double min(double a, double b) { return std::min(a, b); }
inline double max(double a, double b) { return std::max(a, b); }

template <class T>
T limited(const T& x, double low, double high) {
  return min(max(x, T(low)), T(high));
}

/// From 1 at `excess` = 0 to 0 at 1.
template <class T>
T fade(const T& excess) {
  const T u = limited(excess, 0, 1);
  return 1.0 - u * u * u * (10.0 + u * (6.0 * u - 15.0));
}

/// Of a distance over its limit, squared. It is 0 from `end` on. Newton's method fails more often
/// in a narrower band.
template <class T>
T fade_beyond_one(const T& square, double end) {
  return fade((square - 1.0) * (1 / (end * end - 1)));
}

/// Samples seldom reach the very ends, so the range counts as a hundredth wider at each.
inline double range_margin(const Interval& range) {
  return 0.01 * std::max({range.max - range.min, 1e-7 * std::abs(range.min), 1e-300});
}

template <class T>
T trust_by_ranges(const Surrogate& surrogate, const std::vector<T>& inputs) {
  T trust(1.0);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Interval& range = surrogate.inputs[i].range;
    const double margin = range_margin(range);
    if (!std::isfinite(margin)) continue;
    trust = trust *
            fade((max(range.min - inputs[i], inputs[i] - range.max) - margin) * (0.25 / margin));
  }
  return trust;
}

template <class T>
T square_distance(const Ellipsoid& ellipsoid, std::span<const T> normalised) {
  T square(0.0);
  const double* entry = ellipsoid.whitening.data();
  for (std::size_t i = 0; i < normalised.size(); ++i) {
    T sum(0.0);
    for (std::size_t k = 0; k <= i; ++k)
      sum = sum + *entry++ * (normalised[k] - ellipsoid.centre[k]);
    square = square + sum * sum;
  }
  return square;
}

template <class T>
T trust_by_distance(const Surrogate& surrogate, const std::vector<T>& normalised) {
  T doubt(surrogate.cover.empty() ? 0.0 : 1.0);
  for (const Ellipsoid& each : surrogate.cover)
    doubt = doubt * (1.0 - fade_beyond_one(square_distance<T>(each, normalised), 1.6));
  return 1.0 - doubt;
}

/// Of one output, from `answers`, which is [member][output].
template <class T>
std::pair<T, T> mean_and_variance(std::span<const T> answers, std::size_t outputs,
                                  std::size_t output) {
  const std::size_t members = answers.size() / outputs;
  T mean(0.0), variance(0.0);
  for (std::size_t k = 0; k < members; ++k) mean = mean + answers[k * outputs + output];
  mean = mean * (1 / static_cast<double>(members));
  for (std::size_t k = 0; k < members && members > 1; ++k) {
    const T gap = answers[k * outputs + output] - mean;
    variance = variance + gap * gap * (1 / static_cast<double>(members - 1));
  }
  return {mean, variance};
}

template <class T>
T square_spread(std::span<const T> answers, std::size_t outputs) {
  T sum(0.0);
  for (std::size_t j = 0; j < outputs; ++j)
    sum = sum + mean_and_variance(answers, outputs, j).second;
  return sum * (1 / static_cast<double>(outputs));
}

template <class T>
T trust_by_spread(const Surrogate& surrogate, const std::vector<T>& answers) {
  if (surrogate.spread_limit == 0) return T(1.0);
  return fade_beyond_one(square_spread<T>(answers, surrogate.outputs.size()) *
                             (1 / (surrogate.spread_limit * surrogate.spread_limit)),
                         2);
}

template <class T>
std::vector<T> normalise(const Surrogate& surrogate, std::vector<T> inputs, bool clamps = false) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Input& input = surrogate.inputs[i];
    if (clamps && std::isfinite(input.range.max - input.range.min))
      inputs[i] = limited(inputs[i], input.range.min, input.range.max);
    inputs[i] = (inputs[i] - input.scale.mean) * (1 / input.scale.deviation);
  }
  return inputs;
}

template <class T>
T trust(const Surrogate& surrogate, const std::vector<T>& inputs, const std::vector<T>& answers) {
  return trust_by_ranges(surrogate, inputs) *
         trust_by_distance(surrogate, normalise(surrogate, inputs)) *
         trust_by_spread(surrogate, answers);
}

template <class T>
T restore(const Output& output, const T& normalised) {
  using std::exp;
  T z = normalised * output.scale.deviation + output.scale.mean;
  if (output.knee == 0) return z;
  const T grown = exp(z);
  return (grown - 1.0 / grown) * (output.knee / 2);
}

/// `weights` stand for those of `layers`, as flatten() lists them.
template <class T>
std::vector<T> apply_layers(const std::vector<Layer>& layers, std::span<const T> weights,
                            std::vector<T> values) {
  using std::tanh;
  for (const Layer& layer : layers) {
    const std::size_t width = layer.bias.size();
    const std::span<const T> bias = weights.subspan(layer.weights.size(), width);
    std::vector<T> next(bias.begin(), bias.end());
    for (std::size_t j = 0; j < width; ++j) {
      T& z = next[j];
      for (std::size_t i = 0; i < values.size(); ++i) z = z + values[i] * weights[i * width + j];
      if (layer.activation == Activation::relu) z = max(z, T(0.0));
      if (layer.activation == Activation::sigmoid) z = 0.5 + 0.5 * tanh(0.5 * z);
      if (layer.activation == Activation::tanh) z = tanh(z);
    }
    values = std::move(next);
    weights = weights.subspan(layer.weights.size() + width);
  }
  return values;
}

template <class T>
struct Term {
  std::vector<T> values;
  T trust;
};

/// A surrogate as a term of a model's equations, which falls back to 0. Any `weights` stand for
/// those of its one member.
template <class T>
Term<T> apply_term(const Surrogate& surrogate, Action action, const std::vector<T>& inputs,
                   std::span<const T> weights) {
  const std::vector<T> normalised = normalise(surrogate, inputs, action == Action::clamp);
  std::vector<T> answers;
  for (const std::vector<Layer>& layers : surrogate.members) {
    const std::vector<double> stored = flatten(layers);
    const std::vector<T> own(stored.begin(), stored.end());
    const std::vector<T> answer =
        apply_layers<T>(layers, weights.empty() ? own : weights, normalised);
    answers.insert(answers.end(), answer.begin(), answer.end());
  }
  Term<T> term{{}, trust(surrogate, inputs, answers)};
  for (std::size_t j = 0; j < surrogate.outputs.size(); ++j) {
    const T value = restore(surrogate.outputs[j],
                            mean_and_variance<T>(answers, surrogate.outputs.size(), j).first);
    term.values.push_back(action == Action::fallback ? term.trust * value : value);
  }
  return term;
}

}  // namespace saltus::surrogate
