// Trains an ensemble on samples. The same seed gives the same result, on any number of threads.
#pragma once

#include "saltus/base/control.hpp"
#include "surrogate/backprop.hpp"
#include "surrogate/descent.hpp"
#include "surrogate/surrogate.hpp"

namespace saltus::surrogate {

struct Recipe {
  std::vector<std::size_t> layers{32, 32};  ///< The hidden ones.
  Activation activation = Activation::tanh;
  std::size_t members = 4;
  Schedule schedule;
  std::size_t batch = 0;  ///< 0 chooses it by the number of samples.
  double held_out = 0.2;
  double slope_weight = 0;
  bool is_relative = false;  ///< Gives the outputs knees.
  std::uint64_t seed = 1;
};

/// Glorot's uniform weights.
std::vector<Layer> random_layers(std::size_t inputs, std::size_t outputs, const Recipe& recipe,
                                 std::size_t member);

/// The mean and deviation of a column. A constant one gets the deviation 1.
Scale scale_of(std::span<const double> numbers, std::size_t column, std::size_t width);

struct Split {
  Samples learnt, held_out;
};
/// A row stays on its side as more are added. Throws InputError if there are too few.
Split split(const Samples& samples, const Recipe& recipe);

/// Sets the scales, and gives members to a surrogate that has none. Those that it has keep their
/// function. Returns a course for each.
std::vector<Course> begin_training(Surrogate& surrogate, const Samples& learnt,
                                   const Recipe& recipe);

/// Takes the courses to their end, unless it is cancelled, and gives the surrogate the best
/// weights, calibrated. `keep` is called now and then, with courses from which it could go on.
void train(Surrogate& surrogate, const Split& samples, const Recipe& recipe,
           std::vector<Course>& courses, std::size_t threads, const Control& control = {},
           const std::function<void()>& keep = {});

}  // namespace saltus::surrogate
