// Adam (Kingma and Ba, 2015) and then L-BFGS, each until the held-out loss stops falling.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace saltus::surrogate {

struct Schedule {
  std::size_t epochs = 300;  ///< Of Adam, whose rate falls along a cosine to a hundredth.
  double rate = 5e-3;
  std::size_t iterations = 1000;  ///< Of L-BFGS.
  std::size_t patience = 100;     ///< Epochs, or iterations, without a better held-out loss.
  double target = 0;              ///< A held-out loss that is good enough.
};

/// A loss is infinite where it cannot be had.
class Task {
 public:
  using Weights = std::span<const double>;
  virtual ~Task() = default;
  /// Returns how many batches the epoch has.
  virtual std::size_t begin_epoch(std::size_t /*epoch*/) { return 1; }
  virtual double batch(std::size_t /*index*/, Weights weights, std::span<double> gradient) {
    return whole(weights, gradient);
  }
  virtual double whole(Weights weights, std::span<double> gradient) = 0;
  virtual double held_out(Weights weights) = 0;
};

/// How far one network has come. With it, an interrupted descent goes on.
struct Course {
  struct Mark {
    std::size_t step = 0;  ///< Epochs and iterations together.
    double training = 0, held_out = 0;
  };

  std::vector<double> weights, best;
  std::vector<double> first_moment, second_moment;
  double best_loss = -1;  ///< Negative before the first is known.
  std::size_t updates = 0, epochs = 0, iterations = 0, since_best = 0;
  bool is_polishing = false, is_done = false;
  std::vector<Mark> history;
};

/// Goes on until the course is done, or `goes_on`, which it asks after each epoch or iteration,
/// gives false.
void descend(Task& task, const Schedule& schedule, Course& course,
             const std::function<bool()>& goes_on);

}  // namespace saltus::surrogate
