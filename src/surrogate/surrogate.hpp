// An ensemble of dense networks, with all that tells where it may be trusted.
//
// The members see normalised inputs, and give normalised outputs, whose mean is the prediction.
#pragma once

#include <cmath>
#include <map>
#include <optional>
#include <string>

#include "surrogate/network.hpp"

namespace saltus::surrogate {

struct Input {
  std::string name, unit;
  Interval range{-HUGE_VAL, HUGE_VAL};  ///< In training.
  Scale scale;

  /// Then nothing is known of the slope by it.
  bool is_constant() const { return range.min == range.max; }
};

struct Output {
  std::string name, unit;
  std::optional<double> time;  ///< Of a model's output over time.
  Scale scale;
  /// If above 0, the scale applies to asinh(y / knee), so errors beyond the knee are relative.
  double knee = 0;
  std::optional<double> error;  ///< Root mean square on held-out data.
  /// The normalised standard deviation is factor * hypot(the members' spread, floor).
  double factor = 1, floor = 0;

  double normalised(double y) const {
    return ((knee > 0 ? std::asinh(y / knee) : y) - scale.mean) / scale.deviation;
  }
  std::string label() const;
};

/// Where the normalised inputs x have |whitening (x - centre)| <= 1.
struct Ellipsoid {
  std::vector<double> centre;
  std::vector<double> whitening;  ///< A lower triangle, by rows.
};

/// What the real module gave at one point. It shows whether a module is still the same.
struct Witness {
  std::vector<double> inputs, outputs;
};

struct Surrogate {
  std::string origin;
  std::vector<Input> inputs;
  std::vector<Output> outputs;
  std::vector<std::vector<Layer>> members;
  std::vector<Ellipsoid> cover;  ///< Of the training data. Empty if that is not known.
  double spread_limit = 0;       ///< Root mean square over the outputs; 0 for none.
  std::vector<Witness> witnesses;
  std::map<std::string, double> parameters;  ///< Of a model, fitted along with a term of it.

  /// An imported network may know nothing of its training.
  bool has_guard() const;
  /// Throws InputError if sizes disagree or a number is not usable.
  void validate() const;
  /// Whether the real module, in giving `found` at a witness, is the one that was learnt.
  bool confirms(const Witness& witness, std::span<const double> found) const;
};

/// The number of weights and biases, and their list: layer by layer, the weights first.
std::size_t weight_count(const std::vector<Layer>& layers);
std::vector<double> flatten(const std::vector<Layer>& layers);
void unflatten(std::span<const double> weights, std::vector<Layer>& layers);

extern const std::vector<std::string> activation_names;

// Messages that every user of surrogates needs.
constexpr const char* unguarded =
    "knows nothing of its training data, so no guard watches it; give it some with train.from";
std::string lacks_slope(const Input& input);

}  // namespace saltus::surrogate
