#include "surrogate/descent.hpp"

#include <Eigen/Core>
#include <LBFGSpp/BFGSMat.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/vector.hpp"

namespace saltus::surrogate {
namespace {

using Eigen::VectorXd;

SALTUS_VECTORISED void adam_update(Course& course, const double* gradient, double rate) {
  constexpr double first_decay = 0.9, second_decay = 0.999;
  const auto count = static_cast<double>(++course.updates);
  const double root = std::sqrt(1 - std::pow(second_decay, count));
  const double step = rate * root / (1 - std::pow(first_decay, count)), least = 1e-8 * root;
  double *__restrict const weights = course.weights.data(), *__restrict const first = course.first_moment.data(),
         *__restrict const second = course.second_moment.data();
  for (std::size_t i = 0, size = course.weights.size(); i < size; ++i) {
    // The tiny terms keep the moments of an idle weight from becoming subnormal, which is slow.
    first[i] += (1 - first_decay) * (gradient[i] + 1e-100 - first[i]);
    second[i] += (1 - second_decay) * (gradient[i] * gradient[i] + 1e-100 - second[i]);
    weights[i] -= step * first[i] / (std::sqrt(second[i]) + least);
  }
}

class Descent {
 public:
  Descent(Task& task, const Schedule& schedule, Course& course)
      : task_(task), schedule_(schedule), course_(course), gradient_(std::ssize(course.weights)) {}

  void advance() {
    if (course_.best_loss < 0) {
      course_.best = course_.weights;
      course_.best_loss = task_.held_out(course_.weights);
      course_.first_moment = course_.second_moment = std::vector<double>(course_.weights.size());
    }
    if (!course_.is_polishing &&
        (course_.epochs >= schedule_.epochs || course_.since_best >= schedule_.patience)) {
      course_.is_polishing = true;
      course_.weights = course_.best;
      course_.since_best = 0;
    }
    course_.is_done = course_.best_loss <= schedule_.target ||
                      (course_.is_polishing && (course_.iterations >= schedule_.iterations ||
                                                course_.since_best >= schedule_.patience));
    if (course_.is_done) return;
    course_.is_polishing ? iterate() : run_epoch();
  }

 private:
  std::span<double> gradient() { return {gradient_.data(), course_.weights.size()}; }

  void judge(double training, std::size_t steps) {
    const double loss = task_.held_out(course_.weights);
    course_.history.push_back({course_.epochs + course_.iterations, training, loss});
    course_.since_best += steps;
    if (!(loss < course_.best_loss)) return;
    course_.best = course_.weights;
    course_.best_loss = loss;
    course_.since_best = 0;
  }

  void run_epoch() {
    const double phase = std::numbers::pi * static_cast<double>(course_.epochs) /
                         static_cast<double>(schedule_.epochs);
    const double rate = schedule_.rate * std::lerp(0.01, 1.0, (1 + std::cos(phase)) / 2);
    const std::size_t batches = task_.begin_epoch(course_.epochs++);
    double sum = 0;
    for (std::size_t k = 0; k < batches; ++k) {
      sum += task_.batch(k, course_.weights, gradient());
      if (!std::isfinite(sum) || !gradient_.allFinite()) {
        course_.weights = course_.best;
        course_.since_best += 1 + schedule_.patience / 4;
        std::ranges::fill(course_.first_moment, 0.0);
        return;
      }
      adam_update(course_, gradient_.data(), rate);
    }
    judge(sum / static_cast<double>(batches), 1);
  }

  // Backtracks until the loss falls by Armijo's rule. False if it does not.
  bool search(const VectorXd& direction) {
    Eigen::Map<VectorXd> weights(course_.weights.data(), gradient_.size());
    const VectorXd from = weights, slope = gradient_;
    for (int halvings = 0; halvings < 25; ++halvings) {
      const double length = std::ldexp(1.0, -halvings);
      weights = from + length * direction;
      const double loss = task_.whole(course_.weights, gradient());
      if (!(loss < loss_ + 1e-4 * length * slope.dot(direction)) || !gradient_.allFinite())
        continue;
      loss_ = loss;
      const VectorXd step = weights - from, change = gradient_ - slope;
      if (step.dot(change) <= 1e-10 * step.norm() * change.norm()) return true;
      memory_.add_correction(step, change);
      has_memory_ = true;
      return true;
    }
    weights = from;
    gradient_ = slope;
    return false;
  }

  void iterate() {
    constexpr int memory_size = 30;
    constexpr std::size_t judged_every = 5;
    if (loss_ < 0) loss_ = task_.whole(course_.weights, gradient());
    VectorXd direction = -gradient_ * std::min(1.0, 0.1 / gradient_.norm());
    if (has_memory_) memory_.apply_Hv(gradient_, -1, direction);
    if (!has_memory_) memory_.reset(static_cast<int>(gradient_.size()), memory_size);
    const bool has_moved = std::isfinite(loss_) && search(direction);
    course_.is_done = !has_moved && !has_memory_;
    has_memory_ = has_memory_ && has_moved;
    ++course_.iterations;
    if (course_.iterations % judged_every == 0 || course_.is_done ||
        course_.iterations == schedule_.iterations)
      judge(loss_, judged_every);
  }

  Task& task_;
  const Schedule& schedule_;
  Course& course_;
  VectorXd gradient_;
  double loss_ = -1;
  LBFGSpp::BFGSMat<double> memory_;
  bool has_memory_ = false;
};

}  // namespace

void descend(Task& task, const Schedule& schedule, Course& course,
             const std::function<bool()>& goes_on) {
  Descent descent(task, schedule, course);
  while (!course.is_done) {
    descent.advance();
    if (!goes_on()) return;
  }
}

}  // namespace saltus::surrogate
