// The mean squared error of one network on normalised samples, and its gradient by the weights.
//
// To match derivatives, each sample also carries a tangent along one input, as a further row of the
// same matrices. So that costs twice the work, however many inputs there are.
#pragma once

#include <cstdint>

#include "surrogate/network.hpp"
#include "surrogate/products.hpp"

namespace saltus::surrogate {

struct Samples {
  std::size_t inputs = 0, outputs = 0;
  std::vector<double> x, y;  ///< By rows.
  /// [row][output][input], or empty. NaN marks one that is not known.
  std::vector<double> slopes;

  std::size_t size() const { return inputs == 0 ? 0 : x.size() / inputs; }
  void append(const Samples& other, std::size_t row);
};

class Backprop {
 public:
  /// `shape` gives the sizes and activations. The errors of slopes count `slope_weight` times.
  Backprop(const std::vector<Layer>& shape, double slope_weight,
           Multiplier multiply = supported_multipliers().front());

  /// Over the listed rows. `turn` picks each one's tangent. Without a `gradient`, slopes are left
  /// out.
  double loss(const Samples& samples, std::span<const std::uint32_t> rows,
              std::span<const double> weights, std::span<double> gradient = {},
              std::size_t turn = 0);

 private:
  struct Stage {
    std::size_t inputs = 0, outputs = 0;
    Activation activation = Activation::linear;
    Array weights, transposed, gradient;  // Padded. The first and last end with a row for the bias.
    Array values;
  };

  void load(std::span<const double> weights, bool transposes);
  void forward(std::size_t count, bool has_tangents);
  double seed(const Samples& samples, std::span<const std::uint32_t> rows, bool has_tangents,
              std::size_t turn);
  void backward(std::size_t count, bool has_tangents);

  const Multiplier multiply_;
  const Kernels* const kernels_ = supported_kernels().front();
  const double slope_weight_;
  std::vector<Stage> stages_;
  Array inputs_, errors_, spare_, zeros_, ones_;
};

}  // namespace saltus::surrogate
