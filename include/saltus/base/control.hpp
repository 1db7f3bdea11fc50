// How a caller watches and stops long work.
#pragma once

#include <atomic>
#include <functional>
#include <string_view>

namespace saltus {

struct Progress {
  std::string_view activity;  ///< Such as "simulating" or "start 2 of 8, iteration 5".
  double fraction = 0;        ///< From 0 to 1; stays 0 where the end is not known.
};

struct Control {
  /// Work stops soon after this turns true, and returns what it has. A signal handler may set it.
  const std::atomic<bool>* cancel = nullptr;
  /// Called now and then, by one thread at a time.
  std::function<void(const Progress&)> progress;

  bool cancelled() const { return cancel != nullptr && cancel->load(std::memory_order_relaxed); }
};

}  // namespace saltus
