#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <stdexcept>
#include <vector>

#include "../timing.hpp"
#include "base/vector.hpp"
#include "workloads.hpp"

namespace saltus::bench {

/// Seeded buffers for a workload, and what the interpreter makes of them.
class Trial {
 public:
  explicit Trial(const Workload& work) {
    std::mt19937 random(2);
    for (const auto& buffer : work.buffers) {
      Array& numbers = start_.emplace_back(buffer.slots.size() * (buffer.wide ? work.lanes : 1));
      for (double& number : numbers) number = 0.1 + static_cast<double>(random()) / 0x1p32;
    }
    data_ = start_;
    for (const Array& numbers : data_) pointers_.push_back(numbers.data());
    const expr::Kernel oracle(work.graph, work.buffers, work.lanes, expr::Backend::interpreter);
    Array scratch(oracle.scratch_size());
    oracle(pointers_.data(), scratch.data());
    expected_ = data_;
  }
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  /// Nanoseconds per call. Throws if the function does not give the interpreter's numbers.
  template <class Function>
  double nanoseconds(Function function) {
    constexpr double tolerance = 1e-12;
    for (std::size_t i = 0; i < data_.size(); ++i) std::ranges::copy(start_[i], data_[i].begin());
    const double seconds = best_seconds(200, 100, [&] { function(pointers_.data()); });
    for (std::size_t i = 0; i < data_.size(); ++i) {
      const bool agrees = std::ranges::equal(data_[i], expected_[i], [](double got, double wanted) {
        return std::abs(got - wanted) <= tolerance * (1 + std::abs(wanted));
      });
      if (!agrees) throw std::runtime_error("compiled code and the interpreter disagree");
    }
    return 1e9 * seconds;
  }

  double kernel_nanoseconds(const expr::Kernel& kernel) {
    Array scratch(kernel.scratch_size());
    return nanoseconds([&](const double* const* buffers) { kernel(buffers, scratch.data()); });
  }

 private:
  std::vector<Array> start_, data_, expected_;
  std::vector<const double*> pointers_;
};

}  // namespace saltus::bench
