// Evaluates a surrogate and its guard for a batch of points. Threads share it, and each brings a
// scratch array, which keeps the last batch for its derivatives.
#pragma once

#include <memory>

#include "surrogate/formulas.hpp"

namespace saltus::surrogate {

class Predictor {
 public:
  /// With `clamps`, the networks see inputs that are held within the training ranges.
  Predictor(std::shared_ptr<const Surrogate> surrogate, bool clamps);

  const Surrogate& surrogate() const { return *surrogate_; }
  /// A point's results are its outputs, the trust, and the outputs' standard deviations.
  std::size_t width() const { return 2 * m_ + 1; }

  /// `inputs` is [point][input], and `results` is [point][result].
  void evaluate(std::span<const double> inputs, std::size_t points, std::span<double> results,
                Array& scratch) const;
  /// `slopes` is [point][result][input]. Those of the standard deviations are 0 unless asked for.
  void differentiate(std::span<const double> inputs, std::size_t points, std::span<double> slopes,
                     Array& scratch, bool with_deviations = false) const;

  /// The normalised outputs, as [point][member][output].
  std::span<const double> answers(std::span<const double> inputs, std::size_t points,
                                  Array& scratch) const;
  /// Why the guard fires at a point, such as "'x' is 3, outside the trained range from 0 to 1".
  std::string objection(std::span<const double> inputs) const;

 private:
  struct Parts;
  Parts run(std::span<const double> inputs, std::size_t points, Array& scratch) const;
  bool is_clear(const double* inputs, const double* normalised, double& hint) const;
  double find_trust(const Parts& parts, std::size_t point) const;
  void slope_of_trust(const Parts& parts, std::size_t point, std::size_t points,
                      double* slopes) const;
  void slopes_of_deviations(const Parts& parts, std::size_t point, std::size_t points,
                            double* slopes) const;

  std::shared_ptr<const Surrogate> surrogate_;
  bool clamps_;
  std::size_t n_, m_;
  std::vector<Network> networks_;
  std::vector<Interval> widened_;
  double identity_;
};

}  // namespace saltus::surrogate
