// The program's dealings with the terminal: progress, messages and Ctrl-C.
#pragma once

#include <atomic>
#include <chrono>
#include <string_view>

#include "saltus/base/control.hpp"

namespace saltus::cli {

constexpr int exit_interrupted = 130;

/// From now on Ctrl-C, SIGTERM and SIGHUP set the returned flag; a second one ends the process.
const std::atomic<bool>& catch_interrupts();

/// Prints a line to stderr. Control characters from users' files are left out.
void tell(std::string_view message);

/// One line on stderr that is redrawn in place, and erased at the end.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  /// Whether stderr is a terminal that can redraw a line.
  static bool available();
  void show(const Progress& progress);

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds pause{100};

  Clock::time_point next_ = Clock::now() + pause;
  bool drawn_ = false;
};

}  // namespace saltus::cli
