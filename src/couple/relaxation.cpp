// Relaxation by a constant factor, and by Aitken's (Irons and Tuck, 1969).
#include <algorithm>
#include <cmath>

#include "couple/accelerators.hpp"

namespace saltus::couple {
namespace {

class Constant final : public Accelerator {
 public:
  explicit Constant(double factor) : factor_(factor) {}
  void improve(Sums guess, Numbers result, Numbers /*residual*/, double /*noise*/) override {
    relax(guess, result, factor_);
  }

 private:
  double factor_;
};

// A step begins with the last factor of the one before.
class Aitken final : public Accelerator {
 public:
  explicit Aitken(const Options& options)
      : options_(options), factor_(clamp(first_relaxation(options))) {}

  void reset() override { factor_ = clamp(first_relaxation(options_)); }
  void next_step() override { last_.clear(); }
  void rescale(Numbers ratios) override {
    for (std::size_t i = 0; i < last_.size(); ++i) last_[i] *= ratios[i];
  }

  void improve(Sums guess, Numbers result, Numbers residual, double noise) override {
    double along = 0, square = 0;
    for (std::size_t i = 0; i < last_.size(); ++i) {
      const double change = residual[i] - last_[i];
      along += last_[i] * change;
      square += change * change;
    }
    if (square > noise * noise) factor_ = clamp(-factor_ * along / square);
    last_.assign(residual.begin(), residual.end());
    relax(guess, result, factor_);
  }

 private:
  double clamp(double factor) const {
    return std::clamp(factor, options_.relaxation_min, options_.relaxation_max);
  }

  const Options& options_;
  double factor_;
  std::vector<double> last_;
};

}  // namespace

std::unique_ptr<Accelerator> make_accelerator(const Options& options, std::size_t size) {
  if (options.acceleration == Acceleration::iqn_ils) return make_quasi_newton(options, size);
  if (options.acceleration == Acceleration::aitken) return std::make_unique<Aitken>(options);
  return std::make_unique<Constant>(
      options.acceleration == Acceleration::none ? 1 : options.relaxation.value_or(0.5));
}

}  // namespace saltus::couple
