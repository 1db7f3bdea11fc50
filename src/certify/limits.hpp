// When a search must end.
#pragma once

#include <chrono>

#include "saltus/base/control.hpp"

namespace saltus::certify {

struct Limits {
  double seconds = 60;
  std::size_t threads = 1;
  Control control;
  std::chrono::steady_clock::time_point start = std::chrono::steady_clock::now();

  double elapsed() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }
  bool are_reached() const { return control.cancelled() || elapsed() > seconds; }
  void show(std::string_view activity) const {
    if (control.progress) control.progress({activity, elapsed() / seconds});
  }
};

}  // namespace saltus::certify
