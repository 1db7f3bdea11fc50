#include "couple/predictor.hpp"

#include <algorithm>
#include <cmath>

namespace saltus::couple {

Predictor::Weights Predictor::weights(double time, std::size_t terms) const {
  Weights lagrange{};
  for (std::size_t k = 0; k < terms; ++k) {
    lagrange[k] = 1;
    for (std::size_t j = 0; j < terms; ++j) {
      if (j != k) lagrange[k] *= (time - times_[j]) / (times_[k] - times_[j]);
    }
  }
  return lagrange;
}

void Predictor::remember(double time, Numbers values, Numbers scales) {
  double least = HUGE_VAL;
  terms_ = 1;
  for (std::size_t terms = 1; terms <= known_; ++terms) {
    const Weights by = weights(time, terms);
    double miss = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      double error = values[i];
      for (std::size_t k = 0; k < terms; ++k) error -= by[k] * values_[k][i];
      miss += (error * scales[i]) * (error * scales[i]);
    }
    if (miss < least) terms_ = terms;
    least = std::min(least, miss);
  }
  known_ = std::min(known_ + 1, most);
  std::rotate(values_.begin(), values_.end() - 1, values_.end());
  std::rotate(times_.begin(), times_.end() - 1, times_.end());
  values_[0].assign(values.begin(), values.end());
  times_[0] = time;
}

void Predictor::guess(double time, Sums values, bool cautious) const {
  if (known_ == 0) return;
  const std::size_t terms = cautious ? 1 : terms_;
  const Weights by = weights(time, terms);
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = 0;
    for (std::size_t k = 0; k < terms; ++k) values[i] += by[k] * values_[k][i];
  }
}

}  // namespace saltus::couple
