#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

namespace saltus::march {

/// A stack of numbers: what a step leaves for its reversal, or a saved state.
/// Pop in the opposite order of pushing. Memory is kept for reuse.
class Record {
 public:
  void push(double value) { *extend(1) = value; }
  void push(std::span<const double> values) {
    std::copy(values.begin(), values.end(), extend(values.size()));
  }

  double pop() { return numbers_[--size_]; }
  void pop(std::span<double> values) {
    const std::span<const double> top = pop_view(values.size());
    std::copy(top.begin(), top.end(), values.begin());
  }
  /// Pops without copying. The view lasts until the next push.
  std::span<const double> pop_view(std::size_t count) {
    size_ -= count;
    return {numbers_.data() + size_, count};
  }

  std::size_t size() const { return size_; }
  void clear() { size_ = 0; }
  /// Sets address space aside, so that growth up to `count` numbers copies nothing.
  void reserve(std::size_t count) { numbers_.reserve(count); }

 private:
  double* extend(std::size_t count) {
    size_ += count;
    if (size_ > numbers_.size()) numbers_.resize(size_);
    return numbers_.data() + (size_ - count);
  }

  std::vector<double> numbers_;
  std::size_t size_ = 0;
};

}  // namespace saltus::march
