// The numbers that a run carries forward, and those that its adjoint carries back.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <vector>

#include "base/vector.hpp"

namespace saltus::ode {

constexpr double epsilon = std::numeric_limits<double>::epsilon();
constexpr double infinity = std::numeric_limits<double>::infinity();

/// Tangents travel in blocks of `width` directions, one vector instruction each.
struct Lanes {
  std::size_t width = 1;
  std::size_t blocks = 0;

  std::size_t count() const { return width * blocks; }
  bool operator==(const Lanes&) const = default;
};

/// Values followed by their tangents, which lie as [block][entry][lane].
class Carried {
 public:
  void reshape(std::size_t size, Lanes lanes) {
    size_ = size;
    first_block_ = (size + 7) / 8 * 8;
    block_size_ = size * lanes.width;
    numbers_.assign(first_block_ + lanes.blocks * block_size_, 0);
  }

  std::size_t size() const { return size_; }
  double* values() { return numbers_.data(); }
  const double* values() const { return numbers_.data(); }
  double& operator[](std::size_t i) { return numbers_[i]; }
  double operator[](std::size_t i) const { return numbers_[i]; }
  double* block(std::size_t b) { return values() + first_block_ + b * block_size_; }
  const double* block(std::size_t b) const { return values() + first_block_ + b * block_size_; }
  Array& all() { return numbers_; }
  const Array& all() const { return numbers_; }

 private:
  Array numbers_;
  std::size_t size_ = 0;
  std::size_t first_block_ = 0;
  std::size_t block_size_ = 0;
};

/// Where a function is evaluated.
struct Point {
  double time = 0;
  const double* x = nullptr;
  const double* q = nullptr;
};

struct State {
  Lanes lanes;
  Carried clock;  ///< The time. It has tangents during an event, and after one that ends the run.
  Carried x;
  Carried q;
  Carried lag;  ///< Its tangents move the last event. Its value is 1 until the next step uses them.

  void reshape(std::size_t states, std::size_t slots, Lanes new_lanes) {
    lanes = new_lanes;
    clock.reshape(1, lanes);
    lag.reshape(1, lanes);
    x.reshape(states, lanes);
    q.reshape(slots, lanes);
  }
  double time() const { return clock[0]; }

  /// Leaves the tangents as they are.
  void set_values(const Point& at) {
    clock[0] = at.time;
    std::copy_n(at.x, x.size(), x.values());
    std::copy_n(at.q, q.size(), q.values());
  }
  /// Of x, then of q.
  void append_values(std::vector<double>& log) const {
    log.insert(log.end(), x.values(), x.values() + x.size());
    log.insert(log.end(), q.values(), q.values() + q.size());
  }
};

inline Point point_of(const State& state) {
  return {state.time(), state.x.values(), state.q.values()};
}

/// One block of tangents of a Point.
struct Direction {
  std::size_t width = 1;
  const double* time = nullptr;  ///< The rates ignore it.
  const double* x = nullptr;
  const double* q = nullptr;
};

inline Direction direction_of(const State& state, std::size_t block) {
  return {state.lanes.width, state.clock.block(block), state.x.block(block), state.q.block(block)};
}

/// The objective's derivative by a State.
struct Costate {
  double time = 0;
  double lag = 0;
  Array x;
  Array q;
};

struct Tolerance {
  double relative = 0;
  Array absolute;  ///< Per state.

  double at(std::size_t i, double value) const { return absolute[i] + relative * std::abs(value); }
  /// What counts as a state's whole size; never 0.
  double size(std::size_t i, double value) const { return at(i, value) / relative; }

  /// A tangent's error is allowed `relative` times its size too, but only up to this many of the
  /// state's own tolerances. A shift in time makes tangents huge during a fast transition, and an
  /// error in proportion to them would outlast it.
  static constexpr double tangent_cap = 100;
  /// Beyond the cap, this much of the tangent is still allowed, lest rounding stall the steps.
  double beyond_cap() const { return std::max(1e-7 * relative, 1e-14); }
  /// What a tangent of this size is allowed, where its state is allowed `own`. Takes packs too.
  template <class Number>
  auto of_tangent(double own, Number size) const {
    const auto share = relative * size, cap = tangent_cap * own + beyond_cap() * size;
    return own + (share < cap ? share : cap);
  }
};

/// Times closer than this to `time` are the same instant, in a run that began at `start`.
inline double time_rounding(double time, double start) {
  return 16 * epsilon * std::max(std::abs(time), std::abs(start));
}

inline double next_time_after(double time) {
  return std::max(std::nextafter(time, infinity), time + 1e-200);
}

inline bool all_finite(const double* numbers, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    if (!std::isfinite(numbers[i])) return false;
  }
  return true;
}

/// Fixed numbers of either sign, 0.5 to 1.5 in size, with no simple relation among them.
inline double irregular(std::size_t i) {
  unsigned long long bits = (i + 1) * 0x9E3779B97F4A7C15ULL;
  bits = (bits ^ (bits >> 31)) * 0xBF58476D1CE4E5B9ULL;
  bits ^= bits >> 29;
  const double size = 0.5 + static_cast<double>(bits >> 12) * 0x1p-52;
  return (bits & 1) != 0 ? size : -size;
}

}  // namespace saltus::ode
