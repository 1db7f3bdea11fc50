// The clock of all benchmarks.
#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>

inline double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

/// Seconds per call in the quickest of `rounds` rounds, which is the least disturbed.
template <class Work>
double best_seconds(int rounds, int calls, const Work& work) {
  double best = HUGE_VAL;
  for (int round = 0; round < rounds; ++round) {
    const double begun = now();
    for (int call = 0; call < calls; ++call) work();
    best = std::min(best, (now() - begun) / calls);
  }
  return best;
}
