// Threads that each own an Objective and share out numbered tasks.
#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <string>

#include "fit/objective.hpp"
#include "saltus/fit/fit.hpp"

namespace saltus::fit {

class Crew {
 public:
  /// Throws InputError if the problem cannot be evaluated at all.
  Crew(const march::Problem& problem, const Options& options);

  /// The calling thread's objective.
  Objective& objective() { return objectives_.front(); }

  /// Runs tasks 0 to count - 1. If any throws, no more are begun, and the exception of the lowest
  /// task is thrown here once the others have ended.
  void run(std::size_t count, const std::function<void(std::size_t, Objective&)>& task);

  /// Passes an activity on to the caller, with the share of the tasks that are done.
  void report(const std::string& activity);

  void count_evaluations(Summary& summary) const;

 private:
  const Options& options_;
  std::deque<Objective> objectives_;
  std::mutex mutex_;
  std::size_t tasks_ = 0;
  std::size_t done_ = 0;
};

}  // namespace saltus::fit
