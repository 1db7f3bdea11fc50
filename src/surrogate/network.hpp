// A dense neural network in double precision, evaluated and differentiated for a batch of points.
//
// The network is immutable, so threads share it. Each brings its own workspace:
//
//     Array workspace(network.workspace_size(points));
//     network.evaluate(inputs, points, outputs, workspace);
//     network.jacobian(points, slopes, workspace);  // At the inputs just evaluated.
//
// A point's results do not depend on the rest of its batch.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "base/vector.hpp"
#include "surrogate/kernels.hpp"

namespace saltus::surrogate {

struct Layer {
  std::vector<double> weights;  ///< [input][output]
  std::vector<double> bias;
  Activation activation = Activation::linear;
};

/// The layers see (x - mean) / deviation in place of x.
struct Scale {
  double mean = 0;
  double deviation = 1;
};

struct Interval {
  double min = 0;
  double max = 0;
};

struct Definition {
  std::vector<Layer> layers;
  std::vector<Scale> input_scales;   ///< Empty for none.
  std::vector<Scale> output_scales;  ///< Empty for none.
  std::vector<Interval> ranges;      ///< Of the inputs in training. Empty if not known.
};

/// Marks whose numbers a scratch array holds. Never the same twice, and nothing that a computation
/// would leave behind.
double new_identity();

class Network {
 public:
  /// Throws InputError if sizes disagree or a number is not finite.
  explicit Network(const Definition& definition,
                   const Kernels* kernels = supported_kernels().front());

  std::size_t inputs() const { return input_scales_.size(); }
  std::size_t outputs() const { return output_scales_.size(); }
  std::size_t weights() const;
  /// One per input; infinite if not known.
  const std::vector<Interval>& ranges() const { return ranges_; }

  /// A workspace is fastest if it starts on a cache line.
  std::size_t workspace_size(std::size_t points) const;

  /// `inputs` is [point][input] and `outputs` is [point][output].
  void evaluate(std::span<const double> inputs, std::size_t points, std::span<double> outputs,
                std::span<double> workspace) const;

  /// `slopes` is [point][output][input], at the points that `workspace` last evaluated. It costs
  /// one evaluation per input or per output, whichever are fewer.
  void jacobian(std::size_t points, std::span<double> slopes, std::span<double> workspace) const;

  /// The same for weighted sums of the outputs: `weights` is [point][sum][output] and `slopes` is
  /// [point][sum][input]. A sum costs one evaluation, or nothing if its weights are all 0.
  void pull_back(std::span<const double> weights, std::size_t points, std::span<double> slopes,
                 std::span<double> workspace) const;

 private:
  struct Stage {
    Panels forward;
    Panels backward;  ///< The transpose.
    Array bias;
    Activation activation = Activation::linear;
    std::size_t offset = 0;  ///< The padded widths of the stages before.
  };
  enum class Direction { forward, backward };

  double* values_of(const Stage& stage, std::size_t points, std::span<double> workspace) const;
  template <class Seed, class Finish>
  void sweep(Direction direction, std::size_t points, std::size_t rows_per_point,
             std::span<double> workspace, const Seed& seed, const Finish& finish) const;

  const Kernels* kernels_;
  std::vector<Stage> stages_;
  std::vector<Scale> input_scales_;
  std::vector<double> input_factors_;  // One over their deviations.
  std::vector<Scale> output_scales_;
  std::vector<Interval> ranges_;
  std::size_t widest_ = 0;       ///< Padded.
  std::size_t total_width_ = 0;  ///< Padded.
};

}  // namespace saltus::surrogate
