#include "surrogate/surrogate.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/words.hpp"
#include "saltus/base/error.hpp"

namespace saltus::surrogate {

const std::vector<std::string> activation_names{"linear", "relu", "sigmoid", "tanh"};

std::string Output::label() const { return time ? fmt::format("{}({})", name, *time) : name; }

std::string lacks_slope(const Input& input) {
  return fmt::format(
      "the surrogate was trained at one value of {}, so it has no derivative by that; train it "
      "over a range",
      quote(input.name));
}

bool Surrogate::has_guard() const {
  return !cover.empty() || spread_limit > 0 || std::ranges::any_of(inputs, [](const Input& input) {
    return std::isfinite(input.range.max - input.range.min);
  });
}

void Surrogate::validate() const {
  const auto require = [](bool holds, const char* what) {
    if (!holds) throw InputError(fmt::format("its {} do not fit the rest", what));
  };
  const std::size_t n = inputs.size(), m = outputs.size();
  require(!members.empty() && n > 0 && m > 0, "members, inputs or outputs");
  for (const std::vector<Layer>& layers : members) {
    const Network network({layers});
    require(network.inputs() == n && network.outputs() == m, "layers");
  }
  for (const Input& input : inputs)
    require(input.range.min <= input.range.max && input.scale.deviation > 0, "inputs");
  for (const Output& output : outputs)
    require(output.scale.deviation > 0 && output.knee >= 0, "outputs");
  for (const Ellipsoid& each : cover)
    require(each.centre.size() == n && each.whitening.size() == n * (n + 1) / 2, "ellipsoids");
  for (const Witness& each : witnesses)
    require(each.inputs.size() == n && each.outputs.size() == m, "witnesses");
}

// The real module's own tolerances may differ, so a change far below the surrogate's error is none.
bool Surrogate::confirms(const Witness& witness, std::span<const double> found) const {
  for (std::size_t j = 0; j < outputs.size(); ++j) {
    const double allowed = 0.1 * outputs[j].error.value_or(0) + 1e-6 * std::abs(witness.outputs[j]);
    if (!(std::abs(found[j] - witness.outputs[j]) <= allowed)) return false;
  }
  return true;
}

std::size_t weight_count(const std::vector<Layer>& layers) {
  std::size_t count = 0;
  for (const Layer& layer : layers) count += layer.weights.size() + layer.bias.size();
  return count;
}

std::vector<double> flatten(const std::vector<Layer>& layers) {
  std::vector<double> all;
  for (const Layer& layer : layers) {
    all.insert(all.end(), layer.weights.begin(), layer.weights.end());
    all.insert(all.end(), layer.bias.begin(), layer.bias.end());
  }
  return all;
}

void unflatten(std::span<const double> weights, std::vector<Layer>& layers) {
  for (Layer& layer : layers) {
    for (std::vector<double>* part : {&layer.weights, &layer.bias}) {
      std::ranges::copy(weights.first(part->size()), part->begin());
      weights = weights.subspan(part->size());
    }
  }
}

}  // namespace saltus::surrogate
