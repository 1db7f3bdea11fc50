#include "surrogate/training.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <numeric>
#include <utility>

#include "base/team.hpp"
#include "saltus/base/error.hpp"
#include "surrogate/calibrate.hpp"
#include "surrogate/draws.hpp"

namespace saltus::surrogate {
namespace {

enum Use : std::uint64_t { for_split = 2, for_weights, for_batches };

bool is_constant(std::span<const double> numbers, std::size_t column, std::size_t width) {
  for (std::size_t k = column; k < numbers.size(); k += width) {
    if (numbers[k] != numbers[column]) return false;
  }
  return true;
}

Samples normalised(const Surrogate& surrogate, Samples samples) {
  const std::size_t n = samples.inputs, m = samples.outputs;
  std::vector<bool> is_idle(n);
  for (std::size_t i = 0; i < n; ++i) is_idle[i] = is_constant(samples.x, i, n);
  for (std::size_t k = 0; k < samples.slopes.size(); ++k) {
    const Output& output = surrogate.outputs[k / n % m];
    samples.slopes[k] *= (is_idle[k % n] ? NAN : surrogate.inputs[k % n].scale.deviation) /
                         output.scale.deviation /
                         (output.knee > 0 ? std::hypot(samples.y[k / n], output.knee) : 1);
  }
  for (std::size_t k = 0; k < samples.x.size(); ++k) {
    const Scale& scale = surrogate.inputs[k % n].scale;
    samples.x[k] = (samples.x[k] - scale.mean) / scale.deviation;
  }
  for (std::size_t k = 0; k < samples.y.size(); ++k)
    samples.y[k] = surrogate.outputs[k % m].normalised(samples.y[k]);
  return samples;
}

std::vector<std::uint32_t> all_rows(const Samples& samples) {
  std::vector<std::uint32_t> rows(samples.size());
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}

class Regression final : public Task {
 public:
  Regression(const Split& samples, const std::vector<Layer>& shape, const Recipe& recipe,
             std::size_t member)
      : samples_(samples),
        backprop_(shape, recipe.slope_weight),
        seed_(recipe.seed),
        member_(member),
        batch_(recipe.batch > 0 ? recipe.batch
                                : std::clamp<std::size_t>(samples.learnt.size() / 16, 8, 192)),
        learnt_(all_rows(samples.learnt)),
        held_out_(all_rows(samples.held_out)) {}

  std::size_t begin_epoch(std::size_t epoch) override {
    Draws(seed_, for_batches + member_, epoch_ = epoch).shuffle(order_ = learnt_);
    return batches_ = (order_.size() + batch_ - 1) / batch_;
  }
  double batch(std::size_t index, Weights weights, std::span<double> gradient) override {
    const std::size_t first = index * order_.size() / batches_,
                      end = (index + 1) * order_.size() / batches_;
    return backprop_.loss(samples_.learnt, std::span(order_).subspan(first, end - first), weights,
                          gradient, epoch_);
  }
  double whole(Weights weights, std::span<double> gradient) override {
    return backprop_.loss(samples_.learnt, learnt_, weights, gradient);
  }
  double held_out(Weights weights) override {
    return backprop_.loss(samples_.held_out, held_out_, weights);
  }

 private:
  const Split& samples_;
  Backprop backprop_;
  const std::uint64_t seed_;
  const std::size_t member_, batch_;
  const std::vector<std::uint32_t> learnt_, held_out_;
  std::vector<std::uint32_t> order_;
  std::size_t epoch_ = 0, batches_ = 1;
};

void rescale_input(Surrogate& surrogate, std::size_t i, const Scale& scale) {
  const Scale old = std::exchange(surrogate.inputs[i].scale, scale);
  for (std::vector<Layer>& layers : surrogate.members) {
    Layer& first = layers.front();
    for (std::size_t j = 0; j < first.bias.size(); ++j) {
      double& weight = first.weights[i * first.bias.size() + j];
      first.bias[j] += weight * (scale.mean - old.mean) / old.deviation;
      weight *= scale.deviation / old.deviation;
    }
  }
}

void rescale_output(Surrogate& surrogate, std::size_t j, const Scale& scale) {
  // An activation at the end cannot take a scale.
  const auto is_bent = [](const std::vector<Layer>& layers) {
    return layers.back().activation != Activation::linear;
  };
  if (std::ranges::any_of(surrogate.members, is_bent)) return;
  const Scale old = std::exchange(surrogate.outputs[j].scale, scale);
  for (std::vector<Layer>& layers : surrogate.members) {
    Layer& last = layers.back();
    for (std::size_t k = j; k < last.weights.size(); k += last.bias.size())
      last.weights[k] *= old.deviation / scale.deviation;
    last.bias[j] = (last.bias[j] * old.deviation + old.mean - scale.mean) / scale.deviation;
  }
}

// A constant output is then exact, and a constant input has no say.
void silence_constants(Surrogate& surrogate, const Samples& learnt) {
  for (std::vector<Layer>& layers : surrogate.members) {
    Layer &first = layers.front(), &last = layers.back();
    for (std::size_t i = 0; i < learnt.inputs; ++i) {
      if (is_constant(learnt.x, i, learnt.inputs))
        std::fill_n(&first.weights[i * first.bias.size()], first.bias.size(), 0.0);
    }
    for (std::size_t j = 0; j < learnt.outputs && last.activation == Activation::linear; ++j) {
      if (!is_constant(learnt.y, j, learnt.outputs)) continue;
      for (std::size_t k = j; k < last.weights.size(); k += learnt.outputs) last.weights[k] = 0;
      last.bias[j] = surrogate.outputs[j].normalised(learnt.y[j]);
    }
  }
}

// Half the median size of the values other than 0.
double knee_of(const Samples& samples, std::size_t j) {
  std::vector<double> sizes;
  for (std::size_t k = j; k < samples.y.size(); k += samples.outputs) {
    if (samples.y[k] != 0) sizes.push_back(std::abs(samples.y[k]));
  }
  return sizes.empty() ? 0 : quantile(sizes, 0.5) / 2;
}

}  // namespace

std::vector<Layer> random_layers(std::size_t inputs, std::size_t outputs, const Recipe& recipe,
                                 std::size_t member) {
  Draws draws(recipe.seed, for_weights, member);
  std::vector<Layer> layers;
  for (std::size_t k = 0; k <= recipe.layers.size(); ++k) {
    const bool is_last = k == recipe.layers.size();
    const std::size_t width = is_last ? outputs : recipe.layers[k];
    Layer& layer =
        layers.emplace_back(std::vector<double>(inputs * width), std::vector<double>(width),
                            is_last ? Activation::linear : recipe.activation);
    const double reach = std::sqrt(6 / static_cast<double>(inputs + width));
    for (double& weight : layer.weights) weight = reach * (2 * draws.share() - 1);
    // Without these, every first unit would bend at the mean.
    for (double& bias : layer.bias) bias = k == 0 && !is_last ? draws.share() - 0.5 : 0;
    inputs = width;
  }
  return layers;
}

Scale scale_of(std::span<const double> numbers, std::size_t column, std::size_t width) {
  if (is_constant(numbers, column, width)) return {numbers[column], 1};
  const double count = static_cast<double>(numbers.size()) / static_cast<double>(width);
  double mean = 0, widest = 0, square = 0;
  for (std::size_t k = column; k < numbers.size(); k += width) mean += numbers[k] / count;
  for (std::size_t k = column; k < numbers.size(); k += width)
    widest = std::max(widest, std::abs(numbers[k] - mean));
  for (std::size_t k = column; k < numbers.size(); k += width)
    square += std::pow((numbers[k] - mean) / widest, 2);
  return {mean, widest * std::sqrt(square / count)};
}

// One row of each run of 1 / held_out is held out, so that small tables get their share too.
Split split(const Samples& samples, const Recipe& recipe) {
  constexpr std::size_t fewest_held_out = 4;
  Split sides{{samples.inputs, samples.outputs}, {samples.inputs, samples.outputs}};
  Draws draws(recipe.seed, for_split);
  double next = draws.share(), taken = 0;
  for (std::size_t row = 0; row < samples.size(); ++row) {
    const bool holds = static_cast<double>(row + 1) * recipe.held_out > next;
    if (holds) next = ++taken + draws.share();
    (holds ? sides.held_out : sides.learnt).append(samples, row);
  }
  const double needed =
      std::ceil(std::max((fewest_held_out + 1) / recipe.held_out,
                         static_cast<double>(2 * samples.inputs + 8) / (1 - recipe.held_out)));
  if (static_cast<double>(samples.size()) >= needed) return sides;
  throw InputError(fmt::format(
      "{} usable samples are too few to learn from and to test on; give at least {}, and better {} "
      "or more",
      samples.size(), needed, std::max(needed, 100 * static_cast<double>(samples.inputs))));
}

std::vector<Course> begin_training(Surrogate& surrogate, const Samples& learnt,
                                   const Recipe& recipe) {
  const bool is_new = surrogate.members.empty();
  const std::size_t n = learnt.inputs, m = learnt.outputs;
  for (std::size_t i = 0; i < n; ++i) rescale_input(surrogate, i, scale_of(learnt.x, i, n));
  std::vector<double> column(learnt.size());
  for (std::size_t j = 0; j < m; ++j) {
    double& knee = surrogate.outputs[j].knee;
    if (is_new) knee = recipe.is_relative && !is_constant(learnt.y, j, m) ? knee_of(learnt, j) : 0;
    for (std::size_t p = 0; p < column.size(); ++p)
      column[p] = Output{.knee = knee}.normalised(learnt.y[p * m + j]);
    rescale_output(surrogate, j, scale_of(column, 0, 1));
  }
  for (std::size_t k = 0; is_new && k < recipe.members; ++k)
    surrogate.members.push_back(random_layers(n, m, recipe, k));
  silence_constants(surrogate, learnt);
  std::vector<Course> courses;
  courses.reserve(surrogate.members.size());
  for (const std::vector<Layer>& layers : surrogate.members)
    courses.push_back({flatten(layers), flatten(layers)});
  return courses;
}

void train(Surrogate& surrogate, const Split& samples, const Recipe& recipe,
           std::vector<Course>& courses, std::size_t threads, const Control& control,
           const std::function<void()>& keep) {
  using Clock = std::chrono::steady_clock;
  const Split scaled{normalised(surrogate, samples.learnt),
                     normalised(surrogate, samples.held_out)};
  std::mutex mutex;
  Team(std::min(thread_count(threads), courses.size()))
      .run(courses.size(), [&](std::size_t k, std::size_t /*member*/) {
        Regression task(scaled, surrogate.members[k], recipe, k);
        Course own = courses[k];
        auto last_kept = Clock::now();
        descend(task, recipe.schedule, own, [&] {
          const std::lock_guard lock(mutex);
          if (control.progress) {
            control.progress(
                {fmt::format("training member {} of {}, held-out loss {:.2g}", k + 1,
                             courses.size(), own.best_loss),
                 static_cast<double>(own.epochs + own.iterations) /
                     static_cast<double>(recipe.schedule.epochs + recipe.schedule.iterations + 1)});
          }
          if (keep && Clock::now() - last_kept > std::chrono::seconds(5)) {
            courses[k] = own;
            keep();
            last_kept = Clock::now();
          }
          return !control.cancelled();
        });
        const std::lock_guard lock(mutex);
        courses[k] = std::move(own);
      });
  for (std::size_t k = 0; k < courses.size(); ++k) unflatten(courses[k].best, surrogate.members[k]);
  silence_constants(surrogate, samples.learnt);
  cover(surrogate, samples.learnt, samples.held_out, recipe.seed);
  calibrate(surrogate, samples.held_out);
}

}  // namespace saltus::surrogate
